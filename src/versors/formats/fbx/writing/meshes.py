"""Adding meshes to a file, each with its materials, skin and blend shapes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.appearance import appearances
from versors.formats.fbx.rules import ORIGINAL
from versors.formats.fbx.source import Target
from versors.formats.fbx.writing import deformers
from versors.formats.fbx.writing.document import ROOT, Document
from versors.formats.fbx.writing.geometry import geometry_fields
from versors.formats.fbx.writing.materials import MaterialWriter
from versors.formats.fbx.writing.methods import set_request, unfixed_mix
from versors.formats.fbx.writing.models import Model, add_model
from versors.formats.fbx.writing.records import matrix
from versors.formats.fbx.writing.rules import has_rules
from versors.formats.files import warn
from versors.rig.batching import binding_key, joined_meshes
from versors.rig.character import Character
from versors.rig.mesh import Mesh

_SAME = 1e-3


class Space(NamedTuple):
    """How a file measures a skeleton.

    Attributes:
        to_file: (4, 4) from the character's world to the file's.
        units: (nodes,) the file's units in one of each node's own.
    """

    to_file: Floats
    units: Floats

    def scaling(self, nodes: int | Sequence[int] | slice) -> Floats:
        """(..., 4, 4) from the nodes' own spaces to those of their Models."""
        own = self.units[nodes]
        found: Floats = np.stack([own, own, own, np.ones_like(own)], -1)[..., None] * np.eye(4)
        return found


def grouped(meshes: Iterable[Mesh]) -> list[list[Mesh]]:
    """Those that can share a Geometry, as a glTF mesh's primitives do."""
    groups: dict[Hashable, list[Mesh]] = defaultdict(list)
    for mesh in meshes:
        skin = mesh.skin
        parts = skin.normals, skin.tangents, skin.centres, *(skin.morphs or ())[:3]
        layout = tuple(part is None for part in parts), mesh.morph_weights.tobytes()
        groups[
            mesh.node,
            mesh.is_skinned,
            binding_key(mesh),
            layout,
            mesh if np.ndim(mix := unfixed_mix(mesh)) else (float(mix), mesh.original_mix is None),
        ].append(mesh)
    return list(groups.values())


