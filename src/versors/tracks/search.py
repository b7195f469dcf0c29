"""Preparing key times for `tracks.kernels.search`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats
from versors.tracks.kernels.search import Timelines, bucket_position

_BUCKETS_PER_KEY = 2


class Knots(NamedTuple):
    starts: NDArray[Any]
    times: NDArray[Any]
    rates: Floats


def start_times(times: Floats) -> Floats:
    """When each key's segment starts, in float64: for float32, the earliest time that rounds to it.
    Otherwise frame 3 of 30 a second would miss a step keyed at 0.1, or 0.1000000015 in float32."""
    exact = times.astype(np.float64)
    return (exact + np.nextafter(times, -np.inf)) / 2 if times.dtype == np.float32 else exact


def pack_timelines(timelines: Sequence[Knots]) -> Timelines[NDArray[Any]]:
    table, keys, rates, buckets = [], [], [], []
    first_key = first_bucket = 0
    for knots in timelines:
        elapsed = (knots.starts - knots.starts[0]).astype(np.float64)
        count = _BUCKETS_PER_KEY * len(elapsed)
        per_unit = count / max(elapsed[-1], 1e-100)
        bucket = bucket_position(elapsed, per_unit, count).astype(np.int64)
        filled = np.bincount(bucket, minlength=count)
        window = min(int(filled.max()) + 1, len(elapsed))
        # The last key before each bucket; but every window must end on a key.
        buckets.append((np.cumsum(filled) - filled - 1).clip(0, len(elapsed) - window))
        table.append((first_key, first_bucket, count, window))
        keys.append(np.column_stack([knots.starts, knots.times]))
        rates.append(np.column_stack([knots.rates, np.full(len(elapsed), per_unit)]))
        first_key, first_bucket = first_key + len(elapsed), first_bucket + count
    return Timelines(
        np.array(table, np.uint32).reshape(-1, 4),
        np.concatenate(keys or [np.zeros((0, 2))]),
        np.concatenate(rates or [np.zeros((0, 2))]),
        np.concatenate(buckets or [np.zeros(0)]).astype(np.uint32),
    )
