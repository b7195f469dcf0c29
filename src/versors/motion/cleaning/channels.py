"""Channels as a recording, so that its cleaning steps serve them, and the way back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.motion.recording import Mask, Recording, is_present, parts_of
from versors.motion.sampling import sampled
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.frame_times import even_step, frame_times

LONGEST_FRAME = 1 / 20
"""Seconds. Keys that are further apart are poses, and no frames."""

_LEAST_RATE = 30.0
_MOST_KEYS = 2**17  # times nodes, in one recording


def is_rigid(channel: Channel) -> bool:
    return channel.path in ("rotation", "translation")


def groups(clip: Clip, character: Character) -> list[list[Channel]]:
    """Channels with the same key times and interpolation: those that move nodes, and the rest."""
    driven, found = {helper.node for helper in character.helpers}, defaultdict(list)
    for channel in clip.channels:
        holds = len(channel.times) <= 2 and channel.tangents is None
        holds = holds and np.array_equal(channel.values[0], channel.values[-1])
        if channel.node not in driven and channel.times[-1] > channel.times[0] and not holds:
            found[channel.times.tobytes(), channel.interpolation, is_rigid(channel)].append(channel)
    return list(found.values())


def in_parts(group: Sequence[Channel]) -> list[list[Channel]]:
    """A long group as smaller ones, with each node's channels together."""
    nodes = {node: k for k, node in enumerate(dict.fromkeys(c.node for c in group))}
    size, found = max(_MOST_KEYS // len(group[0].times), 1), defaultdict(list)
    for channel in group:
        found[nodes[channel.node] // size].append(channel)
    return list(found.values())


def _objects(group: Sequence[Channel]) -> list[slice]:
    """A node's rotation and translation share an object. Other values are positions, in threes."""
    if is_rigid(group[0]):
        nodes = {node: k for k, node in enumerate(dict.fromkeys(c.node for c in group))}
        return [slice(nodes[c.node], nodes[c.node] + 1) for c in group]
    edges = np.cumsum([0, *(-(-c.values.shape[1] // 3) for c in group)]).tolist()
    return list(map(slice, edges, edges[1:]))


def as_recording(
    group: Sequence[Channel], character: Character, filtered: bool, fps: float | None
) -> Recording:
    """A filter needs even samples of the curve, so sparse keys are sampled for one: at a whole
    multiple of `fps`, so that its frames lie on the curve."""
    times, objects = group[0].times, _objects(group)
    step, values = even_step(times), [channel.values for channel in group]
    are_frames = step is not None and step < LONGEST_FRAME
    jumps = times[1:][times[1:] == times[:-1]]
    if filtered and not are_frames and group[0].interpolation == "step":
        jumps = times[1:]
    if len(jumps) or (filtered and not are_frames):
        clip = Clip(group)
        rate = (len(times) - 1) / clip.duration
        if filtered:
            usual = 1 / frame_times(clip)[1]
            rate = (fps or usual) * np.ceil(max(usual, _LEAST_RATE) / (fps or usual) - 1e-3)
        times, _ = frame_times(clip, rate, len(character.skeleton))
        values = [sampled(channel, times) for channel in group]
    leading, dtype = (len(times), max(own.stop for own in objects)), group[0].values.dtype
    rotations = np.tile(quat.identity(dtype=dtype), (*leading, 1))
    positions, names = np.full((*leading, 3), np.nan, dtype), [""] * leading[1]
    for channel, own, keys in zip(group, objects, values, strict=True):
        names[own] = [character.skeleton.names[channel.node]] * (own.stop - own.start)
        if channel.path == "rotation":
            rotations[:, own.start] = keys
        else:
            threes = np.pad(keys, [(0, 0), (0, -keys.shape[1] % 3)])
            positions[:, own] = threes.reshape(len(times), -1, 3)
    breaks = np.zeros(leading, bool)
    breaks[np.searchsorted(times, jumps).clip(0, len(times) - 1)] = True
    return Recording(times, rotations, positions, names=names, breaks=breaks)


def as_channels(
    group: Sequence[Channel], given: Recording, cleaned: Recording, filtered: bool
) -> Iterator[tuple[Channel, Channel]]:
    """Each channel that cleaning changed, and its successor."""
    times = cleaned.times.astype(group[0].times.dtype)
    for channel, own in zip(group, _objects(group), strict=True):
        part, width = int(channel.path != "rotation"), channel.values.shape[1]
        before, values = (
            parts_of(r)[part][:, own].reshape(len(r), -1)[:, :width] for r in (given, cleaned)
        )
        if np.array_equal(values, channel.values if filtered else before):
            continue
        there, interpolation, tangents = is_present(values), channel.interpolation, None
        if not is_rigid(channel):  # a filter overshoots, which could turn a scale inside out
            values = values.clip(before.min(axis=0), before.max(axis=0))
        if interpolation == "cubic":
            if not filtered and there.all() and np.array_equal(times, channel.times):
                values, tangents = _mended(channel, values, (values != before).any(axis=1))
            else:
                interpolation = "linear"
        keys = times[there], values[there]
        yield channel, Channel(channel.node, channel.path, *keys, interpolation, tangents)


def _mended(channel: Channel, values: Floats, changed: Mask) -> tuple[Floats, Floats]:
    """With new tangents at and beside each changed key, since exporters derive them from it."""
    assert channel.tangents is not None
    signs = np.ones((len(values), 1), values.dtype)
    if channel.path == "rotation":  # a cubic takes no short way, so signs matter
        continuous = quat.make_continuous(values)
        signs, values = np.sign((continuous * values).sum(axis=1, keepdims=True)), continuous
    tangents = channel.tangents * signs[..., None]
    near = np.convolve(changed, np.ones(3), "same") > 0
    tangents[near] = np.gradient(values, channel.times, axis=0)[near, None]
    return values, tangents
