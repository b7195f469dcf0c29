"""One job on many files: on local processes, or on a Dask cluster that sees the same files."""

import multiprocessing
import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, Literal, NamedTuple

from versors import arrays, extras
from versors.errors import FileError, FileWarning, InvalidInputError, VersorsError
from versors.formats.files import naming, remove_drafts
from versors.jobs.journal import Journal
from versors.jobs.planning import Task
from versors.kernels import threads

Report = dict[str, Any]
Job = Callable[[Path, Any], Report]
"""Takes an input and its output, which is None for a job that writes nothing."""

_CONNECT_SECONDS = 10
_MOST_IN_FLIGHT = 4096


class Outcome(NamedTuple):
    task: Task
    status: Literal["done", "skipped", "failed"]
    report: Report  # the job's, with its "warnings"; or the "error"


def run_one(job: Job, source: Path, output: Path | None) -> Report:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FileWarning)
        report = job(source, output)
    notes = [str(warning.message) for warning in caught if warning.category is FileWarning]
    return report | {"warnings": notes} if notes else report


def run_many(
    job: Job,
    tasks: Iterable[Task],
    *,
    journal: Journal | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> list[Outcome]:
    """An outcome for each task, in their order. A failure, or a worker's death, stops no other.

    Args:
        job: a function that can be pickled, from an input and an output to a dictionary.
        journal: what has been finished before, and is skipped.
        workers: local processes; one for each core by default.
        scheduler: the address of a Dask scheduler, to use in their place.
    """
    given = arrays.instances(tasks, "tasks", Task)
    count = threads.get_threads() if workers is None else arrays.as_index(workers, "workers")
    if not 1 <= count <= threads.MOST_THREADS:
        raise InvalidInputError(f"workers must be from 1 to {threads.MOST_THREADS}, got {count}")
    outcomes = {}
    for task in given:
        if journal and (report := journal.report(task)) is not None:
            outcomes[task] = Outcome(task, "skipped", report)
    left = [task for task in given if task not in outcomes]
    for folder in {task.output.parent for task in left if task.output}:
        with naming(folder):
            folder.mkdir(parents=True, exist_ok=True)

    results: Iterable[Outcome]
    if scheduler is not None:
        results = _on_cluster(job, left, scheduler)
    elif min(count, len(left)) > 1:
        results = _on_processes(job, left, min(count, len(left)))
    else:
        results = (_attempt(job, task) for task in left)
    for outcome in results:
        outcomes[outcome.task] = outcome
        if journal and outcome.status == "done":
            journal.add(outcome.task, outcome.report)
        if progress:
            progress(len(outcomes) / len(given))
    remove_drafts(task.output for task in left if task.output)
    return [outcomes[task] for task in given]


def _attempt(job: Job, task: Task) -> Outcome:
    try:
        return Outcome(task, "done", run_one(job, *task))
    except VersorsError as error:
        return _failed(task, str(error))
    except Exception as error:  # a fault of ours, or no memory: the other files still deserve a try
        return _failed(task, f"{type(error).__name__}: {error}")


def _failed(task: Task, error: str) -> Outcome:
    named = error if str(task.source) in error else f"{task.source}: {error}"
    return Outcome(task, "failed", {"error": named})


def _on_processes(job: Job, tasks: Sequence[Task], count: int) -> Iterator[Outcome]:
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    waiting = deque(tasks)
    while waiting:
        running: dict[futures.Future[Outcome], Task] = {}
        with futures.ProcessPoolExecutor(count, context, threads.set_threads, (1,)) as pool:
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
        for task in running.values():  # any of them may have killed the pool, so each goes alone
            if len(tasks) == 1:
                yield _failed(task, "its worker died, perhaps for lack of memory")
            else:
                yield from _on_processes(job, [task], 1)


def _attempt_from(folder: str, job: Job, task: Task) -> Outcome:
    """A worker has another working folder, so it gets whole paths."""
    placed = Task(Path(folder, task.source), task.output and Path(folder, task.output))
    return _attempt(job, placed)._replace(task=task)


def _on_cluster(job: Job, tasks: Sequence[Task], address: str) -> Iterator[Outcome]:
    dask = extras.require("distributed", "dask", "a scheduler")
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FileError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        waiting = deque(tasks)
        running: dict[Any, Task] = {}
        arriving = dask.as_completed(loop=client.loop)
        while waiting or running:
            while waiting and len(running) < _MOST_IN_FLIGHT:
                future = client.submit(_attempt_from, os.getcwd(), job, waiting[0], pure=False)  # noqa: PTH109
                running[future] = waiting.popleft()
                arriving.add(future)
            task = running.pop(future := next(arriving))
            try:
                yield future.result()
            except Exception as error:  # Dask has by now tried it on other workers
                yield _failed(task, f"{type(error).__name__}: {error}")
