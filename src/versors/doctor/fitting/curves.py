"""The weights of correctives, as functions of one joint's turn each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import quat
from versors.arrays import Floats
from versors.doctor.fitting.samples import PoseSamples
from versors.rig.rules.terms import TERMS, terms

_LEAST_DAMPING, _MOST_DAMPING = 1e-5, 10.0  # the importance of turns that no pose has
_STIFFNESS, _MOST_BELOW_ZERO = 100, 0.1
_HEADROOM = 1.1  # for poses beyond those of the fit


class Curve(NamedTuple):
    """Its weights stay from 0 to 1 in the poses, since Blender and gltfpack clamp the others."""

    joint: int
    gains: Floats  # (terms,) of its turn in bind space


class CurveSearch:
    """Greedy rank-one regression of the points' errors on each joint's terms.

    `shapes` (points, 3, poses) are the errors in the bind pose, at their posed size and times the
    root of each pose's importance. `reach` (joints, points) marks what each joint may move.
    """

    def __init__(
        self, poses: PoseSamples, shapes: Floats, counts: Floats, reach: NDArray[np.bool_]
    ) -> None:
        self.chosen: list[Curve] = []
        self.total = float(counts @ np.einsum("vaf,vaf->v", shapes, shapes))
        self._poses, self._shapes, self._counts, self._reach = poses, shapes, counts, reach
        every = terms(quat.normalize(np.random.default_rng(0).normal(size=(1000, 4))))
        self._any_turn = every.T @ every / len(every)
        self._damping = np.full(len(reach), _LEAST_DAMPING)
        self._offers = {j: self._offer(j) for j in np.flatnonzero(reach.any(axis=1)).tolist()}

    @property
    def best_gain(self) -> float:
        """In squared error."""
        return max((gain for gain, _, _ in self._offers.values()), default=0)

    def best(self) -> tuple[Curve, Floats]:
        """With the offsets (points, 3) of the points in its reach."""
        _, curve, offsets = max(self._offers.values(), key=lambda offer: offer[0])
        return curve, offsets

    def add(self, curve: Curve, offsets: Floats) -> None:
        self.chosen.append(curve)
        moved = self._reach[curve.joint]
        self._shapes[moved] -= offsets[..., None] * (self._basis(curve.joint) @ curve.gains)
        for joint in list(self._offers):
            if self._reach[joint, moved].any():
                self._offers[joint] = self._offer(joint)

    def damp(self, joint: int) -> None:
        """Keep its weights nearer to zero in turns that no pose has, or in the end give it up."""
        self._damping[joint] *= 3
        self._offers[joint] = self._offer(joint)
        if self._damping[joint] > _MOST_DAMPING:
            del self._offers[joint]

    def penalty(self) -> Floats:
        """(chosen, chosen) what the damping adds to the products of their weights."""
        joints = np.array([curve.joint for curve in self.chosen], np.int64)
        gains = np.reshape([curve.gains for curve in self.chosen], (-1, TERMS))
        products: Floats = gains @ self._any_turn @ gains.T * self._damping[joints]
        return np.where(joints[:, None] == joints, products, 0)

    def _basis(self, joint: int) -> Floats:
        basis: Floats = self._poses.terms[joint] * np.sqrt(self._poses.sizes[joint])[:, None]
        return basis

    def _offer(self, joint: int) -> tuple[float, Curve, Floats]:
        rows, basis = self._reach[joint], self._basis(joint)
        mass = self._poses.sizes[joint].sum() / self._poses.importance.sum()
        normal = basis.T @ basis + mass * self._damping[joint] * self._any_turn
        pulls = (self._shapes[rows].reshape(-1, len(basis)) @ basis.astype(np.float32)).astype(
            float
        )
        spread = pulls.T * self._counts[rows].repeat(3) @ pulls
        root = np.linalg.inv(np.linalg.cholesky(normal))
        ideal = root.T @ np.linalg.eigh(root @ spread @ root.T)[1][:, -1]
        best = 0.0, Curve(joint, ideal), pulls
        for gains in (_not_negative(basis, normal, sign * ideal) for sign in (1, -1)):
            weights = self._poses.terms[joint] @ gains
            if weights[self._poses.judged].min() > -_MOST_BELOW_ZERO * weights.max():
                curve = Curve(joint, unit := gains / (_HEADROOM * weights.max()))
                size = unit @ normal @ unit
                if (gain := float(unit @ spread @ unit / size)) > best[0]:
                    best = gain, curve, (pulls @ unit).reshape(-1, 3) / size
        return best


def _not_negative(basis: Floats, normal: Floats, ideal: Floats) -> Floats:
    """The gains nearest to `ideal` whose weights are hardly ever below zero."""
    gains, held = ideal, np.zeros(len(basis), bool)
    for _ in range(6):
        held |= basis @ gains < 0
        gains = np.linalg.solve(normal + _STIFFNESS * basis[held].T @ basis[held], normal @ ideal)
    return gains
