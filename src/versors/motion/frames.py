"""Clips as frames: the times to sample them at, their values there, and the way back."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from versors import checks, quat
from versors.arrays import Floats, Integers
from versors.errors import InvalidInputError
from versors.rig.clip import NODE_PATHS, Channel, Clip
from versors.rig.key_times import key_times
from versors.rig.pose import Pose
from versors.rig.skeleton import Skeleton

K = TypeVar("K")
V = TypeVar("V")

MOST_FRAMES = 100_000_000

# Frames between sparse keys are made up, so the size of the input sets no bound on them.
_SPARSE = 16  # frames for each key
_MOST_MADE_UP, _MOST_MADE_UP_POSES = 1_000_000, 10_000_000
_SLOWEST, _FASTEST = 30.0, 120.0  # frames a second, for a clip that has no rate of its own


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


def node_index(skeleton: Skeleton, node: object, name: str) -> int:
    """A node, given by its name or its index."""
    if isinstance(node, str):
        return skeleton.index(node)
    if (index := checks.as_index(node, name)) >= len(skeleton):
        raise InvalidInputError(f"{name} must be a node below {len(skeleton)}, got {node}")
    return index


def as_mapping(value: Mapping[K, V] | None, name: str) -> dict[K, V]:
    try:
        return {} if value is None else dict(value)
    except (TypeError, ValueError):
        raise InvalidInputError(f"{name} must be a mapping, got {type(value).__name__}") from None


def parents_first(skeleton: Skeleton) -> Integers:
    return np.argsort(skeleton.depths(), kind="stable")


def generations(skeleton: Skeleton) -> Iterator[Integers]:
    """The nodes at each depth, from the roots down."""
    depths = skeleton.depths()
    order = np.argsort(depths, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(depths[order])) + 1)


def world_rotations(pose: Pose) -> Floats:
    """(..., nodes, 4) the product of the rotations down to each node, whatever the scales."""
    rotations = np.array(pose.rotations, np.float64)
    for nodes in list(generations(pose.skeleton))[1:]:
        above = rotations[..., pose.skeleton.parents[nodes], :]
        rotations[..., nodes, :] = quat.multiply(above, rotations[..., nodes, :])
    return rotations


def finite_world(pose: Pose) -> Floats:
    """Large scales multiply down a chain. What is left must bear squaring."""
    world, most = pose.world, np.sqrt(np.finfo(pose.world.dtype).max) / 1e3
    if not (-most < world.min(initial=0) and world.max(initial=0) < most):
        raise InvalidInputError(f"the nodes' transforms in the world must stay under {most:.0e}")
    return world


def size_of(skeleton: Skeleton) -> float:
    """The diagonal of the box around the nodes at rest, or 1 if they are all in one place."""
    places = finite_world(skeleton.pose())[:, :3, 3].astype(np.float64)
    return (float(np.linalg.norm(np.ptp(places, axis=0))) if len(places) else 0.0) or 1.0


def positive(value: object, name: str) -> float:
    given = checks.as_seconds(value, name, ())  # type: ignore[arg-type]
    checks.require((given > 0) & (given < np.inf), given, name, "above zero, and finite")
    checks.require(np.abs(np.log10(given)) <= 100, given, name, "from 1e-100 to 1e100")
    return float(given)


def flag(value: object, name: str) -> bool:
    return bool(checks.as_array(value, name, (), "biu", "True or False"))  # type: ignore[arg-type]


def direction(value: ArrayLike, name: str) -> Floats:
    axis = checks.finite_floats(value, name, (3,), np.float64)
    checks.require(np.asarray(axis.any()), axis, name, "other than zero")
    return axis / math.hypot(*axis)


def frame_count(seconds: float, fps: float, nodes: int = 1, keys: int = 0) -> int:
    """How many frames fit in `seconds`, with the first at zero. Each is to hold `nodes`, and they
    are to be made from `keys` samples."""
    made_up = min(_MOST_MADE_UP, _MOST_MADE_UP_POSES // max(nodes, 1))
    most = min(max(made_up, _SPARSE * keys), MOST_FRAMES // max(nodes, 1))
    if not float(seconds) * float(fps) < most:
        raise InvalidInputError(
            f"{seconds:g} s at {fps:g} frames a second is over the limit of {most:,} frames"
            + f" of {nodes:,} nodes" * (nodes > 1)
            + f" from {keys:,} samples; check the times, or give a lower --fps" * (keys > 0)
        )
    return int(seconds * fps + 1e-3) + 1


def even_step(times: Floats) -> float | None:
    """The step between `times`, if they are evenly spaced to within their rounding."""
    if len(times) < 2 or times[-1] <= times[0]:
        return None
    step = (float(times[-1]) - float(times[0])) / (len(times) - 1)
    slack = 1e-3 * step + 2 * float(np.spacing(np.abs(times[[0, -1]]).max()))
    return step if np.abs(np.diff(times) - step).max() <= slack else None


def frame_times(clip: Clip, fps: float | None = None, nodes: int = 1) -> tuple[Floats, float]:
    """Even times that cover the clip, and their step: that of its own frames, by default."""
    densest = max((c.times for c in clip.channels), key=len, default=np.zeros(1))
    if fps is None:
        step = even_step(densest)
        whole = clip.start == 0 and densest[-1] == clip.end and densest.dtype == np.float64
        if step and whole and (np.arange(len(densest)) * densest[1] == densest).all():
            frame_count(clip.duration, 1 / step, nodes, len(densest))
            return densest, float(densest[1])
        steps = np.diff(key_times(clip.channels))
        usual = step or (float(np.median(steps)) if len(steps) else 1.0)
        fps = 1 / max(usual, 1e-9)
        fps = round(fps) if abs(fps - round(fps)) < 1e-5 * fps else fps
        if not step:
            fps = min(fps, _FASTEST)
        if fps < 0.75 * _SLOWEST:  # a whole multiple, so that the keys stay on frames
            fps *= float(np.ceil(_SLOWEST / fps))
    fps = positive(fps, "fps")
    step = 1 / fps
    count = frame_count(clip.duration, fps, nodes, len(densest))
    count += (count - 1 + 1e-3) * step < clip.duration
    return clip.start + np.arange(count) * step, step


def to_clip(poses: Pose, times: ArrayLike, name: str | None = None) -> Clip:
    """A clip through `poses` (frames,) at `times`. What stays at rest gets no channel."""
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
