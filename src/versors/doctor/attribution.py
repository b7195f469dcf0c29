"""Which joint's turn puts a point out of place, and by what angles."""

from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats, Integers
from versors.doctor.body import WeldedBody, order_by_depth
from versors.doctor.survey import Survey
from versors.rig.roles import ancestors


class Causes(NamedTuple):
    """For each point, the joint that turned and the one that its turn is measured against."""

    joints: Integers
    partners: Integers


class JointTree:
    """A body's joints, each with the nearest one above it."""

    def __init__(self, survey: Survey, body: WeldedBody) -> None:
        self._body, self._depths = body, survey.depths[body.nodes]
        index = {node: joint for joint, node in enumerate(body.nodes.tolist())}
        above = (ancestors(survey.original.skeleton, node) for node in index)
        self._parents = np.array([next((index[n] for n in up if n in index), -1) for up in above])
        with_parent = self._parents[body.joints][:, :, None] == body.joints[:, None, :]
        self._blends_with_parent = np.zeros(len(index), bool)
        self._blends_with_parent[body.joints[with_parent.any(axis=2)]] = True
        self.outer: Integers = order_by_depth(body.joints[:, 0], body.joints[:, 1], self._depths)[1]
        """For each point, the outer one of its two heaviest joints."""

    def rotations(self, worlds: Floats) -> Floats:
        """(..., joints, 4) from the bind pose, in the world."""
        linear = worlds[..., self._body.nodes, :3, :3] @ self._body.inverse_bind[:, :3, :3]
        proper = linear * np.sign(np.linalg.det(linear))[..., None, None]
        return quat.from_matrix(proper, on_invalid="identity")

    def causes(self, rotations: Floats, poses: Integers) -> Causes:
        """Of a point's pairs of joints, one pulls it in most. The cause is the joint that turned
        furthest along the skeleton between those two, which may carry none of its weight.

        Args:
            rotations: (poses, joints, 4) from `rotations`.
            poses: (points,) the pose in which to judge each.
        """
        joints, weights = self._body.joints, self._body.weights
        first, second = np.triu_indices(joints.shape[1], 1)
        own = rotations.reshape(-1, 4).take(poses * rotations.shape[1] + joints.T, axis=0)
        sags = np.transpose([_sag(own[a], own[b]) for a, b in zip(first, second, strict=True)])
        pair = (weights[:, first] * weights[:, second] * sags).argmax(axis=1)
        rows = np.arange(len(joints))
        inner, outer = joints[rows, first[pair]], joints[rows, second[pair]]
        local = _sag(rotations, rotations[:, self._parents])

        found = Causes(*order_by_depth(inner, outer, self._depths)[::-1])
        largest = np.zeros(len(joints))
        # Climb from the deeper end until the two meet. Above a root is -1.
        ends = places = np.stack([inner, outer])
        depths = np.append(self._depths, -1)
        while len(rows):
            side, each = (depths[places[1]] >= depths[places[0]]).astype(int), np.arange(len(rows))
            joint = places[side, each]
            parent = self._parents[joint]
            turn = np.where(parent < 0, sags[rows, pair[rows]] / 2, local[poses[rows], joint])
            partner = np.where(self._blends_with_parent[joint], parent, ends[1 - side, rows])
            larger = turn > largest[rows] + 1e-9
            for kept, value in zip((largest, *found), (turn, joint, partner), strict=True):
                kept[rows[larger]] = value[larger]
            places = np.stack([parent, places[1 - side, each]])
            places = np.where(side, places[::-1], places)
            apart = places[0] != places[1]
            rows, places = rows[apart], places[:, apart]
        return found


def twist_and_bend(partner: Floats, joint: Floats, spans: Floats) -> Floats:
    """(..., 2) in degrees, given rotations from `JointTree.rotations` and bones in bind space."""
    axes = np.where(spans.any(axis=-1, keepdims=True), spans, [0, 1, 0])
    swing, twist = quat.swing_twist(quat.relative(partner, joint), axes)
    return np.degrees(quat.angle(np.stack([twist, swing], axis=-2)))


def _sag(a: Floats, b: Floats) -> Floats:
    """The share of its radius that a point loses, if blended evenly between two rotations."""
    return 1 - np.abs(np.einsum("...i,...i", a, b))  # type: ignore[no-any-return]
