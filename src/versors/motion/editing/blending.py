"""Blending poses: by weight, by joint, and as layers that add."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks, quat
from versors.arrays import Floats
from versors.engine import tensors
from versors.engine.cpu import threads
from versors.engine.cpu.kernel import Kernel
from versors.errors import InvalidInputError
from versors.motion.editing.blending_kernel import weighted_pose, weighted_sum
from versors.motion.hierarchy import generations, node_index
from versors.motion.sampling import local_parts
from versors.rig.skeleton import NO_WEIGHTS, Pose, Skeleton, local_rows, read_only_weights

_NUMBER_NS = 0.05


class _Blended(Pose):
    """It is often only the input of another blend, so `world` waits until it is asked for."""

    def __init__(
        self,
        skeleton: Skeleton,
        shape: tuple[int, ...],
        rows: list[Floats],
        weights: dict[int, Floats],
    ) -> None:
        morphs = read_only_weights(weights) if weights else NO_WEIGHTS
        vars(self).update(skeleton=skeleton, _shape=shape, _rows=rows, morph_weights=morphs)

    _shape: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @cached_property
    def world(self) -> Floats:  # type: ignore[override]
        return self.skeleton.pose(*local_parts(self)).world

    def _local(self, part: int) -> Floats:
        rows = self._rows[part]
        leading = () if len(rows) == 1 else self._shape
        return rows.reshape(*leading, len(self.skeleton), 4 if part == 1 else 3)


def mask(skeleton: Skeleton, *nodes: str | int) -> Floats:
    """A mask for `blend` or `add_layer` that selects whole branches of a skeleton.

    Args:
        skeleton: the one to mask.
        *nodes: the top of each branch, by name or index.

    Returns:
        (nodes,) 1 for these nodes and all below them, and 0 for the rest.

    Raises:
        InvalidInputError: if there is no such node.

    Examples:
        >>> from versors import Skeleton, motion
        >>> motion.mask(Skeleton([-1, 0, 1, 0]), 1).tolist()
        [0.0, 1.0, 1.0, 0.0]
    """
    weights = np.zeros(len(checks.instance(skeleton, "skeleton", Skeleton)))
    weights[[node_index(skeleton, node, "nodes") for node in nodes]] = 1
    for generation in list(generations(skeleton))[1:]:
        weights[generation] = np.maximum(weights[generation], weights[skeleton.parents[generation]])
    return weights


def blend(
    poses: Sequence[Pose], weights: ArrayLike | None = None, *, masks: ArrayLike | None = None
) -> Pose:
    """The weighted mean of poses of one skeleton, node by node.

    Rotations are summed the short way from the heaviest and normalised (nlerp), as engines do.

    Args:
        poses: one or more, of NumPy arrays. Their leading axes broadcast.
        weights: (..., len(poses)), divided by their sum. Equal by default.
        masks: (len(poses), nodes) factors of each pose's weight, from 0 to 1. A node with none
            stays at rest.

    Returns:
        A pose with the leading axes of the poses and weights, and with blended morph weights.

    Raises:
        InvalidInputError: if the skeletons differ, the shapes do not fit, or a weight is negative.

    Examples:
        >>> from versors import Skeleton, motion
        >>> node = Skeleton([-1])
        >>> here, there = node.pose(), node.pose(translations=[[4, 0, 0]])
        >>> motion.blend([here, there], [3, 1]).translations.tolist()
        [[1.0, 0.0, 0.0]]
    """
    poses = checks.instances(poses, "poses", Pose)
    skeleton = _common_skeleton(poses)
    shares = checks.as_weights(weights, (len(poses),))
    leading = poses[0].shape
    if masks is None and shares.ndim == 1 and (few := _at_once(poses, leading, shares)):
        return few
    count, nodes, dtype = len(poses), len(skeleton), skeleton.dtype
    if shares.ndim > 1 or any(pose.shape != leading for pose in poses):
        shapes = {f"poses[{k}]": pose.shape for k, pose in enumerate(poses)}
        leading = checks.broadcast_shapes(weights=shares.shape[:-1], **shapes)
    factors = None if masks is None else _as_mask(masks, "masks", (count, nodes))
    table = arrays.as_items(shares.astype(dtype), leading, 1)
    parts = zip(*[local_rows(pose, leading) for pose in poses], strict=True)
    rows = [
        _blended_rows(skeleton, part, layers, table, factors) for part, layers in enumerate(parts)
    ]

    morphs = {}
    for node in _morphed_nodes(poses, leading):
        own = shares if factors is None else shares * factors[:, node]
        total = sum(
            own[..., k, None] * pose.morph_weights.get(node, 0) for k, pose in enumerate(poses)
        )
        morphs[node] = total / np.maximum(own.sum(axis=-1, keepdims=True), 1e-300)
    return _Blended(skeleton, leading, rows, morphs)


def _at_once(poses: Sequence[Pose], leading: tuple[int, ...], shares: Floats) -> Pose | None:
    """A few poses from each layer, as in a game's frame, where calls cost more than the work."""
    skeleton, layers = poses[0].skeleton, []
    for pose in poses:
        if pose.shape != leading or pose.morph_weights:
            return None
        layers += local_rows(pose)
    count, dtype = math.prod(leading), skeleton.dtype
    if not 0 < count * len(layers) * layers[1].shape[1] * _NUMBER_NS < threads.LEAST_SHARED_NS:
        return None
    rows = [np.empty(layer.shape, dtype) for layer in layers[:3]]
    for k in range(3, len(layers)) if count > 1 else ():
        if len(layers[k]) > len(rows[k % 3]):  # the first layer has one row for all its poses
            rows[k % 3] = np.empty(layers[k].shape, dtype)
    _pose_kernel(dtype, len(poses)).run(shares.astype(dtype)[None], *rows, *layers)
    return _Blended(skeleton, leading, rows, {})


