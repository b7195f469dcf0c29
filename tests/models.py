"""Small glTF files, built without the library."""

import base64
import json
import struct

import numpy as np

COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
POSITIONS = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]], "f4")
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


class Model:
    """Four vertices on two joints, and a clip that turns the second joint a quarter turn."""

    def __init__(self):
        self.data = bytearray()
        self.json = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}
        self.attributes = {
            "POSITION": self.add(POSITIONS),
            "JOINTS_0": self.add([[0, 1, 0, 0]] * 4, "u1"),
            "WEIGHTS_0": self.add([[0.5, 0.5, 0, 0]] * 4),
            "TEXCOORD_0": self.add(np.eye(4)[:, :2]),
        }
        self.primitive = {
            "attributes": self.attributes,
            "indices": self.add([0, 1, 2, 2, 1, 3], "u2"),
        }
        turns = [[0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]]
        self.sampler = {"input": self.add([0, 1]), "output": self.add(turns)}
        self.channel = {"sampler": 0, "target": {"node": 1, "path": "rotation"}}
        self.nodes = [{"name": "hip", "children": [1]}, {"name": "knee"}, {"mesh": 0, "skin": 0}]
        self.json |= {
            "scenes": [{"nodes": [0, 2]}],
            "nodes": self.nodes,
            "meshes": [{"primitives": [self.primitive]}],
            "skins": [{"joints": [0, 1]}],
            "animations": [
                {"name": "Bend", "samplers": [self.sampler], "channels": [self.channel]}
            ],
        }

    def view(self, content, **fields):
        self.data += bytes(-len(self.data) % 4)
        place = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(content)}
        self.data += content
        self.json["bufferViews"].append(place | fields)
        return len(self.json["bufferViews"]) - 1

    def add(self, rows, kind="f4", **fields):
        rows = np.array(rows, kind).reshape(len(rows), -1)
        accessor = {"bufferView": self.view(rows.tobytes()), "componentType": COMPONENTS[kind]}
        accessor |= {"count": len(rows), "type": TYPES[rows.shape[1]]}
        if np.isfinite(rows).all():
            accessor |= {"min": rows.min(0).tolist(), "max": rows.max(0).tolist()}
        self.json["accessors"].append(accessor | fields)
        return len(self.json["accessors"]) - 1

    def write(self, path, uri=None):
        buffer = {"byteLength": len(self.data)}
        document = {"buffers": [buffer]} | self.json
        if path.suffix.lower() == ".gltf":
            embedded = (
                "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
            )
            buffer["uri"] = uri or embedded
            path.write_text(json.dumps(document, indent=1, ensure_ascii=False), "utf-8")
            return path
        body = b""
        for kind, content, pad in (
            (b"JSON", json.dumps(document).encode(), b" "),
            (b"BIN\0", self.data, b"\0"),
        ):
            padded = content + pad * (-len(content) % 4)
            body += struct.pack("<I", len(padded)) + kind + padded
        path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body)
        return path


def parse(path):
    """A file's JSON, and the bytes of each buffer that it carries."""
    content = path.read_bytes()
    binary = None
    if content[:4] == b"glTF":
        (size,) = struct.unpack_from("<I", content, 12)
        content, binary = content[20 : 20 + size], content[28 + size :]
    document, buffers = json.loads(content), []
    for index, buffer in enumerate(document.get("buffers", [])):
        uri = buffer.get("uri")
        if uri is None:
            data = None if index else binary
        elif uri.startswith("data:"):
            data = base64.b64decode(uri.split(",")[1])
        else:
            data = (path.parent / uri).read_bytes()
        buffers.append(data and data[: buffer["byteLength"]])
    return document, buffers


def view_bytes(document, buffers, index):
    view = document["bufferViews"][index]
    return buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]
