"""One helper's motion in bind space, and its fit to the moments of an error."""

from functools import cache
from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats, Integers
from versors.doctor.fitting import formulas
from versors.engine.kinds import VECTOR, Kind
from versors.engine.rowwise import Rowwise
from versors.rig.rules.terms import TERMS

_RIDGE = 2e-5  # on the gains, so that turns that no pose tried move nothing
_THICKNESS = 1e-3  # keeps the fit well posed on points in a plane
_EYE = np.eye(3)
_MATRIX = Kind((3, 3))
_PACKED = formulas.UNKNOWNS * (formulas.UNKNOWNS + 1) // 2
_FIT = {"values": Kind((6,)), "axes": _MATRIX, "wanted": _MATRIX}
_misfit = Rowwise(formulas.misfit, (), **_FIT)
_linearised = Rowwise(formulas.linearised, (_PACKED + formulas.UNKNOWNS + 1,), **_FIT)
_displacement = Rowwise(
    formulas.displacement, (3, 4), values=Kind((9,)), frame=_MATRIX, pivot=VECTOR
)


class Moments(NamedTuple):
    """With u a point's weight, p the point as (x, y, z, 1) and e its error seen from the host."""

    errors: Floats  # (poses, 3, 4) the sum of u e p, times the pose's importance
    points: Floats  # (4, 4) the sum of u u p p


class Motion(NamedTuple):
    """Scales along the columns of `frame` (3, 3), turns and shifts, all about `pivot` (3,).

    `gains` (terms, 9) give the shift, the turn as the x, y and z of a quaternion whose w is 1, and
    the scale less 1, all in `frame`.
    """

    pivot: Floats
    frame: Floats
    gains: Floats
    radius: float = 0.0  # the root mean square distance of its points

    def displacements(self, terms: Floats) -> Floats:
        """(poses, 3, 4) the helper's skinning matrix in its host's, less the identity."""
        return _displacement("raise", terms @ self.gains, self.frame, self.pivot)


class MotionFit:
    """For one source's `terms` (poses, terms), and one host's `importance` (poses,)."""

    def __init__(self, terms: Floats, importance: Floats, scales: bool) -> None:
        self.terms, self._importance = terms, importance
        self._share = importance / importance.sum()
        # The frame is the same in every pose: its term is 1.
        basis = np.column_stack([terms, np.ones(len(terms))]).T
        first, second = _upper(TERMS + 1)
        self._products = basis[first] * basis[second] * self._share
        weighted = terms.T * self._share
        gram = weighted @ terms + _RIDGE * np.eye(TERMS)
        self._regression = np.linalg.inv(gram) @ (terms.T / importance.sum())
        self._layout = _layout(scales)

    def step(self, motion: Motion | None, moments: Moments) -> Motion:
        """One Gauss-Newton step on the turn, the scale and the frame; the best pivot and shift.

        About the points' centre the shift is independent of the rest, and a linear regression.
        """
        errors, points = moments
        mass = float(points[3, 3])
        if motion and mass < 1e-12:  # it has lost all its points
            return motion
        pivot = points[3, :3] / mass
        spread = points[:3, :3] - pivot[:, None] * points[3, :3]
        size = float(spread.trace())
        centred = errors.reshape(-1, 4) @ np.concatenate([_EYE, -pivot[None]])
        if not motion:
            motion = Motion(pivot, self._main_axes(centred, spread), np.zeros((TERMS, 9)))
        root = np.linalg.cholesky(spread / size + _THICKNESS * _EYE)
        moved = (centred @ (np.linalg.inv(root).T / size)).reshape(-1, 3, 3)
        wanted = (moved / self._importance[:, None, None] + root).mT.reshape(-1, 3)
        frame, gains = self._descended(motion.frame, motion.gains[:, 3:], root.T, wanted)
        shift = self._regression @ errors[..., 3] @ (frame / mass)
        return Motion(pivot, frame, np.concatenate([shift, gains], axis=1), (size / mass) ** 0.5)

    def _main_axes(self, centred: Floats, spread: Floats) -> Floats:
        """Those along which the error stretches most."""
        wanted = (centred @ np.linalg.inv(spread + 0.05 * spread.trace() * _EYE)).reshape(-1, 3, 3)
        stretch = ((wanted + wanted.mT) / np.sqrt(self._importance)[:, None, None]).reshape(-1, 3)
        axes: Floats = np.linalg.eigh(stretch.T @ stretch)[1]
        axes[:, 0] *= np.sign(np.linalg.det(axes))
        return axes

    def _descended(
        self, frame: Floats, gains: Floats, axes: Floats, wanted: Floats
    ) -> tuple[Floats, Floats]:
        def arguments(frame: Floats, gains: Floats) -> tuple[Floats, Floats, Floats]:
            return self.terms @ gains, axes @ frame, (wanted @ frame).reshape(-1, 3, 3)

        normal, slope, free, ridge = self._layout
        sums = (self._products @ _linearised("raise", *arguments(frame, gains))).ravel()
        start = np.concatenate([gains.ravel(), np.zeros(3)])
        before, step = sums[-1] + _RIDGE * (start @ start), np.zeros(len(start))
        step[free] = np.linalg.solve(sums[normal] + ridge, sums[slope] - _RIDGE * start[free])
        for length in (1, 0.4, 0.1):
            tried = start + length * step
            flat = tried[:-3]
            found = frame @ quat.to_matrix(quat.from_rotvec(tried[-3:])), flat.reshape(gains.shape)
            if self._share @ _misfit("raise", *arguments(*found)) + _RIDGE * (flat @ flat) < before:
                return found
        return frame, gains


@cache
def _upper(size: int) -> tuple[Integers, ...]:
    return np.triu_indices(size)


def packed_places(size: int) -> Integers:
    """(size, size) each entry's place in the upper triangle of a symmetric matrix."""
    places = np.zeros((size, size), np.int64)
    places[_upper(size)] = np.arange(size * (size + 1) // 2)
    return np.maximum(places, places.T)


@cache
def _layout(scales: bool) -> tuple[Integers, Integers, Integers, Floats]:
    """Where the normal matrix and the slope are among the sums, which unknowns are free, and the
    ridge. The unknowns are the gains (terms, 6), and then a small turn of the frame."""
    term = np.append(np.repeat(np.arange(TERMS), 6), [TERMS] * 3)
    value = np.append(np.tile(np.arange(6), TERMS), [6, 7, 8])
    free = np.flatnonzero((value < 3) | scales)
    term, value, width = term[free], value[free], _PACKED + formulas.UNKNOWNS + 1
    products, values = packed_places(TERMS + 1), packed_places(formulas.UNKNOWNS)
    normal = products[term[:, None], term] * width + values[value[:, None], value]
    return normal, products[term, TERMS] * width + _PACKED + value, free, _RIDGE * np.eye(len(free))
