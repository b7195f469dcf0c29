"""Writing the meshes and skins that differ from a document's own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.fields import Fields
from versors.formats.gltf.accessors import Accessors, Geometry
from versors.formats.gltf.document import (
    DRACO,
    INDEX_DATA,
    VERTEX_DATA,
    Document,
    Json,
    copy_json,
    set_or_drop,
)
from versors.formats.gltf.influence_writer import InfluenceWriter, is_influence
from versors.formats.gltf.mesh_reader import ATTRIBUTES, POINTS
from versors.rig.mesh import Mesh
from versors.skinning.skin import Skin


class MeshWriter:
    def __init__(
        self,
        document: Document,
        source: Document,
        originals: Iterable[Mesh],
        hosts: Mapping[int, int],
    ) -> None:
        """`hosts` has the parent of each helper bone."""
        self._document, self._source = document, source
        self._originals = _by_node(originals)
        self._users = Counter(node.get("mesh") for node in source.json.get("nodes") or [])
        self._skins: dict[bytes, int] = {}
        self._influences = InfluenceWriter(document, hosts)

    def write(self, meshes: Iterable[Mesh]) -> dict[Mesh, Json]:
        """Patch the document, and return each mesh's primitive in it."""
        wanted, primitives = _by_node(meshes), {}
        for index in sorted(wanted.keys() | self._originals.keys()):
            node, new, old = (
                self._document.json["nodes"][index],
                wanted[index],
                self._originals[index],
            )
            if not new:
                for key in ("mesh", "skin", "weights"):
                    node.pop(key, None)
            elif new == old:
                stored = self._document.json["meshes"][int(node["mesh"])]["primitives"]
                primitives.update({mesh: stored[mesh.primitive] for mesh in new})
            else:
                _require_one_binding(new)
                primitives.update(self._write_mesh(node, new, old))
                self._write_skin(node, new[0], old[0] if old else None, wanted)
        return primitives

    def _write_mesh(self, node: Json, new: list[Mesh], old: list[Mesh]) -> dict[Mesh, Json]:
        json = copy_json(self._source.json["meshes"][int(node["mesh"])]) if old else {}
        stored = json.get("primitives", [])
        before = {mesh.primitive: mesh for mesh in old}
        unread = [primitive for k, primitive in enumerate(stored) if k not in before]
        primitives = {}
        for mesh in new:
            original = before.get(mesh.primitive)
            primitives[mesh] = copy_json(stored[mesh.primitive]) if original else {"attributes": {}}
            self._patch_primitive(primitives[mesh], mesh, original)
        json["primitives"] = [*primitives.values(), *unread]

        first, morphs = new[0], new[0].skin.morphs
        if first.name is not None:
            json["name"] = first.name
        if not old or not np.array_equal(first.morph_weights, old[0].morph_weights):
            node.pop("weights", None)
            set_or_drop(json, "weights", first.morph_weights.tolist())
        if (
            old
            and old[0].skin.morph_count != first.skin.morph_count
            and isinstance(json.get("extras"), dict)
        ):
            json["extras"].pop("targetNames", None)
        if morphs and morphs.names and isinstance(json.setdefault("extras", {}), dict):
            json["extras"]["targetNames"] = list(morphs.names)
        if old and self._users[node["mesh"]] == 1:
            self._document.json["meshes"][int(node["mesh"])] = json
        else:
            node["mesh"] = self._document.add("meshes", json)
        return primitives

    def _patch_primitive(self, json: Json, mesh: Mesh, original: Mesh | None) -> None:
        skin, old = mesh.skin, original.skin if original else None
        same_faces = original is not None and np.array_equal(mesh.triangles, original.triangles)
        same_kind = original and mesh.is_skinned == original.is_skinned
        if (
            original
            and same_kind
            and same_faces
            and skin is old
            and mesh.original_weights is original.original_weights
        ):
            return
        if not len(skin):
            raise FileError(f"{mesh} is empty, which glTF does not allow")
        had_draco = DRACO in (json.get("extensions") or {})
        in_draco = self._open_draco(json, same_faces and _same(skin, old, "positions"))
        attributes = json["attributes"]
        if old is not None and len(old) != len(skin) and (others := _others(attributes)):
            raise FileError(
                f"{mesh} had {len(old)} vertices in its file, and so does its {', '.join(others)}"
            )

        for name, field in ATTRIBUTES.items():
            values = getattr(skin, field)
            if values is None:
                attributes.pop(name, None)
            elif not _same(skin, old, field):
                attributes[name] = self._document.add_accessor(values, VERTEX_DATA)
        was_skinned = original is not None and original.is_skinned
        kept, was_kept = mesh.original_weights or (), (original and original.original_weights) or ()
        kept_same = len(kept) == len(was_kept) and all(map(np.array_equal, kept, was_kept))
        rounded = had_draco and not in_draco  # Draco's weights do not quite sum to 1
        if rounded or not (
            mesh.is_skinned == was_skinned and kept_same and _same(skin, old, "joints", "weights")
        ):
            json["attributes"] = {k: v for k, v in attributes.items() if not is_influence(k)}
            if mesh.is_skinned:
                json["attributes"] |= self._influences.attributes(mesh, original, attributes)
        if in_draco:
            json["extensions"][DRACO]["attributes"] = {
                name: in_draco[k] for name, k in json["attributes"].items() if k in in_draco
            }
        if not _same(skin.morphs, old.morphs if old else None, *ATTRIBUTES.values()):
            set_or_drop(json, "targets", self._targets(skin, old, json.get("targets") or []))
        if not same_faces:
            json.pop("indices", None)
            json.pop("mode", None)
            faces = mesh.triangles.ravel()
            json |= (
                {"indices": self._document.add_accessor(faces, INDEX_DATA)}
                if len(faces)
                else {"mode": POINTS}
            )

    def _open_draco(self, json: Json, same_vertices: bool) -> dict[int, int]:
        """Encoding again would round the vertices again and reorder them, so the stream stays,
        and new attributes go beside it. Gives Draco's number for each accessor that is in it."""
        fields = Fields(json, root=Fields(self._source.json))
        if not (draco := fields.extension(DRACO)):
            return {}
        geometry, attributes = Accessors(self._source).geometry(fields), fields.child("attributes")
        if not same_vertices or "bufferView" in attributes.follow("POSITION", "accessors"):
            copy_geometry(self._document, json, geometry)  # its fallback may be in another order
            return {}
        numbers = draco.child("attributes").json
        held = {json["attributes"][name]: numbers[name] for name in numbers if name in attributes}
        for accessor in held:  # encoders leave counts stale, and the new attributes must agree
            count = len(geometry.attributes["POSITION"].rows)
            self._document.json["accessors"][int(accessor)]["count"] = count
        return held

    def _targets(self, skin: Skin, old: Skin | None, stored: list[Json]) -> list[Json]:
        """A target that is as it was keeps its accessors, which may be sparse."""
        targets = []
        for k in range(skin.morph_count):
            target = dict(stored[k]) if k < len(stored) else {}
            for name, field in ATTRIBUTES.items():
                offsets, before = (getattr(s and s.morphs, field, None) for s in (skin, old))
                if offsets is None:
                    target.pop(name, None)
                elif (
                    k >= len(stored) or before is None or not np.array_equal(offsets[k], before[k])
                ):
                    target[name] = self._document.add_offsets(offsets[k])
            targets.append(target)
        return targets

    def _write_skin(
        self, node: Json, mesh: Mesh, original: Mesh | None, wanted: dict[int, list[Mesh]]
    ) -> None:
        if not mesh.is_skinned:
            node.pop("skin", None)
        elif original is None or _binding(mesh) != _binding(original):
            if _binding(mesh) not in self._skins:
                json = dict(self._source.json["skins"][int(node["skin"])]) if "skin" in node else {}
                columns: Floats = mesh.inverse_bind.transpose(0, 2, 1).reshape(-1, 16)
                json["joints"] = mesh.joint_nodes.tolist()
                json["inverseBindMatrices"] = self._document.add_accessor(columns)
                users = [
                    k
                    for k, other in enumerate(self._source.json.get("nodes") or [])
                    if "skin" in node and other.get("skin") == node["skin"]
                ]
                if users and all(
                    _binding(m) == _binding(mesh) for k in users for m in wanted.get(k, ())
                ):
                    self._skins[_binding(mesh)] = int(node["skin"])
                    self._document.json["skins"][int(node["skin"])] = json
                else:
                    self._skins[_binding(mesh)] = self._document.add("skins", json)
            node["skin"] = self._skins[_binding(mesh)]


