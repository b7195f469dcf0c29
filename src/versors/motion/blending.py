"""Mixing poses: by weight, by joint, and as layers that add."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.kernels import threads
from versors.kernels.mixing import mix
from versors.motion.frames import generations, local_parts, node_index
from versors.rig.pose import Pose
from versors.rig.skeleton import Skeleton

_NUMBER_NS = 0.05


class _Blended(Pose):
    """It is often only the input of another blend, so `world` waits until it is asked for."""

    def __init__(self, skeleton: Skeleton, parts: Sequence[Floats], weights: dict[int, Floats]):
        self.skeleton, self.morph_weights = skeleton, weights
        self.translations, self.rotations, self.scales = parts

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rotations.shape[:-2]

    @cached_property
    def world(self) -> Floats:  # type: ignore[override]
        return self.skeleton.pose(*local_parts(self)).world


def mask(skeleton: Skeleton, *nodes: str | int) -> Floats:
    """(nodes,) 1 for these nodes and all below them, and 0 for the rest."""
    weights = np.zeros(len(arrays.instance(skeleton, "skeleton", Skeleton)))
    weights[[node_index(skeleton, node, "nodes") for node in nodes]] = 1
    for generation in list(generations(skeleton))[1:]:
        weights[generation] = np.maximum(weights[generation], weights[skeleton.parents[generation]])
    return weights


def blend(
    poses: Sequence[Pose], weights: ArrayLike | None = None, *, masks: ArrayLike | None = None
) -> Pose:
    """The weighted mean of poses of one skeleton, node by node. Leading axes broadcast.

    Rotations are summed the short way from the heaviest and normalised, as engines do.

    Args:
        weights: (..., len(poses)), divided by their sum. Equal by default.
        masks: (len(poses), nodes) factors of each pose's weight. A node with none stays at rest.
    """
    poses = arrays.instances(poses, "poses", Pose)
    skeleton = _common_skeleton(poses)
    count, nodes, dtype = len(poses), len(skeleton), skeleton.dtype
    shares = arrays.as_weights(weights, (count,))
    leading = arrays.broadcast_shapes(
        weights=shares.shape[:-1], **{f"poses[{k}]": pose.shape for k, pose in enumerate(poses)}
    )
    factors = (
        np.ones((count, nodes), dtype)
        if masks is None
        else _as_mask(masks, "masks", (count, nodes))
    )
    rows, results = math.prod(leading), []
    table = arrays.as_items(shares.astype(dtype), leading, 1)
    for rest, *layers in zip(local_parts(skeleton), *map(local_parts, poses), strict=True):
        size = rest.shape[1]
        out = arrays.output(None, "", (*leading, nodes, size), dtype)
        if out.size:
            flat = [
                arrays.as_items(layer, leading, 2).reshape(-1, nodes * size) for layer in layers
            ]
            spread = factors if masks is None else np.repeat(factors, size, axis=1).astype(dtype)
            rest = quat.normalize(rest) if size == 4 and masks is not None else rest
            kernel = mix(dtype, count=count, turns=size == 4, masked=masks is not None)
            arguments = out.reshape(rows, -1), rest.ravel(), table, spread, *flat
            threads.run(kernel, rows, _NUMBER_NS * count * nodes * size, 0, arguments)
        out.flags.writeable = False
        results.append(out)

    morphs = {}
    for node in _morphed_nodes(poses, leading):
        own = shares * factors[:, node]
        total = sum(
            own[..., k, None] * pose.morph_weights.get(node, 0) for k, pose in enumerate(poses)
        )
        morphs[node] = total / np.maximum(own.sum(axis=-1, keepdims=True), 1e-300)
    return _Blended(skeleton, results, morphs)


def add_layer(
    base: Pose,
    layer: Pose,
    reference: Pose,
    weight: ArrayLike = 1.0,
    *,
    mask: ArrayLike | None = None,
) -> Pose:
    """`base`, changed as `layer` differs from `reference`: each node in its own frame.

    `weight` (...) and `mask` (nodes,) scale the change.
    """
    poses = {"base": base, "layer": layer, "reference": reference}
    skeleton = _common_skeleton([arrays.instance(pose, name, Pose) for name, pose in poses.items()])
    share = arrays.finite_floats(weight, "weight", (...,))
    shapes = {name: pose.shape for name, pose in poses.items()}
    _morphed_nodes(list(poses.values()), arrays.broadcast_shapes(weight=share.shape, **shapes))
    factors = np.ones(len(skeleton)) if mask is None else _as_mask(mask, "mask", (len(skeleton),))
    each = (share[..., None] * factors)[..., None].astype(skeleton.dtype)
    turn = quat.to_rotvec(quat.relative(reference.rotations, layer.rotations))
    growth = (layer.scales - reference.scales) / np.where(
        reference.scales, reference.scales, np.inf
    )
    morphs = dict(base.morph_weights)
    for node, weights in layer.morph_weights.items():
        change = weights - reference.morph_weights.get(node, 0)
        morphs[node] = morphs.get(node, 0) + each[..., node, :] * change
    return skeleton.pose(
        base.translations + each * (layer.translations - reference.translations),
        quat.multiply(base.rotations, quat.from_rotvec(each * turn)),
        base.scales * (1 + each * growth),
        morph_weights=morphs,
    )


def _morphed_nodes(poses: Sequence[Pose], leading: tuple[int, ...]) -> list[int]:
    """Those that have morph weights, once these are known to fit together."""
    targets: dict[int, int] = {}
    for pose in poses:
        for node, weights in pose.morph_weights.items():
            name = f"morph_weights[{node}]"
            count = targets.setdefault(node_index(pose.skeleton, node, name), weights.shape[-1])
            arrays.as_floats(weights, name, (..., count))
            arrays.broadcast_shapes(poses=leading, morph_weights=weights.shape[:-1])
    return list(targets)


def _as_mask(value: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    given = arrays.as_floats(value, name, shape)
    arrays.require((given >= 0) & (given <= 1), given, name, "from 0 to 1")
    return np.where(given < 1e-12, 0.0, given)


def _common_skeleton(poses: Sequence[Pose]) -> Skeleton:
    if not poses:
        raise InvalidInputError("expected at least one pose, got none")
    skeleton = poses[0].skeleton
    for other in (pose.skeleton for pose in poses if pose.skeleton is not skeleton):
        if other.dtype != skeleton.dtype or not np.array_equal(other.parents, skeleton.parents):
            raise InvalidInputError(
                f"the poses must be of one skeleton, got {skeleton} and {other}; see `retarget`"
            )
    return skeleton
