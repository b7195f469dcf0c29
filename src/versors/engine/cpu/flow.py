"""Loops, branches and variables that act when the kernel runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from llvmlite import ir

from versors.engine.cpu.lanes import INDEX, INT32, Lanes, Operand, as_lanes, builder
from versors.formulas.primitives import Vector

DONE = -1
"""What a kernel returns unless it calls `leave`."""


class Variable:
    """Components that a loop or a branch assigns. Their types are those of the first value."""

    def __init__(self, *initial: Operand) -> None:
        self._types = [as_lanes(x) for x in initial]
        with builder.get().goto_entry_block():
            self._slots = [builder.get().alloca(x.ir.type) for x in self._types]
        self.set(*self._types)

    def get(self) -> Vector:
        return tuple(Lanes(builder.get().load(slot)) for slot in self._slots)

    def set(self, *components: Operand) -> None:
        for x, model, slot in zip(components, self._types, self._slots, strict=True):
            builder.get().store(model.like(x).ir, slot)


def loop_while(condition: Callable[[], Lanes]) -> Iterator[None]:
    """`for _ in loop_while(...)` is `while` at run time."""
    code = builder.get()
    test, body, after = (code.append_basic_block(name) for name in ("test", "body", "after"))
    code.branch(test)
    code.position_at_end(test)
    code.cbranch(condition().ir, body, after)
    code.position_at_end(body)
    yield
    code.branch(test).set_metadata("llvm.loop", _no_unrolling(code.module))
    code.position_at_end(after)


def _no_unrolling(module: Any) -> Any:
    """Bodies are already a register wide, and unrolling them only adds branches."""
    hint = module.add_metadata(["llvm.loop.unroll.disable"])
    node = module.add_metadata([f"loop {len(module.metadata)}"])
    node.operands = (node, hint)  # LLVM wants a loop's node to name itself first
    return node


def loop(start: Operand, stop: Operand, step: int = 1) -> Iterator[Lanes]:
    """`for index in loop(...)` is `range` at run time."""
    counter = Variable(start)
    for _ in loop_while(lambda: counter.get()[0] < stop):
        (index,) = counter.get()
        yield index
        counter.set(index + step)


def when(condition: Lanes, *, rare: bool = False) -> AbstractContextManager[Any]:
    """`with when(...)` is `if` at run time. A `rare` body goes out of line, and gets the spills."""
    block: AbstractContextManager[Any] = builder.get().if_then(
        condition.ir, False if rare else None
    )
    return block


def either(condition: Lanes) -> Iterator[bool]:
    """`for flag in either(...)` writes its body for both outcomes, of which one will run."""
    with builder.get().if_else(condition.ir) as branches:
        for flag, branch in zip((True, False), branches, strict=True):
            with branch:
                yield flag


def call_kernel(address: Lanes, words: Sequence[Lanes]) -> Lanes:
    """The status of a kernel whose arguments are all integers, or objects given by address. Numba's
    convention puts two pointers before them: for the result, and for an exception."""
    code = builder.get()
    with code.goto_entry_block():
        status, exception = code.alloca(INDEX), code.alloca(INDEX)
    kind = ir.FunctionType(INT32, [status.type, exception.type, *[INDEX] * len(words)])
    function = code.inttoptr(address.ir, kind.as_pointer())
    code.call(function, [status, exception, *(word.ir for word in words)])
    return Lanes(code.load(status))


def leave(status: Operand) -> None:
    """End the kernel at once with a status of zero or more, which says what was wrong."""
    builder.get().ret(Lanes(INDEX(0)).like(status).ir)
