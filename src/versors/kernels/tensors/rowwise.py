"""An array function on tensors: by our kernels where they can serve, or else step by step."""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from versors import arrays
from versors.formulas import checked, gradient, primitives
from versors.formulas.checked import Checked
from versors.formulas.program import Program
from versors.kernels.broadcast import POLICIES
from versors.kernels.kinds import Kind
from versors.kernels.lanes import Lanes
from versors.kernels.rowwise import Rowwise
from versors.kernels.tensors import home_of, steps
from versors.kernels.tensors.home import Home

primitives.constant.register(Lanes, Lanes.like)


def apply(home: Home, function: Rowwise, on_invalid: str, *values: Any) -> Any:
    arrays.one_of(on_invalid, "on_invalid", tuple(POLICIES))
    named = list(zip(values, function.kinds, function.kinds.values(), strict=True))
    strong = {name: x for x, name, kind in named if kind.promotes and type(x) not in (float, int)}
    dtype = home.result_type(**strong)
    if home.on_cpu and not home.tracked:
        results = _on_lanes(home, function, on_invalid, dtype, values)
    else:
        given = [home.floats(x, name, (..., *kind.shape), dtype) for x, name, kind in named]
        if not _kernels_serve(home, on_invalid):
            results = _step_by_step(home, function, on_invalid, given)
        elif home.needs_gradient:
            from versors.kernels.tensors.pytorch import WithBackward

            forward = partial(by_kernel, home, function, on_invalid)
            backward = partial(_pull_back, function, on_invalid == "identity")
            results = WithBackward.apply(forward, backward, *given)  # type: ignore[no-untyped-call]
        else:
            results = by_kernel(home, function, on_invalid, *given)
    return results if len(results) > 1 else results[0]


def _kernels_serve(home: Home, on_invalid: str) -> bool:
    """Under "identity" a kernel may yet raise, which a compiled graph must not."""
    return home.has_kernels and (not home.traced or (home.compiling and on_invalid != "identity"))


def by_kernel(home: Home, function: Rowwise, on_invalid: str, *given: Any) -> tuple[Any, ...]:
    """`given` are tensors of one type and the right shapes."""
    if home.traced:
        from versors.kernels.tensors.dynamo import as_one_operation

        return as_one_operation(function, given)
    if home.on_cpu:
        return _on_lanes(home, function, on_invalid, home.precision_of(given[0]), given)
    from versors.kernels.cuda import rowwise

    leading_shape(home, function, given)
    formula = _with_checks(function, on_invalid == "identity")
    leadings = [tuple(shape) for shape in _leadings(function, given).values()]
    report = on_invalid != "nan" and function.can_fail
    results, failed = rowwise.apply(home, formula, given, leadings, function.returns, report=report)
    if failed:
        home.refuse(partial(function, on_invalid), *given)
    return results


def _on_lanes(
    home: Home, function: Rowwise, on_invalid: str, dtype: np.dtype[Any], values: Sequence[Any]
) -> tuple[Any, ...]:
    given = [
        arrays.as_floats(home.to_numpy(value), name, (...,), dtype)
        for value, name in zip(values, function.kinds, strict=True)
    ]
    results = function(on_invalid, *given)
    return tuple(map(home.from_numpy, results if len(function.returns) > 1 else [results]))


def _step_by_step(
    home: Home, function: Rowwise, on_invalid: str, given: Sequence[Any]
) -> tuple[Any, ...]:
    leading = leading_shape(home, function, given)
    formula = _with_checks(function, on_invalid == "identity")
    program = _program(formula, 8 * given[0].dtype.itemsize)
    items = tuple(kind.shape for kind in function.kinds.values())
    *results, valid = home.compiled(steps.run, program, items, tuple(function.returns))(*given)
    if on_invalid != "nan" and function.can_fail and 0 not in leading:
        home.require(valid, partial(function, on_invalid), *given)
    return tuple(results)


def leading_shape(home: Home, function: Rowwise, given: Sequence[Any]) -> tuple[Any, ...]:
    return home.broadcast_shapes(**_leadings(function, given))


def _leadings(function: Rowwise, given: Sequence[Any]) -> dict[str, Any]:
    named = zip(given, function.kinds.items(), strict=True)
    return {name: x.shape[: x.ndim - len(kind.shape)] for x, (name, kind) in named}


def _pull_back(
    function: Rowwise, forgiving: bool, wanted: tuple[int, ...], *given: Any
) -> tuple[Any, ...]:
    home, backward = home_of(*given), _backward(function, forgiving, wanted)
    if home.needs_gradient or not _kernels_serve(home, "nan"):  # a second derivative, or a batch
        return _step_by_step(home, backward, "nan", given)
    return by_kernel(home, backward, "nan", *given)


@cache
def _backward(function: Rowwise, forgiving: bool, wanted: tuple[int, ...]) -> Rowwise:
    shapes = [kind.shape for kind in function.kinds.values()]
    kinds: Any = {f"x{k}": Kind(shape) for k, shape in enumerate(shapes + function.returns)}
    options = {"of": _with_checks(function, forgiving), "wanted": wanted}
    return Rowwise(checked.backward, [shapes[k] for k in wanted], options=options, **kinds)


@cache
def _with_checks(function: Rowwise, forgiving: bool) -> Checked:
    arguments = tuple((math.prod(k.shape), k.accept, k.identity) for k in function.kinds.values())
    size = sum(map(math.prod, function.returns))
    return Checked(function.formula, function.options, arguments, size, forgiving)


@cache
def _program(formula: Checked, bits: int) -> Program:
    return gradient.differentiable(formula.evaluate, formula.inputs, bits)
