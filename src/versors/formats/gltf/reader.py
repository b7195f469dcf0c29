"""From a document to a character."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from versors.arrays import Floats
from versors.formats.fields import Fields
from versors.formats.gltf.accessors import Accessors
from versors.formats.gltf.clip_reader import ClipReader, Keyed
from versors.formats.gltf.document import Document
from versors.formats.gltf.extensions import VISIBILITY
from versors.formats.gltf.mesh_reader import MeshReader
from versors.formats.gltf.rules import read_correctives, read_helpers
from versors.formats.gltf.vrm import read_constraints, read_vrm
from versors.formats.limits import MOST_NODES
from versors.formats.xyzw import XYZW_TO_WXYZ
from versors.formulas.quaternion import SMALLEST_NORM
from versors.rig.character import Character
from versors.rig.parts import Parts
from versors.rig.rules.constraints import in_stages
from versors.rig.rules.driving import with_constraints
from versors.rig.skeleton import Skeleton, decompose, default_name


@dataclass(frozen=True)
class Source:
    """A document and what was read from it, so that a writer can tell what has changed."""

    document: Document
    original: Parts
    channels: list[list[Keyed | None]]
    """For each animation, its channels in the file's order; None for those that change no node."""

    @property
    def files(self) -> tuple[Path, ...]:
        return self.document.files


def to_character(document: Document) -> Character:
    root, accessors = Fields(document.json), Accessors(document)
    if len(root.array("nodes")) > MOST_NODES:
        raise root.error(
            f"has {len(root.array('nodes')):,} nodes, over the limit of {MOST_NODES:,}"
        )
    skeleton = _read_skeleton(root)
    meshes = tuple(MeshReader(accessors).read_all(root))
    animations = list(map(ClipReader(accessors, meshes).read, root.children("animations")))
    hidden = frozenset(
        index
        for index, node in enumerate(root.children("nodes"))
        if (own := node.extension(VISIBILITY)) and not own.choice("visible", (True, False), True)
    )
    helpers, correctives = read_helpers(root, skeleton), read_correctives(root, meshes)
    constraints = read_constraints(root, {helper.node for helper in helpers})
    with root.naming():
        stages = in_stages(constraints, skeleton)
        clips = tuple(with_constraints(clip, skeleton, stages) for clip, _ in animations)
        parts = Parts(skeleton, meshes, clips, tuple(helpers), correctives, hidden, constraints)
        source = Source(document, parts, [channels for _, channels in animations])
        return Character(**parts._asdict(), vrm=read_vrm(root), source=source)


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
    with Fields({}, "nodes").naming():
        return Skeleton(parents, translations, rotations, scales, names=names, shears=shears)


def _read_rotation(node: Fields) -> Floats:
    xyzw = node.numbers("rotation", 4)
    if np.abs(xyzw).max() < SMALLEST_NORM:
        raise node.error(f"rotation must be a unit quaternion, got {xyzw.tolist()}")
    return xyzw[XYZW_TO_WXYZ]
