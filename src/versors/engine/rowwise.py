"""`Rowwise` makes an array function of a formula: broadcasting, types, checks and threads."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from versors import arrays, checks
from versors.arrays import Floats
from versors.engine import tensors
from versors.engine.cpu import broadcast, fast_path, threads
from versors.engine.cpu.broadcast import POLICIES
from versors.engine.cpu.flow import DONE
from versors.engine.cpu.kernel import Kernel
from versors.engine.function import ArrayFunction, Shape
from versors.errors import InvalidInputError
from versors.formulas.primitives import Vector

_PLANS_KEPT = 256
_MANY_ROWS = 2048
_USES_BEFORE_FAST_PATH = 32
_COMPONENT_NS = 0.2
_RAISE = sys.intern("raise")
_NO_SCRATCH = np.empty(0, np.uint8)


@dataclass(slots=True)
class _Plan:
    """All that follows from the arguments' types, shapes and strides."""

    kernel: Kernel
    table: NDArray[np.int64]
    leading: Shape
    rows: int
    dtype: np.dtype[Any]
    shapes: tuple[Shape, ...]
    to_convert: tuple[int, ...]
    small: bool
    empty: Callable[..., NDArray[Any]]
    uses: int = 0
    fast: fast_path.FastPath | None = None


class Rowwise(ArrayFunction):
    """An `ArrayFunction` that runs NumPy arrays on the CPU's kernels, and hands tensors on."""

    def __init__(self, formula: Callable[..., Vector], returns: Shape | list[Shape], **named: Any):
        super().__init__(formula, returns, **named)
        self._paired = False
        shapes = [*self.returns, *(kind.shape for kind in self.kinds.values())]
        self._row_ns = _COMPONENT_NS * sum(map(math.prod, shapes))
        self._plans: dict[tuple[Any, ...], _Plan] = {}
        self._fast_path: fast_path.FastPath | None = None

    def paired(self) -> Self:
        """Make large calls work on two narrow registers of rows at a time, with the same bits. It
        suits a formula that is one long chain, in which the processor would wait for each step."""
        self._paired = True
        return self

    def __call__(self, on_invalid: str, *values: Any) -> Floats:
        compiling = "torch._dynamo" in sys.modules and tensors.is_compiling()
        if not compiling and (fast := self._fast_path) and on_invalid is _RAISE:
            result: Floats | None = fast(*values)
            if result is not None:
                return result
        return self._apply(on_invalid, values)

    def _apply(self, on_invalid: str, values: Sequence[Any]) -> Floats:
        # The kernel trusts its plan completely, so the key holds all that the plan depends on.
        key: tuple[Any, ...] = ()
        for value in values:
            if type(value) is np.ndarray:
                key += value.shape, value.strides, value.dtype
            elif type(value) is float:
                key += (None,)
            elif tensors.among(*values):
                return _on_tensors(self, on_invalid, values)  # type: ignore[no-any-return]
            else:
                return self(on_invalid, *map(_as_argument, values, self.kinds))
        plan = self._plans.get(key) or self._plan(key, values)
        given: Any = values
        if plan.to_convert:
            given = list(values)
            for k in plan.to_convert:
                given[k] = _converted(values[k], plan.dtype)
        try:
            policy = POLICIES[on_invalid]
        except (KeyError, TypeError):
            raise checks.not_one_of(on_invalid, "on_invalid", tuple(POLICIES)) from None

        result: Any
        if plan.small:
            plan.uses += 1
            result = plan.empty(plan.shapes[0], plan.dtype)
            status = plan.kernel.run(0, plan.rows, _NO_SCRATCH, plan.table, policy, *given, result)
        else:
            results = [checks.output(None, "", shape, plan.dtype) for shape in plan.shapes]
            arguments = plan.table, policy, *given, *results
            status = threads.run(plan.kernel, plan.rows, self._row_ns, 0, arguments)
            result = results[0] if len(results) == 1 else tuple(part[()] for part in results)
        if status != DONE:
            raise self._error(status, plan.leading, values)
        if plan.uses >= _USES_BEFORE_FAST_PATH:
            plan.uses = 0
            plan.fast = plan.fast or _fast_path(plan, values, self._row_ns)
            self._fast_path = plan.fast or self._fast_path
        return result if plan.shapes[0] or len(plan.shapes) > 1 else result[()]  # type: ignore[no-any-return]

    def _plan(self, key: tuple[Any, ...], values: Sequence[Any]) -> _Plan:
        leadings, strong = {}, set()
        for value, (name, kind) in zip(values, self.kinds.items(), strict=True):
            array = checks.as_array(value, name, (..., *kind.shape), "fiub", "real numbers")
            leadings[name] = array.shape[: array.ndim - len(kind.shape)]
            if kind.promotes and type(value) is not float:
                strong.add(array.dtype.char)
        dtype = arrays.FLOAT32 if strong and strong <= set("ef") else arrays.FLOAT64
        leading = checks.broadcast_shapes(**leadings)
        to_convert = tuple(
            k
            for k, value in enumerate(values)
            if type(value) is float
            or value.dtype != dtype
            or any(s % dtype.itemsize for s in value.strides)
        )
        given = [_converted(v, dtype) if k in to_convert else v for k, v in enumerate(values)]
        kinds = self.kinds.values()
        rows, shapes = math.prod(leading), tuple(leading + shape for shape in self.returns)
        table = _layout(given, [kind.shape for kind in kinds], leading)
        single = [k for k, kind in enumerate(table[0, 1:].tolist()) if kind == broadcast.SINGLE]
        kernel = broadcast.apply(
            dtype,
            formula=self.formula,
            arguments=tuple(broadcast.Argument(k.shape, k.accept, k.identity) for k in kinds),
            sizes=tuple(map(math.prod, self.returns)),
            constant=tuple(single) if rows >= _MANY_ROWS else (),  # worth a build of its own
            options=self.options,
            paired=self._paired and rows >= _MANY_ROWS,
        )
        if len(self._plans) >= _PLANS_KEPT:
            self._plans.clear()
        small = rows * self._row_ns < threads.LEAST_SHARED_NS and len(shapes) == 1
        plan = self._plans[key] = _Plan(
            kernel,
            table,
            leading,
            rows,
            dtype,
            shapes,
            to_convert,
            small,
            arrays.allocator(shapes[0]),
        )
        return plan

    def _error(self, status: int, leading: Shape, values: Sequence[Any]) -> InvalidInputError:
        row, check = divmod(status, broadcast.CHECKS)
        index = np.unravel_index(row, leading)
        if check == len(values):
            return InvalidInputError(
                self.unless + (f" (at {checks.place('index ', index)})" if index else "")
            )
        (name, kind), array = list(self.kinds.items())[check], np.asarray(values[check])
        own = array.shape[: array.ndim - len(kind.shape)]
        index = tuple(
            min(i, size - 1) for i, size in zip(index[len(index) - len(own) :], own, strict=True)
        )
        return kind.error(
            f"{checks.place(name, index)} must be {kind.expected}, got {array[index].tolist()}"
        )


