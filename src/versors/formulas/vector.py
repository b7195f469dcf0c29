"""Vectors of any length."""

from functools import reduce
from operator import add as plus

from versors.formulas.primitives import (
    Mask,
    Real,
    Vector,
    maximum,
    minimum,
    precision,
    select,
    shortcut,
    sqrt,
)


def add(a: Vector, b: Vector) -> Vector:
    return tuple(x + y for x, y in zip(a, b, strict=True))


def subtract(a: Vector, b: Vector) -> Vector:
    return tuple(x - y for x, y in zip(a, b, strict=True))


def scale(v: Vector, factor: Real) -> Vector:
    return tuple(x * factor for x in v)


def dot(a: Vector, b: Vector) -> Real:
    return reduce(plus, (x * y for x, y in zip(a, b, strict=True)))


def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def choose(condition: Mask, chosen: Vector, otherwise: Vector) -> Vector:
    return tuple(select(condition, x, y) for x, y in zip(chosen, otherwise, strict=True))


def largest_magnitude(v: Vector) -> Real:
    return reduce(maximum, map(abs, v))


def is_finite(v: Vector) -> Mask:
    return reduce(plus, (x * 0.0 for x in v)) == 0.0


def normalize(v: Vector) -> Vector:
    return scale(v, 1.0 / sqrt(dot(v, v)))


def inverse_length(v: Vector) -> Real:
    """The root and the reciprocal overlap, which shortens the wait. NaN if it is out of range."""
    squared = dot(v, v)
    return sqrt(squared) * (1.0 / squared)


def length(v: Vector) -> Real:
    """Right even where the squares of the components would overflow or vanish."""
    squared = dot(v, v)
    limits = precision(squared)

    def rescaled() -> Vector:
        size = minimum(float(limits.max), maximum(float(limits.tiny), largest_magnitude(v)))
        small = tuple(x / size for x in v)
        return (sqrt(dot(small, small)) * size,)

    in_range = (squared > float(limits.tiny / limits.eps)) & (squared < float(limits.max))
    return shortcut(in_range, (sqrt(squared),), rescaled)[0]


def distance(a: Vector, b: Vector) -> Vector:
    apart = subtract(a, b)
    return (sqrt(dot(apart, apart)),)


def divide(v: Vector, divisor: Real) -> Vector:
    return scale(v, 1.0 / divisor)


def direction(v: Vector, fallback: Vector) -> tuple[Vector, Real]:
    """The unit vector along `v`, or `fallback` if it is zero, and its length."""
    size = length(v)
    vanishes = size < float(precision(size).tiny)
    return choose(vanishes, fallback, divide(v, select(vanishes, 1.0, size))), size


def normalize_or(v: Vector, fallback: Vector) -> Vector:
    """`v` at unit length, or `fallback` where `v` is too short to have a direction."""
    squared = dot(v, v)
    usable = squared > float(precision(squared).tiny)
    return choose(usable, scale(v, 1.0 / sqrt(select(usable, squared, 1.0))), fallback)


def lerp(a: Vector, b: Vector, t: Real) -> Vector:
    """The straight line, exact at both ends."""
    return add(scale(a, 1.0 - t), scale(b, t))


def hermite(a: Vector, leaving: Vector, arriving: Vector, b: Vector, t: Real) -> Vector:
    """The cubic from `a` to `b` with the given slopes per unit of `t`."""
    rest = 1.0 - t
    ends = lerp(a, b, t * t * (3.0 - 2.0 * t))
    return subtract(add(ends, scale(leaving, t * rest * rest)), scale(arriving, t * t * rest))
