"""The fast path for a small call that repeats with arguments of the same layout.

Checking types, shapes and strides in Python takes longer than such a call's work. So after a call
has passed every check of the slow path, `prepare` makes a function that allocates the results and
makes one call of a small relay kernel. That compares the arguments with the first call's, and runs
the same kernel again.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from versors import arrays
from versors.engine.cpu.flow import DONE, call_kernel, leave, loop, when
from versors.engine.cpu.kernel import Kernel, kernel
from versors.engine.cpu.lanes import INDEX
from versors.engine.cpu.objects import ArrayObject
from versors.engine.cpu.passing import Arguments

FastPath = Callable[..., Any]
"""Takes any objects as its inputs. Gives the result, or None if the slow path is needed."""

_OTHER_LAYOUT = 2**63 - 1  # a status that no other kernel has
_BRIEF_NS = 3000
_POOLED_BYTES = 2**18
_POOLED = object()
_pool: list[Any] = []
"""Scratch memory that no call is using. Taking some is quicker than allocating it."""


class Input:
    """Stands for an argument with the type, shape and strides of a plain array or a float."""

    def __init__(self, example: Any) -> None:
        self.model: Any = 0.0
        if type(example) is not float:  # holds no data, so the example can be freed
            self.model = np.lib.stride_tricks.as_strided(
                np.empty(1, example.dtype), example.shape, example.strides, writeable=False
            )


class Output:
    """Stands for an array that each call allocates: a result, or scratch memory."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, *, aligned: bool = True) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.allocate = arrays.allocator(shape) if aligned else np.empty


def scratch(size: int) -> Any:
    """The argument for `size` bytes of scratch memory, of which each call needs its own."""
    shape = (size + arrays.CACHE_LINE,)  # a kernel aligns it for itself
    if shape[0] > _POOLED_BYTES:
        return Output(shape, np.uint8, aligned=False)
    return _POOLED if size else np.empty(0, np.uint8)


class FastPaths(dict[Hashable, FastPath]):
    """An object's fast paths, by kind of call. A copy or a pickle starts empty, since they are
    compiled code that is bound to the original's arrays."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()

    def is_due(self, key: Hashable) -> bool:
        """Note a call that took the slow path. True if it repeats one, and has no fast path."""
        repeats = key in self._seen
        self._seen.add(key)
        return repeats and key not in self

    def __reduce__(self) -> tuple[Any, ...]:
        return FastPaths, ()


def prepare(
    build: Kernel,
    arguments: Sequence[Any],
    inputs: Sequence[Input],
    results: Sequence[Output | None],
    *,
    ns: float = 0.0,
    combine: Callable[..., Any] | None = None,
    error: Callable[[], Exception] | None = None,
) -> FastPath:
    """A function of `inputs` that calls `build.run(*arguments)`.

    Args:
        build: a trusted or flat kernel that has already run on arguments of these types.
        arguments: `Input`s and `Output`s, which may repeat, among integers and arrays that
            stay the same.
        results: what to return: one array (a scalar if it has no axes), or several for `combine`.
        ns: about how long the kernel takes.
        combine: makes the return value of the results. A call may give another, after the inputs.
        error: what to raise if the kernel leaves with a status. By default the function gives
            None, so that the slow path finds the cause; a kernel that keeps state must not rerun.
    """
    outputs = list({id(each): each for each in arguments if isinstance(each, Output)}.values())
    pooled = any(each is _POOLED for each in arguments)
    varying = [id(each) for each in (*inputs, *outputs, *[_POOLED] * pooled)]
    slots = tuple(varying.index(id(each)) if id(each) in varying else None for each in arguments)
    models = [each.model for each in inputs]
    words = (each if isinstance(each, Integral) else id(each) for each in arguments)
    table = np.array([build.address, *map(id, models), *words], np.int64)
    relay = (_brief_relay if ns < _BRIEF_NS else _relay)(None, inputs=len(inputs), slots=slots)
    relay.run(table, *[None] * len(varying))  # compiles, and declines

    scope: dict[str, Any] = {"__name__": __name__}  # tracers and warnings read a frame's module
    scope.update(relay=relay.run, table=table, kept_alive=(models, arguments), error=error)
    scope.update(pool=_pool, new_scratch=partial(np.empty, _POOLED_BYTES, np.uint8), usual=combine)
    names = {key: f"value{k}" for k, key in enumerate(varying)}
    parameters = [names[id(each)] for each in inputs] + ["combine=usual"] * bool(combine)
    lines = [f"def fast_path({', '.join(parameters)}):"]
    for k, each in enumerate(outputs):
        scope.update({f"new{k}": each.allocate, f"shape{k}": each.shape, f"type{k}": each.dtype})
        lines.append(f"{names[id(each)]} = new{k}(shape{k}, type{k})")
    call = f"status = relay(table, {', '.join(names.values())})"
    if own := names.get(id(_POOLED)):
        taking = f"try: {own} = pool.pop()", f"except IndexError: {own} = new_scratch()"
        lines += *taking, call, f"pool.append({own})"
    else:
        lines.append(call)
    returned = (names[id(x)] + "[()]" * (not x.shape) if x else "None" for x in results)
    lines.append(f"if status == {DONE}: return {'combine' * bool(combine)}({', '.join(returned)})")
    if error:
        lines.append(f"if status != {_OTHER_LAYOUT}: raise error()")
    exec("\n    ".join(lines), scope)  # source text: loops would cost as much as the kernel
    return scope.pop("fast_path")  # type: ignore[no-any-return]


def _compare_and_call(
    table: ArrayObject, *given: ArrayObject, inputs: int, slots: tuple[int | None, ...]
) -> None:
    """`table` has the kernel's address, the models of the inputs, and then its arguments. Those
    with a slot are taken from `given` instead, which starts with the inputs."""
    words = table.buffer(INDEX, None)
    for k in range(inputs):
        _require_alike(ArrayObject.at(words[1 + k]), given[k])
    arguments = [
        words[1 + inputs + k] if slot is None else given[slot].address
        for k, slot in enumerate(slots)
    ]
    leave(call_kernel(words[0], arguments))


def _require_alike(model: ArrayObject, given: ArrayObject) -> None:
    with when(model.type != given.type):
        leave(_OTHER_LAYOUT)
    with when(~model.is_float):
        with when((model.dtype != given.dtype) | (model.ndim != given.ndim)):
            leave(_OTHER_LAYOUT)
        for axis in loop(0, model.ndim):
            with when(
                (model.shape[axis] != given.shape[axis])
                | (model.strides[axis] != given.strides[axis])
            ):
                leave(_OTHER_LAYOUT)


_relay = kernel(_compare_and_call, Arguments.OBJECTS)
_brief_relay = kernel(_compare_and_call, Arguments.BRIEF)
