"""A clip's travel over the ground, apart from its motion in place."""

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
    """A clip that stays in place, and the path whose pose, applied to it, gives the original."""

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
    """Take out the root's travel over the ground and, with `turning`, its change of heading.

    The root is by default the highest node whose position changes.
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
