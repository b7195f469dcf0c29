"""Where tasks run: here, on local processes, or on a Dask cluster that sees the same files."""

import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import connection
from pathlib import Path
from typing import Any, NamedTuple

from versors import extras
from versors.engine.cpu import threads
from versors.errors import FileError, FileWarning, VersorsError
from versors.formats import access_log, temporary
from versors.jobs.journal import Touched
from versors.jobs.planning import Task

Report = dict[str, Any]
Job = Callable[[Path, Any], Report]
"""Takes an input and its output, which is None for a job that writes nothing."""

_CONNECT_SECONDS = 10
_MOST_IN_FLIGHT = 4096
_MOST_ON_WINDOWS = 61  # it waits on 63 handles at once, and the pool needs two
_VERSION = "versors:__version__"


class Order(NamedTuple):
    task: Task
    reserved: Mapping[str, str]  # as in a `AccessLog`


class Result(NamedTuple):
    task: Task
    report: Report
    touched: Touched | None  # None if it failed


Results = Generator[Result, None, None]


def run_one(job: Job, source: Path, output: Path | None) -> Report:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FileWarning)
        report = job(source, output)
    notes = [str(warning.message) for warning in caught if warning.category is FileWarning]
    return report | {"warnings": notes} if notes else report


def out_of_memory(error: MemoryError) -> str:
    return f"there is not enough memory: {error}".removesuffix(": ")


def run(job: Job, orders: Sequence[Order], count: int, scheduler: str | None) -> Results:
    """Results as they come. Closing this stops the work."""
    count = min(count, len(orders), _MOST_ON_WINDOWS if sys.platform == "win32" else count)
    if scheduler is not None and orders:
        return _on_cluster(job, orders, scheduler)
    if count > 1:
        return _on_processes(job, orders, count)
    return (_attempt(job, order) for order in orders)


def _attempt(job: Job, order: Order) -> Result:
    try:
        with access_log.recording(order.reserved) as own:
            report = run_one(job, *order.task)
    except VersorsError as error:
        return _failed(order.task, str(error))
    except MemoryError as error:
        return _failed(order.task, out_of_memory(error))
    except Exception as error:  # a fault of ours: the other files still deserve a try
        return _failed(order.task, f"{type(error).__name__}: {error}")
    inputs = {str(path): was for path, was in own.inputs.items()}
    outputs = {str(path): access_log.state(path) for path in sorted(own.outputs)}
    return Result(order.task, report, Touched(inputs, outputs))


def _failed(task: Task, error: str) -> Result:
    named = error if str(task.source) in error else f"{task.source}: {error}"
    return Result(task, {"error": named}, None)


def _on_processes(job: Job, orders: Sequence[Order], count: int) -> Results:
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    waiting = deque(orders)
    while waiting:
        running: dict[futures.Future[Result], Order] = {}
        heard, stop = context.Pipe(duplex=False)
        with heard, stop, futures.ProcessPoolExecutor(count, context, _start, (heard,)) as pool:
            try:
                while waiting or running:
                    while waiting and len(running) < 2 * count:
                        running[pool.submit(_attempt, job, waiting[0])] = waiting[0]
                        waiting.popleft()
                    for future in futures.wait(running, return_when="FIRST_COMPLETED").done:
                        yield future.result()
                        del running[future]
            except BrokenProcessPool:
                pass
            except BaseException:
                stop.send(None)  # or leaving the pool would wait for all that it was given
                raise
        for order in running.values():  # any of them may have killed the pool, so each goes alone
            if len(orders) == 1:
                yield _failed(order.task, "its worker died, perhaps for lack of memory")
            else:
                yield from _on_processes(job, [order], 1)


def _start(stop: Any) -> None:
    """A worker ends when its parent says so, or dies, and leaves Ctrl-C to it."""
    threads.set_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parent: Any = multiprocessing.parent_process()

    def watch() -> None:
        connection.wait([stop, parent.sentinel])
        temporary.remove_own()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _attempt_from(folder: str, job: Job, order: Order) -> Result:
    """A worker has another working folder, so it gets whole paths."""
    source, output = order.task
    placed = Task(Path(folder, source), output and Path(folder, output))
    return _attempt(job, order._replace(task=placed))._replace(task=order.task)


def _on_cluster(job: Job, orders: Sequence[Order], address: str) -> Results:
    dask = extras.require("distributed", "dask", "a scheduler")
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FileError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        _require_versors(client, address)
        waiting = deque(orders)
        running: dict[Any, Order] = {}
        arriving = dask.as_completed(loop=client.loop)
        while waiting or running:
            while waiting and len(running) < _MOST_IN_FLIGHT:
                future = client.submit(_attempt_from, os.getcwd(), job, waiting[0], pure=False)  # noqa: PTH109
                running[future] = waiting.popleft()
                arriving.add(future)
            order = running.pop(future := next(arriving))
            try:
                yield future.result()
            except Exception as error:  # Dask has by now tried it on other workers
                yield _failed(order.task, f"{type(error).__name__}: {error}")


def _require_versors(client: Any, address: str) -> None:
    """The scheduler unpickles each task too. What asks them must not itself need Versors."""
    ours = pkgutil.resolve_name(_VERSION)
    found = client.run(pkgutil.resolve_name, _VERSION, on_error="return")
    try:
        own = client.run_on_scheduler(pkgutil.resolve_name, _VERSION)
    except (ImportError, AttributeError) as error:
        own = error
    places = {f"scheduler at {address}": own} | {f"worker at {k}": v for k, v in found.items()}
    for place, version in places.items():
        if version != ours and not isinstance(version, OSError):  # Dask replaces a lost worker
            has = f"has Versors {version}" if isinstance(version, str) else "cannot import Versors"
            raise FileError(
                f"the Dask {place} {has}; install {ours} on the scheduler and on every worker"
            )
