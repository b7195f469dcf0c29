"""The kernel behind every array function: a formula over rows of any strides, checks included."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from versors.formulas import vector
from versors.formulas.primitives import Vector, minimum, select
from versors.kernels.flow import Variable, leave, loop, loop_while, when
from versors.kernels.kernel import unchecked_kernel
from versors.kernels.lanes import Lanes
from versors.kernels.memory import Buffer
from versors.kernels.rows import load_interleaved, store_interleaved

POLICIES = {"raise": 0, "nan": 1, "identity": 2}
CHECKS = 8
"""A status is `row * CHECKS + argument`; one past the last argument is the formula's own check."""

# How an argument's rows lie in memory:
PACKED, SINGLE, STRIDED = range(3)
HEADER_ROWS = 3

_CHUNK = 128


class Argument(NamedTuple):
    shape: tuple[int, ...]
    accept: Callable[[Vector], Vector] | None
    identity: Vector | None


class Layout:
    """A table with a column of sizes, then one for each argument, in elements.

    Its rows: the number of axes, and each argument's kind; the strides of the last two axes of an
    item; then for each leading axis, innermost first, its size and the strides along it.
    """

    def __init__(self, table: Buffer, arguments: int) -> None:
        self._table = table.view(arguments + 1)

    def kind(self, argument: int) -> Any:
        return self._table[0, argument + 1]

    def copy(
        self,
        argument: int,
        source: Buffer,
        shape: tuple[int, ...],
        first: Lanes,
        count: Lanes,
        out: Buffer,
    ) -> None:
        """Pack `count` rows into `out`, and repeat the last to fill a register."""
        table, column = self._table, argument + 1
        rows, columns = (1, 1, *shape)[-2:]
        places = [
            i * table[1, column] + j * table[2, column] for i in range(rows) for j in range(columns)
        ]
        inner, step = table[HEADER_ROWS, 0], table[HEADER_ROWS, column]
        state = Variable(0, first // inner, first - first // inner * inner)
        for _ in loop_while(lambda: state.get()[0] < count):
            done, outer, along = state.get()
            start, run = (
                self._offset(column, outer) + along * step,
                minimum(count - done, inner - along),
            )
            for row in loop(0, run):
                for k, place in enumerate(places):
                    out[done + row, k] = source.view()[start + row * step + place]
            state.set(done + run, outer + 1, 0)
        for row in loop(count, (count + out.width - 1) & -out.width):
            for k in range(len(places)):
                out[row, k] = out[count - 1, k]

    def _offset(self, column: int, outer: Lanes) -> Any:
        table, state = self._table, Variable(outer, 0)
        last = HEADER_ROWS + table[0, 0] - 1
        for axis in loop(HEADER_ROWS + 1, last):
            index, offset = state.get()
            above = index // table[axis, 0]
            state.set(above, offset + (index - above * table[axis, 0]) * table[axis, column])
        index, offset = state.get()
        return offset + index * table[last, column]


@unchecked_kernel
def apply(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    table: Buffer,
    policy: Lanes,
    *arrays: Buffer,
    formula: Callable[..., Vector],
    arguments: tuple[Argument, ...],
    sizes: tuple[int, ...],
    options: tuple[tuple[str, Any], ...],
) -> None:
    """`arrays` are the arguments, then the results, whose rows have `sizes` components."""
    layout, width = Layout(table, len(arguments)), arrays[0].width
    lengths = [math.prod(argument.shape) for argument in arguments]
    stages = [arrays[0].on_stack(_CHUNK, length) for length in lengths]
    position = Variable(start)
    for _ in loop_while(lambda: position.get()[0] < stop):
        (first,) = position.get()
        left = stop - first
        count = select(left < width, left, minimum(left & -width, _CHUNK))
        position.set(first + count)
        sources = []
        for k, (argument, length, stage) in enumerate(zip(arguments, lengths, stages, strict=True)):
            in_place, single = (
                (layout.kind(k) == PACKED) & (left >= width),
                layout.kind(k) == SINGLE,
            )
            with when(~in_place & (~single | (first == start))):
                layout.copy(k, arrays[k], argument.shape, first, select(single, 1, count), stage)
            rows = arrays[k].view(offset=first * length).or_else(in_place, stage)
            sources.append((rows, select(single, 0, length)))

        for offset in loop(0, count, width):
            loaded = [
                load_interleaved(rows.view(offset=offset * step), length)
                for (rows, step), length in zip(sources, lengths, strict=True)
            ]
            results = _checked(
                formula, arguments, loaded, dict(options), sum(sizes), policy, first + offset
            )
            for out, size in zip(arrays[len(arguments) :], sizes, strict=True):
                store_interleaved(out.view(size)[first + offset], results[:size], count - offset)
                results = results[size:]


def _checked(
    formula: Callable[..., Vector],
    arguments: tuple[Argument, ...],
    loaded: list[Vector],
    options: dict[str, Any],
    size: int,
    policy: Lanes,
    row: Lanes,
) -> Vector:
    """The formula's `size` results. Any further one says whether it had an answer."""
    model = loaded[0][0]
    spoiled = Variable(model.like(0.0) > 0.0)

    def refuse(usable: Lanes, check: int, has_identity: bool) -> None:
        with when(policy == POLICIES["raise"] if has_identity else policy != POLICIES["nan"]):
            leave((row + (~usable).first()) * CHECKS + check)
        spoiled.set(spoiled.get()[0] | (~usable & (policy == POLICIES["nan"])))

    values = []
    for k, (argument, components) in enumerate(zip(arguments, loaded, strict=True)):
        if argument.accept:
            *accepted, usable = argument.accept(components)
            value = Variable(*accepted)
            with when((~usable).any()):
                refuse(usable, k, argument.identity is not None)
                if argument.identity:
                    value.set(*vector.choose(usable, value.get(), argument.identity))
            components = value.get()
        values.append(components)

    results = formula(*values, **options)
    for answered in results[size:]:
        with when((~answered).any()):
            refuse(answered, len(arguments), False)
    final = Variable(*map(model.like, results[:size]))
    with when(spoiled.get()[0].any()):
        final.set(*vector.choose(~spoiled.get()[0], final.get(), (math.nan,) * size))
    return final.get()
