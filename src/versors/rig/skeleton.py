"""A tree of nodes, and its poses. Each of the two classes makes or holds the other."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks, quat
from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.formulas import conversions, quaternion
from versors.immutable import FrozenDict, Immutable
from versors.rig.posing import dispatch
from versors.rig.posing.prepared import PARTS, Rest, Tree, require_transforms

NO_WEIGHTS: FrozenDict[int, Floats] = FrozenDict()


class Skeleton(Immutable):
    """Nodes in any order, each with a parent (-1 for a root) and a transform relative to it.

    A node scales, then rotates, then translates. It is float32 if all the arrays given are, and
    immutable. The arguments are also its attributes, and give the rest pose.

    Args:
        parents: (nodes,) indices.
        translations: (nodes, 3), zero by default.
        rotations: (nodes, 4) quaternions (w, x, y, z), the identity by default.
        scales: (nodes, 3), one by default.
        names: "node_0" and so on by default.
        shears: (nodes, 3) the xy, xz and yz entries of the scale matrix, which no clip animates.

    Attributes:
        dtype: the type of its arrays and of its poses.

    Raises:
        InvalidInputError: a shape is wrong, a number is not finite, or the parents form a cycle.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import Skeleton
        >>> leg = Skeleton([-1, 0, 1], names=["hip", "knee", "ankle"])
        >>> len(leg), leg.index("knee"), leg.depths()
        (3, 1, array([0, 1, 2]))
    """

    def __init__(
        self,
        parents: ArrayLike,
        translations: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        shears: ArrayLike | None = None,
    ) -> None:
        given_parents = checks.as_integers(parents, "parents", ("nodes",))
        count = len(given_parents)
        in_range = (given_parents >= -1) & (given_parents < count)
        checks.require(in_range, given_parents, "parents", f"-1 or a node below {count}")
        self.parents: Integers = arrays.frozen(given_parents, np.int64)
        self.names = tuple(map(default_name, range(count)) if names is None else map(str, names))
        if len(self.names) != count:
            raise InvalidInputError(f"expected {count} names, got {len(self.names)}")

        parts = {
            "translations": (translations, (0.0, 0.0, 0.0)),
            "rotations": (rotations, quaternion.IDENTITY),
            "scales": (scales, (1.0, 1.0, 1.0)),
            "shears": (shears, (0.0, 0.0, 0.0)),
        }
        given = {
            name: checks.as_floats(value, name, (count, len(default)))
            for name, (value, default) in parts.items()
            if value is not None
        }
        self.dtype: np.dtype[Any] = np.result_type(*given.values() or [np.float64])
        self.translations, self.rotations, self.scales, self.shears = (
            arrays.frozen(given.get(name, np.tile(default, (count, 1))), self.dtype)
            for name, (_, default) in parts.items()
        )
        rest = Rest(self.translations, self.rotations, self.scales)
        require_transforms(*rest)
        checks.finite_floats(self.shears, "shears", (count, 3))
        self._tree = Tree(self.parents, self.names, rest, self.shears)

    @classmethod
    def from_matrices(
        cls, parents: ArrayLike, matrices: ArrayLike, *, names: Sequence[str] | None = None
    ) -> Skeleton:
        """A skeleton from matrices, which may shear, mirror or scale to zero.

        Args:
            parents: (nodes,) indices, with -1 for a root.
            matrices: (nodes, 4, 4) affine transforms of column vectors, relative to the parents.
            names: "node_0" and so on by default.

        Returns:
            A skeleton whose rest pose has these matrices. A mirror becomes a negative scale on x.

        Raises:
            InvalidInputError: a matrix is not finite, or does not end in the row (0, 0, 0, 1).

        Examples:
            >>> import numpy as np
            >>> from versors import Skeleton
            >>> Skeleton.from_matrices([-1], [np.diag([2, 3, 4, 1])]).scales
            array([[2., 3., 4.]])
        """
        given = checks.finite_floats(matrices, "matrices", ("nodes", 4, 4))
        checks.require_affine(given, "matrices")
        translations, rotations, scales, shears = decompose(given)
        return cls(parents, translations, rotations, scales, names=names, shears=shears)

    def replace(self, **changes: Any) -> Self:
        """A skeleton with some of the constructor's arguments changed.

        Args:
            **changes: such as `translations=` or `names=`.

        Returns:
            The new skeleton.

        Examples:
            >>> from versors import Skeleton
            >>> Skeleton([-1, 0]).replace(names=["hip", "knee"]).index("knee")
            1
        """
        return self._replaced(changes)

    def __len__(self) -> int:
        return len(self.parents)

    def __repr__(self) -> str:
        return f"<Skeleton of {len(self)} nodes>"

    def index(self, name: str) -> int:
        """Find a node by its name.

        Args:
            name: one of `names`, in the same letter case.

        Returns:
            The index of the first node of this name.

        Raises:
            InvalidInputError: no node has it. The message lists the names.
        """
        if name not in self.names:
            raise InvalidInputError(
                f"no node is named {name!r}; there are {checks.listed(self.names)}"
            )
        return self.names.index(name)

    def depths(self) -> Integers:
        """How deep each node lies in the tree.

        Returns:
            (nodes,) the number of ancestors: 0 for a root.
        """
        depths = [0] * len(self) + [-1]
        parents = self.parents.tolist()
        for node in self._tree.steps[:, 0].tolist():
            depths[node] = depths[parents[node]] + 1
        return np.array(depths[:-1], np.int64)

    def pose(
        self,
        translations: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
        *,
        morph_weights: Mapping[int, ArrayLike] | None = None,
        out: Floats | None = None,
    ) -> Pose:
        """Pose from transforms relative to each node's parent. Those left out stay at rest.

        Leading axes broadcast. Tensors give a pose of tensors, through which gradients pass.

        Args:
            translations: (..., nodes, 3).
            rotations: (..., nodes, 4) quaternions (w, x, y, z), which need not be unit.
            scales: (..., nodes, 3) along each node's own axes.
            morph_weights: (..., targets) for each node whose morph targets are posed.
            out: (..., nodes, 4, 4) an array of the skeleton's type, to receive `pose.world`.

        Returns:
            The pose. It holds copies of the arguments, in the skeleton's type.

        Raises:
            InvalidInputError: a shape is wrong, or a number is not finite.
            InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

        Examples:
            >>> from versors import Skeleton
            >>> Skeleton([-1, 0]).pose(translations=[[0, 1, 0], [0, 2, 0]]).world[1, :3, 3]
            array([0., 3., 0.])
        """
        given, dtype = morph_weights or {}, self._tree.dtype
        weights = {node: _morph_weights(node, x, dtype) for node, x in given.items()}
        world, local = dispatch.pose(self._tree, (translations, rotations, scales), out)
        return Pose(self, world, local, weights)


class Pose(Immutable):
    """A skeleton at one moment, or at an array of them. It is immutable.

    Get one from `Skeleton.pose`, `Clip.pose` or `Character.pose`. Its arrays are tensors if it was
    made from tensors.

    Args:
        skeleton: the nodes that are posed.
        world: (..., nodes, 4, 4) each node's transform to world space, acting on column vectors.
            It is read-only, unless it is the array that was given as `out`.
        local: gives the translations for 0, the rotations for 1 and the scales for 2. It is called
            only when they are asked for.
        morph_weights: for each node whose morph targets are posed, their weights (..., targets).

    Examples:
        >>> from versors import Skeleton
        >>> leg = Skeleton([-1, 0], translations=[[0, 0, 0], [1, 0, 0]])
        >>> pose = leg.pose(rotations=[[0, 0, 0, 2], [1, 0, 0, 0]])
        >>> pose.shape, pose.world[1, :3, 3]
        ((), array([-1.,  0.,  0.]))
        >>> pose.translations[1], pose.rotations[0], pose.scales[0]
        (array([1., 0., 0.]), array([0., 0., 0., 1.]), array([1., 1., 1.]))
    """

    _sealed = True
    skeleton: Skeleton
    world: Floats
    morph_weights: Mapping[int, Floats]
    _local: Callable[[int], Floats]  # skinning needs only `world`, so these wait for a request

    def __init__(
        self,
        skeleton: Skeleton,
        world: Floats,
        local: Callable[[int], Floats],
        morph_weights: Mapping[int, Floats],
    ) -> None:
        own = self.__dict__
        own["skeleton"], own["world"], own["_local"] = skeleton, world, local
        own["morph_weights"] = read_only_weights(morph_weights) if morph_weights else NO_WEIGHTS

    def replace(
        self,
        *,
        translations: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
        morph_weights: Mapping[int, ArrayLike] | None = None,
    ) -> Pose:
        """A pose with other local transforms or morph weights, and the `world` that they give.

        Args:
            translations: (..., nodes, 3) relative to each node's parent.
            rotations: (..., nodes, 4) likewise.
            scales: (..., nodes, 3) along each node's own axes.
            morph_weights: (..., targets) by node, in place of all of this pose's.

        Returns:
            The new pose. Leading axes broadcast.

        Examples:
            >>> from versors import Skeleton
            >>> Skeleton([-1]).pose().replace(translations=[[0, 2, 0]]).world[0, :3, 3]
            array([0., 2., 0.])
        """
        return self.skeleton.pose(
            self.translations if translations is None else translations,
            self.rotations if rotations is None else rotations,
            self.scales if scales is None else scales,
            morph_weights=self.morph_weights if morph_weights is None else morph_weights,
        )

    def _parameters(self) -> list[str]:
        return [*PARTS, "morph_weights"]

    def __getstate__(self) -> dict[str, Any]:
        """With the local transforms in place of their source: a whole clip, or a closure."""
        return vars(self) | {"_local": tuple(map(self._local, range(3))).__getitem__}

    @property
    def shape(self) -> tuple[int, ...]:
        """The leading axes: those of the times that were sampled."""
        return tuple(self.world.shape[:-3])

    @cached_property
    def translations(self) -> Floats:
        """(..., nodes, 3) relative to each node's parent."""
        return self._for_each_pose(self._local(0)[..., :3])

    @cached_property
    def rotations(self) -> Floats:
        """(..., nodes, 4) unit quaternions, relative to each node's parent."""
        return self._for_each_pose(quat.normalize(self._local(1)))

    @cached_property
    def scales(self) -> Floats:
        """(..., nodes, 3) along each node's own axes."""
        return self._for_each_pose(self._local(2)[..., :3])

    @cached_property
    def _rows(self) -> list[Floats]:
        return _as_rows(self, self.shape)

    def _for_each_pose(self, values: Floats) -> Floats:
        shape = (*self.shape, *values.shape[-2:])
        if tensors.among(values):
            return tensors.call(_broadcast, None, values, shape)  # type: ignore[no-any-return]
        return np.broadcast_to(np.ascontiguousarray(values), shape)

    def __repr__(self) -> str:
        return f"<Pose of {len(self.skeleton)} nodes, shape {self.shape}>"


