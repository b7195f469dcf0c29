"""Giving the primitives of a new document the appearance that they had in another format."""

from collections.abc import Mapping

import numpy as np

from versors.formats.appearance import Appearance, Submesh, appearances
from versors.formats.files import warn
from versors.formats.gltf.document import COMPONENT_TYPES, VERTEX_DATA, Document, Json
from versors.formats.gltf.material_writer import MaterialWriter
from versors.rig.character import Character
from versors.rig.mesh import Mesh


def write_appearances(
    document: Document, character: Character, primitives: Mapping[Mesh, Json]
) -> None:
    """A primitive with several materials becomes several, which share their vertices."""
    writer, parts = _Writer(document), {}
    for mesh, appearance in zip(character.meshes, appearances(character, warn), strict=True):
        if mesh in primitives and id(primitives[mesh]) not in parts:
            parts[id(primitives[mesh])] = writer.with_materials(primitives[mesh], appearance)
    for owner in document.json.get("meshes", ()):
        owner["primitives"] = [new for old in owner["primitives"] for new in parts[id(old)]]


class _Writer:
    def __init__(self, document: Document) -> None:
        self._document, self._materials = document, MaterialWriter(document)

    def with_materials(self, primitive: Json, appearance: Appearance) -> list[Json]:
        submeshes, uv_sets, double_sided = appearance
        shared = primitive["attributes"] | {
            f"TEXCOORD_{k}": self._document.add_accessor(uvs, VERTEX_DATA)
            for k, uvs in enumerate(uv_sets)
        }
        parts = [primitive | {"attributes": dict(shared)} for _ in submeshes]
        for part, (material, colors, _) in zip(parts, submeshes, strict=True):
            if colors is not None:
                colors = np.clip(colors, 0, 1)
                part["attributes"]["COLOR_0"] = self._document.add_accessor(colors, VERTEX_DATA)
            if material or double_sided:
                part["material"] = self._materials.add(material, double_sided)
        if len(parts) > 1:
            for part, index in zip(
                parts, self._split(primitive["indices"], submeshes), strict=True
            ):
                part["indices"] = index
        return parts

    def _split(self, index: int, submeshes: tuple[Submesh, ...]) -> list[int]:
        """Sort an accessor's triangles in place, and give an accessor for each submesh's run."""
        json = self._document.json
        whole = json["accessors"][index]
        view, dtype = (
            json["bufferViews"][whole["bufferView"]],
            COMPONENT_TYPES[whole["componentType"]],
        )
        buffer, offset = self._document.buffers[view["buffer"]], whole.get("byteOffset", 0)
        assert isinstance(buffer, bytearray)
        stored = np.frombuffer(buffer, dtype, whole["count"], view["byteOffset"] + offset)
        runs = [stored.reshape(-1, 3)[submesh.triangles].ravel() for submesh in submeshes]
        stored[:] = np.concatenate(runs)
        accessors = []
        for run in runs:
            bounds = {"min": [int(run.min())], "max": [int(run.max())]}
            accessors.append(whole | {"byteOffset": offset, "count": len(run)} | bounds)
            offset += run.nbytes
        json["accessors"][index] = accessors[0]
        return [index, *(self._document.add("accessors", other) for other in accessors[1:])]
