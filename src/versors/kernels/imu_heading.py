"""What the magnetometer says about one block.

A field that the model did not expect is put down to a magnet, on the sensor or in the room, so it
moves those states and not the heading. Turning the sensor then tells the two apart.
"""

from versors.formulas import complementary, conversions, inertial, quaternion, vector
from versors.formulas.inertial import DISTURBANCE, EARTH, HEADING, IRON, MAG_DELAY, TILT
from versors.formulas.primitives import Real, Vector, maximum, minimum, select, sqrt
from versors.kernels import imu_tilt
from versors.kernels.flow import either, loop, when
from versors.kernels.imu_state import State, Tuning
from versors.kernels.imu_tilt import Evidence, squared

_DELAY = 0.02  # seconds
_STRANGE_RATIO = 25.0  # of squared strengths
_STRANGE_SECONDS = 20.0
_STRENGTH_SECONDS = 30.0


def predict(state: State, tuning: Tuning, seen: Evidence) -> None:
    block, full, dt = state.block, state.full, state.block.seconds
    # A disturbance belongs to a place, so it hardly changes at rest.
    moving = select(state.trace.resting > 0.0, 0.02 * dt, dt)
    block.fading = moving / (moving + tuning.disturbance_time)
    imu_tilt.advance(full, state, tuning, seen, state.trace.full_gains)
    passing = full[DISTURBANCE]
    usual = squared((tuning.disturbance,)) * state.strength
    present = squared((tuning.disturbance_growth,)) * squared(passing)
    full.widen(DISTURBANCE, 2.0 * block.fading * (usual + present))
    full.widen(IRON, squared((tuning.iron_drift,)) * state.strength * moving)
    full.widen(EARTH, squared((tuning.earth_drift,)) * state.strength * moving)
    sideways = minimum(passing[1] * passing[1] / state.strength, 1.0)
    doubt = squared((tuning.heading_noise,)) + squared((tuning.heading_recovery,)) * sideways
    full.widen([HEADING], doubt * moving)


def correct(state: State, tuning: Tuning, correction: Vector) -> None:
    block, trace, dt = state.block, state.trace, state.block.seconds
    trace.field_aligning = trace.field_used = 0.0
    state.field_age = select(trace.aligning > 0.0, 0.0, state.field_age)
    with when((block.field_count > 0.0) & (state.levelled > 0.0)):
        strength = block.field_squared / block.field_count
        familiar = (strength < _STRANGE_RATIO * state.strength) & (
            state.strength < _STRANGE_RATIO * strength
        )
        state.strange = select(familiar, 0.0, state.strange + dt)
        afresh = (state.field_age <= 0.0) | (
            state.strange > minimum(state.field_age, _STRANGE_SECONDS)
        )
        for aligning in either(afresh):
            if aligning:
                _align(state, tuning, correction, strength)
            else:
                with when(familiar):
                    state.strength += (strength - state.strength) * (dt / _STRENGTH_SECONDS)
                    state.field_age += dt
                    _observe(state, tuning)


def _align(state: State, tuning: Tuning, correction: Vector, strength: Real) -> None:
    """Take this block's field for the Earth's."""
    block, full, tilt = state.block, state.full, state.tilt
    with when(state.oriented == 0.0):
        for i in loop(0, tilt.size):
            full.covariance[i, 0] = tilt.covariance[i].load(0, tilt.size)
        full.mean[0] = tilt.mean.load(0, tilt.size)
        full.widen([MAG_DELAY], _DELAY**2)
    iron = tuple(vector.dot(block.field_axes[k : k + 3], full[IRON]) for k in (0, 3, 6))
    measured = vector.divide(vector.add(block.field, iron), block.field_count)
    x, y, z = quaternion.rotate(correction, measured)
    given = state.field_age < 0.0  # the user's attitude, whose heading stands
    full.forget([HEADING], select(given, 0.05**2, strength.like(0.5**2)))
    full.forget(IRON, squared((tuning.iron,)) * strength)
    full.forget(EARTH, 0.25 * strength)
    full.forget(DISTURBANCE, squared((tuning.first_disturbance,)) * strength)
    heading = select(given, 0.0, complementary.heading_to_north((x, y, z)))
    full[[HEADING, *EARTH]] = heading + tilt.mean[HEADING], sqrt(x * x + y * y), z
    state.oriented = state.trace.field_aligning = 1.0
    state.strength, state.field_age, state.strange = strength, block.seconds, 0.0


def _observe(state: State, tuning: Tuning) -> None:
    block, full, strength = state.block, state.full, state.strength
    north, up = full[EARTH]
    expected = vector.add(full[DISTURBANCE], (north, 0.0, up))
    block.heading, block.expected_field = full.mean[HEADING], (north, 0.0, up)
    to_world = quaternion.multiply(
        complementary.about_z(block.heading), conversions.from_rotvec((*full[TILT], 0.0))
    )
    measured = quaternion.rotate(to_world, vector.divide(block.field, block.field_count))
    errors, rows = vector.subtract(measured, expected), inertial.field_rows(block)
    values = [error + full.expected(row) for error, row in zip(errors, rows, strict=True)]

    blur = tuning.mag_blur * block.rate_squared / block.seconds
    noise = strength * (squared((tuning.mag_noise,)) * (1.0 + 4.0 / block.field_count) + blur * blur)
    foreseen = sum(map(full.variance, rows)) + 3.0 * noise
    jump = maximum(squared(errors) - tuning.jump_gate * foreseen, 0.0)
    full.widen(IRON, tuning.iron_jump * jump)
    full.widen(DISTURBANCE, tuning.field_jump * jump)
    for k, (row, value) in enumerate(zip(rows, values, strict=True)):
        full.observe(row, value, noise, state.trace.full_gains[5 + k])
    state.trace.field_used = 1.0
