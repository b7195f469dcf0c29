"""Posing NumPy arrays: their checks, and the calls of the CPU kernels."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from versors import arrays, checks
from versors.arrays import FLOAT64, Floats
from versors.engine.cpu import fast_path, threads
from versors.engine.cpu.flow import DONE
from versors.engine.cpu.kernel import Kernel
from versors.rig.posing.cpu_kernels import (
    SCRATCH_BYTES_PER_SAMPLED_NODE,
    SCRATCH_BYTES_PER_SLOT,
    pose_from_arrays,
    pose_from_curves,
)
from versors.rig.posing.formulas import CURVES_PER_NODE, ROTATION
from versors.rig.posing.prepared import PARTS, Animation, Posed, Tree, require_transforms
from versors.tracks.curves import Curves, not_a_time

_NODE_NS, _SINGLE_NODE_NS = 3.0, 12.0
_MOST_CROWD_SIZES = 8  # that get a fast path, for each clip


def pose(tree: Tree, *given: Any, out: Floats | None = None) -> tuple[Floats, Sequence[Floats]]:
    """World transforms from each of `PARTS`, or None for the rest pose's; and those parts."""
    local, shapes = [], {}
    for name, part, value in zip(PARTS, tree.rest, given, strict=True):
        if value is not None:
            part = checks.as_floats(value, name, (..., *part.shape), tree.dtype).copy()
        local.append(part)
        shapes[name] = part.shape[:-2]
    leading = checks.broadcast_shapes(**shapes)
    items = [arrays.as_items(part, leading, 2) for part in local]
    kernel = pose_from_arrays(tree.dtype, sheared=tree.sheared)
    world, status = _to_world(tree, kernel, leading, 0, items, out)
    if status != DONE:
        require_transforms(*local)
        raise checks.borderline_rotation("rotations")
    return world, local


def sample(animation: Animation, time: Any, out: Floats | None = None) -> Posed:
    if type(time) is not float:
        time = checks.as_seconds(time, "time", (...,))
    times = np.array(time) if type(time) is float else np.array(time, FLOAT64, order="C")
    fast = out is None and animation.fast_paths.get(times.shape)
    world = fast(times) if fast else None
    if world is None:
        world = _sample_world(animation, times, out)
    weights = {}
    if animation.columns:
        groups = animation.morphs.count
        sampled = animation.morphs.sample(np.arange(groups), times)
        weights = animation.weights_by_node(sampled.reshape(*times.shape, 4 * groups))
    return world, partial(_sample_local, animation.transforms, times), weights


def _sample_world(animation: Animation, times: Floats, out: Floats | None) -> Floats:
    tree, curves = animation.tree, animation.transforms
    build = partial(pose_from_curves, tree.dtype, sheared=tree.sheared)
    kernel, source = build(single=False), (*curves.packed, times.ravel())
    own_bytes = curves.scratch_bytes + SCRATCH_BYTES_PER_SAMPLED_NODE * (tree.nodes + 1)
    world, status = _to_world(tree, kernel, times.shape, own_bytes, source, out)
    if status != DONE:
        raise not_a_time(times, status)
    ns, paths = tree.nodes * (_SINGLE_NODE_NS + _NODE_NS * times.size), animation.fast_paths
    wanted = times.ndim == 0 or (times.ndim == 1 and len(paths) < _MOST_CROWD_SIZES)
    if out is None and wanted and ns < threads.LEAST_SHARED_NS and paths.is_due(times.shape):
        if times.ndim == 0:
            kernel = build(single=True)
            _to_world(tree, kernel, (), own_bytes, source, None)  # fixes its types
        time, result = fast_path.Input(times), fast_path.Output(world.shape, tree.dtype)
        scratch = fast_path.scratch(own_bytes + _scratch_bytes(tree))
        arguments = 0, times.size, scratch, tree.steps, tree.shears, *curves.packed, time, result
        paths[times.shape] = fast_path.prepare(kernel, arguments, [time], [result], ns=ns)
    return world


def _sample_local(transforms: Curves, times: Floats, part: int) -> Floats:
    chosen = np.arange(part, transforms.count, CURVES_PER_NODE)
    at = times if transforms.moves[chosen].any() else np.zeros(())  # then one row serves all
    return transforms.sample(chosen, at, rotation=part == ROTATION)


def _to_world(
    tree: Tree,
    kernel: Kernel,
    leading: tuple[int, ...],
    scratch_bytes: int,
    source: Sequence[Any],
    out: Floats | None,
) -> tuple[Floats, int]:
    poses, nodes = math.prod(leading), tree.nodes
    world = checks.output(out, "out", (*leading, nodes, 4, 4), tree.dtype)
    scratch_bytes += _scratch_bytes(tree)
    arguments = tree.steps, tree.shears, *source, world.reshape(-1)
    return world, threads.run(kernel, poses, nodes * _NODE_NS, scratch_bytes, arguments)


def _scratch_bytes(tree: Tree) -> int:
    return SCRATCH_BYTES_PER_SLOT * (tree.slots + 1)  # one spare, for alignment
