"""What `imu.estimate` returns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import quat
from versors.arrays import Floats
from versors.imu.kernels.state import Summary
from versors.tracks.track import Method, RotationTrack


class Skipped(NamedTuple):
    """How many samples were masked, not finite, zero or saturated.

    Each count is an int, or for many sensors an array with one for each.

    Attributes:
        gyr: of the gyroscope.
        acc: of the accelerometer.
        mag: of the magnetometer.

    Examples:
        >>> from versors import imu
        >>> imu.estimate([[float("nan"), 0, 0]], [[0, 0, 9.81]], rate=100).skipped
        Skipped(gyr=1, acc=0, mag=0)
    """

    gyr: Any
    acc: Any
    mag: Any


def bias(summaries: Floats) -> Floats:
    return summaries[..., Summary.bias.place].copy()


def bias_covariance(summaries: Floats) -> Floats:
    return summaries[..., Summary.bias_covariance.place].reshape(*summaries.shape[:-1], 3, 3).copy()


def covariance(summaries: Floats) -> Floats:
    leading = summaries.shape[:-1]
    own = np.zeros((*leading, 3, 3))
    own[..., :2, :2] = summaries[..., Summary.tilt_covariance.place].reshape(*leading, 2, 2)
    own[..., 2, 2] = summaries[..., Summary.heading_variance.place]
    to_world = quat.to_matrix(summaries[..., Summary.to_world.place])
    in_world: Floats = to_world @ own @ to_world.mT
    return (in_world + in_world.mT) / 2


class Estimate:
    """The attitude at each sample. Whatever the method does not estimate is None.

    `imu.estimate` makes one; the constructor is internal.

    Args:
        timing: the samples' times, or their rate in samples a second.
        summaries: for each sensor, the Kalman filter's record of each correction.
        bias: (samples, ..., 3) in rad/s, from a method that has no such record.

    Attributes:
        rotations: (samples, ..., 4) from the sensor's frame to the world's.
        skipped: counts for `gyr`, `acc` and `mag`.

    Examples:
        >>> from versors import imu
        >>> result = imu.estimate([[0, 0, 0]] * 50, [[0, 0, 9.81]] * 50, rate=100)
        >>> result.rotations.shape, result.covariance.shape
        ((50, 4), (50, 3, 3))
        >>> result.times[:3], result.bias.shape, result.bias_covariance.shape
        (array([0.  , 0.01, 0.02]), (50, 3), (50, 3, 3))
    """

    def __init__(
        self,
        rotations: Floats,
        skipped: Skipped,
        timing: NDArray[Any] | float,
        summaries: list[Floats] | None = None,
        bias: Floats | None = None,
    ) -> None:
        self.rotations, self.skipped = rotations, skipped
        self._timing, self._summaries, self._bias = timing, summaries, bias

    def __repr__(self) -> str:
        return f"<Estimate of shape {self.rotations.shape}, {self.skipped}>"

    @cached_property
    def times(self) -> NDArray[Any]:
        """(samples,) as they were given, or else seconds from the first sample."""
        if isinstance(self._timing, float):
            return np.arange(len(self.rotations)) / self._timing
        return self._timing

    @cached_property
    def bias(self) -> Floats | None:
        """(samples, ..., 3) of the gyroscope, in rad/s."""
        return self._bias if self._summaries is None else self._per_sample(bias, 3)

    @cached_property
    def covariance(self) -> Floats | None:
        """(samples, ..., 3, 3) of the error, a rotation vector in the world's frame, in rad^2."""
        return self._per_sample(covariance, 3, 3)

    @cached_property
    def bias_covariance(self) -> Floats | None:
        """(samples, ..., 3, 3) in (rad/s)^2."""
        return self._per_sample(bias_covariance, 3, 3)

    def track(self, method: Method = "slerp") -> RotationTrack:
        """Make the rotations a track.

        Args:
            method: between samples: "step", "nlerp", "slerp", "squad" or "spline".

        Returns:
            A track keyed at `times`, which can be sampled at any time.

        Examples:
            >>> from versors import imu
            >>> result = imu.estimate([[0, 0, 0]] * 50, [[0, 0, 9.81]] * 50, rate=100)
            >>> result.track()([0.123, 0.456]).shape
            (2, 4)
        """
        return RotationTrack(self.times, self.rotations, method)

    def _per_sample(self, read: Any, *shape: int) -> Floats | None:
        if self._summaries is None:
            return None
        count = len(self.rotations)
        values = np.empty((count, len(self._summaries), *shape), self.rotations.dtype)
        for sensor, rows in enumerate(self._summaries):
            latest = np.searchsorted(rows[:, Summary.sample.place], np.arange(count), "right") - 1
            values[:, sensor] = read(rows)[latest]
        return values.reshape(*self.rotations.shape[:-1], *shape)


def concatenate(takes: Sequence[Estimate]) -> Estimate:
    """Estimates by one method, whose times follow one another."""
    if len(takes) == 1:
        return takes[0]
    logs, start = [], 0
    for take in takes:
        logs.append([rows.copy() for rows in take._summaries or ()])
        for rows in logs[-1]:
            rows[:, Summary.sample.place] += start
        start += len(take.rotations)
    biases = [take._bias for take in takes if take._bias is not None]
    return Estimate(
        np.concatenate([take.rotations for take in takes]),
        Skipped(*map(sum, zip(*(take.skipped for take in takes), strict=True))),
        np.concatenate([take.times for take in takes]),
        [np.concatenate(sensor) for sensor in zip(*logs, strict=True)] or None,
        np.concatenate(biases) if biases else None,
    )
