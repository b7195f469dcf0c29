"""Easing: changing the timing of a fraction that runs from 0 to 1."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats

# Each speeds up from rest. The other two modes are made from it by symmetry.
_EASE_IN: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda t: t,
    "quadratic": lambda t: t * t,
    "cubic": lambda t: t * t * t,
    "sine": lambda t: 1 - np.sin(np.pi / 2 * (1 - t)),
    "smoothstep": lambda t: t * t * (3 - t) / 2,
    "minimum_jerk": lambda t: t * t * t * (20 - t * (15 - 3 * t)) / 8,
}


def ease(t: ArrayLike, curve: str = "smoothstep", mode: str = "in_out") -> Floats:
    """Change the timing of a fraction, to give the result to `quat.slerp` or a track.

    Args:
        t: fractions (...), which are first clamped to [0, 1].
        curve: "linear", "quadratic", "cubic", "sine", "smoothstep" or "minimum_jerk".
        mode: "in" starts at rest, "out" ends at rest, and "in_out" does both. "linear" does
            neither.

    Returns:
        Fractions (...) from 0 to 1.

    Raises:
        InvalidInputError: `t` is not finite, or `curve` or `mode` is unknown.

    Examples:
        >>> from versors import ease
        >>> ease([0, 0.2, 0.5, 0.8, 1]).round(3)
        array([0.   , 0.104, 0.5  , 0.896, 1.   ])
        >>> ease([0, 0.2, 0.5, 0.8, 1], "quadratic", "in").round(3)
        array([0.  , 0.04, 0.25, 0.64, 1.  ])
    """
    checks.one_of(curve, "curve", tuple(_EASE_IN))
    checks.one_of(mode, "mode", ("in", "out", "in_out"))
    fraction, ease_in = checks.finite_floats(t, "t", (...,)).clip(0, 1), _EASE_IN[curve]
    if mode == "in_out":
        half = ease_in(2 * np.minimum(fraction, 1 - fraction)) / 2
        return np.where(fraction < 0.5, half, 1 - half)[()]
    return ease_in(fraction) if mode == "in" else 1 - ease_in(1 - fraction)
