"""Rotations and poses, keyed at uneven times."""

from __future__ import annotations

from typing import Any, Literal, Self, get_args

from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks
from versors.arrays import Floats, Frame
from versors.errors import InvalidInputError
from versors.immutable import Immutable
from versors.tracks.fitting import fit_positions, fit_rotations
from versors.tracks.timeline import Outside, Segments, Timeline

Method = Literal["step", "nlerp", "slerp", "squad", "spline"]
"""How a track interpolates its rotations; see `RotationTrack`."""

Path = Literal["line", "spline", "screw"]
"""How a track interpolates its positions; see `PoseTrack`."""


class Track(Immutable):
    """What `RotationTrack` and `PoseTrack` have in common."""

    def __init__(
        self,
        times: ArrayLike,
        rotations: ArrayLike,
        method: Method = "slerp",
        *,
        breaks: ArrayLike | None = None,
        outside: Outside = "clamp",
        turns: ArrayLike | None = None,
        axis: ArrayLike | None = None,
    ) -> None:
        checks.one_of(method, "method", get_args(Method))
        self.method = method
        self._timeline = Timeline(times, breaks, outside, steps=method == "step")
        self.times: NDArray[Any] = self._timeline.clock.times
        self.rotations = self._keys(rotations, "rotations", 4)
        checks.require_rotations(self.rotations, "rotations")
        self._rotation_segments = fit_rotations(self._timeline, self.rotations, method, turns, axis)
        self._options: dict[str, Any] = {"outside": outside}
        for name, value in (("breaks", breaks), ("turns", turns), ("axis", axis)):
            if value is not None:
                value = checks.as_array(value, name, (...,), "fiubmM", "numbers or times").copy()
            self._options[name] = value

    def replace(self, **changes: Any) -> Self:
        """Make a copy with some of the constructor's arguments changed.

        Args:
            **changes: new values, by the names of those arguments.

        Returns:
            A new track, checked and fitted again.

        Raises:
            InvalidInputError: a name is unknown, or the constructor refuses the values.

        Examples:
            >>> from versors import RotationTrack, quat
            >>> track = RotationTrack([0, 1], quat.from_axis_angle([0, 0, 1], [0, 0.5]))
            >>> print(quat.angle(track.replace(outside="extrapolate")(3)).round(3))
            1.5
        """
        return self._replaced(changes, **self._options)

    def __repr__(self) -> str:
        span = f"{len(self.times)} keys from {self.times[0]} to {self.times[-1]}"
        return f"<{type(self).__name__} by {self.method}, {span}>"

    def angular_velocity(self, t: ArrayLike, *, frame: Frame = "local") -> Floats:
        """The exact angular velocity.

        At a key, it is that of the segment that starts there or, at the last key, that ends there.

        Args:
            t: times of any shape and order: `datetime64` if the keys are, and otherwise seconds or
                `timedelta64`.
            frame: "local" for the moving frame, as a gyroscope measures, or "world".

        Returns:
            Radians per second `(*t.shape, ..., 3)`.

        Raises:
            InvalidInputError: a time is not finite, has the wrong type, or `outside` refuses it.

        Examples:
            >>> from versors import RotationTrack, quat
            >>> track = RotationTrack([0, 2], quat.from_axis_angle([0, 0, 1], [0, 1]))
            >>> track.angular_velocity([1, 3]).round(3)  # at rest after the last key
            array([[0. , 0. , 0.5],
                   [0. , 0. , 0. ]])
        """
        return self._timeline.sample(self._rotation_segments, t, 1, frame)

    def angular_acceleration(self, t: ArrayLike, *, frame: Frame = "local") -> Floats:
        """The exact angular acceleration.

        At a key, it is that of the segment that starts there or, at the last key, that ends there.

        Args:
            t: times of any shape and order: `datetime64` if the keys are, and otherwise seconds or
                `timedelta64`.
            frame: "local" for the moving frame, as a gyroscope measures, or "world".

        Returns:
            Radians per second squared `(*t.shape, ..., 3)`.

        Raises:
            InvalidInputError: a time is not finite, has the wrong type, or `outside` refuses it.

        Examples:
            >>> from versors import RotationTrack, quat
            >>> there_and_back = quat.from_axis_angle([0, 0, 1], [0, 1, 0])
            >>> RotationTrack([0, 1, 2], there_and_back, "spline").angular_acceleration(1).round(3)
            array([ 0.,  0., -4.])
        """
        return self._timeline.sample(self._rotation_segments, t, 2, frame)

    def _keys(self, value: ArrayLike, name: str, size: int) -> Floats:
        given = checks.as_floats(value, name, (..., size))
        if given.ndim < 2 or len(given) != len(self.times):
            raise InvalidInputError(
                f"{name} must have shape ({len(self.times)}, ..., {size}), got {given.shape}"
            )
        return arrays.frozen(given)


