"""`Skin.deform` and `Mesh.deform` on tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from versors import checks
from versors.formulas import accept, vector
from versors.rig.posing import tensors
from versors.skinning.cpu.deforming import ATTRIBUTES, deform_arrays
from versors.skinning.tensors.methods import Blend, normalize_or
from versors.skinning.tensors.parts import Parts, current_parts, live_influences, require_usable

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend
    from versors.rig.mesh import Mesh
    from versors.skinning.skin import Skin


class Request(NamedTuple):
    world: Any
    method: str
    mix: Any
    morph_weights: Any
    normals: bool
    tangents: bool
    unscaled: Any
    """None, or world transforms without scale, or a function that gives them."""

    @property
    def attributes(self) -> list[str]:
        return list(compress(ATTRIBUTES, (True, self.normals, self.tangents)))


def deform(backend: Backend, owner: Skin | Mesh, *values: Any) -> tuple[Any, ...]:
    """`values` are a `Request`, then any live `Parts`. Gives positions, normals and tangents."""
    count = len(Request._fields)
    request, live = Request(*values[:count]), Parts(*values[count:])
    skin: Skin = getattr(owner, "skin", owner)  # type: ignore[arg-type]
    on_host = partial(_on_host, backend, owner, request)
    if backend.on_cpu and not backend.tracked and not skin._live:
        return tuple(x if x is None else backend.from_numpy(x) for x in on_host())
    request = _checked(backend, owner, skin, request, on_host)
    if backend.all_on_gpu and not skin._live:
        from versors.rig.posing import cuda

        return cuda.deform(backend, owner, skin, request, on_host)
    return _step_by_step(backend, owner, skin, request, live, on_host)


def _on_host(backend: Backend, owner: Any, request: Request) -> tuple[Any, ...]:
    world, method, mix, weights, normals, tangents, unscaled = map(backend.to_numpy, request)
    skin = getattr(owner, "skin", owner)
    spare = None if unscaled is None else lambda: backend.to_numpy(evaluated(unscaled))
    result = deform_arrays(
        skin, owner._checked(world), owner, method, mix, weights, normals, tangents, None, spare
    )
    return result.positions, result.normals, result.tangents


def evaluated(value: Any) -> Any:
    return value() if callable(value) else value


def _checked(
    backend: Backend, owner: Any, skin: Skin, request: Request, on_host: Callable[[], object]
) -> Request:
    """The request with tensors of the mesh's type, and without the attributes that it lacks."""
    world, method, mix, weights, normals, tangents, unscaled = request
    world = backend.floats(world, owner._ARGUMENT, (..., "joints", 4, 4), skin.dtype)
    owner._require_nodes(tuple(world.shape))
    skin._require_method(method, mix)
    checks.one_of(method, "method", ("dqs", "lbs"))
    if mix is not None:
        mix = backend.floats(mix, "mix", (...,), skin.dtype)
        skin._require_mix_shape(tuple(mix.shape))
        mix = backend.where_valid((mix >= 0) & (mix <= 1), mix, on_host)
    if weights is not None:
        weights = backend.floats(weights, "morph_weights", (..., skin.morph_count), skin.dtype)
        backend.broadcast_shapes(matrices=world.shape[:-3], morph_weights=weights.shape[:-1])
        weights = backend.where_valid(backend.xp.isfinite(weights), weights, on_host)
    normals, tangents = (
        normals and "normals" in skin._present,
        tangents and "tangents" in skin._present,
    )
    return Request(world, method, mix, weights, normals, tangents, unscaled)


def _step_by_step(
    backend: Backend,
    owner: Any,
    skin: Skin,
    request: Request,
    live: Parts,
    on_host: Callable[[], object],
) -> tuple[Any, ...]:
    require_usable(backend, skin, live)
    xp, parts = backend.xp, current_parts(backend, skin, live)
    matrices, usable = _joint_matrices(backend, owner, skin, request.world)
    influences = parts.joints, parts.weights, parts.weights
    if live.joints is not None or live.weights is not None:
        influences = live_influences(backend, skin, live, matrices.shape[-3] - 1)
    joints = xp.where(influences[0] < 0, matrices.shape[-3] - 1, influences[0])
    valid = xp.all(usable[..., joints] | (influences[1] == 0), axis=-1)
    backend.require(valid, on_host)

    def unscaled() -> Any:
        world = backend.floats(evaluated(request.unscaled), "", (...,), skin.dtype)
        return _joint_matrices(backend, owner, skin, world)[0]

    blend = Blend(
        backend, matrices, (joints, *influences[1:]), None if request.unscaled is None else unscaled
    )
    results = {name: _attribute(xp, blend, name, parts, request) for name in request.attributes}
    if backend.traced:
        results = {name: xp.where(valid[..., None], x, math.nan) for name, x in results.items()}
    return tuple(map(results.get, ATTRIBUTES))


def _attribute(xp: Any, blend: Blend, name: str, parts: Parts, request: Request) -> Any:
    rest = getattr(parts, name)
    value, deltas, weights = rest[:, :3], getattr(parts, f"morph_{name}"), request.morph_weights
    if weights is not None:
        value = xp.broadcast_to(value, (*weights.shape[:-1], *value.shape))
        value = value if deltas is None else value + xp.tensordot(weights, deltas, axes=1)
    result = (blend.linear if request.method == "lbs" else blend.dual)(name, value)
    if request.mix is not None:
        (result,) = vector.lerp((blend.linear(name, value),), (result,), request.mix[..., None])
    if name != "positions":
        result = normalize_or("nan", result, rest[:, :3])
    if name == "tangents":
        sign = xp.broadcast_to(rest[:, 3] * blend.handedness(), result.shape[:-1])
        result = xp.concat([result, sign[..., None]], axis=-1)
    return result


def joint_matrices(backend: Backend, mesh: Mesh, world: Any) -> Any:
    nodes, inverse_bind = backend.prepared(mesh, _binding)
    world = backend.floats(world, mesh._ARGUMENT, (..., "nodes", 4, 4), mesh.skin.dtype)
    mesh._require_nodes(tuple(world.shape))
    return tensors.compose("nan", world[..., nodes, :, :], inverse_bind)


def _binding(mesh: Mesh) -> tuple[Any, Any]:
    return mesh.joint_nodes, mesh.inverse_bind


def _joint_matrices(backend: Backend, owner: Any, skin: Skin, world: Any) -> tuple[Any, Any]:
    """Identities in place of bad ones, and as one more joint; and which were not bad."""
    xp, (identity,) = backend.xp, backend.prepared(skin, _identity)
    upright = xp.all(xp.abs(world[..., 3, :3]) < accept.LAST_ROW_TOLERANCE, axis=-1)
    usable = upright & xp.all(xp.isfinite(world), axis=(-2, -1))
    matrices = xp.where(usable[..., None, None], world, identity)
    if owner is not skin:
        matrices = joint_matrices(backend, owner, matrices)
        usable = usable[..., backend.prepared(owner, _binding)[0]]
    still = xp.broadcast_to(identity, (*matrices.shape[:-3], 1, 4, 4))
    usable = xp.concat([usable, xp.ones_like(usable[..., :1])], axis=-1)
    return xp.concat([matrices, still], axis=-3), usable


def _identity(skin: Skin) -> tuple[Any]:
    return (np.eye(4, dtype=skin.dtype),)
