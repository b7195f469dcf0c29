"""Which outputs in a folder are finished, so that a second run can skip them."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from versors.formats.files import as_path, naming
from versors.jobs.planning import Task

NAME = ".versors-finished.jsonl"
VERSION = 1


class Journal:
    """An output is finished while it, its input and the `settings` are all as they were."""

    def __init__(self, folder: str | os.PathLike[str], settings: str) -> None:
        self._path, self._settings = as_path(folder) / NAME, settings
        self._reports: dict[str, dict[str, Any]] = {}
        self._keys: dict[Task, str] = {}
        with suppress(OSError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError):  # cut off: that file is done again
                    entry = json.loads(line)
                    if entry["version"] == VERSION:
                        self._reports[entry["key"]] = dict(entry["report"])

    def report(self, task: Task) -> dict[str, Any] | None:
        """Also notes the input's state, since it may change while the job runs."""
        self._keys[task] = _state(task.source)
        present = task.output is None or task.output.exists()
        return self._reports.get(self._key(task)) if present else None

    def add(self, task: Task, report: dict[str, Any]) -> None:
        entry = {"version": VERSION, "key": self._key(task), "report": report}
        with naming(self._path), self._path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(entry))

    def _key(self, task: Task) -> str:
        states = self._settings, self._keys[task], task.output and _state(task.output)
        return hashlib.sha256(ascii(states).encode()).hexdigest()


def _state(path: Path) -> str:
    with suppress(OSError):
        status = path.stat()
        return f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"
    return "absent"
