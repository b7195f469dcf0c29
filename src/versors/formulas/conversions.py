"""Unit quaternions to and from other ways to write a rotation."""

from versors.formulas import elementary, quaternion, vector
from versors.formulas.primitives import (
    Vector,
    flip_sign,
    is_differentiated,
    precision,
    select,
    sqrt,
)


def to_matrix(q: Vector) -> Vector:
    w, x, y, z = q
    x2, y2, z2 = x + x, y + y, z + z
    return (
        *(1.0 - y * y2 - z * z2, x * y2 - w * z2, x * z2 + w * y2),
        *(x * y2 + w * z2, 1.0 - x * x2 - z * z2, y * z2 - w * x2),
        *(x * z2 - w * y2, y * z2 + w * x2, 1.0 - x * x2 - y * y2),
    )


def from_matrix(m: Vector, refinements: int = 0) -> Vector:
    """For a rotation matrix. Each refinement gains as many digits again on a drifted one."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = m
    # Each row is the quaternion times one of its own components; the largest is the most exact.
    multiples = (
        (1.0 + xx + yy + zz, zy - yz, xz - zx, yx - xy),
        (zy - yz, 1.0 + xx - yy - zz, xy + yx, xz + zx),
        (xz - zx, xy + yx, 1.0 - xx + yy - zz, yz + zy),
        (yx - xy, xz + zx, yz + zy, 1.0 - xx - yy + zz),
    )
    best: Vector = (*multiples[0], multiples[0][0])
    for k in (1, 2, 3):
        best = vector.choose(multiples[k][k] > best[4], (*multiples[k], multiples[k][k]), best)
    q = best[:4]
    for _ in range(refinements):  # the nearest rotation is these rows' leading eigenvector
        q = tuple(vector.dot(row, q) for row in multiples)
    return vector.normalize(q)


def nearest_to_matrix(m: Vector) -> Vector:
    """For a matrix that `accept.rotation_matrix` has passed."""
    return quaternion.canonical(from_matrix(m, refinements=2))


def from_rotvec(v: Vector) -> Vector:
    return quaternion.exp_pure(vector.scale(v, 0.5))


def to_rotvec(q: Vector) -> Vector:
    """The short way: at most half a turn."""
    sine = sqrt(vector.dot(q[1:], q[1:]))
    small = sine < 0.25 * float(precision(sine).eps) ** 0.5
    if is_differentiated(sine):  # at exactly half a turn, follow the side that the sign chose
        q = quaternion.canonical(q)
        turn = vector.scale(q[1:], elementary.atan2(sine, q[0]) / sine)
        return vector.scale(quaternion.smooth_log(q, turn), 2.0)
    ratio = select(small, 1.0, elementary.atan2(sine, abs(q[0])) / select(small, 1.0, sine))
    return vector.scale(q[1:], flip_sign(ratio + ratio, quaternion.canonical_sign(q)))


def from_axis_angle(axis: Vector, angle: Vector) -> Vector:
    cosine, sine = elementary.cos_and_sin(0.5 * angle[0])
    return (cosine, *vector.scale(axis, sine))


def to_axis_angle(q: Vector) -> Vector:
    w, *v = quaternion.canonical(q)
    axis, sine = vector.direction(tuple(v), quaternion.X_AXIS)
    return (*axis, 2.0 * elementary.atan2(sine, abs(w)))


def from_mrp(p: Vector) -> Vector:
    """Modified Rodrigues parameters: the axis times the tangent of a quarter of the angle."""
    squared = vector.dot(p, p)
    return vector.divide((1.0 - squared, *vector.add(p, p)), 1.0 + squared)


def to_mrp(q: Vector) -> Vector:
    q = quaternion.canonical(q)
    return vector.divide(q[1:], 1.0 + q[0])


def from_xyzw(q: Vector) -> Vector:
    return q[3:] + q[:3]


def to_xyzw(q: Vector) -> Vector:
    return q[1:] + q[:1]


def unchanged(v: Vector) -> Vector:
    """For an array function whose whole job is done by the check of its argument."""
    return v
