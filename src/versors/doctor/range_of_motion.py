"""Poses that a character might be put in, whatever its clips do."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.doctor import anatomy
from versors.doctor.body import WeldedBody
from versors.rig.bones import twist_axes
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.roles import FINGERS, Role, ancestors, name_words, roles
from versors.rig.skeleton import Skeleton, decompose

NAME = "range of motion"

_TWIST = _BEND = np.radians(60)  # of a joint whose role is unknown
_DANGLING = re.compile(r"hair|skirt|cloth|cape|coat|dress|ribbon|scarf|sleeve|breast|bust|ear")
_DANGLING_SHARE = 0.25
_GROUPS = 3  # joints turn together only if they are this many steps apart along a chain


class _Joint(NamedTuple):
    neutral: Floats  # (4,) the local rotation that its turns start from
    axes: Floats  # (3, 3) its three axes of turning, as rows, in its own frame
    turns: Mapping[str, Floats]  # by the name of a pose, a rotation vector on those axes
    along: int  # which axis lies along the bone


class RangeOfMotion:
    """A humanoid's joints turn by role, within a person's limits; its skirt and hair keep still.
    Of any other character, each joint that blends twists two ways and bends four.

    Its clips have the bind pose at 0 s, and then one pose each second.

    Attributes:
        roles: the humanoid's nodes by role. Empty for any other character.
        names: what each pose of `extremes` is called.
        extremes: each movement by itself, to its limit.
    """

    def __init__(
        self, character: Character, bodies: Sequence[WeldedBody], deforming: Collection[int]
    ) -> None:
        bound = _in_bind_pose(character.skeleton, bodies)
        known = humanoid_roles(character)
        self._joints = _human_joints(bound, known)
        self.roles = known if self._joints else {}
        self._joints = self._joints or _any_joints(character, bound, deforming)
        self._bound = bound
        self._off_bind = quat.angle_between(bound.rotations, character.skeleton.rotations) > 1e-5
        used = {name: None for joint in self._joints.values() for name in joint.turns}
        self.names = [name for name in anatomy.EXTREMES if name in used] or list(used)

        keys = {}
        for node, joint in self._joints.items():
            keys[node] = np.tile(bound.rotations[node], (len(self.names), 1))
            poses = [self.names.index(name) for name in joint.turns]
            keys[node][poses] = _turned(joint, np.array(list(joint.turns.values())))
        self.extremes = self._clip(keys)

    def mixed(self, count: int, seed: int = 0) -> Clip:
        """`count` poses in which every joint turns at once, at random within its limits."""
        rng, keys = np.random.default_rng(seed), {}
        for node, joint in self._joints.items():
            limits = np.array([np.zeros(3), *joint.turns.values()])
            low, high = limits.min(axis=0), limits.max(axis=0)
            turns = rng.uniform(low, high, (count, 3))
            # Two bends cannot both be at their limits, so the swing stays within an ellipse.
            across = np.arange(3) != joint.along
            reach = (turns / np.maximum(np.where(turns < 0, -low, high), 1e-9))[:, across]
            turns[:, across] /= np.maximum(np.linalg.norm(reach, axis=1, keepdims=True), 1)
            keys[node] = _turned(joint, turns)
        return self._clip(keys)

    def _clip(self, keys: Mapping[int, Floats]) -> Clip:
        channels = []
        for node, bound in enumerate(self._bound.rotations):
            if node in keys:
                values = quat.make_continuous(np.vstack([bound, keys[node]]))
                channels.append(Channel(node, "rotation", np.arange(len(values)), values))
            elif self._off_bind[node]:
                channels.append(Channel(node, "rotation", [0], [bound]))
        return Clip(channels, NAME)


def humanoid_roles(character: Character) -> dict[Role, int]:
    """By a VRM's table of bones, or else by the names of the skins' joints."""
    skeleton = character.skeleton
    if character.vrm and character.vrm.bone_names:
        names = {n: name for n, name in character.vrm.bone_names if 0 <= n < len(skeleton)}
    else:
        skinned = (mesh.joint_nodes.tolist() for mesh in character.meshes if mesh.is_skinned)
        names = {node: skeleton.names[node] for nodes in skinned for node in nodes}
    return roles(skeleton, names)


def _turned(joint: _Joint, turns: Floats) -> Floats:
    """A twist about the bone, and then a swing."""
    twist = turns * (np.arange(3) == joint.along)
    swing, twist = (quat.from_rotvec(part @ joint.axes) for part in (turns - twist, twist))
    return quat.multiply(joint.neutral, quat.multiply(swing, twist))


def _in_bind_pose(skeleton: Skeleton, bodies: Sequence[WeldedBody]) -> Skeleton:
    """A file's rest pose may be any frame of a clip, so rotations come from the bind pose."""
    rotations = quat.normalize(skeleton.rotations.astype(np.float64))
    for body in sorted(bodies, key=lambda body: len(body.points)):
        parents = skeleton.parents[body.nodes]
        inner = np.isin(parents, body.nodes) & (skeleton.scales[body.nodes] > 0).all(axis=1)
        above = body.inverse_bind[np.searchsorted(body.nodes, parents[inner])]
        local = above @ np.linalg.inv(body.inverse_bind[inner])
        rotations[body.nodes[inner]] = decompose(local)[1]
    return skeleton.replace(rotations=rotations)


