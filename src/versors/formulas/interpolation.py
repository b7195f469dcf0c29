"""Between two unit quaternions. `t` is one component."""

import math

from versors.formulas import aiming, conversions, elementary, quaternion, series, vector
from versors.formulas.primitives import Real, Vector, flip_sign, precision, select, shortcut, sqrt


def slerp_aligned(q0: Vector, q1: Vector, t: Real) -> Vector:
    """Slerp between unit quaternions with a dot product of zero or more, for `t` in [0, 1]."""
    first, second = _slerp_weights(vector.dot(q0, q1), t)
    return vector.add(vector.scale(q0, first), vector.scale(q1, second))


def _slerp_weights(cosine: Real, t: Real) -> Vector:
    """sin(s a) / sin(a) for s = 1 - t and t, by sinc, so that nothing divides by a small sine."""
    stretch, sine_squared = series.angle_over_sine(cosine), 1.0 - cosine * cosine

    def weight(share: Real) -> Real:
        scaled = share * stretch
        return scaled * series.sinc_of_root(scaled * scaled * sine_squared)

    return weight(1.0 - t), weight(t)


def turn_between(q0: Vector, q1: Vector) -> Vector:
    """The rotation vector, in the frame of `q0`, of the short way to `q1`."""
    return conversions.to_rotvec(quaternion.relative(q0, quaternion.align(q1, q0)))


def rate_between(q0: Vector, q1: Vector, seconds: Vector, *, local: bool) -> Vector:
    """The steady angular velocity that goes the short way from `q0` to `q1`."""
    turn = aiming.relative(q0, q1, local=local)
    return tuple(x / seconds[0] for x in conversions.to_rotvec(turn))


def advance(q: Vector, turn: Vector, t: Real) -> Vector:
    """`q` after a share `t`, which may be any number, of a rotation vector in its own frame."""
    return quaternion.multiply(q, conversions.from_rotvec(vector.scale(turn, t)))


def slerp(q0: Vector, q1: Vector, t: Vector) -> Vector:
    side = quaternion.side_of(q1, q0)  # which reverses two numbers here, in place of all of `q1`
    first, second = _slerp_weights(flip_sign(vector.dot(q1, q0), side), t[0])
    within = vector.add(vector.scale(q0, first), vector.scale(q1, flip_sign(second, side)))
    return shortcut(abs(t[0] - 0.5) <= 0.5, within, lambda: advance(q0, turn_between(q0, q1), t[0]))


def whole_turns(turn: Vector, count: Vector, axis: Vector) -> Vector:
    """`count` whole turns along `turn`, or about `axis` if `turn` is too small to have one.

    A last component says whether that gave an answer.
    """
    own_axis, angle = vector.direction(turn, axis)
    axis = vector.choose(angle > float(precision(angle).eps) ** 0.75, own_axis, axis)
    found = (vector.dot(axis, axis) > 0.5) | (count[0] == 0.0)
    return (*vector.scale(axis, 2.0 * math.pi * count[0]), found)


def slerp_winding(q0: Vector, q1: Vector, t: Vector, count: Vector, world_axis: Vector) -> Vector:
    turn = turn_between(q0, q1)
    *extra, found = whole_turns(
        turn, count, quaternion.rotate(quaternion.conjugate(q0), world_axis)
    )
    return (*advance(q0, vector.add(turn, tuple(extra)), t[0]), found)


def slerp_derivative(q0: Vector, q1: Vector, t: Vector) -> Vector:
    half = vector.scale(turn_between(q0, q1), 0.5)
    return quaternion.multiply(slerp(q0, q1, t), (0.0, *half))


def nlerp(q0: Vector, q1: Vector, t: Vector) -> Vector:
    chord = vector.subtract(quaternion.align(q1, q0), q0)
    return vector.normalize(vector.add(q0, vector.scale(chord, t[0])))


def arc_weights(cosine: Vector, sine_squared: Vector, t: Vector) -> Vector:
    """For an arc between unit vectors in any dimension: the weights at `t` of its start, and of the
    part of its end across the start. Half a turn has no such part, and is given a unit vector."""
    (x,), (z,) = cosine, sine_squared
    sine, near = sqrt(z), (x > 0.0) & (z < 0.25)
    angle = elementary.atan2(sine, x)
    stretch = select(near, series.asin_over_root(z), angle / select(z > 0.0, sine, 1.0))
    angle_squared = select(near, z * stretch * stretch, angle * angle)
    along, sinc = elementary.cos_and_sinc_of_root(t[0] * t[0] * angle_squared)
    return along, t[0] * stretch * sinc


def squad(q0: Vector, a: Vector, b: Vector, q1: Vector, t: Vector) -> Vector:
    """Signs are settled once, at the ends. Choosing them anew at each `t` would make a jump."""

    def arc(start: Vector, end: Vector, share: Real) -> Vector:
        logarithm = quaternion.log(quaternion.relative(start, end))[1:]
        return advance(start, logarithm, share + share)

    q1 = quaternion.align(q1, q0)
    pulled = arc(quaternion.align(a, q0), quaternion.align(b, q1), t[0])
    return arc(slerp(q0, q1, t), pulled, 2.0 * t[0] * (1.0 - t[0]))
