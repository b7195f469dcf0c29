"""Runs of consecutive samples."""

from collections.abc import Iterator

import numpy as np

from versors.arrays import Floats, Integers
from versors.motion.recording import Mask, is_present


def runs(mask: Mask) -> tuple[Integers, Integers]:
    """Where each run of true values starts and stops."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def unbroken_segments(values: Floats, broken: Mask) -> Iterator[slice]:
    """The stretches of one object's samples with no break and nothing missing."""
    there = is_present(values)
    joined = there[1:] & there[:-1] & ~broken[1:]
    starts = np.flatnonzero(there & ~np.append(False, joined))
    stops = np.flatnonzero(there & ~np.append(joined, False)) + 1
    return map(slice, starts.tolist(), stops.tolist())
