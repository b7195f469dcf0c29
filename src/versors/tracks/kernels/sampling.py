"""Keyed curves, evaluated with one time in each lane."""

from typing import Generic, NamedTuple, TypeVar

from versors.engine.cpu.flow import Variable, leave, loop, when
from versors.engine.cpu.kernel import kernel
from versors.engine.cpu.lanes import INDEX, INT32, Lanes, concatenate, split
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import gather, load, per_row, scatter, transpose
from versors.formulas.primitives import Real, Vector, maximum, minimum
from versors.tracks.kernels.keyframes import interpolate
from versors.tracks.kernels.search import Search, Timelines

T = TypeVar("T")

SCRATCH_BYTES_PER_TIMELINE = 128


class PackedCurves(NamedTuple, Generic[T]):
    """Curves of four components. Those with the same key times share a timeline and its search."""

    curves: T  # (curves, 3) mode, timeline, first row of `values`
    values: T  # (rows, 4)


class Sampler:
    def __init__(
        self,
        scratch: Buffer,
        packed: PackedCurves[Buffer],
        timelines: Timelines[Buffer],
        times: Buffer,
    ) -> None:
        self._packed, self._timelines, self._times = packed, timelines, times
        self._width, count = packed.values.width, timelines.table.shape[0]
        self._keys, scratch = scratch.carve(INT32, count, self._width)
        self._fractions, self.spare_scratch = scratch.carve(
            packed.values.element, count, self._width
        )
        # Lanes past the last time are never searched for, but they too must point at a key.
        for timeline in loop(0, count):
            self._fractions[timeline, 0] = packed.values.constant(0.0)
            for lane in range(self._width):
                self._keys[timeline, lane] = Lanes(INDEX(0))

    def seek(self, first: Lanes, stop: Lanes) -> None:
        """Find the keys around the times from `first` on. Leaves with the index of a NaN."""
        times = self._times.view(offset=first)
        lanes = minimum(stop - first, self._width)
        for lane in loop(0, lanes):
            with when(~(times[lane] == times[lane])):
                leave(first + lane)
        for timeline in loop(0, self._timelines.table.shape[0]):
            search = Search(self._timelines, timeline)
            for lane in loop(0, lanes):
                key, fraction, _ = search.find(times[lane])
                self._keys[timeline, lane] = 4 * key  # so that an address alone finds its row
                fraction = minimum(maximum(fraction, 0.0), 1.0)
                self._fractions[timeline, lane] = fraction.astype(self._fractions.element)

    def sample(self, curve: Lanes, *, rotation: bool) -> Vector:
        mode, timeline, first_row = (self._packed.curves.view(3)[curve, k] for k in range(3))
        values = self._packed.values.view(4, offset=4 * first_row)

        # Only a rotation's components act on each other. Others are blended as they lie in memory,
        # so that only the result is transposed.
        in_lanes = rotation or self._width == 1

        def rows_from_key(rows_per_key: int, count: int) -> list[Vector]:
            starts = (self._keys[timeline, k] * rows_per_key for k in range(self._width))
            found = [values.view(offset=start) for start in starts]
            if in_lanes:
                return [gather(found, 4, 4 * k) for k in range(count)]
            return [(concatenate(load(found, 4, 4 * k)),) for k in range(count)]

        def fraction() -> Real:
            fractions = self._fractions[timeline].load()
            return fractions if in_lanes else concatenate(per_row(fractions, 4))

        def assign(*value: Lanes) -> None:
            result.set(*(value if in_lanes else transpose(split(value[0], 4))))

        result = Variable(*(values.constant(0.0).like(values[0, k]) for k in range(4)))
        interpolate(mode, rows_from_key, fraction, rotation=rotation, when=when, assign=assign)
        return result.get()


@kernel
def sample_curves(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    packed: PackedCurves[Buffer],
    timelines: Timelines[Buffer],
    times: Buffer,
    chosen: Buffer,
    out: Buffer,
    *,
    rotation: bool,
) -> None:
    """Fill `out` (times, chosen, 4) for times `start` to `stop`."""
    sampler = Sampler(scratch, packed, timelines, times)
    for first in loop(start, stop, out.width):
        sampler.seek(first, stop)
        rows = out.per_lane(first, stop, out.width)
        for k in loop(0, chosen.shape[0]):
            value = sampler.sample(chosen[k], rotation=rotation)
            scatter([row.view(4)[k] for row in rows], value)
