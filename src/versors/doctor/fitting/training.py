"""The poses that a fix is fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import quat
from versors.arrays import Floats, Integers
from versors.doctor.fitting.joints import BoundJoints
from versors.doctor.fitting.salience import Collapse
from versors.doctor.survey import Survey
from versors.rig.rules.transforms import Transform
from versors.rig.skeleton import Pose

_SPREAD = 0.45  # radians about each axis
_WORST_FRAMES = 24
# Beside the frames that are spread over the clips, whose share is 1.
_WORST_SHARE, _RANGE_SHARE, _RANDOM_SHARE = 0.15, 0.05, 0.03


class Training(NamedTuple):
    pose: Pose
    importance: Floats  # (poses,)
    judged: NDArray[np.bool_]  # (poses,) whether it is one of the survey's frames


def training_poses(
    survey: Survey, collapses: Sequence[Collapse], bodies: Sequence[BoundJoints]
) -> Training:
    """Frames spread over the survey's, those with the deepest collapses, the range of motion, and
    random poses, which keep the fit from leaning on joints that only happen to move together."""
    original, frames = survey.original, len(survey.times)
    usual = int(np.clip(frames // 3, 60, 250))
    spread = np.linspace(0, frames - 1, min(frames, usual)).astype(np.int64)
    shares = np.bincount(spread, minlength=frames) / len(spread)
    badness = np.sqrt(sum(np.bincount(c.frames, c.severities, frames) for c in collapses))
    worst = np.argsort(badness)[-_WORST_FRAMES:]
    shares[worst] += _WORST_SHARE * badness[worst] / (badness[worst].sum() + 1e-300)
    chosen = np.flatnonzero(shares)

    if survey.swept:  # it has only a few extremes, so poses between them stand in for clips
        plausible, share = survey.over(survey.range_of_motion.mixed(2 * usual)), 1.0
    else:
        plausible, share = survey.over(survey.range_of_motion.extremes), _RANGE_SHARE
    count, random = len(plausible.times), max(usual // 3, 40)
    parts = [_frames(survey, chosen), _at_random(survey, bodies, random)]
    importance = [shares[chosen], np.full(random, _RANDOM_SHARE / random)]
    if count:
        parts.append(_frames(plausible, np.arange(count)))
        importance.append(np.full(count, share / count))
    translations, rotations, scales = map(np.concatenate, zip(*parts, strict=True))
    # A squash of the whole rig acts after the helpers, and the solver assumes even scales.
    outer = np.setdiff1d(np.arange(scales.shape[1]), list(survey.deforming))
    sizes = np.sqrt(np.square(scales[:, outer]).mean(axis=-1, keepdims=True))
    scales[:, outer] = np.copysign(sizes, scales[:, outer])
    pose = original.skeleton.pose(translations, rotations, scales)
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


def _at_random(survey: Survey, bodies: Sequence[BoundJoints], count: int) -> Transform:
    """Every joint turned from its bind pose."""
    skeleton, rng = survey.original.skeleton, np.random.default_rng(0)
    translations, rotations, scales = (
        np.tile(part, (count, 1, 1))
        for part in (skeleton.translations, skeleton.rotations, skeleton.scales)
    )
    for joints in sorted(bodies, key=lambda joints: len(joints.body.points)):
        turns = quat.from_rotvec(rng.normal(0, _SPREAD, (count, len(joints.binds), 3)))
        rotations[:, joints.body.nodes] = quat.multiply(joints.binds, turns)
    return translations, rotations, scales
