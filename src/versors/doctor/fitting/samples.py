"""What a fit learns from: poses in a body's bind space, and points with their errors in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.doctor.fitting.symmetry import Mirror
from versors.rig.rules.terms import terms


@dataclass(frozen=True, eq=False)
class PoseSamples:
    """With a mirror, the second half of the poses are the first half reflected."""

    parents: Integers  # (joints,) the nearest joint above each, or -1
    matrices: Floats  # (poses, joints, 4, 4) skinning matrices
    turns: Floats  # (poses, joints, 4) each joint's local turn since binding, in bind space
    importance: Floats  # (poses,) sums to about 1
    judged: NDArray[np.bool_]  # (poses,) whether the tolerance holds for it
    mirror: Mirror | None = None

    def __len__(self) -> int:
        return len(self.importance)

    @property
    def sides(self) -> int:
        return 2 if self.mirror else 1

    def reflected(self, values: Floats) -> Floats:
        """For each of mirrored poses, the entry of its reflection."""
        half = len(self) // 2
        return np.concatenate([values[half:], values[:half]])

    def mirrored(self, mirror: Mirror) -> "PoseSamples":
        """These poses and their reflections. A joint with no twin rides on its parent in those."""
        has_twin, leaders = mirror.twins >= 0, np.arange(len(self.parents))
        while (lost := ~has_twin[leaders] & (self.parents[leaders] >= 0)).any():
            leaders[lost] = self.parents[leaders[lost]]
        opposite = np.where(has_twin[leaders], mirror.twins[leaders], leaders)
        matrices = mirror.matrices(self.matrices[:, opposite])
        turns = np.where(has_twin[:, None], mirror.turns(self.turns[:, opposite]), [1.0, 0, 0, 0])
        return PoseSamples(
            self.parents,
            np.concatenate([self.matrices, matrices]),
            np.concatenate([self.turns, turns]),
            np.tile(self.importance / 2, 2),
            np.append(self.judged, np.zeros_like(self.judged)),
            mirror,
        )

    def weighted(self, importance: Floats) -> "PoseSamples":
        """With another importance, and without those that have none."""
        kept = importance > 0
        parts = self.matrices[kept], self.turns[kept], importance[kept], self.judged[kept]
        return PoseSamples(self.parents, *parts, self.mirror)

    def drawn(self, count: int) -> "PoseSamples":
        """Some of them, by their importance."""
        some = np.searchsorted(np.cumsum(self.importance), (np.arange(count) + 0.5) / count)
        parts = self.matrices[some], self.turns[some], np.full(count, 1 / count), self.judged[some]
        return PoseSamples(self.parents, *parts)

    @cached_property
    def linear(self) -> Floats:
        """(joints, poses, 3, 3), times the root of each pose's importance."""
        scaled = self.matrices[..., :3, :3] * np.sqrt(self.importance)[:, None, None, None]
        return np.ascontiguousarray(scaled.swapaxes(0, 1), np.float64)

    @cached_property
    def sizes(self) -> Floats:
        """(joints, poses) how much a displacement in bind space counts, squared."""
        sizes = np.einsum("jfab,jfab->jf", self.linear, self.linear) / 3
        floored: Floats = sizes + 1e-12 * sizes.max() + 1e-200
        return floored

    @cached_property
    def terms(self) -> Floats:
        """(joints, poses, terms)"""
        return terms(self.turns.swapaxes(0, 1))

    @cached_property
    def below(self) -> NDArray[np.bool_]:
        """(joints, joints) whether the second is the first or hangs from it."""
        count = len(self.parents)
        below, above = np.zeros((count, count), bool), np.arange(count)
        while (going := np.flatnonzero(above >= 0)).size:
            below[above[going], going] = True
            above[going] = self.parents[above[going]]
        return below


def joined(parts: Sequence[PoseSamples]) -> PoseSamples:
    """All their poses. If they are mirrored, all the reflections again come last."""
    first, fields = parts[0], ("matrices", "turns", "importance", "judged")
    matrices, turns, importance, judged = (
        joined_by_side([getattr(part, field) for part in parts], first.sides) for field in fields
    )
    return PoseSamples(first.parents, matrices, turns, importance, judged, first.mirror)


def joined_by_side(arrays: Sequence[NDArray[Any]], sides: int, axis: int = 0) -> NDArray[Any]:
    """Values for the poses of several samples, in the order that `joined` gives those."""
    halves = [np.split(array, sides, axis) for array in arrays]
    return np.concatenate([half[side] for side in range(sides) for half in halves], axis)


class PointSamples(NamedTuple):
    places: Floats  # (points, 4) in bind space, ending in 1
    joints: Integers  # (points, influences)
    weights: Floats  # (points, influences) they sum to 1
    counts: Floats  # (points,) how many vertices each stands for
    errors: Floats  # (points, 3 poses) float32: target less LBS, times the importance's root

    def on_joints(self, joints: Sequence[int] | Integers) -> Floats:
        """(points, joints) the weights."""
        dense = np.zeros((len(self.joints), len(joints)))
        for own, weights in zip(self.joints.T, self.weights.T, strict=True):
            dense += (own[:, None] == joints) * weights[:, None]
        return dense


def weighted_places(amounts: Floats, places: Floats) -> Floats:
    """(points, 4 helpers): times the helpers' effects, this is how far each point is moved."""
    return np.einsum("vh,vk->vhk", amounts, places).reshape(len(places), 4 * amounts.shape[1])  # type: ignore[no-any-return]


def moved_by(amounts: Floats, places: Floats, effects: Floats) -> Floats:
    """(points, 3 poses) in float32, for `effects` (3 poses, 4 helpers)."""
    return weighted_places(amounts, places).astype(np.float32) @ effects.T.astype(np.float32)
