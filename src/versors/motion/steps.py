"""Rotations and positions alike as a path of small steps, so that one method serves both."""

from collections.abc import Iterator

import numpy as np

from versors import quat
from versors.arrays import Floats, Integers
from versors.motion.recording import Mask, seen


def between(earlier: Floats, later: Floats) -> Floats:
    """(..., 3) the shift, or the world's rotation vector, from each value to the other."""
    if earlier.shape[-1] == 3:
        return later - earlier
    return quat.to_rotvec(quat.relative(earlier, later, frame="world"))


def moved(values: Floats, steps: Floats) -> Floats:
    """The reverse of `between`."""
    if values.shape[-1] == 3:
        return values + steps
    return quat.multiply(quat.from_rotvec(steps), quat.normalize(values))


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))  # type: ignore[no-any-return]


def runs(mask: Mask) -> tuple[Integers, Integers]:
    """Where each run of true values starts and stops."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def pieces(values: Floats, broken: Mask) -> Iterator[slice]:
    """The stretches of one object's samples with no break and nothing missing."""
    there = seen(values)
    joined = there[1:] & there[:-1] & ~broken[1:]
    starts = np.flatnonzero(there & ~np.append(False, joined))
    stops = np.flatnonzero(there & ~np.append(joined, False)) + 1
    return map(slice, starts.tolist(), stops.tolist())
