"""Converting and cleaning a file of motion, whether it holds a character or a table."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from versors import arrays, formats, motion
from versors.errors import FileError, InvalidInputError
from versors.formats import tables
from versors.formats.bvh.reader import Offsets
from versors.formats.files import as_path, guarding, naming, note_input, refuse_overwriting, warn
from versors.formats.tables.options import Hints, Layout, Style
from versors.formats.tables.reader import kitti_times_file
from versors.formats.tables.writer import Form
from versors.jobs import plots
from versors.jobs.options import refuse_idle, require_hints
from versors.jobs.planning import KITTI_SUFFIXES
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
        source, output: files of a character or a table. Their suffixes give the formats.
        clip: the one clip to keep.
        node: the one object of a table to keep, or the one node to write to a table.
        fps: the rate of the frames, or of the keys. Those of the source by default.
        scale: a factor for all lengths, such as 0.01 for a BVH file in centimetres.
        onto: the file of a character that gets the clips, by `motion.retarget`.
        joints: for its joints, the source's, if their names do not tell.
        space: for a table of a character's nodes, "world" or "local".
        form, output_layout: as for `write_table`.
        offsets, allow_outside: as for `load`.
        hints: those of `read_table`. Their `encoding` is also that of a BVH file.

    Raises:
        FileError: if a file is bad, or an output would replace one that is read.
        InvalidInputError: if an option is bad, or has no effect on these files.
    """
    require_hints(hints)
    with file_to_file(source, output) as (file, out):
        writing = {"space": space, "form": form, "output_layout": output_layout}
        refuse_idle(file, out, {"clip": clip, "onto": onto, "offsets": offsets, **writing, **hints})
        records = formats.is_table(out) and (onto is not None or not formats.is_table(file))
        if node is not None and not (records or formats.is_table(file)):
            raise formats.no_effect(file, "node", "reading or writing a table")
        if joints is not None and onto is None:
            raise formats.no_effect(file, "joints", "use with onto (--onto)")
        if scale is not None and onto is not None:
            raise formats.no_effect(file, "scale", "use without onto, whose size the clips take")

        found, target = _read(file, offsets, allow_outside, hints), None
        if onto is not None:
            target = formats.load_any(as_path(onto), allow_outside, offsets, hints.get("encoding"))
        refuse_overwriting(out)
        if isinstance(found, Recording):
            found = found if node is None or records else found.only(node)
            found = found if fps is None else motion.resample(motion.merge_repeats(found), fps)
        else:
            found = found if clip is None else found.replace(clips=[choose_clip(found, clip)])
            _require_a_clip(found, file, fps=fps)
            if fps is not None and not formats.is_text(out):
                found, _ = motion.clean_character(found, fps=fps, spikes=False)
        if scale is not None:
            found = _scaled(found, positive(scale, "scale"))
        if target is not None:
            found = _retargeted(_as_character(found, file), target, joints, out)
        if isinstance(found, Character) and records:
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
    """`motion.clean` from file to file, or `motion.clean_character`.

    Args:
        source, output: files of a character or a table. Their suffixes give the formats.
        fps, smooth, max_gap, spikes: as for `motion.clean`. Only a table has gaps.
        reduce: the error allowed: in radians for a table, and in the file's units for a character.
        plot: a .png, .svg or .pdf file for a picture of before and after.
        offsets, allow_outside: as for `load`.
        hints: those of `read_table`. Their `encoding` is also that of a BVH file.

    Returns:
        What was read, what was written, and the changes.

    Raises:
        FileError: if a file is bad, or an output would replace one that is read.
        InvalidInputError: if an option is bad, or has no effect on these files.
    """
    require_hints(hints)
    picture = None if plot is None else plots.destination(plot)
    with file_to_file(source, output, picture) as (file, out):
        refuse_idle(file, out, {"max_gap": max_gap, "offsets": offsets, **hints})
        if reduce is not None and formats.is_bvh(out):
            raise InvalidInputError("a BVH file holds every frame, so write reduced keys to glTF")
        if reduce is not None and formats.is_table(out) and not formats.is_table(file):
            raise InvalidInputError(
                "a table of a character holds every frame, so write reduced keys to glTF"
            )
        before = _read(file, offsets, allow_outside, hints)
        refuse_overwriting(out, picture)
        after: Motion
        if isinstance(before, Recording):
            after = motion.clean(
                before, fps=fps, smooth=smooth, max_gap=max_gap, spikes=spikes, reduce=reduce
            )
            changes = after.changes
        else:
            _require_a_clip(before, file, fps=fps, smooth=smooth, reduce=reduce)
            after, changes = motion.clean_character(
                before, fps=fps, smooth=smooth, spikes=spikes, reduce=reduce
            )
        shown = _most_changed(before, after, changes) if picture else []  # which may be refused
        write_motion(after, file, out, fps)
        if picture:
            plots.draw_cleaning(shown[0], shown[1], changes, picture, out)
    return Cleaned(before, after, changes)


def choose_clip(character: Character, which: str | int) -> Clip:
    """Digits from a command line are an index, unless a clip has them as its name."""
    named = any(clip.name == which for clip in character.clips)
    return character.clip(
        int(which) if isinstance(which, str) and which.isdecimal() and not named else which
    )


@contextmanager
def file_to_file(
    source: object, output: object, picture: Path | None = None
) -> Iterator[tuple[Path, Path]]:
    """The two paths of a job, which cannot write any file that it reads."""
    file, out = as_path(source), as_path(output)
    with guarding(file) as own:
        refuse_overwriting(out, picture)
        formats.require_writable(out, formats.SUFFIXES)
        with naming(out):
            if (times := kitti_times_file(out)).exists() and not out.exists():
                for poses in filter(Path.exists, map(out.with_suffix, KITTI_SUFFIXES)):
                    own.keep(times, f"it holds the times of {poses.name}, which would be lost")
        yield file, out


def _read(file: Path, offsets: Offsets, allow_outside: bool, hints: Hints) -> Motion:
    if not formats.is_table(file):
        return formats.load_any(file, allow_outside, offsets, hints.get("encoding"))
    found = tables.read_table(file, **hints)
    if isinstance(found.source, Style) and found.source.layout == "kitti":
        note_input(kitti_times_file(file))  # it belongs to the input even if `rate` replaced it
    return found


def _require_a_clip(character: Character, file: Path, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not character.clips:
            raise formats.no_effect(file, name, "a file that has a clip")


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
        return found.scaled(factor)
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
