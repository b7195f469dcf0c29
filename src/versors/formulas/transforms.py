"""Nodes and joints one at a time, with their transforms as the 16 components of a 4x4 matrix."""

from versors.formulas import accept, conversions, matrix, vector
from versors.formulas.primitives import Mask, Vector, constant, flip_sign, select

LAST_ROW = (0.0, 0.0, 0.0, 1.0)


def local(translation: Vector, rotation: Vector, scale: Vector, shear: Vector) -> Vector:
    linear = matrix.stretch(conversions.to_matrix(rotation), scale, shear)
    return matrix.to_affine(linear, translation) + LAST_ROW


def compose(outer: Vector, inner: Vector) -> Vector:
    return matrix.compose(outer[:12], inner[:12]) + LAST_ROW


def is_usable(m: Vector) -> Mask:
    """Whether it is finite and affine."""
    return vector.is_finite(m) & (vector.largest_magnitude(m[12:15]) < accept.LAST_ROW_TOLERANCE)


def rotation(m: Vector) -> Vector:
    """The rotation nearest to it or, if it mirrors, to its negative. Then 1, or 0 for none."""
    linear = matrix.linear_part(m)
    _, volume = matrix.orientation(matrix.rescale(linear))
    *near, regular = accept.rotation_matrix(tuple(flip_sign(x, volume) for x in linear))
    q = conversions.from_matrix(tuple(near), refinements=2)
    return (*q, select(regular, constant(volume, 1.0), 0.0))


def for_normals(m: Vector) -> Vector:
    """The affine transform that carries normals. Then -1 if it mirrors, or else 1."""
    linear = matrix.rescale(matrix.linear_part(m))
    _, volume = matrix.orientation(linear)
    handedness = flip_sign(constant(volume, 1.0), volume)
    return (*matrix.to_affine(matrix.normal_matrix(linear, handedness), (0.0,) * 3), handedness)
