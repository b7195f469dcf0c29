"""The vertices where joints blend, welded across seams and meshes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from versors.arrays import Floats, Integers
from versors.rig.character import Character
from versors.rig.mesh import Mesh
from versors.skinning.cpu.packing import by_weight

_SAME_BINDING = 1e-4
_SAME_PLACE = 1e-6  # of the body's size
_SAME_WEIGHT = 2e-3


class Member(NamedTuple):
    """A mesh's part in a body."""

    mesh: int
    to_body: Floats  # (4, 4) from the mesh's bind space to the body's
    vertices: Integers  # those that blend
    points: Integers  # the body's point for each


@dataclass(frozen=True, eq=False)
class WeldedBody:
    """The blended vertices of meshes that agree on a bind pose. Coincident vertices with equal
    weights are welded into one point. Joints are numbered in the order of `nodes`."""

    nodes: Integers
    inverse_bind: Floats  # (joints, 4, 4)
    members: list[Member]
    points: Floats  # (points, 3)
    joints: Integers  # (points, influences), heaviest first; unused slots repeat the first
    weights: Floats  # they sum to 1
    copies: Floats  # (points,) how many vertices each stands for

    @property
    def blending(self) -> list[Member]:
        """The members that have points."""
        return [member for member in self.members if len(member.points)]

    def matrices(self, world: Floats) -> Floats:
        return world[..., self.nodes, :, :] @ self.inverse_bind

    def pairs(self, depths: Integers, importance: Floats | float = 1.0) -> tuple[Integers, Any]:
        """The joints (pairs, 2) that share points, the one nearer the root first, and how much."""
        first, second = np.triu_indices(self.joints.shape[1], 1)
        a, b = order_by_depth(self.joints[:, first], self.joints[:, second], depths[self.nodes])
        shared = (
            self.weights[:, first]
            * self.weights[:, second]
            * (self.copies * importance + 1e-300)[:, None]
        )
        codes, index = np.unique((a * len(self.nodes) + b)[shared > 0], return_inverse=True)
        return np.column_stack(np.divmod(codes, len(self.nodes))), np.bincount(
            index, shared[shared > 0]
        )


def order_by_depth(a: Integers, b: Integers, depths: Integers) -> tuple[Integers, Integers]:
    swap = (depths[a] > depths[b]) | ((depths[a] == depths[b]) & (a > b))
    return np.where(swap, b, a), np.where(swap, a, b)


def find_bodies(character: Character) -> list[WeldedBody]:
    groups: list[tuple[dict[int, Floats], dict[int, Floats]]] = []
    for index, mesh in enumerate(character.meshes):
        own = mesh.inverse_bind.astype(np.float64)
        if not mesh.is_skinned or not np.linalg.det(own).all():
            continue
        fits = ((*group, _change_of_space(group[0], mesh)) for group in groups)
        binds, spaces, to_body = next((f for f in fits if f[2] is not None), ({}, {}, np.eye(4)))
        if not spaces:
            groups.append((binds, spaces))
        spaces[index] = to_body
        for node, matrix in zip(
            mesh.joint_nodes.tolist(), own @ np.linalg.inv(to_body), strict=True
        ):
            binds.setdefault(node, matrix)
    bodies = [_weld(character, binds, spaces) for binds, spaces in groups]
    return [body for body in bodies if len(body.points)]


def _change_of_space(binds: dict[int, Floats], mesh: Mesh) -> Any:
    """The one matrix that makes the mesh's bind pose the group's, as quantisation needs, if any."""
    shared = [k for k, node in enumerate(mesh.joint_nodes.tolist()) if node in binds]
    if not shared:
        return None
    theirs = np.array([binds[node] for node in mesh.joint_nodes[shared].tolist()])
    if np.array_equal(theirs, mesh.inverse_bind[shared]):
        return np.eye(4)
    changes = np.linalg.inv(theirs) @ mesh.inverse_bind[shared]
    agree = np.abs(changes - changes[0]).max() < _SAME_BINDING * np.abs(changes[0, :3]).max()
    return changes[0] if agree else None


def _weld(character: Character, binds: dict[int, Floats], spaces: dict[int, Floats]) -> WeldedBody:
    nodes = np.array(sorted(binds))
    width = max(character.meshes[index].skin.joints.shape[1] for index in spaces)
    blending, parts = [], []
    for index, to_body in spaces.items():
        mesh = character.meshes[index]
        numbers = np.searchsorted(nodes, mesh.joint_nodes).take(mesh.skin.joints, mode="clip")
        padding = (0, 0), (0, max(width, 2) - numbers.shape[1])
        joints, weights = by_weight(np.pad(numbers, padding), np.pad(mesh.skin.weights, padding))
        blending.append(vertices := np.flatnonzero(weights[:, 1]))
        points = mesh.skin.positions[vertices] @ to_body[:3, :3].T + to_body[:3, 3]
        parts.append(
            (points, joints[vertices], weights[vertices] / weights[vertices].sum(1, keepdims=True))
        )
    points, joints, weights = map(np.concatenate, zip(*parts, strict=True))
    first, point_of = _same_points(points, joints, weights)
    ends = np.cumsum([len(vertices) for vertices in blending])
    members = list(map(Member, spaces, spaces.values(), blending, np.split(point_of, ends[:-1])))
    slots = max(int(weights.any(axis=0).sum()), 2)
    return WeldedBody(
        nodes,
        np.array([binds[node] for node in nodes.tolist()]),
        members,
        points[first],
        joints[first, :slots],
        weights[first, :slots],
        np.bincount(point_of).astype(np.float64),
    )


def _same_points(points: Floats, joints: Integers, weights: Floats) -> tuple[Integers, Integers]:
    """One vertex for each point, and each vertex's point. Vertices that lie together but are
    weighted apart, such as closed lips, stay apart."""
    if not len(points):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    cells = np.rint(points / (_SAME_PLACE * max(float(np.ptp(points, axis=0).max()), 1e-30)))
    leader, waiting = np.empty(len(points), np.int64), np.lexsort(cells.T)
    while len(waiting):
        starts = np.append(True, (cells[waiting[1:]] != cells[waiting[:-1]]).any(axis=1))
        leaders = waiting[starts][np.cumsum(starts) - 1]
        matches = joints[waiting, :, None] == joints[leaders, None, :]
        common = (np.minimum(weights[waiting, :, None], weights[leaders, None, :]) * matches).sum(
            (1, 2)
        )
        alike = common > 1 - _SAME_WEIGHT
        leader[waiting[alike]], waiting = leaders[alike], waiting[~alike]
    first, index = np.unique(leader, return_inverse=True)
    return first, index
