"""Choosing the keys that curves need: from each one, the farthest next that keeps them close."""

from versors.engine.cpu.flow import Variable, loop_while
from versors.engine.cpu.kernel import kernel
from versors.engine.cpu.lanes import Lanes, as_lanes
from versors.engine.cpu.memory import Buffer
from versors.formulas import interpolation, quaternion, vector
from versors.formulas.primitives import Mask, minimum, select

PADDING = 16
"""Columns after the last sample, so that a register may be loaded from anywhere."""


def _strays(times: Buffer, curve: Buffer, size: int, a: Lanes, b: Lanes, first: Lanes) -> Mask:
    """Whether a sample from `first` on is too far from the line or arc from `a` to `b`."""
    time, allowed, *value = (
        row.load(first) for row in (times, *(curve[k] for k in range(size + 1)))
    )
    start, end = (tuple(time.like(curve[1 + k, i]) for k in range(size)) for i in (a, b))
    t = minimum((time - times[a]) / (times[b] - times[a]), 1.0)
    if size == 4:
        there = interpolation.slerp_aligned(start, quaternion.align(end, start), t)
        (distance,) = vector.distance(quaternion.align(tuple(value), there), there)
    else:
        (distance,) = vector.distance(tuple(value), vector.lerp(start, end, t))
    return ((distance > allowed) & (time < times[b])).any()


def _fits(times: Buffer, curves: Buffer, size: int, a: Lanes, b: Lanes, so_far: Mask) -> Mask:
    state = Variable(0, a + 1, so_far)
    for _ in loop_while(lambda: (state.get()[0] < curves.shape[0]) & state.get()[2]):
        curve, first, _ = state.get()
        more = first + times.width < b
        state.set(
            select(more, curve, curve + 1),
            select(more, first + times.width, a + 1),
            ~_strays(times, curves[curve], size, a, b, first),
        )
    return state.get()[2]


def _farthest(times: Buffer, turns: Buffer, moves: Buffer, key: Lanes, last: Lanes) -> Lanes:
    """Double the reach until it fails, then halve the doubt."""
    known = Variable(key + 1, last + 1)
    for _ in loop_while(lambda: known.get()[1] - known.get()[0] > 1):
        good, bad = known.get()
        trial = select(bad > last, minimum(2 * good - key, last), (good + bad) >> 1)
        holds = _fits(times, turns, 4, key, trial, _fits(times, moves, 3, key, trial, True))
        known.set(select(holds, trial, good), select(holds, bad, trial))
    return known.get()[0]  # type: ignore[no-any-return]


@kernel
def choose_keys(times: Buffer, turns: Buffer, moves: Buffer, stops: Buffer, kept: Buffer) -> None:
    """`turns` (curves, 5, samples) and `moves` (curves, 4, samples) hold the chord by which each
    sample may be off, then its unit quaternion or vector. `stops` are the keys that must stay,
    from the first to the last. Sets `kept` for the others that are needed."""
    place = Variable(stops[0], 1)
    for _ in loop_while(lambda: place.get()[1] < stops.shape[0]):
        key, stop = place.get()
        key = _farthest(times, turns, moves, key, stops[stop])
        kept[key] = as_lanes(1)
        place.set(key, stop + select(key == stops[stop], 1, 0))
