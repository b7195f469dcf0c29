"""The algebra, which takes any quaternion as it is."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from versors import checks
from versors.arrays import Floats, OnInvalid
from versors.engine.kinds import NUMBER, QUATERNION
from versors.engine.rowwise import Rowwise
from versors.formulas import quaternion
from versors.quat.kinds import INVERTIBLE

_multiply = Rowwise(quaternion.multiply, (4,), a=QUATERNION, b=QUATERNION)
_conjugate = Rowwise(quaternion.conjugate, (4,), q=QUATERNION)
_inverse = Rowwise(quaternion.inverse, (4,), q=INVERTIBLE)
_norm = Rowwise(quaternion.norm, (), q=QUATERNION)
_dot = Rowwise(quaternion.dot, (), a=QUATERNION, b=QUATERNION)
_exp = Rowwise(quaternion.exp, (4,), q=QUATERNION)
_log = Rowwise(quaternion.log, (4,), q=QUATERNION)
_power = Rowwise(quaternion.power, (4,), q=QUATERNION, exponent=NUMBER)


def identity(shape: int | tuple[int, ...] = (), dtype: DTypeLike = np.float64) -> Floats:
    """The quaternion (1, 0, 0, 0), which rotates nothing.

    Args:
        shape: the leading axes of the result.
        dtype: the type of the result.

    Returns:
        A new array `(*shape, 4)`.

    Raises:
        InvalidInputError: a size is not a whole number of zero or more.

    Examples:
        >>> from versors import quat
        >>> quat.identity(2)
        array([[1., 0., 0., 0.],
               [1., 0., 0., 0.]])
    """
    return np.full((*checks.as_shape(shape), 4), quaternion.IDENTITY, dtype)


def multiply(a: ArrayLike, b: ArrayLike) -> Floats:
    """The Hamilton product. As a rotation, it applies `b` first and then `a`.

    Args:
        a: quaternions (..., 4), the left factor.
        b: quaternions (..., 4), the right factor.

    Returns:
        Products (..., 4), which are not normalised.

    Examples:
        >>> from versors import quat
        >>> about_x = quat.from_euler(90, "x", intrinsic=True, degrees=True)
        >>> about_z = quat.from_euler(90, "z", intrinsic=True, degrees=True)
        >>> quat.rotate(quat.multiply(about_x, about_z), [1, 0, 0]).round(3)  # x to y, then to z
        array([0., 0., 1.])
    """
    return _multiply("raise", a, b)


def conjugate(q: ArrayLike) -> Floats:
    """The conjugate, which is the inverse of a unit quaternion.

    Args:
        q: quaternions (..., 4).

    Returns:
        (w, -x, -y, -z), with the shape of `q`.

    Examples:
        >>> from versors import quat
        >>> quat.conjugate([1, 2, 3, 4])
        array([ 1., -2., -3., -4.])
    """
    return _conjugate("raise", q)


def inverse(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The multiplicative inverse: the conjugate over the squared norm.

    Args:
        q: quaternions (..., 4), of any norm but zero.
        on_invalid: what a zero quaternion gives: "raise", "nan" or "identity".

    Returns:
        Inverses (..., 4).

    Raises:
        InvalidRotationError: a quaternion is zero.

    Examples:
        >>> from versors import quat
        >>> quat.inverse([1, 1, 1, 1]).round(3)
        array([ 0.25, -0.25, -0.25, -0.25])
    """
    return _inverse(on_invalid, q)


def norm(q: ArrayLike) -> Floats:
    """The Euclidean length, without overflow or underflow in its squares.

    Args:
        q: quaternions (..., 4).

    Returns:
        Norms (...).

    Examples:
        >>> from versors import quat
        >>> quat.norm([[1, 1, 1, 1], [0, 3, 0, 4]]).round(3)
        array([2., 5.])
    """
    return _norm("raise", q)


def dot(a: ArrayLike, b: ArrayLike) -> Floats:
    """The dot product. For unit quaternions, it is negative where their signs disagree.

    Args:
        a: quaternions (..., 4).
        b: quaternions (..., 4).

    Returns:
        The sums (...) of the products of the components.

    Examples:
        >>> from versors import quat
        >>> quat.dot([1, 0, 0, 0], [[0.6, 0.8, 0, 0], [-0.6, -0.8, 0, 0]]).round(3)
        array([ 0.6, -0.6])
    """
    return _dot("raise", a, b)


def exp(q: ArrayLike) -> Floats:
    """The exponential. That of (0, v) rotates about v by twice its length.

    Args:
        q: quaternions (..., 4).

    Returns:
        Quaternions (..., 4), whose norm is e to the power of w.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> quat.exp([0, 0, 0, np.pi / 4]).round(3)  # 90 degrees about z
        array([0.707, 0.   , 0.   , 0.707])
    """
    return _exp("raise", q)


def log(q: ArrayLike) -> Floats:
    """The principal logarithm, which keeps the long way round if w is negative.

    That of -1 is (0, pi, 0, 0). For the short way as a rotation vector, use `to_rotvec`.

    Args:
        q: quaternions (..., 4).

    Returns:
        Quaternions (..., 4) whose w is the logarithm of the norm, and whose vector part is the axis
            times half the angle, from 0 to pi.

    Examples:
        >>> from versors import quat
        >>> quat.log(quat.from_rotvec([0, 0, 1.2]))[1:].round(3)
        array([0. , 0. , 0.6])
    """
    return _log("raise", q)


def power(q: ArrayLike, exponent: ArrayLike) -> Floats:
    """`exp(exponent * log(q))`, which goes the long way round if w is negative.

    For a fraction of the short way, use `slerp` from the identity.

    Args:
        q: quaternions (..., 4).
        exponent: real numbers (...).

    Returns:
        Powers (..., 4).

    Raises:
        InvalidInputError: an exponent is not finite, or is 1e18 or more in size.

    Examples:
        >>> from versors import quat
        >>> quat.to_rotvec(quat.power(quat.from_rotvec([0, 0, 1.2]), 0.25)).round(3)
        array([0. , 0. , 0.3])
    """
    return _power("raise", q, exponent)
