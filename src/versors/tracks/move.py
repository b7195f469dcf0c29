"""Timing a path so that it keeps limits on speed and acceleration.

The path is cut into cells along its own time u. Within a cell, x = (du/dt)^2 changes evenly with
u, so the acceleration p' du2/dt2 + p'' x is linear in the x at the cell's two ends. A pass forward
and a pass backward then find nearly the largest x that keeps every limit.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats, Frame
from versors.errors import InvalidInputError
from versors.tracks.timeline import Segments
from versors.tracks.track import PoseTrack, RotationTrack

_CELLS, _CHECKS_PER_CELL = 16_384, 5
_MARGIN = 1.0002  # for what happens between the points that are checked


class Move:
    """The path of a track, from rest to rest, in nearly the least time that keeps the limits.

    It stops at corners, which "squad" and "spline" tracks do not have, and does not wait at holds.
    The track's own times only shape the path. Times are seconds from 0 to `duration`.

    Args:
        track: of one object, with no breaks.
        max_speed, max_acceleration: on the lengths of these vectors; None for no limit.
        max_angular_speed, max_angular_acceleration: likewise, in radians.

    Attributes:
        duration: in seconds.
        key_times: when each of the track's keys is passed.
    """

    def __init__(
        self,
        track: PoseTrack | RotationTrack,
        *,
        max_speed: float | None = None,
        max_acceleration: float | None = None,
        max_angular_speed: float | None = None,
        max_angular_acceleration: float | None = None,
    ) -> None:
        if not isinstance(track, PoseTrack | RotationTrack):
            raise InvalidInputError(
                f"track must be a PoseTrack or RotationTrack, got {type(track).__name__}"
            )
        if track.rotations.ndim != 2 or len(track.times) < 2 or not track._timeline.live.all():
            raise InvalidInputError(
                "a move needs a track of one object, with two keys or more and no break or step"
            )
        self._timeline, self._turning = track._timeline.in_seconds(), track._turning
        self._moving = track._moving if isinstance(track, PoseTrack) else None
        limits = [
            (
                self._turning,
                _limit(max_angular_speed, "max_angular_speed"),
                _limit(max_angular_acceleration, "max_angular_acceleration"),
            )
        ]
        if self._moving:
            limits.append(
                (
                    self._moving,
                    _limit(max_speed, "max_speed"),
                    _limit(max_acceleration, "max_acceleration"),
                )
            )

        keys = self._timeline.clock.ticks
        cells = min(max(_CELLS // (len(keys) - 1), 32), 1024)
        grid = keys[:-1, None] + np.diff(keys)[:, None] * np.linspace(0, 1, cells + 1)
        grid[:, -1] = np.nextafter(keys[1:], -np.inf)  # still in its own segment
        self._starts, self._ends = grid[:, :-1].ravel(), grid[:, 1:].ravel()
        points = np.linspace(self._starts, self._ends, _CHECKS_PER_CELL)
        slopes = np.array([self._along(segments, points, 1) for segments, _, _ in limits])
        bends = np.array([self._along(segments, points, 2) for segments, _, _ in limits])
        speeds, accelerations = (
            np.array([limit[k] for limit in limits])[:, None, None, None] for k in (1, 2)
        )

        widths = self._ends - self._starts
        moves = slopes.any(axis=(0, 1, 3))
        limited = (slopes / speeds).any(axis=(0, 1, 3)) | (slopes / accelerations).any(
            axis=(0, 1, 3)
        )
        if (moves & ~limited).any():
            key = np.argmax(moves & ~limited) // cells
            raise InvalidInputError(
                f"none of the limits given applies to the motion after key {key}"
            )
        first, last = _fastest(
            slopes / speeds,
            slopes / accelerations,
            bends / accelerations,
            widths,
            _carries(slopes, cells),
        )
        self._pace, self._push = np.sqrt(first), (last - first) / (2 * widths)
        seconds = np.where(moves, 2 * widths / np.maximum(self._pace + np.sqrt(last), 1e-300), 0)
        self._pace[~moves] = self._push[~moves] = 0
        self._times = np.append(0, np.cumsum(seconds))
        self.duration = float(self._times[-1])
        self.key_times: Floats = self._times[::cells].copy()

    def __repr__(self) -> str:
        return f"<Move of {self.duration:g} s through {len(self.key_times)} keys>"

    def __call__(self, t: ArrayLike) -> Any:
        """What the track gives: rotations, or positions and rotations. The ends are held."""
        u, _, _ = self._progress(t)
        rotations = self._timeline.sample(self._turning, u)
        return (self._timeline.sample(self._moving, u), rotations) if self._moving else rotations

    def velocity(self, t: ArrayLike) -> Floats:
        return self._rate(self._moving, t, 1)

    def acceleration(self, t: ArrayLike) -> Floats:
        return self._rate(self._moving, t, 2)

    def angular_velocity(self, t: ArrayLike, *, frame: Frame = "local") -> Floats:
        return self._rate(self._turning, t, 1, frame)

    def angular_acceleration(self, t: ArrayLike, *, frame: Frame = "local") -> Floats:
        return self._rate(self._turning, t, 2, frame)

    def _along(self, segments: Segments, u: Floats, order: int, frame: str = "local") -> Floats:
        return self._timeline.sample(segments, u, order, frame).astype(np.float64, copy=False)

    def _progress(self, t: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The track's time u at `t`, and its first two derivatives."""
        given = arrays.finite_floats(arrays.as_seconds(t, "t", (...,)), "t", (...,), np.float64)
        cell = np.searchsorted(self._times[1:-1], given, "right")
        during = (given >= 0) & (given < self.duration)
        elapsed = given.clip(0, self.duration) - self._times[cell]
        pace, push = self._pace[cell], self._push[cell]
        u = np.minimum(self._starts[cell] + elapsed * (pace + push * elapsed / 2), self._ends[cell])
        return u, (pace + push * elapsed) * during, push * during

    def _rate(
        self, segments: Segments | None, t: ArrayLike, order: int, frame: str = "local"
    ) -> Floats:
        u, pace, push = self._progress(t)
        if segments is None:
            return np.zeros((*u.shape, 3), self._turning.rows.dtype)
        rate = self._along(segments, u, 1, frame) * (pace if order == 1 else push)[..., None]
        if order == 2:
            rate += self._along(segments, u, 2, frame) * (pace * pace)[..., None]
        return rate.astype(segments.rows.dtype, copy=False)


