"""All the cleaning steps in their order, for a recording or for a character's clips."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from versors import arrays, quat
from versors.motion import filtering
from versors.motion.frames import even_step, flag, frame_times, positive, size_of
from versors.motion.gaps import fill_gaps
from versors.motion.ordering import align_signs, merge_repeats
from versors.motion.recording import Change, Recording, seen
from versors.motion.reduction import reduce_clip, reduce_keys
from versors.motion.spikes import find_spikes
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip

_LONGEST_FRAME = 1 / 45  # slower keys are posed by hand, where a pose of one frame is meant


class CleanedCharacter(NamedTuple):
    character: Character
    changes: tuple[Change, ...]


def clean(
    recording: Recording,
    *,
    fps: float | None = None,
    smooth: float | None = None,
    max_gap: float | None = None,
    spikes: bool = True,
    reduce: float | None = None,
) -> Recording:
    """Sort, merge repeated times, mend spikes and short gaps, and align signs. A clean recording
    comes back unchanged. The result's `changes` say what was done.

    Args:
        fps: resample to this rate.
        smooth: the cutoff of a low-pass filter, in Hz.
        max_gap: the longest gap to fill, in seconds.
        spikes: whether to look for spikes and jumps.
        reduce: keep only the samples needed to stay within this many radians.
    """
    spikes = flag(spikes, "spikes")
    recording = align_signs(merge_repeats(recording))
    recording = align_signs(fill_gaps(find_spikes(recording) if spikes else recording, max_gap))
    recording = _filtered(recording, fps, smooth)
    return recording if reduce is None else reduce_keys(recording, reduce)


def _filtered(recording: Recording, fps: float | None, smooth: float | None) -> Recording:
    if smooth is not None:
        recording = filtering.smooth(recording, smooth)
    return recording if fps is None else filtering.resample(recording, fps)


def clean_character(
    character: Character,
    *,
    fps: float | None = None,
    smooth: float | None = None,
    spikes: bool = True,
    reduce: float | None = None,
) -> CleanedCharacter:
    """`clean` for every clip. `reduce` is a distance in world space, as in `reduce_clip`.

    Keys define a curve, so they have no gaps and their signs do not matter. Spikes are looked for
    in even frames, except in slow ones of a character with a mesh, which an animator has posed.
    """
    arrays.instance(character, "character", Character)
    spikes = flag(spikes, "spikes")
    fps = None if fps is None else positive(fps, "fps")
    smooth = None if smooth is None else positive(smooth, "smooth")
    skeleton, clips, changes = character.skeleton, [], []
    driven = {helper.node for helper in character.helpers}
    for clip in character.clips:
        results: dict[Channel, Channel] = {}
        own: list[Change] = []
        for group in _groups(clip, driven):
            recording = given = _as_frames(group, character, fps or smooth)
            step = even_step(given.times)
            if spikes and step and (step < _LONGEST_FRAME or not character.meshes):
                recording = find_spikes(given, least_distance=0.02 * size_of(skeleton))
                recording = fill_gaps(recording, np.inf) if recording.changes else recording
            recording = _filtered(recording, fps, smooth)
            for change in recording.changes:  # keys cannot hold a break, but no filter crossed it
                own.append(change._replace(text="jumps, left") if change.kind == "jump" else change)
            if any(change.kind != "jump" for change in recording.changes):
                results |= dict(_as_channels(group, given, recording))
        result = Clip([results.get(c, c) for c in clip.channels], clip.name) if results else clip
        if reduce is not None:
            before, result = result, reduce_clip(skeleton, result, reduce)
            lost = [
                np.setdiff1d(old.times, new.times)
                for old, new in zip(before.channels, result.channels, strict=True)
            ]
            own.append(Change("reduced", "", np.concatenate([[], *lost]), "keys not needed"))
        clips.append(result)
        prefix = f"{clip.name or len(clips) - 1}: " * (len(character.clips) > 1)
        changes += [
            c._replace(name=(prefix + c.name).removesuffix(": ")) for c in own if len(c.times)
        ]
    same = all(new is old for new, old in zip(clips, character.clips, strict=True))
    return CleanedCharacter(character if same else character.replace(clips=clips), tuple(changes))


def _groups(clip: Clip, driven: set[int]) -> list[list[Channel]]:
    """Linear channels of movement with the same key times. Others are left as they are."""
    groups = defaultdict(list)
    for channel in clip.channels:
        moves = channel.path in ("rotation", "translation") and channel.node not in driven
        if moves and channel.interpolation == "linear" and len(channel.times) > 2:
            groups[channel.times.tobytes()].append(channel)
    return list(groups.values())


def _nodes(group: Sequence[Channel]) -> dict[int, int]:
    return {node: k for k, node in enumerate(dict.fromkeys(channel.node for channel in group))}


def _as_frames(group: Sequence[Channel], character: Character, filtered: float | None) -> Recording:
    """A filter needs even samples of the curve, so sparse keys are sampled for one."""
    nodes, times, dtype = _nodes(group), group[0].times, group[0].values.dtype
    jumps = times[1:][times[1:] == times[:-1]]
    values = [channel.values for channel in group]
    if len(jumps) or (filtered and not even_step(times)):
        clip = Clip(group)
        fps = None if filtered else (len(times) - 1) / (clip.duration or 1)
        times, _ = frame_times(clip, fps, len(character.skeleton))
        pose = clip.pose(character.skeleton, times)
        parts = {"rotation": pose.rotations, "translation": pose.translations}
        values = [parts[channel.path][:, channel.node] for channel in group]
    rotations = np.tile(quat.identity(dtype=dtype), (len(times), len(nodes), 1))
    positions = np.full((len(times), len(nodes), 3), np.nan, dtype)
    for channel, keys in zip(group, values, strict=True):
        (rotations if channel.path == "rotation" else positions)[:, nodes[channel.node]] = keys
    breaks = np.zeros(rotations.shape[:2], bool)
    breaks[np.searchsorted(times, jumps).clip(0, len(times) - 1)] = True
    names = [character.skeleton.names[node] for node in nodes]
    return Recording(times, rotations, positions, names=names, breaks=breaks)


def _as_channels(
    group: Sequence[Channel], given: Recording, cleaned: Recording
) -> Iterator[tuple[Channel, Channel]]:
    nodes = _nodes(group)
    times = cleaned.times.astype(group[0].times.dtype)
    for channel in group:
        part, k = int(channel.path == "translation"), nodes[channel.node]
        values = cleaned.parts()[part][:, k]
        if not np.array_equal(values, given.parts()[part][:, k]):
            there = seen(values)
            yield channel, Channel(channel.node, channel.path, times[there], values[there])
