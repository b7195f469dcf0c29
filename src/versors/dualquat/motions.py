"""Normalising, applying, interpolating and blending rigid motions."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats, OnInvalid
from versors.dualquat.kinds import MOTION
from versors.engine import tensors
from versors.engine.kinds import NUMBER, VECTOR
from versors.engine.rowwise import Rowwise
from versors.formulas import dual
from versors.quat import on_tensors
from versors.quat.interpolation import Outside, fraction
from versors.quat.rotations import sign_toward

_normalize = Rowwise(dual.orthogonalize, (8,), dq=MOTION)
_transform = Rowwise(dual.transform, (3,), dq=MOTION, points=VECTOR)
_transform_directions = Rowwise(dual.transform_direction, (3,), dq=MOTION, directions=VECTOR)
_sclerp = Rowwise(dual.sclerp, (8,), a=MOTION, b=MOTION, t=NUMBER)


def normalize(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """Meet both unit conditions, without changing the motion or the sign.

    Args:
        dq: rigid motions (..., 8).
        on_invalid: what an invalid motion gives: "raise", "nan" or "identity".

    Returns:
        Dual quaternions (..., 8) whose real part has norm 1 and is orthogonal to the dual part.

    Raises:
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> from versors import dualquat
        >>> dualquat.normalize([2, 0, 0, 0, 5, 1, 2, 3]).round(3)
        array([1. , 0. , 0. , 0. , 0. , 0.5, 1. , 1.5])
    """
    return _normalize(on_invalid, dq)


def transform(dq: ArrayLike, points: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """Rotate and translate points.

    Args:
        dq: rigid motions (..., 8).
        points: positions (..., 3). NaN passes through, so missing points stay missing.
        on_invalid: what an invalid motion gives: "raise", "nan" or "identity".

    Returns:
        The moved points (..., 3).

    Raises:
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> from versors import dualquat
        >>> dq = dualquat.from_rotation_translation([1, 0, 0, 1], [10, 0, 0])  # 90 degrees about z
        >>> dualquat.transform(dq, [1, 2, 3]).round(3)
        array([8., 1., 3.])
    """
    return _transform(on_invalid, dq, points)


def transform_directions(
    dq: ArrayLike, directions: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """Rotate directions, such as normals, without translating them.

    Args:
        dq: rigid motions (..., 8).
        directions: vectors (..., 3), which keep their lengths. NaN passes through.
        on_invalid: what an invalid motion gives: "raise", "nan" or "identity".

    Returns:
        The rotated vectors (..., 3).

    Raises:
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> from versors import dualquat
        >>> dq = dualquat.from_rotation_translation([1, 0, 0, 1], [10, 0, 0])  # 90 degrees about z
        >>> dualquat.transform_directions(dq, [1, 2, 3]).round(3)
        array([-2.,  1.,  3.])
    """
    return _transform_directions(on_invalid, dq, directions)


def sclerp(
    a: ArrayLike,
    b: ArrayLike,
    t: ArrayLike,
    *,
    outside: Outside = "extrapolate",
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """Screw linear interpolation: along one screw at constant speed, rotating as `quat.slerp` does.

    Args:
        a: rigid motions (..., 8) at `t` = 0.
        b: rigid motions (..., 8) at `t` = 1.
        t: fractions (...) of the way.
        outside: what a `t` outside [0, 1] does: "extrapolate", "clamp" or "raise".
        on_invalid: what an invalid motion gives: "raise", "nan" or "identity".

    Returns:
        Unit dual quaternions (..., 8).

    Raises:
        InvalidInputError: `t` is not finite, or `outside` refuses it.
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import dualquat
        >>> closed, opened = dualquat.from_screw([0, 0, 1], [1, 0, 0], [0, np.pi / 2], 0)
        >>> dualquat.transform(dualquat.sclerp(closed, opened, 0.5), [2, 0, 0]).round(3)
        array([1.707, 0.707, 0.   ])
    """
    return _sclerp(on_invalid, a, b, fraction(t, outside))


def blend(
    dq: ArrayLike, weights: ArrayLike | None = None, *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """Dual quaternion linear blending: the normalised weighted sum of k rigid motions.

    Each first takes the sign that agrees with the one of greatest weight, the first on a tie.

    Args:
        dq: rigid motions (..., k, 8), blended along the last leading axis.
        weights: (..., k), zero or more, with any sum above zero. None weighs them equally.
        on_invalid: what an invalid motion gives: "raise", "nan" or "identity".

    Returns:
        Unit dual quaternions (..., 8).

    Raises:
        InvalidInputError: the weights are negative, not finite or all zero.
        InvalidRotationError: a motion is not finite, or its real part has a norm under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import dualquat
        >>> joints = dualquat.from_screw([1, 0, 0], [0, 0, 0], np.radians([0, 120]), 0)
        >>> dualquat.transform(dualquat.blend(joints, [0.5, 0.5]), [0, 1, 0]).round(3)  # radius 1
        array([0.   , 0.5  , 0.866])
    """
    if tensors.among(dq, weights):
        return tensors.call(_blend_tensors, None, dq, weights, on_invalid)  # type: ignore[no-any-return]
    motions = normalize(checks.as_floats(dq, "dq", (..., "k", 8)), on_invalid=on_invalid)
    normalized = checks.as_weights(weights, motions.shape[:-1]).astype(motions.dtype, copy=False)
    leading = np.broadcast_shapes(motions.shape[:-1], normalized.shape)
    real = np.broadcast_to(motions[..., :4], (*leading, 4))
    heaviest = np.broadcast_to(normalized.argmax(axis=-1), leading[:-1])[..., None, None]
    aligned = normalized * sign_toward(
        on_invalid, real, np.take_along_axis(real, heaviest, axis=-2)
    )
    return normalize((aligned[..., None, :] @ motions)[..., 0, :], on_invalid=on_invalid)


def _blend_tensors(backend: Any, _: None, dq: Any, weights: Any, on_invalid: OnInvalid) -> Any:
    xp, motions = (
        backend.xp,
        normalize(backend.floats(dq, "dq", (..., "k", 8)), on_invalid=on_invalid),
    )
    normalized = on_tensors.normalized_weights(backend, weights, motions.shape[:-1])
    real, wide = xp.broadcast_arrays(motions[..., :4], normalized[..., None])
    pivot = xp.take_along_axis(real, xp.argmax(wide, axis=-2, keepdims=True), axis=-2)
    aligned = backend.cast(normalized, backend.precision_of(motions)) * sign_toward(
        on_invalid, real, pivot
    )
    return normalize(xp.sum(aligned[..., None] * motions, axis=-2), on_invalid=on_invalid)
