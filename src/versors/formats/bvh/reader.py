"""From a BVH file to a character."""

import re
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Literal, NamedTuple, TextIO, get_args

import numpy as np

from versors import arrays, quat
from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.bvh.header import LARGEST, Header, Node, Words, read_header
from versors.formats.files import warn
from versors.formats.text import SPACES, blocks, open_text
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.skeleton import Skeleton

Offsets = Literal["replace", "add"]


class Source(NamedTuple):
    """What saving needs in order to write the same hierarchy."""

    header: Header
    skeleton: Skeleton
    offsets: Offsets


def read(path: Path, offsets: Offsets) -> Character:
    arrays.one_of(offsets, "offsets", get_args(Offsets))
    with open_text(path) as text:
        words = Words(text)
        header = read_header(words)
        nodes = header.nodes
        curves = _read_frames(text, words.line + 1, sum(len(node.channels) for node in nodes))
    frames = curves.shape[1]
    if frames > 1 and not 0 < header.frame_time < 1e9:
        raise FileError(f"line {words.line}: {frames} frames need a frame time above zero")
    if len(curves) and frames != header.frames:
        warn(f"it announces {header.frames} frames and holds {frames}, which were all read")

    times, first = np.arange(frames) * header.frame_time, 0
    channels: list[Channel] = []
    for index, node in enumerate(nodes if frames else ()):
        own = curves[first : first + len(node.channels)]
        channels += _channels(index, node, times, own, offsets)
        first += len(own)
    skeleton = Skeleton(
        [node.parent for node in nodes],
        [node.offset for node in nodes],
        names=[node.name for node in nodes],
    )
    clips = [Clip(channels, path.stem)] if channels else []
    return Character(skeleton, clips=clips, source=Source(header, skeleton, offsets))


def _read_frames(text: TextIO, line: int, width: int) -> Floats:
    """(channels, frames)."""
    parts: list[Floats] = [np.empty((width, 0))]
    for block in blocks(text, line, SPACES):
        block = block.rows(block.counts > 0)
        for row in np.flatnonzero(block.counts != width)[:1]:
            cause = "; is the file cut off?" if block.counts[row] < width else ""
            raise FileError(
                f"line {block.lines[row]}: expected {width} numbers, one for each channel, "
                f"got {block.counts[row]}{cause}"
            )
        cells = np.arange(len(block.firsts) * width)
        values = block.numbers(cells)
        for cell in np.flatnonzero(~(np.abs(values) < LARGEST))[:1]:
            raise block.error(cell, "a number")
        parts.append(values.reshape(len(block.firsts), width).T)
    out = np.empty((width, sum(part.shape[1] for part in parts)))
    return np.concatenate(parts, axis=1, out=out)


def _channels(
    index: int, node: Node, times: Floats, curves: Floats, offsets: Offsets
) -> Iterator[Channel]:
    def of_kind(kind: str) -> Floats:
        return curves[[own == kind for _, own in node.channels]]

    def vectors(kind: str, rest: tuple[float, ...]) -> Floats:
        values = np.tile(rest, (len(times), 1))
        values[:, ["xyz".index(axis) for axis in node.axes(kind)]] = of_kind(kind).T
        return values

    if node.axes("position"):
        added = offsets == "add"
        values = vectors("position", (0.0, 0.0, 0.0) if added else node.offset)
        yield Channel(index, "translation", times, values + node.offset if added else values)
    if axes := node.axes("rotation"):
        angles = np.stack(list(of_kind("rotation")), axis=1)
        runs = re.finditer(r"(?:(.)(?!\1)){0,2}.", axes)  # what `from_euler` takes at once
        turns = (
            quat.from_euler(angles[:, slice(*run.span())], run[0], intrinsic=True, degrees=True)
            for run in runs
        )
        yield Channel(index, "rotation", times, reduce(quat.multiply, turns))
    if node.axes("scale"):
        yield Channel(index, "scale", times, vectors("scale", (1.0, 1.0, 1.0)))
