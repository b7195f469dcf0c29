"""Converting and cleaning a file of motion, whether it holds a character or a table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from versors import arrays, formats, motion
from versors.errors import FileError, InvalidInputError
from versors.formats import bvh, tables
from versors.formats.bvh.reader import Offsets
from versors.formats.files import as_path, naming, refuse_overwriting, warn
from versors.formats.tables.options import Hints, Layout
from versors.formats.tables.writer import Form
from versors.jobs import plots
from versors.motion.frames import positive
from versors.motion.objects import Space
from versors.motion.recording import Change, Recording
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.skeleton import Skeleton

Motion = Character | Recording


class Cleaned(NamedTuple):
    before: Motion
    after: Motion
    changes: tuple[Change, ...]


def convert(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    clip: str | int | None = None,
    node: str | None = None,
    fps: float | None = None,
    scale: float | None = None,
    onto: str | os.PathLike[str] | None = None,
    joints: Mapping[str | int, str | int] | None = None,
    space: Space = "world",
    form: Form = "quaternion",
    output_layout: Layout | None = None,
    offsets: Offsets = "replace",
    allow_outside: bool = False,
    **hints: Unpack[Hints],
) -> Motion:
    """Write `source` in the format of `output`, and return what was written.

    Args:
        clip: the one clip to keep.
        node: the one node or object to write to a table.
        fps: the rate of the frames. Those of the source by default.
        scale: a factor for all lengths, such as 0.01 for a BVH file in centimetres.
        onto: the file of a character that gets the clips, by `motion.retarget`.
        joints: for its joints, the source's, if their names do not tell.
        space: for a table of a character's nodes, "world" or "local".
        form, output_layout: as for `write_table`. The `hints` are those of `read_table`.
    """
    file, out = checked_paths(source, output)
    found = _read(file, offsets, allow_outside, hints)
    if isinstance(found, Recording):
        found = found if node is None else found.only(node)
        found = found if fps is None else motion.resample(motion.merge_repeats(found), fps)
    elif clip is not None:
        found = found.replace(clips=[choose_clip(found, clip)])
    if scale is not None:
        found = _scaled(found, positive(scale, "scale"))
    if onto is not None:
        refuse_overwriting(as_path(onto), out)
        target = formats.load(onto, allow_outside=allow_outside, offsets=offsets)
        found = _retargeted(_as_character(found, file), target, joints, out)
    if isinstance(found, Character) and formats.is_table(out):
        nodes = None if node is None else [node]
        found = motion.record(
            found, formats.only_clip(found, out), fps=fps, space=space, nodes=nodes
        )
    write_motion(found, file, out, fps, output_layout, form)
    return found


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
    """`motion.clean` from file to file, or `motion.clean_character`. `plot` names a picture of
    before and after. `reduce` is in radians for a table, and in the file's units for a character.
    """
    file, out = checked_paths(source, output)
    picture = None if plot is None else plots.destination(plot, file)
    before = _read(file, offsets, allow_outside, hints)
    if reduce is not None and out.suffix.lower() in bvh.SUFFIXES:
        raise InvalidInputError("a BVH file holds every frame, so write reduced keys to glTF")
    after: Motion
    if isinstance(before, Recording):
        after = motion.clean(
            before, fps=fps, smooth=smooth, max_gap=max_gap, spikes=spikes, reduce=reduce
        )
        changes = after.changes
    else:
        after, changes = motion.clean_character(
            before, fps=fps, smooth=smooth, spikes=spikes, reduce=reduce
        )
    write_motion(after, file, out, fps)
    if picture:
        was, now = _most_changed(before, after, changes)
        plots.draw_cleaning(was, now, changes, picture)
    return Cleaned(before, after, changes)


def choose_clip(character: Character, which: str | int) -> Clip:
    """Digits from a command line are an index, unless a clip has them as its name."""
    named = any(clip.name == which for clip in character.clips)
    return character.clip(
        int(which) if isinstance(which, str) and which.isdecimal() and not named else which
    )


def checked_paths(source: object, output: object) -> tuple[Path, Path]:
    file, out = as_path(source), as_path(output)
    refuse_overwriting(file, out)
    formats.require_writable(out, formats.SUFFIXES)
    return file, out


def _read(file: Path, offsets: Offsets, allow_outside: bool, hints: Hints) -> Motion:
    if formats.is_table(file):
        return tables.read_table(file, **hints)
    return formats.load(file, allow_outside=allow_outside, offsets=offsets)


def write_motion(
    found: Motion,
    file: Path,
    out: Path,
    fps: float | None = None,
    layout: Layout | None = None,
    form: Form = "quaternion",
) -> None:
    if isinstance(found, Recording) and formats.is_table(out):
        return tables.write_table(found, out, layout=layout, form=form)
    formats.save(_as_character(found, file), out, fps)
    with naming(out):
        if isinstance(found, Recording) and found.extras:
            warn(f"it has no room for the columns {arrays.listed(list(found.extras))}")
        if isinstance(found, Recording) and found.times[:1].astype(np.float64).any():
            warn(f"its times count from the first sample, which was at {found.times[0]}")
    return None


def _as_character(found: Motion, file: Path) -> Character:
    return found if isinstance(found, Character) else tables.as_character(found, file)


def _scaled(found: Motion, factor: float) -> Motion:
    if isinstance(found, Recording):
        rotations, *positions = found.parts()
        return found.changed([], [rotations, *(part * factor for part in positions)])
    if found.meshes:
        raise FileError("only a skeleton or a table can be scaled, and this character has meshes")

    def channel(c: Channel) -> Channel:
        if c.path != "translation":
            return c
        tangents = None if c.tangents is None else c.tangents * factor
        return Channel(c.node, c.path, c.times, c.values * factor, c.interpolation, tangents)

    old = found.skeleton
    skeleton = Skeleton(
        old.parents,
        old.translations * factor,
        old.rotations,
        old.scales,
        names=old.names,
        shears=old.shears,
    )
    clips = [Clip(map(channel, clip.channels), clip.name) for clip in found.clips]
    return found.replace(skeleton=skeleton, clips=clips)


def _retargeted(
    source: Character, target: Character, joints: Mapping[str | int, str | int] | None, out: Path
) -> Character:
    """The new clips come first. The target's own stay too, in a format that holds several."""
    if not source.clips:
        raise InvalidInputError("there is no clip to put on the other character")
    clips = [
        motion.retarget(source.skeleton, clip, target.skeleton, joints) for clip in source.clips
    ]
    keeps = out.suffix.lower() in formats.MESH_SUFFIXES
    return target.replace(clips=[*clips, *(target.clips if keeps else ())])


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
