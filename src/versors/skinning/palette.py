"""Once a pose: from a joint's matrix to the rows that vertices look up, on any processor."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from versors.formulas import conversions, matrix, vector
from versors.formulas.primitives import Mask, Real, Vector, flip_sign, precision, select, sqrt

T = TypeVar("T")
RigidPart = Callable[[Vector, Vector], Vector]
"""From a translation and a rotation, the four components that follow the rotation in a row."""

COLLAPSED = 2.0
"""In place of each component of the rotation of a joint that is scaled to zero."""
_RIGID_NOISE = 48.0
"""How many rounding errors from a rotation a joint may be, and still count as rigid."""
_SLIGHT_STRETCH = 0.05


class Binding(NamedTuple, Generic[T]):
    """The joints that a mesh uses."""

    nodes: T  # (joints,) which matrix of the pose moves each
    inverse_bind: T  # (joints, 16) an affine transform, then 0 for a joint that never moves


class Tables(NamedTuple, Generic[T]):
    """The palette of one pose, with a row for each joint."""

    affines: T  # `bind`, then `rotation` if the method reads it
    normal_matrices: T  # `normal_row`; only for joints that are not taken as rigid
    rigid_rows: T  # `rigid_row`; all that a method with a `RigidPart` reads of a rigid joint
    carriers: T | None = None  # `formulas.carrier_row`; for dual quaternions of any other joint


def bind(world: Vector, inverse_bind: Vector) -> Vector:
    """The 16 components of a joint's transform from bind to posed. The last row is `world`'s."""
    affine = matrix.compose(world[:12], inverse_bind[:12])
    return vector.choose(inverse_bind[12] > 0.0, affine, matrix.AFFINE_IDENTITY) + world[12:]


def is_rigid(affine: Vector) -> Mask:
    noise = _RIGID_NOISE * float(precision(affine[0]).eps)
    return matrix.is_near_rotation(matrix.linear_part(affine), noise)


def mean_scale(affine: Vector) -> Real:
    linear = matrix.linear_part(affine)
    return sqrt(vector.dot(linear, linear) * (1.0 / 3.0))


def without_scale(affine: Vector, scale: Real) -> Vector:
    """With its linear part divided by `scale`."""
    linear = vector.divide(matrix.linear_part(affine), scale)
    return matrix.to_affine(linear, matrix.translation_part(affine))


def is_regular(turn: Vector) -> Mask:
    """Whether a result of `rotation` is not `COLLAPSED`."""
    return turn[0] < COLLAPSED


def has_rotation(affine: Vector) -> Mask:
    """False if it is scaled to zero on any axis."""
    return matrix.orientation(matrix.rescale(matrix.linear_part(affine)))[0]


def rotation(affine: Vector) -> Vector:
    """The nearest one, to the negative if it mirrors; or `COLLAPSED`."""
    linear = matrix.rescale(matrix.linear_part(affine))
    regular, volume = matrix.orientation(linear)
    proper = vector.choose(regular, tuple(flip_sign(x, volume) for x in linear), matrix.IDENTITY)
    nearest = conversions.from_matrix(matrix.nearest_rotation(proper))
    return tuple(select(regular, x, COLLAPSED) for x in nearest)


def rigid_rotation(affine: Vector) -> Vector:
    """`rotation`, more quickly, for a joint that `is_rigid`."""
    return conversions.from_matrix(matrix.linear_part(affine))


def near_rotation(affine: Vector) -> tuple[Mask, Vector]:
    """Whether a joint is only slightly stretched, and if so its `rotation`, more quickly."""
    linear = vector.divide(matrix.linear_part(affine), mean_scale(affine))
    refinements = 5 if precision(affine[0]).bits == 32 else 12  # each gains over a digit
    turn = conversions.from_matrix(linear, refinements)
    return matrix.is_near_rotation(linear, _SLIGHT_STRETCH), turn


def normal_row(affine: Vector) -> Vector:
    """The 9 components that carry normals, then the handedness."""
    linear = matrix.rescale(matrix.linear_part(affine))
    _, volume = matrix.orientation(linear)
    handedness = flip_sign(volume.like(1.0), volume)
    return (*matrix.normal_matrix(linear, handedness), handedness)


def rigid_row(affine: Vector, turn: Vector, rigid_part: RigidPart) -> Vector:
    return turn + rigid_part(matrix.translation_part(affine[:12]), turn)
