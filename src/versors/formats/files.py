"""Reading and writing files so that a failure is one clear error and loses nothing."""

import os
import shutil
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from versors.errors import FileError, FileWarning, InvalidInputError
from versors.formats import access_log
from versors.formats.temporary import temporary_file

MOST_FILE_BYTES = 2**32

_named = ContextVar[object]("named", default="the file")


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InvalidInputError(f"expected the path of a file, got {type(path).__name__}")
    return Path(path)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of what goes wrong with it."""
    if "\0" in str(path):
        raise FileError(f"{str(path)!r}: a file's name cannot hold a null character")
    token = _named.set(path)
    try:
        yield
    except FileError as error:
        raise FileError(f"{path}: {error}") from None
    except UnicodeEncodeError as error:
        raise FileError(f"{path}: {error.object[error.start]!a} is only half a character") from None
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from error
    finally:
        _named.reset(token)


def suffix_of(path: Path, known: tuple[str, ...]) -> str:
    if path.suffix.lower() not in known:
        found = repr(path.suffix) if path.suffix else "none"
        raise FileError(f"expected the suffix {' or '.join(known)}, got {found}")
    return path.suffix.lower()


def warn(message: str) -> None:
    """About the file that `naming` names."""
    warnings.warn(f"{_named.get()}: {message}", FileWarning, stacklevel=2)


def note_input(path: Path) -> None:
    """Tell the running job of a file that its input refers to, even one that is absent.

    The job will not overwrite it, and counts as unfinished once it changes or appears.
    """
    for each in access_log.open_logs():
        each.read(path.absolute())


def require_readable(path: Path, most_bytes: int) -> None:
    note_input(path)
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # a pipe or a device might never end
        raise FileError("is not a regular file")
    if status.st_size > most_bytes:
        raise FileError(f"has {status.st_size:,} bytes, over the limit of {most_bytes:,}")


def read_file(path: Path) -> bytes:
    require_readable(path, MOST_FILE_BYTES)
    return path.read_bytes()


@contextmanager
def guarding(*inputs: Path) -> Iterator[access_log.AccessLog]:
    """Within this, no file that was read, or looked for, can be written."""
    with access_log.recording({}, protects_inputs=True) as own:
        for path in inputs:
            note_input(path)
        yield own


def refuse_overwriting(*outputs: Path | None) -> None:
    """Fail before a long job, as `replacing` would after it."""
    for path in filter(None, outputs):
        with naming(path):
            for each in access_log.open_logs():
                each.require_free(path)


def claim(path: Path) -> None:
    """Raise unless `path` may be written, and tell the running job that it is."""
    with nullcontext() if _named.get() == path else naming(Path(path.name)):
        if path.exists() and not path.is_file():
            raise FileError("is not a regular file")
        for each in access_log.open_logs():
            each.require_free(path)
            each.outputs.add(path.absolute())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete, and not before."""
    claim(path)
    target = Path(os.path.realpath(path))
    with temporary_file(target.parent) as (staged, file):
        with suppress(OSError):
            shutil.copymode(target, staged)
        yield file
        file.close()
        staged.replace(target)
