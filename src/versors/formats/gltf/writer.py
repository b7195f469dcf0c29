"""From a character to a document: a copy of the one it came from, patched where it differs."""

from collections import defaultdict
from typing import Any

import numpy as np

from versors.errors import FileError
from versors.formats.gltf.document import (
    INTERPOLATIONS,
    WXYZ_TO_XYZW,
    Document,
    Json,
    as_float32,
    set_or_drop,
)
from versors.formats.gltf.fields import Fields
from versors.formats.gltf.mesh_writer import MeshWriter
from versors.formats.gltf.pruning import can_renumber, prune
from versors.formats.gltf.reader import Source
from versors.formats.gltf.rules import write_rules
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.skeleton import Skeleton

_INTERPOLATION_NAMES = {ours: theirs for theirs, ours in INTERPOLATIONS.items()}


class Writer:
    """Attributes: `document`, and `primitives`, which gives each mesh's JSON in it."""

    def __init__(self, character: Character) -> None:
        source = character.source
        if not isinstance(source, Source):
            source = Source(Document(), Character(Skeleton([])), [])
        self._source, self._skeleton = source, character.skeleton
        self.document = source.document.copy()
        self._time_accessors: dict[bytes, int] = {}
        if character.skeleton is not source.original.skeleton:
            self._write_nodes(source.original.skeleton, character.skeleton)
        meshes = MeshWriter(self.document, source.document, source.original.meshes)
        self.primitives = meshes.write(character.meshes)
        if character.clips != source.original.clips:
            self._morph_counts = {m.node: m.skin.morph_count for m in character.meshes}
            self._write_clips(character.clips)
        write_rules(self.document, source.original, character)
        rules = source.original.helpers, source.original.correctives
        refixed = any(rules) and rules != (character.helpers, character.correctives)
        if refixed or (_lost_keys(source.original, character) and can_renumber(self.document.json)):
            prune(self.document, source.document.json)
        if not (character.meshes or source.document.json.get("nodes")):
            self._declare_skeleton()

    def _declare_skeleton(self) -> None:
        """Without a skin, importers take a skeleton for so many unrelated objects."""
        if len(self._skeleton) > 1 and np.count_nonzero(self._skeleton.parents < 0) == 1:
            self.document.add("skins", {"joints": list(range(len(self._skeleton)))})

    def _write_nodes(self, old: Skeleton, new: Skeleton) -> None:
        removable = {helper.node for helper in self._source.original.helpers}
        if not removable.issuperset(range(len(new), len(old))):
            raise FileError(
                f"the skeleton has {len(new)} nodes and its file had {len(old)}; "
                "nodes cannot be removed, because other parts of the file refer to them by index"
            )
        for index in reversed(range(len(new), len(old))):
            self._detach(index, int(old.parents[index]))
            del self.document.json["nodes"][index]
        for index, name in enumerate(new.names):
            if index >= len(old):
                self.document.add("nodes", {})
            if index >= len(old) or name != old.names[index]:
                self.document.json["nodes"][index]["name"] = name
            if index >= len(old) or _transform(old, index) != _transform(new, index):
                self._write_transform(index)
        for index, parent in enumerate(new.parents.tolist()):
            was = int(old.parents[index]) if index < len(old) else None
            if parent != was:
                self._move(index, was, parent)

    def _write_transform(self, index: int) -> None:
        node = self.document.json["nodes"][index]
        for key in ("matrix", "translation", "rotation", "scale"):
            node.pop(key, None)
        translation, rotation, scale, shear = _transform(self._skeleton, index)
        as_float32(np.array([translation, scale, shear]))
        if any(shear):
            alone = Skeleton([-1], [translation], [rotation], [scale], shears=[shear])
            node["matrix"] = alone.pose().world[0].T.ravel().tolist()
        else:
            xyzw = np.array(rotation)[WXYZ_TO_XYZW] / np.linalg.norm(rotation)
            node.update(translation=translation, rotation=xyzw.tolist(), scale=scale)

    def _move(self, index: int, old_parent: int | None, parent: int) -> None:
        json = self.document.json
        root = Fields(json)  # reading has no use for scenes, so they have not been checked
        if not root.array("scenes"):
            json["scene"] = self.document.add("scenes", {})
        if old_parent is not None:
            self._detach(index, old_parent)
        if parent < 0:
            shown = root.index("scene", "scenes") if "scene" in root else 0
            owner, key = root.item("scenes", shown), "nodes"
        else:
            owner, key = root.item("nodes", parent), "children"
        owner.json[key] = owner.array(key)
        owner.json[key].append(index)

    def _detach(self, index: int, parent: int) -> None:
        root, key = Fields(self.document.json), "nodes" if parent < 0 else "children"
        for owner in root.children("scenes") if parent < 0 else [root.item("nodes", parent)]:
            set_or_drop(owner.json, key, [other for other in owner.array(key) if other != index])

    def _write_clips(self, clips: tuple[Clip, ...]) -> None:
        stored = self.document.json.get("animations") or []
        originals = {clip: index for index, clip in enumerate(self._source.original.clips)}
        kept, replaced = set(clips), defaultdict[str | None, list[int]](list)
        for clip, index in reversed(originals.items()):
            replaced[clip.name] += [] if clip in kept else [index]
        animations = []
        for clip in clips:
            if clip in originals:
                animations.append(stored[originals[clip]])
            elif replaced[clip.name]:
                index = replaced[clip.name].pop()
                animations.append(
                    self._animation(clip, stored[index], self._source.channels[index])
                )
            else:
                animations.append(self._animation(clip, {}, []))
        set_or_drop(self.document.json, "animations", animations)

    def _animation(self, clip: Clip, old: Json, old_channels: list[Channel | None]) -> Json:
        """A clip that replaces one of the same name keeps what we do not read from that one."""
        wanted = {(channel.node, channel.path): channel for channel in clip.channels}
        channels, samplers = [], Fields(old, "an animation").array("samplers")
        for fields in Fields(old, "an animation").children("channels"):
            fields.integer("sampler", 0)  # unchecked so far, if the channel moves no node
        for json, channel in zip(old.get("channels") or [], old_channels, strict=True):
            if channel is None or wanted.get((channel.node, channel.path)) is channel:
                channels.append(json)
        dropped = {json.get("sampler") for json in old.get("channels") or []} - {
            json.get("sampler") for json in channels
        }
        numbers = {k: n for n, k in enumerate(k for k in range(len(samplers)) if k not in dropped)}
        samplers = [samplers[k] for k in numbers]
        channels = [json | {"sampler": numbers.get(json.get("sampler"), 0)} for json in channels]
        stored = set(old_channels)
        for channel in wanted.values():
            if channel not in stored:
                self._make_animatable(channel, clip)
                target = {"node": channel.node, "path": channel.path}
                channels.append({"sampler": len(samplers), "target": target})
                samplers.append(self._sampler(channel))
        if not channels:
            raise FileError(f"clip {clip.name!r} has no channels, which glTF does not allow")
        named = {} if clip.name is None else {"name": clip.name}
        return old | named | {"channels": channels, "samplers": samplers}

    def _make_animatable(self, channel: Channel, clip: Clip) -> None:
        where = f"clip {clip.name!r}, {channel.path} of node {channel.node}"
        targets = self._morph_counts.get(channel.node, 0)
        if channel.times[0] < 0:
            raise FileError(f"{where}: glTF key times start at 0 or later, got {channel.times[0]}")
        if channel.path == "weights":
            if channel.values.shape[1] != targets:
                raise FileError(
                    f"{where}: expected {targets} weights, got {channel.values.shape[1]}"
                )
        elif self._skeleton.shears[channel.node].any():
            raise FileError(f"{where}: glTF cannot animate a node that is sheared")
        elif "matrix" in self.document.json["nodes"][channel.node]:
            self._write_transform(channel.node)

    def _sampler(self, channel: Channel) -> Json:
        # glTF times must rise, so a repeated one moves to the next float32.
        bits, steps = (
            np.abs(as_float32(channel.times)).view(np.int32),
            np.arange(len(channel.times)),
        )
        times = (np.maximum.accumulate(bits - steps) + steps).astype(np.int32).view(np.float32)
        if times.tobytes() not in self._time_accessors:
            self._time_accessors[times.tobytes()] = self.document.add_accessor(times)
        values, interpolation = channel.values, channel.interpolation if len(times) > 1 else "step"
        if channel.tangents is not None and interpolation == "cubic":
            values = np.stack([channel.tangents[:, 0], values, channel.tangents[:, 1]], axis=1)
        elif channel.path == "rotation":
            values = values / np.linalg.norm(values, axis=1, keepdims=True)
        if channel.path == "rotation":
            values = values[..., WXYZ_TO_XYZW]
        rows = values.reshape(-1, 1 if channel.path == "weights" else values.shape[-1])
        return {
            "input": self._time_accessors[times.tobytes()],
            "output": self.document.add_accessor(rows),
            "interpolation": _INTERPOLATION_NAMES[interpolation],
        }


def _lost_keys(original: Character, character: Character) -> bool:
    if original.clips == character.clips:
        return False
    kept = {channel for clip in character.clips for channel in clip.channels}
    return any(channel not in kept for clip in original.clips for channel in clip.channels)


def _transform(skeleton: Skeleton, index: int) -> list[Any]:
    parts = skeleton.translations, skeleton.rotations, skeleton.scales, skeleton.shears
    return [part[index].tolist() for part in parts]
