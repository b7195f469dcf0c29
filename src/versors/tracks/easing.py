"""Easing: changing the pace of a fraction that runs from 0 to 1."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats

# Each speeds up from rest. The other two modes are made from it by symmetry.
_STARTS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda t: t,
    "quadratic": lambda t: t * t,
    "cubic": lambda t: t * t * t,
    "sine": lambda t: 1 - np.sin(np.pi / 2 * (1 - t)),
    "smoothstep": lambda t: t * t * (3 - t) / 2,
    "minimum_jerk": lambda t: t * t * t * (20 - t * (15 - 3 * t)) / 8,
}


def ease(t: ArrayLike, curve: str = "smoothstep", mode: str = "in_out") -> Floats:
    """The fraction to give `slerp` or a track at `t`, which is first clamped to [0, 1].

    Args:
        curve: "linear", "quadratic", "cubic", "sine", "smoothstep" or "minimum_jerk".
        mode: "in" starts at rest, "out" ends at rest, and "in_out" does both.
    """
    arrays.one_of(curve, "curve", tuple(_STARTS))
    arrays.one_of(mode, "mode", ("in", "out", "in_out"))
    fraction, start = arrays.finite_floats(t, "t", (...,)).clip(0, 1), _STARTS[curve]
    if mode == "in_out":
        half = start(2 * np.minimum(fraction, 1 - fraction)) / 2
        return np.where(fraction < 0.5, half, 1 - half)[()]
    return start(fraction) if mode == "in" else 1 - start(1 - fraction)
