"""The joints at which helpers may be put, each with coordinates in which twins are alike."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import quat
from versors.arrays import Floats
from versors.doctor.body import WeldedBody
from versors.doctor.survey import Survey
from versors.doctor.vrm.joints import Symmetry, at_or_below, human_bones, named_bones
from versors.doctor.vrm.training import Training, turn_in
from versors.rig.bones import twist_axes
from versors.rig.rules.transforms import as_matrices
from versors.rig.skeleton import Skeleton

# A wrist is thin, so a small distance ruins it; and its wearer sees it from close by.
_WRIST_IMPORTANCE = 20.0


class Site(NamedTuple):
    """A joint of a body. Its coordinates start at the joint at rest, with x along its bone.

    Its poses are those of the training, and then the bind pose.
    """

    body: int
    source: int
    reach: NDArray[np.bool_]  # (points,) those with weight on both sides of the joint
    axes: Floats  # (3, 3) as columns, in the frame of its parent; a twin's are left-handed
    unit: float  # about the width of its blend, in that frame
    turns: Floats  # (poses, 4) of the joint from its rest, on `axes`
    hosts: Floats  # (1 or 2, poses, 4, 4) to the world, carried by its parent and by itself
    on_middle: bool  # z then crosses the mirror
    importance: float  # how much its error counts until it has a helper


def find_sites(
    survey: Survey,
    training: Training,
    symmetry: Symmetry | None,
    sources: NDArray[np.bool_],
    locked: NDArray[np.bool_],
) -> Iterator[tuple[Site, ...]]:
    """At `sources` (nodes,), alone or with their twins. `locked` joints keep their weights."""
    avatar = survey.original
    skeleton, wrists = avatar.skeleton, named_bones(avatar, "leftHand", "rightHand")
    bones = quat.rotate(quat.normalize(skeleton.rotations), twist_axes(avatar))
    for index, body in enumerate(survey.bodies):
        free = ~locked[body.nodes][body.joints].all(axis=1)
        reaches: dict[int, NDArray[np.bool_]] = {}
        for node in np.intersect1d(human_bones(avatar), body.nodes).tolist():
            beyond = at_or_below(skeleton, [node])[body.nodes][body.joints]
            reach = np.asarray(free & beyond.any(axis=1) & ~beyond.all(axis=1))
            if sources[node] and skeleton.parents[node] >= 0 and reach.any():
                reaches[node] = reach

        for node, reach in reaches.items():
            twin = int(symmetry.twins[node]) if symmetry else -1
            if twin in reaches and twin < node:
                continue
            frames = {node: quat.to_matrix(quat.shortest_arc([1, 0, 0], bones[node]))}
            if symmetry and twin in reaches:
                across = symmetry.across(*skeleton.parents[[node, twin]].tolist())
                frames[twin] = (
                    _on_mirror(across, bones[node]) if twin == node else across @ frames[node]
                )
            unbind = body.inverse_bind[np.searchsorted(body.nodes, node)]
            offsets = (body.points[reach] @ unbind[:3, :3].T + unbind[:3, 3]) * skeleton.scales[
                node
            ]
            unit = float(np.median(np.linalg.norm(offsets, axis=1))) or 1.0
            yield tuple(
                Site(
                    index,
                    source,
                    reaches[source],
                    axes,
                    unit,
                    *_motion(skeleton, body, source, axes, unit, training),
                    twin == node,
                    _WRIST_IMPORTANCE if node in wrists else 1.0,
                )
                for source, axes in frames.items()
            )


def to_parent(skeleton: Skeleton, source: int, axes: Floats, unit: float) -> Floats:
    """(4, 4) from a site's coordinates to the frame of its joint's parent."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = axes * unit, skeleton.translations[source]
    return matrix


def _on_mirror(reflection: Floats, bone: Floats) -> Floats:
    """Axes with z across the mirror, and x as near to `bone` as that allows."""
    normal = np.linalg.eigh(reflection + reflection.T)[1][:, 0]
    axes = quat.to_matrix(quat.shortest_arc([0, 0, 1], normal))
    x, y, _ = bone @ axes
    return axes @ quat.to_matrix(quat.from_rotvec([0, 0, np.arctan2(y, x)]))


def _motion(
    skeleton: Skeleton, body: WeldedBody, source: int, axes: Floats, unit: float, training: Training
) -> tuple[Floats, Floats]:
    parent, rest = int(skeleton.parents[source]), quat.normalize(skeleton.rotations[source])
    local = as_matrices((skeleton.translations[source], rest, skeleton.scales[source]))
    binds = dict(zip(body.nodes.tolist(), np.linalg.inv(body.inverse_bind), strict=True))
    own = binds[source]
    above = binds[parent] if parent in binds else own @ np.linalg.pinv(local)
    relation = np.linalg.solve(above, own)[:3, :3] * np.sign(skeleton.scales[source])
    bound = quat.from_matrix(relation, on_invalid="identity")
    turns = quat.multiply(np.vstack([training.rotations[:, source], bound]), quat.conjugate(rest))

    hosts = [np.concatenate([training.worlds[:, parent], [above]])]
    if np.allclose(skeleton.scales[source], 1, atol=1e-4):  # or else its children would be scaled
        hosts.append(np.concatenate([training.worlds[:, source], [own]]) @ np.linalg.inv(local))
    turns = turn_in(axes, np.where(turns[:, :1] < 0, -turns, turns))
    return turns, np.array(hosts) @ to_parent(skeleton, source, axes, unit)
