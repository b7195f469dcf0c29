"""Which files a job reads and writes, so that it overwrites none that it needs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from versors.errors import FileError

ABSENT = "absent"


class Ledger:
    """Paths are absolute.

    Attributes:
        inputs: the `state` of each file when it was first read, or looked for.
        outputs: what is written, or is about to be.
        foreign: whose each file is that another job needs, by its `folded` name.
    """

    def __init__(self, foreign: Mapping[str, str], keeps_inputs: bool) -> None:
        self.inputs: dict[Path, str] = {}
        self.outputs: set[Path] = set()
        self.foreign = foreign
        self._kept: dict[object, str] | None = {} if keeps_inputs else None

    def read(self, path: Path) -> None:
        if path not in self.inputs and path not in self.outputs:
            self.inputs[path] = found = state(path)
            if len(self.inputs) == 1:
                self.keep(path, "this is the input, which would be lost")
            elif found == ABSENT:
                self.keep(path, "the input looks for a file of this name, and would change")
            else:
                self.keep(path, "the job reads this file too, which would be lost")

    def keep(self, path: Path, reason: str) -> None:
        if self._kept is not None:
            self._kept.setdefault(_identity(path), reason)

    def require_free(self, path: Path) -> None:
        if self.foreign and (owner := self.foreign.get(folded(path))):
            raise FileError(f"it would replace {owner}")
        if self._kept and (reason := self._kept.get(_identity(path))):
            raise FileError(f"{reason}; choose another output")


_open = ContextVar[tuple[Ledger, ...]]("ledgers", default=())


@contextmanager
def recording(foreign: Mapping[str, str], keeps_inputs: bool = False) -> Iterator[Ledger]:
    """Ledgers nest, and each hears of all that happens within it."""
    token = _open.set((*_open.get(), ledger := Ledger(foreign, keeps_inputs)))
    try:
        yield ledger
    finally:
        _open.reset(token)


def open_ledgers() -> tuple[Ledger, ...]:
    return _open.get()


def state(path: Path) -> str:
    """Changes when the file does. Journals store this."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"
    return ABSENT


def folded(path: Path) -> str:
    """The same on every machine of a cluster. Some file systems ignore letter case."""
    try:
        return os.path.realpath(path).casefold()
    except ValueError:  # a name that no file can have
        return str(path)


def _identity(path: Path) -> object:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return folded(path)
