"""VRM's node constraints: bones that turn with another node, or toward it."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.rig.rules.transforms import seen_from
from versors.rig.skeleton import Pose, Skeleton


class Constraint(NamedTuple):
    """What sets the rotation of `node`, whatever a clip says of it.

    Attributes:
        node: the one that it turns.
        source: the one that it follows.
        kind: "rotation" copies the turn of `source` from its rest, "roll" only the part of that
            about `axis`, and "aim" points `axis` at `source`.
        axis: a unit vector in the node's own frame.
        weight: how far it goes from its rest rotation to that one, from 0 to 1.

    Examples:
        >>> from versors import Character, Constraint, Skeleton, quat
        >>> half = Constraint(node=2, source=1, kind="rotation", weight=0.5)
        >>> character = Character(Skeleton([-1, 0, 0]), constraints=[half])
        >>> turns = quat.from_rotvec([[0, 0, 0], [1, 0, 0], [0, 0, 0]])
        >>> pose = character.drive(character.skeleton.pose(rotations=turns))
        >>> quat.angle(pose.rotations[2]).round(3).item()
        0.5
    """

    node: int
    source: int
    kind: Literal["roll", "aim", "rotation"]
    axis: tuple[float, ...] = (1.0, 0.0, 0.0)
    weight: float = 1.0


def in_stages(constraints: Iterable[Constraint], skeleton: Skeleton) -> list[list[Constraint]]:
    """Grouped so that each depends only on those of earlier groups."""
    by_node = {constraint.node: constraint for constraint in constraints}
    if not by_node:
        return []
    parents, order = skeleton.parents.tolist(), TopologicalSorter[int]()
    for node, constraint in by_node.items():
        if not all(0 <= each < len(skeleton) for each in (node, constraint.source)):
            raise InvalidInputError(f"the skeleton lacks a node of the constraint on node {node}")
        needed = [constraint.source]
        if constraint.kind == "aim":  # it goes by where the two are
            needed = []
            for above in node, constraint.source:
                while (above := parents[above]) >= 0:
                    needed.append(above)
        order.add(node, *(other for other in needed if other in by_node))
    try:
        order.prepare()
    except CycleError as error:
        raise InvalidInputError(
            f"the constraint on node {error.args[1][0]} depends on itself"
        ) from None
    stages = []
    while ready := order.get_ready():
        stages.append([by_node[node] for node in ready])
        order.done(*ready)
    return stages


def constrained_rotations(
    skeleton: Skeleton, stages: Sequence[Sequence[Constraint]], pose: Pose
) -> Floats:
    """(..., nodes, 4) the local rotations of `pose`, with the constraints applied."""
    rests, rotations, world = (
        quat.normalize(skeleton.rotations),
        np.array(pose.rotations),
        pose.world,
    )
    for number, stage in enumerate(stages):
        if number and any(constraint.kind == "aim" for constraint in stage):
            world = skeleton.pose(pose.translations, rotations, pose.scales).world
        for node, source, kind, axis, weight in stage:
            rest, turned = rests[node], rotations[..., source, :]
            if kind == "aim":
                parent = int(skeleton.parents[node])
                target = (
                    world[..., source, :, :] if parent < 0 else seen_from(world, parent, source)
                )
                offset = target[..., :3, 3] - pose.translations[..., node, :]
                toward = quat.rotate(quat.conjugate(rest), offset)
                apart = np.linalg.norm(toward, axis=-1, keepdims=True) > 1e-9
                turn = quat.shortest_arc(axis, np.where(apart, toward, axis))
            elif kind == "roll":
                in_parent = quat.multiply(turned, quat.conjugate(rests[source]))
                turn = quat.swing_twist(quat.relative(rest, quat.multiply(in_parent, rest)), axis)[
                    1
                ]
            else:
                turn = quat.relative(rests[source], turned)
            rotations[..., node, :] = quat.slerp(rest, quat.multiply(rest, turn), weight)
    return rotations