class RotationTrack(Track):
    """The rotation of one object over time, or of many objects with the same key times.

    Call it to sample it. It is immutable, and `replace` makes a changed copy.

    Args:
        times: (keys,) rising seconds, or exact `datetime64` or `timedelta64`.
        rotations: (keys, ..., 4). Their signs and norms do not matter.
        method: "step", "nlerp", "slerp", "squad" (continuous angular velocity, and holds stay
            still) or "spline" (continuous angular acceleration).
        breaks: times of jumps. The key before is held until then, and the key after from then on.
        outside: before and after the keys: "clamp", "loop", "extrapolate" or "raise".
        turns: whole turns to add to the segments: one number, (keys - 1,) or (keys - 1, ...). -1 is
            the long way. "step" and "nlerp" take none.
        axis: the world axis of the turns in a segment that ends on the rotation it starts from:
            (3,), (keys - 1, 3) or (keys - 1, ..., 3).

    Attributes:
        times: the key times (keys,), as they were given.
        rotations: the keys (keys, ..., 4), as they were given.
        method: the interpolation method.

    Raises:
        InvalidInputError: the times do not rise, shapes or options do not fit together, `axis` is
            needed and missing, or the keys rotate too far and too unevenly for a spline.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import RotationTrack, quat
        >>> keys = quat.from_axis_angle([0, 0, 1], np.radians([0, 90, 90, 0]))
        >>> track = RotationTrack([0, 1, 2, 4], keys, "squad")
        >>> np.degrees(quat.angle(track([0.5, 1.5, 3]))).round(2)
        array([56.25, 90.  , 56.25])
    """

    def __call__(self, t: ArrayLike) -> Floats:
        """Sample the rotations.

        Args:
            t: times of any shape and order: `datetime64` if the keys are, and otherwise seconds or
                `timedelta64`.

        Returns:
            Unit quaternions `(*t.shape, ..., 4)`.

        Raises:
            InvalidInputError: a time is not finite, has the wrong type, or `outside` refuses it.

        Examples:
            >>> from versors import RotationTrack, quat
            >>> skeleton = RotationTrack([0, 1, 2], quat.random((3, 53), seed=1))
            >>> skeleton([0.5, 1.2]).shape
            (2, 53, 4)
        """
        return self._timeline.sample(self._rotation_segments, t)


