"""The two ways that a block can store its influences.

Weights are relative to each vertex's heaviest, which saves storing that one.
"""

from collections.abc import Callable, Iterator
from operator import mul

from versors.engine.cpu import rows
from versors.engine.cpu.flow import Variable, loop, when
from versors.engine.cpu.lanes import Lanes, Operand
from versors.engine.cpu.memory import Buffer
from versors.formulas import vector
from versors.formulas.primitives import Mask, Real, Vector
from versors.skinning.influences import Influences, LookUp, Step


class Stored(Influences):
    """The influences of a register of vertices."""

    def __init__(self, joints: Buffer, weights: Buffer, weight_rows: Lanes) -> None:
        self._joints, self._weights, self._weight_rows = joints, weights, weight_rows

    def _slots(self) -> Iterator[tuple[Real, LookUp]]:
        """Loop over the stored weights."""
        raise NotImplementedError

    def _start(self, size: int, step: Step) -> Vector:
        """The total before the stored weights."""
        return (self._weights.constant(0.0),) * size

    def fold(self, size: int, step: Step) -> Vector:
        total = Variable(*self._start(size, step))
        for weight, look_up in self._slots():
            total.set(*step(total.get(), weight, look_up))
        return total.get()


class Shared(Stored):
    """A short list of joints, in rising order, that all the vertices share. Real meshes are
    mostly like this, and a row that every lane wants needs no shuffling."""

    def _slots(self) -> Iterator[tuple[Real, LookUp]]:
        for slot in loop(0, self._weight_rows):
            self._weights[slot].prefetch()
            yield self._weights[slot].load(), self._look_up(self._joints.view()[slot])

    def _look_up(self, joint: Lanes) -> LookUp:
        model = self._weights.constant(0.0)
        return lambda table, count: tuple(model.like(table[joint, k]) for k in range(count))


class Scattered(Stored):
    """Each vertex has its own joints, heaviest first. The cost does not depend on which."""

    def _rows(self, table: Buffer, slot: Operand) -> list[Buffer]:
        return [table[joint] for joint in self._joints[slot].load_indices(table.width)]

    def _look_up(self, slot: Operand) -> LookUp:
        def look_up(table: Buffer, count: int) -> Vector:
            found = self._rows(table, slot)  # eight components at a time fit the registers best
            parts = (rows.gather(found, min(count - k, 8), k) for k in range(0, count, 8))
            return sum(parts, ())

        return look_up

    def _lighter(self) -> Iterator[tuple[Real, Lanes]]:
        for row in loop(0, self._weight_rows):
            self._joints[row].prefetch()
            self._weights[row].prefetch()
            yield self._weights[row].load(), row + 1

    def _slots(self) -> Iterator[tuple[Real, LookUp]]:
        return ((weight, self._look_up(slot)) for weight, slot in self._lighter())

    def _start(self, size: int, step: Step) -> Vector:
        return step((0.0,) * size, self._weights.constant(1.0), self._look_up(0))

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
