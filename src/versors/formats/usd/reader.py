"""From a file to a character."""

from pathlib import Path

from versors.formats.files import read_file
from versors.formats.usd.clip_reader import ClipReader
from versors.formats.usd.layers import Layers
from versors.formats.usd.library import diagnosed
from versors.formats.usd.mesh_reader import MeshReader
from versors.formats.usd.rules import read_rules, stored_rules
from versors.formats.usd.scene import Scene
from versors.formats.usd.source import Source
from versors.formats.usd.visibility import is_hidden
from versors.rig.character import Character
from versors.rig.parts import Parts


def read_character(path: Path, allow_outside: bool) -> Character:
    content, origin = read_file(path), path.parent.resolve() / path.name
    with diagnosed():
        layers = Layers(origin, origin, allow_outside)
        linked = layers.note_inputs()
        rules = stored_rules(layers.root)
        scene = Scene(layers.stage, last=rules.child("helpers").json)
        reader = MeshReader(scene)
        found = [reader.read(prim, bindings) for prim, bindings in scene.meshes]
        surfaces = {mesh.node: surface for mesh, surface in found}

        animations = ClipReader(scene, surfaces)
        clips, defaults = animations.read_all(), animations.default_weights()
        meshes = [
            m.instance(m.node, defaults[m.node]) if m.node in defaults else m for m, _ in found
        ]
        moved = {channel.node for clip, _ in clips for channel in clip.channels}
        skeleton = scene.skeleton(moved - scene.prims.keys())
        helpers, correctives = read_rules(rules, scene.numbers, skeleton, meshes)
        hidden = frozenset(node for node, each in scene.blinking.items() if is_hidden(each))
        stored = tuple(clip for clip, _ in clips)
        parts = Parts(skeleton, tuple(meshes), stored, tuple(helpers), correctives, hidden)
        source = Source(
            origin,
            content,
            allow_outside,
            scene.space,
            parts,
            scene.prims,
            scene.rigs,
            surfaces,
            dict(clips),
            (origin, *linked),
        )
        return Character(**parts._asdict(), source=source)
