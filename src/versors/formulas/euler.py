"""Euler angles. `axes` are indices, 0 for x, in the order of the angles."""

import math

from versors.formulas import elementary, vector
from versors.formulas.primitives import (
    Real,
    Vector,
    nearest_integer,
    precision,
    rounded,
    select,
    sqrt,
)

Axes = tuple[int, ...]


def from_euler(angles: Vector, *, axes: Axes, intrinsic: bool) -> Vector:
    turns = list(zip(angles, axes, strict=True))
    q: Vector = ()
    for angle, axis in reversed(turns) if intrinsic else turns:
        cosine, sine = elementary.cos_and_sin(0.5 * angle)
        i, j, k = (1 + (axis + n) % 3 for n in range(3))
        if q:
            turned = {0: -q[i], i: q[0], j: -q[k], k: q[j]}  # the axis times q
            q = tuple(cosine * q[n] + sine * turned[n] for n in range(4))
        else:
            q = tuple(cosine if n == 0 else sine if n == i else 0.0 * cosine for n in range(4))
    return q


def _phasors(q: Vector, axes: Axes, intrinsic: bool) -> tuple[Vector, Vector, float]:
    """Two complex numbers whose arguments are half the sum and half the difference of the outer
    angles, and whose sizes give the middle one (Bernardes and Viollet, 2022). Then the sign that
    the angle applied last takes."""
    first, middle, last = reversed(axes) if intrinsic else axes
    third = 3 - first - middle
    handed = 1.0 if (middle - first) % 3 == 1 else -1.0
    a, b, c, d = q[0], q[1 + first], q[1 + middle], rounded(handed * q[1 + third])
    if first == last:
        return (a, b), (c, d), 1.0
    return (a - c, b + d), (c + a, d - b), handed


def _sizes(plus: Vector, minus: Vector) -> tuple[Real, Real]:
    return sqrt(vector.dot(plus, plus)), sqrt(vector.dot(minus, minus))


def to_euler(q: Vector, *, axes: Axes, intrinsic: bool) -> Vector:
    plus, minus, sign = _phasors(q, axes, intrinsic)
    near, far = _sizes(plus, minus)
    if axes[0] == axes[2]:
        middle = 2.0 * elementary.atan2(far, near)
    else:  # that less a right angle, in a form that keeps a small angle exact
        outer = sign * q[1 + axes[0]] * q[1 + axes[2]]
        middle = elementary.atan2(2.0 * (q[0] * q[1 + axes[1]] - outer), near * far)

    # At gimbal lock one number vanishes, and its argument is free: make the third angle zero.
    noise, side = float(precision(near).eps), 1.0 if intrinsic else -1.0
    (a, b), (c, d) = (
        vector.choose(near < noise * far, (minus[0], side * minus[1]), plus),
        vector.choose(far < noise * near, (plus[0], side * plus[1]), minus),
    )
    bc, ad, ac, bd = map(rounded, (b * c, a * d, a * c, b * d))
    applied_first = elementary.atan2(bc - ad, ac + bd)
    applied_last = elementary.atan2(sign * (bc + ad), ac - bd)
    return (
        (applied_last, middle, applied_first)
        if intrinsic
        else (applied_first, middle, applied_last)
    )


def gimbal_margin(q: Vector, *, axes: Axes, intrinsic: bool) -> Vector:
    """How far the middle angle is from gimbal lock."""
    near, far = _sizes(*_phasors(q, axes, intrinsic)[:2])
    closer = near < far
    return (2.0 * elementary.atan2(select(closer, near, far), select(closer, far, near)),)


def other_set(angles: Vector, pole: Real) -> Vector:
    """The other three angles of the same rotation. `pole` is the middle one at gimbal lock."""
    return angles[0] + math.pi, 2.0 * pole - angles[1], angles[2] + math.pi


def is_locked(angles: Vector, pole: Vector, noise: Vector) -> Vector:
    """Above zero if the middle angle is within `noise` of gimbal lock."""
    return (noise[0] - abs(elementary.cos_and_sin(angles[1] - pole[0])[1]),)


def other_set_is_nearer(a: Vector, b: Vector, pole: Vector) -> Vector:
    """Above zero if the other angles of the rotation `b` are nearer to `a`, whole turns aside."""

    def distance(angles: Vector) -> Real:
        turns = vector.scale(vector.subtract(angles, a), 0.5 / math.pi)
        return sum(abs(x - nearest_integer(x)) for x in turns)

    return (distance(b) - distance(other_set(b, pole[0])),)
