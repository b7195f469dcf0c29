"""An array function on tensors whose values are known, by our CPU or CUDA kernel."""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from versors import checks
from versors.engine.checked import Checked
from versors.engine.function import ArrayFunction
from versors.engine.tensors.backend import Backend


def run_kernel(
    backend: Backend, function: ArrayFunction, on_invalid: str, *given: Any
) -> tuple[Any, ...]:
    """`given` are tensors of one type and the right shapes."""
    if backend.on_cpu:
        return on_cpu(backend, function, on_invalid, backend.precision_of(given[0]), given)
    from versors.engine.cuda import rowwise

    leading_shape(backend, function, given)
    formula = with_checks(function, on_invalid == "identity")
    leadings = [tuple(shape) for shape in function.leading_shapes(given).values()]
    report = on_invalid != "nan" and function.can_fail
    results, failed = rowwise.apply(
        backend, formula, given, leadings, function.returns, report=report
    )
    if failed:
        backend.refuse(partial(function, on_invalid), *given)
    return results


def on_cpu(
    backend: Backend,
    function: ArrayFunction,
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


def leading_shape(
    backend: Backend, function: ArrayFunction, given: Sequence[Any]
) -> tuple[Any, ...]:
    return backend.broadcast_shapes(**function.leading_shapes(given))


@cache
def with_checks(function: ArrayFunction, use_identity: bool) -> Checked:
    arguments = tuple((math.prod(k.shape), k.accept, k.identity) for k in function.kinds.values())
    size = sum(map(math.prod, function.returns))
    return Checked(function.formula, function.options, arguments, size, use_identity)
