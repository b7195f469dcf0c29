"""Dual quaternions as 8 components: the real part `r`, then the dual part `t r / 2`."""

from versors.formulas import conversions, elementary, matrix, quaternion, series, vector
from versors.formulas.primitives import (
    Real,
    Vector,
    flip_sign,
    is_differentiated,
    precision,
    select,
)

IDENTITY = (*quaternion.IDENTITY, 0.0, 0.0, 0.0, 0.0)


def multiply(a: Vector, b: Vector) -> Vector:
    dual = vector.add(quaternion.multiply(a[:4], b[4:]), quaternion.multiply(a[4:], b[:4]))
    return quaternion.multiply(a[:4], b[:4]) + dual


def conjugate(dq: Vector) -> Vector:
    return quaternion.conjugate(dq[:4]) + quaternion.conjugate(dq[4:])


def dual_conjugate(dq: Vector) -> Vector:
    return dq[:4] + tuple(-x for x in dq[4:])


def combined_conjugate(dq: Vector) -> Vector:
    return dual_conjugate(conjugate(dq))


def inverse(dq: Vector) -> Vector:
    real = quaternion.inverse(dq[:4])
    return dual_conjugate(real + quaternion.multiply(quaternion.multiply(real, dq[4:]), real))


def orthogonalize(dq: Vector) -> Vector:
    """Meet the second unit condition, `r . d = 0`, given a unit real part."""
    return dq[:4] + vector.subtract(dq[4:], vector.scale(dq[:4], vector.dot(dq[:4], dq[4:])))


def from_rotation_translation(q: Vector, t: Vector) -> Vector:
    return q + quaternion.add_vector_product((0.0,) * 4, vector.scale(t, 0.5), q)


def translation(dq: Vector) -> Vector:
    return vector.scale(quaternion.multiply(dq[4:], quaternion.conjugate(dq[:4]))[1:], 2.0)


def to_rotation_translation(dq: Vector) -> Vector:
    return dq[:4] + translation(dq)


def from_matrix(affine: Vector) -> Vector:
    q = conversions.nearest_to_matrix(matrix.linear_part(affine))
    return from_rotation_translation(q, matrix.translation_part(affine[:12]))


def to_matrix(dq: Vector) -> Vector:
    return (*matrix.to_affine(conversions.to_matrix(dq[:4]), translation(dq)), 0.0, 0.0, 0.0, 1.0)


def transform(dq: Vector, point: Vector) -> Vector:
    return vector.add(quaternion.rotate(dq[:4], point), translation(dq))


def transform_direction(dq: Vector, direction: Vector) -> Vector:
    return quaternion.rotate(dq[:4], direction)


def exp_pure(a: Vector, b: Vector) -> Vector:
    """The exponential of `a + e b`, for pure quaternions: the motion along a screw."""
    z, along = vector.dot(a, a), vector.dot(a, b)
    cosine, sinc = elementary.cos_and_sinc_of_root(z)
    axial = vector.scale(a, elementary.sinc_slope(z, cosine, sinc) * along)
    return (
        cosine,
        *vector.scale(a, sinc),
        -sinc * along,
        *vector.add(vector.scale(b, sinc), axial),
    )


def dual_log(dq: Vector, a: Vector, sinc: Real) -> Vector:
    """The `b` for which `exp_pure(a, b)` is the unit `dq`."""
    z = vector.dot(a, a)
    along = dq[0] * vector.dot(dq[5:], a) - z * sinc * dq[4]
    axial = vector.scale(a, elementary.sinc_slope(z, dq[0], sinc) * along)
    return vector.divide(vector.subtract(dq[5:], axial), sinc)


def log_unit(dq: Vector) -> tuple[Vector, Vector]:
    axis, sine = vector.direction(dq[1:4], quaternion.X_AXIS)
    angle = elementary.atan2(sine, dq[0])
    small = angle < float(precision(angle).eps)
    a = vector.scale(axis, angle)
    sinc = select(small, 1.0, sine / select(small, 1.0, angle))
    if is_differentiated(angle):
        a = quaternion.smooth_log(dq[:4], a)
        sinc = select(angle < 1.0, series.sinc_of_root(vector.dot(a, a)), sinc)
    return a, dual_log(dq, a, sinc)


def exp(dq: Vector) -> Vector:
    unit = vector.scale(exp_pure(dq[1:4], dq[5:]), elementary.exp(dq[0]))
    return unit[:4] + vector.add(unit[4:], vector.scale(unit[:4], dq[4]))


def log(dq: Vector) -> Vector:
    size = vector.length(dq[:4])
    scaled = vector.divide(dq, size)
    # Nothing has the exponential -1 + e t / 2, so take its negative: the same motion.
    unreachable = vector.largest_magnitude(scaled[1:4]) < float(precision(size).eps)
    unit = orthogonalize(tuple(flip_sign(x, select(unreachable, dq[0], size)) for x in scaled))
    a, b = log_unit(unit)
    return (elementary.log(size), *a, vector.dot(scaled[:4], scaled[4:]), *b)


def power(dq: Vector, exponent: Vector) -> Vector:
    return exp(vector.scale(log(dq), exponent[0]))


def screw_between(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """The logarithm of the short way from the motion `a` to `b`, in the frame of `a`."""
    side = quaternion.side_of(b[:4], a[:4])
    difference = vector.subtract(tuple(flip_sign(x, side) for x in b), a)
    return log_unit(vector.add(multiply(conjugate(a), difference), IDENTITY))


def sclerp(a: Vector, b: Vector, t: Vector) -> Vector:
    a, b = orthogonalize(a), orthogonalize(b)
    return multiply(a, exp_pure(*(vector.scale(part, t[0]) for part in screw_between(a, b))))


def from_screw(axis: Vector, point: Vector, angle: Vector, distance: Vector) -> Vector:
    q = conversions.from_axis_angle(axis, angle)
    around = vector.subtract(point, quaternion.rotate(q, point))
    return from_rotation_translation(q, vector.add(around, vector.scale(axis, distance[0])))


def to_screw(dq: Vector) -> Vector:
    """The axis, its point nearest the origin, the angle and the distance along it."""
    q, t = quaternion.canonical(dq[:4]), translation(dq)
    slide, _ = vector.direction(t, quaternion.X_AXIS)
    axis, sine = vector.direction(q[1:], slide)
    # Below this, the axis would be so far away that rounding there swallowed the translation.
    turns = sine > 8.0 * float(precision(sine).eps)
    axis = vector.choose(turns, axis, slide)
    distance = vector.dot(t, axis)
    across = vector.subtract(t, vector.scale(axis, distance))
    cotangent = q[0] / select(turns, sine, 1.0)
    point = vector.scale(vector.add(across, vector.scale(vector.cross(axis, t), cotangent)), 0.5)
    angle = select(turns, 2.0 * elementary.atan2(sine, abs(q[0])), 0.0)
    return (*axis, *vector.choose(turns, point, (0.0,) * 3), angle, distance)
