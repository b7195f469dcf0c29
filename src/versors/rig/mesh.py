"""A skin attached to the nodes of a skeleton."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.engine.cpu.fast_path import FastPath
from versors.errors import InvalidInputError
from versors.immutable import Immutable
from versors.rig.segments import bones_in_bind_space
from versors.rig.skeleton import Pose, Skeleton, unscaled_world
from versors.skinning.deformer import Deformer
from versors.skinning.geometry import BoundGeometry
from versors.skinning.methods import Method
from versors.skinning.parts import checked_influences
from versors.skinning.request import Deformed, Request
from versors.skinning.skin import Skin, geometry_of

MeshMethod = Literal[Method, "file"]
"""A skinning method, or "file" for what the file of each mesh asks for."""
MESH_METHOD_NAMES: tuple[str, ...] = get_args(MeshMethod)

_TOO_FEW = "the mesh uses node {last_node}, but the pose has {count} nodes"


class Mesh(Immutable):
    """One drawable part of a character: a skin on a skeleton's nodes. In glTF, one primitive.

    It is immutable, with each argument as a read-only attribute; `replace` makes a changed copy.

    Args:
        skin: the vertices.
        node: the node that owns the mesh and its morph weights. A rigid mesh follows this node.
        joint_nodes: (joints,) the node of each of the skin's joints; None for a rigid mesh, whose
            attribute then holds `node` alone.
        inverse_bind: (joints, 4, 4) from the mesh's space to each joint's; identities by default.
        triangles: (faces, 3) vertex indices.
        morph_weights: (targets,) the weights for a pose that sets none; zero by default.
        name: what reports and files call it.
        primitive: its place among the meshes of `node`.
        original_weights: the joints and weights that the skin had before `versors.fix`.
        file_mix: the share of "dqs" that `method="file"` gives, from 0 to 1: one number, or
            (vertices,). The rest is "lbs".
        original_mix: the `file_mix` from before `versors.fix`, which sets that to 0.

    Attributes:
        is_skinned: False for a rigid mesh.
        last_node: the highest node that a skeleton must have for this mesh.

    Raises:
        InvalidInputError: a joint with weight has no node, an inverse bind matrix is not finite
            and affine, or a triangle names a vertex that the skin lacks.

    Examples:
        >>> from versors import Mesh, Skin
        >>> skin = Skin([[1.0, 0, 0]], joints=[[0, 1]], weights=[[0.5, 0.5]])
        >>> Mesh(skin, node=0, joint_nodes=[1, 2], name="arm")
        <Mesh 'arm' on node 0, skinned, 1 vertices>
    """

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
        file_mix: ArrayLike = 0.0,
        original_mix: ArrayLike | None = None,
    ) -> None:
        self.skin = checks.instance(skin, "skin", Skin)
        self.primitive = checks.as_index(primitive, "primitive")
        self.name = name
        self.original_weights = original_weights and checked_influences(
            *original_weights, len(skin)
        )
        self.file_mix = _checked_mix(file_mix, skin)
        self.original_mix = None if original_mix is None else _checked_mix(original_mix, skin)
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
        # Learned targets get a gradient of zero, rather than none.
        self._needs_default_weights = any(self._listed_weights) or bool(geometry_of(skin).live)
        self.last_node = max(self.node, int(self.joint_nodes.max()))
        bound = BoundGeometry(
            geometry_of(skin),
            "pose.world",
            self.last_node,
            _TOO_FEW,
            nodes=self.joint_nodes,
            inverse_bind=self.inverse_bind,
            one_joint=not self.is_skinned,
            original_weights=self.original_weights,
        )
        self._deformer = Deformer(bound, bones_in_bind_space)

    def instance(self, node: int, morph_weights: ArrayLike | None = None) -> Mesh:
        """The same mesh on another node. Unlike `replace`, it copies and checks no large array.

        Args:
            node: the node that owns the new mesh.
            morph_weights: (targets,) its default weights; zero by default.

        Returns:
            A mesh that shares this one's arrays.

        Examples:
            >>> from versors import Mesh, Skin
            >>> Mesh(Skin.rigid([[1.0, 0, 0]]), node=0).instance(3).joint_nodes
            array([3])
        """
        other = copy.copy(self)
        other._sealed = False
        other._attach(node, morph_weights)
        other._sealed = True
        return other

    def replace(self, **changes: Any) -> Self:
        """A mesh with some of the constructor's arguments changed.

        Args:
            **changes: such as `skin=`. Another skin has no `original_weights`, and its
                `morph_weights` are zero if it has another number of targets. A `file_mix` for
                each vertex becomes zero if it has another number of vertices.

        Returns:
            A new mesh.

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
        kept: dict[str, Any] = dict.fromkeys(dropped)
        if np.ndim(self.file_mix) and len(skin) != len(self.skin):
            kept["file_mix"] = 0.0
        if isinstance(self.original_mix, np.ndarray) and len(skin) != len(self.skin):
            kept["original_mix"] = None
        return self._replaced(changes, **kept)

    def __repr__(self) -> str:
        kind = "skinned" if self.is_skinned else "rigid"
        return f"<Mesh {self.name!r} on node {self.node}, {kind}, {len(self.skin)} vertices>"

    def deform(
        self,
        pose: Pose,
        method: MeshMethod = "dqs",
        *,
        mix: ArrayLike | None = None,
        normals: bool = True,
        tangents: bool = True,
        out: Deformed | Floats | None = None,
    ) -> Deformed:
        """Morph the mesh by the pose's weights, and then skin it, into world space.

        Args:
            pose: one pose of the skeleton, or an array of them.
            method: "dqs" (dual quaternions, which keep volume), "lbs" (linear, as in glTF),
                "natural" (no pinch and no bulge), or "file" (as its file asks; see `file_mix`).
            mix: with "dqs", each vertex's share of it, from 0 to 1, or one number for all. The
                rest is "lbs".
            normals: False leaves them out, which is faster.
            tangents: likewise.
            out: an earlier result to overwrite, or an array for the positions. Not with tensors.

        Returns:
            Arrays of the skin's type, with the leading axes of `pose`. They are tensors if the
            pose or `mix` holds any, or if the skin is being learned.

        Raises:
            InvalidInputError: the pose lacks a node of the mesh, or an option does not fit it.

        Examples:
            >>> from versors import Mesh, Skeleton, Skin
            >>> skin = Skin([[1.0, 0, 0]], joints=[[0, 1]], weights=[[0.5, 0.5]])
            >>> pose = Skeleton([-1, 0]).pose(translations=[[0, 0, 0], [0, 2, 0]])
            >>> Mesh(skin, node=0, joint_nodes=[0, 1]).deform(pose).positions
            array([[1., 1., 0.]])
        """
        if not isinstance(pose, Pose):
            raise _not_a_pose(pose)
        if isinstance(method, str) and method == "file":
            method, mix = self._as_file_asks(mix)
        deformer, world, weights = self._deformer, pose.world, None
        if self.skin.morph_count:
            weights = pose.morph_weights.get(self.node)
            if weights is None and self._needs_default_weights:
                # `torch.compile` would make an array writable
                weights = self._listed_weights if tensors.is_compiling() else self.morph_weights
        if mix is None and out is None:
            result = deformer.repeat(world, weights, pose.skeleton, method, normals, tangents)
            if result:
                return result
        checks.one_of(method, "method", MESH_METHOD_NAMES)
        unscaled = partial(unscaled_world, pose)
        request = Request(world, method, mix, weights, normals, tangents, out, unscaled)
        return deformer.deform(request, pose.skeleton)

    def _as_file_asks(self, mix: ArrayLike | None) -> tuple[Method, ArrayLike | None]:
        if mix is not None:
            raise InvalidInputError("mix is a share of \"dqs\", so it cannot go with 'file'")
        if isinstance(self.file_mix, float) and self.file_mix in (0.0, 1.0):
            return ("dqs" if self.file_mix else "lbs"), None
        return "dqs", self.file_mix

    def centres(self, skeleton: Skeleton) -> Floats:
        """The point that each vertex turns about under "natural".

        It is the skin's own centre, if it has any. Otherwise it is a mean of the nearest points on
        the vertex's bones, by its weights, in which nearer bones count for more.

        Args:
            skeleton: the one whose nodes the mesh names. Its rest pose gives the bones.

        Returns:
            (vertices, 3) in the space of the skin's positions; read-only.

        Raises:
            InvalidInputError: the skeleton lacks a node of the mesh.

        Examples:
            >>> from versors import Mesh, Skeleton, Skin
            >>> skeleton = Skeleton([-1, 0], translations=[[0, 0, 0], [2, 0, 0]])
            >>> Mesh(Skin.rigid([[1.0, 0.5, 0]]), node=0, joint_nodes=[0]).centres(skeleton)
            array([[1., 0., 0.]])
        """
        checks.instance(skeleton, "skeleton", Skeleton)
        return self._deformer.with_bones(skeleton).bound.centres()

    def joint_matrices(self, pose: Pose) -> Floats:
        """Each joint's transform from the bind pose to `pose`: what `Skin.deform` takes.

        Args:
            pose: one pose of the skeleton, or an array of them.

        Returns:
            (..., joints, 4, 4) in the skin's type.

        Raises:
            InvalidInputError: the pose lacks a node of the mesh.

        Examples:
            >>> from versors import Mesh, Skeleton, Skin
            >>> pose = Skeleton([-1]).pose(translations=[[0, 2, 0]])
            >>> Mesh(Skin.rigid([[1.0, 0, 0]]), node=0).joint_matrices(pose)[0, :3, 3]
            array([0., 2., 0.])
        """
        if not isinstance(pose, Pose):
            raise _not_a_pose(pose)
        return self._deformer.joint_matrices(pose.world)  # type: ignore[no-any-return]

    def outward_triangles(self, pose: Pose) -> Integers:
        """`triangles`, reversed where a pose mirrors them, so that they face outward.

        Args:
            pose: a single pose.

        Returns:
            (faces, 3) vertex indices.

        Raises:
            InvalidInputError: `pose` holds several poses.

        Examples:
            >>> import numpy as np
            >>> from versors import Mesh, Skeleton, Skin
            >>> mesh = Mesh(Skin.rigid(np.eye(3)), node=0, triangles=[[0, 1, 2]])
            >>> mesh.outward_triangles(Skeleton([-1]).pose(scales=[[-1, 1, 1]])).tolist()
            [[2, 1, 0]]
        """
        if pose.shape:
            raise InvalidInputError(f"expected a single pose, got poses of shape {pose.shape}")
        matrices = checks.as_floats(self.joint_matrices(pose), "pose.world", (...,), np.float64)
        mirrors = np.linalg.det(matrices[:, :3, :3]) < 0
        if not mirrors.any():
            return self.triangles
        signs = np.where(mirrors, -1.0, 1.0).take(self.skin.joints, mode="clip")
        side = (signs * self.skin.weights).sum(axis=1)[self.triangles].sum(axis=1)
        return np.where(side[:, None] < 0, self.triangles[:, ::-1], self.triangles)


