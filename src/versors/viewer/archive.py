"""A description and its arrays as one compressed string, which `web/archive.js` unpacks."""

import base64
import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Json = dict[str, Any]

_LARGE, _CHUNK, _PROBE = 2**24, 2**20, 2**14  # bytes
_INCOMPRESSIBLE = 0.85  # the share that is left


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
        if content not in self._offsets:
            self._offsets[content] = self._size
            self._size += len(content)
        return {"$array": [kind, self._offsets[content], array.size]}

    def finish(self, description: Json) -> str:
        """The archive is empty afterwards."""
        text = json.dumps(description, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 8)
        is_large, encoded, rest = self._size > _LARGE, [], b""
        parts = chain([struct.pack("<Q", len(text)), text], self._drained())
        for piece in _deflated_quickly(parts) if is_large else [zlib.compress(b"".join(parts))]:
            rest += piece
            whole = len(rest) // 3 * 3  # as base64 groups them
            encoded.append(base64.b64encode(rest[:whole]).decode())
            rest = rest[whole:]
        return "".join([*encoded, base64.b64encode(rest).decode()])

    def _drained(self) -> Iterator[bytes]:
        """Each array is let go once it is compressed."""
        parts, self._offsets, self._size = list(self._offsets)[::-1], {}, 0
        while parts:
            yield parts.pop()


def _deflated_quickly(parts: Iterable[bytes]) -> Iterator[bytes]:
    """One zlib stream. Keys seldom repeat, and searching them for repeats is most of the time."""
    yield b"\x78\x01"  # the header: deflate, with a window of 32 KB
    checksum, chunk = zlib.adler32(b""), bytearray()
    for part in chain(parts, [None]):
        chunk += part or b""
        if part is None or len(chunk) >= _CHUNK:
            probe = chunk[len(chunk) // 2 :][:_PROBE]
            repeats = len(zlib.compress(probe, 1)) < _INCOMPRESSIBLE * len(probe)
            strategy = zlib.Z_DEFAULT_STRATEGY if repeats else zlib.Z_HUFFMAN_ONLY
            compressor = zlib.compressobj(1, wbits=-zlib.MAX_WBITS, strategy=strategy)
            yield compressor.compress(chunk)
            yield compressor.flush(zlib.Z_FINISH if part is None else zlib.Z_SYNC_FLUSH)
            checksum, chunk = zlib.adler32(chunk, checksum), bytearray()
    yield struct.pack(">I", checksum)
