"""PyTorch, JAX and CuPy arrays. None of those libraries is imported before its array arrives."""

from collections.abc import Callable
from typing import Any

from versors.arrays import Floats
from versors.engine.tensors.libraries import (
    among,
    is_compiling,
    library_of,
    outside_graph,
    refuse_out,
)
from versors.engine.tensors.selection import backend_of

__all__ = [
    "among",
    "backend_of",
    "call",
    "is_compiling",
    "library_of",
    "on_host",
    "outside_graph",
    "refuse_out",
]


def call(function: Callable[..., Any], owner: object, *values: Any) -> Any:
    """`function(backend, owner, *values)`, where `backend` is that of the tensors among `values`.

    `torch.compile` records the tensor operations that this makes, without reading its Python.
    """
    if is_compiling():
        from versors.engine.tensors.dynamo import call_in_graph

        return call_in_graph(function, owner, values)
    return function(backend_of(*values), owner, *values)


def on_host(function: Callable[..., Any], *values: Any, **options: Any) -> Floats:
    """A function that exists only in NumPy, on tensors that need no gradient."""
    return outside_graph(_on_host)(function, values, options)  # type: ignore[no-any-return]


def _on_host(function: Callable[..., Any], values: tuple[Any, ...], options: dict[str, Any]) -> Any:
    backend = backend_of(*values, *options.values())
    backend.require_untracked(function.__name__)
    given = {name: backend.to_numpy(value) for name, value in options.items()}
    return backend.from_numpy(function(*map(backend.to_numpy, values), **given))
