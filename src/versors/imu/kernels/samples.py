"""The loop over IMU samples that every method shares: units, ranges, skipping and counting."""

from collections.abc import Iterator
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from versors.engine.cpu.flow import either, leave, loop, when
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.record import Field, Record
from versors.formulas import quaternion, vector
from versors.formulas.primitives import Mask, Real, Vector, maximum, minimum, select, shortcut
from versors.imu.formulas import complementary
from versors.imu.formulas.inertial import squared

LONGEST_HOLD = 0.25
"""Seconds for which a rate stands in for missing ones."""
_TOO_FAST_RUN = 25


class Settings(Record):
    to_frame = Field(4)  # from North-West-Up
    up = Field(3)  # in the user's frame
    factors = Field(2)  # to rad/s and m/s^2
    ranges = Field(3)  # in the user's units
    least_scales = Field(2)  # in SI units, for noticing saturation where no range is given
    fastest = Field()  # a lasting rate above this suggests degrees


class Arrays(NamedTuple):
    sizes: Buffer  # samples, sensors, whether there is a magnetometer, rows of `log` per sensor
    settings: Buffer
    states: Buffer  # (sensors, the method's state)
    log: Buffer  # (sensors, rows, the method's entry)
    steps: Buffer  # (samples,) seconds since the sample before
    gyr: Buffer  # (samples, sensors, 3)
    acc: Buffer
    mag: Buffer
    rotations: Buffer  # (samples, sensors, 4)


class Common(Record):
    """The start of every method's state."""

    rotation = Field(4)
    levelled = Field()  # whether it has met gravity, or was given
    oriented = Field()  # likewise the field
    skipped = Field(3)
    seen = Field()
    logged = Field()
    gyr = Field(3)  # the latest usable rate
    blind = Field()  # seconds since then
    usual_step = Field()
    last_gyr = Field(3)  # usable or not
    last_acc = Field(3)
    too_fast = Field()  # samples in a row


class Sample(NamedTuple):
    dt: Real  # to integrate over
    gap: Real  # seconds since the sample before, if the rate over them is a guess, and else zero
    gyr: Vector
    acc: Vector
    mag: Vector
    has_acc: Mask
    has_mag: Mask


def samples(given: Arrays, sensor: Lanes, state: Common) -> Iterator[tuple[Sample, Buffer]]:
    """Each sample of one sensor in SI units, and where its rotation goes."""
    settings, with_mag = Settings(given.settings), given.sizes[2] != 0
    for index in loop(0, given.sizes[0]):
        row, step = index * given.sizes[1] + sensor, given.steps[index]
        longest = 2.5 * select(state.seen < 2.0, step, state.usual_step)
        dt = maximum(minimum(step, maximum(longest, LONGEST_HOLD)), 1e-9)
        state.usual_step = select(state.seen < 2.0, dt, 0.9 * state.usual_step + 0.1 * dt)

        gyr, acc, mag = (
            tuple(array.view(3)[row, k] for k in range(3))
            for array in (given.gyr, given.acc, given.mag)
        )
        has_gyr, has_acc, has_mag = map(_within, (gyr, acc, mag), settings.ranges)
        gyr, acc = map(vector.scale, (gyr, acc), settings.factors)
        # A rate of zero is a reading, unless it comes in a row of zeros.
        has_gyr &= ~(squared(gyr) + squared(acc) == 0.0)
        has_gyr &= ~_clipped(gyr, state.last_gyr, settings.least_scales[0])
        has_acc &= (squared(acc) > 1e-30) & ~_clipped(acc, state.last_acc, settings.least_scales[1])
        has_mag &= (squared(mag) > 1e-30) & with_mag
        state.last_gyr, state.last_acc = gyr, acc
        for k, missing in enumerate((~has_gyr, ~has_acc, ~has_mag & with_mag)):
            with when(missing):
                state.row[Common.skipped.start + k] += 1.0

        _follow_rate(state, settings, gyr, has_gyr, step)
        gap = select(has_gyr & (step < longest), 0.0, step)
        yield Sample(dt, gap, state.gyr, acc, mag, has_acc, has_mag), given.rotations.view(4)[row]
        state.seen += 1.0


def _within(reading: Vector, limit: Real) -> Mask:
    return reduce(and_, (abs(x) < limit for x in reading))


def _clipped(reading: Vector, last: Vector, least_scale: Real) -> Mask:
    """Whether one axis sticks at 1, 2, 4 or 8 times the least common full scale, as others move."""
    stuck = [(x == y) & (abs(x) > 0.99 * least_scale) for x, y in zip(reading, last, strict=True)]

    def at_full_scale() -> Vector:
        size = vector.largest_magnitude(reading) / least_scale
        usual = reduce(or_, (abs(size - k) < 0.005 * k for k in (1.0, 2.0, 4.0, 8.0)))
        return (usual & (squared(vector.subtract(reading, last)) > 0.0),)

    suspect = reduce(or_, stuck)
    return shortcut(~suspect, (suspect,), at_full_scale)[0]


def _follow_rate(state: Common, settings: Settings, gyr: Vector, usable: Mask, step: Real) -> None:
    for fresh in either(usable):
        if fresh:
            state.gyr, state.blind = gyr, 0.0
        else:
            state.blind += step
            held = vector.choose(state.blind < LONGEST_HOLD, state.gyr, complementary.ZERO)
            # A rate that ran into the limit smoothly is still the best guess. A spike is not.
            near = squared(vector.subtract(gyr, state.gyr)) < 0.25 * squared(state.gyr)
            state.gyr = vector.choose(near, gyr, held)
    with when(state.too_fast < _TOO_FAST_RUN):
        limit = settings.fastest * settings.fastest
        like_degrees = (squared(gyr) > limit) & (squared(gyr) < 57.3**2 * limit)
        state.too_fast = select(like_degrees, state.too_fast + 1.0, 0.0)


def report_degrees(given: Arrays, start: Lanes, stop: Lanes, state_size: int) -> None:
    """Once all the work is done, leave with the first sensor whose rates look like degrees."""
    for sensor in loop(start, stop):
        with when(Common(given.states.view(state_size)[sensor]).too_fast >= _TOO_FAST_RUN):
            leave(sensor)


def first_attitude(settings: Settings, acc: Vector) -> Vector:
    """Level, by the least turn in the user's frame."""
    in_frame = complementary.levelling(acc, settings.up)
    return quaternion.multiply(quaternion.conjugate(settings.to_frame), in_frame)
