"""Finding the key that holds at a time, in a few steps whatever the order of the times.

Times are float64 seconds or int64 ticks, and the keys are of the same type.
"""

from typing import Generic, NamedTuple, TypeVar

from versors.engine.cpu.flow import Variable, loop_while
from versors.engine.cpu.lanes import INDEX, Lanes
from versors.engine.cpu.memory import Buffer
from versors.formulas.primitives import Real, maximum, minimum, select

T = TypeVar("T")


class Timelines(NamedTuple, Generic[T]):
    table: T  # (timelines, 4) first key, first bucket, buckets, keys to choose from in a bucket
    keys: T  # (keys, 2) when each takes over, and its own time
    rates: T  # (keys, 2) 1 / the time to the next key, and the timeline's buckets per unit of time
    buckets: T  # (buckets,) the earliest candidate key for each even slice of a timeline


def bucket_position(elapsed: Real, per_unit: Real, count: Real) -> Real:
    """Which even slice of a timeline holds a time, once the fraction is dropped."""
    return minimum(maximum(elapsed * per_unit, 0.0), count - 1.0)


class Search:
    """One timeline, inside a kernel."""

    def __init__(self, timelines: Timelines[Buffer], index: Lanes | int) -> None:
        first_key, first_bucket, count, self._window = (
            timelines.table.view(4)[index, k] for k in range(4)
        )
        self._keys = timelines.keys.view(2, offset=2 * first_key)
        self._rates = timelines.rates.view(2, offset=2 * first_key)
        self._buckets = timelines.buckets.view(offset=first_bucket)
        self.start: Lanes = self._keys[0, 0]
        self._slices = self._rates[0, 1], count.astype(self._rates.element)

    def find(self, time: Lanes) -> tuple[Lanes, Real, Real]:
        """The last key that has taken over, or else the first; how far `time` is from it, as a
        fraction of the way to the next; and that fraction's rate."""
        double = self._rates.element
        bucket = bucket_position((time - self.start).astype(double), *self._slices).astype(INDEX)
        state = Variable(self._buckets[bucket], self._window)
        for _ in loop_while(lambda: state.get()[1] > 1):  # no branch here depends on `time`
            key, left = state.get()
            half = left // 2
            state.set(select(self._keys[key + half, 0] <= time, key + half, key), left - half)
        key, _ = state.get()
        rate = self._rates[key, 0]
        return key, (time - self._keys[key, 1]).astype(double) * rate, rate
