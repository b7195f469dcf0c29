"""How much of each host's weight a point gives to its helpers, within a number of influences.

A point's squared error is `u Q u - 2 pulls u` in the amounts u. A helper needs an influence, unless
it takes all that is left of its host's weight. So two helpers change at once, which lets one hand
its place to the other.
"""

from typing import NamedTuple

from versors.engine.cpu.flow import Variable, loop, when
from versors.engine.cpu.kernel import kernel
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.formulas import vector
from versors.formulas.primitives import Mask, Real, Vector, minimum, select

NOTHING = 1e-7
"""A weight that counts as none."""


class Offers(NamedTuple):
    """Scratch for one point, with a row for each helper that it may use, and one more."""

    numbers: Buffer  # (helpers + 1, 2) the helper, and its host's slot among the influences
    values: Buffer  # (helpers + 1, 2) the amount and the pull
    gram: Buffer  # (helpers + 1, helpers + 1) Q
    left: Buffer  # (influences + 1,) the weight that each joint keeps


@kernel
def improve_amounts(
    places: Buffer,
    joints: Buffer,
    weights: Buffer,
    pulls: Buffer,
    amounts: Buffer,
    hosts: Buffer,
    against: Buffer,
    gram: Buffer,
    offers: Offers,
    influences: Lanes,
    sweeps: Lanes,
) -> None:
    """Lower each point's error from where `amounts` (points, helpers) are. A point may use a helper
    if it has weight on its host, and on a joint that `against` (helpers, joints) marks. `gram`
    (helpers, 4, helpers, 4) gives Q, and `pulls` (points, helpers, 4) the pulls, with `places`."""
    slots = joints.shape[1]
    for point in loop(0, places.shape[0]):
        place, found = tuple(places[point, k] for k in range(4)), Variable(0)
        for slot in loop(0, slots):
            offers.left[slot] = weights[point, slot]
        for helper in loop(0, hosts.shape[0]):
            state = Variable(slots, 0)
            for slot in loop(0, slots):
                (own, across), joint = state.get(), joints[point, slot]
                used = weights[point, slot] > 0.0
                own = select(used & (joint == hosts[helper]), slot, own)
                state.set(own, across + select(used, against[helper, joint], 0))
            own, across = state.get()
            with when((own < slots) & (across > 0)):
                (row,), amount = found.get(), amounts[point, helper]
                pull = tuple(pulls[point, helper, k].astype(places.element) for k in range(4))
                offers.numbers[row, 0], offers.numbers[row, 1] = helper, own
                offers.values[row, 0], offers.values[row, 1] = amount, vector.dot(pull, place)
                offers.left[own] = offers.left[own] - amount
                found.set(row + 1)
        (count,) = found.get()
        _fill_gram(offers, gram, place, count, slots)
        # A lone helper pairs with the spare row, which has no weight to take.
        rows = select(count == 1, 2, count)
        for _ in loop(0, select(count > 2, sweeps, 1)):
            for first in loop(0, rows):
                for second in loop(first + 1, rows):
                    _improve_pair(offers, first, second, count, slots, influences)
        for row in loop(0, count):
            amounts[point, offers.numbers[row, 0]] = offers.values[row, 0]


def _fill_gram(offers: Offers, gram: Buffer, place: Vector, count: Lanes, slots: Lanes) -> None:
    zero = place[0].like(0.0)
    for a in loop(0, count):
        for b in loop(a, count):
            h, g = offers.numbers[a, 0], offers.numbers[b, 0]
            rows = (tuple(gram[h, i, g, k] for k in range(4)) for i in range(4))
            value = vector.dot(place, tuple(vector.dot(row, place) for row in rows))
            offers.gram[a, b] = offers.gram[b, a] = value
        offers.gram[a, count] = offers.gram[count, a] = zero
    offers.gram[count, count] = offers.values[count, 0] = offers.values[count, 1] = zero
    offers.numbers[count, 1], offers.left[slots] = slots, zero


def _improve_pair(
    offers: Offers, first: Lanes, second: Lanes, count: Lanes, slots: Lanes, influences: Lanes
) -> None:
    """Set two amounts to their best, given the others."""
    pair, left, values, gram = (first, second), offers.left, offers.values, offers.gram
    now, own = tuple(values[row, 0] for row in pair), [offers.numbers[row, 1] for row in pair]
    for row, slot, amount in zip(pair, own, now, strict=True):
        left[slot], values[row, 0] = left[slot] + amount, amount.like(0.0)
    state = Variable(influences, values[first, 1], values[second, 1])
    for row in loop(0, count):
        (spare, *pulls), amount = state.get(), values[row, 0]
        rest = (pull - gram[k, row] * amount for k, pull in zip(pair, pulls, strict=True))
        state.set(spare - select(amount > 0.0, 1, 0), *rest)
    for slot in loop(0, slots):
        spare, *pulls = state.get()
        state.set(spare - select(left[slot] > NOTHING, 1, 0), *pulls)
    spare, *pulls = state.get()
    rooms = tuple(select(left[slot] > NOTHING, left[slot], 0.0) for slot in own)
    squares = gram[first, first], gram[first, second], gram[second, second]
    best = _best_pair(now, rooms, own[0] == own[1], spare, squares, tuple(pulls))
    for row, slot, amount in zip(pair, own, best, strict=True):
        left[slot], values[row, 0] = left[slot] - amount, amount


def _best_pair(
    now: Vector, rooms: Vector, same_host: Mask, spare: Real, gram: Vector, pulls: Vector
) -> Vector:
    """The least of a quadratic on a rectangle, or for one host a triangle: inside or on an edge."""
    (room_a, room_b), (aa, ab, bb), (pull_a, pull_b) = rooms, gram, pulls
    aa, bb = aa * (1 + 1e-9) + 1e-100, bb * (1 + 1e-9) + 1e-100
    shared, zero = select(same_host, aa.like(1.0), 0.0), aa.like(0.0)

    def within(amount: Real, room: Real) -> Real:
        amount = minimum(amount, room)
        return select(amount > NOTHING, amount, 0.0)

    def best_a(b: Real) -> Real:
        return within((pull_a - ab * b) / aa, room_a - shared * b)

    def best_b(a: Real) -> Real:
        return within((pull_b - ab * a) / bb, room_b - shared * a)

    both = within((pull_a * bb - pull_b * ab) / (aa * bb - ab * ab), room_a)
    split = within((pull_a - pull_b + (bb - ab) * room_b) / (aa + bb - 2.0 * ab), room_a)
    tried = (
        *((room_a, zero), (zero, room_b), (best_a(zero), zero), (zero, best_b(zero)), now),
        *((room_a, best_b(room_a)), (best_a(room_b), room_b), (both, best_b(both))),
        (select(same_host, split, room_a), within(room_b - shared * split, room_b)),
    )
    best: Vector = zero, zero, zero
    for a, b in tried:
        takes_all = (a > 0.0) & (a + shared * b >= room_a - NOTHING)
        also = (b > 0.0) & (b + shared * a >= room_b - NOTHING) & ~(same_host & takes_all)
        needs = select((a > 0.0) & ~takes_all, 1, 0) + select((b > 0.0) & ~also, 1, 0)
        cost = a * (a * aa + 2.0 * (b * ab - pull_a)) + b * (b * bb - 2.0 * pull_b)
        best = vector.choose((needs <= spare) & (cost < best[2]), (a, b, cost), best)
    return best[:2]
