"""The algebra, which takes any dual quaternion as it is."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from versors import quat
from versors.arrays import Floats, OnInvalid
from versors.dualquat.kinds import DUAL_QUATERNION, INVERTIBLE_DUAL
from versors.engine.kinds import NUMBER
from versors.engine.rowwise import Rowwise
from versors.formulas import dual

_multiply = Rowwise(dual.multiply, (8,), a=DUAL_QUATERNION, b=DUAL_QUATERNION)
_conjugate = Rowwise(dual.conjugate, (8,), dq=DUAL_QUATERNION)
_dual_conjugate = Rowwise(dual.dual_conjugate, (8,), dq=DUAL_QUATERNION)
_combined_conjugate = Rowwise(dual.combined_conjugate, (8,), dq=DUAL_QUATERNION)
_inverse = Rowwise(dual.inverse, (8,), dq=INVERTIBLE_DUAL)
_exp = Rowwise(dual.exp, (8,), dq=DUAL_QUATERNION)
_log = Rowwise(dual.log, (8,), dq=INVERTIBLE_DUAL)
_power = Rowwise(dual.power, (8,), dq=INVERTIBLE_DUAL, exponent=NUMBER)


def identity(shape: int | tuple[int, ...] = (), dtype: DTypeLike = np.float64) -> Floats:
    """The dual quaternion that moves nothing.

    Args:
        shape: the leading axes of the result.
        dtype: the type of the result.

    Returns:
        A new array `(*shape, 8)`.

    Raises:
        InvalidInputError: a size is not a whole number of zero or more.

    Examples:
        >>> from versors import dualquat
        >>> dualquat.identity()
        array([1., 0., 0., 0., 0., 0., 0., 0.])
    """
    real = quat.identity(shape, dtype)
    return np.concatenate([real, np.zeros_like(real)], axis=-1)


def multiply(a: ArrayLike, b: ArrayLike) -> Floats:
    """The product. As a rigid motion, it applies `b` first and then `a`.

    Args:
        a: dual quaternions (..., 8), the left factor.
        b: dual quaternions (..., 8), the right factor.

    Returns:
        Products (..., 8), which are not normalised.

    Examples:
        >>> from versors import dualquat
        >>> quarter_turn = dualquat.from_rotation_translation([1, 0, 0, 1], [0, 0, 0])
        >>> shift = dualquat.from_rotation_translation([1, 0, 0, 0], [2, 1, 0])
        >>> dualquat.transform(dualquat.multiply(quarter_turn, shift), [0, 0, 0]).round(3)
        array([-1.,  2.,  0.])
    """
    return _multiply("raise", a, b)


def conjugate(dq: ArrayLike) -> Floats:
    """The quaternion conjugate of both parts, which is the inverse of a unit dual quaternion.

    Args:
        dq: dual quaternions (..., 8).

    Returns:
        Dual quaternions (..., 8), with both vector parts negated.

    Examples:
        >>> from versors import dualquat
        >>> dualquat.conjugate([1, 2, 3, 4, 5, 6, 7, 8])
        array([ 1., -2., -3., -4.,  5., -6., -7., -8.])
    """
    return _conjugate("raise", dq)


def dual_conjugate(dq: ArrayLike) -> Floats:
    """The dual-number conjugate.

    Args:
        dq: dual quaternions (..., 8).

    Returns:
        Dual quaternions (..., 8), with the dual part negated.

    Examples:
        >>> from versors import dualquat
        >>> dualquat.dual_conjugate([1, 2, 3, 4, 5, 6, 7, 8])
        array([ 1.,  2.,  3.,  4., -5., -6., -7., -8.])
    """
    return _dual_conjugate("raise", dq)


def combined_conjugate(dq: ArrayLike) -> Floats:
    """Both conjugates at once: the right-hand factor when a point is transformed.

    Args:
        dq: dual quaternions (..., 8).

    Returns:
        `dual_conjugate(conjugate(dq))`, as (..., 8).

    Examples:
        >>> from versors import dualquat
        >>> dualquat.combined_conjugate([1, 2, 3, 4, 5, 6, 7, 8])
        array([ 1., -2., -3., -4., -5.,  6.,  7.,  8.])
    """
    return _combined_conjugate("raise", dq)


def inverse(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The multiplicative inverse, which undoes a rigid motion.

    Args:
        dq: dual quaternions (..., 8), whose real part has any norm but zero.
        on_invalid: what a real part of zero gives: "raise", "nan" or "identity".

    Returns:
        Inverses (..., 8).

    Raises:
        InvalidRotationError: a real part is zero.

    Examples:
        >>> from versors import dualquat
        >>> dq = dualquat.from_rotation_translation([1, 0, 0, 1], [1, 2, 3])
        >>> dualquat.transform(dualquat.inverse(dq), dualquat.transform(dq, [4, 5, 6])).round(3)
        array([4., 5., 6.])
    """
    return _inverse(on_invalid, dq)


def exp(dq: ArrayLike) -> Floats:
    """The exponential.

    That of (0, w / 2, 0, v / 2) follows the twist of angular velocity w and linear velocity v for
    one second.

    Args:
        dq: dual quaternions (..., 8).

    Returns:
        Dual quaternions (..., 8).

    Examples:
        >>> import numpy as np
        >>> from versors import dualquat
        >>> w, v = np.array([0, 0, np.pi / 2]), np.array([np.pi / 2, 0, 0])  # a quarter circle
        >>> dualquat.transform(dualquat.exp(np.r_[0, w / 2, 0, v / 2]), [0, 0, 0]).round(3)
        array([1., 1., 0.])
    """
    return _exp("raise", dq)


def log(dq: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The principal logarithm, which keeps the long way round if the first number is negative.

    Where the real part is a negative real number, it is the logarithm of `-dq`, the same motion.

    Args:
        dq: dual quaternions (..., 8), whose real part has any norm but zero.
        on_invalid: what a real part of zero gives: "raise", "nan" or "identity".

    Returns:
        Dual quaternions (..., 8). For a unit `dq`, they are half of its twist; see `exp`.

    Raises:
        InvalidRotationError: a real part is zero.

    Examples:
        >>> from versors import dualquat
        >>> dq = dualquat.from_screw([0, 0, 1], [0, 0, 0], angle=0.5, distance=3)
        >>> (2 * dualquat.log(dq)[[1, 2, 3, 5, 6, 7]]).round(3)
        array([0. , 0. , 0.5, 0. , 0. , 3. ])
    """
    return _log(on_invalid, dq)


def power(dq: ArrayLike, exponent: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """`exp(exponent * log(dq))`, which goes the long way round if the first number is negative.

    Args:
        dq: dual quaternions (..., 8), whose real part has any norm but zero.
        exponent: real numbers (...).
        on_invalid: what a real part of zero gives: "raise", "nan" or "identity".

    Returns:
        Powers (..., 8).

    Raises:
        InvalidInputError: an exponent is not finite, or is 1e18 or more in size.
        InvalidRotationError: a real part is zero.

    Examples:
        >>> import numpy as np
        >>> from versors import dualquat
        >>> step = dualquat.from_screw([0, 0, 1], [0, 0, 0], np.radians(15), distance=0.2)
        >>> dualquat.transform(dualquat.power(step, 3), [1, 0, 0]).round(3)  # up a spiral stair
        array([0.707, 0.707, 0.6  ])
    """
    return _power(on_invalid, dq, exponent)
