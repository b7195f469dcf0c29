"""Converting a file of motion, whether it holds a character or a table."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

import numpy as np

from versors import checks, formats, motion
from versors.errors import FileError, InvalidInputError
from versors.formats.bvh.reader import Offsets
from versors.formats.files import as_path, refuse_overwriting
from versors.formats.tables.options import Hints, Layout
from versors.formats.tables.writer import Form
from versors.jobs.motion_io import Motion, as_character, file_to_file, read_motion, write_motion
from versors.jobs.options import choose_clip, refuse_idle, require_a_clip, require_hints
from versors.motion.characters import Space
from versors.motion.recording import Recording
from versors.motion.sampling import sampled
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.frame_times import frame_times
from versors.rig.skeleton import Skeleton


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
    """Write `source` in the format of `output`.

    Args:
        source: the file of a character, or a table.
        output: the file to write. Its suffix gives the format.
        clip: the one clip to keep.
        node: the one object of a table to keep, or the one node to write to a table.
        fps: the rate of the frames, or of the keys. Those of the source by default.
        scale: a factor for all lengths, such as 0.01 for a BVH file in centimetres.
        onto: the file of a character that gets the clips, by `motion.retarget`.
        joints: for its joints, the source's, if their names do not tell.
        space: for a table of a character's nodes, "world" or "local".
        form: a table's rotations: "quaternion", "matrix", or such as "intrinsic-zyx".
        output_layout: of the table that is written, as for `write_table`.
        offsets: whether a BVH joint's position channels "replace" its OFFSET, or "add" to it.
        allow_outside: permits reading linked files from outside the input's folder.
        hints: those of `read_table`. Their `encoding` is also that of a BVH file.

    Returns:
        What was written.

    Raises:
        FileError: if a file is bad, or an output would replace one that is read.
        InvalidInputError: if an option is bad, or has no effect on these files.

    Examples:
        >>> import versors
        >>> turn = versors.Recording([0, 1], [[1, 0, 0, 0], [0.8, 0.6, 0, 0]])
        >>> versors.write_table(turn, "turn.csv")
        >>> len(versors.convert("turn.csv", "turn.glb", fps=10))
        11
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

        found, target = read_motion(file, offsets, allow_outside, hints), None
        if onto is not None:
            target = formats.load_any(as_path(onto), allow_outside, offsets, hints.get("encoding"))
        refuse_overwriting(out)
        if isinstance(found, Recording):
            found = found if node is None or records else found.only(node)
            found = found if fps is None else motion.resample(motion.merge_repeats(found), fps)
        else:
            found = found if clip is None else found.replace(clips=[choose_clip(found, clip)])
            require_a_clip(found, file, fps=fps)
            if fps is not None and formats.holds(out, "keys"):
                found = found.replace(clips=[_keyed_at(fps, each) for each in found.clips])
        if scale is not None:
            found = _scaled(found, checks.positive(scale, "scale"))
        if target is not None:
            found = _retargeted(as_character(found, file), target, joints, out)
        if isinstance(found, Character) and records:
            nodes = None if node is None else [node]
            found = motion.record(
                found, formats.only_clip(found, out), fps=fps, space=space, nodes=nodes
            )
        write_motion(found, file, out, fps, output_layout, form)
    return found


def _keyed_at(fps: float, clip: Clip) -> Clip:
    """The last key stays at the clip's end, so that a loop keeps its length."""
    times = np.append(frame_times(clip, fps, len(clip.channels))[0][:-1], clip.end)
    channels = (
        Channel(
            c.node,
            c.path,
            times,
            sampled(c, times),
            "step" if c.interpolation == "step" else "linear",
        )
        for c in clip.channels
    )
    return Clip(channels, clip.name)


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
    keeps = formats.holds(out, "several clips")
    return target.replace(clips=[*clips, *(target.clips if keeps else ())])
