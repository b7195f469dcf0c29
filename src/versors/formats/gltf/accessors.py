"""A document's binary data as arrays, with every offset checked."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats
from versors.errors import MissingExtraError
from versors.formats.fields import Fields
from versors.formats.gltf import compression
from versors.formats.gltf.document import COMPONENT_TYPES, DRACO, MESHOPT, SHAPES, Document

# A small file can describe huge arrays (zero-filled, compressed, or used many times over).
BASE_ALLOWANCE = 2**28
ALLOWANCE_PER_BYTE = 256

_INDEX_TYPES = (5121, 5123, 5125)


class Data(NamedTuple):
    """The rows (count, components) of an accessor, as they are stored."""

    rows: NDArray[Any]
    accessor: Fields

    @property
    def normalized(self) -> bool:
        return self.rows.dtype.kind != "f" and self.accessor.json.get("normalized") is True

    def floats(self, *types: str) -> Floats:
        self.accessor.choice("type", types)
        values = self.rows.astype(np.float32, copy=False)
        if self.normalized:
            return np.maximum(values / np.iinfo(self.rows.dtype).max, -1)
        if np.count_nonzero(finite := np.isfinite(values)) < finite.size:
            row = int(np.argmin(finite.all(axis=1)))
            raise self.accessor.error(f"element {row} must be finite, got {values[row].tolist()}")
        return values

    def integers(self, *types: str) -> NDArray[Any]:
        """Indices. Against the specification, some exporters store joints as floats."""
        self.accessor.choice("type", types)
        if self.rows.dtype.kind != "f":
            return self.rows
        return np.rint(self.floats(*types)).clip(-1, 2**31).astype(np.int64)


class Geometry(NamedTuple):
    attributes: dict[str, Data]
    indices: Data | None


class Accessors:
    def __init__(self, document: Document) -> None:
        self._buffers = document.buffers
        self._views: dict[str, memoryview] = {}
        self._decoded: dict[str, Data] = {}
        stored = sum({id(b): len(b) for b in document.buffers if b is not None}.values())
        self._allowance = self._left = BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * stored

    def reserve(self, size: int, user: Fields) -> None:
        """Count bytes that are about to be made against what a file of this size may ask for."""
        self._left -= size
        if self._left < 0:
            raise user.error(
                f"needs {size:,} more bytes, which passes the limit of {self._allowance:,} "
                "for a file of this size"
            )

    def read(self, owner: Fields, key: str) -> Data:
        """The accessor that `owner[key]` points at."""
        return self.decoded(owner.follow(key, "accessors"))

    def decoded(self, accessor: Fields) -> Data:
        if (found := self._decoded.get(accessor.place)) is None:
            found = self._decoded[accessor.place] = Data(self._decode(accessor), accessor)
        return found

    def geometry(self, primitive: Fields) -> Geometry:
        attributes = primitive.child("attributes")
        decoded, faces = self._draco(primitive)
        found = {
            name: _as_declared(decoded[name], attributes.follow(name, "accessors"))
            if name in decoded
            else self.read(attributes, name)
            for name in attributes.json
            if name in attributes
        }
        if len(faces):
            return Geometry(
                found, Data(faces[:, None], Fields({"type": "SCALAR"}, primitive.place))
            )
        return Geometry(found, self.read(primitive, "indices") if "indices" in primitive else None)

    def view(self, view: Fields) -> memoryview:
        if view.place not in self._views:
            meshopt = view.extension(*MESHOPT)
            if meshopt and self._buffers[view.index("buffer", "buffers")] is None:
                decoded = compression.decode_meshopt(meshopt, self._slice(meshopt), self.reserve)
                self._views[view.place] = memoryview(decoded)
            else:
                self._views[view.place] = self._slice(view)
        return self._views[view.place]

    def _draco(self, primitive: Fields) -> tuple[dict[str, NDArray[Any]], NDArray[Any]]:
        if draco := primitive.extension(DRACO):
            try:
                compressed = self.view(draco.follow("bufferView", "bufferViews"))
                attributes, faces = compression.decode_draco(draco, compressed)
            except MissingExtraError:
                if "bufferView" not in primitive.child("attributes").follow(
                    "POSITION", "accessors"
                ):
                    raise  # there is no uncompressed copy
            else:
                self.reserve(faces.nbytes + sum(rows.nbytes for rows in attributes.values()), draco)
                return attributes, faces
        return {}, np.zeros(0)

    def _slice(self, view: Fields) -> memoryview:
        index = view.index("buffer", "buffers")
        buffer, start = self._buffers[index], view.integer("byteOffset", 0)
        end = start + view.integer("byteLength")
        if buffer is None:
            raise view.error(f"buffers[{index}] has no data: no uri, and no BIN chunk")
        if end > len(buffer):
            raise view.error(f"ends at byte {end}, past the {len(buffer)} of buffers[{index}]")
        return memoryview(buffer)[start:end]

    def _decode(self, accessor: Fields) -> NDArray[Any]:
        dtype = COMPONENT_TYPES[accessor.choice("componentType", COMPONENT_TYPES)]
        shape = SHAPES[accessor.choice("type", SHAPES)]
        count = accessor.integer("count", least=1)
        stored = self._elements(accessor, count, shape, dtype) if "bufferView" in accessor else 0
        self.reserve(count * shape[0] * shape[1] * 4, accessor)
        rows = np.empty((count, *shape), dtype)
        rows[:] = stored
        if "sparse" in accessor:
            sparse = accessor.child("sparse")
            changed, where = sparse.integer("count", least=1), sparse.child("indices")
            index_type = COMPONENT_TYPES[where.choice("componentType", _INDEX_TYPES)]
            indices = self._elements(where, changed, (1, 1), index_type).ravel()
            self.reserve(changed, sparse)
            if indices.max() >= count:
                raise where.error(f"index {indices.max()} is past the accessor's {count} elements")
            rows[indices] = self._elements(sparse.child("values"), changed, shape, dtype)
        return rows.reshape(count, shape[0] * shape[1])

    def _elements(
        self, owner: Fields, count: int, shape: tuple[int, int], dtype: np.dtype[Any]
    ) -> NDArray[Any]:
        view = owner.follow("bufferView", "bufferViews")
        data, offset = self.view(view), owner.integer("byteOffset", 0)
        columns, column_bytes = shape[0], shape[1] * dtype.itemsize
        column_stride = column_bytes + (-column_bytes % 4 if columns > 1 else 0)
        size = (columns - 1) * column_stride + column_bytes
        stride = view.integer("byteStride", 0) or columns * column_stride
        if stride < size:
            raise owner.error(f"its elements have {size} bytes, but {view.place} steps by {stride}")
        end = offset + (count - 1) * stride + size
        if end > len(data):
            raise owner.error(f"ends at byte {end}, past the {len(data)} of {view.place}")
        return np.ndarray(
            (count, *shape), dtype, data, offset, (stride, column_stride, dtype.itemsize)
        )


def _as_declared(rows: NDArray[Any], accessor: Fields) -> Data:
    """Draco's rows in the accessor's type. Its count is not trusted: encoders leave it stale."""
    columns, size = SHAPES[accessor.choice("type", SHAPES)]
    if rows.shape[1:] != (columns * size,):
        raise accessor.error(f"has {columns * size} components, but Draco gives shape {rows.shape}")
    dtype = COMPONENT_TYPES[accessor.choice("componentType", COMPONENT_TYPES)]
    data = Data(rows, accessor)
    if rows.dtype.kind == "f" and dtype.kind != "f":
        if accessor.json.get("normalized"):
            return data
        rows = data.integers(*SHAPES)
    return Data(rows.astype(dtype), accessor)
