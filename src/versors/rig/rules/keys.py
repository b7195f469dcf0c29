"""Keys for a function of the pose: enough to follow it, and no more."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats
from versors.rig.clip import Clip
from versors.rig.key_times import distinct, key_times
from versors.rig.skeleton import Pose, Skeleton

_SHORTEST_STEP = 2.5e-4
_LONGEST_FRAME = 1 / 23
_MOST_HALVINGS = 12
_BATCH_NODES = 2**19


def mean(a: Floats, b: Floats) -> Floats:
    return (a + b) / 2


def sampled(
    clip: Clip,
    skeleton: Skeleton,
    sample: Callable[[Pose], Floats],
    halfway: Callable[[Floats, Floats], Floats] = mean,
    tolerance: float = 1e-3,
    within_frame: float = 0.0,
) -> tuple[Floats, Floats]:
    """Keys of a function of the pose: at the clip's own, and between them wherever it bends.

    Between keys that are only a frame apart, it may stray by `within_frame` if that is more.
    """

    def at(times: Floats) -> Floats:
        batch = max(_BATCH_NODES // len(skeleton), 64)
        parts = (times[k : k + batch] for k in range(0, len(times), batch))
        return np.concatenate([sample(clip.pose(skeleton, part)) for part in parts])

    times = distinct([key_times(clip.channels, before_jumps=True).astype(np.float32)])
    times = times.astype(np.float32)  # as glTF has them
    values, doubtful = at(times), np.arange(len(times) - 1)
    for _ in range(_MOST_HALVINGS):
        middles = (times[doubtful] + times[doubtful + 1]) / 2
        room = (
            np.minimum(middles - times[doubtful], times[doubtful + 1] - middles)
            > _SHORTEST_STEP / 2
        )
        doubtful, middles = doubtful[room], middles[room]
        if not len(doubtful):
            break
        exact = at(middles)
        error = np.abs(exact - halfway(values[doubtful], values[doubtful + 1]))
        brief = times[doubtful + 1] - times[doubtful] < _LONGEST_FRAME
        off = error.reshape(len(error), -1).max(axis=1) > np.maximum(
            tolerance, brief * within_frame
        )
        times = np.insert(times, doubtful[off] + 1, middles[off])
        values = np.insert(values, doubtful[off] + 1, exact[off], axis=0)
        doubtful = ((doubtful[off] + np.arange(off.sum()))[:, None] + [0, 1]).ravel()
    return times, values


def needed_keys(times: Floats, curves: Floats, tolerance: float) -> NDArray[np.bool_]:
    """(keys, curves) which of `curves` (keys, curves, components) linear interpolation needs.

    This is Douglas-Peucker, with the curves laid end to end so that every stretch that strays is
    split at once. A curve that barely moves keeps only its first key.
    """
    keys, count, _ = curves.shape
    values = curves.transpose(2, 1, 0).reshape(-1, count * keys)
    seconds = np.tile(times.astype(np.float64), count)
    moves = (np.square(curves - curves[0]).sum(axis=2) > tolerance**2).any(axis=0)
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
        off = worst > tolerance**2
        flat[split[off]] = True
        start, end = (
            np.where(doubtful > split, split, start),
            np.where(doubtful < split, split, end),
        )
        doubtful, start, end = (part[off & (doubtful != split)] for part in (doubtful, start, end))
    return kept.T
