"""The error of nlerp as an approximation of slerp."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats
from versors.engine import tensors
from versors.formulas import series


def nlerp_error(angle: ArrayLike) -> Floats:
    """The exact largest angle between `nlerp` and `slerp`, for `t` from 0 to 1.

    It has no gradient.

    Args:
        angle: radians (...) between the two ends, from 0 to pi.

    Returns:
        Radians (...).

    Raises:
        InvalidInputError: an angle is not from 0 to pi.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> np.degrees(quat.nlerp_error(np.radians([30, 90, 180]))).round(2)
        array([0.03, 0.92, 8.15])
    """
    if tensors.among(angle):
        return tensors.on_host(nlerp_error, angle)
    given = checks.as_floats(angle, "angle", (...,))
    checks.require((given >= 0) & (given <= np.float32(np.pi)), given, "angle", "from 0 to pi")
    wide = given.astype(np.float64)
    return (wide**3 * _error_over_cube(wide)).astype(given.dtype)[()]


def nlerp_max_angle(error: ArrayLike) -> Floats:
    """The largest angle between the ends for which `nlerp` stays within `error` of `slerp`.

    It inverts `nlerp_error`, and has no gradient.

    Args:
        error: the tolerance (...) in radians.

    Returns:
        Radians (...), at most pi.

    Raises:
        InvalidInputError: a tolerance is negative or NaN.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> np.degrees(quat.nlerp_max_angle(np.radians([0.1, 1]))).round()
        array([43., 93.])
    """
    if tensors.among(error):
        return tensors.on_host(nlerp_max_angle, error)
    given = checks.as_floats(error, "error", (...,))
    checks.require(given >= 0, given, "error", "zero or more")
    angle = np.zeros(given.shape)
    for _ in range(24):  # the error is nearly cubic, so each iteration gains most of a digit
        angle = np.minimum(np.cbrt(np.minimum(given, 1.0) / _error_over_cube(angle)), np.pi)
    within = np.where(angle < np.pi, angle * (1 - 8 * np.finfo(given.dtype).eps), angle)
    return within.astype(given.dtype)[()]


def _error_over_cube(angle: Floats) -> Floats:
    """With h = angle / 4 and u = 2 t - 1, the error is 2 (atan(u tan h) - u h). It peaks where
    (u tan h)^2 = tan(h) / h - 1. Both differences cancel at small angles, so series give them."""
    z = (angle / 4) ** 2
    tan_remainder = -series.sinc_slope(z) / np.cos(angle / 4)  # (tan h - h) / h^3
    peak_squared = tan_remainder * z  # (u tan h)^2
    # (x - atan x) / x^3
    atan_remainder = sum((-peak_squared) ** k / (2 * k + 3) for k in range(30))
    return tan_remainder**1.5 * (1 / (1 + peak_squared) - atan_remainder) / 32  # type: ignore[no-any-return]
