"""Temporary files for unfinished outputs, and the removal of those whose process was killed.

Each is locked for as long as its writer lives. Whatever lies beside it, under a name that starts
with its own, goes when it goes.
"""

import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_NAME = re.compile(r"\.versors-[0-9a-f-]{32,}\.part")
_ABANDONED_SECONDS = 24 * 3600  # where there are no locks to tell
_SWEEP_DELAY_PER_FILE = 1e-4  # seconds: filling a folder must not cost a listing for each file

_unfinished: set[Path] = set()
_next_sweep: dict[Path, float] = {}

if sys.platform == "win32":

    def _lock(descriptor: int, wait: bool) -> None:
        raise OSError("there are no advisory locks")

else:
    import fcntl

    os.register_at_fork(after_in_child=_unfinished.clear)

    def _lock(descriptor: int, wait: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


@contextmanager
def temporary_file(folder: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """A new file, which is removed afterwards unless it was closed and renamed."""
    if time.monotonic() >= _next_sweep.get(folder, 0):
        remove_abandoned(folder)
    while True:
        path = folder / f".versors-{uuid.uuid4().hex}.part"
        with ExitStack() as stack:
            stack.callback(_discard, path)
            _unfinished.add(path)
            file = stack.enter_context(path.open("xb"))
            with suppress(OSError):
                _lock(file.fileno(), wait=True)
                stack.callback(os.close, os.dup(file.fileno()))  # holds the lock past `close`
            if path.exists():  # or another process took it for abandoned before it was locked
                yield path, file
                return


@contextmanager
def temporary_folder(parent: Path) -> Iterator[Path]:
    """A new folder, which is removed afterwards."""
    with temporary_file(parent) as (lock, _):
        folder = lock.with_name(f"{lock.name}s")
        try:
            _unfinished.add(folder)
            folder.mkdir()
            yield folder
        finally:
            _discard(folder)


def remove_own() -> None:
    """For a process that is about to end without unwinding."""
    for path in list(_unfinished):
        _discard(path)


def remove_abandoned(folder: Path) -> None:
    with suppress(OSError):
        names = os.listdir(folder)  # noqa: PTH208
        if len(_next_sweep) > 1000:
            _next_sweep.clear()
        _next_sweep[folder] = time.monotonic() + _SWEEP_DELAY_PER_FILE * len(names)
        for match in filter(None, map(_NAME.match, names)):
            _remove_if_abandoned(folder / match.string, folder / match[0])


def _remove_if_abandoned(path: Path, lock: Path) -> None:
    with suppress(OSError), ExitStack() as stack:
        try:
            _lock(stack.enter_context(lock.open("r+b")).fileno(), wait=False)
        except FileNotFoundError:
            pass
        except BlockingIOError:
            return
        except OSError:
            stack.close()
            if time.time() - path.stat().st_mtime < _ABANDONED_SECONDS:
                return
        _discard(path)


def _discard(path: Path) -> None:
    with suppress(OSError):
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
    _unfinished.discard(path)
