"""Preparing blocks: each vertex's influences in order of weight, then their stored form."""

from versors.engine.cpu.flow import Variable, either, loop, loop_while
from versors.engine.cpu.kernel import kernel
from versors.engine.cpu.lanes import INDEX, Lanes, as_lanes, intrinsic, shuffle
from versors.engine.cpu.memory import Buffer
from versors.formulas import vector
from versors.formulas.primitives import maximum, minimum, precision, select
from versors.skinning.cpu.influences import SHORTEST_ROW
from versors.skinning.geometry import NO_JOINT

SHARED_PER_SLOT = 2.5
"""Shared joints that cost as much as one slot of scattered ones."""

JOINT_RADIX = 2**16
"""Joins two joints' numbers into one."""

_NONE_LEFT = 2.0**62


def _slot(block: Buffer, slot: Lanes | int) -> tuple[Lanes, Lanes]:
    return block[slot, 0].load(0, block.shape[-1]), block[slot, 1].load(0, block.shape[-1])


def _set_slot(block: Buffer, slot: Lanes | int, joint: Lanes, weight: Lanes) -> None:
    block[slot, 0, 0], block[slot, 1, 0] = joint, weight


@kernel
def rank(joints: Buffer, weights: Buffer, ranked: Buffer, *, size: int) -> None:
    """Fill `ranked` (blocks, influences, 2, size), which starts as zeros, with each vertex's
    distinct joints and their weights relative to its heaviest. That comes first, or the lowest on a
    tie, and also fills the slots with no weight. The last vertex is repeated to fill its block."""
    vertices, influences = joints.shape
    for index in loop(0, ranked.shape[0]):
        block, needed = ranked.view(influences, 2, size)[index], Variable(1)
        for lane in loop(0, size):
            vertex, count = minimum(index * size + lane, vertices - 1), Variable(0)
            for k in loop(0, influences):
                (slot,), weight = count.get(), maximum(weights[vertex, k], 0.0)
                block[slot, 0, lane], block[slot, 1, lane] = joints[vertex, k], weight
                count.set(slot + select(weight > 0.0, 1, 0))
            needed.set(maximum(*needed.get(), *count.get()))
        (slots,) = needed.get()
        for merging in (True, False):
            for first in loop(0, slots):
                best = Variable(*_slot(block, first))
                for later in loop(first + 1, slots):
                    (i, a), (j, b) = best.get(), _slot(block, later)
                    if merging:
                        best.set(i, select(i == j, a + b, a))
                        _set_slot(block, later, j, select(i == j, 0.0, b))
                    else:
                        swap = (b > a) | (b == a) & (j < i)
                        best.set(*vector.choose(swap, (j, b), (i, a)))
                        _set_slot(block, later, *vector.choose(swap, (i, a), (j, b)))
                _set_slot(block, first, *best.get())
        joint, weight = _slot(block, 0)
        joint, weight = select(weight > 0.0, joint, NO_JOINT), select(weight > 0.0, weight, 1.0)
        _set_slot(block, 0, joint, weight.like(1.0))
        for slot in loop(1, influences):
            j, b = _slot(block, slot)
            _set_slot(block, slot, select(b > 0.0, j, joint), b / weight)


def _least(x: Lanes) -> Lanes:
    while x.width > 2:
        half = x.width // 2
        x = minimum(shuffle(x, x, range(half)), shuffle(x, x, range(half, x.width)))
    return minimum(x[0], x[1])  # type: ignore[no-any-return]


def _joints_at_least(block: Buffer, slots: Lanes) -> Lanes:
    """How many differ in their last six bits, which is quicker to find than how many differ."""
    seen = Variable(0)
    for slot in loop(0, slots):
        for lane in range(block.shape[-1]):
            seen.set(seen.get()[0] | as_lanes(1) << (block[slot, 0, lane].astype(INDEX) & 63))
    return intrinsic("ctpop", *seen.get())


def _below_heaviest(weight: Lanes, stored: Buffer) -> Lanes:
    """Far enough that rounding cannot make a tie, which might pick another joint for the signs."""
    most = 1.0 - 2.0 * float(precision(stored.constant(1.0)).eps)
    return select(weight < 1.0, minimum(weight, most), weight)  # type: ignore[no-any-return]


