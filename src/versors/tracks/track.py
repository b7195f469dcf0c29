"""Rotations and poses, keyed at uneven times."""

from typing import Any, Literal, get_args

from numpy.typing import ArrayLike, NDArray

from versors import arrays
from versors.arrays import Floats, Frame
from versors.errors import InvalidInputError
from versors.tracks.fitting import fit_positions, fit_rotations
from versors.tracks.timeline import Outside, Timeline

Method = Literal["step", "nlerp", "slerp", "squad", "spline"]
Path = Literal["line", "spline", "screw"]


class Track:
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
        arrays.one_of(method, "method", get_args(Method))
        self.method = method
        self._timeline = Timeline(times, breaks, outside, steps=method == "step")
        self.rotations = self._keys(rotations, "rotations", 4)
        arrays.require_rotations(self.rotations, "rotations")
        self._turning = fit_rotations(self._timeline, self.rotations, method, turns, axis)

    @property
    def times(self) -> NDArray[Any]:
        """The key times, as they were given."""
        return self._timeline.clock.times

    def __repr__(self) -> str:
        span = f"{len(self.times)} keys from {self.times[0]} to {self.times[-1]}"
        return f"<{type(self).__name__} by {self.method}, {span}>"

    def angular_velocity(self, t: ArrayLike, *, frame: Frame = "local") -> Floats:
        """(*t.shape, ..., 3) radians a second, in the moving frame or in the "world"."""
        return self._timeline.sample(self._turning, t, 1, frame)

    def angular_acceleration(self, t: ArrayLike, *, frame: Frame = "local") -> Floats:
        """(*t.shape, ..., 3) radians a second squared."""
        return self._timeline.sample(self._turning, t, 2, frame)

    def _keys(self, value: ArrayLike, name: str, size: int) -> Floats:
        given = arrays.as_floats(value, name, (..., size))
        if given.ndim < 2 or len(given) != len(self.times):
            raise InvalidInputError(
                f"{name} must have shape ({len(self.times)}, ..., {size}), got {given.shape}"
            )
        return arrays.frozen(given)


class RotationTrack(Track):
    """The rotation of one object, or of many with the same key times.

    Args:
        times: (keys,) rising: seconds, or exact `datetime64` or `timedelta64`.
        rotations: (keys, ..., 4). Their signs and norms do not matter.
        method: "step", "nlerp", "slerp", "squad" (continuous angular velocity, and holds stay
            still) or "spline" (continuous angular acceleration).
        breaks: times of jumps. The key before is held until then, and the key after from then on.
        outside: before and after the keys: "clamp", "loop", "extrapolate" or "raise".
        turns: (keys - 1,) or (keys - 1, ...) whole turns to add to a segment; -1 is the long way.
        axis: the world axis of the turns in a segment that ends on the rotation it starts from.
    """

    def __call__(self, t: ArrayLike) -> Floats:
        """(*t.shape, ..., 4) unit quaternions, for times in any order."""
        return self._timeline.sample(self._turning, t)


class PoseTrack(Track):
    """Position and rotation. The other arguments are those of `RotationTrack`.

    Args:
        positions: (keys, ..., 3).
        path: how positions move: on a straight "line", a "spline", or with "slerp" a "screw". The
            default is a spline for "squad" and "spline", as smooth as they are, and else a line.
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
        self.path = path or ("spline" if method in ("squad", "spline") else "line")
        arrays.one_of(self.path, "path", get_args(Path))
        if self.path == "screw" and (method != "slerp" or turns is not None):
            raise InvalidInputError(
                'a screw turns at an even pace the short way: use "slerp", and no turns'
            )
        self.positions = self._keys(positions, "positions", 3)
        arrays.finite_floats(self.positions, "positions", (*self.rotations.shape[:-1], 3))
        self._moving = fit_positions(
            self._timeline, self.positions, self.path, method, self.rotations
        )

    def __call__(self, t: ArrayLike) -> tuple[Floats, Floats]:
        """Positions (*t.shape, ..., 3) and unit quaternions (*t.shape, ..., 4)."""
        return self._timeline.sample(self._moving, t), self._timeline.sample(self._turning, t)

    def velocity(self, t: ArrayLike) -> Floats:
        """(*t.shape, ..., 3) in the world, per second."""
        return self._timeline.sample(self._moving, t, 1)

    def acceleration(self, t: ArrayLike) -> Floats:
        """(*t.shape, ..., 3) in the world, per second squared."""
        return self._timeline.sample(self._moving, t, 2)
