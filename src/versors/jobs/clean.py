"""Cleaning a file of motion, whether it holds a character or a table."""

import os
from typing import NamedTuple, Unpack

from versors import formats, motion
from versors.errors import InvalidInputError
from versors.formats.bvh.reader import Offsets
from versors.formats.files import refuse_overwriting
from versors.formats.tables.options import Hints
from versors.jobs import plots
from versors.jobs.motion_io import Motion, file_to_file, read_motion, write_motion
from versors.jobs.options import refuse_idle, require_a_clip, require_hints
from versors.motion.changes import Change
from versors.motion.recording import Recording
from versors.rig.character import Character


class Cleaned(NamedTuple):
    """What `clean` did.

    Attributes:
        before: the character or recording that was read.
        after: the one that was written.
        changes: each kind of change, with its times.

    Examples:
        >>> import versors
        >>> versors.write_table(versors.Recording([0.1, 0], [[1, 0, 0, 0]] * 2), "turn.csv")
        >>> [change.kind for change in versors.clean("turn.csv", "clean.csv").changes]
        ['sorted']
    """

    before: Motion
    after: Motion
    changes: tuple[Change, ...]


def clean(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    fps: float | None = None,
    smooth: float | None = None,
    max_gap: float | None = None,
    spikes: bool = True,
    reduce: float | None = None,
    plot: str | os.PathLike[str] | None = None,
    offsets: Offsets = "replace",
    allow_outside: bool = False,
    **hints: Unpack[Hints],
) -> Cleaned:
    """`motion.clean` from file to file, or `motion.clean_character`.

    Args:
        source: the file of a character, or a table.
        output: the file to write. Its suffix gives the format.
        fps: resample to this many frames a second.
        smooth: filter out what is faster than this, in hertz.
        max_gap: the longest gap of a table to fill, in seconds.
        spikes: whether to look for spikes and jumps.
        reduce: the error allowed: in radians for a table, and in the file's units for a character.
        plot: a .png, .svg or .pdf file for a picture of before and after.
        offsets: whether a BVH joint's position channels "replace" its OFFSET, or "add" to it.
        allow_outside: permits reading linked files from outside the input's folder.
        hints: those of `read_table`. Their `encoding` is also that of a BVH file.

    Returns:
        What was read, what was written, and the changes.

    Raises:
        FileError: if a file is bad, or an output would replace one that is read.
        InvalidInputError: if an option is bad, or has no effect on these files.

    Examples:
        >>> import versors
        >>> turn = versors.Recording([0.1, 0], [[1, 0, 0, 0], [1, 0, 0, 0]])
        >>> versors.write_table(turn, "turn.csv")
        >>> versors.clean("turn.csv", "clean.csv").after.seconds.tolist()
        [0.0, 0.1]
    """
    require_hints(hints)
    picture = None if plot is None else plots.destination(plot)
    with file_to_file(source, output, picture) as (file, out):
        refuse_idle(file, out, {"max_gap": max_gap, "offsets": offsets, **hints})
        if reduce is not None and not (formats.holds(out, "keys") or formats.is_table(out)):
            raise InvalidInputError("a BVH file holds every frame, so write reduced keys to glTF")
        if reduce is not None and formats.is_table(out) and not formats.is_table(file):
            raise InvalidInputError(
                "a table of a character holds every frame, so write reduced keys to glTF"
            )
        before = read_motion(file, offsets, allow_outside, hints)
        refuse_overwriting(out, picture)
        after: Motion
        if isinstance(before, Recording):
            after = motion.clean(
                before, fps=fps, smooth=smooth, max_gap=max_gap, spikes=spikes, reduce=reduce
            )
            changes = after.changes
        else:
            require_a_clip(before, file, fps=fps, smooth=smooth, reduce=reduce)
            after, changes = motion.clean_character(
                before, fps=fps, smooth=smooth, spikes=spikes, reduce=reduce
            )
        shown = _most_changed(before, after, changes) if picture else []  # which may be refused
        write_motion(after, file, out, fps)
        if picture:
            plots.draw_cleaning(shown[0], shown[1], changes, picture, out)
    return Cleaned(before, after, changes)


def _most_changed(before: Motion, after: Motion, changes: tuple[Change, ...]) -> list[Recording]:
    """The one object that is worth drawing, before and after."""
    counts: dict[str, int] = {}
    for change in (change for change in changes if change.name):
        counts[change.name] = counts.get(change.name, 0) + len(change.times)
    name = max(counts, key=counts.__getitem__, default="")
    shown = []
    for found in (before, after):
        if isinstance(found, Character):
            labels = [f"{clip.name or k}: " for k, clip in enumerate(found.clips)]
            clip = next((k for k, label in enumerate(labels) if name.startswith(label)), 0)
            own = name.removeprefix(labels[clip]) if labels else name
            node = own if own in found.names else 0
            found = motion.record(found, clip if labels else None, space="local", nodes=[node])
        shown.append(found.only(name if name in found.names else 0))
    return shown
