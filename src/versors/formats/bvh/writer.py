"""From a character to a BVH file, a block of frames at a time."""

import re
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import FileError, InvalidInputError
from versors.formats.bvh import hierarchy
from versors.formats.bvh.header import Channels, Header, Node, file_order, header_lines
from versors.formats.bvh.hierarchy import USUAL_ORDER, Hierarchy
from versors.formats.bvh.reader import Source
from versors.formats.files import replacing, warn
from versors.formats.text import number_rows
from versors.motion.sampling import Frames
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.rig.frame_times import frame_times

MOST_FRAMES = 10_000_000

_DECIMALS = 8  # of a degree
_TEXT_NUMBERS = 2**15
_SHORTEST_NUMBER = len("0.0 ")
_OFF_THE_POLE = (0, 1e-6, 0)  # degrees


def write(character: Character, path: Path, fps: float | None = None) -> None:
    clip = next(iter(character.clips), None)
    skeleton, source = character.skeleton, character.source
    if not len(skeleton):
        raise FileError("a BVH file needs at least one joint, and the skeleton has none")
    times, frame_time = _frame_times(clip or Clip([]), fps, len(skeleton))
    count, added = len(times), False
    if isinstance(source, Source) and hierarchy.fits(source.header.nodes, skeleton, clip):
        joints = hierarchy.as_loaded(source.header.nodes, skeleton, clip, times)
        _add_axes(joints)
        count, added = count if clip else 0, source.offsets == "add"
        if len(times) == 1:
            frame_time = source.header.frame_time or frame_time
    else:
        joints = hierarchy.rebuilt(character, clip, times)

    rows = _Rows(joints.nodes, added)
    needed, free = _SHORTEST_NUMBER * count * rows.width, shutil.disk_usage(path.parent).free
    if needed > free:
        raise FileError(f"{count:,} frames need over {needed:,} bytes, and the disk has {free:,}")
    if isinstance(source, Source) and source.header.has_title:
        warn("the input's text before HIERARCHY is left out, since Blender refuses such a file")
    header = Header(joints.nodes, count, frame_time)
    with replacing(path) as file:
        file.write("\n".join([*header_lines(header), ""]).encode())
        for block in map(rows.following, joints.blocks() if count and rows.width else ()):
            step = max(_TEXT_NUMBERS // rows.width, 1)
            for first in range(0, len(block), step):
                file.write("\n".join([*number_rows(block[first : first + step], " "), ""]).encode())


def _frame_times(clip: Clip, fps: float | None, nodes: int) -> tuple[Floats, float]:
    """A bad rate is the caller's error; too many frames are the file's."""
    rate = None if fps is None else checks.positive(fps, "fps")
    try:
        return frame_times(clip, rate, nodes, most=MOST_FRAMES)
    except InvalidInputError as error:
        raise FileError(str(error)) from None


def _add_axes(joints: Hierarchy) -> None:
    """A joint whose rotation channels cannot hold its motion gets three that can."""

    def give(node: Node, axes: str) -> None:
        others = (channel for channel in node.channels if channel[1] != "rotation")
        node.channels = (*others, *((axis, "rotation") for axis in axes))

    short = defaultdict(list)
    for index, node in enumerate(joints.nodes):
        if len(axes := node.axes("rotation")) > 3 or re.search(r"(.)\1", axes):
            give(node, USUAL_ORDER)
        elif len(axes) < 3 and not node.is_end:
            short[axes].append(index)
    lacking = {}
    for block in joints.blocks() if short else ():
        for axes, indices in short.items():
            full = _completed(axes)
            angles = _angles(_stacked(block.rotations, indices), full)
            spare = angles[..., [axis not in axes for axis in full]]
            turning = np.abs(spare).max(axis=(1, 2)) >= 10.0**-_DECIMALS
            lacking.update(dict.fromkeys(np.compress(turning, indices).tolist(), full))
    for index, full in lacking.items():
        give(joints.nodes[index], full)


class _Rows:
    """The numbers of one block of frames after another, with angles that run on between them."""

    def __init__(self, nodes: Sequence[Node], added: bool) -> None:
        self._nodes, self._added, self.width = nodes, added, 0
        self._alike: dict[Channels, dict[int, int]] = defaultdict(dict)  # their first columns
        self._last_angles: dict[Channels, Floats] = {}
        for index, _ in file_order(nodes):
            if channels := nodes[index].channels:
                self._alike[channels][index] = self.width
                self.width += len(channels)

    def following(self, block: Frames) -> Floats:
        """(frames, width)"""
        curves = np.empty((self.width, len(block.rotations[0])))
        for channels, firsts in self._alike.items():
            indices, columns = list(firsts), np.array(list(firsts.values()))
            model = self._nodes[indices[0]]
            vectors = {
                kind: _stacked(part, indices)
                for kind, part in (("position", block.translations), ("scale", block.scales))
                if model.axes(kind)
            }
            if self._added and "position" in vectors:
                vectors["position"] -= np.array([self._nodes[k].offset for k in indices])[:, None]
            turns = iter(
                np.moveaxis(self._turns(model, _stacked(block.rotations, indices)), -1, 0)
                if model.axes("rotation")
                else ()
            )
            for k, (axis, kind) in enumerate(channels):
                curves[columns + k] = (
                    next(turns) if kind == "rotation" else vectors[kind][..., "xyz".index(axis)]
                )
        return curves.T

    def _turns(self, model: Node, rotations: Floats) -> Floats:
        """(joints, frames, axes) continuous degrees."""
        axes = model.axes("rotation")
        full = _completed(axes)
        angles = _angles(rotations, full)
        if len(axes) < 3:
            angles = angles[..., [axis in axes for axis in full]]
        if (last := self._last_angles.get(model.channels)) is not None:
            angles = np.concatenate([last, angles], axis=1)
        if len(axes) < 3:
            angles = np.unwrap(angles, period=360, axis=1)
        else:
            jumps = np.abs(angles[:, 1:] - angles[:, :-1]).max(axis=(1, 2), initial=0) > 45
            locks = np.abs(angles[..., 1] - (90 if axes[0] == axes[2] else 0)).max(axis=1) > 89.999
            if last is not None:  # at gimbal lock, unwrapping would change what has been written
                angles[:, 0] += _OFF_THE_POLE
            if (rough := jumps | locks).any():
                angles[rough] = quat.unwrap_euler(
                    angles[rough], axes, intrinsic=True, axis=1, degrees=True
                )
        self._last_angles[model.channels] = angles[:, -1:].copy()
        return angles[:, 0 if last is None else 1 :].round(_DECIMALS) + 0.0


def _completed(axes: str) -> str:
    """A spare axis goes in the middle, where an angle of zero is far from gimbal lock."""
    spare = "".join(axis for axis in USUAL_ORDER if axis not in axes) * (len(axes) < 3)
    return axes[:1] + spare + axes[1:]


def _angles(rotations: Floats, axes: str) -> Floats:
    return quat.to_euler(rotations, axes, intrinsic=True, degrees=True)


def _stacked(part: Sequence[Floats], indices: list[int]) -> Floats:
    return np.array([part[index] for index in indices], np.float64)
