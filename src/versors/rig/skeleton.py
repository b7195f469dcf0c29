"""A tree of nodes and their rest transforms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.engine.cpu import threads
from versors.engine.cpu.flow import DONE
from versors.engine.cpu.kernel import Kernel
from versors.errors import InvalidInputError
from versors.formulas import conversions, quaternion
from versors.immutable import Immutable
from versors.rig.pose import Pose
from versors.rig.posing import tensors as tensor_pose
from versors.rig.posing.cpu_kernels import SCRATCH_BYTES_PER_SLOT, Tree, pose_from_arrays

_NODE_NS = 3.0


class Skeleton(Immutable):
    """Nodes in any order, each with a parent (-1 for a root) and a transform relative to it.

    A node scales, then rotates, then translates. It is float32 if all the arrays given are.

    Args:
        parents: (nodes,) indices.
        translations: (nodes, 3), zero by default.
        rotations: (nodes, 4) quaternions (w, x, y, z), the identity by default.
        scales: (nodes, 3), one by default.
        names: "node_0" and so on by default.
        shears: (nodes, 3) the xy, xz and yz entries of the scale matrix, which no clip animates.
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
        _require_transforms(self.translations, self.rotations, self.scales)
        checks.finite_floats(self.shears, "shears", (count, 3))
        steps = _depth_first(self.parents, self.names)
        self._tree = Tree(steps, self.shears)
        self._scratch_bytes = SCRATCH_BYTES_PER_SLOT * (int(steps[:, 2].max(initial=0)) + 2)

    @classmethod
    def from_matrices(
        cls, parents: ArrayLike, matrices: ArrayLike, *, names: Sequence[str] | None = None
    ) -> Skeleton:
        """From (nodes, 4, 4) affine transforms, each relative to the node's parent."""
        given = checks.finite_floats(matrices, "matrices", ("nodes", 4, 4))
        checks.require_affine(given, "matrices")
        translations, rotations, scales, shears = decompose(given)
        return cls(parents, translations, rotations, scales, names=names, shears=shears)

    def replace(self, **changes: Any) -> Self:
        """A skeleton with some of the constructor's arguments changed.

        Args:
            **changes: such as `translations=` or `names=`.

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
        """The first node of this name."""
        if name not in self.names:
            raise InvalidInputError(
                f"no node is named {name!r}; there are {checks.listed(self.names)}"
            )
        return self.names.index(name)

    def depths(self) -> Integers:
        """(nodes,) how many ancestors each has."""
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
        """Pose from local transforms (..., nodes, 3 or 4). Those left out stay at rest.

        `morph_weights` maps nodes to weights (..., targets), and `out` receives `pose.world`.
        """
        weights = {node: _morph_weights(node, x) for node, x in (morph_weights or {}).items()}
        if tensors.among(translations, rotations, scales):
            tensors.refuse_out(out)
            world, *parts = tensors.call(tensor_pose.pose, self, translations, rotations, scales)
            return Pose(self, world, partial(_part, parts), weights)
        local = {
            "translations": self.translations,
            "rotations": self.rotations,
            "scales": self.scales,
        }
        for (name, rest), value in zip(
            local.items(), (translations, rotations, scales), strict=True
        ):
            if value is not None:
                local[name] = checks.as_floats(value, name, (..., *rest.shape), self.dtype).copy()
        leading = checks.broadcast_shapes(**{name: a.shape[:-2] for name, a in local.items()})
        items = [arrays.as_items(array, leading, 2) for array in local.values()]
        world, status = self._to_world(pose_from_arrays(self.dtype), leading, 0, items, out)
        if status != DONE:
            _require_transforms(*local.values())
            raise checks.borderline_rotation("rotations")
        return Pose(self, world, tuple(local.values()).__getitem__, weights)

    def _to_world(
        self,
        kernel: Kernel,
        leading: tuple[int, ...],
        scratch_bytes: int,
        source: Sequence[Any],
        out: Floats | None,
    ) -> tuple[Floats, int]:
        poses, nodes = math.prod(leading), len(self.parents)
        world = checks.output(out, "out", (*leading, nodes, 4, 4), self.dtype)
        status = threads.run(
            kernel,
            poses,
            nodes * _NODE_NS,
            self._scratch_bytes + scratch_bytes,
            (*self._tree, *source, world.reshape(poses, 16 * nodes)),
        )
        if out is None:
            world.setflags(write=False)
        return world, status


def _part(parts: Sequence[Floats], which: int) -> Floats:
    return parts[which]


def _morph_weights(node: int, value: Any) -> Any:
    name, shape = f"morph_weights[{node}]", (..., "targets")
    if tensors.among(value):
        return 1.0 * value  # a copy; deforming checks it
    return checks.finite_floats(value, name, shape).copy()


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


def _require_transforms(translations: Floats, rotations: Floats, scales: Floats) -> None:
    checks.finite_floats(translations, "translations", (..., 3))
    checks.require_rotations(rotations, "rotations")
    checks.finite_floats(scales, "scales", (..., 3))


def _depth_first(parents: Integers, names: Sequence[str]) -> Integers:
    """The steps of a `Tree`. A last child takes over its parent's slot, so a chain needs one."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]  # the roots come last
    for node, parent in enumerate(parents.tolist()):
        children[parent].append(node)
    steps = []
    waiting = [(root, 0, 1) for root in reversed(children[-1])]
    while waiting:
        steps.append(waiting.pop())
        node, _, slot = steps[-1]
        waiting += [
            (child, slot, slot + (k > 0)) for k, child in enumerate(reversed(children[node]))
        ]
    if len(steps) < len(parents):
        node = min(set(range(len(parents))) - {step[0] for step in steps})
        for _ in parents:  # far enough to be on the cycle, and not just below it
            node = int(parents[node])
        raise InvalidInputError(f"node {node} ({names[node]!r}) is its own ancestor: a cycle")
    return np.array(steps, np.uint32).reshape(-1, 3)