class MeshWriter:
    """Call `finish` after the last mesh.

    Attributes:
        targets: the morph targets of each Geometry, by the first of its meshes.
        placed: for each node, the Models of its meshes.
    """

    def __init__(
        self, document: Document, character: Character, models: Mapping[int, Model], space: Space
    ) -> None:
        self._document, self._models, self._space = document, models, space
        self._skeleton, self._is_fixed = character.skeleton, has_rules(character)
        self._rests = character.skeleton.pose().world.astype(np.float64)
        self._worlds = space.to_file @ self._rests @ np.linalg.inv(space.scaling(slice(None)))
        self._looks = dict(zip(character.meshes, appearances(character, warn), strict=True))
        self._materials = MaterialWriter(document)
        self._binds: dict[int, Floats] = {}
        self._bound: dict[int, Floats] = {}
        self.targets: dict[Mesh, list[Target]] = {}
        self.placed: dict[int, list[int]] = defaultdict(list)

    def add(self, parts: Sequence[Mesh], in_place: bool) -> None:
        """On the Model of their node if `in_place`. Otherwise on a new one, which is that node's
        child, or the scene's if they are skinned."""
        document, first, whole = self._document, parts[0], _whole(parts)
        node, name = first.node, first.name or self._skeleton.names[first.node]
        if in_place:
            model, world = self._models[node].id, self._worlds[node]
        else:
            model, world = add_model(document, f"{name}_mesh", "Mesh"), np.eye(4)
            document.connect(model, ROOT if first.is_skinned else self._models[node].id)
        self.placed[node].append(model)
        to_points = self._space.scaling(node)
        if first.is_skinned:
            to_points = np.linalg.solve(world, self._space.to_file @ self._bind_shape(whole))
        looks = [self._looks[part] for part in parts]
        fields, materials = geometry_fields(whole, parts, looks, to_points)
        geometry = document.add("Geometry", name, "Mesh", fields)
        document.connect(geometry, model)
        for material in materials:
            document.connect(self._materials.add(material), model)
        if first.is_skinned:
            skin = deformers.add_skin(document, geometry, name)
            mix = np.broadcast_to(unfixed_mix(first), len(whole.skin))
            set_request(document[skin], mix, self._is_fixed or first.original_mix is not None)
            self._add_clusters(skin, whole, to_points, world)
            self._bound[model] = world
        if first.skin.morph_count and first.skin.morphs and whole.skin.morphs:
            morphs = whole.skin.morphs._replace(names=first.skin.morphs.names)
            deformer, every = (
                deformers.add_blend_shape(document, geometry, name),
                range(first.skin.morph_count),
            )
            targets = deformers.add_shapes(
                document, deformer, morphs, every, to_points, len(whole.skin)
            )
            for target, weight in zip(targets, first.morph_weights.tolist(), strict=True):
                deformers.set_percent(document[target.channel], target.percent, 100 * weight)
            self.targets[first] = targets

    def finish(self) -> None:
        """Maya takes a bind pose only if it has the joints' ancestors too."""
        if not self._bound:
            return
        binds, parents = dict(self._binds), self._skeleton.parents
        for node in self._binds:
            while (node := int(parents[node])) in self._models and node not in binds:
                binds[node] = self._worlds[node]
        worlds = {self._models[node].id: bind for node, bind in binds.items()}
        deformers.add_bind_pose(self._document, "BindPose", self._bound | worlds)

    def _bind_shape(self, mesh: Mesh) -> Floats:
        """(4, 4) from a mesh's positions to where it is bound, in the character's world.

        Blender has one bind matrix for each joint, and no scale in it. So this agrees with earlier
        meshes, or else with the rest pose, or else at least with the size of that.
        """
        skin, nodes = mesh.skin, mesh.joint_nodes.tolist()
        if not (len(skin) and skin.weights.any(axis=1).all()):
            return np.eye(4)  # where a vertex with no weight stays
        used = np.unique(skin.joints[skin.weights > 0])
        shapes = self._rests[mesh.joint_nodes[used]] @ mesh.inverse_bind[used]
        shape = np.median(shapes, axis=0)
        reach = np.abs(shape[:3, :3]).max() * np.abs(skin.positions).max()
        if known := [joint for joint, node in enumerate(nodes) if node in self._binds]:
            joint = known[0]
            inverse = self._space.scaling(nodes[joint]) @ mesh.inverse_bind[joint]
            shape = np.linalg.solve(self._space.to_file, self._binds[nodes[joint]] @ inverse)
        elif np.abs((shapes - shape)[..., 3]).max() > _SAME * reach:
            shape = np.diag([*[np.median(np.cbrt(np.linalg.det(shapes)))] * 3, 1])
        return shape if is_proper(shape) else np.eye(4)

    def _add_clusters(self, skin: int, mesh: Mesh, to_points: Floats, world: Floats) -> None:
        document, nodes = self._document, mesh.joint_nodes.tolist()
        inverses = self._space.scaling(nodes) @ mesh.inverse_bind @ np.linalg.inv(to_points)
        columns = deformers.columns(mesh.skin.joints, mesh.skin.weights, len(nodes))
        original = mesh.original_weights and deformers.columns(*mesh.original_weights, len(nodes))
        armature = matrix("TransformAssociateModel", self._armature(nodes[0]))
        for joint, (node, inverse) in enumerate(zip(nodes, inverses, strict=True)):
            if not np.linalg.det(inverse):
                if len(columns[joint][0]):
                    raise FileError(f"{mesh}: FBX needs inverse_bind[{joint}] to be invertible")
                inverse = np.eye(4)
            bind = world @ np.linalg.inv(inverse)
            self._binds.setdefault(node, bind)
            cluster = deformers.add_cluster(document, skin, self._models[node].id, inverse, bind)
            document[cluster].children.append(armature)
            deformers.set_column(document[cluster], columns[joint])
            deformers.set_column(document[cluster], original[joint] if original else None, ORIGINAL)

    def _armature(self, node: int) -> Floats:
        """The world transform of what a joint's skeleton hangs from, which Blender needs."""
        while node in self._models and self._document.subtype(self._models[node].id) == "LimbNode":
            node = int(self._skeleton.parents[node])
        return self._worlds[node] if node >= 0 else np.eye(4)


def is_proper(transform: Floats) -> bool:
    """Whether it neither mirrors nor flattens."""
    linear = transform[:3, :3]
    return bool(np.linalg.det(linear) > 1e-12 * np.abs(linear).max() ** 3)


def _whole(parts: Sequence[Mesh]) -> Mesh:
    """Parts that share a skin share its vertices."""
    if len(parts) == 1:
        return parts[0]
    distinct = {part.skin: part for part in parts}
    starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct)]).tolist(), strict=False))
    triangles = np.concatenate([part.triangles + starts[part.skin] for part in parts])
    return joined_meshes(list(distinct.values())).replace(triangles=triangles)
