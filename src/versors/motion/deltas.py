"""Differences of rotations and of positions as 3-vectors, so that one method serves both."""

import numpy as np

from versors import quat
from versors.arrays import Floats


def delta(earlier: Floats, later: Floats) -> Floats:
    """(..., 3) the shift, or the world's rotation vector, from each value to the other."""
    if earlier.shape[-1] == 3:
        return later - earlier
    return quat.to_rotvec(quat.relative(earlier, later, frame="world"))


def add_delta(values: Floats, steps: Floats) -> Floats:
    """The reverse of `delta`."""
    if values.shape[-1] == 3:
        return values + steps
    return quat.multiply(quat.from_rotvec(steps), quat.normalize(values))


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))  # type: ignore[no-any-return]
