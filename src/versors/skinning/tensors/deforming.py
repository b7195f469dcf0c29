"""Serving a request on tensors, step by step, so that the library sees each operation.

Where a value is bad, `on_host` runs the same request on the CPU, which says what is wrong.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from versors.engine.kinds import MATRIX
from versors.engine.rowwise import Rowwise
from versors.formulas import accept, transforms
from versors.skinning.geometry import BoundGeometry, Geometry
from versors.skinning.methods import METHODS, NEED_CENTRES
from versors.skinning.parts import ATTRIBUTES, Parts
from versors.skinning.request import Request, chosen_method, require_mix_shape
from versors.skinning.tensors.blending import Blend, normalize_or
from versors.skinning.tensors.parts import (
    current_centres,
    current_parts,
    live_influences,
    require_usable,
)

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend

_compose = Rowwise(transforms.compose, (4, 4), outer=MATRIX, inner=MATRIX)


def checked(
    backend: Backend, bound: BoundGeometry, request: Request, on_host: Callable[[], object]
) -> Request:
    """The request with tensors of the geometry's type, and with its entry of `METHODS`."""
    geometry, mix, weights = bound.geometry, request.mix, request.morph_weights
    world, method = _checked_world(backend, bound, request.world), chosen_method(bound, request)
    if mix is not None:
        mix = backend.floats(mix, "mix", (...,), geometry.dtype)
        require_mix_shape(geometry, tuple(mix.shape))
        mix = backend.where_valid((mix >= 0) & (mix <= 1), mix, on_host)
    if weights is not None:
        shape = ..., geometry.morph_count
        weights = backend.floats(weights, "morph_weights", shape, geometry.dtype)
        backend.broadcast_shapes(matrices=world.shape[:-3], morph_weights=weights.shape[:-1])
        weights = backend.where_valid(backend.xp.isfinite(weights), weights, on_host)
    return request._replace(world=world, method=method, mix=mix, morph_weights=weights)


def deform(
    backend: Backend,
    bound: BoundGeometry,
    request: Request,
    live: Parts,
    on_host: Callable[[], object],
) -> tuple[Any, ...]:
    """Positions, normals and tangents for a `checked` request."""
    xp, geometry = backend.xp, bound.geometry
    require_usable(backend, geometry, live)
    parts = current_parts(backend, geometry, live)
    matrices, usable = _usable_matrices(backend, bound, request.world)
    still, ranks = matrices.shape[-3] - 1, parts.weights
    if live.joints is not None or live.weights is not None:
        joints, weights, ranks = live_influences(backend, geometry, live, still)
        parts = parts._replace(joints=joints, weights=weights)
    joints = xp.where(parts.joints < 0, still, parts.joints)
    valid = xp.all(usable[..., joints] | (parts.weights == 0), axis=-1)
    backend.require(valid, on_host)

    def unscaled() -> Any:
        world = backend.floats(request.unscaled_world(), "", (...,), geometry.dtype)
        return _usable_matrices(backend, bound, world)[0]

    influences = joints, parts.weights, ranks
    blend = Blend(backend, matrices, influences, None if request.unscaled is None else unscaled)
    own_input = None if request.mix is None else request.mix[..., None]
    if request.method in NEED_CENTRES:
        own_input = current_centres(backend, bound, parts)
    results = {}
    for name in request.attributes(geometry):
        rest = getattr(parts, name)
        value = _morphed(xp, rest[:, :3], getattr(parts, f"morph_{name}"), request.morph_weights)
        value = METHODS[request.method].on_tensors(blend, name, value, own_input)
        if name != "positions":
            value = normalize_or("nan", value, rest[:, :3])
        if name == "tangents":
            sign = xp.broadcast_to(rest[:, 3] * blend.handedness(), value.shape[:-1])
            value = xp.concat([value, sign[..., None]], axis=-1)
        results[name] = xp.where(valid[..., None], value, math.nan) if backend.traced else value
    return tuple(map(results.get, ATTRIBUTES))


def joint_matrices(backend: Backend, bound: BoundGeometry, world: Any) -> Any:
    nodes, inverse_bind = backend.prepared(bound, BoundGeometry.joints)
    return _compose("nan", _checked_world(backend, bound, world)[..., nodes, :, :], inverse_bind)


def _checked_world(backend: Backend, bound: BoundGeometry, world: Any) -> Any:
    world = backend.floats(world, bound.argument, (..., "joints", 4, 4), bound.geometry.dtype)
    bound.require_nodes(tuple(world.shape))
    return world


def _morphed(xp: Any, rest: Any, deltas: Any, weights: Any) -> Any:
    if weights is None:
        return rest
    rest = xp.broadcast_to(rest, (*weights.shape[:-1], *rest.shape))
    return rest if deltas is None else rest + xp.tensordot(weights, deltas, axes=1)


def _usable_matrices(backend: Backend, bound: BoundGeometry, world: Any) -> tuple[Any, Any]:
    """Identities in place of bad ones, and as one more joint; and which were not bad."""
    xp, (identity,) = backend.xp, backend.prepared(bound.geometry, _identity)
    upright = xp.all(xp.abs(world[..., 3, :3]) < accept.LAST_ROW_TOLERANCE, axis=-1)
    usable = upright & xp.all(xp.isfinite(world), axis=(-2, -1))
    matrices = xp.where(usable[..., None, None], world, identity)
    if bound.nodes is not None:
        matrices = joint_matrices(backend, bound, matrices)
        usable = usable[..., backend.prepared(bound, BoundGeometry.joints)[0]]
    still = xp.broadcast_to(identity, (*matrices.shape[:-3], 1, 4, 4))
    usable = xp.concat([usable, xp.ones_like(usable[..., :1])], axis=-1)
    return xp.concat([matrices, still], axis=-3), usable


def _identity(geometry: Geometry) -> tuple[Any]:
    return (np.eye(4, dtype=geometry.dtype),)