def _limit(value: float | None, name: str) -> float:
    given = arrays.as_floats(math.inf if value is None else value, name, (), np.float64)
    arrays.require(given > 0, given, name, "above zero")
    return float(given) / _MARGIN


def _carries(slopes: Floats, cells: int) -> Floats:
    """From each cell to the next, the factor on x that keeps the velocity; zero at a corner."""
    arriving, leaving = slopes[:, -1, cells - 1 : -1 : cells], slopes[:, 0, cells::cells]
    size = np.maximum(np.abs(slopes).max(axis=(1, 2, 3)), 1e-300)[:, None, None]
    a, b = (np.hstack(list(side / size)) for side in (arriving, leaving))
    length_a, length_b = np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1)
    smooth = np.linalg.norm(a - b, axis=1) < 1e-5
    ratio = length_a / np.maximum(length_b, 1e-300) * (length_b > 0)
    straight = np.linalg.norm(a - b * ratio[:, None], axis=1) < 1e-6 * length_a
    carries = np.ones(slopes.shape[2] - 1)
    carries[cells - 1 :: cells] = np.where(smooth, 1, np.where(straight, ratio, 0) ** 2)
    return carries


def _fastest(
    speed: Floats, slope: Floats, bend: Floats, widths: Floats, carries: Floats
) -> tuple[Floats, Floats]:
    """x at the start and end of each cell. The arrays (limits, points, cells, 3) are p' over the
    limit of speed, and p' and p'' over the limit of acceleration.

    x is first capped where it could be held steady. Each pass then needs only its upper bound.
    """
    load = np.maximum(np.vecdot(speed, speed), np.linalg.norm(bend, axis=-1)).max(axis=(0, 1))
    caps = (1 / np.maximum(load, 1e-60)).tolist()
    share = np.linspace(0, 1, _CHECKS_PER_CELL)[:, None, None]
    gain = slope / (2 * widths[:, None])
    by_first, by_last = (1 - share) * bend - gain, share * bend + gain

    def sweep(near: Floats, far: Floats, ceilings: list[float], factors: list[float]) -> Floats:
        """Each cell's far x, as large as |near x + far y| <= 1 allows, from x = 0."""
        products = np.array([np.vecdot(a, b) for a, b in ((far, far), (near, far), (near, near))])
        rows = products.reshape(3, -1, len(widths)).T
        x, reached = 0.0, []
        for row, ceiling, factor in zip(rows, ceilings, factors, strict=True):
            y = ceiling
            for ff, nf, nn in row.tolist():
                if y > x and ff * y * y + 2 * nf * x * y + nn * x * x > 1 and ff > 0:
                    root = (math.sqrt(max((nf * nf - ff * nn) * x * x + ff, 0)) - nf * x) / ff
                    y = min(y, max(root, x))
            reached.append(y)
            x = y * factor
        return np.array(reached)

    with np.errstate(divide="ignore"):
        onward = np.where(carries > 0, np.array(caps[1:]) / carries, 0)
        back = np.where(carries > 0, 1 / carries, 0)
    last = sweep(by_first, by_last, np.minimum(caps, np.append(onward, 0)).tolist(), [*carries, 0])
    first = np.append(0, last[:-1] * carries)
    first = sweep(
        by_last[:, :, ::-1], by_first[:, :, ::-1], first[::-1].tolist(), [*back[::-1], 0]
    )[::-1]
    return first, np.append(first[1:] * back, 0)
