"""All the cleaning steps in their order, for a recording or for a character's clips."""

from typing import NamedTuple

import numpy as np

from versors import checks
from versors.errors import InvalidInputError
from versors.motion.changes import Change
from versors.motion.cleaning import channels, filtering
from versors.motion.cleaning.gaps import fill_gaps
from versors.motion.cleaning.ordering import align_signs, merge_repeats
from versors.motion.cleaning.reduction import reduce_clip, reduce_keys
from versors.motion.cleaning.spikes import find_spikes
from versors.motion.hierarchy import size_of
from versors.motion.recording import Recording
from versors.motion.rows import with_changes
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.frame_times import even_step

_LONGEST_CAPTURED = 1 / 45  # slower keys are posed by hand, where a pose of one frame is meant
_STEPS = ("posed", "spike", "jump", "filled", "gap", "missing", "unseen", "smoothed", "resampled")


class CleanedCharacter(NamedTuple):
    """What `clean_character` made.

    Attributes:
        character: with the cleaned clips; the same object if none changed.
        changes: each kind of change. With several clips, a change's name starts with its clip's.

    Examples:
        >>> from versors import motion
        >>> from versors.demo import twisting_arm
        >>> character, changes = motion.clean_character(twisting_arm())
        >>> changes
        ()
    """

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
    """Sort, merge repeated times, mend spikes and short gaps, and align signs.

    Args:
        recording: any.
        fps: resample to this many frames a second.
        smooth: the cutoff of a low-pass filter, in hertz.
        max_gap: the longest gap to fill, in seconds, as for `fill_gaps`.
        spikes: whether to look for spikes and jumps.
        reduce: keep only the samples needed to stay within this many radians.

    Returns:
        A recording whose `changes` say what was done. A clean one comes back unchanged.

    Raises:
        InvalidInputError: if an argument is out of range, or the frames are over the limit.

    Examples:
        >>> import numpy as np
        >>> from versors import Recording, motion, quat
        >>> times = np.arange(101) / 100
        >>> spin = quat.from_axis_angle([0, 0, 1], times)
        >>> spin[50] = quat.identity()
        >>> [change.kind for change in motion.clean(Recording(times, spin)).changes]
        ['spike', 'filled']
    """
    spikes = checks.flag(spikes, "spikes")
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
    """`clean` for every clip of a character.

    Keys define a curve, so they have no gaps and their signs do not matter. Cubic channels become
    linear if they are smoothed or resampled.

    Args:
        character: any.
        fps: resample to this many frames a second.
        smooth: the cutoff of a low-pass filter, in hertz.
        spikes: whether to look for spikes in even frames. In a character with a mesh and under 45
            frames a second, which an animator has posed, they are only reported.
        reduce: drop keys within this distance in world space, as `reduce_clip` does.

    Returns:
        The character, and the changes.

    Raises:
        InvalidInputError: if an argument is out of range, or there is no motion for it to act on.

    Examples:
        >>> from versors import motion
        >>> from versors.demo import twisting_arm
        >>> cleaned = motion.clean_character(twisting_arm(), fps=10)
        >>> len(cleaned.character.clips[0].channels[0].times)
        11
    """
    checks.instance(character, "character", Character)
    spikes = checks.flag(spikes, "spikes")
    fps = None if fps is None else checks.positive(fps, "fps")
    smooth = None if smooth is None else checks.positive(smooth, "smooth")
    skeleton, clips, changes = character.skeleton, [], []
    filtered = bool(fps or smooth)
    if (filtered or reduce is not None) and not any(clip.duration for clip in character.clips):
        name = "fps" if fps else "smooth" if smooth else "reduce"
        raise InvalidInputError(f"{name} has no effect, since the character has no motion")
    for clip in character.clips:
        results: dict[Channel, Channel] = {}
        own: list[Change] = []
        for group in channels.groups(clip, character):
            found: list[Change] = []
            for part in channels.in_parts(group):
                successors, made = _clean_group(part, character, fps, smooth, spikes)
                results |= successors
                told = {change.kind for change in found} & {"smoothed", "resampled"}
                found += [change for change in made if change.kind not in told]
            own += sorted(found, key=lambda change: _STEPS.index(change.kind))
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


def _clean_group(
    group: list[Channel],
    character: Character,
    fps: float | None,
    smooth: float | None,
    spikes: bool,
) -> tuple[dict[Channel, Channel], list[Change]]:
    """The successor of each channel that changed, and the changes."""
    filtered = bool(fps or smooth)
    searched = spikes and channels.is_rigid(group[0]) and len(group[0].times) > 3
    if not (searched or filtered):
        return {}, []
    recording = given = channels.as_recording(group, character, filtered, fps)
    changes: list[Change] = []
    if searched:
        recording, changes = _without_spikes(given, group[0], character)
    recording = _filtered(recording, fps, smooth)
    if fps and len(recording) != len(group[0].times) and not _was_resampled(recording):
        recording = with_changes(recording, [filtering.resampling(recording.times, fps)])
    for change in recording.changes:  # keys cannot hold a break, but no filter crossed it
        changes.append(change._replace(text="jumps, left") if change.kind == "jump" else change)
    if all(change.kind == "jump" for change in recording.changes):
        return {}, changes
    return dict(channels.as_channels(group, given, recording, filtered)), changes


def _was_resampled(recording: Recording) -> bool:
    return any(change.kind == "resampled" for change in recording.changes)


def _without_spikes(
    frames: Recording, keys: Channel, character: Character
) -> tuple[Recording, list[Change]]:
    """The mended frames, and what looks like a spike but may be meant."""
    step = even_step(np.unique(keys.times))
    if step is None or (step > channels.LONGEST_FRAME and keys.interpolation != "linear"):
        return frames, []
    found = find_spikes(frames, least_distance=0.02 * size_of(character.skeleton))
    if character.meshes and step >= _LONGEST_CAPTURED:
        text = "keys like spikes, left as posed by hand"
        return frames, [
            Change("posed", c.name, c.times, text) for c in found.changes if c.kind == "spike"
        ]
    return fill_gaps(found, np.inf) if found.changes else found, []
