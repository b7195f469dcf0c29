"""A skeleton with its meshes and clips."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable
from itertools import chain
from numbers import Integral
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.immutable import Immutable
from versors.rig import helper_names, joint_copies, visibility
from versors.rig.batching import Batches
from versors.rig.clip import Clip
from versors.rig.face import Face
from versors.rig.helper_names import Look
from versors.rig.mesh import MESH_METHOD_NAMES, Mesh, MeshMethod
from versors.rig.rules import driving, unfixing, validation
from versors.rig.rules.constraints import Constraint, constrained_rotations, in_stages
from versors.rig.rules.correctives import AnyCorrectives
from versors.rig.rules.fractional import FractionalHelper
from versors.rig.rules.helpers import AnyHelper, Helper
from versors.rig.skeleton import Pose, Skeleton
from versors.skinning.request import Deformed, checked_method


class Vrm(NamedTuple):
    """What Versors reads of a VRM avatar or animation, as `Character.vrm`.

    Attributes:
        version: the major version of the specification, 0 or 1.
        bones: the nodes of its human bones.
        bone_names: each of those with its name in the specification, such as "leftUpperArm".
        springs: the nodes of a VRM 1.0's spring bones.
        face: its expressions and gaze, which `motion.retarget` carries from one to another.

    Examples:
        >>> from versors import Vrm
        >>> dict(Vrm(1, frozenset({0}), ((0, "hips"),)).bone_names)
        {0: 'hips'}
    """

    version: int
    bones: frozenset[int]
    bone_names: tuple[tuple[int, str], ...] = ()
    springs: frozenset[int] = frozenset()
    face: Face = Face()


class Character(Immutable):
    """A skeleton, the meshes that it moves and the clips that move it.

    The parts do not change; `replace` makes a character with other ones.

    Args:
        skeleton: its nodes.
        meshes: each on nodes of `skeleton`.
        clips: each for nodes of `skeleton`.
        helpers: the rules of helper bones, from `versors.fix`. Clips that lack their keys get them.
        correctives: the rule of corrective morph targets, which clips get likewise.
        vrm: the version and human bones, if it is a VRM avatar.
        spare_nodes: former helper bones, which a new fix uses again.
        hidden_nodes: those that are not drawn, nor is anything below them. See `visible`.
        constraints: a VRM's own, and those of its helper bones. They are baked into clips too.
        source: what a file format keeps so that `save` loses nothing.

    Attributes:
        helper_nodes: the nodes of its helper bones, in order. They are known by name, so this
            includes those whose rules another program dropped, which `helpers` lacks.
        joint_copies: for each copy of a joint below a Maya mesh that has moved since it was
            bound, the joint. Keys that a clip gives to either go to both.
        rules_lost: whether another program dropped the rules of any helper bone or corrective.
        look: the skinning method that `versors.fix` aimed at; None if it is not fixed.

    Raises:
        InvalidInputError: if a part uses a node that `skeleton` lacks, or constraints form a cycle.

    Examples:
        >>> import versors
        >>> skeleton = versors.Skeleton([-1, 0], names=["arm", "hand"])
        >>> reach = versors.Channel(0, "translation", [0, 1], [[0, 0, 0], [2, 0, 0]])
        >>> character = versors.Character(skeleton, clips=[versors.Clip([reach], "Reach")])
        >>> character.clip("Reach").duration
        1.0
        >>> character.pose("Reach", 0.5).world[1, :3, 3].tolist()
        [1.0, 0.0, 0.0]
        >>> character.replace(hidden_nodes=[1]).visible().tolist()
        [True, False]
        >>> character.save("reach.glb")
        >>> versors.load("reach.glb").names
        ['arm', 'hand']
    """

    _writer: ClassVar[Callable[[Character, str | os.PathLike[str]], None]]  # set by `formats`

    def __init__(
        self,
        skeleton: Skeleton,
        meshes: Iterable[Mesh] = (),
        clips: Iterable[Clip] = (),
        *,
        helpers: Iterable[AnyHelper] = (),
        correctives: AnyCorrectives | None = None,
        spare_nodes: Iterable[int] = (),
        hidden_nodes: Iterable[int] = (),
        constraints: Iterable[Constraint] = (),
        vrm: Vrm | None = None,
        source: object = None,
    ) -> None:
        self.skeleton = checks.instance(skeleton, "skeleton", Skeleton)
        self.meshes = checks.instances(meshes, "meshes", Mesh)
        self.helpers: tuple[AnyHelper, ...] = tuple(
            h if isinstance(h, FractionalHelper) else checks.instance(h, "each helper", Helper)
            for h in helpers
        )
        self.correctives = correctives = validation.for_meshes(correctives, self.meshes)
        self.vrm, self.source = vrm, source
        self.joint_copies = joint_copies.copies_in(source, skeleton)
        self.hidden_nodes = frozenset(checks.as_index(n, "hidden_nodes") for n in hidden_nodes)
        self.constraints = checks.instances(constraints, "constraints", Constraint)
        self._stages = in_stages(self.constraints, skeleton)
        for mesh in self.meshes:
            if mesh.last_node >= len(skeleton):
                raise InvalidInputError(
                    f"{mesh} uses node {mesh.last_node}, but the skeleton has {len(skeleton)} nodes"
                )
        validation.require_fit(skeleton, self.meshes, self.helpers, correctives)
        added = helper_names.added_nodes(skeleton)
        named = {node: look for node, look in added.items() if look}
        self.helper_nodes = tuple(sorted({*named, *(helper.node for helper in self.helpers)}))
        self.spare_nodes = tuple(sorted({*spare_nodes, *added} - set(self.helper_nodes)))
        shapes = (m.skin.morphs.names for m in self.meshes if m.skin.morph_count and m.skin.morphs)
        marked = [
            look for names in shapes for look in map(helper_names.corrective_look, names) if look
        ]
        rules = [*self.helpers, *([correctives] if correctives else [])]
        self.look: Look | None = next(chain((r.look for r in rules), named.values(), marked), None)
        ruled = {h.node for h in self.helpers} | {c.node for c in self.constraints}
        self.rules_lost = not ruled.issuperset(named) or bool(marked and not correctives)
        self._baked: dict[Clip, Clip] = {}
        self._unfixed: Character | None = None
        self._batches = Batches(self.meshes, self.skeleton)
        given = checks.instances(clips, "clips", Clip)
        for clip in given:
            clip.require_nodes_of(skeleton)
        switched = (switch.node for clip in given for switch in visibility.switches_of(clip))
        if (last := max([*self.hidden_nodes, *switched], default=-1)) >= len(skeleton):
            raise InvalidInputError(
                f"node {last} is shown or hidden, but the skeleton has {len(skeleton)} nodes"
            )
        played = (driving.with_constraints(clip, skeleton, self._stages) for clip in given)
        self.clips = tuple(clip if self._is_driven(clip) else self._bake(clip) for clip in played)
        self._own = frozenset(self.clips)
        self._by_name = {clip.name: clip for clip in reversed(self.clips) if clip.name is not None}

    def _parameters(self) -> list[str]:
        return list(inspect.signature(self.replace).parameters)

    @property
    def names(self) -> list[str]:
        """The nodes' names, in the order of `pose.world`."""
        return list(self.skeleton.names)

    def __repr__(self) -> str:
        counts = f"{len(self.skeleton)} nodes, {len(self.meshes)} meshes, {len(self.clips)} clips"
        return f"<Character of {counts}>"

    def clip(self, which: str | int | Clip) -> Clip:
        """Find a clip, or make one ready to play on this character.

        Args:
            which: a name or an index, or any clip.

        Returns:
            The clip, with keys for the character's constraints, helpers and correctives.

        Raises:
            InvalidInputError: if there is no such clip.
        """
        if isinstance(which, str):
            if which in self._by_name:
                return self._by_name[which]
        elif isinstance(which, Clip):
            which = self._with_copies(which) if self.joint_copies else which
            if not (self.helpers or self.correctives or self.constraints) or which in self._own:
                return which
            if (baked := self._baked.get(which)) is None:
                own = driving.without_constraints(which)
                baked = self._bake(driving.with_constraints(own, self.skeleton, self._stages))
                self._baked = dict(list(self._baked.items())[-15:]) | {which: baked}
            return baked
        elif isinstance(which, Integral) and -len(self.clips) <= which < len(self.clips):
            return self.clips[which]
        known = ", ".join(
            f"{index} {clip.name!r}" if clip.name else f"{index} (unnamed)"
            for index, clip in enumerate(self.clips)
        )
        there = f"the clips are {known}" if known else "the character has no clips"
        raise InvalidInputError(f"there is no clip {which!r}; {there}")

    def pose(
        self,
        clip: str | int | Clip | None = None,
        time: ArrayLike | None = None,
        *,
        out: Floats | None = None,
    ) -> Pose:
        """Sample a clip. Outside it, its ends are held.

        Args:
            clip: a name, an index or a clip; None for the nodes' own transforms.
            time: seconds on the clip's own axis: one, or an array in any order. By default, its
                start.
            out: (*time.shape, nodes, 4, 4) to receive `pose.world`.

        Returns:
            A pose with the shape of `time`.

        Raises:
            InvalidInputError: if there is no such clip, or a time is NaN or comes without one.
        """
        if clip is None:
            if time is not None:
                raise InvalidInputError("a time needs a clip")
            return self.skeleton.pose(out=out)
        chosen = self.clip(clip)
        return chosen.pose(self.skeleton, chosen.start if time is None else time, out=out)

    def deform(
        self,
        pose: Pose,
        method: MeshMethod = "dqs",
        *,
        mix: float | None = None,
        normals: bool = True,
        tangents: bool = True,
    ) -> list[Deformed]:
        """Morph and skin all the meshes, hidden ones too, into world space.

        It gives what `Mesh.deform` gives for each, to within rounding, and is much faster for many
        small meshes. The first call joins them, and keeps that copy.

        Args:
            pose: one pose of the skeleton, or an array of them.
            method: "dqs", "lbs", "natural" or "file", as for `Mesh.deform`.
            mix: with "dqs", its share, from 0 to 1. The rest is "lbs".
            normals: False leaves them out, which is faster.
            tangents: likewise.

        Returns:
            A result for each of `meshes`, in order. Its arrays may be slices of larger ones, which
            are not contiguous for an array of poses. They are tensors where `Mesh.deform`'s are.

        Raises:
            InvalidInputError: the pose lacks a node of a mesh, or an option is not valid.

        Examples:
            >>> from versors import Character, Mesh, Skeleton, Skin
            >>> skeleton, skin = Skeleton([-1, 0]), Skin.rigid([[1.0, 0, 0]])
            >>> robot = Character(skeleton, [Mesh(skin, node=0), Mesh(skin, node=1)])
            >>> pose = skeleton.pose(translations=[[0, 1, 0], [0, 2, 0]])
            >>> [part.positions.tolist() for part in robot.deform(pose)]
            [[[1.0, 1.0, 0.0]], [[1.0, 3.0, 0.0]]]
        """
        if not isinstance(pose, Pose):  # the check itself is slow beside a small call
            checks.instance(pose, "pose", Pose)
        if type(method) is str and mix is None and pose.skeleton is self.skeleton:
            world, weights = pose.world, pose.morph_weights
            if type(world) is np.ndarray:
                key = method, not normals, not tangents
                again = self._batches.fast_paths.get((*key, *weights) if weights else key)
                if again and (results := again(world, weights)):
                    return results
        checks.one_of(method, "method", MESH_METHOD_NAMES)
        if mix is not None:
            if method != "file":  # a mesh refuses that
                checked_method(method, mix)
            if not tensors.among(mix):
                checks.as_floats(mix, "mix", ())
        if tensors.is_compiling():  # joining cannot enter the graph
            return [
                mesh.deform(pose, method, mix=mix, normals=normals, tangents=tangents)
                for mesh in self.meshes
            ]
        return self._batches.deform(pose, method, mix, normals, tangents)

    def visible(
        self, clip: str | int | Clip | None = None, time: ArrayLike | None = None
    ) -> visibility.Flags:
        """Which nodes are drawn. A mesh is drawn where `visible[..., mesh.node]` is true.

        Args:
            clip: as for `pose`.
            time: seconds, as for `pose`.

        Returns:
            (*time.shape, nodes) read-only booleans. A hidden node hides all that is below it.

        Raises:
            InvalidInputError: if there is no such clip, or a time comes without one.
        """
        if clip is None and time is not None:
            raise InvalidInputError("a time needs a clip")
        chosen = Clip([]) if clip is None else self.clip(clip)
        seconds = checks.as_seconds(chosen.start if time is None else time, "time", (...,))
        switches = visibility.switches_of(chosen)
        return visibility.visible_nodes(self.skeleton, self.hidden_nodes, switches, seconds)

    def drive(self, pose: Pose) -> Pose:
        """Run the rules on a pose that no clip has baked.

        Args:
            pose: of this character's skeleton, of any shape.

        Returns:
            A pose with constrained bones, helper bones and corrective morphs set by their rules.

        Raises:
            InvalidInputError: if it was fixed, and then saved by a program that dropped the rules.

        Examples:
            >>> import versors
            >>> from versors.demo import twisting_arm
            >>> fixed = versors.fix(twisting_arm(120), max_bones=1).character
            >>> baked = fixed.pose("Twist", 1.0)  # its keys are near the rules, not exactly on them
            >>> undriven = fixed.unfixed().clips[0].pose(fixed.skeleton, 1.0)
            >>> bool(abs(fixed.drive(undriven).world - baked.world).max() < 1e-3)
            True
        """
        self.require_rules()
        if self.constraints:
            rotations = constrained_rotations(self.skeleton, self._stages, pose)
            pose = self.skeleton.pose(
                pose.translations, rotations, pose.scales, morph_weights=pose.morph_weights
            )
        local = [np.array(part) for part in (pose.translations, pose.rotations, pose.scales)]
        for helper in self.helpers:
            for part, value in zip(local, helper.follow(pose), strict=True):
                part[..., helper.node, :] = value
        weights = dict(pose.morph_weights)
        if self.correctives:
            driven, defaults = self.correctives.follow(pose), self._default_weights()
            for node, first in self.correctives.first_targets.items():
                own = np.broadcast_to(
                    weights.get(node, defaults[node])[..., :first], (*pose.shape, first)
                )
                weights[node] = np.concatenate([own, driven], axis=-1)
        return self.skeleton.pose(*local, morph_weights=weights)

    def require_rules(self) -> None:
        """Make sure that every helper bone and corrective has its rule.

        Raises:
            InvalidInputError: if it was fixed, and then saved by a program that dropped the rules.

        Examples:
            >>> from versors.demo import twisting_arm
            >>> twisting_arm().require_rules()
        """
        if self.rules_lost:
            raise InvalidInputError(
                "this character was fixed, but the rules of its helper bones or correctives are "
                "gone: programs such as Blender and gltfpack drop them on export. Its clips still "
                "play; run `versors fix` on it again to get new rules"
            )

    def unfixed(self) -> Character:
        """Undo `versors.fix`.

        Returns:
            The character as it was before: itself, if it was never fixed.

        Raises:
            InvalidInputError: if its weights were changed after it was fixed.

        Examples:
            >>> import versors
            >>> from versors.demo import twisting_arm
            >>> fixed = versors.fix(twisting_arm(120), max_bones=1).character
            >>> len(fixed.helpers), len(fixed.unfixed().helpers)
            (1, 0)
        """
        if self.look is None and not any(mesh.original_weights for mesh in self.meshes):
            return self
        if self._unfixed is None:
            nodes = set(self.helper_nodes)
            skeleton = unfixing.original_skeleton(self.skeleton, nodes)
            refitted = {h.node for h in self.helpers if isinstance(h, FractionalHelper)}
            refitted |= {n for n in nodes if helper_names.is_constrained(self.skeleton.names[n])}
            hosts = {node: int(self.skeleton.parents[node]) for node in nodes}
            targets = unfixing.own_targets(self.meshes, self.correctives)
            clips = (driving.without_nodes(self._unbaked(clip), nodes) for clip in self.clips)
            self._unfixed = Character(
                skeleton,
                unfixing.original_meshes(self.meshes, hosts, refitted, targets),
                (driving.with_targets(clip, targets) for clip in clips),
                spare_nodes=sorted(n for n in {*nodes, *self.spare_nodes} if n < len(skeleton)),
                hidden_nodes=(node for node in self.hidden_nodes if node < len(skeleton)),
                constraints=(c for c in self.constraints if c.node not in nodes),
                vrm=self.vrm,
                source=self.source,
            )
        return self._unfixed

    def detached(self) -> Character:
        """This character with `Skin.detached` applied to every mesh.

        Returns:
            A character of plain arrays; the same object if no skin holds a tensor.

        Examples:
            >>> from versors.demo import twisting_arm
            >>> arm = twisting_arm()
            >>> arm.detached() is arm
            True
        """
        meshes = tuple(
            mesh
            if (skin := mesh.skin.detached()) is mesh.skin
            else mesh.replace(skin=skin, original_weights=mesh.original_weights)
            for mesh in self.meshes
        )
        return self if meshes == self.meshes else self.replace(meshes=meshes)

    def replace(
        self,
        *,
        skeleton: Skeleton | None = None,
        meshes: Iterable[Mesh] | None = None,
        clips: Iterable[Clip] | None = None,
        helpers: Iterable[AnyHelper] | None = None,
        correctives: AnyCorrectives | None = None,
        hidden_nodes: Iterable[int] | None = None,
        constraints: Iterable[Constraint] | None = None,
    ) -> Character:
        """A character with other parts, which still saves the rest of this one's file.

        Args:
            skeleton: other nodes.
            meshes: other meshes.
            clips: other clips. A new one with the name of one that it replaces shows and hides
                the same nodes.
            helpers: other rules of helper bones.
            correctives: another rule of corrective morph targets.
            hidden_nodes: other nodes to hide.
            constraints: other node constraints.

        Returns:
            The new character. The parts that were left out are this one's.

        Raises:
            InvalidInputError: if the parts do not fit together.
        """
        rules = self.helpers if helpers is None else tuple(helpers)
        given = checks.instances(self.clips if clips is None else clips, "clips", Clip)
        # Baked keys are stale under other rules, and in a clip that was made from a baked one.
        stale = (
            skeleton not in (None, self.skeleton)
            or rules not in ((), self.helpers)
            or constraints is not None
            or (self.correctives and correctives not in (None, self.correctives))
        )
        given = tuple(map(self._with_copies, given))
        fresh = [c if c in self._own and not stale else self._unbaked(c) for c in given]
        return Character(
            self.skeleton if skeleton is None else skeleton,
            self.meshes if meshes is None else meshes,
            visibility.inheriting(fresh, self.clips),
            helpers=rules,
            correctives=correctives or self.correctives,
            spare_nodes=self.spare_nodes,
            hidden_nodes=self.hidden_nodes if hidden_nodes is None else hidden_nodes,
            constraints=self.constraints if constraints is None else constraints,
            vrm=self.vrm,
            source=self.source,
        )

    def _with_copies(self, clip: Clip) -> Clip:
        if clip in self._own:
            return clip
        return joint_copies.keyed_alike(clip, self.joint_copies, self.clips)

    def _default_weights(self) -> dict[int, Floats]:
        return {mesh.node: mesh.morph_weights for mesh in self.meshes if mesh.skin.morphs}

    def _is_driven(self, clip: Clip) -> bool:
        if not (self.helpers or self.correctives):
            return True
        widths = {c.node: c.values.shape[1] for c in clip.channels if c.path == "weights"}
        first = self.correctives.first_targets if self.correctives else {}
        return not driving.lacks_helpers(clip, self.skeleton, self.helpers) and all(
            widths.get(node, 0) > count for node, count in first.items()
        )

    def _unbaked(self, clip: Clip) -> Clip:
        clip = driving.without_constraints(clip)
        clip = driving.without_nodes(clip, {helper.node for helper in self.helpers})
        return driving.without_correctives(clip, self.correctives) if self.correctives else clip

    def _bake(self, clip: Clip) -> Clip:
        if self.helpers:
            clip = driving.with_helpers(clip, self.skeleton, self.helpers)
        if self.correctives:
            clip = driving.with_correctives(
                clip, self.skeleton, self.correctives, self._default_weights()
            )
        return clip

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write glTF, VRM, FBX, USD, BVH or a table. Its own format loses nothing of its file.

        Args:
            path: the file, which is replaced atomically. Its suffix gives the format.

        Raises:
            FileError: if it cannot be written, or the format cannot hold the character.
        """
        Character._writer(self, path)
