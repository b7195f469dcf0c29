"""An avatar's joints: which must keep their weights, and which mirror each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.doctor.fitting.symmetry import find_mirror
from versors.rig.character import Character
from versors.rig.roles import ancestors
from versors.rig.skeleton import Skeleton


class Symmetry(NamedTuple):
    twins: Integers  # (nodes,) each human bone's opposite; itself on the middle, -1 for the rest
    reflection: Floats  # (3, 3) in the world
    frames: Floats  # (nodes, 3, 3) each node's axes in the world, at rest

    def across(self, node: int, twin: int) -> Floats:
        """(3, 3) from a direction in the frame of `node` to its image in that of `twin`."""
        left, _, right = np.linalg.svd(
            np.linalg.pinv(self.frames[twin]) @ self.reflection @ self.frames[node]
        )
        return np.asarray(left @ right)


def find_symmetry(avatar: Character) -> Symmetry | None:
    """Of the human bones in their rest pose, which VRM requires to be a T-pose."""
    skeleton = avatar.skeleton
    bones = human_bones(avatar)
    place = {node: k for k, node in enumerate(bones.tolist())}
    parents = [next((place[a] for a in ancestors(skeleton, n) if a in place), -1) for n in place]
    world = skeleton.pose().world.astype(np.float64)
    if (mirror := find_mirror(world[bones, :3, 3], np.array(parents))) is None:
        return None
    twins = np.full(len(skeleton), -1)
    twins[bones] = np.where(mirror.twins < 0, -1, bones[mirror.twins])
    return Symmetry(twins, mirror.matrix[:3, :3], world[:, :3, :3])


def human_bones(avatar: Character) -> Integers:
    """The nodes that players pose. Without a table of them, that may be any."""
    every = np.arange(len(avatar.skeleton))
    listed = every[np.isin(every, list(avatar.vrm.bones if avatar.vrm else ()))]
    return listed if len(listed) else every


def unpredictable(avatar: Character) -> NDArray[np.bool_]:
    """(nodes,) the joints that physics, gaze or speech moves, which no fitted pose shows."""
    springs = avatar.vrm.springs - avatar.vrm.bones if avatar.vrm else ()
    return at_or_below(
        avatar.skeleton, [*springs, *named_bones(avatar, "jaw", "leftEye", "rightEye")]
    )


def head_nodes(avatar: Character) -> NDArray[np.bool_]:
    """(nodes,) any weight on one of these hides a vertex in the first-person view."""
    return at_or_below(avatar.skeleton, named_bones(avatar, "head"))


def named_bones(avatar: Character, *names: str) -> list[int]:
    return [node for node, name in avatar.vrm.bone_names if name in names] if avatar.vrm else []


def at_or_below(skeleton: Skeleton, nodes: list[int]) -> NDArray[np.bool_]:
    """(nodes,)"""
    found = np.isin(np.arange(len(skeleton)), nodes)
    while (more := found[skeleton.parents] & (skeleton.parents >= 0) & ~found).any():
        found |= more
    return found
