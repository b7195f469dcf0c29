"""Reading and writing files so that a failure is one clear error and loses nothing."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from versors.errors import FileError

MOST_FILE_BYTES = 2**32


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of what goes wrong with it."""
    if "\0" in str(path):
        raise FileError(f"{str(path)!r}: a file's name cannot hold a null character")
    try:
        yield
    except FileError as error:
        raise FileError(f"{path}: {error}") from None
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from error


def suffix_of(path: Path, known: tuple[str, ...]) -> str:
    if path.suffix.lower() not in known:
        found = repr(path.suffix) if path.suffix else "none"
        raise FileError(f"expected the suffix {' or '.join(known)}, got {found}")
    return path.suffix.lower()


def read_file(path: Path) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):  # a pipe or a device might never end
        raise FileError("is not a regular file")
    if status.st_size > MOST_FILE_BYTES:
        raise FileError(f"has {status.st_size:,} bytes, over the limit of {MOST_FILE_BYTES:,}")
    return path.read_bytes()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete, and not before."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise FileError("is not a regular file")
    draft = target.with_name(f".versors-{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
