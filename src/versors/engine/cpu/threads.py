"""Run a kernel over a range of items, on several threads when that pays.

Numba's own `parallel=True` does not survive a fork or concurrent callers; plain threads around
kernels that release the interpreter lock do.
"""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from versors import checks
from versors.arrays import CACHE_LINE
from versors.engine.cpu.flow import DONE
from versors.engine.cpu.kernel import Kernel

MOST_THREADS = 1024
_LEAST_CHUNK_NS = 60_000  # about what it takes to wake a thread and join it
LEAST_SHARED_NS = 2 * _LEAST_CHUNK_NS
_BYTE = np.dtype(np.uint8)

_chosen: int | None = None


def set_threads(count: int | None) -> None:
    """Set the most threads that one call may use, for the whole process.

    Results have the same bits for any count. A call with under about 0.1 ms of work stays on the
    calling thread.

    Args:
        count: from 1 to 1024. None restores the default: the environment variable
            `VERSORS_THREADS`, or else every core that this process may use.

    Raises:
        InvalidInputError: `count` is not a whole number in that range.

    Examples:
        >>> import versors
        >>> versors.set_threads(1)
        >>> versors.get_threads()
        1
        >>> versors.set_threads(None)
    """
    global _chosen
    _chosen = (
        None if count is None else checks.whole_number(count, "the thread count", 1, MOST_THREADS)
    )


def get_threads() -> int:
    """The most threads that one call uses.

    Returns:
        The count given to `set_threads`; else the environment variable `VERSORS_THREADS`; else the
        number of cores that this process may use.

    Raises:
        InvalidInputError: `VERSORS_THREADS` is not a whole number from 1 to 1024.

    Examples:
        >>> import versors
        >>> versors.get_threads() >= 1
        True
    """
    if _chosen:
        return _chosen
    if setting := os.environ.get("VERSORS_THREADS", "").strip():
        count = int(setting) if setting.isdecimal() else setting
        return checks.whole_number(count, "VERSORS_THREADS", 1, MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="versors")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run(
    kernel: Kernel, count: int, item_ns: float, scratch_bytes: int, arguments: tuple[Any, ...]
) -> int:
    """Call `kernel(start, stop, scratch, *arguments)` on chunks of `range(count)`.

    `item_ns` is a rough cost of one item, and each chunk has its own scratch memory. Returns the
    status of the first chunk that has one. After Ctrl-C, each chunk has run wholly or not at all,
    and no thread is still writing.
    """
    if count * item_ns < LEAST_SHARED_NS or count == 1 or get_threads() == 1:
        return kernel.run(0, count, np.empty(scratch_bytes + CACHE_LINE, _BYTE), *arguments)
    return _run_parallel(kernel, count, item_ns, scratch_bytes, arguments)


def _run_parallel(
    kernel: Kernel, count: int, item_ns: float, scratch_bytes: int, arguments: tuple[Any, ...]
) -> int:
    worthwhile = min(int(count * item_ns / _LEAST_CHUNK_NS), count)
    threads = min(worthwhile, get_threads())
    # Several chunks each let a thread that starts late, or is held up, simply do fewer.
    chunks = min(worthwhile, 4 * threads)
    bounds = deque(enumerate(pairwise(count * chunk // chunks for chunk in range(chunks + 1))))
    statuses = [DONE] * chunks

    # A lock for each worker, since Ctrl-C inside `submit` loses the future of one that does start.
    locks = [threading.Lock() for _ in range(threads - 1)]

    def work() -> None:
        scratch = np.empty(scratch_bytes + CACHE_LINE, _BYTE)
        while True:
            try:
                chunk, (start, stop) = bounds.popleft()
            except IndexError:
                return
            statuses[chunk] = kernel.run(start, stop, scratch, *arguments)

    def work_locked(busy: threading.Lock) -> None:
        with busy:
            work()

    def stop_workers() -> None:
        bounds.clear()
        for busy in locks:
            with busy:
                pass

    workers = []
    try:
        with suppress(RuntimeError):  # no thread starts while the interpreter is shutting down
            for busy in locks:
                workers.append(_pool().submit(work_locked, busy))
        work()
        for worker in workers:
            if not worker.cancel():
                worker.result()
    except BaseException:
        run_uninterrupted(stop_workers)
        raise
    finally:
        arguments = ()  # a cancelled worker waits in the queue, and must not keep the arrays alive
    return next((status for status in statuses if status != DONE), DONE)


def run_uninterrupted(work: Callable[..., object], *arguments: Any) -> None:
    """Finish `work(*arguments)` even if Ctrl-C, or another signal's exception, lands in it.

    The exception is raised afterwards. `work` is started again, so it must be idempotent.
    """
    try:
        work(*arguments)
    except BaseException:
        while True:
            try:
                work(*arguments)
                break
            except KeyboardInterrupt:
                continue
        raise
