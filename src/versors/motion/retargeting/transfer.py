"""Putting a clip on another skeleton.

Each joint gets the turn that its counterpart has made from rest, in world space, so their own axes
do not matter. First the target is posed as the source is at rest, an A as a T for instance.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.motion.editing.nodes import in_parent_frame, with_nodes
from versors.motion.hierarchy import node_index, parents_first, world_rotations
from versors.motion.retargeting.humanoid import AXES, Humanoid
from versors.motion.retargeting.matching import match_nodes
from versors.motion.sampling import to_clip
from versors.rig.clip import Clip
from versors.rig.frame_times import frame_times
from versors.rig.roles import Role, roles
from versors.rig.skeleton import Pose, Skeleton

# Rigs put these joints at different places in the same body, so their bones are not lined up.
_KEPT = ("hips", "spine", "neck", "head", "shoulder", "foot", "toe")


def match_joints(source: Skeleton, target: Skeleton) -> dict[str, str]:
    """Find the joints that `retarget` takes to be the same in two skeletons.

    They are matched by their roles in a humanoid, and otherwise by equal names.

    Args:
        source: the skeleton that has the motion.
        target: the one that is to get it.

    Returns:
        For the names of the target's joints, those of the source's. Change it, and pass it to
        `retarget` as `joints`.

    Examples:
        >>> from versors import Skeleton, motion
        >>> source = Skeleton([-1, 0], names=["Hips", "Tail"])
        >>> motion.match_joints(source, Skeleton([-1], names=["pelvis"]))
        {'pelvis': 'Hips'}
    """
    checks.instances((source, target), "source and target", Skeleton)
    return {target.names[k]: source.names[v] for k, v in match_nodes(source, target).items()}


def retarget(
    source: Skeleton,
    clip: Clip,
    target: Skeleton,
    joints: Mapping[str | int, str | int] | None = None,
    *,
    scale: float | None = None,
) -> Clip:
    """Put a clip on a skeleton with another rest pose, axes and size.

    Limbs point as the source's do, and feet are set on the floor. They are not pinned, so they
    slide a little if the proportions differ.

    Args:
        source: the skeleton that the clip moves.
        clip: the motion.
        target: the skeleton that is to get it.
        joints: for joints of the target, the source's, by name or index; by default those of
            `match_joints`.
        scale: a factor for the root's travel. By default the ratio of the legs' lengths, or of the
            whole skeletons' sizes.

    Returns:
        A clip for `target`, with a key in each frame of the original.

    Raises:
        InvalidInputError: if no joint is matched, or the frames are over the limit.

    Examples:
        >>> from versors import Channel, Clip, Skeleton, motion
        >>> walk = Clip([Channel(0, "translation", [0, 1], [[0, 1, 0], [2, 1, 0]])], "Walk")
        >>> source, target = Skeleton([-1], names=["Hips"]), Skeleton([-1], names=["pelvis"])
        >>> clip = motion.retarget(source, walk, target, scale=0.5)
        >>> float(clip.pose(target, 1).translations[0, 0].round(3))
        1.0
    """
    checks.instances((source, target), "source and target", Skeleton)
    times, _ = frame_times(checks.instance(clip, "clip", Clip), None, max(len(source), len(target)))
    pairs = match_nodes(source, target)
    if joints is not None:
        given = checks.mapping(joints, "joints").items()
        pairs = {node_index(target, k, "joints"): node_index(source, v, "joints") for k, v in given}
    if not pairs:
        raise InvalidInputError(
            f"no joint of the target is named like one of {checks.listed(source.names, 8)}; "
            "give a map of the joints, as `joints` or --joints"
        )
    pose, rest, own_rest = clip.pose(source, times), source.pose(), target.pose()
    known, own_known = _shared_roles(source, target, pairs)
    body, own_body = Humanoid.of(known), Humanoid.of(own_known)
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
        up, own_up = body.up_in_clip(_places(rest), _places(first)), own_body.up(own_places)
        playing = quat.multiply(playing, quat.shortest_arc(up, body.up(_places(rest))))
        size = own_body.leg_length(own_places) / (body.leg_length(_places(rest)) or 1.0)
    else:
        posing, size = _fit(_places(rest)[list(pairs.values())], own_places[list(pairs)])
        playing = posing
    size = size if scale is None else float(checks.finite_floats(scale, "scale", ()))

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
        wanted = size * body.clearance(_places(rest), _places(pose), up)
        heights = (
            own_body.ankles(_places(posed), own_up) - own_body.ankles(own_places, own_up).mean()
        )
        lift = np.median(wanted - heights)
        posed = with_nodes(
            posed, {}, {root: in_parent_frame(posed, root, travel + origin + lift * own_up)}
        )
    return to_clip(posed, times, clip.name)


def _places(pose: Pose) -> Floats:
    return pose.world[..., :3, 3].astype(np.float64)


def _shared_roles(
    source: Skeleton, target: Skeleton, pairs: Mapping[int, int]
) -> tuple[dict[Role, int], dict[Role, int]]:
    """A role that only one skeleton's names tell holds for the paired joint too."""
    theirs, ours, back = roles(source), roles(target), {v: k for k, v in pairs.items()}
    return (
        {role: pairs[node] for role, node in ours.items() if node in pairs} | theirs,
        {role: back[node] for role, node in theirs.items() if node in back} | ours,
    )


def _fit(source: Floats, target: Floats) -> tuple[Floats, float]:
    """The quarter turns and the scale that bring one set of points nearest to the other."""
    source, target = source - source.mean(axis=0), target - target.mean(axis=0)
    if not (source.any() and target.any()):
        return quat.identity(), 1.0
    turns = np.array([(x, y, np.cross(x, y)) for x in AXES for y in AXES if not x @ y])
    agreement = np.einsum("kij,ij->k", turns, target.T @ source)
    # The first that is nearly the best, which is no turn at all if that will do.
    best = np.argmax(agreement > agreement.max() - 0.05 * abs(agreement.max()))
    return quat.from_matrix(turns[best]), float(np.linalg.norm(target) / np.linalg.norm(source))


def _line_up(rest: Pose, places: Floats, pairs: Mapping[int, int], kept: set[int]) -> Floats:
    """The target's world rotations once its bones point as they do among the source's `places`."""
    skeleton, own, below = rest.skeleton, _places(rest), defaultdict(list)
    order, paired_above = parents_first(skeleton).tolist(), {-1: -1}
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
    for node in parents_first(skeleton).tolist():
        above = world[int(skeleton.parents[node])]
        if node in wanted:
            local[node] = quat.relative(above, wanted[node])
        world[node] = quat.multiply(above, local.get(node, skeleton.rotations[node]))
    return local
