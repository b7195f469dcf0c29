"""The ways in which a block reads its influences."""

from collections.abc import Callable, Iterable, Iterator
from operator import mul
from typing import Any, NamedTuple

from versors.engine.cpu import rows
from versors.engine.cpu.flow import Variable, either, loop, when
from versors.engine.cpu.lanes import Lanes, Operand, as_lanes
from versors.engine.cpu.memory import Buffer
from versors.formulas import matrix, vector
from versors.formulas.primitives import Mask, Real, Vector
from versors.skinning.influences import Influences, LookUp, Step

SHORTEST_ROW = 8
"""Scattered joints are stored times this, so that an address alone finds a row in any table."""


def shared_rows(joint: Lanes) -> LookUp:
    """A row that every lane wants needs no shuffling."""
    return lambda table, count: tuple(
        table.constant(0.0).like(table[joint, k]) for k in range(count)
    )


def held_rows(tables: Iterable[Buffer], joint: Lanes) -> LookUp:
    """Like `shared_rows`, but read here, once for a whole run. LLVM drops what goes unused."""
    read = {table: shared_rows(joint)(table, table.shape[-1]) for table in tables}
    return lambda table, count: read[table][:count]


class JointList(NamedTuple):
    """The joints, in rising order, that all the vertices of a run share."""

    length: Lanes | int
    look_up: Callable[[Any], LookUp]  # of a slot
    aligned: bool

    def slots(self, first: int) -> Iterable[Any]:
        length = self.length
        return range(first, length) if isinstance(length, int) else loop(first, length)

    def unrolled(self, lengths: tuple[int, ...]) -> Iterator["JointList"]:
        """A branch for each of `lengths`, with its rows found once; then one for any other."""
        for fits in either(as_lanes(self.length) == lengths[0]) if lengths else ():
            if fits:
                found = [self.look_up(slot) for slot in range(lengths[0])]
                yield JointList(lengths[0], found.__getitem__, self.aligned)
            else:
                yield from self.unrolled(lengths[1:])
        if not lengths:
            yield self


class Single(Influences):
    """One joint holds all the vertices."""

    def __init__(self, look_up: LookUp) -> None:
        self._look_up = look_up

    def weighted_sum(self, table: Buffer) -> tuple[Vector, Real]:
        return self._look_up(table, 12), 1.0

    def heaviest(self, value_of: Callable[[LookUp], Vector], *_: Any, **__: Any) -> Vector:
        return value_of(self._look_up)


class _Listed(Influences):
    """Every lane has the same joints, and a vertex's weights add up to 1."""

    def weighted_sum(self, table: Buffer) -> tuple[Vector, Real]:
        return super().weighted_sum(table)[0], 1.0

    def weighted_image(self, table: Buffer, point: Vector) -> tuple[Vector, Real]:
        """Sums points: the 13 sums of a matrix would not fit in 16 registers with the rest."""

        def step(total: Vector, weight: Real, look_up: LookUp) -> Vector:
            image = matrix.transform_point(look_up(table, 12), point)
            return vector.add(total, vector.scale(image, weight))

        return self.fold(3, step), 1.0


class Pair(_Listed):
    """Two joints, which is the commonest blend."""

    def __init__(self, look_ups: tuple[LookUp, ...], weights: Buffer) -> None:
        self._weights, self._look_ups = weights, look_ups
        self.pair = weights.load_components(2), look_ups

    def fold(self, size: int, step: Step) -> Vector:
        total: Vector = (0.0,) * size
        for slot, look_up in enumerate(self._look_ups):
            total = step(total, self._weights[slot].load(), look_up)
        return total


class Shared(_Listed):
    """A short list of joints, with a row of weights for each."""

    def __init__(self, listed: JointList, weights: Buffer) -> None:
        self._listed, self._weights, self.aligned = listed, weights, listed.aligned

    def _slots(self, first: int) -> Iterator[tuple[Real, LookUp]]:
        for slot in self._listed.slots(first):
            yield self._weights[slot].load(), self._listed.look_up(slot)

    def fold(self, size: int, step: Step) -> Vector:
        if not self.aligned:  # rare, and not worth compiling the step twice
            return _fold((self._weights.constant(0.0),) * size, step, self._slots(0))
        start = step((0.0,) * size, self._weights[0].load(), self._listed.look_up(0))
        return _fold(start, step, self._slots(1))


class Scattered(Influences):
    """Each vertex has its own joints, heaviest first. The cost does not depend on which.

    Weights are relative to the heaviest, which saves storing that one.
    """

    def __init__(self, joints: Buffer, weights: Buffer, weight_rows: Lanes) -> None:
        self._joints, self._weights, self._weight_rows = joints, weights, weight_rows

    def _rows(self, table: Buffer, slot: Operand) -> list[Buffer]:
        return _rows_at(table, self._joints[slot].load_indices(table.width))

    def _look_up(self, slot: Operand) -> LookUp:
        def look_up(table: Buffer, count: int) -> Vector:
            # Here loads are to spare. Eight components at a time fit the registers best.
            found = _rows_at(table, (self._joints[slot, lane] for lane in range(table.width)))
            parts = (rows.gather(found, min(count - k, 8), k) for k in range(0, count, 8))
            return sum(parts, ())

        return look_up

    def _lighter(self) -> Iterator[tuple[Real, Lanes]]:
        for row in loop(0, self._weight_rows):
            self._joints[row].prefetch()
            self._weights[row].prefetch()
            yield self._weights[row].load(), row + 1

    def fold(self, size: int, step: Step) -> Vector:
        start = step((0.0,) * size, self._weights.constant(1.0), self._look_up(0))
        return _fold(start, step, ((w, self._look_up(slot)) for w, slot in self._lighter()))

    def weighted_sum(self, table: Buffer) -> tuple[Vector, Real]:
        """Sums whole rows, and transposes only the result."""
        count = max(12, table.width)  # a whole register loads faster than its parts
        total = Variable(*rows.load(self._rows(table, 0), count), table.constant(1.0))
        for weight, slot in self._lighter():
            terms = map(mul, rows.load(self._rows(table, slot), count), rows.per_row(weight, count))
            total.set(*vector.add(total.get(), (*terms, weight)))
        return rows.transpose(total.get()[:-1])[:12], total.get()[-1]

    def heaviest(
        self,
        value_of: Callable[[LookUp], Vector],
        fallback: Vector,
        usable: Callable[[Vector], Mask] | None = None,
    ) -> Vector:
        found = Variable(*value_of(self._look_up(0)))
        if usable:
            with when((~usable(found.get())).any()):
                found.set(*super().heaviest(value_of, fallback, usable))
        return found.get()


def _rows_at(table: Buffer, stored_joints: Iterable[Lanes]) -> list[Buffer]:
    return [table.view(offset=each * (table.shape[-1] // SHORTEST_ROW)) for each in stored_joints]


def _fold(start: Vector, step: Step, slots: Iterable[tuple[Real, LookUp]]) -> Vector:
    total = Variable(*start)
    for weight, look_up in slots:
        total.set(*step(total.get(), weight, look_up))
    return total.get()
