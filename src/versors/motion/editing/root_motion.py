"""A clip's travel over the ground, apart from its motion in place."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.motion.editing.nodes import in_parent_frame, turn_in_world, with_nodes
from versors.motion.hierarchy import node_index, world_rotations
from versors.motion.sampling import sample_frames, to_clip
from versors.rig.clip import Clip
from versors.rig.skeleton import Pose, Skeleton
from versors.tracks.track import PoseTrack


class RootMotion(NamedTuple):
    """What `extract_root_motion` made of a clip.

    Attributes:
        clip: the motion in place.
        path: the travel. Its pose at any time, applied to `clip`, gives the original.

    Examples:
        >>> from versors import Channel, Clip, Skeleton, motion
        >>> walk = Clip([Channel(0, "translation", [0, 1], [[0, 1, 0], [2, 1, 0]])], "Walk")
        >>> in_place, path = motion.extract_root_motion(Skeleton([-1]), walk)
        >>> position, rotation = path(0.5)
        >>> position.round(3).tolist()
        [1.0, 0.0, 0.0]
    """

    clip: Clip
    path: PoseTrack


def extract_root_motion(
    skeleton: Skeleton,
    clip: Clip,
    root: str | int | None = None,
    *,
    up: ArrayLike = (0, 1, 0),
    turning: bool = True,
) -> RootMotion:
    """Take the root's travel over the ground out of a clip.

    Args:
        skeleton: the one that the clip moves.
        clip: the one that travels.
        root: a name or index; by default the highest node whose position changes.
        up: (3,) the normal of the ground.
        turning: whether to take out the change of heading too.

    Returns:
        The clip in place, and the path that carries it.

    Raises:
        InvalidInputError: if no root is given and no node travels, or the frames are over the
            limit.

    Examples:
        >>> from versors import Channel, Clip, Skeleton, motion
        >>> walk = Clip([Channel(0, "translation", [0, 1], [[0, 1, 0], [2, 1, 0]])], "Walk")
        >>> in_place = motion.extract_root_motion(Skeleton([-1]), walk).clip
        >>> in_place.pose(Skeleton([-1]), 1).translations.round(3).tolist()
        [[0.0, 1.0, 0.0]]
    """
    pose, times = sample_frames(skeleton, clip)
    node = travelling_root(pose) if root is None else node_index(skeleton, root, "root")
    if node is None:
        raise InvalidInputError(f"no node of clip {clip.name!r} travels; name the root")
    place, heading = on_ground(pose, node, up)
    turn = quat.make_continuous(
        heading if checks.flag(turning, "turning") else quat.identity(len(times))
    )
    shift = place - quat.rotate(turn, place[0])
    undo = quat.conjugate(turn)
    still = with_root_moved(pose, node, undo, -quat.rotate(undo, shift))
    return RootMotion(to_clip(still, times, clip.name), PoseTrack(times, shift, turn))


def travelling_root(pose: Pose) -> int | None:
    """The highest node that travels about as far as any does."""
    travel = np.ptp(pose.translations, axis=0).max(axis=1, initial=0)
    noise = 1e-5 * np.abs(pose.translations).max(initial=0)
    moving = np.flatnonzero(travel > max(0.1 * travel.max(initial=0), noise))
    return int(moving[np.argmin(pose.skeleton.depths()[moving])]) if len(moving) else None


def on_ground(pose: Pose, node: int, up: ArrayLike) -> tuple[Floats, Floats]:
    """The point below the node, and its turn about `up` since the first frame."""
    axis = checks.direction(up, "up")
    place, facing = pose.world[:, node, :3, 3], world_rotations(pose)[:, node]
    _, heading = quat.swing_twist(quat.relative(facing[0], facing, frame="world"), axis)
    return place - (place @ axis)[:, None] * axis, heading


def with_root_moved(pose: Pose, node: int, turn: Floats, shift: Floats) -> Pose:
    """With the node and all below it turned about the world's origin, then shifted."""
    place = quat.rotate(turn, pose.world[..., node, :3, 3].astype(np.float64)) + shift
    return with_nodes(
        pose, {node: turn_in_world(pose, node, turn)}, {node: in_parent_frame(pose, node, place)}
    )
