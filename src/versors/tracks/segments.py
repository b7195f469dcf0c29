"""One segment of a track at the fraction `s`, from a row of prepared numbers.

A rotation's row starts with its first key and a rotation vector that it follows at an even pace.
Some methods add a second factor, which is the identity at the start.
"""

from collections.abc import Callable

from versors.engine.jet import Jet, derivative
from versors.formulas import conversions, dual, elementary, interpolation, quaternion, vector
from versors.formulas.primitives import Real, Vector

Curve = Callable[[Vector, Real], Vector]


def cubic(coefficients: Vector, s: Real) -> Vector:
    """`a s + b s^2 + c s^3`, for the three vectors in `coefficients`."""
    a, b, c = coefficients[:3], coefficients[3:6], coefficients[6:9]
    return vector.scale(vector.add(a, vector.scale(vector.add(b, vector.scale(c, s)), s)), s)


def arc(row: Vector, s: Real) -> Vector:
    return interpolation.advance(row[:4], row[4:7], s)


def arc_and_chord(row: Vector, s: Real) -> Vector:
    chord = vector.add(vector.scale(row[7:11], s), quaternion.IDENTITY)
    return quaternion.multiply(arc(row, s), vector.normalize(chord))


def arc_and_cubic(row: Vector, s: Real) -> Vector:
    return quaternion.multiply(arc(row, s), conversions.from_rotvec(cubic(row[7:], s)))


def line(row: Vector, s: Real) -> Vector:
    return vector.add(row[:3], vector.scale(row[3:6], s))


def polynomial(row: Vector, s: Real) -> Vector:
    return vector.add(row[:3], cubic(row[3:], s))


def screw(row: Vector, s: Real) -> Vector:
    """The row has the first position, then the logarithm of the motion from there."""
    motion = dual.exp_pure(vector.scale(row[3:6], s), vector.scale(row[6:9], s))
    return vector.add(row[:3], dual.translation(motion))


def evaluate(
    row: Vector, s: Real, per_second: Real, *, curve: Curve, order: int, frame: str
) -> Vector:
    """A curve's value, velocity or acceleration. A rotation's are angular, in `frame`."""
    if order == 0:
        return curve(row, s)
    moving = curve(row, Jet(s, per_second, 0.0))
    rate = derivative(moving, order)
    if len(moving) == 3:
        return rate
    inverse = quaternion.conjugate(derivative(moving, 0))
    factors = (inverse, rate) if frame == "local" else (rate, inverse)
    return vector.scale(quaternion.multiply(*factors)[1:], 2.0)


def hermite_coefficients(change: Vector, leaving: Vector, arriving: Vector) -> Vector:
    """The `cubic` that ends at `change`, with these slopes at its ends."""
    excess = vector.subtract(vector.add(leaving, arriving), vector.scale(change, 2.0))
    return leaving + vector.subtract(vector.subtract(change, leaving), excess) + excess


def spline_coefficients(turn: Vector, leaving: Vector, arriving: Vector, whole: Vector) -> Vector:
    """The `cubic` that makes `turn` on top of `whole` turns, with these rates at its ends."""
    # The rotation vector's own slope at the end comes from the inverse of the right Jacobian.
    z = 0.25 * vector.dot(turn, turn)
    cosine, sinc = elementary.cos_and_sinc_of_root(z)
    bend = -0.25 * elementary.sinc_slope(z, cosine, sinc) / sinc
    rate = vector.subtract(arriving, whole)
    once = vector.cross(turn, rate)
    slope = vector.add(
        vector.add(rate, vector.scale(once, 0.5)), vector.scale(vector.cross(turn, once), bend)
    )
    return hermite_coefficients(turn, vector.subtract(leaving, whole), slope)


def spline_end_accelerations(
    turn: Vector, leaving: Vector, arriving: Vector, whole: Vector
) -> Vector:
    row = quaternion.IDENTITY + whole + spline_coefficients(turn, leaving, arriving, whole)
    zero = 0.0 * turn[0]
    ends = (
        evaluate(row, s, 1.0, curve=arc_and_cubic, order=2, frame="local")
        for s in (zero, zero + 1.0)
    )
    return sum(ends, ())


def cubic_end_accelerations(change: Vector, leaving: Vector, arriving: Vector) -> Vector:
    row = hermite_coefficients(change, leaving, arriving)
    return derivative(cubic(row, Jet(0.0, 1.0, 0.0)) + cubic(row, Jet(1.0, 1.0, 0.0)), 2)


def screw_coefficients(turn: Vector, shift: Vector) -> Vector:
    """The logarithm of the motion that makes this short turn and shifts the origin so."""
    half = vector.scale(turn, 0.5)
    _, sinc = elementary.cos_and_sinc_of_root(vector.dot(half, half))
    motion = dual.from_rotation_translation(quaternion.exp_pure(half), shift)
    return half + dual.dual_log(motion, half, sinc)
