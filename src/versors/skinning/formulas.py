"""Dual-quaternion blending, in a form that also holds under scale, shear and mirroring.

Let joint j have the rotation r_j and send the vertex p to p_j. The rigid motion with that
rotation which does the same has the dual part (p_j r_j - r_j p) / 2. Blending these dual
quaternions and applying the result to p simplifies to

    p' = (sum of w_j p_j r_j) / (sum of w_j r_j),

a quotient of quaternions. Directions blend the same way. For a rigid joint, p_j r_j is
r_j p + t_j r_j, so the sums need only the joints' own dual quaternions.

Natural skinning gives each vertex a centre c on its own bones. The centre blends linearly, and the
arm p - c blends as any direction does above. With joint j's matrix M_j and its linear part A_j,

    p' = sum of w_j M_j c + (sum of w_j (A_j (p - c)) r_j) / (sum of w_j r_j).

Two joints have a shorter form. With weights that add up to 1, v = w_0 w_1, d = p_1 - p_0 and
(k, u) = r_0 r_1*,

    p' = p_0 + ((w_1 + (k - 1) v) d + v u x d) / (1 + 2 (k - 1) v).
"""

from versors.formulas import matrix, quaternion, vector
from versors.formulas.primitives import (
    Real,
    Vector,
    constant,
    flip_sign,
    precision,
    rounded,
    select,
    shortcut,
)
from versors.skinning.palette import has_rotation

_ZERO = (0.0, 0.0, 0.0, 0.0)


def doubled_dual(translation: Vector, rotation: Vector) -> Vector:
    """`t r`: twice the dual part of a rigid motion."""
    return quaternion.add_vector_product(_ZERO, translation, rotation)


def rigid_shift(rotation: Vector, translation: Vector, point: Vector) -> Vector:
    """How far a rigid motion moves `point`. A sum of these can add the point once, at the end."""
    across = vector.cross(rotation[1:], vector.add(point, point))
    turned = vector.add(translation, vector.scale(across, rotation[0]))
    return vector.add(turned, vector.cross(rotation[1:], across))


def aligned_weight(weight: Real, rotation: Vector, pivot: Vector) -> Real:
    """`weight`, negated where that puts `rotation` on the side of `pivot`."""
    return flip_sign(weight, vector.dot(rotation, pivot))


def carry(total: Vector, image: Vector, weighted_rotation: Vector) -> Vector:
    """Add one joint's term `w_j p_j r_j` to the numerator."""
    return quaternion.add_vector_product(total, image, weighted_rotation)


def carrier_row(rotation: Vector, affine: Vector, normal_matrix: Vector = ()) -> Vector:
    """A joint's rotation, then `p_j r_j` as a matrix on p, by columns: three for a direction, one
    for the translation, and any three for a normal. It spares each vertex a quaternion product."""
    columns = [affine[k:12:4] for k in range(4)]
    columns += [normal_matrix[k:9:3] for k in range(3)] if normal_matrix else []
    return sum((carry(_ZERO, column, rotation) for column in columns), rotation)


def carried_by_row(row: Vector, name: str, v: Vector) -> Vector:
    """`p_j r_j` for the attribute with that name, from a `carrier_row`."""
    columns = row[20:] if name == "normals" else row[4:]
    total = row[16:20] if name == "positions" else _ZERO
    for k in range(3):
        total = vector.add(total, vector.scale(columns[4 * k :][:4], v[k]))
    return total


def carry_rigidly(v: Vector, rotation: Vector, dual: Vector = _ZERO) -> Vector:
    """The whole numerator `r v + dual`, from the blends of rigid joints."""
    (x, y, z), (a, b, c, d) = v, rotation
    return (
        dual[0] - b * x - c * y - d * z,
        dual[1] + a * x + c * z - d * y,
        dual[2] + a * y + d * x - b * z,
        dual[3] + a * z + b * y - c * x,
    )


def quotient_direction(carried: Vector, rotation: Vector) -> Vector:
    """The quotient, up to a positive factor."""
    return quaternion.multiply(carried, quaternion.conjugate(rotation))[1:]


def quotient(carried: Vector, rotation: Vector, scale: Real = 1.0) -> Vector:
    factor = scale / vector.dot(rotation, rotation)
    return vector.scale(quotient_direction(carried, rotation), factor)


def pair_factors(weights: Vector, first: Vector, second: Vector) -> tuple[Vector, Vector]:
    """For two joints with these rotations: the factors of `d` and of `u x d`, and `u`."""
    turn = quaternion.multiply(first, quaternion.conjugate(second))
    k, *axis = (flip_sign(x, vector.dot(first, second)) for x in turn)
    v, bend = rounded(weights[0] * weights[1]), k - 1.0
    return vector.divide((weights[1] + bend * v, v), 1.0 + (bend + bend) * v), tuple(axis)


def pair_blend(factors: Vector, axis: Vector, image: Vector, difference: Vector) -> Vector:
    """From `pair_factors`, `p_0` and `d`."""
    between = vector.add(image, vector.scale(difference, factors[0]))
    return vector.add(between, vector.scale(vector.cross(axis, difference), factors[1]))


def unit(v: Vector, fallback: Vector) -> Vector:
    """`vector.normalize_or` for kernels, which can afford a NaN in a lane that they replace."""
    factor = vector.inverse_length(v)
    usable = factor < float(precision(factor).tiny) ** -0.5
    return shortcut(usable, vector.scale(v, factor), lambda: fallback)


def regularity(m: Vector) -> Vector:
    """1 if the joint has a rotation of its own, or else 0."""
    return (select(has_rotation(m), constant(m[0], 1.0), 0.0),)


def weighted_rotation(rotation: Vector, pivot: Vector, weight: Vector) -> Vector:
    """One joint's term `w_j r_j` of the denominator."""
    return vector.scale(rotation, aligned_weight(weight[0], rotation, pivot))


def carried(affine: Vector, v: Vector, weighted: Vector) -> Vector:
    """One joint's term of the numerator. For a direction, `affine` has no translation."""
    return carry(_ZERO, matrix.transform_point(affine, v), weighted)
