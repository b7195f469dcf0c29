"""The fast path for a small call that repeats with arguments of the same layout.

Checking types, shapes and strides in Python takes longer than such a call's work. So after a call
has passed every check of the slow path, `prepare` makes a function that compares its arguments with
that call's in a kernel, allocates the results, and runs the same kernel again.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from versors import arrays
from versors.engine.cpu.flow import DONE, leave, loop, when
from versors.engine.cpu.kernel import Kernel, kernel
from versors.engine.cpu.objects import ArrayObject
from versors.engine.cpu.passing import Arguments

FastPath = Callable[..., Any]
"""Takes any objects as its inputs. Gives the result, or None if the slow path is needed."""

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
    combine: Callable[..., Any] | None = None,
    error: Callable[[], Exception] | None = None,
) -> FastPath:
    """A function of `inputs` that calls `build.run(*arguments)`.

    Args:
        build: a kernel that has already run on arguments of these types.
        arguments: `Input`s and `Output`s, which may repeat, among values that stay the same.
        results: what to return: one array (a scalar if it has no axes), or several for `combine`.
        combine: makes the return value of the results. A call may give another, after the inputs.
        error: what to raise if the kernel leaves with a status. By default the function gives
            None, so that the slow path finds the cause; a kernel that keeps state must not rerun.
    """
    models = [each.model for each in inputs]
    compare = _compare(None, count=len(models))
    compare.run(*models, *models)  # compiles
    scope: dict[str, Any] = {"__name__": __name__}  # tracers and warnings read a frame's module
    scope.update(compare=compare.run, run=build.run, combine=combine, error=error)
    scope.update(pool=_pool, new_scratch=partial(np.empty, _POOLED_BYTES, np.uint8))
    names = {id(each): f"input{k}" for k, each in enumerate(inputs)}
    parameters, allocations = ", ".join(names.values()), []
    pooled = any(each is _POOLED for each in arguments)
    names[id(_POOLED)] = "scratch"

    def name(value: Any) -> str:
        if id(value) not in names:
            own = names[id(value)] = f"value{len(names)}"
            if isinstance(value, Output):
                allocate = name(value.allocate)
                allocations.append(f"{own} = {allocate}({name(value.shape)}, {name(value.dtype)})")
            else:
                scope[own] = value
        return names[id(value)]

    expected, passed = ", ".join(map(name, models)), ", ".join(map(name, arguments))
    returned = ", ".join(name(x) + ("[()]" if x and not x.shape else "") for x in results)
    # Source text, since loops and unpacking would cost as much as the kernel.
    source = f"""def fast_path({parameters}{", combine=combine" if combine else ""}):
        if compare({expected}, {parameters}) == {DONE}:
            {"; ".join(allocations)}
            {"try: scratch = pool.pop()" if pooled else ""}
            {"except IndexError: scratch = new_scratch()" if pooled else ""}
            status = run({passed})
            {"pool.append(scratch)" if pooled else ""}
            if status == {DONE}:
                return {"combine" if combine else ""}({returned})
            {"raise error()" if error else ""}"""
    exec(source, scope)
    return scope.pop("fast_path")  # type: ignore[no-any-return]


def _same_layouts(*objects: ArrayObject, count: int) -> None:
    for model, given in zip(objects[:count], objects[count:], strict=True):
        with when(model.type != given.type):
            leave(0)
        with when(~model.is_float):
            with when((model.dtype != given.dtype) | (model.ndim != given.ndim)):
                leave(0)
            for axis in loop(0, model.ndim):
                with when(
                    (model.shape[axis] != given.shape[axis])
                    | (model.strides[axis] != given.strides[axis])
                ):
                    leave(0)


_compare = kernel(_same_layouts, Arguments.OBJECTS)
