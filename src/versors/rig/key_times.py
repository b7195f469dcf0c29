"""The times at which channels have their keys."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats
from versors.rig.clip import Channel


def distinct(times: Iterable[ArrayLike]) -> Floats:
    every = np.sort(np.concatenate([np.zeros(0), *times]))
    return every[arrays.first_of_each(every)]


def key_times(channels: Iterable[Channel], *, before_jumps: bool = False) -> Floats:
    """In float64. With `before_jumps`, also the last float32 instant before each jump."""
    parts = []
    alike = {(c.times.tobytes(), c.interpolation == "step"): c.times for c in channels}
    for (_, steps), times in alike.items():
        parts.append(times)
        if before_jumps:
            jumps = times[1:][steps | (times[1:] == times[:-1])]
            before = np.nextafter(jumps.astype(np.float32), np.float32(-np.inf))
            parts.append(before[before > times[0]])
    return distinct(parts)
