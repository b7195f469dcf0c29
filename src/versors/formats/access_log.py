"""Which files a job reads and writes, so that it overwrites none that it needs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from versors.errors import FileError

ABSENT = "absent"


class AccessLog:
    """Paths are absolute.

    Attributes:
        inputs: the `state` of each file when it was first read, or looked for.
        outputs: what is written, or is about to be.
        reserved: for each file that another job needs, by its `folded` name, what to call it.
    """

    def __init__(self, reserved: Mapping[str, str], protects_inputs: bool) -> None:
        self.inputs: dict[Path, str] = {}
        self.outputs: set[Path] = set()
        self.reserved = reserved
        self._protected: dict[object, str] | None = {} if protects_inputs else None

    def read(self, path: Path) -> None:
        if path not in self.inputs and path not in self.outputs:
            self.inputs[path] = found = state(path)
            if len(self.inputs) == 1:
                self.protect(path, "this is the input, which would be lost")
            elif found == ABSENT:
                self.protect(path, "the input looks for a file of this name, and would change")
            else:
                self.protect(path, "the job reads this file too, which would be lost")

    def protect(self, path: Path, reason: str) -> None:
        if self._protected is not None:
            self._protected.setdefault(_identity(path), reason)

    def require_free(self, path: Path) -> None:
        if self.reserved and (owner := self.reserved.get(folded(path))):
            raise FileError(f"it would replace {owner}")
        if self._protected and (reason := self._protected.get(_identity(path))):
            raise FileError(f"{reason}; choose another output")


_open = ContextVar[tuple[AccessLog, ...]]("access_logs", default=())


@contextmanager
def recording(reserved: Mapping[str, str], protects_inputs: bool = False) -> Iterator[AccessLog]:
    """Logs nest, and each records all that happens within it."""
    token = _open.set((*_open.get(), log := AccessLog(reserved, protects_inputs)))
    try:
        yield log
    finally:
        _open.reset(token)


def open_logs() -> tuple[AccessLog, ...]:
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
