"""A document's animations as clips."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.formats.fields import Fields
from versors.formats.gltf.accessors import Accessors
from versors.formats.gltf.document import INTERPOLATIONS
from versors.formats.gltf.extensions import POINTER, VISIBLE
from versors.formats.xyzw import XYZW_TO_WXYZ
from versors.rig.clip import NODE_PATHS, Channel, Clip
from versors.rig.key_times import key_times
from versors.rig.mesh import Mesh
from versors.rig.visibility import Switch, with_switches
from versors.rig.weight_curves import joined

Keyed = Channel | Switch

_VALUE_TYPES = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}
_NODE_POINTER = re.compile(r"/nodes/([0-9]{1,9})/(.+)")
_ONE_WEIGHT = re.compile(r"weights/([0-9]{1,9})")
_MOST_BATCHED_KEYS = 2**12  # a longer channel gains nothing, and would be copied once more


class _Linear(NamedTuple):
    """A linear channel of a node's transform, as it is stored and not yet checked."""

    node: int
    path: Any
    times: Floats
    values: Floats
    sampler: Fields


class ClipReader:
    def __init__(self, accessors: Accessors, meshes: Iterable[Mesh]) -> None:
        self._accessors = accessors
        self._weights = {mesh.node: mesh.morph_weights for mesh in meshes if mesh.skin.morphs}
        self._times: dict[int, Floats] = {}

    def read(self, animation: Fields) -> tuple[Clip, list[Keyed | None]]:
        """The clip, and what each of the file's channels became; None if it changes no node."""
        found: list[Keyed | None] = []
        weights = defaultdict[int, list[tuple[int, int, Channel]]](list)
        alike = defaultdict[tuple[int, str], dict[int, _Linear]](dict)
        for place, channel in enumerate(animation.children("channels")):
            keyed, first = self._read_channel(channel, animation)
            if isinstance(keyed, _Linear):
                alike[id(keyed.times), keyed.path][place], keyed = keyed, None
            found.append(keyed)
            if isinstance(keyed, Channel) and keyed.path == "weights":
                weights[keyed.node].append((place, first, keyed))
        for group in alike.values():
            for place, made in zip(group, _together(list(group.values())), strict=True):
                found[place] = made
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

    def _read_channel(
        self, channel: Fields, animation: Fields
    ) -> tuple[Keyed | _Linear | None, int]:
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
        if (index := sampler.index("input", "accessors")) not in self._times:
            self._times[index] = self._accessors.read(sampler, "input").floats("SCALAR")[:, 0]
        times = self._times[index]
        output = self._accessors.read(sampler, "output").floats(_VALUE_TYPES.get(path, "SCALAR"))
        self._accessors.reserve(times.nbytes + output.nbytes, channel)
        per_key = 3 if interpolation == "cubic" else 1
        size = len(self._weights[node]) if path == "weights" and not one else output.shape[1]
        if output.size != len(times) * per_key * size:
            expected = len(times) * per_key * size // output.shape[1]
            raise sampler.error(
                f"{len(times)} keys need {expected} output elements, got {len(output)}"
            )
        if interpolation == "linear" and path in NODE_PATHS and len(times) <= _MOST_BATCHED_KEYS:
            return _Linear(node, path, times, output, sampler), 0
        keys = output.reshape(len(times), per_key, size)
        if path == "rotation":
            keys = keys[..., XYZW_TO_WXYZ]
        values, tangents = keys[:, per_key // 2], keys[:, ::2] if per_key > 1 else None
        with sampler.naming():
            if path == VISIBLE:
                return Switch(node, times, values[:, 0]), 0
            return Channel(node, path, times, values, interpolation, tangents), first  # type: ignore[arg-type]


def _together(group: Sequence[_Linear]) -> list[Channel]:
    """Channels with one path and the same times, which are much quicker to check all at once."""
    _, path, times, _, _ = group[0]
    values = np.array([each.values for each in group])
    values = values.take(XYZW_TO_WXYZ, axis=-1) if path == "rotation" else values
    try:
        return Channel.many([each.node for each in group], path, times, values)
    except InvalidInputError:
        for each, own in zip(group, values, strict=True):  # to name the sampler that is at fault
            with each.sampler.naming():
                Channel(each.node, path, times, own)
        raise


def _sampler(channel: Fields, animation: Fields) -> Fields:
    index, samplers = channel.integer("sampler"), len(animation.array("samplers"))
    if index >= samplers:
        raise channel.error(
            f"sampler must be the index of one of the {samplers} samplers, got {index}"
        )
    return animation.item("samplers", index)