def unscaled_world(pose: Pose) -> Floats:
    """World transforms from rotations and mirrors alone, for joints that are scaled to zero."""
    translations, rotations, scales = (pose._local(part) for part in range(3))
    signs = 1.0 - 2.0 * (scales[..., :3] < 0)
    return pose.skeleton.pose(translations[..., :3], rotations, signs).world


def with_world(pose: Pose, world: Floats) -> Pose:
    """The same local transforms with other world ones, such as those of another space."""
    return Pose(pose.skeleton, world, pose._local, pose.morph_weights)


def local_rows(pose: Pose, leading: tuple[int, ...] | None = None) -> list[Floats]:
    """Each of `PARTS` in C order, with a row for each of `leading`, or one if all are alike. By
    default those are the pose's own axes."""
    return pose._rows if leading is None or pose.shape == leading else _as_rows(pose, leading)


def _as_rows(pose: Pose, leading: tuple[int, ...]) -> list[Floats]:
    rows = []
    for name in PARTS:
        rest = getattr(pose.skeleton, name)  # a kernel trusts the shape
        part = checks.as_floats(getattr(pose, name), name, pose.shape + rest.shape, rest.dtype)
        rows.append(arrays.as_rows(part, leading, 2))
    return rows


def read_only_weights(weights: Mapping[int, Floats]) -> FrozenDict[int, Floats]:
    """Morph weights that nobody else holds, locked in place."""
    for values in weights.values():
        if type(values) is np.ndarray:
            values.setflags(write=False)
    return FrozenDict(weights)


