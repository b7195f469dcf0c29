"""The joints that a character is written with, and their values a block of frames at a time.

Some readers add a joint's position channels to its OFFSET, and others put them in its place. They
agree on a joint whose OFFSET is zero.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats, Integers
from versors.formats.bvh.header import END_SUFFIX, Channels, Node
from versors.motion.blocks import posed_blocks, spans
from versors.motion.hierarchy import finite_world, parents_first, world_rotations
from versors.motion.sampling import Frames, local_parts
from versors.rig.bones import bone_tips
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.rig.roles import ancestors, roles
from versors.rig.skeleton import Skeleton

USUAL_ORDER = "zxy"

_POSITIONS: Channels = tuple((axis, "position") for axis in "xyz")
_ROTATIONS: Channels = tuple((axis, "rotation") for axis in USUAL_ORDER)


class Hierarchy(NamedTuple):
    """The nodes, and a way to go through their frames, as often as needed."""

    nodes: list[Node]
    blocks: Callable[[], Iterator[Frames]]


def fits(nodes: Sequence[Node], skeleton: Skeleton, clip: Clip | None) -> bool:
    """Whether the joints of a loaded file can still stand for this skeleton."""
    channels = clip.channels if clip else ()
    return (
        skeleton.parents.tolist() == [node.parent for node in nodes]
        and not (skeleton.rotations[:, 1:].any() or skeleton.shears.any())
        and bool((skeleton.scales == 1).all())
        and not any(c.path == "translation" and nodes[c.node].is_end for c in channels)
    )


def as_loaded(
    loaded: Sequence[Node], skeleton: Skeleton, clip: Clip | None, times: Floats
) -> Hierarchy:
    """A file's own joints and channels, with more only where those cannot hold the motion."""
    channels = clip.channels if clip else ()
    keyed = all(np.array_equal(channel.times, times) for channel in channels)
    keys = Frames.of(skeleton, clip, times) if keyed else None

    def blocks() -> Iterator[Frames]:
        if keys:
            for span in spans(len(times), len(skeleton)):
                yield Frames(*([values[span] for values in part] for part in keys))
        elif clip:
            for _, pose in posed_blocks(clip, skeleton, times):
                yield Frames(*(list(part.swapaxes(0, 1)) for part in local_parts(pose)))

    nodes = [
        replace(node, name=name, offset=tuple(offset))
        for node, name, offset in zip(
            loaded, skeleton.names, skeleton.translations.tolist(), strict=True
        )
    ]
    for channel in channels:
        node = nodes[channel.node]
        if channel.path in ("translation", "scale"):
            kind, rest = (
                ("scale", (1.0,) * 3) if channel.path == "scale" else ("position", node.offset)
            )
            unlisted = [k for k, axis in enumerate("xyz") if (axis, kind) not in node.channels]
            bends = channel.tangents is not None and channel.tangents[..., unlisted].any()
            if bends or (channel.values[:, unlisted] != np.take(rest, unlisted)).any():
                node.channels = (*(("xyz"[k], kind) for k in unlisted), *node.channels)
    return Hierarchy(nodes, blocks)


