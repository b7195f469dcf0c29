"""A description and its arrays as one compressed string, which `web/archive.js` unpacks."""

import base64
import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Json = dict[str, Any]

_LARGE, _CHUNK = 2**24, 2**20  # bytes
_SAMPLE = 2**15
_SEARCH, _NO_SEARCH = zlib.Z_DEFAULT_STRATEGY, zlib.Z_RLE
_WORTH_SEARCHING = 0.9
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"  # the second is empty


class Archive:
    """Equal arrays are stored once, so two versions of a character cost little more than one."""

    def __init__(self) -> None:
        self._offsets: dict[bytes, int] = {}
        self._size = 0

    def add(self, values: ArrayLike | None, kind: str = "f4") -> Json | None:
        """What stands for `values` in the description. It unpacks as a flat typed array."""
        if values is None:
            return None
        array = np.asarray(values).astype(f"<{kind}", copy=False)
        content = array.tobytes() + bytes(-array.nbytes % 8)
        if (offset := self._offsets.get(content)) is None:
            offset = self._offsets[content] = self._size
            self._size += len(content)
        return {"$array": (kind, offset, array.size)}

    def finish(self, description: Json) -> list[str]:
        """The string in pieces, which only the page joins. The archive is empty afterwards."""
        text = json.dumps(description, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 8)
        parts = [*reversed(self._offsets), text, struct.pack("<Q", len(text))]
        is_large, encoded, rest = self._size > _LARGE, [], b""
        self._offsets, self._size = {}, 0
        for part in (
            _quickly_deflated(parts) if is_large else [zlib.compress(b"".join(parts[::-1]))]
        ):
            rest += part
            whole = len(rest) // 3 * 3  # as base64 groups them
            encoded.append(base64.b64encode(rest[:whole]).decode())
            rest = rest[whole:]
        return [*encoded, base64.b64encode(rest).decode()]


def _quickly_deflated(stack: list[bytes]) -> Iterator[bytes]:
    """A zlib stream (RFC 1950) of the parts, last first. Keys seldom repeat, and searching them for
    repeats would take most of the time, so a sample of each chunk decides whether to search."""
    checksum = zlib.adler32(b"")
    yield _ZLIB_HEADER
    for chunk in _chunks(stack):
        checksum = zlib.adler32(chunk, checksum)
        sample = chunk[len(chunk) // 2 :][:_SAMPLE]
        searched, plain = (len(_blocks(sample, way)) for way in (_SEARCH, _NO_SEARCH))
        yield _blocks(chunk, _SEARCH if searched < _WORTH_SEARCHING * plain else _NO_SEARCH)
    yield _LAST_BLOCK + struct.pack(">I", checksum)


def _blocks(data: memoryview, strategy: int) -> bytes:
    """Deflate blocks that end on a byte, and that others may follow."""
    compressor = zlib.compressobj(zlib.Z_BEST_SPEED, wbits=-zlib.MAX_WBITS, strategy=strategy)
    return compressor.compress(data) + compressor.flush(zlib.Z_SYNC_FLUSH)


def _chunks(stack: list[bytes]) -> Iterator[memoryview]:
    """Each part is let go once it is used."""
    while stack:
        joined = bytearray()
        while stack and len(joined) < _CHUNK:
            joined += stack.pop()
        view = memoryview(joined)
        yield from (view[k : k + 2 * _CHUNK] for k in range(0, len(view), 2 * _CHUNK))
