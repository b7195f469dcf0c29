"""Serving a request on a GPU: the arrays that the CUDA kernels need, and their launch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from versors.engine.cuda.launch import launch
from versors.engine.cuda.warp import warps_for
from versors.engine.tensors.backend import Backend
from versors.skinning.cuda import kernel
from versors.skinning.geometry import BoundGeometry, Geometry
from versors.skinning.methods import NEED_CENTRES
from versors.skinning.parts import ATTRIBUTES, Parts
from versors.skinning.request import Request
from versors.skinning.tensors.parts import fixed_centres, fixed_parts


def deform(
    backend: Backend, bound: BoundGeometry, request: Request, on_host: Callable[[], object]
) -> tuple[Any, ...]:
    """`request` is checked, but for the values of its matrices, about which `on_host` raises."""
    geometry, leading, amounts = bound.geometry, request.world.shape[:-3], request.morph_weights
    if amounts is not None:
        leading = backend.broadcast_shapes(matrices=leading, morph_weights=amounts.shape[:-1])
        amounts = backend.broadcast_to(amounts, (*leading, geometry.morph_count))
    palette, flags = _palette(backend, bound, request, tuple(leading), on_host)
    parts, poses = Parts(*backend.prepared(geometry, _slots_first)), math.prod(leading)
    outputs, attributes = {}, []
    for name in request.attributes(geometry):
        rest = getattr(parts, name)
        outputs[name] = backend.empty((*leading, *rest.shape), geometry.dtype)
        attributes += [rest, getattr(parts, f"morph_{name}"), outputs[name]]
    own = None if request.mix is None else backend.broadcast_to(request.mix, (geometry.count,))
    if request.method in NEED_CENTRES:
        (own,) = backend.prepared(bound, fixed_centres)
    launch(
        backend,
        kernel.deform,
        -(-poses // kernel.POSES_PER_THREAD) * warps_for(geometry.count),
        *(poses, geometry.count, len(parts.joints), palette.shape[1], geometry.morph_count),
        *(parts.joints, parts.weights, palette, flags, own, amounts, *attributes),
        method=request.method,
        names=tuple(outputs),
    )
    return tuple(map(outputs.get, ATTRIBUTES))


def _palette(
    backend: Backend,
    bound: BoundGeometry,
    request: Request,
    leading: tuple[int, ...],
    on_host: Callable[[], object],
) -> tuple[Any, Any]:
    nodes, inverse_binds = backend.prepared(bound, BoundGeometry.binding)
    poses, shape = math.prod(leading), (*leading, *request.world.shape[-3:])
    palette = backend.empty((poses, len(nodes), kernel.ROW), bound.geometry.dtype)
    flags = backend.flags(kernel.FIRST_POSE + poses)

    def fill(unscaled: Any) -> None:
        launch(
            backend,
            kernel.fill_palette,
            warps_for(poses * len(nodes)),
            *(poses * len(nodes), len(nodes), shape[-3], nodes, inverse_binds),
            *(backend.broadcast_to(request.world, shape), unscaled, palette, flags),
            method=request.method,
        )

    fill(None)
    found = flags[: kernel.FIRST_POSE].tolist()  # waits for the joints, but not for the vertices
    if found[kernel.BAD_MATRIX]:
        backend.refuse(on_host)
    if found[kernel.HAS_COLLAPSED] and request.unscaled is not None:
        unscaled = backend.floats(request.unscaled_world(), "", (...,), bound.geometry.dtype)
        fill(backend.broadcast_to(unscaled, shape))
    return palette, flags


def _slots_first(geometry: Geometry) -> Parts:
    """With the joints numbered as in the binding. Adjacent threads read adjacent weights."""
    parts, numbers = fixed_parts(geometry), np.zeros(geometry.joint_count + 1, np.int32)
    numbers[geometry.used] = np.arange(len(geometry.used))
    padding = (0, max(kernel.HELD - parts.joints.shape[1], 0)), (0, 0)
    joints, weights = (np.pad(x.T, padding) for x in (numbers[parts.joints], parts.weights))
    return parts._replace(joints=joints, weights=weights, centres=None)
