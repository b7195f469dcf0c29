"""`Skin.deform` and `Mesh.deform` on tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from versors.formulas import accept, vector
from versors.rig import tensor_pose
from versors.rig.deforming import ATTRIBUTES, deform_arrays
from versors.rig.skin_parts import Parts, current_parts, live_influences, require_usable
from versors.rig.tensor_blend import Blend, normalize_or

if TYPE_CHECKING:
    from versors.kernels.tensors.home import Home
    from versors.rig.mesh import Mesh
    from versors.rig.skin import Skin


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


def deform(home: Home, owner: Skin | Mesh, *values: Any) -> tuple[Any, ...]:
    """`values` are a `Request`, then any live `Parts`. Gives positions, normals and tangents."""
    count = len(Request._fields)
    request, live = Request(*values[:count]), Parts(*values[count:])
    skin: Skin = getattr(owner, "skin", owner)  # type: ignore[arg-type]
    on_host = partial(_on_host, home, owner, request)
    if home.on_cpu and not home.tracked and not skin._live:
        return tuple(x if x is None else home.from_numpy(x) for x in on_host())
    request = _checked(home, owner, skin, request, on_host)
    if home.all_on_gpu and not skin._live:
        from versors.rig import on_cuda

        return on_cuda.deform(home, owner, skin, request, on_host)
    return _step_by_step(home, owner, skin, request, live, on_host)


def _on_host(home: Home, owner: Any, request: Request) -> tuple[Any, ...]:
    world, method, mix, weights, normals, tangents, unscaled = map(home.to_numpy, request)
    skin = getattr(owner, "skin", owner)
    spare = None if unscaled is None else lambda: home.to_numpy(evaluated(unscaled))
    result = deform_arrays(
        skin, owner._checked(world), owner, method, mix, weights, normals, tangents, None, spare
    )
    return result.positions, result.normals, result.tangents


def evaluated(value: Any) -> Any:
    return value() if callable(value) else value


def _checked(
    home: Home, owner: Any, skin: Skin, request: Request, on_host: Callable[[], object]
) -> Request:
    """The request with tensors of the mesh's type, and without the attributes that it lacks."""
    world, method, mix, weights, normals, tangents, unscaled = request
    world = home.floats(world, owner._ARGUMENT, (..., "joints", 4, 4), skin.dtype)
    owner._require_nodes(tuple(world.shape))
    skin._require_method(method, mix)
    if mix is not None:
        mix = home.floats(mix, "mix", (...,), skin.dtype)
        skin._require_mix_shape(tuple(mix.shape))
        mix = home.where_valid((mix >= 0) & (mix <= 1), mix, on_host)
    if weights is not None:
        weights = home.floats(weights, "morph_weights", (..., skin.morph_count), skin.dtype)
        home.broadcast_shapes(matrices=world.shape[:-3], morph_weights=weights.shape[:-1])
        weights = home.where_valid(home.xp.isfinite(weights), weights, on_host)
    normals, tangents = (
        normals and "normals" in skin._present,
        tangents and "tangents" in skin._present,
    )
    return Request(world, method, mix, weights, normals, tangents, unscaled)


def _step_by_step(
    home: Home, owner: Any, skin: Skin, request: Request, live: Parts, on_host: Callable[[], object]
) -> tuple[Any, ...]:
    require_usable(home, skin, live)
    xp, parts = home.xp, current_parts(home, skin, live)
    matrices, usable = _joint_matrices(home, owner, skin, request.world)
    influences = parts.joints, parts.weights, parts.weights
    if live.joints is not None or live.weights is not None:
        influences = live_influences(home, skin, live, matrices.shape[-3] - 1)
    joints = xp.where(influences[0] < 0, matrices.shape[-3] - 1, influences[0])
    valid = xp.all(usable[..., joints] | (influences[1] == 0), axis=-1)
    home.require(valid, on_host)

    def unscaled() -> Any:
        world = home.floats(evaluated(request.unscaled), "", (...,), skin.dtype)
        return _joint_matrices(home, owner, skin, world)[0]

    blend = Blend(
        home, matrices, (joints, *influences[1:]), None if request.unscaled is None else unscaled
    )
    results = {name: _attribute(xp, blend, name, parts, request) for name in request.attributes}
    if home.traced:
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


def joint_matrices(home: Home, mesh: Mesh, world: Any) -> Any:
    nodes, inverse_bind = home.prepared(mesh, _binding)
    world = home.floats(world, mesh._ARGUMENT, (..., "nodes", 4, 4), mesh.skin.dtype)
    mesh._require_nodes(tuple(world.shape))
    return tensor_pose.compose("nan", world[..., nodes, :, :], inverse_bind)


def _binding(mesh: Mesh) -> tuple[Any, Any]:
    return mesh.joint_nodes, mesh.inverse_bind


def _joint_matrices(home: Home, owner: Any, skin: Skin, world: Any) -> tuple[Any, Any]:
    """Identities in place of bad ones, and as one more joint; and which were not bad."""
    xp, (identity,) = home.xp, home.prepared(skin, _identity)
    upright = xp.all(xp.abs(world[..., 3, :3]) < accept.LAST_ROW_TOLERANCE, axis=-1)
    usable = upright & xp.all(xp.isfinite(world), axis=(-2, -1))
    matrices = xp.where(usable[..., None, None], world, identity)
    if owner is not skin:
        matrices = joint_matrices(home, owner, matrices)
        usable = usable[..., home.prepared(owner, _binding)[0]]
    still = xp.broadcast_to(identity, (*matrices.shape[:-3], 1, 4, 4))
    usable = xp.concat([usable, xp.ones_like(usable[..., :1])], axis=-1)
    return xp.concat([matrices, still], axis=-3), usable


def _identity(skin: Skin) -> tuple[Any]:
    return (np.eye(4, dtype=skin.dtype),)
