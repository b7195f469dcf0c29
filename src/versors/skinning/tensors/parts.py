"""The arrays of a skin as tensors: fixed ones, and live ones that are being learned or traced."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from versors import arrays, checks
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.skinning.cpu.packing import LEAST_WEIGHT, by_weight

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend
    from versors.skinning.skin import Skin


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


def separate(given: Parts) -> tuple[Parts, Parts | None]:
    """NumPy arrays to prepare a skin from, and any tensors, or functions that give them, which it
    must read anew at each call."""
    fixed, live = [], []
    for name, source in given._asdict().items():
        value = source() if callable(source) else source
        backend = tensors.backend_of(value) if tensors.among(value) else None
        if callable(source) and (backend is None or name == "joints"):
            raise InvalidInputError(
                f"{label(name)} may be a function only if that gives a tensor of real numbers to "
                f"learn, got {type(value).__name__}"
            )
        is_live = getattr(value, "requires_grad", False) or (backend is not None and backend.traced)
        live.append(source if is_live or callable(source) else None)
        if backend and backend.traced:  # only the shape and type are known
            is_index = name == "joints" and "int" in str(value.dtype)
            fixed.append(np.zeros(value.shape, int if is_index else backend.precision_of(value)))
        else:
            fixed.append(backend.to_numpy(value) if backend else value)
    return Parts(*fixed), Parts(*live) if any(x is not None for x in live) else None


def label(name: str) -> str:
    """The argument of `Skin` that holds this one of `Parts`."""
    return name.replace("morph_", "morphs.")


def present_value(skin: Skin, name: str) -> Any:
    """One of the skin's `Parts` as it stands, in a read-only NumPy array."""
    first, source = getattr(skin._first, name), getattr(skin._live, name, None)
    value = source() if callable(source) else source
    if value is None or (backend := tensors.backend_of(value)).traced:
        return first
    found = checks.finite_floats(backend.to_numpy(value), label(name), first.shape, first.dtype)
    if name == "weights":
        checks.require(found >= LEAST_WEIGHT, found, name, "zero or more")
    return arrays.frozen(found)


def parameters_behind(live: Parts) -> list[tuple[str, Any, int]]:
    """For each PyTorch tensor that was computed from others: its name, each of those, and the
    count of in-place changes that it has had so far."""
    return [
        (name, leaf, leaf._version)
        for name, value in live._asdict().items()
        if getattr(value, "grad_fn", None) and not tensors.backend_of(value).traced
        if value._base is None or not value._base.is_leaf  # a view follows its parameter
        for leaf in _leaves(value.grad_fn)
    ]


def _leaves(last: Any) -> Iterator[Any]:
    waiting, seen = [last], {None, last}
    while waiting:
        step = waiting.pop()
        if type(step).__name__ == "AccumulateGrad":
            yield step.variable
        earlier = {before for before, _ in step.next_functions} - seen
        seen |= earlier
        waiting += earlier


def require_usable(backend: Backend, skin: Skin, live: Parts) -> None:
    """Raise if a live tensor has changed its shape, or would be trained on stale values."""
    for name, value in live._asdict().items():
        if value is not None:
            backend.checked(value, label(name), getattr(skin._first, name).shape)
    if backend.needs_gradient and not backend.traced:
        for name, parameter, version in skin._parameters_behind:
            if parameter._version != version:
                raise InvalidInputError(
                    f"{label(name)} was computed from a tensor that has changed since: give Skin "
                    "a function that computes it, such as `lambda: logits.softmax(1)`"
                )


def fixed_parts(skin: Skin) -> Parts:
    """With each vertex's joints heaviest first, and -1 for the joint that never moves."""
    joints, weights = by_weight(skin._first.joints, skin._first.weights)
    slots = int((weights > 0).sum(axis=1).max(initial=1))
    return skin._first._replace(
        joints=joints[:, :slots], weights=weights[:, :slots].astype(skin.dtype)
    )


def current_parts(backend: Backend, skin: Skin, live: Parts) -> Parts:
    """`fixed_parts` as tensors, with any live attributes and morph targets in their place."""
    parts = backend.prepared(skin, fixed_parts)
    found = dict(zip(Parts._fields, parts, strict=True))
    for name, value in live._replace(joints=None, weights=None)._asdict().items():
        if value is not None:
            value = backend.cast(value, skin.dtype)
            check = checks.finite_floats, value, label(name), (...,)
            found[name] = backend.where_valid(backend.xp.isfinite(value), value, *check)
    return Parts(**found)


def _given_influences(skin: Skin) -> tuple[Any, Any]:
    return skin._first.joints.astype(np.int64), skin._first.weights.clip(0).astype(skin.dtype)


def live_influences(backend: Backend, skin: Skin, live: Parts, count: int) -> tuple[Any, Any, Any]:
    """What `packing.by_weight` does, but every slot stays, so that each weight has a gradient."""
    xp, (joints, weights) = backend.xp, backend.prepared(skin, _given_influences)
    joints = joints if live.joints is None else backend.cast(live.joints, np.dtype(np.int64))
    weights = weights if live.weights is None else backend.cast(live.weights, skin.dtype)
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
    checks.require(weights >= LEAST_WEIGHT, weights, "weights", "zero or more")
    checks.require(valid, weights, "weights", "zero for a joint that has no matrix")
