"""The point on its own bones that each vertex turns about, in natural skinning.

It depends on nothing but the vertex and its own joints, so meshes agree along their seams.
"""

from typing import Any, NamedTuple

import numpy as np

from versors.arrays import Floats, Integers

_TINY = 1e-18  # its inverse square, which a gradient holds, fits float32
_FULL_LEAD = 0.25
_CHUNK = 2**16  # segments at a time, which bounds the temporary arrays


class Bones(NamedTuple):
    """The segments of each joint, in the mesh's bind space.

    A last joint has no child to end at, so the bone that leads to it is laid down once more. Which
    way that points is known from the rest pose, and better from the leading joint's bind pose. But
    another mesh may lack that joint, so a vertex goes by it only if it has weight there.
    """

    origins: Any  # (joints, 3)
    spans: Any  # (joints, most, 3) from the origin to each end, then zeros
    counts: Any  # (joints,) how many ends; one or more
    nodes: Any  # (joints,) a number that joints with the same bones share
    leaders: Any  # (joints,) that number for the joint that leads to a last joint, or else -1
    corrections: Any  # (joints, 3) a last joint's span by the bind pose, less that by the rest pose


def find_centres(bones: Bones, positions: Floats, joints: Integers, weights: Floats) -> Floats:
    """(vertices, 3) in float64. The work grows with the segments that vertices have weight on."""
    weights = np.maximum(weights, 0, dtype=np.float64)
    joints = np.where(weights > 0, joints, 0)
    leads = _leads(np, bones, joints, weights)
    counts = np.where(weights > 0, bones.counts[joints], 0)
    towards = np.zeros((*weights.shape, 3))
    for count in np.flatnonzero(np.bincount(counts[counts > 0])).tolist():
        pairs = np.argwhere(counts == count)
        trimmed = bones._replace(spans=bones.spans[:, :count])
        for part in np.array_split(pairs, 1 + len(pairs) * count // _CHUNK):
            where = part[:, 0], part[:, 1]
            towards[where] = _towards(np, trimmed, positions[where[0]], joints[where], leads[where])
    return positions + _mean(np, towards, weights)  # type: ignore[no-any-return]


def differentiable_centres(xp: Any, bones: Bones, positions: Any, joints: Any, weights: Any) -> Any:
    """The same from tensors of the namespace `xp`, with no step that depends on their values."""
    leads = _leads(xp, bones, joints, weights)
    return positions + _mean(xp, _towards(xp, bones, positions[:, None], joints, leads), weights)


def _leads(xp: Any, bones: Bones, joints: Any, weights: Any) -> Any:
    """(vertices, influences) from 0 to 1: how far each influence goes by its leading joint."""
    nodes, leaders = bones.nodes[joints], bones.leaders[joints]
    on_leader = on_others = xp.zeros_like(weights)
    for slot in range(joints.shape[1]):
        node, weight = nodes[:, slot : slot + 1], weights[:, slot : slot + 1]
        on_leader = on_leader + xp.where(node == leaders, weight, 0.0)
        on_others = on_others + xp.where(node != nodes, weight, 0.0)
    full = _FULL_LEAD * on_others
    fading = on_leader < full
    return xp.where(fading, on_leader / xp.where(fading, full, 1.0), _ones_where(xp, on_leader))


def _ones_where(xp: Any, amounts: Any) -> Any:
    return xp.where(amounts > 0, xp.ones_like(amounts), 0.0)


def _towards(xp: Any, bones: Bones, positions: Any, joints: Any, leads: Any) -> Any:
    """From each position to the nearest place on its joint's segments. Between two branches that
    passes smoothly from one to the other, since a jump would crease the skin."""
    offsets = (positions - bones.origins[joints])[..., None, :]
    spans = bones.spans[joints] + (leads[..., None] * bones.corrections[joints])[..., None, :]
    lengths = xp.sum(spans * spans, axis=-1)
    along = xp.clip(xp.sum(offsets * spans, axis=-1) / (lengths + _TINY), 0.0, 1.0)
    ends = xp.cumulative_sum(xp.ones_like(lengths), axis=-1) <= bones.counts[joints][..., None]
    shares = xp.where(ends, xp.ones_like(lengths), 0.0)
    return _mean(xp, along[..., None] * spans - offsets, shares, power=4)


def _mean(xp: Any, offsets: Any, weights: Any, power: int = 6) -> Any:
    """The mean of `offsets` (..., n, 3), weighted also by their lengths to the power `-power`.
    Nearer bones count for more, which keeps a wide blend from bulging. Zero for no weight."""
    squares = xp.sum(offsets * offsets, axis=-1) + _TINY
    furthest = xp.max(squares, axis=-1, keepdims=True)
    nearest = xp.min(xp.where(weights > 0, squares, furthest), axis=-1, keepdims=True)
    # Only a bone with no weight can be nearer than the nearest, and its pull must not overflow.
    pulls = weights * xp.clip(nearest / squares, 0.0, 1e4) ** (power // 2)
    total = xp.sum(pulls, axis=-1, keepdims=True)
    return xp.sum(pulls[..., None] * offsets, axis=-2) / xp.where(total > 0, total, 1.0)
