"""Compiled kernels on disk, named by a hash of all that shaped them, so none can go stale."""

import hashlib
import inspect
import os
import pickle
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent.parent


@cache
def _digest(*files: Path) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()


@cache
def _layers() -> str:
    folders = _PACKAGE / "formulas", _PACKAGE / "kernels"
    return _digest(
        *sorted(path for folder in folders for path in folder.rglob("*.py")), _PACKAGE / "arrays.py"
    )


def describe(value: Any) -> str:
    """Like `repr`, but a function stands for its file and every formula and kernel."""
    if isinstance(value, tuple):
        return f"({', '.join(map(describe, value))})"
    if inspect.isfunction(value):
        own_file = _digest(Path(value.__globals__["__file__"]))
        return f"{value.__qualname__}:{value.__code__.co_firstlineno}:{own_file}:{_layers()}"
    return repr(value)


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
