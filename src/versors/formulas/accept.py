"""Checks of arguments. Each gives the value in standard form, then whether it was usable."""

import math

from versors.formulas import matrix, quaternion, vector
from versors.formulas.primitives import Vector, is_differentiated, precision, rounded, shortcut

LAST_ROW_TOLERANCE = 1e-4


def finite(v: Vector) -> Vector:
    return (*v, vector.is_finite(v))


def moderate(v: Vector) -> Vector:
    """A factor that no angle overflows with, even in float32."""
    return (*v, abs(v[0]) < 1e18)


def angles(v: Vector) -> Vector:
    return (*v, vector.dot(v, v) < math.inf)


def rotation(q: Vector) -> Vector:
    """A quaternion, or a dual quaternion, scaled so that its first four components have norm 1."""
    excess = vector.dot(q[:4], q[:4]) - 1.0
    nearly_unit = abs(excess) < 0.5 * float(precision(excess).eps) ** 0.5

    def any_norm() -> Vector:
        size = vector.length(q[:4])
        return (*vector.divide(q, size), (size >= quaternion.SMALLEST_NORM) & (size < math.inf))

    if is_differentiated(excess):  # a second term, for the curvature; and any norm is usual
        two_terms = vector.add(q, vector.scale(q, excess * (0.375 * excess - 0.5)))
        return vector.choose(nearly_unit, (*two_terms, nearly_unit), any_norm())
    one_newton_step = vector.add(q, vector.scale(q, -0.5 * excess))
    return shortcut(nearly_unit, (*one_newton_step, nearly_unit), any_norm)


def rigid_motion(dq: Vector) -> Vector:
    *unit, usable = rotation(dq)
    return (*unit, usable & vector.is_finite(dq[4:]))


def invertible(q: Vector) -> Vector:
    """A quaternion, or a dual quaternion, whose first four components are not all zero."""
    return (*q, ~((q[0] == 0.0) & (q[1] == 0.0) & (q[2] == 0.0) & (q[3] == 0.0)))


def direction(v: Vector) -> Vector:
    unit, size = vector.direction(v, (0.0,) * len(v))
    return (*map(rounded, unit), (size >= float(precision(size).tiny)) & (size < math.inf))


def direction_or_zero(v: Vector) -> Vector:
    return (*direction(v)[:-1], vector.is_finite(v))


def rotation_matrix(m: Vector) -> Vector:
    """A matrix that is near enough to a rotation for `conversions.nearest_to_matrix`."""
    near = matrix.is_near_rotation(m, 0.25 * float(precision(m[0]).eps) ** (1 / 3))

    def polar_factor() -> Vector:
        scaled = matrix.rescale(m)
        regular, volume = matrix.orientation(scaled)
        usable = regular & (volume > 0.0)
        return (*matrix.nearest_rotation(vector.choose(usable, scaled, matrix.IDENTITY)), usable)

    return shortcut(near, (*m, near), polar_factor)


def rigid_matrix(m: Vector) -> Vector:
    *linear, usable = rotation_matrix(matrix.linear_part(m))
    last_row = vector.subtract(m[12:], (0.0, 0.0, 0.0, 1.0))
    affine = vector.is_finite(m) & (vector.largest_magnitude(last_row) < LAST_ROW_TOLERANCE)
    return (*matrix.to_affine(tuple(linear), m[3:12:4]), *m[12:], usable & affine)