@cache
def _pose_kernel(dtype: np.dtype[Any], count: int) -> Kernel:
    """Found sooner than by keyword."""
    return weighted_pose(dtype, count=count)


def _blended_rows(
    skeleton: Skeleton, part: int, layers: Sequence[Floats], weights: Floats, masks: Floats | None
) -> Floats:
    """The translations, rotations or scales, as in `local_rows`."""
    counts, dtype = {len(weights), *map(len, layers)}, skeleton.dtype
    out = checks.output(None, "", (max(counts) if min(counts) else 0, layers[0].shape[1]), dtype)
    rest, spread, rows = weights, weights, out  # the first two are read only with masks
    if masks is not None:
        given = local_parts(skeleton)[part]
        rest = (quat.normalize(given) if part == 1 else given).reshape(1, -1)
        spread = np.repeat(masks, given.shape[1], axis=1).astype(dtype)
    elif len(weights) == 1 < len(out) and all(len(layer) > 1 for layer in layers):
        rows, *layers = (array.reshape(1, -1) for array in (out, *layers))  # one run, with one tail
    kernel = weighted_sum(dtype, count=len(layers), turns=part == 1, masked=masks is not None)
    cost = _NUMBER_NS * len(layers) * rows.shape[1]
    threads.run(kernel, len(rows), cost, 0, (rows, rest, weights, spread, *layers))
    return out


def add_layer(
    base: Pose,
    layer: Pose,
    reference: Pose,
    weight: ArrayLike = 1.0,
    *,
    mask: ArrayLike | None = None,
) -> Pose:
    """Additive blending: change `base` as `layer` differs from `reference`, in each node's frame.

    Args:
        base: the pose to change.
        layer: the pose with the change.
        reference: the pose without it.
        weight: (...) a factor of the change.
        mask: (nodes,) a factor for each node, from 0 to 1.

    Returns:
        A pose with the leading axes of the three poses and the weight, broadcast together.

    Raises:
        InvalidInputError: if the skeletons differ, or the shapes do not fit.

    Examples:
        >>> from versors import Skeleton, motion
        >>> node = Skeleton([-1])
        >>> base, raised = node.pose(translations=[[4, 0, 0]]), node.pose(translations=[[0, 2, 0]])
        >>> motion.add_layer(base, raised, node.pose(), weight=0.5).translations.tolist()
        [[4.0, 1.0, 0.0]]
    """
    poses = {"base": base, "layer": layer, "reference": reference}
    skeleton = _common_skeleton([checks.instance(pose, name, Pose) for name, pose in poses.items()])
    share = checks.finite_floats(weight, "weight", (...,))
    shapes = {name: pose.shape for name, pose in poses.items()}
    _morphed_nodes(list(poses.values()), checks.broadcast_shapes(weight=share.shape, **shapes))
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
            checks.as_floats(weights, name, (..., count))
            checks.broadcast_shapes(poses=leading, morph_weights=weights.shape[:-1])
    return list(targets)


def _as_mask(value: ArrayLike, name: str, shape: tuple[int, ...]) -> Floats:
    given = checks.as_floats(value, name, shape)
    checks.require((given >= 0) & (given <= 1), given, name, "from 0 to 1")
    return np.where(given < 1e-12, 0.0, given)


def _common_skeleton(poses: Sequence[Pose]) -> Skeleton:
    if not poses:
        raise InvalidInputError("expected at least one pose, got none")
    skeleton = poses[0].skeleton
    for pose in poses:
        if tensors.among(pose.__dict__.get("world")):
            raise InvalidInputError("expected poses of NumPy arrays, got one of tensors")
        other = pose.skeleton
        if other is not skeleton and (
            other.dtype != skeleton.dtype or not np.array_equal(other.parents, skeleton.parents)
        ):
            raise InvalidInputError(
                f"the poses must be of one skeleton, got {skeleton} and {other}; see `retarget`"
            )
    return skeleton
