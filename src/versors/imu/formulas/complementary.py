"""Attitude from gravity and the magnetic field, and the filters of Madgwick and Mahony.

The world is North-West-Up. `up` and `field` are measured unit vectors, or zero where missing.
"""

from versors.formulas import aiming, conversions, elementary, quaternion, vector
from versors.formulas.primitives import Real, Vector, shortcut, sqrt
from versors.imu.formulas import inertial

UP = (0.0, 0.0, 1.0)
ZERO = (0.0, 0.0, 0.0)


def levelling(force: Vector, up: Vector = UP) -> Vector:
    """The least rotation that turns `force` to `up`."""
    return aiming.shortest_arc(vector.normalize_or(force, up), up)


def heading_to_north(field: Vector) -> Real:
    """The angle about z that turns `field` to the north."""
    return elementary.atan2(-field[1], field[0])


def about_z(angle: Real) -> Vector:
    cosine, sine = elementary.cos_and_sin(0.5 * angle)
    return cosine, 0.0, 0.0, sine


def turned(q: Vector, rotvec: Vector) -> Vector:
    """`q` after a turn in its own frame."""
    return quaternion.multiply(q, conversions.from_rotvec(rotvec))


def _renormalized(q: Vector) -> Vector:
    """Within 1e-6 of unit length. Each step waits for this, so it avoids a root where it can."""
    half = 0.5 * vector.dot(q, q)
    return shortcut(
        abs(half - 0.5) < 5e-4, vector.scale(q, 1.5 - half), lambda: vector.normalize(q)
    )


def _expected(q: Vector, field: Vector) -> tuple[Vector, Vector, Real, Real]:
    """Up and the field as the sensor should see them, then the field's north and up parts."""
    m = conversions.to_matrix(q)
    x, y, upward = inertial.times(m, field)
    north = sqrt(x * x + y * y)
    return m[6:], vector.add(vector.scale(m[:3], north), vector.scale(m[6:], upward)), north, upward


def madgwick(q: Vector, rate: Vector, up: Vector, field: Vector, dt: Real, gain: Real) -> Vector:
    """One step of the gyroscope, and one of fixed length down the gradient of the mismatch."""
    w, x, y, z = q
    seen_up, seen_field, north, upward = _expected(q, field)
    field_error = vector.subtract(seen_field, field)
    up_error = vector.subtract(vector.scale(seen_up, vector.dot(up, up)), up)
    # The errors that meet the matrix's last row, and those that meet its first.
    a = vector.add(up_error, vector.scale(field_error, upward))
    b = vector.scale(field_error, north)
    gradient = (
        x * a[1] - y * a[0] + y * b[2] - z * b[1],
        z * a[0] + w * a[1] - 2.0 * x * a[2] + y * b[1] + z * b[2],
        z * a[1] - w * a[0] - 2.0 * y * (a[2] + b[0]) + x * b[1] + w * b[2],
        x * a[0] + y * a[1] - 2.0 * z * b[0] - w * b[1] + x * b[2],
    )
    # The constant keeps a gradient of mere rounding errors from becoming a whole step.
    step = gain * dt / sqrt(vector.dot(gradient, gradient) + 1e-16)
    moved = turned(q, vector.scale(rate, dt))
    return _renormalized(vector.subtract(moved, vector.scale(gradient, step)))


def mahony(
    q: Vector, bias: Vector, rate: Vector, up: Vector, field: Vector, dt: Real, kp: Real, ki: Real
) -> tuple[Vector, Vector]:
    """One step of the explicit complementary filter: the new attitude and bias."""
    seen_up, seen_field, _, _ = _expected(q, field)
    error = vector.add(vector.cross(up, seen_up), vector.cross(field, seen_field))
    # The correction is small, so it is added to the exact turn and does not wait for a sine.
    w, *turn = conversions.from_rotvec(vector.scale(vector.subtract(rate, bias), dt))
    step = w, *vector.add(tuple(turn), vector.scale(error, 0.5 * dt * (kp + ki * dt)))
    bias = vector.subtract(bias, vector.scale(error, ki * dt))
    return _renormalized(quaternion.multiply(q, step)), bias
