"""An array function on tensors: by our kernels where they can serve, or else step by step."""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from versors import checks
from versors.engine import checked, gradient
from versors.engine.checked import Checked
from versors.engine.cpu.broadcast import POLICIES
from versors.engine.cpu.lanes import Lanes
from versors.engine.kinds import Kind
from versors.engine.program import Program
from versors.engine.rowwise import Rowwise
from versors.engine.tensors import backend_of, steps
from versors.engine.tensors.backend import Backend
from versors.formulas import primitives

primitives.constant.register(Lanes, Lanes.like)


def apply(backend: Backend, function: Rowwise, on_invalid: str, *values: Any) -> Any:
    checks.one_of(on_invalid, "on_invalid", tuple(POLICIES))
    named = list(zip(values, function.kinds, function.kinds.values(), strict=True))
    strong = {name: x for x, name, kind in named if kind.promotes and type(x) not in (float, int)}
    dtype = backend.result_type(**strong)
    if backend.on_cpu and not backend.tracked:
        results = _on_lanes(backend, function, on_invalid, dtype, values)
    else:
        given = [backend.floats(x, name, (..., *kind.shape), dtype) for x, name, kind in named]
        if not _kernels_serve(backend, on_invalid):
            results = _step_by_step(backend, function, on_invalid, given)
        elif backend.needs_gradient:
            from versors.engine.tensors.pytorch import WithBackward

            forward = partial(by_kernel, backend, function, on_invalid)
            backward = partial(_pull_back, function, on_invalid == "identity")
            results = WithBackward.apply(forward, backward, *given)  # type: ignore[no-untyped-call]
        else:
            results = by_kernel(backend, function, on_invalid, *given)
    return results if len(results) > 1 else results[0]


def _kernels_serve(backend: Backend, on_invalid: str) -> bool:
    """Under "identity" a kernel may yet raise, which a compiled graph must not."""
    return backend.has_kernels and (
        not backend.traced or (backend.compiling and on_invalid != "identity")
    )


def by_kernel(backend: Backend, function: Rowwise, on_invalid: str, *given: Any) -> tuple[Any, ...]:
    """`given` are tensors of one type and the right shapes."""
    if backend.traced:
        from versors.engine.tensors.dynamo import as_one_operation

        return as_one_operation(function, given)
    if backend.on_cpu:
        return _on_lanes(backend, function, on_invalid, backend.precision_of(given[0]), given)
    from versors.engine.cuda import rowwise

    leading_shape(backend, function, given)
    formula = _with_checks(function, on_invalid == "identity")
    leadings = [tuple(shape) for shape in _leadings(function, given).values()]
    report = on_invalid != "nan" and function.can_fail
    results, failed = rowwise.apply(
        backend, formula, given, leadings, function.returns, report=report
    )
    if failed:
        backend.refuse(partial(function, on_invalid), *given)
    return results


def _on_lanes(
    backend: Backend,
    function: Rowwise,
    on_invalid: str,
    dtype: np.dtype[Any],
    values: Sequence[Any],
) -> tuple[Any, ...]:
    given = [
        checks.as_floats(backend.to_numpy(value), name, (...,), dtype)
        for value, name in zip(values, function.kinds, strict=True)
    ]
    results = function(on_invalid, *given)
    return tuple(map(backend.from_numpy, results if len(function.returns) > 1 else [results]))


def _step_by_step(
    backend: Backend, function: Rowwise, on_invalid: str, given: Sequence[Any]
) -> tuple[Any, ...]:
    leading = leading_shape(backend, function, given)
    formula = _with_checks(function, on_invalid == "identity")
    program = _program(formula, 8 * given[0].dtype.itemsize)
    items = tuple(kind.shape for kind in function.kinds.values())
    *results, valid = backend.compiled(steps.run, program, items, tuple(function.returns))(*given)
    if on_invalid != "nan" and function.can_fail and 0 not in leading:
        backend.require(valid, partial(function, on_invalid), *given)
    return tuple(results)


def leading_shape(backend: Backend, function: Rowwise, given: Sequence[Any]) -> tuple[Any, ...]:
    return backend.broadcast_shapes(**_leadings(function, given))


def _leadings(function: Rowwise, given: Sequence[Any]) -> dict[str, Any]:
    named = zip(given, function.kinds.items(), strict=True)
    return {name: x.shape[: x.ndim - len(kind.shape)] for x, (name, kind) in named}


def _pull_back(
    function: Rowwise, forgiving: bool, wanted: tuple[int, ...], *given: Any
) -> tuple[Any, ...]:
    backend, backward = backend_of(*given), _backward(function, forgiving, wanted)
    if backend.needs_gradient or not _kernels_serve(
        backend, "nan"
    ):  # a second derivative, or a batch
        return _step_by_step(backend, backward, "nan", given)
    return by_kernel(backend, backward, "nan", *given)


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
