"""Clip sampling and local-to-world on a GPU: down a skeleton once, with a pose in each thread."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.engine.cuda.source import Array, Scalar, Variable, loop, when
from versors.engine.cuda.warp import Warp
from versors.formulas import matrix
from versors.formulas.primitives import Vector, maximum, minimum, select
from versors.rig.posing import formulas
from versors.rig.posing.formulas import Local
from versors.tracks.curves import Curves
from versors.tracks.kernels.keyframes import Mode, interpolate
from versors.tracks.kernels.sampling import PackedCurves
from versors.tracks.kernels.search import Timelines


def curve_tables(curves: Curves, time_type: np.dtype[Any]) -> tuple[NDArray[Any], ...]:
    """What `_Sampler` reads, for times of the given type."""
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


class _Sampler:
    """Curves at one time. Neighbours mostly share their key times, and then also the search."""

    def __init__(self, tables: tuple[Array, ...], time: Scalar) -> None:
        self._table, self._values, self._keys = tables
        self._time = time
        index = Scalar("", "int64")
        self._found = Variable(
            index.like(-1), index.like(0), time.like(0).astype(self._values.kind)
        )

    def sample(self, curve: Scalar, *, rotation: bool) -> Vector:
        values = self._values
        mode, first_row = self._table[5 * curve], self._table[5 * curve + 1]
        result = Variable(*values.row(first_row, 4))
        with when(mode > Mode.CONSTANT.value):
            key, fraction = self._seek(*(self._table[5 * curve + k] for k in (2, 3, 4)))

            def rows_from_key(rows_per_key: int, count: int) -> list[Vector]:
                first = first_row + (key if rows_per_key == 1 else rows_per_key * key)
                return [values.row(first + k, 4) for k in range(count)]

            interpolate(
                mode,
                rows_from_key,
                lambda: fraction,
                rotation=rotation,
                when=when,
                assign=result.set,
            )
        return result.get()

    def _seek(self, first_key: Scalar, count: Scalar, halvings: Scalar) -> Vector:
        keys, time = self._keys, self._time
        with when(~(self._found.get()[0] == first_key)):
            state = Variable(count.like(0), count)
            for _ in loop(0, halvings):
                key, left = state.get()
                middle = key + left // 2
                later = keys[4 * (first_key + middle)] <= time
                state.set(select(later, middle, key), left - left // 2)
            key, _ = state.get()
            _, high, low, rate = keys.row(first_key + key, 4)
            fraction = minimum(maximum((time - high - low) * rate, 0.0), 1.0)
            self._found.set(first_key, key, fraction.astype(self._values.kind))
        return self._found.get()[1:]


def sample_curves(
    number: Scalar,
    rows: Scalar,
    count: Scalar,
    times: Array,
    out: Array,
    *tables: Array,
    first: int,
    step: int,
    rotation: bool,
) -> None:
    """Fill `out` (times, count, 4) from curves `first`, `first + step` and so on."""
    warp = Warp(number, rows)
    pose, k = divmod(warp.item, count)
    warp.set_rows(out, _Sampler(tables, times[pose]).sample(first + step * k, rotation=rotation))


def _descend(
    warp: Warp,
    nodes: Scalar,
    steps: Array,
    shears: Array,
    local: Callable[[Scalar], Local],
    world: Array,
) -> None:
    """`steps` holds each node and its parent, depth first. So a parent is mostly the last node."""
    last = Variable(nodes.like(-1), *map(Scalar("", world.kind).like, matrix.AFFINE_IDENTITY))
    for step in loop(0, nodes):
        node, parent = steps[2 * step], steps[2 * step + 1]
        with when(parent < 0):
            last.set(parent, *matrix.AFFINE_IDENTITY)
        with when(~(parent == last.get()[0])):
            last.set(parent, *world.row(warp.item * nodes + parent, 16)[:12])
        own = formulas.to_world(local(node), shears.row(node, 3), lambda: last.get()[1:])
        last.set(node, *own[:12])
        warp.set_rows(world, own, node, nodes)


def pose_from_curves(
    number: Scalar,
    poses: Scalar,
    nodes: Scalar,
    steps: Array,
    shears: Array,
    world: Array,
    failed: Array,
    times: Array,
    *tables: Array,
) -> None:
    """Sets `failed` at a time that is NaN."""
    warp = Warp(number, poses)
    time = times[warp.item]
    with when(~(time == time)):
        failed[0] = 1
    local = partial(formulas.sampled, _Sampler(tables, time).sample)
    _descend(warp, nodes, steps, shears, local, world)


def pose_from_arrays(
    number: Scalar,
    poses: Scalar,
    nodes: Scalar,
    steps: Array,
    shears: Array,
    world: Array,
    failed: Array,
    *given: Any,
) -> None:
    """`given` are translations, rotations and scales, then how many rows a pose has of each."""
    warp = Warp(number, poses)

    def local(node: Scalar) -> Local:
        own = Local._make(
            array.row(warp.item * rows + node, size)
            for array, rows, size in zip(given[:3], given[3:], (3, 4, 3), strict=True)
        )
        with when(~formulas.is_valid(own)):
            failed[0] = 1
        return formulas.normalized(own)

    _descend(warp, nodes, steps, shears, local, world)
