"""How far nlerp strays from slerp."""

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats
from versors.formulas import series
from versors.kernels import tensors


def nlerp_error(angle: ArrayLike) -> Floats:
    """The largest angle between nlerp and slerp, over `t`, for ends `angle` (0 to pi) apart."""
    if tensors.among(angle):
        return tensors.on_host(nlerp_error, angle)
    given = arrays.as_floats(angle, "angle", (...,))
    arrays.require((given >= 0) & (given <= np.float32(np.pi)), given, "angle", "from 0 to pi")
    wide = given.astype(np.float64)
    return (wide**3 * _error_over_cube(wide)).astype(given.dtype)[()]


def nlerp_max_angle(error: ArrayLike) -> Floats:
    """The largest angle between the ends, at most pi, for which `nlerp_error` is within `error`."""
    if tensors.among(error):
        return tensors.on_host(nlerp_max_angle, error)
    given = arrays.as_floats(error, "error", (...,))
    arrays.require(given >= 0, given, "error", "zero or more")
    angle = np.zeros(given.shape)
    for _ in range(24):  # the error is nearly cubic, so each round gains most of a digit
        angle = np.minimum(np.cbrt(np.minimum(given, 1.0) / _error_over_cube(angle)), np.pi)
    within = np.where(angle < np.pi, angle * (1 - 8 * np.finfo(given.dtype).eps), angle)
    return within.astype(given.dtype)[()]


def _error_over_cube(angle: Floats) -> Floats:
    """With h = angle / 4 and u = 2 t - 1, the error is 2 (atan(u tan h) - u h). It peaks where
    (u tan h)^2 = tan(h) / h - 1. Both differences cancel at small angles, so series give them."""
    z = (angle / 4) ** 2
    excess = -series.sinc_slope(z) / np.cos(angle / 4)  # (tan h - h) / h^3
    peak_squared = excess * z  # (u tan h)^2
    shortfall = sum((-peak_squared) ** k / (2 * k + 3) for k in range(30))  # (x - atan x) / x^3
    return excess**1.5 * (1 / (1 + peak_squared) - shortfall) / 32  # type: ignore[no-any-return]
