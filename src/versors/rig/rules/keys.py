"""As few keys for a rule as keep its vertices where it puts them."""

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats

TOLERANCE = 5e-3
"""Of a helper's radius, or of a corrective's full weight."""


def needed_keys(times: Floats, curves: Floats) -> NDArray[np.bool_]:
    """(keys, curves) which of `curves` (keys, curves, components) linear interpolation needs.

    This is Douglas-Peucker, with the curves laid end to end so that every stretch that strays is
    split at once. A curve that barely moves keeps only its first key.
    """
    keys, count, _ = curves.shape
    values = curves.transpose(2, 1, 0).reshape(-1, count * keys)
    seconds = np.tile(times.astype(np.float64), count)
    moves = (np.square(curves - curves[0]).sum(axis=2) > TOLERANCE**2).any(axis=0)
    kept = np.zeros((count, keys), bool)
    kept[:, 0], kept[moves, -1] = True, True
    flat = kept.reshape(-1)
    doubtful = np.flatnonzero(np.repeat(moves, keys) & ~flat)
    start, end = doubtful // keys * keys, doubtful // keys * keys + keys - 1
    while len(doubtful):
        along = (seconds[doubtful] - seconds[start]) / (seconds[end] - seconds[start])
        origin = values[:, start]
        line = origin + along * (values[:, end] - origin)
        strays = np.square(values[:, doubtful] - line).sum(axis=0)
        leads = np.diff(start, prepend=-1) != 0
        firsts, stretch = np.flatnonzero(leads), np.cumsum(leads) - 1
        worst = np.maximum.reduceat(strays, firsts)[stretch]
        split = np.maximum.reduceat(np.where(strays == worst, doubtful, 0), firsts)[stretch]
        off = worst > TOLERANCE**2
        flat[split[off]] = True
        start, end = (
            np.where(doubtful > split, split, start),
            np.where(doubtful < split, split, end),
        )
        doubtful, start, end = (part[off & (doubtful != split)] for part in (doubtful, start, end))
    return kept.T
