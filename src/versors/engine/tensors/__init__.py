"""PyTorch, JAX and CuPy arrays. None of those libraries is imported before its array arrives."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import Floats
from versors.errors import InvalidInputError

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend

_TYPES = (("torch", "Tensor"), ("jax", "Array"), ("cupy", "ndarray"))
_ORDINARY = (type(None), np.ndarray, float, int, list, tuple)


def library_of(value: object) -> str | None:
    if type(value) not in _ORDINARY:
        for library, name in _TYPES:
            if library in sys.modules and isinstance(
                value, getattr(sys.modules[library], name, ())
            ):
                return library
    return None


def among(*values: object) -> bool:
    """Whether any of these is a tensor."""
    for value in values:
        if value is not None and type(value) is not np.ndarray and library_of(value):
            return True
    return False


def call(function: Callable[..., Any], owner: object, *values: Any) -> Any:
    """`function(backend, owner, *values)`, where `backend` is that of the tensors among `values`.

    `torch.compile` records the tensor operations that this makes, without reading its Python.
    """
    if is_compiling():
        from versors.engine.tensors.dynamo import call_in_graph

        return call_in_graph(function, owner, values)
    return function(backend_of(*values), owner, *values)


def is_compiling() -> bool:
    return "torch" in sys.modules and bool(sys.modules["torch"].compiler.is_dynamo_compiling())


def outside_graph(function: Callable[..., Any]) -> Any:
    """`function`, which `torch.compile` must run between its graphs and not read."""
    return sys.modules["torch"].compiler.disable(function) if is_compiling() else function


def refuse_out(out: object) -> None:
    if out is not None:
        raise InvalidInputError(f"out must be None with tensors, got {type(out).__name__}")


def backend_of(*values: object) -> Backend:
    from versors.engine.tensors.backend import find

    return find(values)


def on_host(function: Callable[..., Any], *values: Any, **options: Any) -> Floats:
    """A function that exists only in NumPy, on tensors that need no gradient."""
    return outside_graph(_on_host)(function, values, options)  # type: ignore[no-any-return]


def _on_host(function: Callable[..., Any], values: tuple[Any, ...], options: dict[str, Any]) -> Any:
    backend = backend_of(*values, *options.values())
    backend.require_untracked(function.__name__)
    given = {name: backend.to_numpy(value) for name, value in options.items()}
    return backend.from_numpy(function(*map(backend.to_numpy, values), **given))
