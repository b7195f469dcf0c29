"""Attitude over a whole recording."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import FLOAT64, Floats
from versors.clock import Clock
from versors.errors import InvalidInputError
from versors.imu import units
from versors.imu.bank import FIRST_STEP, LARGEST, FilterBank, WorldFrame, as_readings
from versors.imu.kernels.samples import Common
from versors.imu.kernels.smoother import smooth
from versors.imu.kernels.state import BLOCK_SECONDS, Summary, Trace
from versors.imu.methods import Kalman, Mahony, Method, MethodName
from versors.imu.results import Estimate
from versors.imu.units import AccUnit, GyrUnit


def estimate(
    gyr: ArrayLike,
    acc: ArrayLike,
    mag: ArrayLike | None = None,
    *,
    rate: float | None = None,
    times: ArrayLike | None = None,
    mag_times: ArrayLike | None = None,
    frame: WorldFrame = "ENU",
    offline: bool = False,
    method: Method | MethodName = "kalman",
    initial: ArrayLike | None = None,
    gyr_unit: GyrUnit = "rad/s",
    acc_unit: AccUnit = "m/s^2",
    gyr_range: float | None = None,
    acc_range: float | None = None,
    mag_range: float | None = None,
    check_units: bool = True,
) -> Estimate:
    """Estimate the attitude of one sensor, or of many with the same timing, at each sample.

    Samples that are NaN, masked or saturated are skipped and counted.

    Args:
        gyr: (samples, ..., 3) angular rates. Each holds over the step that ends with its sample.
        acc: (samples, ..., 3) specific force: at rest it points up.
        mag: (samples, ..., 3) the magnetic field, in any unit. Without it, the heading drifts.
        rate: samples a second. Give this or `times`.
        times: (samples,) rising seconds, `datetime64` or `timedelta64`.
        mag_times: (readings,) for a magnetometer with samples of its own, their times on the same
            axis. `mag` is then (readings, ..., 3).
        frame: the world's axes: "ENU", "NED" or "NWU". North is magnetic.
        offline: let later samples improve earlier ones. It needs "kalman".
        method: "kalman", "madgwick" or "mahony", or one of their classes with other parameters.
        initial: (4,) or (..., 4) the attitude at the first sample, if it is known.
        gyr_unit: "rad/s" or "deg/s".
        acc_unit: "m/s^2" or "g".
        gyr_range: the full scale, in `gyr_unit`. A sample that reaches it on any axis is saturated.
        acc_range: the same, in `acc_unit`.
        mag_range: the same, in the unit of `mag`.
        check_units: refuse data that is plainly in other units.

    Returns:
        Rotations (samples, ..., 4) from the sensor's frame to the world's, with their uncertainty
        and the gyroscope's bias. They are float32 if all the readings are.

    Raises:
        InvalidInputError: the shapes or times do not fit, or the data looks like other units.

    Examples:
        >>> from versors import imu, quat
        >>> gyr, acc = [[0, 0, 0.5]] * 101, [[0, 0, 9.81]] * 101  # level, and turning left
        >>> result = imu.estimate(gyr, acc, rate=100)
        >>> round(float(quat.angle(result.rotations[-1])), 2)
        0.5
    """
    readings = as_readings((..., 3), gyr, acc=acc, mag=mag if mag_times is None else None)
    if readings[0].ndim < 2:
        raise InvalidInputError(f"gyr must have shape (samples, ..., 3), got {readings[0].shape}")
    count, *sensors, _ = readings[0].shape
    clock, steps = _timing(count, rate, times)
    sensor_options = (gyr_unit, acc_unit), (gyr_range, acc_range, mag_range), check_units
    bank = FilterBank(tuple(sensors), method, frame, initial, *sensor_options)
    if checks.instance(offline, "offline", bool) and not isinstance(bank.method, Kalman):
        raise InvalidInputError(f'offline=True needs method="kalman", got {bank.method}')
    if mag_times is not None:
        own_clock = clock or Clock(
            np.arange(max(count, 1)) / checks.positive(rate, "rate", LARGEST)
        )
        spread, absent = _spread(mag, mag_times, own_clock, readings[0].shape)
        readings.append(spread)
        bank.states[:, Common.skipped.start + 2] = -absent  # those are not the user's samples
    rotations = np.empty((count, *sensors, 4), np.result_type(*readings))
    readings = [a.reshape(count, math.prod(sensors), 3) for a in readings]
    if check_units:
        if clock:
            units.check_steps(steps[1:])
        units.check(readings[0], readings[1], steps, gyr_unit, acc_unit)

    out = rotations.reshape(count, math.prod(sensors), 4)
    summaries = bias = None
    if isinstance(bank.method, Kalman):
        summaries = (_smoothed if offline else _filtered)(bank, readings, steps, out)
    elif isinstance(bank.method, Mahony):
        log = np.empty((out.shape[1], count, 3))
        bank.run(readings, steps, out, log)
        bias = log.swapaxes(0, 1).reshape(count, *sensors, 3).astype(out.dtype, copy=False)
    else:
        bank.run(readings, steps, out)
    timing = clock.times if clock else checks.positive(1 if rate is None else rate, "rate", LARGEST)
    return Estimate(rotations, bank.skipped, timing, summaries, bias)


def _timing(count: int, rate: float | None, times: ArrayLike | None) -> tuple[Clock | None, Floats]:
    if (rate is None) == (times is None):
        raise InvalidInputError(
            f"give one of rate and times, got {'neither' if rate is None else 'both'}"
        )
    if times is None:
        steps = np.full(count, 1 / checks.positive(rate, "rate", LARGEST))
        steps[:1] = FIRST_STEP
        return None, steps
    given = checks.as_array(times, "times", (count,), "fiumM", "seconds, datetime64 or timedelta64")
    if not count:
        return None, np.empty(0)
    clock = Clock(given)
    steps = np.append(FIRST_STEP, clock.steps())
    return clock, steps


def _spread(
    mag: ArrayLike | None, mag_times: ArrayLike, clock: Clock, shape: tuple[int, ...]
) -> tuple[Floats, int]:
    """Each reading at the first sample not before it, and how many samples have none."""
    if mag is None:
        raise InvalidInputError("mag_times needs mag, got None")
    given = checks.as_floats(mag, "mag", ("readings", *shape[1:]))
    ticks = clock.to_ticks(mag_times, "mag_times")
    checks.finite_floats(ticks, "mag_times", (len(given),))
    slack = 0 if ticks.dtype.kind == "i" else 4 * np.spacing(np.abs(ticks))
    places = np.searchsorted(clock.ticks, ticks - slack)
    inside = (places < shape[0]) & (ticks - clock.ticks[0] > -0.1 / clock.seconds_per_tick)
    if len(given) and shape[0] and not inside.any():
        raise InvalidInputError(
            f"mag_times must overlap the samples, from {clock.times[0]} to {clock.times[-1]}, "
            f"got {np.asarray(mag_times)[0]} to {np.asarray(mag_times)[-1]}"
        )
    spread = np.full(shape, np.nan, given.dtype)
    spread[places[inside]] = given[inside]
    return spread, shape[0] - int(np.count_nonzero(np.bincount(places[inside])))


def _log_rows(steps: Floats) -> int:
    """At most: whole blocks, and three short ones while the first attitude is found."""
    return int(min(len(steps), (steps.sum() + 1e-9 * len(steps)) / BLOCK_SECONDS + 4))


def _filtered(bank: FilterBank, readings: list[Floats], steps: Floats, out: Floats) -> list[Floats]:
    log = np.empty((len(bank.states), _log_rows(steps), Summary.SIZE))
    bank.run(readings, steps, out, log)
    used = bank.states[:, Common.logged.place].astype(np.int64)
    return [rows[:count] for rows, count in zip(log, used, strict=True)]


def _smoothed(bank: FilterBank, readings: list[Floats], steps: Floats, out: Floats) -> list[Floats]:
    """One sensor at a time, since the log is large."""
    log = np.empty((1, _log_rows(steps), Trace.SIZE))
    in_place = out.shape[1] == 1 and out.dtype == FLOAT64
    rotations = out if in_place else np.empty((len(out), 1, 4))
    summaries: list[Floats] = []
    for sensor in range(out.shape[1]):
        one = slice(sensor, sensor + 1)
        bank.run([a[:, one] for a in readings], steps, rotations, log, one)
        if rows := int(bank.states[sensor, Common.logged.place]):
            smooth(FLOAT64).run(bank.settings, log, rows, rotations, len(out))
        summaries.append(log[0, :rows, : Summary.SIZE].copy())
        if not in_place:
            out[:, one] = rotations
    return summaries
