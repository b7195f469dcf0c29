"""Which outputs in a folder are finished, so that a second run can skip them."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from versors.formats.access_log import ABSENT, state
from versors.formats.files import as_path, naming
from versors.jobs.planning import Task

NAME = ".versors-finished.jsonl"
VERSION = 2


class Touched(NamedTuple):
    """The state of each file that a job read, or looked for, and of each that it wrote."""

    inputs: Mapping[str, str]
    outputs: Mapping[str, str]


class Entry(NamedTuple):
    report: dict[str, Any]
    touched: Touched | None  # version 1 knew only a task's own two files


class Journal:
    """A task is finished while the `settings`, and all that it read and wrote, are as they were.

    Args:
        folder: where the record is kept.
        settings: any text that changes with the job and its options.

    Examples:
        >>> import pathlib
        >>> from versors import jobs
        >>> _ = pathlib.Path("walk.bvh").write_text("HIERARCHY")
        >>> task, journal = jobs.Task(pathlib.Path("walk.bvh")), jobs.Journal(".", "count")
        >>> journal.report(task) is None
        True
        >>> journal.add(task, {"frames": 0})
        >>> jobs.Journal(".", "count").report(task)
        {'frames': 0}
    """

    def __init__(self, folder: str | os.PathLike[str], settings: str) -> None:
        self._path, self._settings = as_path(folder) / NAME, settings
        self._entries: dict[str, Entry] = {}
        self._sources: dict[Task, str] = {}
        with suppress(OSError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError):  # cut off: that file is done again
                    stored = json.loads(line)
                    touched = None
                    if stored["version"] == VERSION:
                        touched = Touched(dict(stored["inputs"]), dict(stored["outputs"]))
                    if stored["version"] in (1, VERSION):
                        self._entries[stored["key"]] = Entry(dict(stored["report"]), touched)

    def report(self, task: Task) -> dict[str, Any] | None:
        """Look a task up, and note its input's state, since that may change while it runs.

        Args:
            task: an input and its output.

        Returns:
            What was recorded for it if it is finished, or else None.
        """
        entry = find_entry(self, task)
        return entry.report if entry else None

    def add(self, task: Task, report: dict[str, Any]) -> None:
        """Record that a task is finished. `run_many` also records the other files that it touched.

        Args:
            task: one for which `report` gave None before it ran.
            report: anything that JSON can hold.

        Raises:
            FileError: if the record cannot be written.
        """
        record(self, task, report, Touched({}, {}))

    def _key(self, task: Task) -> str:
        """Where there is no file under the output's name, its place tells tasks apart."""
        written = task.output and state(task.output)
        if task.output and written == ABSENT:
            written = os.path.realpath(task.output)
        states = self._settings, self._sources[task], written
        return hashlib.sha256(ascii(states).encode()).hexdigest()


def find_entry(journal: Journal, task: Task) -> Entry | None:
    journal._sources[task] = state(task.source)
    if (entry := journal._entries.get(journal._key(task))) is None:
        return None
    inputs, outputs = entry.touched or ({}, {})
    wrote = task.output is None or task.output.exists() or outputs
    same = all(state(Path(file)) == was for file, was in {**inputs, **outputs}.items())
    return entry if wrote and same else None


def record(journal: Journal, task: Task, report: dict[str, Any], touched: Touched) -> None:
    files = touched._asdict()
    stored = {"version": VERSION, "key": journal._key(task), **files, "report": report}
    with naming(journal._path), journal._path.open("a", encoding="ascii") as file:
        file.write("\n" + json.dumps(stored))


def predates(journal: Journal, task: Task, links: Iterable[str]) -> bool:
    """Whether a task ran before its `links` changed, by their times: version 1 kept none."""
    with naming(task.source):
        finished = (task.output or journal._path).stat().st_mtime_ns
        files = [
            file for file in map(Path, links) if state(file) not in (ABSENT, journal._sources[task])
        ]
        return any(file.stat().st_mtime_ns > finished for file in files)
