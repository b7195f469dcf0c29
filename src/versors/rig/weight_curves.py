"""Curves of single morph weights, joined into one channel."""

from collections.abc import Sequence

import numpy as np

from versors.arrays import Floats
from versors.rig.clip import Channel, Clip
from versors.rig.skeleton import Skeleton


def joined(node: int, parts: Sequence[tuple[int, Channel]], times: Floats) -> Channel:
    """One weights channel that plays as all of `parts` do.

    Args:
        parts: each with the first target that it drives. A later one overrides an earlier one.
        times: the new keys, which include those of the parts and the instants before their jumps.
    """
    width, alone = max(first + part.values.shape[1] for first, part in parts), Skeleton([-1])
    clips = [
        (first, Clip([Channel(0, "weights", c.times, c.values, c.interpolation, c.tangents)]))
        for first, c in parts
    ]

    def at(seconds: Floats) -> Floats:
        rows = np.zeros((len(seconds), width))
        for first, clip in clips:
            own = clip.pose(alone, seconds).morph_weights[0]
            rows[:, first : first + own.shape[1]] = own
        return rows

    values = at(times).astype(np.float32)
    kinds = {part.interpolation for _, part in parts if len(part.times) > 1}
    if "cubic" not in kinds or len(times) == 1:
        return Channel(node, "weights", times, values, "step" if kinds == {"step"} else "linear")
    # Between two of `times` each curve is one cubic, so four of its values give its end slopes.
    exact = times.astype(np.float64)
    seconds = np.diff(exact)[:, None]
    a, b, c, d = (at(exact[:-1] + seconds[:, 0] * k / 3) for k in range(4))
    tangents = np.zeros((len(times), 2, width), np.float32)
    tangents[:-1, 1] = (2 * d - 9 * c + 18 * b - 11 * a) / 2 / seconds
    tangents[1:, 0] = (11 * d - 18 * c + 9 * b - 2 * a) / 2 / seconds
    jumps = np.flatnonzero(np.nextafter(times[:-1], times[1:]) == times[1:])
    tangents[jumps, 1] = tangents[jumps + 1, 0] = 0
    return Channel(node, "weights", times, values, "cubic", tangents)
