"""Clips made to join: one to another, and one to itself."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.motion.deltas import add_delta, delta
from versors.motion.editing.blending import blend
from versors.motion.editing.root_motion import on_ground, travelling_root, with_root_moved
from versors.motion.sampling import local_parts, sample_frames, to_clip
from versors.rig.clip import Clip
from versors.rig.frame_times import frame_count, frame_times
from versors.rig.skeleton import Skeleton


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
    """Join two clips, easing from one into the other.

    Args:
        skeleton: the one that both clips move.
        first: the clip to leave.
        second: the clip to enter, at its start.
        seconds: how long the fade lasts.
        start: when it begins, on the first clip's time axis; by default so that they end together.
        align: move the second clip over the ground, to start where the first then is.
        up: (3,) the normal of the ground.

    Returns:
        One clip on the first's time axis, at the higher of the two frame rates.

    Raises:
        InvalidInputError: if `start` is outside the first clip, or the frames are over the limit.

    Examples:
        >>> from versors import Channel, Clip, Skeleton, motion
        >>> walk = Clip([Channel(0, "translation", [0, 1], [[0, 1, 0], [2, 1, 0]])], "Walk")
        >>> twice = motion.crossfade(Skeleton([-1]), walk, walk, seconds=0.2)
        >>> twice.pose(Skeleton([-1]), twice.end).translations.round(2).tolist()
        [[3.6, 1.0, 0.0]]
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
    step = min(frame_times(clip, dense=True)[1] for clip in clips)
    length = begin - first.start + max(second.duration, seconds)
    keys = max((len(channel.times) for clip in clips for channel in clip.channels), default=0)
    times = first.start + np.arange(frame_count(length, 1 / step, len(skeleton), keys)) * step
    leaving = first.pose(skeleton, times)
    arriving = second.pose(skeleton, times - begin + second.start)
    roots = [node for node in map(travelling_root, (leaving, arriving)) if node is not None]
    if checks.flag(align, "align") and roots:
        node = min(roots, key=skeleton.depths().__getitem__)
        here, _ = on_ground(first.pose(skeleton, [begin]), node, up)
        there, _ = on_ground(second.pose(skeleton, [second.start]), node, up)
        arriving = with_root_moved(arriving, node, quat.identity(), here - there)
    t = np.clip((times - begin) / seconds, 0, 1)
    share = t * t * (3 - 2 * t)
    blended = blend([leaving, arriving], np.stack([1 - share, share], axis=-1))
    return to_clip(blended, times, f"{first.name} to {second.name}")


def loop(skeleton: Skeleton, clip: Clip, seconds: float = 0.25) -> Clip:
    """Close a clip into a cycle.

    The difference in pose between its ends is spread over the whole clip, so a walk stays in place.

    Args:
        skeleton: the one that the clip moves.
        clip: one of 4 frames or more.
        seconds: the time at each end within which the difference in speed is taken up.

    Returns:
        A clip whose last frame is its first, and which arrives there as fast as it leaves.

    Raises:
        InvalidInputError: if there are too few frames, or too many.

    Examples:
        >>> from versors import Channel, Clip, Skeleton, motion
        >>> walk = Clip([Channel(0, "translation", [0, 1], [[0, 1, 0], [2, 1, 0]])], "Walk")
        >>> cycle = motion.loop(Skeleton([-1]), walk)
        >>> cycle.pose(Skeleton([-1]), cycle.end).translations.round(3).tolist()
        [[0.0, 1.0, 0.0]]
    """
    pose, times = sample_frames(skeleton, clip)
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
        values = add_delta(values, delta(values[-1], values[0]) * frame / last)
        jolt = delta(values[0], values[1]) - delta(values[-2], values[-1])
        values = add_delta(values, -jolt / 2 * (bump(frame) + bump(last - frame)))
        values[-1] = values[0]
        return values

    share = frame[:, 0] / last
    morphs = {node: w + (w[0] - w[-1]) * share for node, w in pose.morph_weights.items()}
    looped = skeleton.pose(*map(closed, local_parts(pose)), morph_weights=morphs)
    return to_clip(looped, times, clip.name)
