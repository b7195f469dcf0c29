"""Characters in the form that the page's scripts and shaders read."""

from collections.abc import Sequence

import numpy as np

from versors.arrays import Integers
from versors.formats.appearance import Appearance, Input, Material, Sampler, Submesh
from versors.formats.gltf.document import WRAPS
from versors.formats.playback import ever_drawn
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.mesh import Mesh
from versors.rig.skeleton import Skeleton
from versors.rig.visibility import switches_of
from versors.skinning.cpu.packing import by_weight
from versors.skinning.geometry import NO_JOINT
from versors.skinning.skin import Skin
from versors.viewer.archive import Archive, Json
from versors.viewer.rules import pack_rules
from versors.viewer.stance import foot_contacts, up_axis

_GREY = Material(base_color=Input((0.55, 0.58, 0.62)))


class RigPacker:
    """Rigs refer by index to `geometries`, `textures` and `channels`, which they share."""

    def __init__(self, archive: Archive, *, with_contacts: bool = False) -> None:
        self._with_contacts = with_contacts
        self._add = archive.add
        self.geometries: list[Json] = []
        self.textures: list[Json] = []
        self.channels: list[Json] = []
        self._channels: dict[tuple[object, ...], int] = {}
        self._skins: dict[Skin, tuple[int, Integers]] = {}
        self._textures: dict[tuple[bytes, Sampler], int] = {}

    def pack(
        self, character: Character, appearances: Sequence[Appearance], clips: Sequence[Clip | None]
    ) -> Json:
        skeleton, drawn = character.skeleton, set(ever_drawn(character))
        return {
            "names": skeleton.names,
            "parents": self._add(skeleton.parents, "i4"),
            "translations": self._add(skeleton.translations),
            "rotations": self._add(skeleton.rotations),
            "scales": self._add(skeleton.scales),
            "shears": self._add(skeleton.shears),
            "joints": _joints(character),
            "meshes": [
                self._mesh(mesh, submesh, skeleton) | self._material(submesh, appearance)
                for mesh, appearance in zip(character.meshes, appearances, strict=True)
                if len(mesh.skin) and mesh in drawn
                for submesh in appearance.submeshes
            ],
            "clips": [clip and self._clip(clip, character) for clip in clips],
            "up": up_axis(character, None).tolist(),
            "hiddenNodes": sorted(character.hidden_nodes),
            **pack_rules(character),
        }

    def _mesh(self, mesh: Mesh, submesh: Submesh, skeleton: Skeleton) -> Json:
        if mesh.skin not in self._skins:
            geometry, used = self._geometry(mesh.skin)
            self._skins[mesh.skin] = len(self.geometries), used
            self.geometries.append(geometry)
        index, used = self._skins[mesh.skin]
        chosen = slice(None) if submesh.triangles is None else submesh.triangles
        # With one joint any centre gives the same result, and zeros compress well.
        blends = np.count_nonzero(mesh.skin.weights > 0, axis=1) > 1
        centres = np.where(blends[:, None], mesh.centres(skeleton), 0) if blends.any() else None
        return {
            "centres": self._add(centres),
            "node": mesh.node,
            "geometry": index,
            "jointNodes": self._add(np.where(used == NO_JOINT, -1, mesh.joint_nodes[used]), "i4"),
            "inverseBind": self._add(mesh.inverse_bind[used, :3]),
            "triangles": self._add(mesh.triangles[chosen], "u4"),
            "morphWeights": self._add(mesh.morph_weights),
        }

    def _geometry(self, skin: Skin) -> tuple[Json, Integers]:
        """Each vertex has a run of influences and a run of morph offsets, of any length."""
        joints, weights = by_weight(skin.joints, skin.weights)
        held = weights > 0
        used, numbers = np.unique(joints[held], return_inverse=True)
        shares = (weights / weights.sum(axis=1, keepdims=True))[held]

        offsets, morph_counts = np.zeros((0, 8)), np.zeros(len(skin), np.int64)
        if morphs := skin.morphs:
            moves = morphs.positions.any(axis=2)
            if morphs.normals is not None:
                moves |= morphs.normals.any(axis=2)
            vertex, target = np.nonzero(moves.T)
            offsets, morph_counts = np.zeros((len(vertex), 8), np.float32), moves.sum(axis=0)
            offsets[:, :3], offsets[:, 3] = morphs.positions[target, vertex], target
            if morphs.normals is not None:
                offsets[:, 4:7] = morphs.normals[target, vertex]
        geometry = {
            "positions": self._add(skin.positions),
            "normals": self._add(skin.normals),
            "runLengths": self._add(np.column_stack([held.sum(axis=1), morph_counts]), "i4"),
            "influences": self._add(np.column_stack([numbers, shares])),
            "morphOffsets": self._add(offsets),
        }
        return geometry, used

    def _material(self, submesh: Submesh, appearance: Appearance) -> Json:
        material, index, uvs = submesh.material or _GREY, None, None
        if texture := material.base_color.texture:
            if (key := (texture.image, texture.sampler)) not in self._textures:
                self._textures[key] = len(self.textures)
                image = self._add(np.frombuffer(texture.image, np.uint8), "u1")
                wrap = [WRAPS[mode] for mode in texture.sampler.wrap]  # OpenGL's constants
                self.textures.append(
                    {"image": image, "wrap": wrap, "smooth": texture.sampler.smooth}
                )
            index, uvs = (
                self._textures[key],
                texture.transform.apply(appearance.uv_sets[texture.uv_set]),
            )
        return {
            "color": (*material.base_color.factor, *material.opacity.factor),
            "alphaMode": material.alpha_mode,
            "alphaCutoff": material.alpha_cutoff,
            "texture": index,
            "uvs": self._add(uvs),
            "vertexColors": self._add(submesh.vertex_colors),
        }

    def _clip(self, clip: Clip, character: Character) -> Json:
        switches = (
            self._channel(Channel(s.node, "weights", s.times, 1.0 * s.shown[:, None], "step"))
            | {"path": "shown"}
            for s in switches_of(clip)
        )
        channels = [*map(self._channel, clip.channels), *switches]
        return {
            "name": clip.name,
            "up": up_axis(character, clip).tolist(),
            "contacts": foot_contacts(character, clip) if self._with_contacts else [],
            "baked": clip in character.clips,
            "channels": list(map(self._channel_index, channels)),
        }

    def _channel_index(self, channel: Json) -> int:
        key = tuple([x["$array"] if type(x) is dict else x for x in channel.values()])
        index = self._channels.setdefault(key, len(self.channels))
        if index == len(self.channels):
            self.channels.append(channel)
        return index

    def _channel(self, channel: Channel) -> Json:
        sloped = channel.tangents is not None and channel.tangents.any()
        values = channel.values
        may_hold = not sloped and values[0].tolist() == values[-1].tolist()  # a quick way out
        constant = may_hold and (values == values[0]).all()
        keys = slice(1 if constant else None)
        return {
            "node": channel.node,
            "path": channel.path,
            "interpolation": channel.interpolation,
            "times": self._add(channel.times[keys], f"f{channel.times.itemsize}"),
            "values": self._add(channel.values[keys]),
            "tangents": None if constant else self._add(channel.tangents),
        }


def _joints(character: Character) -> list[int]:
    """The nodes to draw and to offer for posing: those that move something, or else all."""
    nodes = {int(n) for mesh in character.meshes if mesh.is_skinned for n in mesh.joint_nodes}
    if character.meshes:
        nodes |= {c.node for clip in character.clips for c in clip.channels if c.path != "weights"}
    return sorted(nodes or range(len(character.skeleton)))
