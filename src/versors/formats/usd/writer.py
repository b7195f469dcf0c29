"""A character that did not come from USD, as one SkelRoot whose Skeleton holds every node."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from versors.errors import FileError
from versors.formats.playback import ever_drawn
from versors.formats.skinning_methods import can_ask, nearest_method
from versors.formats.usd import library, mesh_writer, sampling, visibility
from versors.formats.usd.appearance_writer import write_appearances
from versors.formats.usd.clip_writer import ClipWriter, Morphed, set_range
from versors.formats.usd.joints import Joints, parents_first, rest_transforms
from versors.formats.usd.library import Usd, UsdSkel
from versors.formats.usd.mesh_writer import Influences
from versors.formats.usd.names import Children, Names, identifier
from versors.formats.usd.rules import write_rules
from versors.formats.usd.source import CLIP_VARIANTS, Space, Target, joint_address
from versors.formats.usd.storing import describe_stage, staging, store
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.rig.mesh import Mesh
from versors.rig.visibility import Flags
from versors.skinning.skin import Method

_SCALE_ROUNDING = 1e-5
_LEAST_VOLUME = 1e-9  # USD cannot factor a matrix whose determinant is under 1e-10


def write_new(
    character: Character, path: Path, method: Method | None, playing: Clip | None
) -> None:
    with staging(path) as staged:
        stage = Usd.Stage.CreateInMemory()
        writer = _Writer(stage, character, method, playing)
        write_appearances(stage.GetDefaultPrim(), character, writer.prims, staged, path)
        store(stage.GetRootLayer(), staged)


class _Writer:
    def __init__(
        self, stage: Any, character: Character, method: Method | None, playing: Clip | None
    ) -> None:
        self._character, self._joints = character, _joints_of(character)
        self._root = stage.DefinePrim("/Character", "SkelRoot")
        Usd.ModelAPI(self._root).SetKind("component")
        describe_stage(stage, self._root, Space(), sampling.frame_rate(playing))
        children = Children(self._root)
        self._rig = children.add("Skeleton", "Skeleton")
        self._channels, self._morphed = Names(), dict[int, Morphed]()
        self._still: int | None = None

        names = character.skeleton.names
        self.prims = prims = {
            m: children.add("Mesh", m.name or names[m.node]) for m in ever_drawn(character)
        }
        always = visibility.always_drawn(character)
        self._blinking = {mesh: prim for mesh, prim in prims.items() if not always[mesh.node]}
        collapsing = _collapsing(character)
        # Skinned meshes choose the bind transforms, and rigid ones can take any.
        for mesh in sorted(prims, key=lambda mesh: not mesh.is_skinned):
            # On one joint the methods agree, and USD's dual quaternions fail at scale zero.
            used = mesh.joint_nodes[mesh.skin.joints[mesh.skin.weights > 0]]
            is_asked = not method and (can_ask(character) or np.any(mesh.file_mix))
            own = nearest_method(mesh) if is_asked else "dqs"
            own = method or ("lbs" if collapsing[used].any() else own)
            self._write_mesh(prims[mesh], mesh, own if mesh.is_skinned else "lbs")
        self._joints.write(self._rig)
        self._write_clips(stage, playing)

        rig, tokens = str(self._rig.GetPath()), self._joints.tokens
        addresses, turning = (
            {node: joint_address(rig, tokens[joint]) for node, joint in joints.items()}
            for joints in (self._joints.of_node, self._joints.driven)
        )
        paths = {mesh: str(prim.GetPath()) for mesh, prim in prims.items()}
        write_rules(stage.GetRootLayer(), character, addresses, paths, turning)

    def _write_mesh(self, prim: Any, mesh: Mesh, method: Method) -> None:
        skin = mesh.skin
        mesh_writer.write_faces(prim, mesh.triangles)
        mesh_writer.write_points(prim, skin.positions)
        if skin.normals is not None:
            mesh_writer.write_normals(prim, skin.normals)
        binding = UsdSkel.BindingAPI.Apply(prim)
        binding.CreateSkeletonRel().SetTargets([self._rig.GetPath()])
        binding.CreateGeomBindTransformAttr(library.as_matrix_array(self._bind(prim, mesh))[0])
        mesh_writer.write_method(prim, method)
        if morphs := skin.morphs:
            targets = range(skin.morph_count)
            if mesh.node not in self._morphed:
                wanted = (identifier(mesh_writer.target_name(morphs, k)) for k in targets)
                channels = [Target(self._channels.claim(name)) for name in wanted]
                self._morphed[mesh.node] = Morphed(channels, mesh.morph_weights)
            shared = self._morphed[mesh.node]
            if not np.array_equal(shared.defaults, mesh.morph_weights):
                raise FileError(f"the meshes of node {mesh.node} must share their morph_weights")
            paths = mesh_writer.write_shapes(prim, morphs, targets, len(skin))
            mesh_writer.bind_shapes(prim, [target.channel for target in shared.targets], paths)

    def _bind(self, prim: Any, mesh: Mesh) -> Any:
        """Write the influences, and give the geomBindTransform."""
        joints = [self._joints.of_node[node] for node in mesh.joint_nodes.tolist()]
        inverses = mesh_writer.inverse_binds(mesh)
        if not mesh.is_skinned:
            placed = self._joints.attachment(joints[0])
            tokens = self._joints.bind(joints, inverses, placed)
            whole = np.zeros((1, 1), np.int32), np.ones((1, 1))
            mesh_writer.write_influences(prim, tokens, whole, constant=True)
            return placed
        placed = self._joints.placement(joints[0], inverses[0])
        influences = mesh_writer.normalised(mesh.skin.joints, mesh.skin.weights)
        original = mesh.original_weights
        if not influences[1][:, 0].all():  # USD would move such a vertex to the origin
            if self._still is None:
                self._still = self._joints.add("unweighted", -1, np.eye(4))
            joints, inverses = [self._still, *joints], np.concatenate([[np.eye(4)], inverses])
            influences, original = _held_still(influences), original and _held_still(original)
        tokens = self._joints.bind(joints, inverses, placed)
        mesh_writer.write_influences(prim, tokens, influences, original)
        return placed

    def _write_clips(self, stage: Any, playing: Clip | None) -> None:
        """Every clip is a prim, and a variant set on the root binds one of them."""
        clips = list(self._character.clips)
        if not clips and any(morphed.defaults.any() for morphed in self._morphed.values()):
            clips = [Clip([], "Weights")]  # in USD, only an animation can hold these
        children, binding = Children(self._rig), UsdSkel.BindingAPI.Apply(self._rig)
        prims = {}
        for index, clip in enumerate(clips):
            prims[clip] = prim = children.add("SkelAnimation", clip.name or f"clip_{index}")
            writer = ClipWriter(clip, self._character.skeleton, stage.GetTimeCodesPerSecond())
            writer.write_joints(prim, self._joints)
            writer.write_weights(prim, self._morphed)
        if len(prims) < 2:
            visibility.write_clip(self._character, playing, self._blinking)
        if len(prims) == 1:
            binding.CreateAnimationSourceRel().SetTargets([prims[clips[0]].GetPath()])
        elif prims:
            choice = self._root.GetVariantSets().AddVariantSet(CLIP_VARIANTS)
            for clip, prim in prims.items():
                choice.AddVariant(prim.GetName())
                # Selecting each variant to edit it would compose the whole character again.
                inside = self._root.GetPath().AppendVariantSelection(CLIP_VARIANTS, prim.GetName())
                target = Usd.EditTarget.ForLocalDirectVariant(stage.GetRootLayer(), inside)
                with Usd.EditContext(stage, target):
                    binding.CreateAnimationSourceRel().SetTargets([prim.GetPath()])
                    visibility.write_clip(self._character, clip, self._blinking)
            choice.SetVariantSelection(prims[playing or clips[0]].GetName())
        if playing:
            set_range(stage, playing)


def _joints_of(character: Character) -> Joints:
    """A SkelAnimation has no shear, and its scales are float16. So a moving node whose steady
    scale would suffer becomes two joints: one that moves, and a child that has the scale."""
    skeleton, joints = character.skeleton, Joints()
    slack = _SCALE_ROUNDING * np.abs(skeleton.scales)
    with np.errstate(over="ignore"):
        rounded = (np.abs(skeleton.scales.astype(np.float16) - skeleton.scales) > slack).any(axis=1)
    fragile = rounded | skeleton.shears.any(axis=1)
    channels = [c for clip in character.clips for c in clip.channels if fragile[c.node]]
    split = {c.node for c in channels if c.path != "weights"} - {h.node for h in character.helpers}
    for c in channels:
        if c.path == "scale" and (
            (np.abs(c.values - skeleton.scales[c.node]) > slack[c.node]).any() or np.any(c.tangents)
        ):
            split.discard(c.node)

    motions, stretches = rest_transforms(skeleton)
    for node in parents_first(skeleton):
        name, parent = skeleton.names[node], joints.of_node.get(int(skeleton.parents[node]), -1)
        rest = motions[node] @ stretches[node]
        if node in split:
            parent = joints.driven[node] = joints.add(f"{name}_motion", parent, motions[node])
            rest = stretches[node]
        joints.of_node[node] = joints.add(name, parent, rest)
    return joints


def _collapsing(character: Character) -> Flags:
    """(nodes,) those whose volume vanishes, at rest or at the keys of some clip."""
    skeleton = character.skeleton
    rest = np.abs(skeleton.scales.astype(np.float64).prod(axis=1))
    shares = np.append(rest > 0, 1).astype(np.float64)  # the last is the roots' parent
    keys = defaultdict(list)
    for channel in (c for clip in character.clips for c in clip.channels if c.path == "scale"):
        keys[channel.node].append(channel.values)
    for node, own in keys.items():
        least = np.abs(np.concatenate(own, dtype=np.float64).prod(axis=1)).min()
        shares[node] = min(shares[node], least / (rest[node] or 1))
    for node in parents_first(skeleton):
        shares[node] *= shares[skeleton.parents[node]]
    return shares[:-1] < _LEAST_VOLUME


def _held_still(influences: Influences) -> Influences:
    """With a new joint 0, which takes the vertices that have no weight."""
    joints, weights = influences[0].astype(np.int64) + 1, influences[1].copy()
    loose = ~(weights > 0).any(axis=1)
    joints[loose, 0], weights[loose, 0] = 0, 1
    return joints, weights
