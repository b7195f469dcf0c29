"""Attitude as the samples arrive."""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats
from versors.clock import Clock
from versors.engine.cpu import fast_path
from versors.errors import InvalidInputError
from versors.imu import results, units
from versors.imu.bank import FIRST_STEP, LARGEST, NO_LOG, FilterBank, WorldFrame, as_readings
from versors.imu.kernels import complementary
from versors.imu.kernels import state as imu_state
from versors.imu.kernels.samples import Common
from versors.imu.methods import Kalman, Mahony, Method, MethodName
from versors.imu.results import Skipped
from versors.imu.units import AccUnit, GyrUnit

_SAMPLES_CHECKED = 100
_LEAST_UNDONE = 16  # samples: with fewer, copying many sensors' states costs more than the update


class Filter:
    """Attitude as the samples arrive: the same bits as `imu.estimate`, in constant memory.

    A copy or a pickle carries on from the same state. Use each from one thread at a time.

    Args:
        rate: samples a second. Without it, each update needs `times`.
        sensors: how many sensors share each sample, or the shape of their axes.
        frame: the world's axes: "ENU", "NED" or "NWU". North is magnetic.
        method: "kalman", "madgwick" or "mahony", or one of their classes with other parameters.
        initial: (4,) or (..., 4) the attitude at the first sample, if it is known.
        gyr_unit: "rad/s" or "deg/s".
        acc_unit: "m/s^2" or "g".
        gyr_range: the full scale, in `gyr_unit`. A sample that reaches it on any axis is saturated.
        acc_range: the same, in `acc_unit`.
        mag_range: the same, in the unit of `mag`.
        check_units: refuse data that is plainly in other units.

    Examples:
        >>> from versors import imu
        >>> stream = imu.Filter(rate=100, sensors=3)
        >>> stream.update([[0, 0, 0.5]] * 3, [[0, 0, 9.81]] * 3).shape
        (3, 4)
        >>> stream.bias.shape, stream.covariance.shape, stream.bias_covariance.shape
        ((3, 3), (3, 3, 3), (3, 3, 3))
        >>> stream.skipped.gyr
        array([0, 0, 0])
    """

    def __init__(
        self,
        rate: float | None = None,
        *,
        sensors: int | tuple[int, ...] = (),
        frame: WorldFrame = "ENU",
        method: Method | MethodName = "kalman",
        initial: ArrayLike | None = None,
        gyr_unit: GyrUnit = "rad/s",
        acc_unit: AccUnit = "m/s^2",
        gyr_range: float | None = None,
        acc_range: float | None = None,
        mag_range: float | None = None,
        check_units: bool = True,
    ) -> None:
        options = (gyr_unit, acc_unit), (gyr_range, acc_range, mag_range), check_units
        self._bank = FilterBank(checks.as_shape(sensors), method, frame, initial, *options)
        self._timed = rate is None
        self._step = np.array([0.0 if rate is None else 1 / checks.positive(rate, "rate", LARGEST)])
        self._time: Any = None
        self._opening: list[tuple[Floats, ...]] | None = [] if check_units else None
        self._fast_paths = fast_path.FastPaths()

    def update(
        self,
        gyr: ArrayLike,
        acc: ArrayLike,
        mag: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> Floats:
        """Take one sample, or a block of them. The axes `...` are those of `sensors`.

        Args:
            gyr: (..., 3) or (samples, ..., 3) angular rates, in `gyr_unit`.
            acc: specific force of the same shape, in `acc_unit`.
            mag: the magnetic field of the same shape. Leave it out when there is no new reading.
            times: for a filter with no rate, each sample's seconds, `datetime64` or `timedelta64`.

        Returns:
            (..., 4) or (samples, ..., 4) rotations from the sensor's frame to the world's.

        Raises:
            InvalidInputError: a shape is wrong, a time does not rise, or the units look wrong.

        Examples:
            >>> from versors import imu
            >>> stream = imu.Filter()
            >>> abs(stream.update([0, 0, 0], [0, 0, 9.81], times=0.0)).round(6)
            array([1., 0., 0., 0.])
        """
        fast = self._fast_paths.get(mag is None)
        if fast and (self._set_step(times) if self._timed else times is None):
            before, self._time = self._time, times
            rotation: Floats | None = fast(gyr, acc, acc if mag is None else mag)
            if rotation is not None:
                return rotation
            self._time = before
        return self._update(gyr, acc, mag, times)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _fast_paths=fast_path.FastPaths())

    def __copy__(self) -> Self:
        return deepcopy(self)  # two filters on one state would each see the other's samples

    def _prepare_fast_paths(self) -> None:
        """For one sample of one sensor in plain float64 arrays, by whether `mag` is left out."""
        bank = self._bank
        state = bank.settings, bank.states, NO_LOG, self._step
        readings = [fast_path.Input(reading) for reading in np.empty((3, 3))]
        rotation = fast_path.Output((4,), np.float64)
        too_fast = partial(units.too_fast, bank.unit_names[0])
        for without_mag in (False, True):
            sizes = np.array([1, 1, not without_mag, 0, 0], np.int64)
            arguments = 0, 1, fast_path.scratch(0), sizes, *state, *readings, rotation
            self._fast_paths[without_mag] = fast_path.prepare(
                bank.kernel, arguments, readings, [rotation], error=too_fast
            )

    def _set_step(self, time: object) -> bool:
        """Tell the fast path the seconds until `time`, if that is plainly the next in seconds."""
        if isinstance(time, float) and isinstance(self._time, float):
            step = time - self._time
            if 0 < step < 1:
                self._step[0] = step
                return True
        return False

    def _update(
        self, gyr: ArrayLike, acc: ArrayLike, mag: ArrayLike | None, times: ArrayLike | None
    ) -> Floats:
        bank = self._bank
        gyr = checks.as_floats(gyr, "gyr", (..., *bank.sensors, 3))
        leading = gyr.shape[: gyr.ndim - len(bank.sensors) - 1][:1]
        readings = as_readings((*leading, *bank.sensors, 3), gyr, acc=acc, mag=mag)
        count, sensors = leading[0] if leading else 1, len(bank.states)
        steps, latest = self._steps(times, leading, count)
        rotations = np.empty((*gyr.shape[:-1], 4), np.result_type(*readings))
        readings = [a.reshape(count, sensors, 3) for a in readings]
        before = self._time, self._opening
        states = bank.states.copy() if count >= min(sensors, _LEAST_UNDONE) else None
        try:
            self._check_opening(readings[0], readings[1], steps)
            self._time = latest
            bank.run(readings, steps, rotations.reshape(count, sensors, 4))
        except KeyboardInterrupt:
            if states is not None:
                bank.states[:], (self._time, self._opening) = states, before
            raise
        if not self._fast_paths and self._started and self._opening is None and not bank.sensors:
            self._prepare_fast_paths()
        return rotations

    @property
    def _started(self) -> bool:
        return bool(self._bank.states[:, Common.seen.place].any())

    def _steps(
        self, times: ArrayLike | None, leading: tuple[int, ...], count: int
    ) -> tuple[Floats, Any]:
        """The seconds before each sample, and the last one's time."""
        if self._timed == (times is None):
            raise InvalidInputError(
                "give the filter a rate or each update its times, "
                f"got {'neither' if self._timed else 'both'}"
            )
        steps, latest = np.full(count, self._step[0]), self._time
        if times is not None and count:
            what = "seconds, datetime64 or timedelta64"
            given = checks.as_array(times, "times", leading, "fiumM", what).reshape(count)
            clock = Clock(given)
            steps[1:] = clock.steps()
            if latest is not None:
                before = clock.to_ticks(latest, "the time of the update before")
                steps[0] = (clock.ticks[0] - before) * clock.seconds_per_tick
                checks.require(steps[:1] > 0, given, "times", f"later than {latest}")
            latest = given[-1] if given.dtype.kind in "mM" else float(given[-1])
        if not self._started:
            steps[:1] = FIRST_STEP
        return steps, latest

    def _check_opening(self, gyr: Floats, acc: Floats, steps: Floats) -> None:
        """Judge the units once enough samples have come."""
        if self._opening is None:
            return
        blocks = [*self._opening, (gyr, acc, steps)]
        if sum(len(block[2]) for block in blocks) >= _SAMPLES_CHECKED:
            gyr, acc, steps = map(np.concatenate, zip(*blocks, strict=True))
            if self._timed:
                units.check_steps(steps[1:])
            units.check(gyr, acc, steps, *self._bank.unit_names)
            self._opening = None
        elif len(steps):
            self._opening = [*self._opening, (gyr.copy(), acc.copy(), steps)]

    @property
    def skipped(self) -> Skipped:
        """The counts so far, for `gyr`, `acc` and `mag`."""
        return self._bank.skipped

    @property
    def bias(self) -> Floats | None:
        """(..., 3) the gyroscope's latest bias in rad/s, or None if there is no estimate."""
        if isinstance(self._bank.method, Mahony):
            bias = self._bank.states[:, complementary.State.bias.place]
            return bias.reshape(*self._bank.sensors, 3).copy()
        return self._read(results.bias)

    @property
    def covariance(self) -> Floats | None:
        """(..., 3, 3) the latest `Estimate.covariance`, in rad^2. None before the first sample."""
        return self._read(results.covariance)

    @property
    def bias_covariance(self) -> Floats | None:
        """(..., 3, 3) the latest `Estimate.bias_covariance`, in (rad/s)^2, or None."""
        return self._read(results.bias_covariance)

    def _read(self, read: Any) -> Floats | None:
        if not isinstance(self._bank.method, Kalman) or not self._started:
            return None
        traces = self._bank.states[:, imu_state.State.trace.place]
        values: Floats = read(traces.reshape(*self._bank.sensors, -1))
        return values
