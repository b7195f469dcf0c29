"""A skin attached to the nodes of a skeleton."""

from __future__ import annotations

import copy
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.immutable import Immutable
from versors.rig.pose import Pose
from versors.rig.segments import bones_in_bind_space
from versors.rig.skeleton import Skeleton
from versors.skinning.centres import find_centres
from versors.skinning.cpu.deforming import Deformed, deform_arrays
from versors.skinning.cpu.shortcuts import Shortcuts
from versors.skinning.skin import Method, Skin, checked_influences
from versors.skinning.tensors import deforming

_centres: WeakKeyDictionary[Mesh, WeakKeyDictionary[Skeleton, Floats]] = WeakKeyDictionary()


class Mesh(Immutable):
    """One drawable part of a character. In glTF, one primitive of one node.

    Args:
        skin: the vertices.
        node: the node that owns the mesh and its morph weights. A rigid mesh follows this node.
        joint_nodes: (joints,) the node of each of the skin's joints; None for a rigid mesh.
        inverse_bind: (joints, 4, 4) from the mesh's space to each joint's; identities by default.
        triangles: (faces, 3) vertex indices.
        morph_weights: (targets,) the weights for a pose that sets none; zero by default.
        primitive: its place among the meshes of `node`.
        original_weights: the joints and weights that the skin had before `versors.fix`.
    """

    _ARGUMENT = "pose.world"

    def __init__(
        self,
        skin: Skin,
        node: int,
        joint_nodes: ArrayLike | None = None,
        inverse_bind: ArrayLike | None = None,
        *,
        triangles: ArrayLike | None = None,
        morph_weights: ArrayLike | None = None,
        name: str | None = None,
        primitive: int = 0,
        original_weights: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        self.skin = checks.instance(skin, "skin", Skin)
        self.primitive = checks.as_index(primitive, "primitive")
        self.name = name
        self.original_weights = original_weights and checked_influences(
            *original_weights, len(skin)
        )
        self.is_skinned = joint_nodes is not None
        nodes = checks.as_integers(
            [0] if joint_nodes is None else joint_nodes, "joint_nodes", ("joints",)
        )
        checks.require((nodes >= 0) & (nodes < 2**31), nodes, "joint_nodes", "a node's index")
        self.joint_nodes: Integers = arrays.frozen(nodes, np.int64)
        if len(nodes) < max(skin.joint_count, 1):
            known = (skin.joints < len(nodes)) | (skin.weights <= 0)
            checks.require(known, skin.joints, "joints", f"below the skin's {len(nodes)} joints")
            raise InvalidInputError("joint_nodes must hold at least one node, got none")

        if inverse_bind is None:
            inverse_bind = np.broadcast_to(np.eye(4), (len(nodes), 4, 4))
        elif not self.is_skinned:
            raise InvalidInputError("inverse_bind needs joint_nodes")
        matrices = checks.finite_floats(
            inverse_bind, "inverse_bind", (len(nodes), 4, 4), skin.dtype
        )
        checks.require_affine(matrices, "inverse_bind")
        self.inverse_bind: Floats = arrays.frozen(matrices)

        faces = checks.as_integers(
            np.zeros((0, 3)) if triangles is None else triangles, "triangles", ("faces", 3)
        )
        checks.require(
            (faces >= 0) & (faces < len(skin)), faces, "triangles", f"a vertex below {len(skin)}"
        )
        self.triangles: Integers = arrays.frozen(faces, np.uint32)
        self._attach(node, morph_weights)

    def _attach(self, node: int, morph_weights: ArrayLike | None) -> None:
        skin = self.skin
        self.node = checks.as_index(node, "node")
        if not self.is_skinned:
            self.joint_nodes = arrays.frozen(np.array([self.node]))
        weights = np.zeros(skin.morph_count) if morph_weights is None else morph_weights
        self.morph_weights: Floats = arrays.frozen(
            checks.finite_floats(weights, "morph_weights", (skin.morph_count,), skin.dtype)
        )
        self._listed_weights = self.morph_weights.tolist()
        self._binding = skin._bind(self.joint_nodes, self.inverse_bind)
        self._shortcuts = Shortcuts()
        self.last_node = max(self.node, int(self.joint_nodes.max()))
        """The highest node that a skeleton must have for this mesh."""

    def instance(self, node: int, morph_weights: ArrayLike | None = None) -> Mesh:
        """The same mesh, sharing its arrays, on another node and with other default weights."""
        other = copy.copy(self)
        other._sealed = False
        other._attach(node, morph_weights)
        other._sealed = True
        return other

    def replace(self, **changes: Any) -> Self:
        """A mesh with some of the constructor's arguments changed.

        Args:
            **changes: such as `skin=`. Another skin has no `original_weights`, and its
                `morph_weights` are zero if it has another number of targets.

        Examples:
            >>> from versors import Mesh, Skin
            >>> Mesh(Skin.rigid([[1.0, 0, 0]]), node=0).replace(name="tip").name
            'tip'
        """
        skin = checks.instance(changes.get("skin", self.skin), "skin", Skin)
        dropped: list[str] = []
        if changes.get("joint_nodes", self.joint_nodes) is None or not self.is_skinned:
            dropped += "joint_nodes", "inverse_bind"
        if skin is not self.skin:
            dropped.append("original_weights")
        if skin.morph_count != self.skin.morph_count:
            dropped.append("morph_weights")
        return self._replaced(changes, **dict.fromkeys(dropped))

    def __repr__(self) -> str:
        kind = "skinned" if self.is_skinned else "rigid"
        return f"<Mesh {self.name!r} on node {self.node}, {kind}, {len(self.skin)} vertices>"

    def deform(
        self,
        pose: Pose,
        method: Method = "dqs",
        *,
        mix: ArrayLike | None = None,
        normals: bool = True,
        tangents: bool = True,
        out: Deformed | Floats | None = None,
    ) -> Deformed:
        """The mesh in world space, morphed and then skinned. The options are `Skin.deform`'s."""
        if not isinstance(pose, Pose):
            raise _not_a_pose(pose)
        skin, world = self.skin, pose.world
        weights = (
            pose.morph_weights.get(self.node, self.morph_weights) if skin.morph_count else None
        )
        if not self.is_skinned and method == "dqs" and mix is None:
            method = "lbs"  # the same for one joint, and quicker
        usual = type(world) is np.ndarray and mix is None and weights is None
        if usual and out is None and type(method) is str:
            again = self._shortcuts.get((method, not normals, not tangents))
            if again and (parts := again(world)):
                return Deformed(*parts)
        unscaled: Any = pose._unscaled
        if skin._live or (not usual and tensors.among(world, mix, weights)):
            if tensors.is_compiling():  # a function cannot enter the graph
                unscaled = unscaled() if method == "dqs" else None
                if skin.morph_count and self.node not in pose.morph_weights:
                    weights = self._listed_weights  # PyTorch would make an array writable
            request = world, method, mix, weights, normals, tangents, unscaled
            return skin._deform_tensors(self, request, out)
        world = self._checked(world)
        centres = self.centres(pose.skeleton) if method == "natural" else None
        return deform_arrays(
            skin, world, self, method, mix, weights, normals, tangents, out, unscaled, centres
        )

    def centres(self, skeleton: Skeleton) -> Floats:
        """(vertices, 3) in bind space: the point that each vertex turns about under "natural"."""
        skin = self.skin
        if skin.centres is not None:
            return skin.centres
        self._require_nodes((len(checks.instance(skeleton, "skeleton", Skeleton)), 4, 4))
        known = _centres.setdefault(self, WeakKeyDictionary())
        if skeleton not in known:
            bones = bones_in_bind_space(skeleton, self.joint_nodes, self.inverse_bind)
            joints, weights = self.original_weights or (skin.joints, skin.weights)
            found = find_centres(bones, skin.positions, joints, weights)
            known[skeleton] = arrays.frozen(found, skin.dtype)
        return known[skeleton]

    def joint_matrices(self, pose: Pose) -> Floats:
        """(..., joints, 4, 4) from the bind pose to `pose`: what `Skin.deform` takes."""
        if not isinstance(pose, Pose):
            raise _not_a_pose(pose)
        if tensors.among(pose.world):
            return tensors.call(deforming.joint_matrices, self, pose.world)  # type: ignore[no-any-return]
        return self._checked(pose.world)[..., self.joint_nodes, :, :] @ self.inverse_bind

    def outward_triangles(self, pose: Pose) -> Integers:
        """`triangles` for one pose, reversed where it mirrors them, so that they face outward."""
        if pose.shape:
            raise InvalidInputError(f"expected a single pose, got poses of shape {pose.shape}")
        matrices = checks.as_floats(self.joint_matrices(pose), "pose.world", (...,), np.float64)
        mirrors = np.linalg.det(matrices[:, :3, :3]) < 0
        if not mirrors.any():
            return self.triangles
        signs = np.where(mirrors, -1.0, 1.0).take(self.skin.joints, mode="clip")
        side = (signs * self.skin.weights).sum(axis=1)[self.triangles].sum(axis=1)
        return np.where(side[:, None] < 0, self.triangles[:, ::-1], self.triangles)

    def _checked(self, world: Floats) -> Floats:
        if world.dtype is not self.skin.dtype or world.shape[-2:] != (4, 4) or world.ndim < 3:
            world = checks.as_floats(world, "pose.world", (..., "nodes", 4, 4), self.skin.dtype)
        if world.shape[-3] <= self.last_node:
            self._require_nodes(world.shape)
        return world

    def _require_nodes(self, shape: tuple[int, ...]) -> None:
        if shape[-3] <= self.last_node:
            raise InvalidInputError(
                f"the mesh uses node {self.last_node}, but the pose has {shape[-3]} nodes"
            )


def _not_a_pose(value: object) -> InvalidInputError:
    return InvalidInputError(f"pose must be a Pose, got {type(value).__name__}")