def fast_path_of(
    mesh: Mesh,
    pose: Pose,
    method: MeshMethod,
    no_normals: bool,
    no_tangents: bool,
    combine: Callable[..., Any],
) -> FastPath | None:
    """Any that repeats a call of `deform`, on a pose with morph weights for the same nodes. It
    takes `world` and those weights, and gives `combine` of the positions, normals and tangents."""
    chosen, mix = mesh._as_file_asks(None) if method == "file" else (method, None)
    node, posed = mesh.node, mesh.skin.morph_count > 0 and mesh.node in pose.morph_weights
    default = mesh.morph_weights if mesh._needs_default_weights else None
    key = chosen, no_normals, no_tangents, not posed and default is None
    found = mix is None and mesh._deformer.fast_path(pose.skeleton, key)
    if not found:
        return None
    if posed:
        return lambda world, weights: found(world, weights[node], combine)
    if default is not None:
        return lambda world, _: found(world, default, combine)
    return lambda world, _: found(world, combine)


def _checked_mix(given: ArrayLike, skin: Skin) -> float | Floats:
    """One number, if all vertices have the same."""
    if isinstance(given, float) and 0 <= given <= 1:
        return float(given)
    shares = checks.as_floats(given, "file_mix", (...,), skin.dtype)
    shares = checks.as_floats(shares, "file_mix", (len(skin),) if shares.ndim else ())
    checks.require((shares >= 0) & (shares <= 1), shares, "file_mix", "from 0 to 1")
    most = float(shares.max(initial=0))
    return most if (shares == most).all() else arrays.frozen(shares)


def _not_a_pose(value: object) -> InvalidInputError:
    return InvalidInputError(f"pose must be a Pose, got {type(value).__name__}")
