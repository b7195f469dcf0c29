"""Telling tensors from other values, without importing their libraries."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from versors.errors import InvalidInputError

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


def is_compiling() -> bool:
    return "torch" in sys.modules and bool(sys.modules["torch"].compiler.is_dynamo_compiling())


def outside_graph(function: Callable[..., Any]) -> Any:
    """`function`, which `torch.compile` must run between its graphs and not read."""
    return sys.modules["torch"].compiler.disable(function) if is_compiling() else function


def refuse_out(out: object) -> None:
    if out is not None:
        raise InvalidInputError(f"out must be None with tensors, got {type(out).__name__}")
