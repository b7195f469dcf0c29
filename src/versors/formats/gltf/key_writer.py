"""The accessors of new animation keys."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats
from versors.formats.gltf.document import Document, Json, accessor_json, as_float32


class KeyWriter:
    """Equal keys are stored once. `pooled` ones share one buffer view, which `finish` adds: they
    are for the many short channels of helper bones, which are also removed all together."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._known: dict[tuple[Any, ...], int] = {}
        self._pool = bytearray()
        self._pooled: list[Json] = []

    def times(self, seconds: Floats, pooled: bool = False) -> int:
        # glTF times must rise, so a repeated one moves to the next float32.
        bits, steps = np.abs(as_float32(seconds)).view(np.int32), np.arange(len(seconds))
        times = (np.maximum.accumulate(bits - steps) + steps).astype(np.int32).view(np.float32)
        return self._add(times[:, None], pooled, bounds=True)

    def values(self, rows: NDArray[Any], pooled: bool = False) -> int:
        """Signed integers are stored as normalised."""
        rows = as_float32(rows) if rows.dtype.kind == "f" else rows
        return self._add(rows.reshape(len(rows), -1), pooled, bounds=False)

    def finish(self) -> None:
        if self._pooled:
            view = self._document.add_view(self._pool)
            for accessor in self._pooled:
                accessor["bufferView"] = view

    def _add(self, rows: NDArray[Any], pooled: bool, bounds: bool) -> int:
        data, normalized = rows.tobytes(), rows.dtype.kind == "i"
        digest = hashlib.sha256(data).digest()  # keeping the data would double a long clip
        key = rows.dtype.str, rows.shape, digest, pooled, bounds
        if key in self._known:
            return self._known[key]
        if pooled:
            accessor = accessor_json(rows, normalized, bounds) | {"byteOffset": len(self._pool)}
            self._pool += data
            self._pooled.append(accessor)
            index = self._document.add("accessors", accessor)
        else:
            index = self._document.add_accessor(rows, normalized=normalized, bounds=bounds)
        self._known[key] = index
        return index
