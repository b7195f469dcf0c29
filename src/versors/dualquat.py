"""Dual quaternions on plain arrays: the real part `r`, then the dual part `t r / 2`.

Such a one rotates by `r` and then translates by `t`. A function that treats its input as a rigid
motion gives the same motion for `dq`, `-dq` and `2 dq`, and takes `on_invalid` as `quat` does.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from versors import arrays, quat
from versors.arrays import Floats, OnInvalid
from versors.errors import InvalidInputError
from versors.formulas import dual
from versors.kernels import tensors
from versors.kernels.kinds import (
    ANGLE,
    DIRECTION,
    DUAL_QUATERNION,
    FINITE_VECTOR,
    INVERTIBLE_DUAL,
    MOTION,
    NUMBER,
    RIGID_MATRIX,
    ROTATION,
    VECTOR,
)
from versors.kernels.rowwise import Rowwise
from versors.quat import on_tensors
from versors.quat.interpolation import Outside, fraction
from versors.quat.rotations import sign_toward

__all__ = [
    "Screw",
    "blend",
    "combined_conjugate",
    "conjugate",
    "dual_conjugate",
    "exp",
    "from_matrix",
    "from_rotation_translation",
    "from_scipy",
    "from_screw",
    "identity",
    "inverse",
    "log",
    "multiply",
    "normalize",
    "power",
    "sclerp",
    "to_matrix",
    "to_rotation_translation",
    "to_scipy",
    "to_screw",
    "transform",
    "transform_directions",
]

_multiply = Rowwise(dual.multiply, (8,), a=DUAL_QUATERNION, b=DUAL_QUATERNION)
_conjugate = Rowwise(dual.conjugate, (8,), dq=DUAL_QUATERNION)
_dual_conjugate = Rowwise(dual.dual_conjugate, (8,), dq=DUAL_QUATERNION)
_combined_conjugate = Rowwise(dual.combined_conjugate, (8,), dq=DUAL_QUATERNION)
_inverse = Rowwise(dual.inverse, (8,), dq=INVERTIBLE_DUAL)
_exp = Rowwise(dual.exp, (8,), dq=DUAL_QUATERNION)
_log = Rowwise(dual.log, (8,), dq=INVERTIBLE_DUAL)
_power = Rowwise(dual.power, (8,), dq=INVERTIBLE_DUAL, exponent=NUMBER)
_normalize = Rowwise(dual.orthogonalize, (8,), dq=MOTION)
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
_transform = Rowwise(dual.transform, (3,), dq=MOTION, points=VECTOR)
_transform_directions = Rowwise(dual.transform_direction, (3,), dq=MOTION, directions=VECTOR)
_sclerp = Rowwise(dual.sclerp, (8,), a=MOTION, b=MOTION, t=NUMBER)


class Screw(NamedTuple):
    """A turn by `angle` about the line along `axis` through `point`, and a slide along it."""

    axis: Floats
    point: Floats
    angle: Floats
    distance: Floats


def identity(shape: int | tuple[int, ...] = (), dtype: DTypeLike = np.float64) -> Floats:
    """(*shape, 8) copies of the motion that moves nothing."""
    real = quat.identity(shape, dtype)
    return np.concatenate([real, np.zeros_like(real)], axis=-1)


def multiply(a: ArrayLike, b: ArrayLike) -> Floats:
    """The product: as a motion, `b` first and then `a`."""
    return _multiply("raise", a, b)


def conjugate(dq: ArrayLike) -> Floats:
    """The quaternion conjugate of both parts: the inverse of a unit dual quaternion."""
    return _conjugate("raise", dq)


def dual_conjugate(dq: ArrayLike) -> Floats:
    """With the dual part negated."""
    return _dual_conjugate("raise", dq)


def combined_conjugate(dq: ArrayLike) -> Floats:
    """Both conjugates at once: the right-hand factor when a point is transformed."""
    return _combined_conjugate("raise", dq)


def inverse(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The inverse of any dual quaternion whose real part is not zero."""
    return _inverse(on_invalid, dq)


def exp(dq: ArrayLike) -> Floats:
    """The exponential. That of (0, w / 2, 0, v / 2) follows the twist (w, v) for one second."""
    return _exp("raise", dq)