def copy_geometry(document: Document, primitive: Json, geometry: Geometry) -> None:
    """Store a primitive's attributes and indices in `document`, uncompressed."""
    primitive["attributes"] = {
        name: document.add_accessor(data.rows, VERTEX_DATA, normalized=data.normalized)
        for name, data in geometry.attributes.items()
    }
    if geometry.indices:
        primitive["indices"] = document.add_accessor(geometry.indices.rows, INDEX_DATA)
    extensions = primitive.get("extensions") or {}
    set_or_drop(primitive, "extensions", {k: v for k, v in extensions.items() if k != DRACO})


def _others(attributes: Json) -> list[str]:
    """The attributes that a `Skin` does not hold."""
    return [name for name in attributes if name not in ATTRIBUTES and not is_influence(name)]


def _by_node(meshes: Iterable[Mesh]) -> defaultdict[int, list[Mesh]]:
    groups = defaultdict(list)
    for mesh in meshes:
        groups[mesh.node].append(mesh)
    return groups


def _same(new: Any, old: Any, *fields: str) -> bool:
    pairs = ((getattr(new, field, None), getattr(old, field, None)) for field in fields)
    return all(np.array_equal(a, b) for a, b in pairs)  # type: ignore[arg-type]


def _binding(mesh: Mesh) -> bytes:
    matrices = mesh.inverse_bind.astype(np.float32)
    return mesh.joint_nodes.tobytes() + matrices.tobytes() if mesh.is_skinned else b""


def _require_one_binding(meshes: list[Mesh]) -> None:
    if len({(_binding(mesh), *mesh.morph_weights.tolist()) for mesh in meshes}) > 1:
        raise FileError(
            f"in glTF, the meshes of node {meshes[0].node} must share their joint_nodes, "
            "inverse_bind and morph_weights; give them a node each"
        )
