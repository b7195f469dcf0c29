"""The arrays of a skin as tensors: fixed ones, and live ones that are being learned or traced."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from versors import arrays
from versors.kernels import tensors
from versors.rig.packing import LEAST_WEIGHT, by_weight

if TYPE_CHECKING:
    from versors.kernels.tensors.home import Home
    from versors.rig.skin import Skin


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


def fixed_parts(skin: Skin) -> Parts:
    """With each vertex's joints heaviest first, and -1 for the joint that never moves."""
    joints, weights = by_weight(skin.joints, skin.weights)
    slots = int((weights > 0).sum(axis=1).max(initial=1))
    morphs: Any = skin.morphs[:3] if skin.morphs else (None,) * 3
    influences = {"joints": joints[:, :slots], "weights": weights[:, :slots].astype(skin.dtype)}
    return Parts(skin.positions, skin.normals, skin.tangents, *morphs)._replace(**influences)


def current_parts(home: Home, skin: Skin, live: Parts) -> Parts:
    """`fixed_parts` as tensors, with any live attributes and morph targets in their place."""
    parts = home.prepared(skin, fixed_parts)
    found = dict(zip(Parts._fields, parts, strict=True))
    for name, value in live._replace(joints=None, weights=None)._asdict().items():
        if value is not None:
            value = home.cast(value, skin.dtype)
            check = arrays.finite_floats, value, name.replace("morph_", "morphs."), (...,)
            found[name] = home.where_valid(home.xp.isfinite(value), value, *check)
    return Parts(**found)


def _given_influences(skin: Skin) -> tuple[Any, Any]:
    return skin.joints.astype(np.int64), skin.weights.clip(0).astype(skin.dtype)


def live_influences(home: Home, skin: Skin, live: Parts, count: int) -> tuple[Any, Any, Any]:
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
