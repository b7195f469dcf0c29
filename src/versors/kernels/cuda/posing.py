"""Clip sampling and local-to-world on a GPU, with one node of one pose in each thread."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.formulas import interpolation, transforms, vector
from versors.formulas.primitives import Vector, maximum, minimum, select
from versors.kernels.cuda.source import Array, Scalar, Variable, loop, when
from versors.kernels.sampling import Mode, PackedCurves
from versors.kernels.search import Timelines

REACH = 16
"""How many matrices a thread multiplies. A deeper skeleton takes another round, not more work."""


def curve_tables(curves: Any, time_type: np.dtype[Any]) -> tuple[NDArray[Any], ...]:
    """What `_sample` reads, from a `tracks.curves.Curves`, for times of the given type."""
    packed, timelines = PackedCurves(*curves.packed[:2]), Timelines(*curves.packed[2:])
    starts = np.append(timelines.table[:, 0], [len(timelines.keys)] * 2).astype(np.int64)
    mode, timeline, first_row = packed.curves.astype(np.int64).T
    counts = starts[timeline + 1] - starts[timeline]
    table = np.column_stack([mode, first_row, starts[timeline], counts, np.frexp(counts)[1]])

    # In float32, a key takes over at the same times as in float64, and its own time has two parts.
    limit = np.finfo(time_type).max
    takeovers, times, rates = np.clip([*timelines.keys.T, timelines.rates[:, 0]], -limit, limit)
    near = takeovers.astype(time_type)
    near = np.where(near < takeovers, np.nextafter(near, limit), near)
    high = times.astype(time_type)
    return (
        table,
        packed.values,
        np.column_stack([near, high, times - high, rates]).astype(time_type),
    )


def _sample(tables: tuple[Array, ...], curve: Scalar, time: Scalar, rotation: bool) -> Vector:
    table, values, keys = tables
    mode, first_row, first_key, count, halvings = (table[5 * curve + k] for k in range(5))
    result = Variable(*values.row(first_row, 4))
    with when(mode > Mode.CONSTANT.value):
        state = Variable(count.like(0), count)
        for _ in loop(0, halvings):
            key, left = state.get()
            middle = key + left // 2
            state.set(select(keys[4 * (first_key + middle)] <= time, middle, key), left - left // 2)
        key, _ = state.get()
        _, high, low, rate = keys.row(first_key + key, 4)
        fraction = minimum(maximum((time - high - low) * rate, 0.0), 1.0).astype(values.kind)
        with when(mode == Mode.STEP.value):
            result.set(*values.row(first_row + key, 4))
        with when(mode == Mode.LINEAR.value):
            a, b = (values.row(first_row + key + k, 4) for k in range(2))
            result.set(*(interpolation.slerp_aligned if rotation else vector.lerp)(a, b, fraction))
        with when(mode == Mode.CUBIC.value):
            a, leaving, arriving, b = (values.row(first_row + 3 * key + k, 4) for k in range(4))
            value = vector.hermite(a, leaving, arriving, b, fraction)
            result.set(*(vector.normalize_or(value, vector.normalize(a)) if rotation else value))
    return result.get()


def sample_curves(
    thread: Scalar,
    count: Scalar,
    times: Array,
    out: Array,
    *tables: Array,
    first: int,
    step: int,
    rotation: bool,
) -> None:
    """Fill `out` (times, count, 4) from curves `first`, `first + step` and so on."""
    pose, k = divmod(thread, count)
    out.set_row(thread, _sample(tables, first + step * k, times[pose], rotation))


def sample_nodes(
    thread: Scalar, nodes: Scalar, times: Array, shears: Array, out: Array, *tables: Array
) -> None:
    """Local matrices. Curves `3 n` to `3 n + 2` are node `n`'s translation, rotation and scale."""
    pose, node = divmod(thread, nodes)
    translation, rotation, scale = (
        _sample(tables, 3 * node + k, times[pose], k == 1) for k in range(3)
    )
    out.set_row(thread, transforms.local(translation[:3], rotation, scale[:3], shears.row(node, 3)))


def climb(thread: Scalar, nodes: Scalar, above: Array, given: Array, out: Array) -> None:
    """Multiply each matrix by those of the next `REACH - 1` nodes `above` it."""
    pose, node = divmod(thread, nodes)
    total, position = Variable(*given.row(thread, 16)), Variable(above[node])
    for _ in loop(1, REACH):
        (parent,) = position.get()
        with when(parent >= 0):
            total.set(*transforms.compose(given.row(pose * nodes + parent, 16), total.get()))
            position.set(above[parent])
    out.set_row(thread, total.get())
