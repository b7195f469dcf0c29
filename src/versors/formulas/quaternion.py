"""Quaternions as (w, x, y, z), with the Hamilton product."""

from versors.formulas import series, vector
from versors.formulas.primitives import Mask, Real, Vector, flip_sign, sqrt

IDENTITY = (1.0, 0.0, 0.0, 0.0)
SMALLEST_NORM = 1e-6


def is_rotation(q: Vector) -> Mask:
    squared = vector.dot(q, q)
    return (squared >= SMALLEST_NORM**2) & (squared < float("inf"))


def add_vector_product(total: Vector, v: Vector, q: Vector) -> Vector:
    """`total + v q`, for a pure quaternion `v` given as (x, y, z)."""
    (x, y, z), (a, b, c, d) = v, q
    return (
        total[0] - x * b - y * c - z * d,
        total[1] + x * a + y * d - z * c,
        total[2] + y * a + z * b - x * d,
        total[3] + z * a + x * c - y * b,
    )


def multiply(a: Vector, b: Vector) -> Vector:
    return add_vector_product(vector.scale(b, a[0]), a[1:], b)


def conjugate(q: Vector) -> Vector:
    return q[0], -q[1], -q[2], -q[3]


def to_matrix(q: Vector) -> Vector:
    """The rotation matrix of a unit quaternion."""
    w, x, y, z = q
    x2, y2, z2 = x + x, y + y, z + z
    return (
        *(1.0 - y * y2 - z * z2, x * y2 - w * z2, x * z2 + w * y2),
        *(x * y2 + w * z2, 1.0 - x * x2 - z * z2, y * z2 - w * x2),
        *(x * z2 - w * y2, y * z2 + w * x2, 1.0 - x * x2 - y * y2),
    )


def from_matrix(m: Vector) -> Vector:
    """The unit quaternion of a rotation matrix."""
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
    return vector.normalize(best[:4])


def align(q: Vector, reference: Vector) -> Vector:
    """`q` or `-q`, whichever is nearer to `reference`."""
    side = vector.dot(q, reference)
    return tuple(flip_sign(x, side) for x in q)


def slerp_aligned(q0: Vector, q1: Vector, t: Real) -> Vector:
    """Slerp between unit quaternions with a dot product of zero or more, for `t` in [0, 1].

    The weights sin(t a) / sin(a) are written with sinc, so nothing divides by a small sine.
    """
    chord = vector.subtract(q1, q0)
    haversine = 0.25 * vector.dot(chord, chord)
    stretch = series.asin_over_root(haversine)
    angle_squared = 4.0 * haversine * stretch * stretch
    angle_over_sine = stretch / sqrt(1.0 - haversine)

    def weight(share: Real) -> Real:
        return share * series.sinc_of_root(share * share * angle_squared) * angle_over_sine

    return vector.add(vector.scale(q0, weight(1.0 - t)), vector.scale(q1, weight(t)))
