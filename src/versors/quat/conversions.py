"""To and from matrices, rotation vectors and other libraries."""

from typing import Any

from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats, OnInvalid
from versors.errors import InvalidInputError
from versors.formulas import conversions
from versors.kernels.kinds import ANGLE, DIRECTION, QUATERNION, ROTATION, ROTATION_MATRIX, angles
from versors.kernels.rowwise import Rowwise
from versors.quat.rotations import normalize

_from_matrix = Rowwise(conversions.nearest_to_matrix, (4,), m=ROTATION_MATRIX)
_to_matrix = Rowwise(conversions.to_matrix, (3, 3), q=ROTATION)
_from_rotvec = Rowwise(conversions.from_rotvec, (4,), v=angles(3))
_to_rotvec = Rowwise(conversions.to_rotvec, (3,), q=ROTATION)
_from_axis_angle = Rowwise(conversions.from_axis_angle, (4,), axis=DIRECTION, angle=ANGLE)
_to_axis_angle = Rowwise(conversions.to_axis_angle, [(3,), ()], q=ROTATION)
_from_mrp = Rowwise(conversions.from_mrp, (4,), p=angles(3))
_to_mrp = Rowwise(conversions.to_mrp, (3,), q=ROTATION)
_from_xyzw = Rowwise(conversions.from_xyzw, (4,), q=QUATERNION)
_to_xyzw = Rowwise(conversions.to_xyzw, (4,), q=QUATERNION)


def from_matrix(m: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The rotation nearest to each (..., 3, 3) matrix. A mirror or a singular one is invalid."""
    return _from_matrix(on_invalid, m)


def to_matrix(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """(..., 3, 3) matrices that act on column vectors."""
    return _to_matrix(on_invalid, q)


def from_rotvec(v: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """From (..., 3) rotation vectors: the axis times the angle."""
    return _from_rotvec(on_invalid, v)


def to_rotvec(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """(..., 3) rotation vectors, no longer than pi."""
    return _to_rotvec(on_invalid, q)


def from_axis_angle(
    axis: ArrayLike, angle: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """From axes (..., 3) of any length but zero, and angles (...)."""
    return _from_axis_angle(on_invalid, axis, angle)


def to_axis_angle(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> tuple[Floats, Floats]:
    """Unit axes (..., 3) and angles (...) from 0 to pi. The identity has the x axis."""
    axis, angle = _to_axis_angle(on_invalid, q)
    return axis, angle


def from_mrp(p: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """From (..., 3) modified Rodrigues parameters: the axis times tan(angle / 4)."""
    return _from_mrp(on_invalid, p)


def to_mrp(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """(..., 3) modified Rodrigues parameters, no longer than 1."""
    return _to_mrp(on_invalid, q)


def from_xyzw(q: ArrayLike) -> Floats:
    """From the order of glTF, SciPy and ROS. Only the order changes."""
    return _from_xyzw("raise", q)


def to_xyzw(q: ArrayLike) -> Floats:
    """To the order of glTF, SciPy and ROS. Only the order changes."""
    return _to_xyzw("raise", q)


def from_scipy(rotation: Any) -> Floats:
    """From a `scipy.spatial.transform.Rotation`."""
    if not hasattr(rotation, "as_quat"):
        raise InvalidInputError(f"expected a SciPy Rotation, got {type(rotation).__name__}")
    return from_xyzw(rotation.as_quat())


def to_scipy(q: ArrayLike) -> Any:
    """A `scipy.spatial.transform.Rotation`."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(to_xyzw(normalize(arrays.as_floats(q, "q", (..., 4)))))
