"""A skeleton's bones as line segments, from which natural skinning takes its centres."""

import re
from weakref import WeakKeyDictionary

import numpy as np

from versors.arrays import Floats, Integers
from versors.rig.helper_names import added_nodes
from versors.rig.skeleton import Skeleton
from versors.skinning.centres import Bones

_VERSION_1_HELPER_NAME = re.compile(r"(.*)_(?:blend|twist|bend)_[1-9]\d*", re.DOTALL)
_SAME_PLACE = 1e-3  # of a neighbouring bone's length


class _Segments:
    """Each node's bones in its own frame, from the rest pose. Helper bones are left out."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._parents: list[int] = skeleton.parents.tolist()
        unparented = skeleton.replace(parents=np.full(len(skeleton), -1))
        self._local: Floats = unparented.pose().world.astype(np.float64)
        self._lengths: list[float] = np.linalg.norm(self._local[:, :3, 3], axis=1).tolist()
        self._helpers = _helper_nodes(skeleton)
        self._children: list[list[int]] = [[] for _ in range(len(skeleton) + 1)]
        for node, parent in enumerate(self._parents):
            if node not in self._helpers:
                self._children[parent].append(node)
        self._known: dict[int, tuple[Floats, int]] = {}

    def host(self, node: int) -> tuple[int, Floats]:
        """The node whose bones this one takes, and that node's frame as seen from this one."""
        frame = np.eye(4)
        while node in self._helpers:
            node, frame = self._parents[node], frame @ np.linalg.pinv(self._local[node])
        return node, frame

    def of(self, node: int) -> tuple[Floats, int]:
        """The ends (bones, 3); and for a last joint the node that leads to it, or else -1."""
        if node not in self._known:
            ends = self._ends(node)
            self._known[node] = (np.array(ends), -1) if ends else self._carried_on(node)
        return self._known[node]

    def _ends(self, node: int) -> list[Floats]:
        """Where its children lie. One that sits on the node, like a pivot, stands for its own."""
        ends, waiting = [], [(child, self._local[child]) for child in self._children[node]]
        while waiting:
            child, placed = waiting.pop()
            onward = [(k, placed @ self._local[k]) for k in self._children[child]]
            lengths = [float(np.linalg.norm(matrix[:3, 3])) for _, matrix in onward]
            if np.linalg.norm(placed[:3, 3]) > _SAME_PLACE * max([self._lengths[node], *lengths]):
                ends.append(placed[:3, 3])
            else:
                waiting += onward
        return ends

    def _carried_on(self, node: int) -> tuple[Floats, int]:
        """The bone that leads to the node, once more."""
        frame = np.eye(4)
        while (parent := self._parents[node]) >= 0:
            frame = frame @ np.linalg.pinv(self._local[node])
            if self._lengths[node] > _SAME_PLACE * self._lengths[parent]:
                return -frame[None, :3, 3], parent
            node = parent
        return np.zeros((1, 3)), -1


_by_skeleton: WeakKeyDictionary[Skeleton, _Segments] = WeakKeyDictionary()


def bones_in_bind_space(skeleton: Skeleton, joint_nodes: Integers, inverse_bind: Floats) -> Bones:
    """The bones of a mesh's joints. A helper bone has those of its host."""
    if skeleton not in _by_skeleton:
        _by_skeleton[skeleton] = _Segments(skeleton)
    segments, count = _by_skeleton[skeleton], len(joint_nodes)
    binds = np.linalg.pinv(inverse_bind.astype(np.float64))
    joint_of = {node: joint for joint, node in enumerate(joint_nodes.tolist())}
    nodes = []
    for joint, node in enumerate(joint_nodes.tolist()):
        host, frame = segments.host(node)
        nodes.append(host)
        if host != node:
            binds[joint] = binds[joint_of[host]] if host in joint_of else binds[joint] @ frame

    ends, leaders = zip(*map(segments.of, nodes), strict=True)
    counts = np.array([len(each) for each in ends])
    spans, origins = np.zeros((count, counts.max(), 3)), binds[:, :3, 3]
    corrections = np.zeros((count, 3))
    for joint, (own, leader) in enumerate(zip(ends, leaders, strict=True)):
        spans[joint, : len(own)] = own @ binds[joint, :3, :3].T
        if leader in joint_of:
            corrections[joint] = origins[joint] - origins[joint_of[leader]] - spans[joint, 0]
    return Bones(origins, spans, counts, np.array(nodes), np.array(leaders), corrections)


def _helper_nodes(skeleton: Skeleton) -> set[int]:
    """Known by name, which is all that a skeleton keeps of them. Version 1 named each after its
    source. A rig's own childless twist bone may pass for one, and then lies along its parent."""
    names, parents = set(skeleton.names), set(skeleton.parents.tolist())

    def is_older(node: int, name: str) -> bool:
        found = _VERSION_1_HELPER_NAME.fullmatch(name)
        return bool(found and found[1] in names and node not in parents)

    older = (node for node, name in enumerate(skeleton.names) if is_older(node, name))
    return {node for node in older if skeleton.parents[node] >= 0} | set(added_nodes(skeleton))
