"""From files and folders to inputs, each with an output of its own."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from versors import checks, formats
from versors.errors import FileError
from versors.formats.access_log import folded
from versors.formats.files import as_path
from versors.formats.tables.options import Layout
from versors.formats.tables.reader import KITTI_TIMES, kitti_times_file

KITTI_SUFFIXES = (".kitti", ".txt")


class Task(NamedTuple):
    """One input of a job, and where its result goes.

    Attributes:
        source: the file to read.
        output: the file to write, or None for a job that writes nothing.

    Examples:
        >>> import pathlib
        >>> from versors import jobs
        >>> jobs.Task(pathlib.Path("walk.bvh")).output is None
        True
    """

    source: Path
    output: Path | None = None


def plan(
    paths: Iterable[str | os.PathLike[str]],
    suffixes: tuple[str, ...],
    folder: str | os.PathLike[str] | None = None,
    suffix: str | None = None,
) -> list[Task]:
    """A task for each file, and for all with one of the `suffixes` in each folder and below.

    Args:
        paths: files and folders.
        suffixes: such as (".bvh",), in lower case.
        folder: where the outputs go, in the same subfolders. None for a job that writes nothing.
        suffix: that of the outputs. Each keeps its input's by default.

    Returns:
        The tasks, with one for a file that is given twice.

    Raises:
        FileError: if a folder holds no such file, or an output would replace an input or another.

    Examples:
        >>> import pathlib
        >>> from versors import jobs
        >>> _ = pathlib.Path("walk.bvh").write_text("HIERARCHY")
        >>> [task.output.as_posix() for task in jobs.plan(["."], (".bvh",), "out", ".glb")]
        ['out/walk.glb']
    """
    out = None if folder is None else as_path(folder)
    if out and out.exists() and not out.is_dir():
        raise FileError(f"{out}: for many files, the output must be a folder")
    tasks: dict[str, Task] = {}
    for path in map(as_path, paths):
        files = list(_below(path, suffixes, out)) if path.is_dir() else [path]
        if not files:
            raise FileError(f"{path}: it holds no file that ends in {checks.listed(suffixes)}")
        for file in files:
            name = Path(file.name) if file is path else file.relative_to(path)
            name = name.with_name(name.stem + (suffix or name.suffix))
            tasks.setdefault(os.path.realpath(file), Task(file, out and out / name))
    planned = list(tasks.values())
    for task in planned:
        if task.output and folded(task.output) == folded(task.source):
            raise _collision(task.output, task, f"the input {task.source}")
    Owners(planned, {}, lambda task: [task.output] if task.output else [])
    return planned


def outputs_of(task: Task, layout: Layout | None = None) -> list[Path]:
    if task.output is None:
        return []
    paired = layout == "kitti" if layout else task.output.suffix.lower() == ".kitti"
    paired = paired and formats.is_table(task.output)
    return [task.output, kitti_times_file(task.output)] if paired else [task.output]


class Owners:
    """Which tasks need each file. Making this fails if one would write what another needs."""

    def __init__(
        self,
        tasks: Sequence[Task],
        links: Mapping[Task, Iterable[str]],
        outputs: Callable[[Task], Iterable[Path]],
    ) -> None:
        self._roles: dict[str, dict[Task, str]] = defaultdict(dict)
        for task in tasks:
            self._roles[folded(task.source)][task] = f"the input {task.source}"
            for link in links.get(task, ()):
                role = f"a file that {task.source} needs"
                self._roles[folded(Path(link))].setdefault(task, role)
        for task in tasks:
            for output in outputs(task):
                if owner := self._other(folded(output), task):
                    raise _collision(output, task, owner)
                self.add_outputs(task, [output])

    def add_outputs(self, task: Task, outputs: Iterable[Path]) -> None:
        for output in outputs:
            self._roles[folded(output)].setdefault(task, f"that of {task.source}")

    def near(self, task: Task) -> dict[str, str]:
        """The files of others that a task might yet write, since their names extend its stem."""
        if task.output is None:
            return {}
        stem, names = str(Path(folded(task.output.parent), task.output.stem.casefold())), []
        for start in (stem + ".", stem + "_"):
            first, end = (bisect_left(self._names, start + last) for last in ("", "\U0010ffff"))
            names += self._names[first:end]
        names += [stem] if stem in self._roles else []
        return {name: owner for name in names if (owner := self._other(name, task))}

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self._roles)

    def _other(self, name: str, task: Task) -> str | None:
        roles = self._roles.get(name, {})
        return next((role for owner, role in roles.items() if owner != task), None)


def _collision(output: Path, task: Task, owner: str) -> FileError:
    return FileError(f"{output}: the output of {task.source} would replace {owner}")


def _below(folder: Path, suffixes: tuple[str, ...], out: Path | None) -> Iterator[Path]:
    """Without hidden files, or the outputs of an earlier run."""
    skipped = out and out.resolve()
    for parent, folders, names in os.walk(folder, onerror=_unreadable):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and Path(parent, name).resolve() != skipped
        )
        for name in sorted(names):
            wanted = name.lower().endswith(suffixes) and not name.endswith(KITTI_TIMES)
            if wanted and name[0] != ".":
                yield Path(parent, name)


def _unreadable(error: OSError) -> None:
    raise FileError(f"{error.filename}: {error.strerror}")
