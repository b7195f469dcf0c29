"""An array function on a GPU: one kernel, with broadcasting and checks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from versors.engine.checked import Checked, split
from versors.engine.cuda.device import Device
from versors.engine.cuda.launch import launch
from versors.engine.cuda.source import Array, Scalar, when
from versors.engine.cuda.warp import Warp, warps_for
from versors.engine.function import Shape


def apply(
    backend: Device,
    formula: Checked,
    given: Sequence[Any],
    leadings: Sequence[Shape],
    returns: Sequence[Shape],
    *,
    report: bool,
) -> tuple[tuple[Any, ...], bool]:
    """The results and, only if asked to `report`, which waits for them, whether a row was bad."""
    leading, dtype = np.broadcast_shapes(*leadings), backend.precision_of(given[0])
    results = tuple(backend.empty((*leading, *shape), dtype) for shape in returns)
    failed = backend.flags(1) if report else None
    spans = tuple(_span(own, leading) for own in leadings)
    sizes = leading if any(isinstance(span, tuple) for span in spans) else ()
    launch(
        backend,
        _row,
        warps_for(math.prod(leading)),
        *(math.prod(leading), failed, *given, *results, *sizes),
        formula=formula,
        spans=spans,
        returns=tuple(map(math.prod, returns)),
    )
    return results, failed is not None and bool(failed.item())


def _span(own: Shape, leading: Shape) -> bool | tuple[bool, ...]:
    """Whether an argument has all the leading axes or none; or else which of them."""
    if math.prod(own) in (math.prod(leading), 1):
        return math.prod(own) == math.prod(leading)
    return tuple(size > 1 for size in (1,) * (len(leading) - len(own)) + own)


def _row(
    number: Scalar,
    rows: Scalar,
    failed: Array | None,
    *arguments: Any,
    formula: Checked,
    spans: tuple[bool | tuple[bool, ...], ...],
    returns: tuple[int, ...],
) -> None:
    warp = Warp(number, rows)
    row = warp.item
    given, outputs, sizes = split(arguments, (len(spans), len(returns), len(arguments)))
    components: tuple[Any, ...] = ()
    for array, span, (size, _, _) in zip(given, spans, formula.arguments, strict=True):
        own = _own_row(row, sizes, span) if isinstance(span, tuple) else row if span else 0
        components += array.row(own, size)
    *results, valid = formula.evaluate(components)
    for output, result in zip(outputs, split(results, returns), strict=True):
        warp.set_rows(output, result)
    if failed:
        with when(~valid):
            failed[0] = 1


def _own_row(row: Scalar, sizes: Sequence[Scalar], span: tuple[bool, ...]) -> Any:
    own: Any = 0
    step: Any = 1
    for size, spanned in zip(reversed(sizes), reversed(span), strict=True):
        row, index = divmod(row, size)
        if spanned:
            own, step = own + index * step, step * size
    return own
