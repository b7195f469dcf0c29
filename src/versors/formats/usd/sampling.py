"""Curves as samples that USD's linear interpolation can follow."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors import quat
from versors.arrays import Floats
from versors.errors import FileError
from versors.rig.clip import ChannelPath, Clip
from versors.rig.key_times import distinct, key_times

MOST_VALUES = 2**28
_TOLERANCE = 1e-4  # radians, or a share of the largest value
_PROBES = (0.23, 0.62)  # not the middle, where an eased curve or two whole turns meet the line
_SHORTEST_STEP = 1e-4
_MOST_HALVINGS = 14
_RATES = (24.0, 30.0, 25.0, 60.0)


def refined(
    times: Floats,
    sample: Callable[[Floats], Floats],
    path: ChannelPath,
    tolerance: float = _TOLERANCE,
) -> Floats:
    """`times`, and more between them wherever `sample`, (times, nodes, components), bends."""
    found, starts, ends = [times], times[:-1], times[1:]
    size = 0.0
    for _ in range(_MOST_HALVINGS):
        wide = ends - starts > _SHORTEST_STEP
        if not wide.any():
            break
        starts, ends = starts[wide], ends[wide]
        first, last, errors = sample(starts), sample(ends), []
        for share in _PROBES:
            exact = sample(starts + share * (ends - starts))
            if path == "rotation":
                errors.append(quat.angle_between(exact, quat.slerp(first, last, share)))
            else:
                errors.append(np.abs(exact - first - share * (last - first)).max(axis=-1))
            size = 1.0 if path == "rotation" else max(size, float(np.abs(exact).max()))
        off = np.max(errors, axis=(0, 2)) > tolerance * size
        middles = (starts[off] + ends[off]) / 2
        found.append(middles)
        require_room(sum(map(len, found)), first[0].size)
        starts, ends = np.append(starts[off], middles), np.append(middles, ends[off])
    return distinct(found)


def key_codes(attribute: Any) -> Floats:
    """The time codes between which an attribute's value is a straight line."""
    codes = attribute.GetTimeSamples()
    given = np.array([attribute.Get(code) is not None for code in codes], bool)
    return around_gaps(np.array(codes), given, attribute.GetStage().GetTimeCodesPerSecond())


def around_gaps(codes: Floats, given: NDArray[np.bool_], rate: float) -> Floats:
    """`codes`, and the instant before each jump. A value holds up to a sample that is not `given`,
    and there is none from there to the next that is."""
    after = np.flatnonzero(given[1:] != given[:-1]) + 1
    before = codes[after] - np.maximum(np.abs(codes[after]) * 2.0**-22, 1e-6 * rate)
    return distinct([codes, before[before > codes[after - 1]]])


def require_room(samples: int, width: int) -> None:
    if samples * width > MOST_VALUES:
        raise FileError(
            f"an animation needs {samples:,} samples of {width:,} numbers, "
            f"over the limit of {MOST_VALUES:,} numbers"
        )


def time_codes(times: Floats, rate: float) -> list[float]:
    """A key that misses a frame only by its rounding to float32 goes on that frame."""
    frames = np.rint(times * rate)
    on_frame = (frames / rate).astype(np.float32) == times.astype(np.float32)
    codes: list[float] = np.where(on_frame, frames, times * rate).tolist()
    return codes


def frame_rate(clip: Clip | None) -> float:
    """The usual rate that puts most of the clip's keys on frames."""
    times = key_times(clip.channels if clip else ())
    return max(_RATES, key=lambda rate: np.sum(np.abs((times * rate + 0.5) % 1 - 0.5) < 1e-3))
