"""PyTorch, JAX and CuPy arrays. None of those libraries is imported before its array arrives."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import Floats
from versors.errors import InvalidInputError

if TYPE_CHECKING:
    from versors.kernels.tensors.home import Home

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
    """`function(home, owner, *values)`, where `home` is that of the tensors among `values`.

    `torch.compile` records the tensor operations that this makes, without reading its Python.
    """
    if is_compiling():
        from versors.kernels.tensors.dynamo import call_in_graph

        return call_in_graph(function, owner, values)
    return function(home_of(*values), owner, *values)


def is_compiling() -> bool:
    return "torch" in sys.modules and bool(sys.modules["torch"].compiler.is_dynamo_compiling())


def outside_graph(function: Callable[..., Any]) -> Any:
    """`function`, which `torch.compile` must run between its graphs and not read."""
    return sys.modules["torch"].compiler.disable(function) if is_compiling() else function


def refuse_out(out: object) -> None:
    if out is not None:
        raise InvalidInputError(f"out must be None with tensors, got {type(out).__name__}")


def home_of(*values: object) -> Home:
    from versors.kernels.tensors.home import find

    return find(values)


def on_host(function: Callable[..., Any], *values: Any, **options: Any) -> Floats:
    """A function that exists only in NumPy, on tensors that need no gradient."""
    return outside_graph(_on_host)(function, values, options)  # type: ignore[no-any-return]


def _on_host(function: Callable[..., Any], values: tuple[Any, ...], options: dict[str, Any]) -> Any:
    home = home_of(*values, *options.values())
    home.require_untracked(function.__name__)
    given = {name: home.to_numpy(value) for name, value in options.items()}
    return home.from_numpy(function(*map(home.to_numpy, values), **given))
