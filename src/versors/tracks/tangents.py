"""The rate at each knot of a smooth track.

Changes are (segments, objects, 3): displacements, or rotation vectors in the moving frame, which
are the same seen from either end of their segment. Rates are (knots, objects, 3), per second.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats
from versors.engine.cpu.kernel import fork_lock
from versors.engine.rowwise import Rowwise
from versors.errors import InvalidInputError
from versors.tracks.timeline import Timeline

_BANDS = 5  # on each side of the diagonal, for 3x3 blocks that couple neighbouring knots
_MAX_ITERATIONS = 100


class Tangents:
    """`closed` (objects,) says whose last knot is their first again, in a loop."""

    def __init__(self, timeline: Timeline, changes: Floats, closed: NDArray[np.bool_]) -> None:
        self._seconds = timeline.seconds[:, None, None]
        self._closed, self._size = closed, float(np.abs(changes).max(initial=0))
        self._before, self._after = _either_side(changes / self._seconds)
        self._earlier, self._later = _either_side(self._seconds)
        left, right = _either_side(np.repeat(timeline.moving[:, None], len(closed), axis=1))
        left[0] &= closed
        right[-1] &= closed
        self._free = (left & right)[..., None]
        # An end, of the track or at a break, keeps the mean rate of its one segment.
        self._at_ends = self._before * left[..., None] + self._after * right[..., None]

    def _parabolic(self) -> Floats:
        """The slope of the parabola through each knot and its two neighbours."""
        weighted = self._before * self._later + self._after * self._earlier
        rates: Floats = np.where(
            self._free, weighted / (self._earlier + self._later), self._at_ends
        )
        return rates

    def limited(self) -> Floats:
        """Parabolic, but at most three times the slower side's rate, less as the sides disagree.

        So a segment along one axis never overshoots, and a hold or a reversal has rate zero.
        """
        rates = self._parabolic()
        before, after, speed = (_length(v) for v in (self._before, self._after, rates))
        bisector = _length(self._before * after + self._after * before)
        cap = 1.5 * bisector / np.maximum(np.maximum(before, after), 1e-300)
        too_fast = self._free & (speed > cap)
        rates *= np.divide(cap, speed, out=np.ones_like(speed), where=too_fast)
        return rates

    def continuous(self, end_accelerations: Rowwise, change: Floats, *more: Floats) -> Floats:
        """The rates that make the acceleration continuous, by Newton's method.

        `end_accelerations(change, leaving, arriving, *more)` gives those at both ends of each
        segment (..., 6). It takes a segment to last one unit of time.
        """
        with fork_lock:
            from scipy.linalg.lapack import dgbtrf, dgbtrs

        def accelerations(leaving: Floats, arriving: Floats) -> Floats:
            return end_accelerations("nan", change, leaving, arriving, *more)

        rates, seconds = self._parabolic(), self._seconds
        span = self._earlier * self._later / (self._earlier + self._later)
        error = previous = np.inf
        for _ in range(_MAX_ITERATIONS):
            slopes = rates[:-1] * seconds, rates[1:] * seconds
            ends = accelerations(*slopes)
            if not error < 0.25 * previous:  # the factors are reused while they work well
                perturbations = 1e-6 * (self._size or 1) * np.eye(6)[:, None, None]
                perturbed = accelerations(
                    slopes[0] + perturbations[..., :3], slopes[1] + perturbations[..., 3:]
                )
                band = self._band((perturbed - ends) / (perturbations.max() * seconds), span)
                factors, pivots, _ = dgbtrf(band, _BANDS, _BANDS, overwrite_ab=True)
            before, after = _either_side(ends / seconds**2)
            jumps = (before[..., 3:] - after[..., :3]) * span * self._free
            solved, _ = dgbtrs(factors, _BANDS, _BANDS, jumps.swapaxes(0, 1).ravel(), pivots)
            step = solved.reshape(-1, len(rates), 3).swapaxes(0, 1)
            rates -= step
            rates[0, self._closed] = rates[-1, self._closed] = (rates[0] + rates[-1])[
                self._closed
            ] / 2
            previous, error = error, float(np.abs(step * span).max())
            if error <= 1e-11 * self._size:
                return rates
            if not error < 1e6 * self._size:
                break
        raise InvalidInputError(
            'the keys turn too far and too unevenly for a spline; add keys, or use method="squad"'
        )

    def _band(self, jacobian: Floats, span: Floats) -> Floats:
        """LAPACK's banded form of the Jacobian, an object at a time.

        `jacobian` (6, segments, objects, 6) has each end acceleration by each end rate.
        """
        knots, objects, _ = self._free.shape
        band = np.zeros((objects, knots, 3, 3 * _BANDS + 1))
        columns, weight = band.swapaxes(0, 1), span * self._free
        for k in range(3):
            by_leaving, by_arriving, top = jacobian[k], jacobian[3 + k], 2 * _BANDS - k
            own = _either_side(by_arriving[..., 3:])[0] - _either_side(by_leaving[..., :3])[1]
            columns[:, :, k, top : top + 3] = np.where(self._free, own * span, np.eye(3)[k])
            columns[:-1, :, k, top + 3 : top + 6] = by_leaving[..., 3:] * weight[1:]
            columns[1:, :, k, top - 3 : top] = -by_arriving[..., :3] * weight[:-1]
        return band.reshape(-1, band.shape[-1]).T


def _either_side(per_segment: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each knot, the segment before it and the one after, wrapping round at the ends."""
    return np.concatenate([per_segment[-1:], per_segment]), np.concatenate(
        [per_segment, per_segment[:1]]
    )


def _length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]  # type: ignore[no-any-return]
