"""The poses that a fix is fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import quat
from versors.arrays import Floats, Integers
from versors.doctor.fitting.joints import BoundJoints
from versors.doctor.survey import Errors, Survey
from versors.rig.rules.transforms import Transform
from versors.rig.skeleton import Pose

_SPREAD = 0.45  # radians about each axis
_RANDOM_SHARE, _WORST_SHARE = 0.03, 0.02
_WORST_FRAMES = 12


class Training(NamedTuple):
    pose: Pose
    importance: Floats  # (poses,)
    judged: NDArray[np.bool_]  # (poses,) whether it is one of the survey's frames


def training_poses(
    survey: Survey, errors: dict[int, Errors], bodies: Sequence[BoundJoints], usual: int, other: int
) -> Training:
    """Up to `usual` frames spread over the survey's, its worst frames, and `other` poses, which
    keep the fit from leaning on joints that only happen to move together in the clips."""
    original, frames = survey.original, len(survey.times)
    badness = sum(
        np.bincount(e.frame, (e.worst / survey.size) ** 4, frames) for e in errors.values()
    )
    worst = np.argsort(badness)[::-1][:_WORST_FRAMES]
    spread = np.linspace(0, frames - 1, min(frames, usual)).astype(np.int64)
    shares = np.bincount(spread, minlength=frames) / len(spread)
    shares[worst] += _WORST_SHARE / len(worst)
    chosen = np.flatnonzero(shares)

    parts = [_frames(survey, chosen), _shaken(survey, bodies, other)]
    importance = [shares[chosen], np.full(other, _RANDOM_SHARE / other)]
    if survey.swept:  # it has only a few extremes, so poses between them stand in for clips
        between = survey.over(survey.range_of_motion.mixed(2 * usual))
        parts.append(_frames(between, np.arange(count := len(between.times))))
        importance.append(np.full(count, 1 / max(count, 1)))
    pose = original.skeleton.pose(*map(np.concatenate, zip(*parts, strict=True)))
    if original.constraints:
        pose = original.drive(pose)
    return Training(pose, np.concatenate(importance), np.arange(pose.shape[0]) < len(chosen))


def _frames(survey: Survey, frames: Integers) -> Transform:
    poses = [survey.pose(survey.original, *batch) for batch in survey.batches(frames)]
    return (
        np.concatenate([pose.translations for pose in poses]),
        np.concatenate([pose.rotations for pose in poses]),
        np.concatenate([pose.scales for pose in poses]),
    )


def _shaken(survey: Survey, bodies: Sequence[BoundJoints], count: int) -> Transform:
    """Every joint turned at random from its bind pose."""
    skeleton, rng = survey.original.skeleton, np.random.default_rng(0)
    translations, rotations, scales = (
        np.tile(part, (count, 1, 1))
        for part in (skeleton.translations, skeleton.rotations, skeleton.scales)
    )
    for joints in sorted(bodies, key=lambda joints: len(joints.body.points)):
        turns = quat.from_rotvec(rng.normal(0, _SPREAD, (count, len(joints.binds), 3)))
        rotations[:, joints.body.nodes] = quat.multiply(joints.binds, turns)
    return translations, rotations, scales
