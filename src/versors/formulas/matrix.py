"""3x3 matrices as 9 components and affine transforms as 12, both row by row."""

from versors.formulas import vector
from versors.formulas.primitives import Mask, Real, Vector, flip_sign, precision, select, sqrt

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
AFFINE_IDENTITY = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0)


def rows(m: Vector) -> tuple[Vector, Vector, Vector]:
    width = len(m) // 3
    return m[:width], m[width : 2 * width], m[2 * width :]


def linear_part(affine: Vector) -> Vector:
    return affine[0:3] + affine[4:7] + affine[8:11]


def translation_part(affine: Vector) -> Vector:
    return affine[3::4]


def to_affine(linear: Vector, translation: Vector) -> Vector:
    return tuple(x for row, t in zip(rows(linear), translation, strict=True) for x in (*row, t))


def transform_direction(m: Vector, direction: Vector) -> Vector:
    return tuple(vector.dot(row[:3], direction) for row in rows(m))


def transform_point(affine: Vector, point: Vector) -> Vector:
    x, y, z = point
    return tuple(t + a * x + b * y + c * z for a, b, c, t in rows(affine))


def compose(outer: Vector, inner: Vector) -> Vector:
    """The affine transform that applies `inner` first."""
    linear = tuple(vector.dot(row[:3], inner[k::4]) for row in rows(outer) for k in range(3))
    return to_affine(linear, transform_point(outer, translation_part(inner)))


def stretch(rotation: Vector, scale: Vector, shear: Vector) -> Vector:
    """`rotation` times the upper triangle with diagonal `scale` and any (xy, xz, yz) `shear`."""
    if not shear:
        return tuple(x * factor for x, factor in zip(rotation, scale * 3, strict=True))
    (sx, sy, sz), (xy, xz, yz) = scale, shear
    return tuple(
        x for a, b, c in rows(rotation) for x in (a * sx, b * sy + a * xy, c * sz + b * yz + a * xz)
    )


def cofactor(m: Vector) -> Vector:
    """The inverse transpose times the determinant: defined for every matrix."""
    x, y, z = rows(m)
    return vector.cross(y, z) + vector.cross(z, x) + vector.cross(x, y)


def is_near_rotation(m: Vector, tolerance: float) -> Mask:
    """Whether any scale, shear or mirroring is within `tolerance`. False for NaN."""
    x, y, z = rows(m)
    lengths_and_angle = (vector.dot(x, x) - 1.0, vector.dot(y, y) - 1.0, vector.dot(x, y))
    errors = vector.scale(lengths_and_angle, 0.5) + vector.subtract(vector.cross(x, y), z)
    return vector.dot(errors, errors) < tolerance**2


def rescale(m: Vector) -> Vector:
    """`m` with its largest entry at 1, so that products of entries stay in range."""
    size = vector.largest_magnitude(m)
    return vector.scale(m, 1.0 / select(size > float(precision(size).tiny), size, 1.0))


def orientation(m: Vector) -> tuple[Mask, Real]:
    """Whether a rescaled `m` keeps three dimensions, and a number below zero if it mirrors."""
    cofactors = cofactor(m)
    # The cofactor of the cofactor is det(m) m. Unlike the usual expansion, this keeps the sign
    # of the determinant when two axes are very thin.
    volume = vector.dot(cofactor(cofactors), m)
    area = sqrt(vector.dot(cofactors, cofactors))
    noise = 32.0 * float(precision(area).eps)
    regular = (area > noise) & (abs(volume) > noise * area)
    return regular, select(regular, volume, 1.0)


def nearest_rotation(m: Vector) -> Vector:
    """The polar factor of a rescaled `m` with a positive determinant.

    Newton's iteration averages a matrix with its inverse transpose. With both at unit norm, the
    ratio of largest to smallest stretch falls below its square root each step.
    """
    for _ in range(8 if precision(m[0]).bits == 32 else 10):
        m = vector.add(vector.normalize(m), vector.normalize(cofactor(m)))
    return vector.scale(m, 0.75**0.5)


def normal_matrix(m: Vector, handedness: Real) -> Vector:
    """What carries normals under a rescaled `m`, sized like a rotation; zero if nothing does."""
    cofactors = cofactor(m)
    squared = vector.dot(cofactors, cofactors)
    usable = squared > (32.0 * float(precision(squared).eps)) ** 2
    size = select(usable, sqrt(3.0 / select(usable, squared, 1.0)), 0.0)
    return vector.scale(cofactors, flip_sign(size, handedness))
