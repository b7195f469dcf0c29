"""Reading and writing files so that a failure is one clear error and loses nothing."""

import hashlib
import os
import shutil
import stat
import uuid
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from versors.errors import FileError, FileWarning, InvalidInputError

MOST_FILE_BYTES = 2**32

_named = ContextVar[object]("named", default="the file")
_inputs = ContextVar[set[Path] | None]("inputs", default=None)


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
    if (inputs := _inputs.get()) is not None:
        inputs.add(path)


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


def refuse_overwriting(source: Path, output: Path) -> None:
    with naming(output):
        if output.exists() and source.exists() and output.samefile(source):
            raise FileError("this is the input, which would be lost; choose another output")


def _draft_prefix(target: Path) -> str:
    return f".versors-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}"


def remove_drafts(paths: Iterable[Path]) -> None:
    """What a process left that was killed while it wrote one of these files."""
    prefixes = defaultdict(set)
    for path in paths:
        prefixes[path.parent].add(_draft_prefix(path))
    for folder, own in prefixes.items():
        for draft in folder.glob(".versors-*.part"):
            if draft.name.rpartition("-")[0] in own:
                draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete, and not before."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise FileError("is not a regular file")
    draft = target.with_name(f"{_draft_prefix(target)}-{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