def rebuilt(character: Character, clip: Clip | None, times: Floats) -> Hierarchy:
    """BVH has neither scale nor a rest rotation. So turn each joint's axes to the world's in the
    rest pose, which leaves every joint where it was."""
    skeleton, parents = character.skeleton, character.skeleton.parents
    rest, is_root = skeleton.pose(), (parents < 0)[:, None]
    unturned = quat.conjugate(world_rotations(rest))

    def from_parent(world: Floats) -> Floats:
        places = world[..., :3, 3].astype(np.float64)
        return places - np.where(is_root, 0.0, places[..., parents, :])

    def motion() -> Iterator[tuple[Floats, Floats, float]]:
        """Translations, rotations, and the furthest that a node is from the origin."""
        for _, pose in posed_blocks(clip or Clip([]), skeleton, times):
            turns = quat.multiply(world_rotations(pose), unturned)
            undo = quat.conjugate(np.where(is_root, quat.identity(), turns[:, parents]))
            world = finite_world(pose)
            reach = float(np.abs(world[..., :3, 3]).max())
            yield quat.rotate(undo, from_parent(world)), quat.multiply(undo, turns), reach

    offsets = from_parent(finite_world(rest))
    least, most, reach = np.full_like(offsets, np.inf), np.full_like(offsets, -np.inf), 0.0
    for translations, _, furthest in motion():
        least = np.minimum(least, translations.min(axis=0))
        most, reach = np.maximum(most, translations.max(axis=0)), max(reach, furthest)
    noise = 8 * float(np.finfo(skeleton.dtype).eps) * reach
    displaced = np.maximum(most - offsets, offsets - least).max(axis=1) > noise
    travels = (most - least).max(axis=1) > 2 * noise

    animated = {channel.node for channel in clip.channels} if clip else set()
    kept, trunk = _joints(character, animated), _trunk(character)
    bones = [node for node in kept if displaced[node] and not trunk[node]]
    is_skinned = any(mesh.is_skinned for mesh in character.meshes)
    shifted = bones if is_skinned and not travels[bones].any() else []
    tips = np.einsum("nij,nj->ni", rest.world[:, :3, :3], bone_tips(character))

    numbers, has_children = {old: new for new, old in enumerate(kept)}, set(parents[kept].tolist())
    nodes: list[Node] = []
    ends = []
    for old in kept:
        name, parent = skeleton.names[old], numbers.get(int(parents[old]), -1)
        node = Node(name, parent, tuple(offsets[old].tolist()), _ROTATIONS)
        if parent < 0 or displaced[old]:
            node.channels = _POSITIONS + _ROTATIONS
            node.offset = (0.0,) * 3 if trunk[old] else node.offset
        if old not in has_children:
            if name.endswith(END_SUFFIX) and old not in animated and node.channels == _ROTATIONS:
                node.channels, node.is_end = (), True
            else:
                ends.append(Node("", len(nodes), tuple(tips[old].tolist()), is_end=True))
        nodes.append(node)
    # A bone that the clip holds away from its rest keeps its OFFSET below a joint that has none.
    for old in shifted:
        node = nodes[numbers[old]]
        nodes.append(Node(f"{node.name}_shift", node.parent, channels=_POSITIONS + _ROTATIONS))
        node.parent, node.channels = len(nodes) - 1, _ROTATIONS

    def blocks() -> Iterator[Frames]:
        for translations, rotations, _ in motion():
            shifts = translations[:, shifted] - offsets[shifted]
            unturning = [np.broadcast_to(quat.identity(), (len(rotations), 4))] * len(shifted)
            yield Frames(
                [*(translations[:, old] for old in kept), *shifts.swapaxes(0, 1)],
                [*(rotations[:, old] for old in kept), *unturning],
                (),
            )

    return Hierarchy(nodes + ends, blocks)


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


def _trunk(character: Character) -> Integers:
    """1 for the nodes whose offsets are places and not bones: the hips, and those above them.

    The hips are known by their name, or as the last node from which the whole body hangs.
    """
    skeleton, parents = character.skeleton, character.skeleton.parents.tolist()
    skinned = [mesh for mesh in character.meshes if mesh.is_skinned]
    below = np.zeros(len(skeleton) + 1, np.int64)  # how much of the body, with -1 for the world
    for mesh in skinned:
        below[mesh.joint_nodes[mesh.skin.joints[mesh.skin.weights > 0]]] = 1
    if not skinned:
        below[np.setdiff1d(np.arange(len(skeleton)), parents)] = 1
    order = parents_first(skeleton).tolist()
    for node in reversed(order):
        below[parents[node]] += below[node]
    trunk = np.zeros(len(skeleton), np.int64)
    for node in order:
        parent = parents[node]
        trunk[node] = parent < 0 or (trunk[parent] and 1 < below[node] == below[parent])
    if (hips := roles(skeleton).get(("", "hips", 0))) is not None:
        trunk[[hips, *ancestors(skeleton, hips)]] = 1
    return trunk
