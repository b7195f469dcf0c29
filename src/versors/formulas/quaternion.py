"""Quaternions as (w, x, y, z), with the Hamilton product."""

from versors.formulas import elementary, series, vector
from versors.formulas.primitives import (
    Mask,
    Real,
    Vector,
    flip_sign,
    is_differentiated,
    maximum,
    minimum,
    precision,
    select,
    shortcut,
    sqrt,
)

IDENTITY = (1.0, 0.0, 0.0, 0.0)
X_AXIS = (1.0, 0.0, 0.0)
SMALLEST_NORM = 1e-6
HALF_TURN = 2.0**-51
"""A `w` within this of zero is a half turn, as nearly as float64 can tell."""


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


def canonical_sign(q: Vector) -> Real:
    """A number that is negative for exactly one of the unit quaternions `q` and `-q`: the one with
    a negative `w` or, for a half turn, whose axis has a negative first component."""
    w, x, y, z = q
    return select(abs(w) > HALF_TURN, w, select(abs(x) > 1e-6, x, select(abs(y) > 1e-6, y, z)))


def canonical(q: Vector) -> Vector:
    return tuple(flip_sign(x, canonical_sign(q)) for x in q)


def side_of(q: Vector, reference: Vector) -> Real:
    """Negative if `-q`, not `q`, is the short way from `reference`. Both are unit quaternions."""
    side = vector.dot(q, reference)
    (side,) = shortcut(
        abs(side) > HALF_TURN,
        (side,),
        lambda: (canonical_sign((side, *relative(reference, q)[1:])),),
    )
    return side


def sign_toward(q: Vector, reference: Vector) -> Vector:
    side = side_of(q, reference)
    return (side / abs(side),)


def align(q: Vector, reference: Vector) -> Vector:
    side = side_of(q, reference)
    return tuple(flip_sign(x, side) for x in q)


def relative(a: Vector, b: Vector) -> Vector:
    """The unit quaternion `r` with `a r = b`. Going by `b - a` makes it exact for equal ones."""
    return vector.add(multiply(conjugate(a), vector.subtract(b, a)), IDENTITY)


def rotate(q: Vector, v: Vector) -> Vector:
    half = vector.cross(q[1:], v)
    twice = vector.add(half, half)
    return vector.add(vector.add(v, vector.scale(twice, q[0])), vector.cross(q[1:], twice))


def angle(q: Vector) -> Vector:
    return (2.0 * elementary.atan2(sqrt(vector.dot(q[1:], q[1:])), abs(q[0])),)


def angle_between(a: Vector, b: Vector) -> Vector:
    """From the two diagonals of their rhombus, which keeps small angles that acos would lose."""
    apart, together = vector.subtract(a, b), vector.add(a, b)
    x, y = vector.dot(apart, apart), vector.dot(together, together)
    return (4.0 * elementary.atan2(sqrt(minimum(x, y)), sqrt(maximum(x, y))),)


def inverse(q: Vector) -> Vector:
    squared = vector.dot(q, q)
    limits = precision(squared)

    def in_two_steps() -> Vector:
        size = vector.length(q)
        return tuple(x / size / size for x in conjugate(q))

    in_range = (squared > float(limits.tiny / limits.eps)) & (
        squared < float(limits.max * limits.eps)
    )
    return shortcut(in_range, vector.divide(conjugate(q), squared), in_two_steps)


def norm(q: Vector) -> Vector:
    return (vector.length(q),)


def dot(a: Vector, b: Vector) -> Vector:
    return (vector.dot(a, b),)


def exp_pure(v: Vector) -> Vector:
    cosine, sinc = elementary.cos_and_sinc_of_root(vector.dot(v, v))
    return (cosine, *vector.scale(v, sinc))


def exp(q: Vector) -> Vector:
    return vector.scale(exp_pure(q[1:]), elementary.exp(q[0]))


def log(q: Vector) -> Vector:
    """The principal logarithm. That of a negative real number turns about x."""
    axis, sine = vector.direction(q[1:], X_AXIS)
    turn = vector.scale(axis, elementary.atan2(sine, q[0]))
    return (elementary.log(vector.length(q)), *smooth_log(q, turn))


def smooth_log(q: Vector, turn: Vector) -> Vector:
    """`turn`, the vector part of the logarithm. As an axis times an angle it has no slope at the
    identity, so gradients go by a series there."""
    if not is_differentiated(q[0]):
        return turn
    tangent = vector.divide(q[1:], q[0])
    near = vector.scale(tangent, series.atan_over_root(vector.dot(tangent, tangent)))
    return vector.choose(vector.length(q[1:]) < 0.25 * q[0], near, turn)


def power(q: Vector, exponent: Vector) -> Vector:
    trivial = exponent[0] == 0.0
    if is_differentiated(q[0]):  # the slope by the exponent is log(q), wherever that exists
        trivial = trivial & ~(vector.is_finite(q) & (vector.largest_magnitude(q) > 0.0))
    return vector.choose(trivial, IDENTITY, exp(vector.scale(log(q), exponent[0])))
