"""Draco and meshopt, through their optional decoders."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors import extras
from versors.formats.fields import Fields
from versors.formats.gltf.document import Bytes

_DRACO_INTEGERS = range(1, 7)  # its types from DT_INT8 to DT_UINT32
_FILTER_STRIDES = {
    "NONE": range(4, 257, 4),
    "OCTAHEDRAL": (4, 8),
    "QUATERNION": (8,),
    "EXPONENTIAL": range(4, 257, 4),
    "COLOR": (4, 8),
}


def decode_meshopt(extension: Fields, data: Bytes, reserve: Callable[[int, Fields], None]) -> bytes:
    count, stride = extension.integer("count", least=1), extension.integer("byteStride")
    mode = extension.choice("mode", ("ATTRIBUTES", "TRIANGLES", "INDICES"))
    attributes = mode == "ATTRIBUTES"
    filter_name = extension.choice("filter", _FILTER_STRIDES if attributes else ("NONE",), "NONE")
    # The decoder asserts these, which would end the process.
    if stride not in (_FILTER_STRIDES[filter_name] if attributes else (2, 4)):
        raise extension.error(f"byteStride {stride} does not suit {mode} with filter {filter_name}")
    if mode == "TRIANGLES" and count % 3:
        raise extension.error(f"count must be a multiple of 3 for TRIANGLES, got {count}")
    reserve(count * stride, extension)
    decode = _decoder("meshopt", "meshopt", extension).decode_gltf_buffer
    try:
        return bytes(decode(bytes(data), count, stride, mode, filter_name).tobytes())
    except Exception as error:
        raise extension.error(f"the meshopt data is damaged: {error}") from None


def decode_draco(extension: Fields, data: Bytes) -> tuple[dict[str, NDArray[Any]], NDArray[Any]]:
    """The attributes by name, and the triangles' indices."""
    decode = _decoder("DracoPy", "draco", extension).decode
    try:
        mesh = decode(bytes(data))
    except Exception as error:
        raise extension.error(f"the Draco data is damaged: {error}") from None
    # The decoder gives positions and normals as floats, even those that are stored as integers.
    by_id = {
        each["unique_id"]: each["data"].astype(np.int64)
        if each["data_type"] in _DRACO_INTEGERS
        else each["data"]
        for each in mesh.attributes
    }
    ids = extension.child("attributes")
    attributes = {name: by_id[ids.choice(name, by_id)] for name in ids.json}
    return attributes, np.asarray(getattr(mesh, "faces", ()), np.uint32).ravel()


def _decoder(module: str, extra: str, extension: Fields) -> Any:
    return extras.require(module, extra, extension.place)
