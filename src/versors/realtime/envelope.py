"""What stored states and logs share: a tag and a version before, and a checksum after."""

import struct
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.errors import InvalidInputError

VERSION = 1
MOST_BYTES = 2**32
_HEAD, _CHECKSUM = struct.Struct("<4sI"), struct.Struct("<I")
OVERHEAD = _HEAD.size + _CHECKSUM.size


def seal(tag: bytes, parts: Iterable[bytes]) -> bytes:
    body = b"".join([_HEAD.pack(tag, VERSION), *parts])
    return body + _CHECKSUM.pack(zlib.crc32(body))


def stored(array: NDArray[Any], dtype: str) -> bytes:
    return array.astype(dtype, copy=False).tobytes()


class Reader:
    """Takes fields in turn from what `seal` made, and never allocates for bytes that are absent."""

    def __init__(self, data: object, tag: bytes, what: str) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InvalidInputError(f"{what} must be bytes, got {type(data).__name__}")
        if not OVERHEAD <= (size := memoryview(data).nbytes) <= MOST_BYTES:
            raise InvalidInputError(f"{what} must have {OVERHEAD} bytes to 4 GiB, got {size} bytes")
        self.data, self._what = bytes(data), what
        self._rest = memoryview(self.data)[: -_CHECKSUM.size]
        checksum = _CHECKSUM.pack(zlib.crc32(self._rest))
        found, version = self.fields(_HEAD)
        if found != tag:
            raise InvalidInputError(f"{what} must start with {tag!r}, got {found!r}")
        if version != VERSION:
            raise InvalidInputError(f"{what} must be of version {VERSION}, got version {version}")
        self.require(self.data.endswith(checksum), "its checksum does not match")

    @property
    def finished(self) -> bool:
        return not self._rest

    def require(self, holds: object, otherwise: str) -> None:
        if not holds:
            raise InvalidInputError(f"{self._what} is damaged: {otherwise}")

    def fields(self, layout: struct.Struct) -> tuple[Any, ...]:
        return layout.unpack(self._take(layout.size))

    def array(self, dtype: str, count: int) -> NDArray[Any]:
        """A read-only view of the next `count` numbers."""
        return np.frombuffer(self._take(count * np.dtype(dtype).itemsize), dtype)

    def _take(self, size: int) -> memoryview:
        self.require(size <= len(self._rest), f"expected {size} more bytes, got {len(self._rest)}")
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken
