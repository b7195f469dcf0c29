"""The `kernel` decorator: compile on first use, once, whichever threads and forks are about."""

import os
import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from versors.kernels.cache import source_digest

# Held across a fork, so that no child inherits a half-finished import or compilation.
_compiling = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


class Kernel:
    """One build of a kernel. The first call fixes the types of its arguments."""

    def __init__(self, body: Callable[..., None], identity: str, options: dict[str, Hashable]):
        self._recipe = body, identity, options
        self.run: Callable[..., int] = self._compile_and_run

    def _compile_and_run(self, *arguments: Any) -> int:
        with _compiling:
            if self.run == self._compile_and_run:
                from versors.kernels.compiler import build  # Numba is slow to import

                self.run = build(*self._recipe, arguments)
        return self.run(*arguments)


def kernel(body: Callable[..., None]) -> Callable[..., Kernel]:
    """Turn `body(*arguments, **options)` into `build(dtype, **options)`.

    Arrays arrive in the body as `Buffer`, numbers as `Lanes`, and options as themselves. A
    parameter annotated with a named tuple collects the fields that the caller passed with `*`.
    """
    identity = source_digest(body)

    @cache
    def build(dtype: Hashable, **options: Hashable) -> Kernel:
        return Kernel(body, identity, options)

    return build
