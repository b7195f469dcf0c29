"""A document's animations as clips."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from versors.formats.fields import Fields
from versors.formats.gltf.accessors import Accessors
from versors.formats.gltf.document import INTERPOLATIONS
from versors.formats.gltf.extensions import POINTER, VISIBLE
from versors.formats.xyzw import XYZW_TO_WXYZ
from versors.rig.clip import Channel, Clip
from versors.rig.key_times import key_times
from versors.rig.mesh import Mesh
from versors.rig.visibility import Switch, with_switches
from versors.rig.weight_curves import joined

Keyed = Channel | Switch

_VALUE_TYPES = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}
_NODE_POINTER = re.compile(r"/nodes/([0-9]{1,9})/(.+)")
_ONE_WEIGHT = re.compile(r"weights/([0-9]{1,9})")


class ClipReader:
    def __init__(self, accessors: Accessors, meshes: Iterable[Mesh]) -> None:
        self._accessors = accessors
        self._weights = {mesh.node: mesh.morph_weights for mesh in meshes if mesh.skin.morphs}

    def read(self, animation: Fields) -> tuple[Clip, list[Keyed | None]]:
        """The clip, and what each of the file's channels became; None if it changes no node."""
        found: list[Keyed | None] = []
        weights = defaultdict[int, list[tuple[int, int, Channel]]](list)
        for place, channel in enumerate(animation.children("channels")):
            keyed, first = self._read_channel(channel, animation)
            found.append(keyed)
            if isinstance(keyed, Channel) and keyed.path == "weights":
                weights[keyed.node].append((place, first, keyed))
        for node, parts in weights.items():
            if parts[-1][2].values.shape[1] < len(self._weights[node]):
                whole = self._whole(node, [part[1:] for part in parts], animation)
                for place, _, _ in parts:
                    found[place] = whole
        clip = Clip(
            dict.fromkeys(c for c in found if isinstance(c, Channel)), animation.text("name")
        )
        return with_switches(clip, [each for each in found if isinstance(each, Switch)]), found

    def _whole(self, node: int, parts: list[tuple[int, Channel]], animation: Fields) -> Channel:
        """The weights that no pointer names stay at their defaults."""
        defaults = self._weights[node]
        times = key_times((part for _, part in parts), before_jumps=True).astype(np.float32)
        self._accessors.reserve(12 * len(times) * len(defaults), animation)
        with animation.naming():
            held = Channel(node, "weights", times[:1], defaults[None])
            return joined(node, [(0, held), *parts], times)

    def _read_channel(self, channel: Fields, animation: Fields) -> tuple[Keyed | None, int]:
        """With the first morph target that it drives."""
        target = channel.child("target")
        pointer = target.extension(POINTER)
        if pointer and (match := _NODE_POINTER.fullmatch(pointer.text("pointer") or "")):
            target = Fields({"node": int(match[1]), "path": match[2]}, pointer.place, target.root)
        path = target.text("path") or ""
        if one := _ONE_WEIGHT.fullmatch(path):
            path = "weights"
        if "node" not in target or path not in (*_VALUE_TYPES, VISIBLE):
            return None, 0
        node, first = target.index("node", "nodes"), int(one[1]) if one else 0
        if path == "weights" and node not in self._weights:
            return None, 0
        if one and first >= (count := len(self._weights[node])):
            raise target.error(f"points at weight {first}, but the node has {count} morph targets")

        sampler = _sampler(channel, animation)
        interpolation = INTERPOLATIONS[sampler.choice("interpolation", INTERPOLATIONS, "LINEAR")]
        times = self._accessors.read(sampler, "input").floats("SCALAR")[:, 0]
        output = self._accessors.read(sampler, "output").floats(_VALUE_TYPES.get(path, "SCALAR"))
        self._accessors.reserve(times.nbytes + output.nbytes, channel)
        per_key = 3 if interpolation == "cubic" else 1
        size = len(self._weights[node]) if path == "weights" and not one else output.shape[1]
        if output.size != len(times) * per_key * size:
            expected = len(times) * per_key * size // output.shape[1]
            raise sampler.error(
                f"{len(times)} keys need {expected} output elements, got {len(output)}"
            )
        keys = output.reshape(len(times), per_key, size)
        if path == "rotation":
            keys = keys[..., XYZW_TO_WXYZ]
        values, tangents = keys[:, per_key // 2], keys[:, ::2] if per_key > 1 else None
        with sampler.naming():
            if path == VISIBLE:
                return Switch(node, times, values[:, 0]), 0
            return Channel(node, path, times, values, interpolation, tangents), first  # type: ignore[arg-type]


def _sampler(channel: Fields, animation: Fields) -> Fields:
    index, samplers = channel.integer("sampler"), len(animation.array("samplers"))
    if index >= samplers:
        raise channel.error(
            f"sampler must be the index of one of the {samplers} samplers, got {index}"
        )
    return animation.item("samplers", index)
