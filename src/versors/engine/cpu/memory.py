"""Arrays inside a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from llvmlite import ir

from versors.arrays import CACHE_LINE
from versors.engine.cpu.lanes import (
    INDEX,
    INT32,
    Lanes,
    Operand,
    as_lanes,
    builder,
    call,
    constants,
    shaped,
    spread,
    type_name,
)
from versors.engine.cpu.processor import target
from versors.formulas.primitives import Vector, minimum

_PREFETCH_DISTANCE = 1024


class Buffer:
    """A C-ordered array. There is no bounds check: a kernel's caller validates every index.

    Indexing gives a smaller buffer or, after the last axis, a number. Integers are unsigned.
    """

    def __init__(self, pointer: Any, element: Any, shape: Sequence[Any]) -> None:
        self._pointer = pointer
        self.element = element
        self.shape = tuple(shape)

    @property
    def itemsize(self) -> int:
        if isinstance(self.element, ir.IntType):
            return int(self.element.width) // 8
        return 4 if self.element == ir.FloatType() else 8

    @property
    def width(self) -> int:
        """How many elements fill one of this processor's vector registers."""
        return target.get().register_bytes // self.itemsize

    @property
    def address(self) -> Lanes:
        return Lanes(builder.get().ptrtoint(self._pointer, INDEX))

    def view(self, *item_shape: Any, offset: Operand = 0) -> Buffer:
        """The same memory as items of `item_shape`. Sizes known now make faster code."""
        pointer = builder.get().gep(self._pointer, [as_lanes(offset).ir], inbounds=True)
        return Buffer(pointer, self.element, (None, *item_shape))

    def pinned(self) -> Buffer:
        """The same, with its address in one register. LLVM would add two in each operand, which
        costs Intel's processors a further micro-operation each time."""
        kind = ir.FunctionType(self._pointer.type, [self._pointer.type])
        pointer = builder.get().asm(kind, "", "=r,0", [self._pointer], side_effect=False)
        pointer.attributes.add("readnone")
        return Buffer(pointer, self.element, self.shape)

    def cast(self, element: Any) -> Buffer:
        """The same memory as a flat array of another type."""
        return Buffer(builder.get().bitcast(self._pointer, element.as_pointer()), element, [None])

    def carve(self, element: Any, *shape: Any) -> tuple[Buffer, Buffer]:
        """Split scratch bytes into an array that starts on a cache line, and what is left."""
        aligned = self.view(offset=-self.address & (CACHE_LINE - 1))
        pointer = builder.get().bitcast(aligned._pointer, element.as_pointer())
        array = Buffer(pointer, element, shape)
        return array, aligned.view(offset=prod(shape) * array.itemsize)

    def on_stack(self, *shape: int) -> Buffer:
        """A small array of this one's type, which lasts as long as the call."""
        with builder.get().goto_entry_block():
            pointer = builder.get().alloca(self.element, prod(shape))
            pointer.align = target.get().register_bytes
        return Buffer(pointer, self.element, shape)

    def or_else(self, condition: Lanes, other: Buffer) -> Buffer:
        """This memory if `condition` holds, and otherwise that of `other`."""
        pointer = builder.get().select(condition.ir, self._pointer, other._pointer)
        return Buffer(pointer, self.element, self.shape)

    def __getitem__(self, index: Operand | tuple[Operand, ...]) -> Any:
        part = self._part(index)
        if part.shape:
            return part
        value = builder.get().load(part._pointer, align=1)
        is_integer = isinstance(self.element, ir.IntType)
        return Lanes(builder.get().zext(value, INDEX) if is_integer else value)

    def __setitem__(self, index: Operand | tuple[Operand, ...], value: Lanes) -> None:
        """Store one number, or all its lanes from there on."""
        stored = value.ir if value.is_float else builder.get().trunc(value.ir, self.element)
        builder.get().store(stored, self._part(index)._typed(value.width), align=1)

    def _part(self, index: Operand | tuple[Operand, ...]) -> Buffer:
        indices = index if isinstance(index, tuple) else (index,)
        offset = sum(i * prod(self.shape[axis + 1 :]) for axis, i in enumerate(indices))
        pointer = self.view(offset=offset)._pointer
        return Buffer(pointer, self.element, self.shape[len(indices) :])

    def _typed(self, width: int, offset: Operand = 0) -> Any:
        pointer = self.view(offset=offset)._pointer
        return builder.get().bitcast(pointer, shaped(self.element, width).as_pointer())

    def per_lane(self, first: Lanes, stop: Lanes, width: int) -> list[Buffer]:
        """Items from `first` on, one for each lane. Lanes from `stop` on repeat the last."""
        last = minimum(stop, self.shape[0]) - 1
        return [self[minimum(first + lane, last)] for lane in range(width)]

    def constant(self, value: float) -> Lanes:
        """A register of this buffer's type with `value` in every lane."""
        return spread(Lanes(self.element(value)), self.width)

    def load(self, offset: Operand = 0, width: int | None = None) -> Lanes:
        """Consecutive elements: a register of them by default."""
        return Lanes(builder.get().load(self._typed(width or self.width, offset), align=1))

    def load_indices(self, count: int) -> list[Lanes]:
        """Consecutive small integers, several to a load, since loads limit table look-ups."""
        bits, code = 8 * self.itemsize, builder.get()
        group = min(count, 64 // bits)
        word = ir.IntType(group * bits)
        indices = []
        for start in range(0, count, group):
            loaded = code.load(code.bitcast(self._typed(1, start), word.as_pointer()), align=1)
            parts = (
                code.trunc(code.lshr(loaded, word(k * bits)), self.element) for k in range(group)
            )
            indices += [Lanes(code.zext(part, INDEX)) for part in parts]
        return indices

    def prefetch(self, ahead: Operand = _PREFETCH_DISTANCE) -> None:
        """Ask for the memory so many elements ahead of here. That is harmless past the end."""
        pointer = builder.get().gep(self._pointer, [as_lanes(ahead).ir])
        as_bytes = builder.get().bitcast(pointer, ir.IntType(8).as_pointer())
        call("llvm.prefetch.p0", ir.VoidType(), as_bytes, INT32(0), INT32(3), INT32(1))

    def load_components(self, count: int) -> Vector:
        """A register from each of the first `count` items."""
        return tuple(self[k].load() for k in range(count))

    def store_components(self, components: Vector) -> None:
        for k, component in enumerate(components):
            self[k, 0] = component

    def load_first(self, count: Lanes, width: int | None = None) -> Lanes:
        """Like `load`, but reading only `count` elements, with zeros after them."""
        width = width or self.width
        zeros = ir.Constant(shaped(self.element, width), None)
        name = f"llvm.masked.load.{type_name(self.element, width)}.p0"
        mask = _first(count, width)
        return Lanes(call(name, zeros.type, self._typed(width), INT32(1), mask, zeros))

    def store_first(self, register: Lanes, count: Lanes) -> None:
        """Write only the first `count` lanes."""
        name = f"llvm.masked.store.{type_name(self.element, register.width)}.p0"
        mask = _first(count, register.width)
        call(name, ir.VoidType(), register.ir, self._typed(register.width), INT32(1), mask)


def _first(count: Lanes, width: int) -> Any:
    return (constants(INDEX, range(width)) < count).ir
