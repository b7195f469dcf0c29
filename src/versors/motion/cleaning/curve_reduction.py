"""Fewer keys for step and cubic channels, which keep their interpolation.

Each function takes how far the curve may move near each key, in radians for a rotation, and the
keys that must stay. It gives the keys to keep.
"""

import numpy as np

from versors.arrays import Floats
from versors.motion.blocks import at_keys
from versors.motion.deltas import delta, lengths
from versors.motion.recording import Mask
from versors.motion.sampling import sampled
from versors.rig.clip import Channel

_CHECKS = 4  # for each interval between keys


def fewer_steps(channel: Channel, allowed: Floats, stops: Mask) -> Mask:
    """A key each time the path has grown by what is allowed."""
    steps = lengths(delta(channel.values[:-1], channel.values[1:])) / allowed[1:]
    path = np.floor(np.cumsum(np.minimum(steps, 2), dtype=np.float64))
    kept: Mask = stops | np.append(True, np.diff(path, prepend=0) > 0)
    kept[-1] = True
    return kept


def fewer_cubic_keys(channel: Channel, allowed: Floats, stops: Mask) -> Mask:
    """Tries the curve without every other key, again and again, and puts back where it strays."""
    times = channel.times.astype(np.float64)
    at = times[:-1, None] + np.diff(times)[:, None] * (np.arange(_CHECKS) / _CHECKS)
    kept, free = np.ones(len(times), bool), ~stops
    free[[0, -1]] = False
    truth = sampled(channel, at) if free.any() else at
    while free.any():
        keys = np.flatnonzero(kept)
        places = np.flatnonzero(free[keys])[::2]
        kept[keys[places]] = False
        errors = lengths(delta(truth, sampled(at_keys(channel, kept), at))).max(axis=1)
        strays = np.append(0, np.cumsum(errors > allowed[:-1]))
        kept[keys[places]] = strays[keys[places + 1]] > strays[keys[places - 1]]
        free[keys[places]] = False
    return kept
