"""To and from a rotation and translation, matrices, screws and SciPy."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats, OnInvalid
from versors.dualquat.kinds import MOTION, RIGID_MATRIX
from versors.dualquat.motions import normalize
from versors.engine.kinds import DIRECTION, FINITE_VECTOR, NUMBER, ROTATION
from versors.engine.rowwise import Rowwise
from versors.errors import InvalidInputError
from versors.formulas import dual
from versors.quat.kinds import ANGLE

_from_parts = Rowwise(
    dual.from_rotation_translation, (8,), rotation=ROTATION, translation=FINITE_VECTOR
)
_to_parts = Rowwise(dual.to_rotation_translation, [(4,), (3,)], dq=MOTION)
_from_matrix = Rowwise(dual.from_matrix, (8,), m=RIGID_MATRIX)
_to_matrix = Rowwise(dual.to_matrix, (4, 4), dq=MOTION)
_from_screw = Rowwise(
    dual.from_screw, (8,), axis=DIRECTION, point=FINITE_VECTOR, angle=ANGLE, distance=NUMBER
)
_to_screw = Rowwise(dual.to_screw, [(3,), (3,), (), ()], dq=MOTION)


class Screw(NamedTuple):
    """A rigid motion as a rotation about a line and a translation along it; see `to_screw`.

    Attributes:
        axis: the unit direction (..., 3) of the line.
        point: the point (..., 3) of the line that is nearest to the origin.
        angle: radians (...) about the line, right-handed.
        distance: the signed translation (...) along `axis`.

    Examples:
        >>> from versors import dualquat
        >>> screw = dualquat.Screw(axis=[0, 0, 1], point=[1, 0, 0], angle=0.5, distance=2)
        >>> print(dualquat.to_screw(dualquat.from_screw(*screw)).distance.round(3))
        2.0
    """

    axis: Floats
    point: Floats
    angle: Floats
    distance: Floats


def from_rotation_translation(
    rotation: ArrayLike, translation: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """The rigid motion that rotates and then translates.

    Args:
        rotation: rotations (..., 4).
        translation: vectors (..., 3).
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        Unit dual quaternions (..., 8).

    Raises:
        InvalidInputError: a translation is not finite.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import dualquat
        >>> dualquat.from_rotation_translation([0.8, 0, 0, 0.6], [0, 0, 10]).round(3)
        array([ 0.8,  0. ,  0. ,  0.6, -3. ,  0. ,  0. ,  4. ])
    """
    return _from_parts(on_invalid, rotation, translation)


def to_rotation_translation(
    dq: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> tuple[Floats, Floats]:
    """Split rigid motions into a rotation and the translation that follows it.

    Args:
        dq: rigid motions (..., 8).
        on_invalid: what an invalid motion gives: "raise", "nan" or "identity".

    Returns:
        rotation: unit quaternions (..., 4).
        translation: vectors (..., 3).

    Raises:
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> from versors import dualquat
        >>> rotation, translation = dualquat.to_rotation_translation([1, 0, 0, 0, 0, 1, 2, 3])
        >>> print(rotation.round(3), translation.round(3))
        [1. 0. 0. 0.] [2. 4. 6.]
    """
    rotation, translation = _to_parts(on_invalid, dq)
    return rotation, translation


def from_matrix(m: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """Convert from affine matrices: the translation and the nearest rotation. Scale is dropped.

    Args:
        m: matrices (..., 4, 4) that act on column vectors, so the last column is the translation.
        on_invalid: what an invalid matrix gives: "raise", "nan" or "identity".

    Returns:
        Unit dual quaternions (..., 8).

    Raises:
        InvalidRotationError: a matrix is not finite, is a reflection or singular, or does not end
            in the row (0, 0, 0, 1).

    Examples:
        >>> from versors import dualquat
        >>> scaled = [[3, 0, 0, 2], [0, 3, 0, 4], [0, 0, 3, 6], [0, 0, 0, 1]]
        >>> dualquat.transform(dualquat.from_matrix(scaled), [1, 1, 1]).round(3)
        array([3., 5., 7.])
    """
    return _from_matrix(on_invalid, m)


def to_matrix(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """Convert to affine matrices.

    Args:
        dq: rigid motions (..., 8).
        on_invalid: what an invalid motion gives: "raise", "nan" or "identity".

    Returns:
        Matrices (..., 4, 4) that act on column vectors.

    Raises:
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> from versors import dualquat
        >>> dq = dualquat.from_rotation_translation([0.8, 0, 0, 0.6], [1, 2, 3])
        >>> dualquat.to_matrix(dq).round(3)
        array([[ 0.28, -0.96,  0.  ,  1.  ],
               [ 0.96,  0.28,  0.  ,  2.  ],
               [ 0.  ,  0.  ,  1.  ,  3.  ],
               [ 0.  ,  0.  ,  0.  ,  1.  ]])
    """
    return _to_matrix(on_invalid, dq)


def from_screw(
    axis: ArrayLike,
    point: ArrayLike,
    angle: ArrayLike,
    distance: ArrayLike,
    *,
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """The rigid motion that rotates about a line and translates along it.

    Args:
        axis: the direction (..., 3) of the line, of any length but zero.
        point: any point (..., 3) of the line.
        angle: radians (...) about the line, right-handed.
        distance: the signed translation (...) along `axis`, in the unit of `point`.
        on_invalid: "raise"; "nan" for a row with any invalid argument; or "identity", which reads
            an invalid angle as zero.

    Returns:
        Unit dual quaternions (..., 8).

    Raises:
        InvalidInputError: `axis` is zero, or `axis`, `point` or `distance` is not finite.
        InvalidRotationError: an angle is not finite.

    Examples:
        >>> import numpy as np
        >>> from versors import dualquat
        >>> door = dualquat.from_screw([0, 0, 1], [1, 0, 0], np.pi / 2, 0)  # hinged at x = 1
        >>> dualquat.transform(door, [3, 0, 1]).round(3)
        array([1., 2., 1.])
    """
    return _from_screw(on_invalid, axis, point, angle, distance)


def to_screw(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Screw:
    """The screw axis of each rigid motion, with the rotation about it and the translation along it.

    A pure translation has an axis along it through the origin, and the identity has the x axis.

    Args:
        dq: rigid motions (..., 8).
        on_invalid: what an invalid motion gives: "raise", "nan" or "identity".

    Returns:
        A `Screw`, whose angle is from 0 to pi.

    Raises:
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> from versors import dualquat
        >>> screw = dualquat.to_screw(dualquat.from_rotation_translation([1, 0, 0, 1], [2, 0, 5]))
        >>> print(screw.axis.round(3), screw.point.round(3), screw.distance.round(3))
        [0. 0. 1.] [1. 1. 0.] 5.0
    """
    return Screw(*_to_screw(on_invalid, dq))


def from_scipy(transform: Any) -> Floats:
    """Convert from SciPy's rigid transforms.

    Args:
        transform: a `scipy.spatial.transform.RigidTransform`, single or stacked.

    Returns:
        Unit dual quaternions (..., 8).

    Raises:
        InvalidInputError: it is not a `RigidTransform`.

    Examples:
        >>> from scipy.spatial.transform import RigidTransform
        >>> from versors import dualquat
        >>> dualquat.from_scipy(RigidTransform.from_translation([2, 4, 6])).round(3)
        array([1., 0., 0., 0., 0., 1., 2., 3.])
    """
    if not hasattr(transform, "as_dual_quat"):
        raise InvalidInputError(f"expected a SciPy RigidTransform, got {type(transform).__name__}")
    return normalize(transform.as_dual_quat(scalar_first=True))


def to_scipy(dq: ArrayLike) -> Any:
    """Convert to SciPy's rigid transforms.

    Args:
        dq: rigid motions (..., 8).

    Returns:
        A `scipy.spatial.transform.RigidTransform`.

    Raises:
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> from versors import dualquat
        >>> dualquat.to_scipy([1, 0, 0, 0, 0, 1, 2, 3]).translation.round(3)
        array([2., 4., 6.])
    """
    from scipy.spatial.transform import RigidTransform

    unit = normalize(checks.as_floats(dq, "dq", (..., 8)))
    return RigidTransform.from_dual_quat(unit, scalar_first=True)