def _broadcast(backend: Any, _: None, values: Any, shape: tuple[int, ...]) -> Any:
    return backend.xp.broadcast_to(values, shape)


def tree_of(skeleton: Skeleton) -> Tree:
    """What the posing backends get in its place."""
    return skeleton._tree


def _morph_weights(node: int, value: Any, dtype: np.dtype[Any]) -> Any:
    name, shape = f"morph_weights[{node}]", (..., "targets")
    if tensors.among(value):
        return 1.0 * value  # a copy; deforming checks it
    return checks.finite_floats(value, name, shape, dtype).copy()


def default_name(node: int) -> str:
    return f"node_{node}"


def decompose(matrices: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Translations, rotations, scales and shears. A mirror becomes a negative scale on x."""
    basis, triangle = np.linalg.qr(matrices[:, :3, :3].astype(np.float64))
    signs = np.where(np.diagonal(triangle, axis1=1, axis2=2) < 0, -1.0, 1.0)
    signs[:, 0] *= np.sign(np.linalg.det(basis * signs[:, None]))
    basis, triangle = basis * signs[:, None], triangle * signs[:, :, None]
    rotations = np.stack(conversions.from_matrix(tuple(basis.reshape(-1, 9).T)), axis=-1)
    scales, shears = triangle[:, [0, 1, 2], [0, 1, 2]], triangle[:, [0, 0, 1], [1, 2, 2]]
    rounding = 4 * np.finfo(matrices.dtype).eps * np.abs(scales[:, [1, 2, 2]])
    shears[np.abs(shears) < rounding] = 0
    dtype = matrices.dtype
    return matrices[:, :3, 3], rotations.astype(dtype), scales.astype(dtype), shears.astype(dtype)
