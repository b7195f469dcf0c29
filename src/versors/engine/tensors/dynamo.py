"""Our calls under `torch.compile`. Its graphs hold only tensors and plain values, so functions and
objects enter them by number."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import torch

from versors.engine.function import ArrayFunction
from versors.engine.tensors.kernels import leading_shape, run_kernel
from versors.engine.tensors.selection import backend_of

_ALIGNMENT = 16  # what Inductor expects of a result
_objects: WeakValueDictionary[int, Any] = WeakValueDictionary()


def call_in_graph(function: Callable[..., Any], owner: object, values: Sequence[Any]) -> Any:
    return _in_graph(_number(function), 0 if owner is None else _number(owner), *values)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _number(value: object) -> int:
    """Runs while the graph is made, which is then kept for this very object alone."""
    _objects[id(value)] = value
    return id(value)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _in_graph(function: int, owner: int, *values: Any) -> Any:
    return _objects[function](backend_of(*values), _objects.get(owner), *values)


def as_one_operation(function: ArrayFunction, given: Sequence[Any]) -> tuple[Any, ...]:
    """A call of our kernel. Compiling the formula's own steps takes Inductor a minute or more."""
    return tuple(_rowwise(list(given), _number(function), repr(function.returns)))


@torch.library.custom_op("versors::rowwise", mutates_args=())
def _rowwise(given: list[torch.Tensor], function: int, returns: str) -> list[torch.Tensor]:
    """`returns` keeps apart, in Inductor's cache, functions that had one number in two runs."""
    backend = backend_of(*given)
    backend.traced = False  # inside a custom operation the values are real
    results = run_kernel(backend, _objects[function], "nan", *given)
    return [x if x.data_ptr() % _ALIGNMENT == 0 else x.clone() for x in results]


@_rowwise.register_fake
def _shapes(given: list[torch.Tensor], function: int, returns: str) -> list[torch.Tensor]:
    leading = leading_shape(backend_of(*given), _objects[function], given)
    return [given[0].new_empty((*leading, *shape)) for shape in _objects[function].returns]
