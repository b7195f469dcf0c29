"""From a document to a character."""

import re
from dataclasses import dataclass

import numpy as np

from versors.arrays import Floats
from versors.formats.gltf.accessors import Accessors
from versors.formats.gltf.document import INTERPOLATIONS, XYZW_TO_WXYZ, Document
from versors.formats.gltf.extensions import POINTER, VISIBILITY
from versors.formats.gltf.fields import Fields
from versors.formats.gltf.mesh_reader import MeshReader
from versors.formats.gltf.rules import read_correctives, read_helpers, read_vrm
from versors.formulas.quaternion import SMALLEST_NORM
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.skeleton import Skeleton, decompose, default_name
from versors.rig.visibility import Switch, with_switches

MOST_NODES = 1_000_000

_VALUE_TYPES = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}
_NODE_POINTER = re.compile(r"/nodes/([0-9]{1,9})/(\w+)")
_VISIBLE_POINTER = re.compile(rf"/nodes/([0-9]{{1,9}})/extensions/{VISIBILITY}/visible")


@dataclass(frozen=True)
class Source:
    """A document and what was read from it, so that a writer can tell what has changed."""

    document: Document
    original: Character
    channels: list[list[Channel | None]]
    """For each animation, its channels in the file's order; None for those that move no node."""


def to_character(document: Document) -> Character:
    root, accessors = Fields(document.json), Accessors(document)
    if len(root.array("nodes")) > MOST_NODES:
        raise root.error(
            f"has {len(root.array('nodes')):,} nodes, over the limit of {MOST_NODES:,}"
        )
    skeleton = _read_skeleton(root)
    meshes = MeshReader(accessors).read_all(root)
    morph_counts = {mesh.node: mesh.skin.morph_count for mesh in meshes if mesh.skin.morphs}
    channels, clips = [], []
    for animation in root.children("animations"):
        found = [
            _read_channel(channel, animation, accessors, morph_counts)
            for channel in animation.children("channels")
        ]
        channels.append(found)
        switches = [_read_switch(c, animation, accessors) for c in animation.children("channels")]
        clip = Clip(filter(None, found), animation.text("name"))
        clips.append(with_switches(clip, list(filter(None, switches))))
    hidden = [
        index
        for index, node in enumerate(root.children("nodes"))
        if (own := node.extension(VISIBILITY)) and not own.choice("visible", (True, False), True)
    ]
    helpers, correctives = read_helpers(root, skeleton), read_correctives(root, skeleton, meshes)
    stored = Character(skeleton, meshes, clips)
    stored.helpers, stored.correctives = tuple(helpers), correctives  # as they are: not baked in
    source = Source(document, stored, channels)
    with root.blamed():
        return Character(
            skeleton,
            meshes,
            clips,
            helpers=helpers,
            correctives=correctives,
            hidden_nodes=hidden,
            vrm=read_vrm(root),
            source=source,
        )


def _read_skeleton(root: Fields) -> Skeleton:
    nodes = root.children("nodes")
    parents = np.full(len(nodes), -1)
    translations, shears = np.zeros((2, len(nodes), 3), np.float32)
    rotations, scales = np.zeros((len(nodes), 4), np.float32), np.ones_like(translations)
    rotations[:, 0] = 1
    matrices = {}
    for index, node in enumerate(nodes):
        for child in node.indices("children", "nodes"):
            if parents[child] not in (-1, index):
                raise node.error(
                    f"lists the child {child}, as nodes[{parents[child]}] does: "
                    "nodes must form a tree, with one parent each and no cycle"
                )
            parents[child] = index
        if "matrix" in node:
            matrices[index] = node.numbers("matrix", 16).reshape(4, 4).T
        if "translation" in node:
            translations[index] = node.numbers("translation", 3)
        if "rotation" in node:
            rotations[index] = _read_rotation(node)
        if "scale" in node:
            scales[index] = node.numbers("scale", 3)
    # Some exporters write an identity matrix beside the real translation, rotation and scale.
    matrices = {index: m for index, m in matrices.items() if (m != np.eye(4)).any()}
    if given := list(matrices):
        parts = decompose(np.array(list(matrices.values())))
        translations[given], rotations[given], scales[given], shears[given] = parts
    names = [node.text("name") or default_name(index) for index, node in enumerate(nodes)]
    with Fields({}, "nodes").blamed():
        return Skeleton(parents, translations, rotations, scales, names=names, shears=shears)


def _read_rotation(node: Fields) -> Floats:
    xyzw = node.numbers("rotation", 4)
    if np.abs(xyzw).max() < SMALLEST_NORM:
        raise node.error(f"rotation must be a unit quaternion, got {xyzw.tolist()}")
    return xyzw[XYZW_TO_WXYZ]


def _read_switch(channel: Fields, animation: Fields, accessors: Accessors) -> Switch | None:
    pointer = channel.child("target").extension(POINTER)
    if not (pointer and (match := _VISIBLE_POINTER.fullmatch(pointer.text("pointer") or ""))):
        return None
    node = Fields({"node": int(match[1])}, pointer.place, pointer.root).index("node", "nodes")
    sampler = _sampler(channel, animation)
    times, shown = (accessors.read(sampler, key).floats("SCALAR") for key in ("input", "output"))
    accessors.spend(times.nbytes + shown.nbytes, channel)
    with sampler.blamed():
        return Switch(node, times[:, 0], shown[:, 0])


def _sampler(channel: Fields, animation: Fields) -> Fields:
    index, samplers = channel.integer("sampler"), len(animation.array("samplers"))
    if index >= samplers:
        raise channel.error(
            f"sampler must be the index of one of the {samplers} samplers, got {index}"
        )
    return animation.item("samplers", index)


def _read_channel(
    channel: Fields, animation: Fields, accessors: Accessors, morph_counts: dict[int, int]
) -> Channel | None:
    target = channel.child("target")
    pointer = target.extension(POINTER)
    if pointer and (match := _NODE_POINTER.fullmatch(pointer.text("pointer") or "")):
        target = Fields({"node": int(match[1]), "path": match[2]}, pointer.place, target.root)
    path = target.text("path")
    if "node" not in target or path not in _VALUE_TYPES:
        return None
    node = target.index("node", "nodes")
    if path == "weights" and node not in morph_counts:
        return None

    sampler = _sampler(channel, animation)
    interpolation = INTERPOLATIONS[sampler.choice("interpolation", INTERPOLATIONS, "LINEAR")]
    times = accessors.read(sampler, "input").floats("SCALAR")[:, 0]
    output = accessors.read(sampler, "output").floats(_VALUE_TYPES[path])
    accessors.spend(times.nbytes + output.nbytes, channel)
    per_key = 3 if interpolation == "cubic" else 1
    size = morph_counts[node] if path == "weights" else output.shape[1]
    if output.size != len(times) * per_key * size:
        expected = len(times) * per_key * size // output.shape[1]
        raise sampler.error(f"{len(times)} keys need {expected} output elements, got {len(output)}")
    keys = output.reshape(len(times), per_key, size)
    if path == "rotation":
        keys = keys[..., XYZW_TO_WXYZ]
    tangents = keys[:, ::2] if interpolation == "cubic" else None
    with sampler.blamed():
        return Channel(node, path, times, keys[:, per_key // 2], interpolation, tangents)  # type: ignore[arg-type]
