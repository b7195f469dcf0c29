"""Turning off fused multiply-adds, for formulas whose bits must be the same everywhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

may_fuse = ContextVar("may_fuse", default=True)


@contextmanager
def unfused() -> Iterator[None]:
    """Inside, kernels round each operation as it is written, just as Python's floats do."""
    token = may_fuse.set(False)
    try:
        yield
    finally:
        may_fuse.reset(token)
