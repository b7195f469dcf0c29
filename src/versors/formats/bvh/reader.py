"""From a BVH file to a character."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Literal, NamedTuple, TextIO, get_args

import numpy as np

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.bvh.header import LARGEST, Header, Node, Words, read_header
from versors.formats.files import warn
from versors.formats.text import SPACES, blocks, open_text
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.skeleton import Skeleton

Offsets = Literal["replace", "add"]

_BATCH_KEYS = 2**14


class Source(NamedTuple):
    """What saving needs in order to write the same hierarchy."""

    header: Header
    offsets: Offsets


def read(path: Path, offsets: Offsets, encoding: str | None = None) -> Character:
    checks.one_of(offsets, "offsets", get_args(Offsets))
    with open_text(path, encoding) as text:
        words = Words(text)
        header = read_header(words)
        nodes = header.nodes
        curves = _read_frames(text, words.line + 1, sum(len(node.channels) for node in nodes))
    frames = curves.shape[1]
    if frames > 1 and not 0 < header.frame_time < 1e9:
        raise FileError(f"line {words.line}: {frames} frames need a frame time above zero")
    if len(curves) and frames != header.frames:
        warn(f"it announces {header.frames} frames and holds {frames}, which were all read")

    times, alike = np.arange(frames) * header.frame_time, defaultdict(list)
    for index, node in enumerate(nodes if frames else ()):
        alike[node.channels].append(index)
    firsts = np.cumsum([0, *(len(node.channels) for node in nodes)])
    channels: list[Channel] = []
    for layout, indices in alike.items():
        step = max(_BATCH_KEYS // frames, 1)
        for some in (indices[k : k + step] for k in range(0, len(indices), step)):
            own = curves[None, firsts[some[0]] :][:, : len(layout)]  # a long one is not copied
            if len(some) > 1:
                own = curves[firsts[some, None] + np.arange(len(layout))]
            channels += _channels(some, [nodes[index] for index in some], times, own, offsets)
    channels.sort(key=lambda channel: channel.node)
    skeleton = Skeleton(
        [node.parent for node in nodes],
        [node.offset for node in nodes],
        names=[node.name for node in nodes],
    )
    clips = [Clip(channels, path.stem)] if channels else []
    return Character(skeleton, clips=clips, source=Source(header, offsets))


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
        values = block.values[: len(block.firsts) * width].copy()
        if not -LARGEST < values.min(initial=0) <= values.max(initial=0) < LARGEST:
            values = block.numbers(np.arange(len(values)))
            for cell in np.flatnonzero(~(np.abs(values) < LARGEST))[:1]:
                raise block.error(cell, "a number")
        parts.append(values.reshape(len(block.firsts), width).T)
    out = np.empty((width, sum(part.shape[1] for part in parts)))
    return np.concatenate(parts, axis=1, out=out)


def _channels(
    indices: list[int], nodes: list[Node], times: Floats, curves: Floats, offsets: Offsets
) -> Iterator[Channel]:
    """For joints with the same channels, whose `curves` are (joints, channels, frames)."""
    model = nodes[0]

    def of_kind(kind: str) -> Floats:
        places = [k for k, (_, own) in enumerate(model.channels) if own == kind]
        return (curves if len(places) == curves.shape[1] else curves[:, places]).mT

    def vectors(kind: str, rest: Floats) -> Floats:
        values = np.repeat(rest, len(times), axis=1)
        values[..., ["xyz".index(axis) for axis in model.axes(kind)]] = of_kind(kind)
        return values

    if model.axes("position"):
        rest = np.array([node.offset for node in nodes])[:, None]
        values = (
            vectors("position", 0 * rest) + rest if offsets == "add" else vectors("position", rest)
        )
        yield from Channel.many(indices, "translation", times, values)
        del values
    if axes := model.axes("rotation"):
        angles = of_kind("rotation") * (np.pi / 180)
        runs = re.finditer(r"(?:(.)(?!\1)){0,2}.", axes)  # what `from_euler` takes at once
        turns = (
            quat.from_euler(angles[..., slice(*run.span())], run[0], intrinsic=True) for run in runs
        )
        yield from Channel.many(indices, "rotation", times, reduce(quat.multiply, turns))
    if model.axes("scale"):
        yield from Channel.many(
            indices, "scale", times, vectors("scale", np.ones((len(nodes), 1, 3)))
        )
