"""Preparing data while `torch.compile` reads a call. Import this only then."""

from collections.abc import Callable
from typing import Any

import torch


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def constant(function: Callable[..., Any], *objects: Any) -> Any:
    """`function(*objects)`, run as plain Python. The graph is kept for these very objects alone."""
    return function(*objects)
