"""Compressing what was added to a meshopt file, as the rest of it is. This loses nothing."""

from collections import defaultdict

import numpy as np

from versors import extras
from versors.formats.fields import Fields
from versors.formats.gltf.accessors import Accessors
from versors.formats.gltf.document import INDEX_DATA, MESHOPT, VERTEX_DATA, Document, Json


def placeholder(document: Document) -> tuple[str, int] | None:
    """The extension's name and the buffer that has no data, if the file needs a decoder."""
    root = Fields(document.json)
    name = next((name for name in MESHOPT if name in root.array("extensionsRequired")), None)
    empty = [k for k, content in enumerate(document.buffers) if content is None]
    return (name, empty[0]) if name and empty else None


def compress_additions(document: Document, source: Document) -> None:
    """`document` is `source` with accessors appended. Sparse ones are stored whole, since
    their zeros compress to next to nothing."""
    if not (found := placeholder(source)):
        return
    root, before, reader = Fields(document.json), Fields(source.json), Accessors(document)
    groups = defaultdict[tuple[int | None, int, int], list[tuple[Json, bytes]]](list)
    for k in range(len(before.array("accessors")), len(root.array("accessors"))):
        accessor = root.item("accessors", k)
        target: int | None
        if "sparse" in accessor:
            data, target = reader.decoded(accessor).rows.tobytes(), VERTEX_DATA
            del accessor.json["sparse"]
        else:
            view = accessor.follow("bufferView", "bufferViews")
            target = view.json.get("target")
            data = bytes(reader.view(view)) if target else reader.decoded(accessor).rows.tobytes()
        # Keys come in many short runs, so those of one size share a view.
        stride = len(data) // accessor.integer("count")
        groups[target, stride, k if target else -1].append((accessor.json, data))
    if not groups:
        return
    document.buffers = list(source.buffers)
    document.json["buffers"] = [dict(buffer) for buffer in before.array("buffers")]
    del document.json["bufferViews"][len(before.array("bufferViews")) :]
    for (target, stride, _), members in groups.items():
        view_index, offset = _add_view(document, *found, members, target, stride), 0
        for json, data in members:
            json.update(bufferView=view_index, byteOffset=offset)
            offset += len(data)


def _add_view(
    document: Document,
    name: str,
    buffer: int,
    members: list[tuple[Json, bytes]],
    target: int | None,
    stride: int,
) -> int:
    data = b"".join(data for _, data in members)
    fields = {} if target is None else {"target": target}
    if target == VERTEX_DATA:
        fields["byteStride"] = stride
    if stride % 4:
        return document.add_view(data, **fields)
    # "TRIANGLES" would rotate each triangle's corners.
    mode = "INDICES" if target == INDEX_DATA else "ATTRIBUTES"
    rows = np.frombuffer(data, "<u4").reshape(-1, stride // 4)
    encode = extras.require("meshopt", "meshopt", name).encode_gltf_buffer
    index = document.add_view(encode(rows.ravel() if target == INDEX_DATA else rows, mode))
    views, room = document.json["bufferViews"], document.json["buffers"][buffer]
    start = int(room["byteLength"]) + -int(room["byteLength"]) % 4
    room["byteLength"] = start + len(data)
    packed = views[index] | {"mode": mode, "byteStride": stride, "count": len(rows)}
    place = {"buffer": buffer, "byteOffset": start, "byteLength": len(data)}
    views[index] = place | fields | {"extensions": {name: packed}}
    return index