def _human_joints(bound: Skeleton, known: Mapping[Role, int]) -> dict[int, _Joint]:
    """Empty unless the roles make a body that stands upright."""
    if (frame := _body_frame(bound, known)) is None:
        return {}
    rotations = np.array(bound.rotations)
    for part, (end, direction) in anatomy.LIMBS.items():
        world = frame @ bound.pose(rotations=rotations).world
        for side, sign in ("l", 1), ("r", -1):
            node, tip = known[side, part, 0], known.get((side, end, 0))
            if tip is not None and node in ancestors(bound, tip):
                to_local = np.linalg.pinv(world[node, :3, :3])
                bone = to_local @ (world[tip, :3, 3] - world[node, :3, 3])
                if bone.any():
                    arc = quat.shortest_arc(bone, to_local @ np.multiply(direction, (sign, 1, 1)))
                    rotations[node] = quat.multiply(rotations[node], arc)
    linear = (frame @ bound.pose(rotations=rotations).world)[:, :3, :3]

    counts, joints = Counter(role[:2] for role in known), {}
    for (side, part, place), node in known.items():
        in_palm = part != "thumb" and "metacarpal" in bound.names[node].lower()
        if in_palm or (place and part not in (*anatomy.SHARED, *FINGERS)):
            continue
        key = "finger" if part in FINGERS and part != "thumb" else part
        share = counts[side, part] if part in anatomy.SHARED else 1
        mirror = (1, -1, -1) if side == "r" else (1, 1, 1)
        turns = {
            name: np.radians(pose[key]) * mirror / share
            for name, pose in anatomy.EXTREMES.items()
            if key in pose
        }
        if turns and (handedness := np.sign(np.linalg.det(linear[node]))):
            axes = handedness * np.linalg.inv(linear[node]).T
            axes /= np.linalg.norm(axes, axis=1, keepdims=True)
            along = 0 if part in ("shoulder", "arm", "forearm", "hand", *FINGERS) else 1
            joints[node] = _Joint(rotations[node], axes, turns, along)
    return joints


def _body_frame(bound: Skeleton, known: Mapping[Role, int]) -> Floats | None:
    """(4, 4) from the world's axes to the body's: x to its left, y up and z ahead."""
    chains = [(side, *parts) for side in "lr" for parts in (("arm", "forearm"), ("thigh", "shin"))]
    if not all(
        (side, outer, 0) in known
        and known.get((side, inner, 0)) in ancestors(bound, known[side, outer, 0])
        for side, inner, outer in chains
    ):
        return None
    world = bound.pose().world
    arms, thighs, shins = (
        world[[known[side, part, 0] for side in "lr"], :3, 3] for part in ("arm", "thigh", "shin")
    )
    trunk, legs = (arms - thighs).mean(axis=0), (thighs - shins).mean(axis=0)
    if trunk @ legs <= 0.5 * np.linalg.norm(trunk) * np.linalg.norm(legs):
        return None  # it goes on all fours
    left, up = arms[0] - arms[1], trunk + legs
    ahead = np.cross(left, up)
    if not ahead.any():
        return None
    axes = np.array([left, np.cross(ahead, left), ahead])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    # A mirrored character has its left on the other side. Its toes still point ahead.
    feet = [known.get(("l", part, 0)) for part in ("foot", "toe")]
    if None in feet:
        mirrored = np.linalg.det(world[known["l", "thigh", 0], :3, :3]) < 0
    else:
        mirrored = (world[feet[1], :3, 3] - world[feet[0], :3, 3]) @ axes[2] < 0
    frame = np.eye(4)
    frame[:3, :3] = axes * [[1], [1], [-1 if mirrored else 1]]
    return frame


def _any_joints(
    character: Character, bound: Skeleton, deforming: Collection[int]
) -> dict[int, _Joint]:
    # A constrained bone cannot be turned, except by turning what it follows.
    constraints, depths = character.constraints, bound.depths()
    leaders = {int(bound.parents[c.source]) if c.kind == "aim" else c.source for c in constraints}
    nodes = sorted({*deforming, *leaders} - {-1, *(c.node for c in constraints)})
    directions, joints = twist_axes(character), {}
    limits = np.diag([_TWIST, _BEND, _BEND])
    for node in nodes:
        dangles = any(map(_DANGLING.fullmatch, name_words(bound.names[node])))
        first = 6 * (depths[node] % _GROUPS)
        turns = np.concatenate([limits, -limits]) * (_DANGLING_SHARE if dangles else 1)
        axes = quat.to_matrix(quat.shortest_arc([1, 0, 0], directions[node])).T
        named = {
            f"{'bend' if k % 3 else 'twist'} {first + k + 1}": turn for k, turn in enumerate(turns)
        }
        joints[node] = _Joint(bound.rotations[node], axes, named, 0)
    return joints
