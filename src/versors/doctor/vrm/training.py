"""The poses that an avatar is fitted to."""

from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.doctor.survey import Survey
from versors.doctor.vrm.joints import Symmetry
from versors.rig.skeleton import Skeleton

_MOST_FRAMES, _MIXED, _GENTLE, _SHAKEN = 100, 60, 30, 20
_EXTREME_SHARE, _MIXED_SHARE, _GENTLE_SHARE, _SHAKEN_SHARE, _FRAMES_SHARE = 2, 1, 5, 0.1, 1
_GENTLE_PART = 0.35  # of a mixed pose's turns
_SPREAD = 0.3  # radians about each axis, in the shaken poses
_SEED = 1729


class Training(NamedTuple):
    rotations: Floats  # (poses, nodes, 4) local
    worlds: Floats  # (poses, nodes, 4, 4)
    scales: Floats  # (poses, 1, 1) the root of each pose's importance


def training_poses(survey: Survey, symmetry: Symmetry | None) -> Training:
    """An avatar is posed live, so its range of motion counts for more than any clips.

    Gentle poses count most: linear blending is nearly right in them, and must stay so. Shaken
    ones keep the fit from leaning on joints that only happen to move together.
    """
    avatar, rng = survey.original, np.random.default_rng(_SEED)
    skeleton, motion = avatar.skeleton, survey.range_of_motion
    rest = quat.normalize(skeleton.rotations.astype(np.float64))
    extremes, mixed = (
        clip.pose(skeleton, np.arange(1.0, clip.end + 1)).rotations
        for clip in (motion.extremes, motion.mixed(_MIXED, _SEED))
    )
    shaken = quat.from_rotvec(rng.normal(0, _SPREAD, (_SHAKEN, len(skeleton), 3)))
    groups = [
        (extremes, _EXTREME_SHARE),
        (mixed, _MIXED_SHARE),
        (quat.slerp(rest, mixed[:_GENTLE], _GENTLE_PART), _GENTLE_SHARE),
        (quat.multiply(rest, shaken), _SHAKEN_SHARE),
    ]
    if not survey.swept:
        chosen = np.sort(rng.permutation(len(survey.times))[:_MOST_FRAMES])
        frames = [survey.pose(avatar, *batch).rotations for batch in survey.batches(chosen)]
        groups.append((np.concatenate(frames), _FRAMES_SHARE))
    groups = [(poses, share) for poses, share in groups if len(poses)]
    rotations = np.concatenate([poses for poses, _ in groups]).astype(np.float64)
    importance = np.concatenate([np.full(len(p), share / len(p)) for p, share in groups])
    if symmetry:
        rotations = np.concatenate([rotations, _mirrored(skeleton, rotations, symmetry)])
        importance = np.tile(importance, 2)
    pose = avatar.drive(skeleton.pose(rotations=rotations))
    return Training(
        pose.rotations.astype(np.float64),
        pose.world.astype(np.float64),
        np.sqrt(importance / importance.sum())[:, None, None],
    )


def _mirrored(skeleton: Skeleton, rotations: Floats, symmetry: Symmetry) -> Floats:
    rest, images = quat.normalize(skeleton.rotations), rotations.copy()
    for node in np.flatnonzero(symmetry.twins >= 0).tolist():
        twin = int(symmetry.twins[node])
        turn = quat.relative(rest[node], rotations[:, node])
        images[:, twin] = quat.multiply(rest[twin], turn_in(symmetry.across(node, twin).T, turn))
    return images


def turn_in(axes: Floats, turns: Floats) -> Floats:
    """Quaternions (..., 4) as seen on other `axes`: orthonormal columns of either handedness."""
    return np.concatenate([turns[..., :1], turns[..., 1:] @ axes * np.linalg.det(axes)], axis=-1)