def log(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The principal logarithm. A negative real number as the real part is first made positive."""
    return _log(on_invalid, dq)


def power(dq: ArrayLike, exponent: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """`exp(exponent * log(dq))`, which goes the long way round if the first number is negative."""
    return _power(on_invalid, dq, exponent)


def normalize(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The same motion, with a real part of norm 1 that is orthogonal to the dual part."""
    return _normalize(on_invalid, dq)


def from_rotation_translation(
    rotation: ArrayLike, translation: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """The motion that rotates by (..., 4) and then translates by (..., 3)."""
    return _from_parts(on_invalid, rotation, translation)


def to_rotation_translation(
    dq: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> tuple[Floats, Floats]:
    """Unit quaternions (..., 4) and translations (..., 3)."""
    rotation, translation = _to_parts(on_invalid, dq)
    return rotation, translation


def from_matrix(m: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """From (..., 4, 4) matrices: the translation and the nearest rotation, without any scale."""
    return _from_matrix(on_invalid, m)


def to_matrix(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """(..., 4, 4) matrices that act on column vectors."""
    return _to_matrix(on_invalid, dq)


def from_screw(
    axis: ArrayLike,
    point: ArrayLike,
    angle: ArrayLike,
    distance: ArrayLike,
    *,
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """A turn by `angle` about the line along `axis` through `point`, and a slide along it."""
    return _from_screw(on_invalid, axis, point, angle, distance)


def to_screw(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Screw:
    """The unit `axis`, its `point` nearest the origin, `angle` from 0 to pi, and `distance`."""
    return Screw(*_to_screw(on_invalid, dq))


def from_scipy(transform: Any) -> Floats:
    """From a `scipy.spatial.transform.RigidTransform`."""
    if not hasattr(transform, "as_dual_quat"):
        raise InvalidInputError(f"expected a SciPy RigidTransform, got {type(transform).__name__}")
    return normalize(transform.as_dual_quat(scalar_first=True))


def to_scipy(dq: ArrayLike) -> Any:
    """A `scipy.spatial.transform.RigidTransform`."""
    from scipy.spatial.transform import RigidTransform

    unit = normalize(arrays.as_floats(dq, "dq", (..., 8)))
    return RigidTransform.from_dual_quat(unit, scalar_first=True)


def transform(dq: ArrayLike, points: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The `points` (..., 3), rotated and translated."""
    return _transform(on_invalid, dq, points)


def transform_directions(
    dq: ArrayLike, directions: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """The `directions` (..., 3), only rotated."""
    return _transform_directions(on_invalid, dq, directions)


def sclerp(
    a: ArrayLike,
    b: ArrayLike,
    t: ArrayLike,
    *,
    outside: Outside = "extrapolate",
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """Move along the screw from `a` to `b` at an even pace, turning as `quat.slerp` does."""
    return _sclerp(on_invalid, a, b, fraction(t, outside))


def blend(
    dq: ArrayLike, weights: ArrayLike | None = None, *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """The normalised weighted sum of motions (..., k, 8), with `weights` (..., k) of zero or more.

    Each first takes the sign that agrees with the heaviest, the first of them on a tie.
    """
    if tensors.among(dq, weights):
        return tensors.call(_blend_tensors, None, dq, weights, on_invalid)  # type: ignore[no-any-return]
    motions = normalize(arrays.as_floats(dq, "dq", (..., "k", 8)), on_invalid=on_invalid)
    shares = arrays.as_weights(weights, motions.shape[:-1]).astype(motions.dtype, copy=False)
    leading = np.broadcast_shapes(motions.shape[:-1], shares.shape)
    real = np.broadcast_to(motions[..., :4], (*leading, 4))
    heaviest = np.broadcast_to(shares.argmax(axis=-1), leading[:-1])[..., None, None]
    aligned = shares * sign_toward(on_invalid, real, np.take_along_axis(real, heaviest, axis=-2))
    return normalize((aligned[..., None, :] @ motions)[..., 0, :], on_invalid=on_invalid)


def _blend_tensors(home: Any, _: None, dq: Any, weights: Any, on_invalid: OnInvalid) -> Any:
    xp, motions = home.xp, normalize(home.floats(dq, "dq", (..., "k", 8)), on_invalid=on_invalid)
    shares = on_tensors.shares(home, weights, motions.shape[:-1])
    real, wide = xp.broadcast_arrays(motions[..., :4], shares[..., None])
    pivot = xp.take_along_axis(real, xp.argmax(wide, axis=-2, keepdims=True), axis=-2)
    aligned = home.cast(shares, home.precision_of(motions)) * sign_toward(on_invalid, real, pivot)
    return normalize(xp.sum(aligned[..., None] * motions, axis=-2), on_invalid=on_invalid)
