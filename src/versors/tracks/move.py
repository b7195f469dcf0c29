"""A track's path, timed to keep limits on speed and acceleration."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats, Frame
from versors.errors import InvalidInputError
from versors.immutable import Immutable, locked
from versors.tracks.speed_profile import junction_factors, time_optimal_profile
from versors.tracks.timeline import Segments
from versors.tracks.track import PoseTrack, RotationTrack, fitted

_CELLS, _CHECKS_PER_CELL = 16_384, 5
_MARGIN = 1.0002  # for what happens between the points that are checked


class Move(Immutable):
    """The path of a track, from rest to rest, in nearly the least time that keeps the limits.

    It stops at corners, which "squad" and "spline" tracks pass through, and does not wait at holds.
    The track's own times only shape the path. The limits apply to the lengths of the vectors, and
    None is no limit. Jerk is not limited. Call it to sample it. It is immutable, and `replace`
    makes a changed copy.

    Args:
        track: of one object, with two keys or more, no breaks, and any method but "step".
        max_speed: in the unit of the positions per second. A `RotationTrack` ignores it.
        max_acceleration: in that unit per second squared. A `RotationTrack` ignores it.
        max_angular_speed: in radians per second.
        max_angular_acceleration: in radians per second squared.

    Attributes:
        duration: the length of the move in seconds. It starts at 0.
        key_times: the seconds (keys,) at which each of the track's keys is passed.

    Raises:
        InvalidInputError: the track is not as above, a limit is not above zero, or no limit applies
            to some part of the motion.

    Examples:
        >>> from versors import Move, PoseTrack, quat
        >>> line = PoseTrack([0, 1], [[0, 0, 0], [10, 0, 0]], quat.identity(2))
        >>> move = Move(line, max_speed=2, max_acceleration=1)
        >>> round(move.duration, 1)  # 2 s to speed up, 3 s at full speed, 2 s to stop
        7.0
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
        timeline, self._rotation_segments, self._position_segments = fitted(track)
        if track.rotations.ndim != 2 or len(track.times) < 2 or not timeline.moving.all():
            raise InvalidInputError(
                "a move needs a track of one object, with two keys or more and no break or step"
            )
        self._timeline = timeline.in_seconds()
        limits = [
            (
                self._rotation_segments,
                _limit(max_angular_speed, "max_angular_speed"),
                _limit(max_angular_acceleration, "max_angular_acceleration"),
            )
        ]
        if self._position_segments:
            limits.append(
                (
                    self._position_segments,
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
        tangents = np.array([self._along(segments, points, 1) for segments, _, _ in limits])
        second_derivatives = np.array(
            [self._along(segments, points, 2) for segments, _, _ in limits]
        )
        speeds, accelerations = (
            np.array([limit[k] for limit in limits])[:, None, None, None] for k in (1, 2)
        )

        widths = self._ends - self._starts
        moves = tangents.any(axis=(0, 1, 3))
        limited = (tangents / speeds).any(axis=(0, 1, 3)) | (tangents / accelerations).any(
            axis=(0, 1, 3)
        )
        if (moves & ~limited).any():
            key = np.argmax(moves & ~limited) // cells
            raise InvalidInputError(
                f"none of the limits given applies to the motion after key {key}"
            )
        first, last = time_optimal_profile(
            tangents / speeds,
            tangents / accelerations,
            second_derivatives / accelerations,
            widths,
            junction_factors(tangents, cells),
        )
        self._du, self._ddu = np.sqrt(first), (last - first) / (2 * widths)
        seconds = np.where(moves, 2 * widths / np.maximum(self._du + np.sqrt(last), 1e-300), 0)
        self._du[~moves] = self._ddu[~moves] = 0
        self._times = np.append(0, np.cumsum(seconds))
        self.duration = float(self._times[-1])
        self.key_times: Floats = locked(self._times[::cells].copy())
        self._arguments = {
            "track": track,
            "max_speed": max_speed,
            "max_acceleration": max_acceleration,
            "max_angular_speed": max_angular_speed,
            "max_angular_acceleration": max_angular_acceleration,
        }

    def replace(self, **changes: Any) -> Self:
        """Make a move with some of the constructor's arguments changed.

        Args:
            **changes: new values, by the names of those arguments.

        Returns:
            A new move, timed again.

        Raises:
            InvalidInputError: a name is unknown, or the constructor refuses the values.

        Examples:
            >>> from versors import Move, PoseTrack, quat
            >>> line = PoseTrack([0, 1], [[0, 0, 0], [10, 0, 0]], quat.identity(2))
            >>> move = Move(line, max_speed=2, max_acceleration=1)
            >>> round(move.replace(max_speed=1).duration, 1)
            11.0
        """
        return self._replaced(changes, **self._arguments)

    def __repr__(self) -> str:
        return f"<Move of {self.duration:g} s through {len(self.key_times)} keys>"

    def __call__(self, t: ArrayLike) -> Any:
        """Sample the move. The ends are held before 0 and after `duration`.

        Args:
            t: seconds or `timedelta64` from the start, of any shape.

        Returns:
            What the track gives, which is unit quaternions `(*t.shape, 4)` or, for a `PoseTrack`,
                positions `(*t.shape, 3)` and those quaternions.

        Raises:
            InvalidInputError: a time is not finite.

        Examples:
            >>> from versors import Move, PoseTrack, quat
            >>> line = PoseTrack([0, 1], [[0, 0, 0], [10, 0, 0]], quat.identity(2))
            >>> move = Move(line, max_speed=2, max_acceleration=1)
            >>> positions, rotations = move([0, 1, 2, move.duration])
            >>> positions[:, 0].round(2)
            array([ 0. ,  0.5,  2. , 10. ])
        """
        u, _, _ = self._progress(t)
        rotations = self._timeline.sample(self._rotation_segments, u)
        return (
            (self._timeline.sample(self._position_segments, u), rotations)
            if self._position_segments
            else rotations
        )

    def velocity(self, t: ArrayLike) -> Floats:
        """The velocity, which is zero outside the move and for a `RotationTrack`.

        Args:
            t: seconds or `timedelta64` from the start, of any shape.

        Returns:
            World vectors `(*t.shape, 3)`, in the unit of the positions per second.

        Raises:
            InvalidInputError: a time is not finite.

        Examples:
            >>> from versors import Move, PoseTrack, quat
            >>> line = PoseTrack([0, 1], [[0, 0, 0], [10, 0, 0]], quat.identity(2))
            >>> move = Move(line, max_speed=2, max_acceleration=1)
            >>> move.velocity([0, 1, 3.5, 6])[:, 0].round(1)
            array([0., 1., 2., 1.])
        """
        return self._rate(self._position_segments, t, 1)

    def acceleration(self, t: ArrayLike) -> Floats:
        """The acceleration, which is zero outside the move and for a `RotationTrack`.

        Args:
            t: seconds or `timedelta64` from the start, of any shape.

        Returns:
            World vectors `(*t.shape, 3)`, in the unit of the positions per second squared.

        Raises:
            InvalidInputError: a time is not finite.

        Examples:
            >>> from versors import Move, PoseTrack, quat
            >>> line = PoseTrack([0, 1], [[0, 0, 0], [10, 0, 0]], quat.identity(2))
            >>> move = Move(line, max_speed=2, max_acceleration=1)
            >>> move.acceleration([1, 3.5, 6])[:, 0].round(2)
            array([ 1.,  0., -1.])
        """
        return self._rate(self._position_segments, t, 2)

    def angular_velocity(self, t: ArrayLike, *, frame: Frame = "local") -> Floats:
        """The angular velocity, which is zero outside the move.

        Args:
            t: seconds or `timedelta64` from the start, of any shape.
            frame: "local" for the moving frame, as a gyroscope measures, or "world".

        Returns:
            Radians per second `(*t.shape, 3)`.

        Raises:
            InvalidInputError: a time is not finite.

        Examples:
            >>> from versors import Move, RotationTrack, quat
            >>> pan = RotationTrack([0, 1], quat.from_axis_angle([0, 0, 1], [0, 2]))
            >>> move = Move(pan, max_angular_speed=0.5, max_angular_acceleration=1)
            >>> move.angular_velocity(move.duration / 2).round(2)
            array([0. , 0. , 0.5])
        """
        return self._rate(self._rotation_segments, t, 1, frame)

    def angular_acceleration(self, t: ArrayLike, *, frame: Frame = "local") -> Floats:
        """The angular acceleration, which is zero outside the move.

        Args:
            t: seconds or `timedelta64` from the start, of any shape.
            frame: "local" for the moving frame, as a gyroscope measures, or "world".

        Returns:
            Radians per second squared `(*t.shape, 3)`.

        Raises:
            InvalidInputError: a time is not finite.

        Examples:
            >>> from versors import Move, RotationTrack, quat
            >>> pan = RotationTrack([0, 1], quat.from_axis_angle([0, 0, 1], [0, 2]))
            >>> move = Move(pan, max_angular_speed=0.5, max_angular_acceleration=1)
            >>> move.angular_acceleration(0.25).round(2)
            array([0., 0., 1.])
        """
        return self._rate(self._rotation_segments, t, 2, frame)

    def _along(self, segments: Segments, u: Floats, order: int, frame: str = "local") -> Floats:
        return self._timeline.sample(segments, u, order, frame).astype(np.float64, copy=False)

    def _progress(self, t: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The track's time u at `t`, then du/dt and d2u/dt2."""
        given = checks.finite_floats(checks.as_seconds(t, "t", (...,)), "t", (...,), np.float64)
        cell = np.searchsorted(self._times[1:-1], given, "right")
        during = (given >= 0) & (given < self.duration)
        elapsed = given.clip(0, self.duration) - self._times[cell]
        du, ddu = self._du[cell], self._ddu[cell]
        u = np.minimum(self._starts[cell] + elapsed * (du + ddu * elapsed / 2), self._ends[cell])
        return u, (du + ddu * elapsed) * during, ddu * during

    def _rate(
        self, segments: Segments | None, t: ArrayLike, order: int, frame: str = "local"
    ) -> Floats:
        u, du, ddu = self._progress(t)
        if segments is None:
            return np.zeros((*u.shape, 3), self._rotation_segments.rows.dtype)
        rate = self._along(segments, u, 1, frame) * (du if order == 1 else ddu)[..., None]
        if order == 2:
            rate += self._along(segments, u, 2, frame) * (du * du)[..., None]
        return rate.astype(segments.rows.dtype, copy=False)


def _limit(value: float | None, name: str) -> float:
    given = checks.as_floats(math.inf if value is None else value, name, (), np.float64)
    checks.require(given > 0, given, name, "above zero")
    return float(given) / _MARGIN
