"""Posing and skinning tensors on a GPU: the arrays that the CUDA kernels need, and their launch."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import FLOAT64
from versors.engine.cuda.launch import launch
from versors.engine.cuda.warp import warps_for
from versors.rig.pose import Pose
from versors.rig.posing import cuda_kernels
from versors.skinning.cpu.deforming import ATTRIBUTES
from versors.skinning.cuda import kernel as skinning
from versors.skinning.tensors.deforming import Request, evaluated
from versors.skinning.tensors.parts import Parts, fixed_parts

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend
    from versors.rig.clip import Clip
    from versors.rig.skeleton import Skeleton
    from versors.skinning.skin import Skin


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


def deform(
    backend: Backend, owner: Any, skin: Skin, request: Request, on_host: Callable[[], object]
) -> tuple[Any, ...]:
    """`request` is checked, but for the values of its matrices."""
    leading, amounts = tuple(request.world.shape[:-3]), request.morph_weights
    if amounts is not None:
        leading = backend.broadcast_shapes(matrices=leading, morph_weights=amounts.shape[:-1])
        amounts = backend.broadcast_to(amounts, (*leading, skin.morph_count))
    palette, flags = _palette(backend, owner, skin, request, leading, on_host)
    parts, poses = Parts(*backend.prepared(skin, _slots_first)), math.prod(leading)
    outputs, attributes = {}, []
    for name in request.attributes:
        rest = getattr(parts, name)
        outputs[name] = backend.empty((*leading, *rest.shape), skin.dtype)
        attributes += [rest, getattr(parts, f"morph_{name}"), outputs[name]]
    shares = None if request.mix is None else backend.broadcast_to(request.mix, (len(skin),))
    launch(
        backend,
        skinning.deform,
        -(-poses // skinning.POSES_PER_THREAD) * warps_for(len(skin)),
        *(poses, len(skin), len(parts.joints), palette.shape[1], skin.morph_count),
        *(parts.joints, parts.weights, palette, flags, shares, amounts, *attributes),
        method=request.method if shares is None else "mix",
        names=tuple(outputs),
    )
    return tuple(map(outputs.get, ATTRIBUTES))


def _palette(
    backend: Backend,
    owner: Any,
    skin: Skin,
    request: Request,
    leading: tuple[int, ...],
    on_host: Callable[[], object],
) -> tuple[Any, Any]:
    nodes, inverse_binds = backend.prepared(owner, _binding, len(skin._used))
    poses, shape = math.prod(leading), (*leading, *request.world.shape[-3:])
    palette = backend.empty((poses, len(nodes), skinning.ROW), skin.dtype)
    flags = backend.flags(skinning.FIRST_POSE + poses)

    def fill(unscaled: Any) -> None:
        launch(
            backend,
            skinning.fill_palette,
            warps_for(poses * len(nodes)),
            *(poses * len(nodes), len(nodes), shape[-3], nodes, inverse_binds),
            *(backend.broadcast_to(request.world, shape), unscaled, palette, flags),
            rotations=request.method == "dqs",
        )

    fill(None)
    found = flags[: skinning.FIRST_POSE].tolist()  # waits for the joints, but not for the vertices
    if found[skinning.BAD_MATRIX]:
        backend.refuse(on_host)
    if found[skinning.HAS_COLLAPSED] and request.unscaled is not None:
        unscaled = backend.floats(evaluated(request.unscaled), "", (...,), skin.dtype)
        fill(backend.broadcast_to(unscaled, shape))
    return palette, flags


def _binding(owner: Any, count: int) -> tuple[Any, ...]:
    return tuple(part[:count] for part in owner._binding)


def _slots_first(skin: Skin) -> Parts:
    """With the joints numbered as in the binding. Adjacent threads read adjacent weights."""
    parts, numbers = fixed_parts(skin), np.zeros(skin.joint_count + 1, np.int32)
    numbers[skin._used] = np.arange(len(skin._used))
    padding = (0, max(skinning.HELD - parts.joints.shape[1], 0)), (0, 0)
    joints, weights = (np.pad(x.T, padding) for x in (numbers[parts.joints], parts.weights))
    return parts._replace(joints=joints, weights=weights)
