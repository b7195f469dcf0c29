"""One job on many files, none of which may overwrite what another needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from versors import checks, formats
from versors.engine.cpu import threads
from versors.errors import InvalidInputError, VersorsError
from versors.formats.files import naming
from versors.formats.tables.reader import kitti_times_file
from versors.formats.temporary import remove_abandoned
from versors.jobs.journal import Entry, Journal, find_entry, predates, record
from versors.jobs.planning import KITTI_SUFFIXES, Owners, Task, outputs_of
from versors.jobs.workers import Job, Order, Report, Results, run


class Outcome(NamedTuple):
    """How one task of `run_many` ended.

    Attributes:
        task: the input and its output.
        status: "skipped" if a journal had it as finished.
        report: what the job returned, with any "warnings"; or the "error".

    Examples:
        >>> import pathlib
        >>> from versors import jobs
        >>> _ = pathlib.Path("walk.bvh").write_text("HIERARCHY")
        >>> (outcome,) = jobs.run_many(lambda source, output: 1 / 0, jobs.plan(["."], (".bvh",)))
        >>> outcome.status, outcome.report["error"]
        ('failed', 'walk.bvh: ZeroDivisionError: division by zero')
    """

    task: Task
    status: Literal["done", "skipped", "failed"]
    report: Report


def run_many(
    job: Job,
    tasks: Iterable[Task],
    *,
    journal: Journal | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
    outputs: Callable[[Task], list[Path]] = outputs_of,
    allow_outside: bool = False,
) -> list[Outcome]:
    """Run a job on each task. A failure, or a worker's death, stops no other.

    Args:
        job: a function that can be pickled, from an input and an output to a dictionary.
        tasks: such as `plan` makes.
        journal: what has been finished before, and is skipped.
        workers: the most local processes; one for each core by default, and 61 on Windows at most.
        scheduler: the address of a Dask scheduler, to use in their place.
        progress: called with the fraction that is done.
        outputs: the files that a task is sure to write; its output by default, with KITTI's times.
        allow_outside: follow the inputs' links out of their folders, to see what they need.

    Returns:
        An outcome for each task, in their order.

    Raises:
        FileError: before anything runs, if a task would write what another reads or writes.

    Examples:
        >>> import pathlib
        >>> from versors import jobs
        >>> _ = pathlib.Path("walk.bvh").write_text("HIERARCHY")
        >>> def measure(source, output):
        ...     return {"bytes": source.stat().st_size}
        >>> jobs.run_many(measure, jobs.plan(["."], (".bvh",)))[0].report
        {'bytes': 9}
    """
    given = checks.instances(tasks, "tasks", Task)
    execute = partial(run, count=worker_count(workers, scheduler), scheduler=scheduler)
    finished = {task: entry for task in given if journal and (entry := find_entry(journal, task))}
    links = dict(_links(given, finished, execute, allow_outside))
    for task, entry in list(finished.items()):
        if journal and not entry.touched and predates(journal, task, links.get(task, ())):
            del finished[task]
    owners = Owners(given, links, outputs)
    for task, entry in finished.items():
        owners.add_outputs(task, map(Path, entry.touched.outputs if entry.touched else ()))

    outcomes = {task: Outcome(task, "skipped", entry.report) for task, entry in finished.items()}
    orders = [Order(task, owners.near(task)) for task in given if task not in finished]
    folders = {task.output.parent for task, _ in orders if task.output}
    for folder in folders:
        with naming(folder):
            folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(execute(job, orders)) as results:
            for task, report, touched in results:
                outcomes[task] = Outcome(task, "done" if touched else "failed", report)
                if journal and touched:
                    record(journal, task, report, touched)
                if progress:
                    progress(len(outcomes) / len(given))
    finally:
        for folder in {task.output.parent for task in given if task.output}:
            remove_abandoned(folder)
    return [outcomes[task] for task in given]


def worker_count(workers: int | None, scheduler: str | None) -> int:
    if workers is not None and scheduler is not None:
        raise InvalidInputError("give workers or a scheduler, not both: a cluster has its own")
    if workers is None:
        return threads.get_threads()
    return checks.whole_number(workers, "workers", 1, threads.MOST_THREADS)


def _links(
    tasks: Sequence[Task],
    finished: Mapping[Task, Entry],
    execute: Callable[[Job, Sequence[Order]], Results],
    allow_outside: bool,
) -> Iterator[tuple[Task, Iterable[str]]]:
    """The files that inputs refer to. They are opened for that only if something could be lost."""
    folders = {task.output.parent for task in tasks if task.output and task not in finished}
    at_risk, unknown = any(map(_holds_a_file, folders)), []
    for task in tasks:
        if (entry := finished.get(task)) and entry.touched:
            yield task, entry.touched.inputs
        elif task.source.suffix.lower() in KITTI_SUFFIXES:
            yield task, [str(kitti_times_file(task.source))]
        elif (at_risk or entry) and task.source.suffix.lower() in formats.MESH_SUFFIXES:
            unknown.append(Order(task, {}))
    with closing(execute(partial(_open, allow_outside=allow_outside), unknown)) as results:
        yield from [(task, touched.inputs) for task, _, touched in results if touched]


def _holds_a_file(folder: Path) -> bool:
    with naming(folder):
        return folder.is_dir() and any(path.is_file() for path in folder.iterdir())


def _open(source: Path, output: Path | None, allow_outside: bool) -> Report:
    with suppress(VersorsError):  # the job itself will report that
        formats.load(source, allow_outside=allow_outside)
    return {}
