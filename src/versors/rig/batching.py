"""Deforming many small meshes as a few large ones.

A call, and the joint table that it fills, cost as much as some thousands of vertices. So meshes
are joined into one, whose result is then sliced. Those with the same binding share its joints.
FBX and USD bind each mesh apart, and those bindings are laid end to end: that keeps the order of
each one's joints, which settles ties between weights.
"""

from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from versors.arrays import Floats, Integers
from versors.engine.cpu.fast_path import FastPath, FastPaths
from versors.rig.mesh import Mesh, MeshMethod, fast_path_of
from versors.rig.skeleton import Pose, Skeleton
from versors.skinning.methods import NEED_CENTRES
from versors.skinning.parts import JOINT_INDEX_LIMIT
from versors.skinning.request import Deformed
from versors.skinning.skin import MorphTargets, Skin, geometry_of

_LARGE = 30_000
"""The vertices of a mesh that gains too little from joining to be worth a copy."""
_JOINTS_PER_BATCH = 128
"""With weight, over several bindings. More would push the joint table out of the cache."""
_LONGEST_BINDING = JOINT_INDEX_LIMIT // _JOINTS_PER_BATCH
_new = object.__new__  # a call of `__init__` would double the cost of a small mesh


class Batches:
    """A character's meshes, deformed in as few calls as can be. A copy starts unprepared.

    Attributes:
        fast_paths: for small calls like earlier ones, on a pose of `skeleton`: functions of its
            `world` and morph weights, by method, what is left out, and the nodes with weights.
    """

    def __init__(self, meshes: Sequence[Mesh], skeleton: Skeleton) -> None:
        self._meshes, self._skeleton = meshes, skeleton
        self._prepared: dict[bool, tuple[list[_Batch], list[int]]] = {}
        self.fast_paths = FastPaths()

    def __reduce__(self) -> tuple[Any, ...]:
        return Batches, (self._meshes, self._skeleton)

    def deform(
        self, pose: Pose, method: MeshMethod, mix: Any, normals: bool, tangents: bool
    ) -> list[Deformed]:
        morphing = bool(pose.morph_weights)
        batches, places = self._prepared.get(morphing) or self._prepare(morphing)
        repeatable = mix is None and pose.skeleton is self._skeleton and not pose.shape
        results, paths = [], []
        for batch in batches:
            mesh, chosen = batch.call(method, mix, pose.skeleton)
            whole = mesh.deform(pose, chosen, mix=mix, normals=normals, tangents=tangents)
            results += batch.split(whole.positions, whole.normals, whole.tangents)
            if repeatable:
                paths += [fast_path_of(mesh, pose, chosen, not normals, not tangents, batch.split)]
        if paths and all(paths):
            key = method, not normals, not tangents, *pose.morph_weights
            self.fast_paths[key] = _joined_fast_path(paths, places)
        return [results[k] for k in places]

    def _prepare(self, morphing: bool) -> tuple[list["_Batch"], list[int]]:
        """The batches, and where each mesh is among their results. Morph targets keep a mesh apart
        from others, so where none has weight, they are left out."""
        if morphing and not any(mesh.skin.morph_count for mesh in self._meshes):
            return self._prepared.setdefault(
                True, self._prepared.get(False) or self._prepare(False)
            )
        groups = _groups(self._meshes, morphing)
        batches = [_Batch([self._meshes[k] for k in group], morphing) for group in groups]
        places = np.argsort([index for group in groups for index in group]).tolist()
        return self._prepared.setdefault(morphing, (batches, places))


class _Batch:
    def __init__(self, meshes: Sequence[Mesh], morphing: bool) -> None:
        self._meshes, self._mesh, self._rigid = meshes, meshes[0], not meshes[0].is_skinned
        if len(meshes) > 1:
            self._mesh = joined_meshes(meshes, morphs=_is_morphed(meshes[0], morphing))
        self._one_binding = len(self._mesh.joint_nodes) == len(meshes[0].joint_nodes)
        self._with_centres: WeakKeyDictionary[Skeleton, Mesh] = WeakKeyDictionary()
        ends = accumulate((len(mesh.skin) for mesh in meshes), initial=0)
        self._in_one = [slice(*pair) for pair in pairwise(ends)]
        self._in_many = [(..., each, slice(None)) for each in self._in_one]

    def call(self, asked: MeshMethod, mix: Any, skeleton: Skeleton) -> tuple[Mesh, MeshMethod]:
        """What to deform, and how. On rigid meshes all methods agree, and LBS is the quickest."""
        if self._rigid and mix is None:
            return self._mesh, "lbs"
        if self._one_binding or asked not in NEED_CENTRES:
            return self._mesh, asked
        if skeleton not in self._with_centres:  # they depend on each mesh's own binding
            centres = np.concatenate([mesh.centres(skeleton) for mesh in self._meshes])
            skin = self._mesh.skin.replace(centres=centres)
            self._with_centres[skeleton] = self._mesh.replace(skin=skin)
        return self._with_centres[skeleton], asked

    def split(self, positions: Any, normals: Any, tangents: Any) -> list[Deformed]:
        if len(self._in_one) == 1:
            return [Deformed(positions, normals, tangents)]
        results = []
        for part in self._in_one if positions.ndim == 2 else self._in_many:
            own = _new(Deformed)
            own.positions = positions[part]
            own.normals = None if normals is None else normals[part]
            own.tangents = None if tangents is None else tangents[part]
            results.append(own)
        return results


