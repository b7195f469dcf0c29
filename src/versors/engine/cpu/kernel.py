"""The `kernel` decorator: compile on first use, once, safely across threads and forks."""

import logging  # noqa: F401 (see below)
import os
import threading
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

from versors.engine.cache import describe
from versors.engine.cpu.passing import Arguments

# Held across a fork, so that no child inherits a half-finished import or compilation. A fork must
# take it before logging's own lock, which compiling needs, so logging has to register first.
fork_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=fork_lock.acquire,
        after_in_parent=fork_lock.release,
        after_in_child=fork_lock.release,
    )


class Kernel:
    """One build of a kernel. The first call fixes the types of its arguments, and finds the
    `address` that `flow.call_kernel` takes."""

    address: int

    def __init__(self, body: Callable[..., None], options: dict[str, Hashable], how: Arguments):
        self._definition = body, options, how
        self.run: Callable[..., int] = self._compile_and_run

    def _compile_and_run(self, *arguments: Any) -> int:
        with fork_lock:
            if self.run == self._compile_and_run:
                from versors.engine.cpu.compiler import build  # Numba is slow to import

                run, self.address = build(*self._definition, arguments)
                self.run = run
        return self.run(*arguments)


@cache
def register_bytes() -> int:
    """The width of the kernels' vector registers, for data that is laid out to suit them."""
    with fork_lock:
        from versors.engine.cpu.compiler import host

        return host().register_bytes


def kernel(body: Callable[..., None], how: Arguments = Arguments.CHECKED) -> Callable[..., Kernel]:
    """Turn `body(*arguments, **options)` into `build(dtype, **options)`.

    Arrays arrive in the body as `Buffer`, numbers as `Lanes`, and options as themselves. A
    parameter annotated with a named tuple collects the fields that the caller passed with `*`.
    """
    describe(body)  # reads the sources now, while they are still those that were imported

    @cache
    def build(dtype: Hashable, **options: Hashable) -> Kernel:
        return Kernel(body, options, how)

    return build


trusted_kernel = partial(kernel, how=Arguments.TRUSTED)
flat_kernel = partial(kernel, how=Arguments.FLAT)