def _fast_path(plan: _Plan, values: Sequence[Any], row_ns: float) -> fast_path.FastPath | None:
    """None if an argument needs converting. A float64 kernel takes a float as it is."""
    if not all(plan.dtype is arrays.FLOAT64 and type(values[k]) is float for k in plan.to_convert):
        return None
    inputs = [fast_path.Input(value) for value in values]
    result = fast_path.Output(plan.shapes[0], plan.dtype)
    arguments = 0, plan.rows, _NO_SCRATCH, plan.table, POLICIES[_RAISE], *inputs, result
    return fast_path.prepare(plan.kernel, arguments, inputs, [result], ns=plan.rows * row_ns)


def _on_tensors(function: Rowwise, on_invalid: str, values: Sequence[Any]) -> Any:
    if tensors.is_compiling():
        return tensors.call(_in_graph, function, on_invalid, *values)
    return _for_tensors().apply_eagerly(function, on_invalid, values)


@cache
def _for_tensors() -> Any:
    from versors.engine.tensors import rowwise

    return rowwise


def _in_graph(*arguments: Any) -> Any:
    return _for_tensors().apply(*arguments)


def _as_argument(value: Any, name: str) -> Any:
    if type(value) is float or (type(value) is int and abs(value) < 2**64):
        return float(value)
    return checks.as_array(value, name, (...,), "fiub", "real numbers")


def _converted(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype is arrays.FLOAT64:
        return np.array(value, dtype, order="C")
    with np.errstate(over="ignore"):  # the infinity is reported as such
        return np.array(value, dtype, order="C")


def _layout(
    given: Sequence[NDArray[Any]], items: Sequence[Shape], leading: Shape
) -> NDArray[np.int64]:
    """The table of `broadcast.Layout`, with axes merged where every argument allows it."""
    columns, header = [], []
    for array, item in zip(given, items, strict=True):
        strides = [
            s // array.itemsize * (n > 1) for s, n in zip(array.strides, array.shape, strict=True)
        ]
        own = strides[: array.ndim - len(item)]
        columns.append([0] * (len(leading) - len(own)) + own)
        packed = array.flags.c_contiguous and array.size == math.prod(leading + item)
        kind = (
            broadcast.SINGLE if not any(own) else broadcast.PACKED if packed else broadcast.STRIDED
        )
        header.append([kind, *[0, 0, *strides[len(own) :]][-2:]])
    axes: list[list[int]] = []
    for size, *steps in reversed(list(zip(leading, *columns, strict=True))):
        if axes and steps == [axes[-1][0] * step for step in axes[-1][1:]]:
            axes[-1][0] *= size
        elif size > 1:
            axes.append([size, *steps])
    axes += [[1] + [0] * len(given)] * max(2 - len(axes), 0)
    for k, (array, item) in enumerate(zip(given, items, strict=True)):
        one_run = axes[1][0] == 1 and header[k][0] == broadcast.STRIDED
        if one_run and array.size and array[(0,) * (array.ndim - len(item))].flags.c_contiguous:
            header[k][0] = broadcast.SPACED
    return np.array([*zip([len(axes), 0, 0], *header, strict=True), *axes], np.int64)
