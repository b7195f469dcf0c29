"""From clips to their values at given times, and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.rig.clip import NODE_PATHS, Channel, Clip
from versors.rig.frame_times import frame_times
from versors.rig.skeleton import Pose, Skeleton


class Frames(NamedTuple):
    """For each node, its local values at some times: (frames, 3 or 4)."""

    translations: Sequence[Floats]
    rotations: Sequence[Floats]
    scales: Sequence[Floats]

    @classmethod
    def of(cls, skeleton: Skeleton, clip: Clip | None, times: Floats) -> Frames:
        """Keys that are already at `times` are used as they are."""
        parts = {
            path: list(np.broadcast_to(rest, (len(times), *rest.shape)).swapaxes(0, 1))
            for path, rest in zip(NODE_PATHS, local_parts(skeleton), strict=True)
        }
        pose = None
        for channel in clip.channels if clip else ():
            if channel.path == "weights":
                continue
            values = channel.values
            if clip and not np.array_equal(channel.times, times):
                pose = pose or clip.pose(skeleton, times)
                values = local_parts(pose)[NODE_PATHS.index(channel.path)][:, channel.node]
            parts[channel.path][channel.node] = values
        return cls(*parts.values())


def sampled(channel: Channel, times: Floats) -> Floats:
    """(..., components) the values of one channel at `times`."""
    keys = channel.times, channel.values, channel.interpolation, channel.tangents
    pose = Clip([Channel(0, channel.path, *keys)]).pose(Skeleton([-1]), times)
    if channel.path == "weights":
        return pose.morph_weights[0]
    return local_parts(pose)[NODE_PATHS.index(channel.path)][..., 0, :]


def local_parts(posed: Skeleton | Pose) -> tuple[Floats, Floats, Floats]:
    return posed.translations, posed.rotations, posed.scales


def to_clip(poses: Pose, times: ArrayLike, name: str | None = None) -> Clip:
    """A clip with linear keys through a sequence of poses.

    Args:
        poses: of the shape (frames,).
        times: (frames,) rising seconds.
        name: of the clip.

    Returns:
        A clip for the poses' skeleton. What stays at rest gets no channel.

    Raises:
        InvalidInputError: if the poses and times do not have one axis of the same length.

    Examples:
        >>> from versors import Skeleton, motion
        >>> node = Skeleton([-1])
        >>> poses = node.pose(translations=[[[0, 0, 0]], [[1, 0, 0]]])
        >>> [channel.path for channel in motion.to_clip(poses, [0, 1]).channels]
        ['translation']
    """
    checks.instance(poses, "poses", Pose)
    if len(poses.shape) != 1:
        raise InvalidInputError(f"poses must have one leading axis, got the shape {poses.shape}")
    seconds = checks.as_seconds(times, "times", poses.shape)
    channels = []
    for path, values, rest in zip(
        NODE_PATHS, local_parts(poses), local_parts(poses.skeleton), strict=True
    ):
        if path == "rotation":
            values, rest = quat.make_continuous(values), quat.normalize(rest)
        noise = 4 * np.finfo(values.dtype).eps * np.abs(rest).max(axis=-1)
        moved = np.abs(values - rest).max(axis=(0, 2), initial=0) > noise
        channels += [
            Channel(k, path, seconds, values[:, k]) for k in np.flatnonzero(moved).tolist()
        ]
    for node, weights in poses.morph_weights.items():
        values = np.broadcast_to(weights, (len(seconds), weights.shape[-1]))
        channels.append(Channel(node, "weights", seconds, values))
    if not channels and len(poses.skeleton):  # a clip's length is that of its channels
        channels.append(Channel(0, "rotation", seconds, poses.rotations[:, 0]))
    return Clip(channels, name)


def sample_frames(skeleton: Skeleton, clip: Clip) -> tuple[Pose, Floats]:
    """The poses at the clip's own frame rate, or a multiple of a slow one, and their times."""
    nodes = len(checks.instance(skeleton, "skeleton", Skeleton))
    times, _ = frame_times(checks.instance(clip, "clip", Clip), None, nodes, dense=True)
    return clip.pose(skeleton, times), times
