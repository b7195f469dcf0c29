"""Whole clips made to join: one to another, one to itself, and a walk to a game's own movement."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.motion.editing.blending import blend
from versors.motion.editing.root_motion import in_parent_frame, turn_in_world, with_nodes
from versors.motion.hierarchy import node_index, world_rotations
from versors.motion.sampling import local_parts, to_clip
from versors.motion.steps import between, moved
from versors.rig.clip import Clip
from versors.rig.frame_times import frame_count, frame_times
from versors.rig.pose import Pose
from versors.rig.skeleton import Skeleton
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
    pose, times = _frames(skeleton, clip)
    node = _root(pose) if root is None else node_index(skeleton, root, "root")
    if node is None:
        raise InvalidInputError(f"no node of clip {clip.name!r} travels; name the root")
    place, heading = _on_ground(pose, node, up)
    turn = quat.make_continuous(
        heading if checks.flag(turning, "turning") else quat.identity(len(times))
    )
    shift = place - quat.rotate(turn, place[0])
    undo = quat.conjugate(turn)
    still = _carried(pose, node, undo, -quat.rotate(undo, shift))
    return RootMotion(to_clip(still, times, clip.name), PoseTrack(times, shift, turn))


def crossfade(
    skeleton: Skeleton,
    first: Clip,
    second: Clip,
    seconds: float = 0.25,
    *,
    start: float | None = None,
    align: bool = True,
    up: ArrayLike = (0, 1, 0),
) -> Clip:
    """`first`, easing into `second` over `seconds` from `start`: by default, so as to end with it.

    With `align`, the second clip is moved over the ground to start where the first then is.
    """
    checks.instance(skeleton, "skeleton", Skeleton)
    clips = checks.instances((first, second), "first and second", Clip)
    seconds = checks.positive(checks.seconds(seconds, "seconds"), "seconds")
    begin = max(first.end - seconds, first.start)
    if start is not None:
        given = checks.as_seconds(start, "start", ())
        checks.require(
            (given >= first.start) & (given <= first.end), given, "start", "in the first clip"
        )
        begin = float(given)
    step = min(frame_times(clip)[1] for clip in clips)
    length = begin - first.start + max(second.duration, seconds)
    keys = max((len(channel.times) for clip in clips for channel in clip.channels), default=0)
    times = first.start + np.arange(frame_count(length, 1 / step, len(skeleton), keys)) * step
    leaving = first.pose(skeleton, times)
    arriving = second.pose(skeleton, times - begin + second.start)
    roots = [node for node in map(_root, (leaving, arriving)) if node is not None]
    if checks.flag(align, "align") and roots:
        node = min(roots, key=skeleton.depths().__getitem__)
        here, _ = _on_ground(first.pose(skeleton, [begin]), node, up)
        there, _ = _on_ground(second.pose(skeleton, [second.start]), node, up)
        arriving = _carried(arriving, node, quat.identity(), here - there)
    t = np.clip((times - begin) / seconds, 0, 1)
    share = t * t * (3 - 2 * t)
    mixed = blend([leaving, arriving], np.stack([1 - share, share], axis=-1))
    return to_clip(mixed, times, f"{first.name} to {second.name}")


def loop(skeleton: Skeleton, clip: Clip, seconds: float = 0.25) -> Clip:
    """A clip whose last frame is its first, and which arrives there as fast as it leaves.

    The difference in pose is spread over the whole clip, so a walk stays in place. The difference
    in speed is taken up within `seconds` of each end.
    """
    pose, times = _frames(skeleton, clip)
    if len(times) < 4:
        raise InvalidInputError(f"a loop needs at least 4 frames, got {len(times)}")
    frame = np.arange(len(times), dtype=np.float64)[:, None, None]
    step, last = times[1] - times[0], len(times) - 1
    reach = np.clip(
        checks.positive(checks.seconds(seconds, "seconds"), "seconds") / step, 1.5, last / 2
    )

    def bump(frames: Floats) -> Floats:
        """Zero at an end and 1 a frame from it, then fading away."""
        return frames * (np.maximum(reach - frames, 0) / (reach - 1)) ** 2  # type: ignore[no-any-return]

    def closed(values: Floats) -> Floats:
        values = values.astype(np.float64)
        values = moved(values, between(values[-1], values[0]) * frame / last)
        jolt = between(values[0], values[1]) - between(values[-2], values[-1])
        values = moved(values, -jolt / 2 * (bump(frame) + bump(last - frame)))
        values[-1] = values[0]
        return values

    share = frame[:, 0] / last
    morphs = {node: w + (w[0] - w[-1]) * share for node, w in pose.morph_weights.items()}
    looped = skeleton.pose(*map(closed, local_parts(pose)), morph_weights=morphs)
    return to_clip(looped, times, clip.name)


def _frames(skeleton: Skeleton, clip: Clip) -> tuple[Pose, Floats]:
    nodes = len(checks.instance(skeleton, "skeleton", Skeleton))
    times, _ = frame_times(checks.instance(clip, "clip", Clip), None, nodes)
    return clip.pose(skeleton, times), times


def _root(pose: Pose) -> int | None:
    """The highest node that travels about as far as any does."""
    travel = np.ptp(pose.translations, axis=0).max(axis=1, initial=0)
    noise = 1e-5 * np.abs(pose.translations).max(initial=0)
    moving = np.flatnonzero(travel > max(0.1 * travel.max(initial=0), noise))
    return int(moving[np.argmin(pose.skeleton.depths()[moving])]) if len(moving) else None


def _on_ground(pose: Pose, node: int, up: ArrayLike) -> tuple[Floats, Floats]:
    """The point below the node, and its turn about `up` since the first frame."""
    axis = checks.direction(up, "up")
    place, facing = pose.world[:, node, :3, 3], world_rotations(pose)[:, node]
    _, heading = quat.swing_twist(quat.relative(facing[0], facing, frame="world"), axis)
    return place - (place @ axis)[:, None] * axis, heading


def _carried(pose: Pose, node: int, turn: Floats, shift: Floats) -> Pose:
    """With the node and all below it turned about the world's origin, then shifted."""
    place = quat.rotate(turn, pose.world[..., node, :3, 3].astype(np.float64)) + shift
    return with_nodes(
        pose, {node: turn_in_world(pose, node, turn)}, {node: in_parent_frame(pose, node, place)}
    )
