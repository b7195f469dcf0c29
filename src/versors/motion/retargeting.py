"""Putting a clip on another skeleton.

Each joint gets the turn that its counterpart has made from rest, in world space, so their own axes
do not matter. First the target is posed as the source is at rest, an A as a T for instance.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from versors import arrays, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.motion.frames import (
    as_mapping,
    frame_times,
    generations,
    node_index,
    to_clip,
    world_rotations,
)
from versors.motion.matching import Role, match_nodes, roles
from versors.motion.placing import in_parent_frame, with_nodes
from versors.rig.clip import Clip
from versors.rig.pose import Pose
from versors.rig.skeleton import Skeleton

# Rigs put these joints at different places in the same body, so their bones are not lined up.
_KEPT = ("hips", "spine", "neck", "head", "shoulder", "foot", "toe")
_AXES = np.concatenate([np.eye(3), -np.eye(3)])


class _Body(NamedTuple):
    """A humanoid's left and right thigh, shin and foot, and the top of its trunk."""

    legs: list[list[int]]
    top: int

    @staticmethod
    def of(known: Mapping[Role, int]) -> "_Body | None":
        wanted = [[(side, part, 0) for part in ("thigh", "shin", "foot")] for side in "lr"]
        tops = [
            known[role] for part in ("neck", "head", "spine") if (role := ("", part, 0)) in known
        ]
        if not tops or not all(role in known for leg in wanted for role in leg):
            return None
        return _Body([[known[role] for role in leg] for leg in wanted], tops[0])

    def leg_length(self, places: Floats) -> float:
        return float(np.linalg.norm(np.diff(places[self.legs], axis=1), axis=-1).sum() / 2)

    def stands(self, places: Floats, up: Floats) -> bool:
        thighs, _, feet = places[self.legs].mean(axis=0)
        trunk = places[self.top] - thighs
        tall = (thighs - feet) @ up > 0.75 * self.leg_length(places)
        return bool(tall and trunk @ up > 0.75 * np.linalg.norm(trunk))

    def up(self, places: Floats) -> Floats:
        return _nearest_axis(places[self.top] - places[self.legs][:, 2].mean(axis=0))

    def facing(self, places: Floats, *, on_axes: bool) -> Floats:
        """The turn from a body that stands along y with its left on x."""
        up, (left, right) = self.up(places), places[self.legs][:, 0]
        across = left - right - (left - right) @ up * up
        axis = _nearest_axis(across)
        near = on_axes or across @ axis > 0.99 * np.linalg.norm(across)
        return quat.look_at(axis if near else across, up, local_forward=(1, 0, 0))


def match_joints(source: Skeleton, target: Skeleton) -> dict[str, str]:
    """For joints of `target`, the joint of `source` that `retarget` takes to be the same."""
    arrays.instances((source, target), "source and target", Skeleton)
    return {target.names[k]: source.names[v] for k, v in match_nodes(source, target).items()}


def retarget(
    source: Skeleton,
    clip: Clip,
    target: Skeleton,
    joints: Mapping[str | int, str | int] | None = None,
    *,
    scale: float | None = None,
) -> Clip:
    """`clip`, which moves `source`, for `target`, with another rest pose, axes and size.

    Args:
        joints: for joints of the target, the source's. By default they are matched by their names,
            or by what the usual names of a humanoid mean.
        scale: of the root's travel. By default, that of the legs or of the whole skeletons.
    """
    arrays.instances((source, target), "source and target", Skeleton)
    times, _ = frame_times(arrays.instance(clip, "clip", Clip), None, max(len(source), len(target)))
    pairs = match_nodes(source, target)
    if joints is not None:
        given = as_mapping(joints, "joints").items()
        pairs = {node_index(target, k, "joints"): node_index(source, v, "joints") for k, v in given}
    if not pairs:
        raise InvalidInputError(
            f"no joint of the target is named like one of {arrays.listed(source.names, 8)}; "
            "give a map of the joints, as `joints` or --joints"
        )
    pose, rest, own_rest = clip.pose(source, times), source.pose(), target.pose()
    known, own_known = _shared_roles(source, target, pairs)
    body, own_body = _Body.of(known), _Body.of(own_known)
    root = own_known.get(("", "hips", 0), -1)
    if root not in pairs:
        root = min(pairs, key=target.depths().__getitem__)

    own_places = _places(own_rest)
    if body and own_body:
        first = clip.pose(source, times[0])
        if not body.stands(_places(rest), body.up(_places(rest))):  # some files lay every bone on x
            rest = first
        posing, playing = (
            quat.relative(
                body.facing(_places(rest), on_axes=flag),
                own_body.facing(own_places, on_axes=flag),
                frame="world",
            )
            for flag in (False, True)
        )
        up, own_up = _up_in_clip(body, _places(rest), _places(first)), own_body.up(own_places)
        playing = quat.multiply(playing, quat.shortest_arc(up, body.up(_places(rest))))
        size = own_body.leg_length(own_places) / (body.leg_length(_places(rest)) or 1.0)
    else:
        posing, size = _fit(_places(rest)[list(pairs.values())], own_places[list(pairs)])
        playing = posing
    size = size if scale is None else float(arrays.finite_floats(scale, "scale", ()))

    kept = {node for role, node in own_known.items() if role[1] in _KEPT} if body else set()
    lined_up = _line_up(own_rest, quat.rotate(posing, _places(rest)), pairs, kept)
    turned = quat.relative(
        quat.multiply(posing, world_rotations(rest)),
        quat.multiply(playing, world_rotations(pose)),
        frame="world",
    )
    rotations = _local_rotations(
        target, {k: quat.multiply(turned[:, v], lined_up[k]) for k, v in pairs.items()}
    )

    travel = size * quat.rotate(playing, _places(pose)[:, pairs[root]])
    origin = own_places[root] - size * quat.rotate(posing, _places(rest)[pairs[root]])
    posed = with_nodes(own_rest, rotations)
    posed = with_nodes(posed, {}, {root: in_parent_frame(posed, root, travel + origin)})
    if body and own_body:
        lift = _lift(
            body, _places(rest), _places(pose), up, own_body, own_places, _places(posed), size
        )
        posed = with_nodes(
            posed, {}, {root: in_parent_frame(posed, root, travel + origin + lift * own_up)}
        )
    return to_clip(posed, times, clip.name)