class PoseTrack(Track):
    """The position and rotation of one object over time, or of many with the same key times.

    Call it to sample it. It is immutable, and `replace` makes a changed copy.

    Args:
        times: (keys,) rising seconds, or exact `datetime64` or `timedelta64`.
        positions: (keys, ..., 3), in any unit of length.
        rotations: (keys, ..., 4), with the same leading axes. Their signs and norms do not matter.
        method: "step", "nlerp", "slerp", "squad" (continuous angular velocity, and holds stay
            still) or "spline" (continuous angular acceleration).
        path: how positions move: on a straight "line", a "spline", or the "screw" of
            `dualquat.sclerp`, which needs "slerp" and no `turns`. The default is a spline for
            "squad" and "spline", as smooth as they are, and otherwise a line. "step" holds them.
        breaks: times of jumps. The key before is held until then, and the key after from then on.
        outside: before and after the keys: "clamp", "loop", "extrapolate" or "raise".
        turns: whole turns to add to the segments: one number, (keys - 1,) or (keys - 1, ...). -1 is
            the long way. "step" and "nlerp" take none.
        axis: the world axis of the turns in a segment that ends on the rotation it starts from:
            (3,), (keys - 1, 3) or (keys - 1, ..., 3).

    Attributes:
        times: the key times (keys,), as they were given.
        positions: the keys (keys, ..., 3), as they were given.
        rotations: the keys (keys, ..., 4), as they were given.
        method: the interpolation method.
        path: the path that the positions follow.

    Raises:
        InvalidInputError: a position is not finite, or for any reason that `RotationTrack` gives.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import PoseTrack, quat
        >>> keys = quat.from_axis_angle([0, 0, 1], np.radians([0, 90]))
        >>> door = PoseTrack([0, 2], [[1, 0, 0], [0, 1, 0]], keys, path="screw")
        >>> position, rotation = door(1)
        >>> position.round(3)  # on the arc about the hinge
        array([0.707, 0.707, 0.   ])
    """

    def __init__(
        self,
        times: ArrayLike,
        positions: ArrayLike,
        rotations: ArrayLike,
        method: Method = "slerp",
        *,
        path: Path | None = None,
        breaks: ArrayLike | None = None,
        outside: Outside = "clamp",
        turns: ArrayLike | None = None,
        axis: ArrayLike | None = None,
    ) -> None:
        super().__init__(
            times, rotations, method, breaks=breaks, outside=outside, turns=turns, axis=axis
        )
        self._options["path"] = path  # so that the default follows a replaced method
        self.path = path or ("spline" if method in ("squad", "spline") else "line")
        checks.one_of(self.path, "path", get_args(Path))
        if self.path == "screw" and (method != "slerp" or turns is not None):
            raise InvalidInputError(
                'a screw rotates at constant speed the short way: use "slerp", and no turns'
            )
        self.positions = self._keys(positions, "positions", 3)
        checks.finite_floats(self.positions, "positions", (*self.rotations.shape[:-1], 3))
        self._position_segments = fit_positions(
            self._timeline, self.positions, self.path, method, self.rotations
        )

    def __call__(self, t: ArrayLike) -> tuple[Floats, Floats]:
        """Sample the poses.

        Args:
            t: times of any shape and order: `datetime64` if the keys are, and otherwise seconds or
                `timedelta64`.

        Returns:
            positions: `(*t.shape, ..., 3)`.
            rotations: unit quaternions `(*t.shape, ..., 4)`.

        Raises:
            InvalidInputError: a time is not finite, has the wrong type, or `outside` refuses it.

        Examples:
            >>> from versors import PoseTrack, quat
            >>> track = PoseTrack([0, 2], [[0, 0, 0], [4, 2, 0]], quat.identity(2))
            >>> positions, rotations = track([0.5, 1])
            >>> positions.round(3)
            array([[1. , 0.5, 0. ],
                   [2. , 1. , 0. ]])
        """
        return self._timeline.sample(self._position_segments, t), self._timeline.sample(
            self._rotation_segments, t
        )

    def velocity(self, t: ArrayLike) -> Floats:
        """The exact velocity.

        At a key, it is that of the segment that starts there or, at the last key, that ends there.

        Args:
            t: times of any shape and order: `datetime64` if the keys are, and otherwise seconds or
                `timedelta64`.

        Returns:
            World vectors `(*t.shape, ..., 3)`, in the unit of the positions per second.

        Raises:
            InvalidInputError: a time is not finite, has the wrong type, or `outside` refuses it.

        Examples:
            >>> from versors import PoseTrack, quat
            >>> track = PoseTrack([0, 2], [[0, 0, 0], [4, 2, 0]], quat.identity(2))
            >>> track.velocity(1).round(3)
            array([2., 1., 0.])
        """
        return self._timeline.sample(self._position_segments, t, 1)

    def acceleration(self, t: ArrayLike) -> Floats:
        """The exact acceleration.

        At a key, it is that of the segment that starts there or, at the last key, that ends there.

        Args:
            t: times of any shape and order: `datetime64` if the keys are, and otherwise seconds or
                `timedelta64`.

        Returns:
            World vectors `(*t.shape, ..., 3)`, in the unit of the positions per second squared.

        Raises:
            InvalidInputError: a time is not finite, has the wrong type, or `outside` refuses it.

        Examples:
            >>> from versors import PoseTrack, quat
            >>> hop = [[0, 0, 0], [1, 1, 0], [2, 0, 0]]
            >>> PoseTrack([0, 1, 2], hop, quat.identity(3), "spline").acceleration(1).round(3)
            array([ 0., -4.,  0.])
        """
        return self._timeline.sample(self._position_segments, t, 2)


def fitted(track: Track) -> tuple[Timeline, Segments, Segments | None]:
    """Its timeline, and the segments of its rotations and of its positions, if it has any."""
    positions = track._position_segments if isinstance(track, PoseTrack) else None
    return track._timeline, track._rotation_segments, positions
