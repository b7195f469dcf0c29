"""Compiled kernels on disk, named by a hash of all that shaped them, so none can go stale."""

import hashlib
import inspect
import os
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent.parent


@cache
def _layer_digest() -> bytes:
    files = sorted(
        path for layer in ("formulas", "kernels") for path in (_PACKAGE / layer).glob("*.py")
    )
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).digest()


def source_digest(function: Callable[..., Any]) -> str:
    """Identifies `function` together with every formula and kernel that it could call."""
    own_file = Path(inspect.getfile(function)).read_bytes()
    return hashlib.sha256(_layer_digest() + own_file + function.__qualname__.encode()).hexdigest()


def _folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("VERSORS_CACHE_DIR") or user_cache_path("versors", appauthor=False))


def read(name: str) -> Any:
    """What `write` stored, or None if it is absent or damaged."""
    with suppress(OSError):
        stored = (_folder() / name).read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return pickle.loads(stored[32:])
    return None


def write(name: str, pickled: bytes) -> None:
    """Store an entry if the disk allows it. Without one, the next process just compiles again."""
    draft = _folder() / f"{name}.{uuid.uuid4().hex}"
    with suppress(OSError):
        draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(hashlib.sha256(pickled).digest() + pickled)
            draft.replace(draft.with_name(name))
        finally:
            draft.unlink(missing_ok=True)