def _places(pose: Pose) -> Floats:
    return pose.world[..., :3, 3].astype(np.float64)


def _nearest_axis(v: Floats) -> Floats:
    return _AXES[np.argmax(_AXES @ v)]  # type: ignore[no-any-return]


def _shared_roles(
    source: Skeleton, target: Skeleton, pairs: Mapping[int, int]
) -> tuple[dict[Role, int], dict[Role, int]]:
    """A role that only one skeleton's names tell holds for the paired joint too."""
    theirs, ours, back = roles(source), roles(target), {v: k for k, v in pairs.items()}
    return (
        {role: pairs[node] for role, node in ours.items() if node in pairs} | theirs,
        {role: back[node] for role, node in theirs.items() if node in back} | ours,
    )


def _up_in_clip(body: _Body, rest: Floats, first: Floats) -> Floats:
    """A clip may stand its skeleton up along another axis than the rest pose's."""
    for up in _AXES[1:3]:
        if body.stands(first, up):
            height = first[body.legs][:, 2].mean(axis=0) @ up
            rest_height = first[body.legs][:, 0].mean(axis=0) @ body.up(rest)
            lies = (
                0.05 < rest_height / body.leg_length(rest) < 0.4
                and (rest[body.legs][:, 2] @ body.up(rest)).mean() > 0
            )
            if abs(height) < 0.3 * body.leg_length(rest) and not lies:
                return up  # type: ignore[no-any-return]
    return body.up(rest)


def _fit(source: Floats, target: Floats) -> tuple[Floats, float]:
    """The quarter turns and the scale that bring one set of points nearest to the other."""
    source, target = source - source.mean(axis=0), target - target.mean(axis=0)
    if not (source.any() and target.any()):
        return quat.identity(), 1.0
    turns = np.array([(x, y, np.cross(x, y)) for x in _AXES for y in _AXES if not x @ y])
    agreement = np.einsum("kij,ij->k", turns, target.T @ source)
    best = np.argmax(
        agreement > agreement.max() - 0.05 * abs(agreement.max())
    )  # none, if it will do
    return quat.from_matrix(turns[best]), float(np.linalg.norm(target) / np.linalg.norm(source))


def _line_up(rest: Pose, places: Floats, pairs: Mapping[int, int], kept: set[int]) -> Floats:
    """The target's world rotations once its bones point as they do among the source's `places`."""
    skeleton, own, below = rest.skeleton, _places(rest), defaultdict(list)
    order, paired_above = np.concatenate(list(generations(skeleton))).tolist(), {-1: -1}
    for node in order:
        parent = int(skeleton.parents[node])
        paired_above[node] = parent if parent in pairs else paired_above[parent]
    for node in pairs:
        below[paired_above[node]].append(node)
    turns = quat.identity(len(skeleton) + 1)
    least_bone, least_wanted = 1e-4 * np.ptp(own), 1e-4 * np.ptp(places)
    for node in order:
        turn = turns[skeleton.parents[node]]
        if node not in kept and len(below[node]) == 1:
            (child,) = below[node]
            bone, wanted = own[child] - own[node], places[pairs[child]] - places[pairs[node]]
            if np.linalg.norm(bone) > least_bone and np.linalg.norm(wanted) > least_wanted:
                turn = quat.multiply(quat.shortest_arc(quat.rotate(turn, bone), wanted), turn)
        turns[node] = turn
    return quat.multiply(turns[:-1], world_rotations(rest))


def _local_rotations(skeleton: Skeleton, wanted: Mapping[int, Floats]) -> dict[int, Floats]:
    """What gives these nodes their world rotations, with the others at rest."""
    world, local = {-1: quat.identity()}, {}
    for node in np.concatenate(list(generations(skeleton))).tolist():
        above = world[int(skeleton.parents[node])]
        if node in wanted:
            local[node] = quat.relative(above, wanted[node])
        world[node] = quat.multiply(above, local.get(node, skeleton.rotations[node]))
    return local


def _lift(
    body: _Body,
    rest: Floats,
    clip: Floats,
    up: Floats,
    own: _Body,
    own_rest: Floats,
    posed: Floats,
    size: float,
) -> float:
    """What puts the target's ankles at their rest height whenever the source's are on the floor."""
    ankles, floor = clip[:, body.legs][:, :, 2] @ up, (rest[body.legs][:, 2] @ body.up(rest)).mean()
    lowest, near = np.quantile(ankles.min(axis=1), 0.05), 0.3 * body.leg_length(rest)
    if not 0 <= floor < near:  # the rest pose does not stand on the floor, so ask the clip
        floor = lowest if abs(lowest) < near or abs(lowest - floor) >= near else floor
    own_up = own.up(own_rest)
    heights = posed[:, own.legs][:, :, 2] @ own_up - (own_rest[own.legs][:, 2] @ own_up).mean()
    return float(np.median(size * (ankles - floor) - heights))
