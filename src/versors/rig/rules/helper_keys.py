"""The channels that play version 2 helper bones in a clip."""

from collections.abc import Iterable, Sequence

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.rig.clip import NODE_PATHS, Channel, Clip
from versors.rig.rules.helpers import AnyHelper, Helper, HelperBatch
from versors.rig.rules.keys import needed_keys, sampled
from versors.rig.skeleton import Skeleton

TOLERANCE = 0.005
"""How far keys may put a vertex from where the rule does, in the helper's radii."""

_WITHIN_FRAME = 0.03  # in USD, each key between frames repeats every joint
_COMPONENTS = slice(0, 3), slice(3, 7), slice(7, 10)  # of a translation, rotation and scale


def needing_keys(clip: Clip, skeleton: Skeleton, helpers: Iterable[AnyHelper]) -> list[Helper]:
    """The version 2 helpers whose source has keys, or rests away from its bind pose.

    Some players keep the last clip's value of whatever a clip leaves out, and layered clips rely
    on that. So a helper is keyed along with its source, even if the keys only hold it at rest.
    """
    turned = {channel.node for channel in clip.channels if channel.path == "rotation"}
    return [
        helper
        for helper in helpers
        if isinstance(helper, Helper)
        and helper.gains.any()
        and (helper.source in turned or _works_at_rest(helper, skeleton))
    ]


def helper_channels(clip: Clip, skeleton: Skeleton, helpers: Sequence[Helper]) -> list[Channel]:
    """In a file, describing a channel can cost more than its keys. So those of one helper share
    their times, and those that stay near rest hold its very value, which a writer stores once."""
    if not helpers:
        return []
    rules, lengths = HelperBatch(helpers), np.array([_lengths(helper) for helper in helpers])
    rests = np.array([_rest(helper) for helper in helpers]) * lengths
    times, values = sampled(
        clip,
        skeleton,
        lambda pose: np.concatenate(rules.local(pose.rotations), axis=-1) * lengths,
        tolerance=TOLERANCE / 2,
        within_frame=_WITHIN_FRAME,
    )
    middles, moving = (values.min(axis=0) + values.max(axis=0)) / 2, []
    for part in _COMPONENTS:
        moving.append(np.ones(len(helpers), bool))
        for held in rests[:, part], middles[:, part]:
            strays = np.linalg.norm(values[..., part] - held, axis=-1).max(axis=0)
            still = moving[-1] & (strays <= TOLERANCE / 2)
            values[:, still, part] = held[still]
            moving[-1] &= ~still
    keys, needed = (values / lengths).astype(np.float32), needed_keys(times, values, TOLERANCE)
    channels = []
    for k, helper in enumerate(helpers):
        driven = helper.gains.reshape(-1, 3, 3).any(axis=(0, 2))
        for path in np.flatnonzero(driven):
            kept = needed[:, k] if moving[path][k] else slice(1)
            own = keys[kept, k, _COMPONENTS[path]]
            channels.append(Channel(helper.node, NODE_PATHS[path], times[kept], own))
    return channels


def _works_at_rest(helper: Helper, skeleton: Skeleton) -> bool:
    away = np.concatenate(helper.local(skeleton.rotations)) - _rest(helper)
    return bool(np.linalg.norm(away * _lengths(helper)) > TOLERANCE)


def _rest(helper: Helper) -> Floats:
    return np.concatenate([helper.translation, quat.normalize(helper.rotation), np.ones(3)])


def _lengths(helper: Helper) -> Floats:
    """How far a unit of each component of its transform moves a vertex, in its radii."""
    return np.repeat([1 / helper.radius, 2, 1], [3, 4, 3])
