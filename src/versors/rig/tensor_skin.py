"""`Skin.deform` and `Mesh.deform` on tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from versors import arrays
from versors.formulas import accept, vector
from versors.kernels import tensors
from versors.rig import tensor_pose
from versors.rig.packing import LEAST_WEIGHT, by_weight
from versors.rig.tensor_blend import Blend, normalize_or

if TYPE_CHECKING:
    from versors.kernels.tensors.home import Home
    from versors.rig.mesh import Mesh
    from versors.rig.skin import Skin

ATTRIBUTES = ("positions", "normals", "tangents")


class Parts(NamedTuple):
    """The arrays of a skin."""

    positions: Any = None
    normals: Any = None
    tangents: Any = None
    morph_positions: Any = None
    morph_normals: Any = None
    morph_tangents: Any = None
    joints: Any = None
    weights: Any = None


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
        return [
            x for x, on in zip(ATTRIBUTES, (True, self.normals, self.tangents), strict=True) if on
        ]


def separate(given: Parts) -> tuple[Parts, Parts | None]:
    """NumPy arrays to prepare a skin from, and any tensors that it must read anew at each call."""
    fixed, live = [], []
    for name, value in given._asdict().items():
        home = tensors.home_of(value) if tensors.among(value) else None
        is_live = getattr(value, "requires_grad", False) or (home is not None and home.traced)
        live.append(value if is_live else None)
        if home and home.traced:  # only the shape and type are known
            is_index = name == "joints" and "int" in str(value.dtype)
            fixed.append(np.zeros(value.shape, int if is_index else home.precision_of(value)))
        else:
            fixed.append(home.to_numpy(value) if home else value)
    return Parts(*fixed), Parts(*live) if tensors.among(*live) else None


def deform(home: Home, owner: Skin | Mesh, *values: Any) -> tuple[Any, ...]:
    """`values` are a `Request`, then any live `Parts`. Gives positions, normals and tangents."""
    request, live = Request(*values[:7]), Parts(*values[7:])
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
    result = skin._deform(
        owner._checked(world), owner._binding, method, mix, weights, normals, tangents, None, spare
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
    normals, tangents = normals and skin.normals is not None, tangents and skin.tangents is not None
    return Request(world, method, mix, weights, normals, tangents, unscaled)


def _step_by_step(
    home: Home, owner: Any, skin: Skin, request: Request, live: Parts, on_host: Callable[[], object]
) -> tuple[Any, ...]:
    xp, parts = home.xp, Parts(*home.prepared(skin, fixed_parts))
    for name, value in live._asdict().items():
        if value is not None and name not in ("joints", "weights"):
            value = home.cast(value, skin.dtype)
            check = partial(arrays.finite_floats, name=name.replace("_", "s."), shape=(...,))
            parts = parts._replace(
                **{name: home.where_valid(xp.isfinite(value), value, check, value)}
            )

    matrices, usable = _joint_matrices(home, owner, skin, request.world)
    influences = parts.joints, parts.weights, parts.weights
    if live.joints is not None or live.weights is not None:
        influences = _live_influences(home, skin, live, matrices.shape[-3] - 1)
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


def fixed_parts(skin: Skin) -> Parts:
    """With each vertex's joints heaviest first, and -1 for the joint that never moves."""
    joints, weights = by_weight(skin.joints, skin.weights)
    slots = int((weights > 0).sum(axis=1).max(initial=1))
    morphs: Any = skin.morphs[:3] if skin.morphs else (None,) * 3
    influences = {"joints": joints[:, :slots], "weights": weights[:, :slots].astype(skin.dtype)}
    return Parts(skin.positions, skin.normals, skin.tangents, *morphs)._replace(**influences)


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


def _given_influences(skin: Skin) -> tuple[Any, Any]:
    return skin.joints.astype(np.int64), skin.weights.clip(0).astype(skin.dtype)


def _live_influences(home: Home, skin: Skin, live: Parts, count: int) -> tuple[Any, Any, Any]:
    """What `packing.by_weight` does, but every slot stays, so that each weight has a gradient."""
    xp, (joints, weights) = home.xp, home.prepared(skin, _given_influences)
    joints = joints if live.joints is None else home.cast(live.joints, np.dtype(np.int64))
    weights = weights if live.weights is None else home.cast(live.weights, skin.dtype)
    known = (joints >= 0) & (joints < count)
    valid = (weights >= LEAST_WEIGHT) & (weights < math.inf) & (known | (weights <= 0))
    weights = home.where_valid(valid, weights, _refuse_weights, valid, weights)
    joints = xp.where(known, joints, -1)
    ranks = sum(
        xp.where(joints == joints[:, k : k + 1], weights[:, k : k + 1], 0.0)
        for k in range(joints.shape[1])
    )
    heaviest = xp.max(ranks, axis=-1, keepdims=True)
    loose = heaviest <= 0
    relative = xp.where(loose, 1.0, weights / xp.where(loose, 1.0, heaviest))
    return xp.where(loose, -1, joints), relative, xp.where(loose, 1.0, ranks)


def _refuse_weights(valid: Any, weights: Any) -> None:
    arrays.finite_floats(weights, "weights", (...,))
    arrays.require(weights >= LEAST_WEIGHT, weights, "weights", "zero or more")
    arrays.require(valid, weights, "weights", "zero for a joint that has no matrix")
