"""Baking constraints, helper bones and corrective morphs into clips."""

from collections.abc import Mapping, Sequence

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.rig.clip import NODE_PATHS, Channel, Clip
from versors.rig.rules.constraints import Constraint, constrained_rotations
from versors.rig.rules.correctives import AnyCorrectives, Correctives
from versors.rig.rules.fractional import FractionalHelper
from versors.rig.rules.helper_keys import helper_channels, needing_keys
from versors.rig.rules.helpers import AnyHelper, Helper
from versors.rig.rules.keys import needed_keys, sampled
from versors.rig.skeleton import Pose, Skeleton
from versors.rig.visibility import remade
from versors.rig.weight_curves import joined

_WEIGHT_TOLERANCE = 5e-3


class ConstrainedChannel(Channel):
    """Keys that a constraint made. They come after any of the clip's own, and so override them."""


def with_constraints(
    clip: Clip, skeleton: Skeleton, stages: Sequence[Sequence[Constraint]]
) -> Clip:
    """A clip that has those keys already is returned as it is."""
    nodes = [constraint.node for stage in stages for constraint in stage]
    if not nodes or not clip.moves_nodes:
        return clip
    if {c.node for c in clip.channels if isinstance(c, ConstrainedChannel)} == set(nodes):
        return clip
    own = without_constraints(clip)
    times, values = sampled(
        own,
        skeleton,
        lambda pose: constrained_rotations(skeleton, stages, pose)[:, nodes],
        lambda a, b: quat.slerp(a, b, 0.5),
    )
    keys = (quat.make_continuous(rows).astype(np.float32) for rows in values.swapaxes(0, 1))
    made = (ConstrainedChannel(n, "rotation", times, k) for n, k in zip(nodes, keys, strict=True))
    return remade(clip, [*own.channels, *made])


def without_constraints(clip: Clip) -> Clip:
    return _only(clip, [c for c in clip.channels if not isinstance(c, ConstrainedChannel)])


def with_helpers(clip: Clip, skeleton: Skeleton, helpers: Sequence[AnyHelper]) -> Clip:
    """With the channels that `lacks_helpers` asks for, in place of any that it had for them."""
    own = without_nodes(clip, {helper.node for helper in helpers})
    if not own.moves_nodes:
        return own
    made = [
        *helper_channels(own, skeleton, needing_keys(own, skeleton, helpers)),
        *_fractional_channels(own, skeleton, [h for h in helpers if not isinstance(h, Helper)]),
    ]
    return remade(clip, [*own.channels, *made])


def lacks_helpers(clip: Clip, skeleton: Skeleton, helpers: Sequence[AnyHelper]) -> bool:
    """A clip of morphs alone needs no keys, since engines layer it over the others."""
    keyed = {channel.node for channel in clip.channels}
    bare = [helper for helper in helpers if helper.node not in keyed]
    return clip.moves_nodes and (
        any(isinstance(h, FractionalHelper) for h in bare)
        or bool(needing_keys(clip, skeleton, bare))
    )


def _fractional_channels(
    clip: Clip, skeleton: Skeleton, helpers: Sequence[FractionalHelper]
) -> list[Channel]:
    if not helpers:
        return []
    reach = max(float(np.abs(helper.bind[:3, 3]).max()) for helper in helpers) or 1.0

    def sample(pose: Pose) -> Floats:
        rows = []
        for helper in helpers:
            shift, turn, stretch = helper.motion(pose.world)
            translation, rotation, scale = helper.place(
                helper.share((shift, _settle(turn), stretch))
            )
            rows.append(np.hstack([translation / reach, rotation, scale]))
        return np.stack(rows, axis=1)

    def halfway(a: Floats, b: Floats) -> Floats:
        middle = (a + b) / 2
        middle[..., 3:7] = quat.slerp(a[..., 3:7], b[..., 3:7], 0.5)
        return middle

    times, values = sampled(clip, skeleton, sample, halfway)
    channels = []
    for helper, rows in zip(helpers, values.swapaxes(0, 1), strict=True):
        parts = rows[:, :3] * reach, quat.make_continuous(rows[:, 3:7]), rows[:, 7:]
        for path, keys, noise in zip(NODE_PATHS, parts, (1e-5 * reach, 1e-6, 1e-5), strict=True):
            count = len(times) if np.ptp(keys, axis=0).max() > noise else 1
            channels.append(
                Channel(helper.node, path, times[:count], keys[:count].astype(np.float32))
            )
    return channels


def with_correctives(
    clip: Clip, skeleton: Skeleton, correctives: AnyCorrectives, defaults: Mapping[int, Floats]
) -> Clip:
    """`defaults` has each node's weights, for the targets before the correctives."""
    own = without_correctives(clip, correctives)
    if not own.channels:
        return own
    times, weights = sampled(own, skeleton, correctives.follow)
    kept = np.ones(len(times), bool)
    if isinstance(correctives, Correctives):
        kept = needed_keys(times, weights[:, None], _WEIGHT_TOLERANCE)[:, 0]
    driven = Channel(0, "weights", times[kept], weights[kept])
    morphs = {channel.node: channel for channel in own.channels if channel.path == "weights"}
    for node, first in correctives.first_targets.items():
        held = Channel(node, "weights", times[:1], defaults[node][None, :first])
        parts = [(0, morphs.get(node, held)), (first, driven)]
        morphs[node] = joined(node, parts, times if node in morphs else driven.times)
    return remade(clip, [*(c for c in own.channels if c.path != "weights"), *morphs.values()])


def without_nodes(clip: Clip, nodes: set[int]) -> Clip:
    return _only(clip, [channel for channel in clip.channels if channel.node not in nodes])


def _only(clip: Clip, kept: list[Channel]) -> Clip:
    return clip if len(kept) == len(clip.channels) else remade(clip, kept)


def without_correctives(clip: Clip, correctives: AnyCorrectives) -> Clip:
    return with_targets(clip, {n: range(first) for n, first in correctives.first_targets.items()})


def with_targets(clip: Clip, targets: Mapping[int, Sequence[int]]) -> Clip:
    """With the weights of only those morph targets, for the nodes that `targets` lists."""
    channels = []
    for c in clip.channels:
        if c.path != "weights" or c.node not in targets:
            channels.append(c)
        elif kept := [k for k in targets[c.node] if k < c.values.shape[1]]:
            tangents = None if c.tangents is None else c.tangents[..., kept]
            channels.append(c.replace(values=c.values[:, kept], tangents=tangents))
    return remade(clip, channels) if targets else clip


def _settle(turns: Floats) -> Floats:
    """At half a turn, rounding must not choose the side: stay on that of the sample before."""
    for k in np.flatnonzero(np.abs(turns[1:, 0]) < 1e-5) + 1:
        turns[k] *= -1 if turns[k] @ turns[k - 1] < 0 else 1
    return turns
