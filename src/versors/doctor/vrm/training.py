"""The poses that a fix is fitted to."""

from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.doctor.survey import Errors, Survey

_SPREAD = 0.3  # radians about each axis, in the random poses
_RANDOM_SHARE, _EXTREME_SHARE = 0.04, 0.1
_MOST_NODE_POSES = 2**21


class Training(NamedTuple):
    worlds: Floats  # (poses, nodes, 4, 4)
    scales: Floats  # (poses, 1, 1) the root of each pose's importance
    from_clips: int  # how many poses come before the random ones


def training_poses(
    survey: Survey, errors: dict[int, Errors], usual: int = 400, random: int = 150
) -> Training:
    """Frames spread over the clips, the worst frames, and a few random poses of every joint, which
    keep the fit from leaning on joints that only happen to move together in the clips."""
    skeleton, frames = survey.original.skeleton, len(survey.times)
    most = max(_MOST_NODE_POSES // len(skeleton), 100)
    usual, random = min(usual, most), min(random, most)
    rng = np.random.default_rng(0)
    spread = np.sort(rng.permutation(frames)[:usual])
    badness = sum(
        np.bincount(e.frame, (e.worst / survey.size) ** 4, frames) for e in errors.values()
    )
    extremes = np.sort(np.argsort(badness)[::-1][: min(np.count_nonzero(badness), 60) or 1])
    turns = quat.from_rotvec(rng.normal(0, _SPREAD, (random, len(skeleton), 3)))
    shaken = skeleton.pose(rotations=quat.multiply(skeleton.rotations, turns))
    if survey.original.constraints:
        shaken = survey.original.drive(shaken)
    parts = survey.worlds(spread), survey.worlds(extremes), shaken.world
    shares = 1, _EXTREME_SHARE, _RANDOM_SHARE
    importance = np.concatenate(
        [np.full(len(p), s / len(p)) for p, s in zip(parts, shares, strict=True)]
    )
    return Training(
        np.concatenate(parts).astype(np.float64),
        np.sqrt(importance)[:, None, None],
        len(spread) + len(extremes),
    )
