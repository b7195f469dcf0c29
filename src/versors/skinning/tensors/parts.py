"""The arrays of a skin as tensors: fixed ones, and live ones that are being learned or traced."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from versors import checks
from versors.errors import InvalidInputError
from versors.skinning.centres import Bones, differentiable_centres
from versors.skinning.cpu.packing import by_weight
from versors.skinning.geometry import BoundGeometry, Geometry
from versors.skinning.parts import LEAST_WEIGHT, Parts, label, require_weights

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend


def require_usable(backend: Backend, geometry: Geometry, live: Parts) -> None:
    """Raise if a live tensor has changed its shape, or would be trained on stale values."""
    for name, value in live._asdict().items():
        if value is not None:
            backend.checked(value, label(name), getattr(geometry.parts, name).shape)
    if backend.needs_gradient and not backend.traced:
        for name, parameter, version in geometry.parameters_behind:
            if parameter._version != version:
                raise InvalidInputError(
                    f"{label(name)} was computed from a tensor that has changed since: give Skin "
                    "a function that computes it, such as `lambda: logits.softmax(1)`"
                )


def fixed_parts(geometry: Geometry) -> Parts:
    """With each vertex's joints heaviest first, and -1 for the joint that never moves."""
    joints, weights = by_weight(geometry.parts.joints, geometry.parts.weights)
    slots = int((weights > 0).sum(axis=1).max(initial=1))
    return geometry.parts._replace(
        joints=joints[:, :slots], weights=weights[:, :slots].astype(geometry.dtype)
    )


def current_parts(backend: Backend, geometry: Geometry, live: Parts) -> Parts:
    """`fixed_parts` as tensors, with any live arrays but the influences in their place."""
    parts = backend.prepared(geometry, fixed_parts)
    found = dict(zip(Parts._fields, parts, strict=True))
    for name, value in live._replace(joints=None, weights=None)._asdict().items():
        if value is not None:
            value = backend.cast(value, geometry.dtype)
            check = checks.finite_floats, value, label(name), (...,)
            found[name] = backend.where_valid(backend.xp.isfinite(value), value, *check)
    return Parts(**found)


def _given_influences(geometry: Geometry) -> tuple[Any, Any]:
    return geometry.parts.joints.astype(np.int64), geometry.parts.weights.clip(0).astype(
        geometry.dtype
    )


def live_influences(
    backend: Backend, geometry: Geometry, live: Parts, count: int
) -> tuple[Any, Any, Any]:
    """What `packing.by_weight` does, but every slot stays, so that each weight has a gradient."""
    xp, (joints, weights) = backend.xp, backend.prepared(geometry, _given_influences)
    joints = joints if live.joints is None else backend.cast(live.joints, np.dtype(np.int64))
    weights = weights if live.weights is None else backend.cast(live.weights, geometry.dtype)
    known = (joints >= 0) & (joints < count)
    valid = (weights >= LEAST_WEIGHT) & (weights < math.inf) & (known | (weights <= 0))
    weights = backend.where_valid(valid, weights, _refuse_weights, valid, weights)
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
    checks.finite_floats(weights, "weights", (...,))
    require_weights(weights)
    checks.require(valid, weights, "weights", "zero for a joint that has no matrix")


def fixed_centres(bound: BoundGeometry) -> tuple[Any]:
    return (bound.centres(),)


def current_centres(backend: Backend, bound: BoundGeometry, parts: Parts) -> Any:
    """`parts` are the current ones. Centres that are found from live arrays pass gradients on."""
    if parts.centres is not None:
        return parts.centres
    if not bound.has_live_centres:
        return backend.prepared(bound, fixed_centres)[0]
    *bones, joints, weights = backend.prepared(bound, _centre_sources)
    if joints is None:
        joints, weights = parts.joints, parts.weights
    xp = backend.xp
    return differentiable_centres(
        xp, Bones(*bones), parts.positions, xp.where(joints < 0, 0, joints), weights
    )


def _centre_sources(bound: BoundGeometry) -> tuple[Any, ...]:
    original = by_weight(*bound.original_weights) if bound.original_weights else (None, None)
    return tuple(
        x.astype(bound.geometry.dtype) if x is not None and x.dtype.kind == "f" else x
        for x in (*(bound.bones or ()), *original)
    )
