"""Posing tensors on a GPU: the arrays that the CUDA kernels need, and their launch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import FLOAT64
from versors.engine.cuda.launch import launch
from versors.engine.cuda.warp import warps_for
from versors.rig.pose import Pose
from versors.rig.posing import cuda_kernels

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend
    from versors.rig.clip import Clip
    from versors.rig.skeleton import Skeleton


def to_world(
    backend: Backend, skeleton: Skeleton, leading: tuple[int, ...], local: Sequence[Any]
) -> tuple[Any, bool]:
    """World transforms from translations, rotations and scales, and whether any of those is bad."""
    rows = [0 if x.ndim == 2 else len(skeleton) for x in local]
    given = [
        x if x.ndim == 2 else backend.broadcast_to(x, (*leading, *x.shape[-2:])) for x in local
    ]
    return _descend(backend, skeleton, leading, cuda_kernels.pose_from_arrays, *given, *rows)


def _descend(
    backend: Backend, skeleton: Skeleton, leading: tuple[int, ...], kernel: Any, *source: Any
) -> tuple[Any, bool]:
    poses, nodes = math.prod(leading), len(skeleton)
    world, failed = backend.empty((*leading, nodes, 4, 4), skeleton.dtype), backend.flags(1)
    tree = backend.prepared(skeleton, _tree)
    launch(backend, kernel, warps_for(poses), poses, nodes, *tree, world, failed, *source)
    return world, bool(failed.item())


def _tree(skeleton: Skeleton) -> tuple[Any, ...]:
    order = skeleton._tree.steps[:, 0]
    return np.column_stack([order, skeleton.parents[order]]), skeleton.shears


def sample(backend: Backend, clip: Clip, skeleton: Skeleton, time: Any) -> Pose:
    transforms, morphs, columns = clip._prepared.get(skeleton) or clip._prepare(skeleton)
    time_type = FLOAT64 if skeleton.dtype == FLOAT64 else backend.precision_of(time)
    times = backend.copy(
        backend.floats(time, "time", (...,), time_type)
    )  # for the local transforms
    poses, nodes = math.prod(times.shape), len(skeleton)

    def curves(source: Any, count: int, **options: Any) -> Any:
        out, rows = backend.empty((*times.shape, count, 4), skeleton.dtype), poses * count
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
        backend, skeleton, times.shape, cuda_kernels.pose_from_curves, times, *tables
    )
    if failed:
        backend.refuse(partial(clip.pose, skeleton), time)
    weights = {}
    if columns:
        groups = curves(morphs, morphs.count, first=0, step=1, rotation=False)
        flat = backend.xp.reshape(groups, (*times.shape, 4 * morphs.count))
        weights = {node: flat[..., part] for node, part in columns.items()}
    return Pose(
        skeleton,
        world,
        lambda part: curves(transforms, nodes, first=part, step=3, rotation=part == 1),
        weights,
    )