@kernel
def store(ranked: Buffer, sizes: Buffer, joints: Buffer, weights: Buffer, *, size: int) -> None:
    """Each ranked block as `cpu.influences` reads it, and in `sizes` (blocks, 2) its numbers
    of joints and of rows of weights. For each block, `joints` has room for all its slots, and
    `weights` for as many rows as it may share."""
    influences, place = ranked.shape[1], Variable(0, 0)
    for index in loop(0, ranked.shape[0]):
        block, used = ranked.view(influences, 2, size)[index], Variable(1)
        for slot in loop(1, influences):
            used.set(select((_slot(block, slot)[1] > 0.0).any(), slot + 1, *used.get()))
        (slots,), (first_joint, first_row) = used.get(), place.get()
        rows, most = weights.view(size), slots.astype(ranked.element) * SHARED_PER_SLOT + 1.0

        def after(joint: Lanes, block: Buffer = block, slots: Lanes = slots) -> Lanes:
            least = Variable(_slot(block, 0)[0].like(_NONE_LEFT))
            for slot in loop(0, slots):
                j, _ = _slot(block, slot)
                least.set(minimum(select(j > joint, j, _NONE_LEFT), *least.get()))
            return _least(*least.get())

        whole = Variable(_slot(block, 0)[1])
        for slot in loop(1, slots):
            whole.set(whole.get()[0] + _slot(block, slot)[1])
        listed, limit = Variable(0, after(most.like(-1.0))), most.astype(INDEX)
        limit = select(_joints_at_least(block, slots) > limit, 0, limit)  # no list would do
        for _ in loop_while(lambda: (listed.get()[1] < _NONE_LEFT) & (listed.get()[0] < limit)):  # noqa: B023
            count, joint = listed.get()
            total = Variable(_slot(block, 0)[1].like(0.0))
            for slot in loop(0, slots):
                j, weight = _slot(block, slot)
                total.set(total.get()[0] + select(j == joint, weight, 0.0))
            joints[first_joint + count] = joint.astype(INDEX)
            share = _below_heaviest(total.get()[0], weights) / whole.get()[0]
            rows[first_row + count, 0] = share.astype(weights.element)
            listed.set(count + 1, after(joint))
        count, left = listed.get()
        for shared in either(left == _NONE_LEFT):
            taken = (count, count) if shared else (slots * size, slots - 1)
            for slot in () if shared else loop(0, slots):
                for lane in range(size):
                    joint = block[slot, 0, lane].astype(INDEX)
                    joints[first_joint + slot * size + lane] = joint * SHORTEST_ROW
            for slot in () if shared else loop(1, slots):
                rows[first_row + slot - 1, 0] = _slot(block, slot)[1].astype(weights.element)
            sizes[index, 0], sizes[index, 1] = taken
            place.set(first_joint + taken[0], first_row + taken[1])


@kernel
def summarize(ranked: Buffer, sets: Buffer, pairs: Buffer, *, size: int) -> None:
    """For each ranked vertex: in `sets` (2, blocks, size), how many joints it has, and a number
    that stands for them; in `pairs` (blocks, influences - 1, size), its heaviest with each other.

    The lowest, the highest and the sum tell nearly all sets apart. A collision only costs speed.
    """
    blocks, influences = ranked.shape[:2]
    for index in loop(0, blocks):
        block = ranked.view(influences, 2, size)[index]
        heaviest, one = _slot(block, 0)
        facts = Variable(one, heaviest, heaviest, heaviest)
        for slot in loop(1, influences):
            (count, low, high, total), (joint, weight) = facts.get(), _slot(block, slot)
            held = select(weight > 0.0, one, 0.0)
            facts.set(count + held, minimum(low, joint), maximum(high, joint), total + held * joint)
            pairs.view(influences - 1, size)[index, slot - 1, 0] = heaviest * JOINT_RADIX + joint
        count, low, high, total = facts.get()
        sets.view(blocks, size)[0, index, 0] = count
        sets.view(blocks, size)[1, index, 0] = (low * JOINT_RADIX + high) * 2.0**20 + total


@kernel
def arrange(values: Buffer, places: Buffer, out: Buffer, *, size: int) -> None:
    """Fill `out` (blocks, components, size) with the rows of `values` at `places`."""
    for block in loop(0, places.shape[0]):
        rows = [values[places.view(size)[block, lane]] for lane in range(size)]
        for component in loop(0, values.shape[1]):
            for lane, row in enumerate(rows):
                out.view(values.shape[1], size)[block, component, lane] = row[component]
