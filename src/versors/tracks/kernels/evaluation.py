"""A track's segments, evaluated with one object at one time in each lane."""

from typing import Any

from versors.engine.cpu.flow import Variable, leave, loop, when
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import INDEX, Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import gather, store_interleaved
from versors.formulas.primitives import maximum, minimum, select
from versors.tracks import segments
from versors.tracks.kernels.search import Search, Timelines

_CHUNK = 64
SCRATCH_BYTES = 3 * 8 * _CHUNK


@trusted_kernel
def sample_track(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    timelines: Timelines[Buffer],
    allowed: Buffer,
    times: Buffer,
    ticks_per_second: Lanes,
    rows: Buffer,
    out: Buffer,
    *,
    row_size: int,
    **options: Any,
) -> None:
    """Fill results `start` to `stop`, counted through (times, objects).

    `rows` is (segments, objects, row_size), and its first segment is the one before the first key.
    Leaves with the index of a time outside the range `allowed`.
    """
    search, objects, width = Search(timelines, 0), rows.shape[1], out.width
    chosen, scratch = scratch.carve(INDEX, _CHUNK)
    fractions, scratch = scratch.carve(out.element, _CHUNK)
    rates, _ = scratch.carve(out.element, _CHUNK)

    def locate(first: Lanes, count: Lanes) -> None:
        """Lanes past `count` repeat the last result."""
        done = Variable(0)
        for index in loop(first // objects, (first + count - 1) // objects + 1):
            time = times[index]
            with when(~((allowed[0] <= time) & (time <= allowed[1]))):
                leave(index)
            key, fraction, rate = search.find(time)
            fraction = minimum(maximum(fraction, -1e15), 1e15).astype(out.element)
            rate = (rate * ticks_per_second).astype(out.element)
            row = (select(time < search.start, key, key + 1) - index) * objects + first
            end = minimum((index + 1) * objects - first, count)
            for k in loop(done.get()[0], end):
                chosen[k], fractions[k], rates[k] = row + k, fraction, rate
            done.set(end)
        for k in loop(count, (count + width - 1) & -width):
            for column in (chosen, fractions, rates):
                column[k] = column[count - 1]

    for first in loop(start, stop, _CHUNK):
        count = minimum(stop - first, _CHUNK)
        locate(first, count)
        for k in loop(0, count, width):
            row = gather([rows.view(row_size)[chosen[k + lane]] for lane in range(width)], row_size)
            value = segments.evaluate(row, fractions.load(k), rates.load(k), **options)
            store_interleaved(out.view(len(value))[first + k], value, count - k)
