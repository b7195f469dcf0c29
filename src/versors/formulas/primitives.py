"""What a formula may use besides operators. NumPy by default; other kinds register themselves."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any, TypeAlias

import numpy as np

Real: TypeAlias = Any
Mask: TypeAlias = Any
Vector: TypeAlias = tuple[Real, ...]


@singledispatch
def sqrt(x: Real) -> Real:
    return np.sqrt(x)


@singledispatch
def select(condition: Mask, chosen: Real, otherwise: Real) -> Real:
    return np.where(condition, chosen, otherwise)


@singledispatch
def flip_sign(x: Real, sign: Real) -> Real:
    """`-x` where the sign bit of `sign` is set, else `x`."""
    return np.where(np.signbit(sign), -x, x)


@singledispatch
def precision(x: Real) -> np.finfo[Any]:
    """The limits of the floating-point type of `x`."""
    return np.finfo(np.result_type(x))


def maximum(a: Real, b: Real) -> Real:
    return select(a > b, a, b)


def minimum(a: Real, b: Real) -> Real:
    return select(a < b, a, b)


def polynomial(x: Real, coefficients: Sequence[float]) -> Real:
    """Horner's rule, with the constant coefficient first."""
    total: Real = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total
