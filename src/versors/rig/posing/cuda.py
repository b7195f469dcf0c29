"""Posing tensors on a GPU: the arrays that the CUDA kernels need, and their launch."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import FLOAT64
from versors.engine.cuda.launch import launch
from versors.engine.cuda.warp import warps_for
from versors.rig.posing import cuda_kernels
from versors.rig.posing.formulas import CURVES_PER_NODE, ROTATION
from versors.rig.posing.prepared import Animation, Posed, Tree

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend


def to_world(
    backend: Backend, tree: Tree, leading: tuple[int, ...], local: Sequence[Any]
) -> tuple[Any, bool]:
    """World transforms from translations, rotations and scales, and whether any of those is bad."""
    rows = [0 if x.ndim == 2 else tree.nodes for x in local]
    given = [
        x if x.ndim == 2 else backend.broadcast_to(x, (*leading, *x.shape[-2:])) for x in local
    ]
    return _descend(backend, tree, leading, cuda_kernels.pose_from_arrays, *given, *rows)


def _descend(
    backend: Backend, tree: Tree, leading: tuple[int, ...], kernel: Any, *source: Any
) -> tuple[Any, bool]:
    poses, nodes = math.prod(leading), tree.nodes
    world, failed = backend.empty((*leading, nodes, 4, 4), tree.dtype), backend.flags(1)
    steps = backend.prepared(tree, _steps)
    launch(backend, kernel, warps_for(poses), poses, nodes, *steps, world, failed, *source)
    return world, bool(failed.item())


def _steps(tree: Tree) -> tuple[Any, ...]:
    order = tree.steps[:, 0]
    return np.column_stack([order, tree.parents[order]]), tree.shears


def sample(
    backend: Backend, animation: Animation, time: Any, on_host: Callable[..., object]
) -> Posed:
    """`on_host(time)` raises the error for a bad time."""
    tree, transforms, morphs = animation.tree, animation.transforms, animation.morphs
    time_type = FLOAT64 if tree.dtype == FLOAT64 else backend.precision_of(time)
    # A copy, since the local transforms are sampled later, if at all.
    times = backend.copy(backend.floats(time, "time", (...,), time_type))
    poses, nodes = math.prod(times.shape), tree.nodes

    def curves(source: Any, count: int, **options: Any) -> Any:
        out, rows = backend.empty((*times.shape, count, 4), tree.dtype), poses * count
        arguments = (
            rows,
            count,
            times,
            out,
            *backend.prepared(source, cuda_kernels.curve_tables, time_type),
        )
        launch(backend, cuda_kernels.sample_curves, warps_for(rows), *arguments, **options)
        return out

    tables = backend.prepared(transforms, cuda_kernels.curve_tables, time_type)
    world, failed = _descend(
        backend, tree, times.shape, cuda_kernels.pose_from_curves, times, *tables
    )
    if failed:
        backend.refuse(on_host, time)
    weights = {}
    if animation.columns:
        groups = curves(morphs, morphs.count, first=0, step=1, rotation=False)
        flat = backend.xp.reshape(groups, (*times.shape, 4 * morphs.count))
        weights = animation.weights_by_node(flat)

    def local(part: int) -> Any:
        return curves(
            transforms, nodes, first=part, step=CURVES_PER_NODE, rotation=part == ROTATION
        )

    return world, local, weights
