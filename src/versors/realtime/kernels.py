"""A simulation's ticks, with one entity in each lane, and the digests of its entities."""

from versors.engine.cpu.flow import Variable, loop, when
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import Lanes, as_lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import load_interleaved, store_interleaved
from versors.formulas.primitives import maximum
from versors.realtime.formulas import ticks

BLOCK = 8
"""Entities in the widest register. The arrays of `run_ticks` hold whole blocks."""


@trusted_kernel
def run_ticks(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    rotations: Buffer,
    spins: Buffer,
    excess: Buffer,
    reached: Buffer,
    tick: Lanes,
    count: Lanes,
    until_normalized: Lanes,
    interval: Lanes,
    *,
    local: bool,
) -> None:
    """Turn blocks `start` to `stop` in place, `count` times. `excess` keeps the worst drift.

    `reached` has each block's tick. Only those at `tick` turn, so a call can be made again.
    """
    width = rotations.width
    for block in loop(start, stop):
        with when(reached[block] == tick):
            for first in loop(block * BLOCK, (block + 1) * BLOCK, width):
                rows, spin = rotations.view(4)[first], load_interleaved(spins.view(4)[first], 4)
                q = Variable(*load_interleaved(rows, 4))
                worst, left = Variable(excess.load(first)), Variable(until_normalized)
                for _ in loop(0, count):
                    q.set(*ticks.compose(q.get(), spin, local=local))
                    worst.set(maximum(ticks.norm_excess(q.get()), *worst.get()))
                    left.set(left.get()[0] - 1)
                    with when(left.get()[0] == 0):
                        q.set(*ticks.normalize(q.get()))
                        left.set(interval)
                store_interleaved(rows, q.get(), as_lanes(width))
                excess[first] = worst.get()[0]
            reached[block] = tick + count


@trusted_kernel
def digest_entities(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    rotations: Buffer,
    rates: Buffer,
    flags: Buffer,
    out: Buffer,
) -> None:
    """All the arrays are uint64. Each round is one-to-one, so a change to one word always shows."""
    for entity in loop(start, stop):
        words = [rotations.view(4)[entity, k] for k in range(4)]
        words += [rates.view(3)[entity, k] for k in range(3)]
        digest = as_lanes(0)
        for word in (*words, flags[entity]):
            digest = _scramble(digest ^ word)
        out[entity] = digest


def _scramble(x: Lanes) -> Lanes:
    """The output function of SplitMix64."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31
