"""From a character to a BVH file."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.bvh.header import END_SUFFIX, Header, Node, file_order, header_lines
from versors.formats.bvh.reader import Source
from versors.formats.files import replacing
from versors.formats.text import number_rows
from versors.motion.frames import Frames, finite_world, frame_times, world_rotations
from versors.rig.bones import bone_tips
from versors.rig.character import Character
from versors.rig.clip import Clip

_USUAL_ORDER = "zxy"
_DECIMALS = 8  # of a degree
_BLOCK_NUMBERS = 2**15


def write(character: Character, clip: Clip | None, path: Path, fps: float | None = None) -> None:
    if not len(character.skeleton):
        raise FileError("a BVH file needs at least one joint, and the skeleton has none")
    source = character.source
    times, frame_time = frame_times(clip or Clip([]), fps, len(character.skeleton))
    added = False
    if isinstance(source, Source) and source.skeleton is character.skeleton:
        nodes, frames = source.header.nodes, Frames.of(character.skeleton, clip, times)
        added, noise = source.offsets == "add", 0.0
        if len(times) == 1:
            frame_time = source.header.frame_time or frame_time
    else:
        nodes, frames, noise = _rebuilt(character, clip, times)

    nodes, columns = list(nodes), []
    for index, _ in file_order(nodes):
        if not nodes[index].is_end:
            parts = (part[index] for part in frames)
            nodes[index], curves = _curves(nodes[index], *parts, added=added, noise=noise)
            columns += curves
    count = len(times) if clip or not isinstance(source, Source) else 0
    with replacing(path) as file:
        file.write("\n".join([*header_lines(Header(nodes, count, frame_time)), ""]).encode())
        step = max(_BLOCK_NUMBERS // max(len(columns), 1), 256)
        for first in range(0, count if columns else 0, step):
            rows = np.stack([column[first : first + step] for column in columns], axis=1)
            file.write("\n".join([*number_rows(rows, " "), ""]).encode())


def _curves(
    node: Node,
    translations: Floats,
    rotations: Floats,
    scales: Floats,
    *,
    added: bool,
    noise: float,
) -> tuple[Node, list[Floats]]:
    """A curve for each channel. A joint whose channels cannot hold its motion gets more."""
    axes, angles = _angles(rotations, node.axes("rotation"))
    channels = node.channels
    if axes != node.axes("rotation"):
        channels = (*(c for c in channels if c[1] != "rotation"), *((a, "rotation") for a in axes))
    vectors = {"position": translations - node.offset if added else translations, "scale": scales}
    for kind, values, rest in (
        ("position", translations, node.offset),
        ("scale", scales, (1.0,) * 3),
    ):
        unlisted = [k for k, axis in enumerate("xyz") if (axis, kind) not in channels]
        at_rest = not values.strides[0] and tuple(values[0].tolist()) == rest
        if unlisted and not at_rest and np.abs(values - rest)[:, unlisted].max() > noise:
            channels = (*(("xyz"[k], kind) for k in unlisted), *channels)
    turns = iter(angles.T)
    curves = [
        next(turns) if kind == "rotation" else vectors[kind][:, "xyz".index(axis)]
        for axis, kind in channels
    ]
    return replace(node, channels=channels), curves


def _angles(rotations: Floats, axes: str) -> tuple[str, Floats]:
    """Continuous degrees about `axes` or, if those cannot hold the rotations, about others."""
    if len(axes) > 3 or re.search(r"(.)\1", axes):
        axes = _USUAL_ORDER
    # A spare axis goes in the middle, where an angle of zero is far from gimbal lock.
    spare = "".join(axis for axis in _USUAL_ORDER if axis not in axes) * (len(axes) < 3)
    full = axes[:1] + spare + axes[1:]
    angles = quat.to_euler(rotations, full, intrinsic=True, degrees=True)
    own = [k for k, axis in enumerate(full) if axis in axes]
    if spare and np.abs(np.delete(angles, own, axis=1)).max(initial=0) < 10.0**-_DECIMALS:
        angles = np.unwrap(angles[:, own], period=360, axis=0)
    else:
        axes = full
        if np.abs(angles[1:] - angles[:-1]).max(initial=0) > 45 or _locks(angles, full):
            angles = quat.unwrap_euler(angles, full, intrinsic=True, degrees=True)
    return axes, angles.round(_DECIMALS) + 0.0


def _locks(angles: Floats, axes: str) -> bool:
    return bool(np.abs(angles[:, 1] - (90 if axes[0] == axes[2] else 0)).max() > 89.999)


def _rebuilt(
    character: Character, clip: Clip | None, times: Floats
) -> tuple[list[Node], Frames, float]:
    """BVH has neither scale nor a rest rotation. So turn each joint's axes to the world's in the
    rest pose, which leaves every joint where it was. Also gives the rounding in the positions."""
    skeleton, parents = character.skeleton, character.skeleton.parents
    rest = skeleton.pose()
    pose = clip.pose(skeleton, times) if clip else skeleton.pose(skeleton.translations[None])
    turns = quat.multiply(world_rotations(pose), quat.conjugate(world_rotations(rest)))
    is_root = (parents < 0)[:, None]
    undo = quat.conjugate(np.where(is_root, quat.identity(), turns[:, parents]))

    def from_parent(world: Floats) -> Floats:
        places = world[..., :3, 3].astype(np.float64)
        return places - np.where(is_root, 0.0, places[..., parents, :])

    offsets = from_parent(finite_world(rest))
    translations, rotations = (
        quat.rotate(undo, from_parent(finite_world(pose))),
        quat.multiply(undo, turns),
    )
    noise = 8 * float(np.finfo(skeleton.dtype).eps * np.abs(pose.world[..., :3, 3]).max())
    tips = np.einsum("nij,nj->ni", rest.world[:, :3, :3], bone_tips(character))

    animated = {channel.node for channel in clip.channels} if clip else set()
    kept = _joints(character, animated)
    numbers, has_children = {old: new for new, old in enumerate(kept)}, set(parents[kept].tolist())
    nodes: list[Node] = []
    ends = []
    for old in kept:
        name, parent = skeleton.names[old], numbers.get(int(parents[old]), -1)
        channels = [(axis, "position") for axis in "xyz" if parent < 0]
        channels += [(axis, "rotation") for axis in _USUAL_ORDER]
        is_leaf = old not in has_children
        is_end = is_leaf and parent >= 0 and name.endswith(END_SUFFIX) and old not in animated
        if is_leaf and not is_end:
            ends.append(Node("", len(nodes), tuple(tips[old].tolist()), is_end=True))
        offset = tuple(offsets[old].tolist())
        nodes.append(Node(name, parent, offset, () if is_end else tuple(channels), is_end))
    frames = Frames(
        [translations[:, old] for old in kept],
        [rotations[:, old] for old in kept],
        [np.ones((1, 3))] * len(kept),
    )
    return nodes + ends, frames, noise


def _joints(character: Character, animated: set[int]) -> list[int]:
    """The joints of the skins, what moves, and all above them. Without a skin, every node."""
    skinned = [mesh.joint_nodes.tolist() for mesh in character.meshes if mesh.is_skinned]
    if not skinned:
        return list(range(len(character.skeleton)))
    kept = {-1}
    for node in animated.union(*skinned):
        while node not in kept:
            kept.add(node)
            node = int(character.skeleton.parents[node])
    return sorted(kept - {-1})
