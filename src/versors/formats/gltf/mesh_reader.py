"""A document's primitives as meshes. Those that share vertices share one prepared skin."""

import json
from collections.abc import Callable
from functools import partial
from itertools import count, takewhile
from typing import Any

import numpy as np

from versors.arrays import Floats, Integers
from versors.formats.fields import Fields
from versors.formats.gltf.accessors import Accessors, Data, Geometry
from versors.formats.gltf.rules import ORIGINAL
from versors.formats.limits import MOST_MESHES
from versors.rig.mesh import Mesh
from versors.skinning.skin import MorphTargets, Skin

_JSON_BYTES = 32  # what an entry counts for, each time that shared JSON is gone through

POINTS, TRIANGLES, STRIP, FAN = 0, 4, 5, 6
ATTRIBUTES = {"POSITION": "positions", "NORMAL": "normals", "TANGENT": "tangents"}


class MeshReader:
    def __init__(self, accessors: Accessors) -> None:
        self._accessors = accessors
        self._skins: dict[str, Skin] = {}
        self._meshes: dict[tuple[str, str | None], Mesh] = {}
        self._bindings: dict[str, tuple[Integers, Floats | None]] = {}

    def read_all(self, root: Fields) -> list[Mesh]:
        owners = [(k, node) for k, node in enumerate(root.children("nodes")) if "mesh" in node]
        total = sum(len(node.follow("mesh", "meshes").array("primitives")) for _, node in owners)
        if total > MOST_MESHES:
            raise root.error(
                f"its nodes show {total:,} primitives, over the limit of {MOST_MESHES:,}"
            )
        return [mesh for index, node in owners for mesh in self._read_node(index, node)]

    def _read_node(self, index: int, node: Fields) -> list[Mesh]:
        mesh = node.follow("mesh", "meshes")
        skin = node.follow("skin", "skins") if "skin" in node else None
        weights = (node if "weights" in node else mesh).numbers("weights")
        self._accessors.reserve(_JSON_BYTES * len(weights), node)
        found = []
        for number, primitive in enumerate(mesh.children("primitives")):
            if "POSITION" not in primitive.child("attributes"):
                continue  # as the specification asks
            key = primitive.place, skin.place if skin else None
            with primitive.naming():
                if key not in self._meshes:
                    self._meshes[key] = self._read_primitive(primitive, number, mesh, skin)
                shared = self._meshes[key]
                targets = shared.skin.morph_count
                self._accessors.reserve(72 * len(shared.joint_nodes) + 4 * targets, node)
                found.append(shared.instance(index, weights if targets and len(weights) else None))
        if len(counts := {mesh.skin.morph_count for mesh in found} - {0}) > 1:
            raise mesh.error(f"its primitives must have equally many targets, got {sorted(counts)}")
        return found

    def _read_primitive(
        self, primitive: Fields, number: int, mesh: Fields, skin: Fields | None
    ) -> Mesh:
        geometry = self._accessors.geometry(primitive)
        entries = len(geometry.attributes) + len(primitive.array("targets"))
        self._accessors.reserve(_JSON_BYTES * entries, primitive)
        skinned = skin is not None and "JOINTS_0" in geometry.attributes
        key = json.dumps(
            [skinned, *map(primitive.json.get, ("attributes", "targets", "extensions"))]
        )
        if key not in self._skins:
            self._skins[key] = self._read_vertices(primitive, geometry, mesh, skinned)
        vertices = self._skins[key]
        nodes, inverse_bind = self._read_binding(skin) if skin and skinned else (None, None)
        original = None
        if skinned and f"{ORIGINAL}JOINTS_0" in geometry.attributes:
            original = _influences(
                geometry, partial(self._attribute, primitive, geometry), ORIGINAL
            )
        corners = len(geometry.indices.rows) if geometry.indices else len(vertices)
        self._accessors.reserve(12 * corners + (0 if nodes is None else 72 * len(nodes)), primitive)
        indices = (
            geometry.indices.integers("SCALAR")[:, 0] if geometry.indices else np.arange(corners)
        )
        triangles = _triangles(indices, primitive.choice("mode", range(7), TRIANGLES))
        return Mesh(
            vertices,
            0,
            nodes,
            inverse_bind,
            triangles=triangles,
            name=mesh.text("name"),
            primitive=number,
            original_weights=original,
        )

    def _read_vertices(
        self, primitive: Fields, geometry: Geometry, mesh: Fields, skinned: bool
    ) -> Skin:
        attributes = geometry.attributes
        vertices = len(attributes["POSITION"].rows)

        attribute = partial(self._attribute, primitive, geometry)

        def offsets(name: str) -> Floats | None:
            if name not in attributes or not (
                name == "POSITION" or any(name in t for t in targets)
            ):
                return None
            self._accessors.reserve(12 * vertices * len(targets), primitive)
            stacked = np.zeros((len(targets), vertices, 3), np.float32)
            for row, target in zip(stacked, targets, strict=True):
                if name in target:
                    data = self._accessors.read(target, name)
                    row[:] = self._per_vertex(primitive, data, name, vertices).floats("VEC3")
            return stacked

        targets = primitive.children("targets")
        morphs = None
        if targets:
            morphs = MorphTargets(
                offsets("POSITION"),
                offsets("NORMAL"),
                offsets("TANGENT"),
                _target_names(mesh, len(targets)),
            )
        given: dict[str, Any] = {
            field: attribute(name).floats("VEC4" if name == "TANGENT" else "VEC3")
            for name, field in ATTRIBUTES.items()
            if name in attributes
        }
        if not skinned:
            return Skin.rigid(**given, morphs=morphs)
        joints, weights = _influences(geometry, attribute, "")
        return Skin(**given, joints=joints, weights=weights, morphs=morphs)

    def _attribute(self, primitive: Fields, geometry: Geometry, name: str) -> Data:
        vertices = len(geometry.attributes["POSITION"].rows)
        return self._per_vertex(primitive, geometry.attributes.get(name), name, vertices)

    def _per_vertex(self, primitive: Fields, data: Data | None, name: str, vertices: int) -> Data:
        if data is None or len(data.rows) != vertices:
            found = f"{len(data.rows)} in {data.accessor.place}" if data else "none"
            raise primitive.error(
                f"{name} must have the {vertices} elements of POSITION, got {found}"
            )
        self._accessors.reserve(4 * data.rows.size, primitive)
        return data

    def _read_binding(self, skin: Fields) -> tuple[Integers, Floats | None]:
        if skin.place not in self._bindings:
            nodes, matrices = np.array(skin.indices("joints", "nodes"), np.int64), None
            if "inverseBindMatrices" in skin:
                columns = self._accessors.read(skin, "inverseBindMatrices").floats("MAT4")
                if len(columns) < len(nodes):
                    raise skin.error(
                        f"has {len(nodes)} joints, but {len(columns)} inverseBindMatrices"
                    )
                matrices = columns[: len(nodes)].reshape(-1, 4, 4).transpose(0, 2, 1).copy()
                matrices[:, 3] = 0, 0, 0, 1
            self._bindings[skin.place] = nodes, matrices
        return self._bindings[skin.place]


def _influences(
    geometry: Geometry, attribute: Callable[[str], Data], prefix: str
) -> tuple[Integers, Floats]:
    names = (f"{prefix}JOINTS_{n} {prefix}WEIGHTS_{n}".split() for n in count())
    sets = list(takewhile(lambda pair: geometry.attributes.keys() & pair, names))
    joints = np.hstack([attribute(name).integers("VEC4") for name, _ in sets])
    return joints, np.hstack([attribute(name).floats("VEC4") for _, name in sets])


def _target_names(mesh: Fields, targets: int) -> list[str]:
    """By a convention that the specification describes. Extras may hold anything."""
    extras = mesh.json.get("extras")
    names = extras.get("targetNames") if isinstance(extras, dict) else None
    return [str(name) for name in names[:targets]] if isinstance(names, list) else []


def _triangles(indices: Integers, mode: int) -> Integers | None:
    if mode == TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    k = np.arange(len(indices) - 2)
    if mode == STRIP:
        return indices[np.stack([k, k + 1 + k % 2, k + 2 - k % 2], axis=1)]
    return indices[np.stack([k + 1, k + 2, 0 * k], axis=1)] if mode == FAN else None