def _joined_fast_path(paths: list[Any], places: list[int]) -> FastPath:
    def every_batch(world: Any, weights: Any) -> list[Deformed] | None:
        results = []
        for path in paths:
            if not (own := path(world, weights)):
                return None
            results += own
        return [results[k] for k in places]

    return every_batch if len(paths) > 1 else paths[0]


def _is_morphed(mesh: Mesh, morphing: bool) -> bool:
    return mesh.skin.morph_count > 0 and (morphing or bool(mesh.morph_weights.any()))


def _groups(meshes: Sequence[Mesh], morphing: bool) -> list[list[int]]:
    """The indices of the meshes in each batch, in order, so a lone batch needs no reordering."""
    kinds: dict[Hashable, dict[Hashable, list[int]]] = {}
    for index, mesh in enumerate(meshes):
        bindings = kinds.setdefault(_kind(mesh, index, morphing), {})
        bindings.setdefault(binding_key(mesh), []).append(index)
    groups: list[list[int]] = []
    for bindings in kinds.values():
        room = 0
        for sharing in bindings.values():
            used = len({j for k in sharing for j in geometry_of(meshes[k].skin).used.tolist()})
            if not 0 < used <= room:
                groups.append([])
                room = _JOINTS_PER_BATCH
            groups[-1] += sharing
            room -= used
    return [sorted(group) for group in groups]


def binding_key(mesh: Mesh) -> Hashable:
    """Equal for meshes that can share a table of joints."""
    return mesh.joint_nodes.tobytes(), mesh.inverse_bind.tobytes()


def _kind(mesh: Mesh, index: int, morphing: bool) -> Hashable:
    """Equal for meshes that can be joined."""
    geometry = geometry_of(mesh.skin)
    if geometry.live or not 0 < geometry.count < _LARGE or len(mesh.joint_nodes) > _LONGEST_BINDING:
        return index
    parts, morphs = geometry.parts, None
    if _is_morphed(mesh, morphing):
        morphs = mesh.node, mesh.morph_weights.tobytes()
    else:
        parts = parts._replace(morph_positions=None, morph_normals=None, morph_tangents=None)
    # Joined, meshes that ask for different methods would need a mix, which is slower than either.
    asked = mesh.file_mix if isinstance(mesh.file_mix, float) else None
    return geometry.dtype, tuple(part is None for part in parts), morphs, mesh.is_skinned, asked


def joined_meshes(meshes: Sequence[Mesh], *, morphs: bool = True) -> Mesh:
    """One skinned mesh with the vertices of all, in order, and if `morphs`, with their targets."""
    first, skins = meshes[0], [mesh.skin for mesh in meshes]

    def joined(owners: Sequence[Any], name: str) -> Any:
        parts = [getattr(owner, name) for owner in owners]
        return None if parts[0] is None else np.concatenate(parts, axis=-2)

    bindings = [binding_key(mesh) for mesh in meshes]
    bound = dict(zip(bindings, meshes, strict=True))
    sizes = (len(mesh.joint_nodes) for mesh in bound.values())
    first_joints = dict(zip(bound, accumulate(sizes, initial=0), strict=False))
    offsets = [first_joints[binding] for binding in bindings]
    joints, weights = _joined_influences([(skin.joints, skin.weights) for skin in skins], offsets)
    original, targets = None, None
    if any(mesh.original_weights for mesh in meshes):
        pairs = [mesh.original_weights or (mesh.skin.joints, mesh.skin.weights) for mesh in meshes]
        original = _joined_influences(pairs, offsets)
    if morphs and first.skin.morphs:
        owners = [skin.morphs for skin in skins]
        targets = MorphTargets(*(joined(owners, name) for name in MorphTargets._fields[:3]))
    positions, normals, tangents, centres = (
        joined(skins, name) for name in ("positions", "normals", "tangents", "centres")
    )
    return Mesh(
        Skin(positions, joints, weights, normals, tangents, morphs=targets, centres=centres),
        max(mesh.node for mesh in meshes),
        np.concatenate([mesh.joint_nodes for mesh in bound.values()]),
        np.concatenate([mesh.inverse_bind for mesh in bound.values()]),
        morph_weights=first.morph_weights if targets else None,
        original_weights=original,
        file_mix=np.concatenate([np.broadcast_to(m.file_mix, len(m.skin)) for m in meshes]),
    )


def _joined_influences(
    pairs: Sequence[tuple[Integers, Floats]], offsets: Sequence[int]
) -> tuple[Integers, Floats]:
    shape = sum(len(joints) for joints, _ in pairs), max(joints.shape[1] for joints, _ in pairs)
    all_joints = np.zeros(shape, np.int32)
    all_weights = np.zeros(shape, np.result_type(*{weights.dtype for _, weights in pairs}))
    start = 0
    for (joints, weights), offset in zip(pairs, offsets, strict=True):
        place = slice(start, start + len(joints)), slice(joints.shape[1])
        all_joints[place], all_weights[place] = np.where(weights > 0, joints, 0), weights
        all_joints[place] += offset
        start += len(joints)
    return all_joints, all_weights
