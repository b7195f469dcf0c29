"""From files and folders to inputs, each with an output of its own."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from versors import arrays
from versors.errors import FileError
from versors.formats.files import as_path
from versors.formats.tables.reader import KITTI_TIMES


class Task(NamedTuple):
    source: Path
    output: Path | None = None


def plan(
    paths: Iterable[str | os.PathLike[str]],
    suffixes: tuple[str, ...],
    folder: str | os.PathLike[str] | None = None,
    suffix: str | None = None,
) -> list[Task]:
    """A task for each file, and for all with one of the `suffixes` in each folder and below.

    Outputs go in `folder`, in the same subfolders, with `suffix` or else their own.
    """
    out = None if folder is None else as_path(folder)
    if out and out.exists() and not out.is_dir():
        raise FileError(f"{out}: for many files, the output must be a folder")
    tasks: dict[str, Task] = {}
    for path in map(as_path, paths):
        files = list(_below(path, suffixes, out)) if path.is_dir() else [path]
        if not files:
            raise FileError(f"{path}: it holds no file that ends in {arrays.listed(suffixes)}")
        for file in files:
            name = Path(file.name) if file is path else file.relative_to(path)
            name = name.with_name(name.stem + (suffix or name.suffix))
            tasks.setdefault(os.path.realpath(file), Task(file, out and out / name))
    # Some file systems ignore letter case.
    owners = {real.casefold(): f"the input {task.source}" for real, task in tasks.items()}
    for source, output in tasks.values():
        if output and (key := os.path.realpath(output).casefold()) in owners:
            raise FileError(f"{output}: the output of {source} would replace {owners[key]}")
        if output:
            owners[key] = f"that of {source}"
    return list(tasks.values())


def _below(folder: Path, suffixes: tuple[str, ...], out: Path | None) -> Iterator[Path]:
    """Without hidden files, or the outputs of an earlier run."""
    skipped = out and out.resolve()
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if name[0] != "." and Path(parent, name).resolve() != skipped
        )
        for name in sorted(names):
            wanted = name.lower().endswith(suffixes) and not name.endswith(KITTI_TIMES)
            if wanted and name[0] != ".":
                yield Path(parent, name)
