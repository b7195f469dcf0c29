"""The algebra, which takes any quaternion as it is."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from versors import arrays
from versors.arrays import Floats, OnInvalid
from versors.formulas import quaternion
from versors.kernels.kinds import INVERTIBLE, NUMBER, QUATERNION
from versors.kernels.rowwise import Rowwise

_multiply = Rowwise(quaternion.multiply, (4,), a=QUATERNION, b=QUATERNION)
_conjugate = Rowwise(quaternion.conjugate, (4,), q=QUATERNION)
_inverse = Rowwise(quaternion.inverse, (4,), q=INVERTIBLE)
_norm = Rowwise(quaternion.norm, (), q=QUATERNION)
_dot = Rowwise(quaternion.dot, (), a=QUATERNION, b=QUATERNION)
_exp = Rowwise(quaternion.exp, (4,), q=QUATERNION)
_log = Rowwise(quaternion.log, (4,), q=QUATERNION)
_power = Rowwise(quaternion.power, (4,), q=QUATERNION, exponent=NUMBER)


def identity(shape: int | tuple[int, ...] = (), dtype: DTypeLike = np.float64) -> Floats:
    """(*shape, 4) copies of (1, 0, 0, 0)."""
    return np.full((*arrays.as_shape(shape), 4), quaternion.IDENTITY, dtype)


def multiply(a: ArrayLike, b: ArrayLike) -> Floats:
    """The Hamilton product: as a rotation, `b` first and then `a`."""
    return _multiply("raise", a, b)


def conjugate(q: ArrayLike) -> Floats:
    """(w, -x, -y, -z): the inverse of a unit quaternion."""
    return _conjugate("raise", q)


def inverse(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The conjugate over the squared norm. Only zero is invalid."""
    return _inverse(on_invalid, q)


def norm(q: ArrayLike) -> Floats:
    """The length, without overflow or underflow."""
    return _norm("raise", q)


def dot(a: ArrayLike, b: ArrayLike) -> Floats:
    """The sum of the products of the components."""
    return _dot("raise", a, b)


def exp(q: ArrayLike) -> Floats:
    """The exponential. That of (0, v) turns by twice the length of v."""
    return _exp("raise", q)


def log(q: ArrayLike) -> Floats:
    """The principal logarithm. That of -1 is (0, pi, 0, 0)."""
    return _log("raise", q)


def power(q: ArrayLike, exponent: ArrayLike) -> Floats:
    """`exp(exponent * log(q))`, which goes the long way round if w is negative."""
    return _power("raise", q, exponent)
