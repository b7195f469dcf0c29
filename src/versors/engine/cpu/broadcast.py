"""The kernel behind every array function: a formula over rows of any strides, checks included."""

import math
from collections.abc import Callable
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

from versors.engine.cpu.flow import Variable, either, leave, loop, loop_while, when
from versors.engine.cpu.kernel import flat_kernel
from versors.engine.cpu.lanes import Lanes, as_lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.processor import target
from versors.engine.cpu.rows import load_interleaved, loads_by_row, store_interleaved
from versors.formulas import vector
from versors.formulas.primitives import Vector, minimum, select

POLICIES = {"raise": 0, "nan": 1, "identity": 2}
CHECKS = 8
"""A status is `row * CHECKS + argument`; one past the last argument is the formula's own check."""

# How an argument's rows lie in memory:
PACKED, SINGLE, STRIDED, SPACED = range(4)  # the last has whole rows, at even steps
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

    def step(self, argument: int) -> Any:
        """From row to row along the innermost axis."""
        return self._table[HEADER_ROWS, argument + 1]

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
        in_order = reduce(and_, (place == k for k, place in enumerate(places)))
        inner, step = table[HEADER_ROWS, 0], table[HEADER_ROWS, column]
        state = Variable(0, first // inner, first - first // inner * inner)
        for _ in loop_while(lambda: state.get()[0] < count):
            done, outer, along = state.get()
            start, run = (
                self._offset(column, outer) + along * step,
                minimum(count - done, inner - along),
            )
            for whole in either(in_order) if len(places) > 1 else (False,):
                for row in loop(0, run):
                    item = source.view(offset=start + row * step)
                    if whole:
                        out[done + row, 0] = item.load(0, len(places))
                    for k, place in enumerate(() if whole else places):
                        out[done + row, k] = item[place]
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


@flat_kernel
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
    constant: tuple[int, ...],
    options: tuple[tuple[str, Any], ...],
    paired: bool,
) -> None:
    """`arrays` are the arguments, then the results, whose rows have `sizes` components.

    The arguments in `constant` have one row, so work on them alone is done once. Any result of the
    formula beyond `sizes` says whether it is defined there. For `paired`, see `Rowwise`.
    """
    if paired and (processor := target.get()).register_bytes < 64:  # LLVM splits each operation
        target.set(processor._replace(register_bytes=2 * processor.register_bytes))
    layout, width = Layout(table, len(arguments)), arrays[0].width
    checks = _Checks(policy, arrays[0].constant(0.0))
    lengths = [math.prod(argument.shape) for argument in arguments]
    stages = [arrays[0].on_stack(_CHUNK, length) for length in lengths]
    fixed = {}
    for k in constant:
        layout.copy(k, arrays[k], arguments[k].shape, start, as_lanes(1), stages[k])
        fixed[k] = checks.accept(k, arguments[k], load_interleaved(stages[k], lengths[k]), start)
    invalid_fixed = checks.invalid.get()

    def source(k: int, first: Lanes, count: Lanes) -> tuple[Buffer, Any]:
        """Where this chunk's rows of an argument lie packed, and the step between them."""
        spaced = (layout.kind(k) == SPACED) & loads_by_row(arrays[k], lengths[k])
        in_place = ((layout.kind(k) == PACKED) | spaced) & (count >= width)
        single, step = (
            layout.kind(k) == SINGLE,
            select(in_place & spaced, layout.step(k), lengths[k]),
        )
        with when(~in_place & (~single | (first == start))):
            layout.copy(
                k, arrays[k], arguments[k].shape, first, select(single, 1, count), stages[k]
            )
        rows = arrays[k].view(offset=first * step).or_else(in_place, stages[k])
        return rows, select(single, 0, step)

    position = Variable(start)
    for _ in loop_while(lambda: position.get()[0] < stop):
        (first,) = position.get()
        count = select(stop - first < width, stop - first, minimum((stop - first) & -width, _CHUNK))
        position.set(first + count)
        sources = {k: source(k, first, count) for k in range(len(arguments)) if k not in fixed}
        for offset in loop(0, count, width):
            checks.invalid.set(*invalid_fixed)
            values = dict(fixed)
            for k, (rows, step) in sources.items():
                loaded = load_interleaved(rows.view(offset=offset * step), lengths[k], step)
                values[k] = checks.accept(k, arguments[k], loaded, first + offset)
            results = formula(*(values[k] for k in range(len(arguments))), **dict(options))
            for defined in results[sum(sizes) :]:
                checks.require(len(arguments), defined, first + offset)
            results = checks.finish(results[: sum(sizes)])
            for out, size in zip(arrays[len(arguments) :], sizes, strict=True):
                store_interleaved(out.view(size)[first + offset], results[:size], count - offset)
                results = results[size:]


class _Checks:
    """The policy for bad rows. While there are none, it costs a compare and a branch."""

    def __init__(self, policy: Lanes, model: Lanes) -> None:
        self._policy, self._model = policy, model
        self.invalid = Variable(model > 0.0)

    def accept(self, check: int, argument: Argument, components: Vector, row: Lanes) -> Vector:
        if not argument.accept:
            return components
        *accepted, usable = argument.accept(components)
        value = Variable(*accepted)
        with when((~usable).any(), rare=True):
            self._refuse(check, usable, row, argument.identity is not None)
            if argument.identity:
                value.set(*vector.choose(usable, value.get(), argument.identity))
        return value.get()

    def require(self, check: int, holds: Lanes, row: Lanes) -> None:
        with when((~holds).any(), rare=True):
            self._refuse(check, holds, row, False)

    def finish(self, results: Vector) -> Vector:
        final, (invalid,) = Variable(*map(self._model.like, results)), self.invalid.get()
        with when(invalid.any(), rare=True):
            final.set(*vector.choose(~invalid, final.get(), (math.nan,) * len(results)))
        return final.get()

    def _refuse(self, check: int, usable: Lanes, row: Lanes, has_identity: bool) -> None:
        gives_nan = self._policy == POLICIES["nan"]
        with when(self._policy == POLICIES["raise"] if has_identity else ~gives_nan):
            leave((row + (~usable).first()) * CHECKS + check)
        self.invalid.set(self.invalid.get()[0] | (~usable & gives_nan))
