"""Some of a body's points, with the best weights for the helpers that they have so far."""

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.doctor.survey import Survey
from versors.doctor.vrm.linkages import Linkage, skinning_matrices
from versors.doctor.vrm.sites import Site
from versors.doctor.vrm.training import Training
from versors.doctor.vrm.weights import EMPTY, WeightFit
from versors.skinning.cpu.packing import by_weight
from versors.skinning.skin import Skin

MOST_POINTS = 4000
_POINTS_SCORED = 120


class Patch:
    """A point may use its own joints, and the helpers of sites that it has weight on both sides
    of. So none follows a joint anew.

    `locked` (points, influences) is the weight that stays where it is. The rest is fitted, into
    `slots` influences.
    """

    def __init__(
        self,
        survey: Survey,
        body: int,
        points: Integers,
        locked: Floats,
        training: Training,
        slots: int,
    ) -> None:
        whole, self._indices, self._scales = survey.bodies[body], points, training.scales
        self._points, self._joints, self._locked = (
            whole.points[points],
            whole.joints[points],
            locked,
        )
        self._free = 1 - locked.sum(axis=1, keepdims=True)
        self._copies = whole.copies[points] * self._free[:, 0] ** 2
        matrices = whole.matrices(training.worlds)
        self._matrices = [matrices[:, :, :3]]
        self._targets = survey.point_targets(body, points, matrices)

        wanted, some = self._targets.copy(), np.flatnonzero(locked.any(axis=1))
        if len(some):
            held = Skin(self._points[some], self._joints[some], locked[some])
            wanted[:, some] -= held.deform(matrices, "lbs").positions * (1 - self._free[some])
        self._fit = WeightFit(self._points, wanted / self._free * self._scales, slots)
        self._fit.add_columns(self._matrices[0].swapaxes(0, 1) * self._scales)
        usable = np.where(whole.weights[points] > locked, self._joints, EMPTY)
        self._reach = {
            joint: np.flatnonzero((usable == joint).any(axis=1))
            for joint in np.unique(usable[usable != EMPTY]).tolist()
        }
        self._solution = self._fit.empty(len(points))
        for _ in range(2):
            self._refit(np.ones(len(points), bool))

    def error(self, site: Site) -> float:
        """The sum of the mean squared errors of the vertices that a site reaches."""
        return float((self._solution.errors * self._copies) @ site.reach[self._indices])

    def gains(self, site: Site, linkages: Linkage) -> Floats:
        """How much of that each of a batch of linkages would take away, judged on a sample."""
        reach = np.flatnonzero(site.reach[self._indices])
        shares = np.cumsum(self._solution.errors[reach] * self._copies[reach])
        if not len(reach) or not shares[-1]:
            return np.zeros(len(linkages.settings))
        marks = (np.arange(_POINTS_SCORED) + 0.5) * (shares[-1] / _POINTS_SCORED)
        points, counts = np.unique(reach[np.searchsorted(shares, marks)], return_counts=True)
        matrices = skinning_matrices(linkages, site) * self._scales
        left = self._fit.gains(self._solution, points, matrices) / self._solution.errors[points]
        return np.asarray((1 - left) @ counts * (shares[-1] / _POINTS_SCORED))

    def add(self, site: Site, linkage: Linkage) -> None:
        matrices = skinning_matrices(linkage, site)
        (column,) = self._fit.add_columns(matrices[None] * self._scales)
        self._matrices.append(matrices[:, None])
        self._reach[column] = np.flatnonzero(site.reach[self._indices])
        self._fit.offer(self._solution, self._reach[column], column)
        self._refit(site.reach[self._indices])

    def influences(self) -> tuple[Integers, Floats]:
        """Helpers are numbered on from the body's joints, in the order they were added."""
        columns, weights = self._solution.columns, self._solution.weights
        shares = weights * self._free / weights.sum(axis=1, keepdims=True)
        joints = np.hstack([np.where(columns == EMPTY, 0, columns), self._joints])
        joints, relative = by_weight(joints, np.hstack([shares, self._locked]))
        return np.maximum(joints, 0), relative / relative.sum(axis=1, keepdims=True)

    def worst_error(self) -> float:
        rows = np.concatenate(self._matrices, axis=1)
        last = np.broadcast_to([0.0, 0, 0, 1], (*rows.shape[:2], 1, 4))
        skin = Skin(self._points, *self.influences())
        gaps = skin.deform(np.concatenate([rows, last], axis=2), "lbs").positions - self._targets
        return float(np.sqrt(np.einsum("pvi,pvi->pv", gaps, gaps).max()))

    def _refit(self, chosen: NDArray[np.bool_]) -> None:
        for column, reach in self._reach.items():
            self._fit.offer(self._solution, reach[chosen[reach]], column)
