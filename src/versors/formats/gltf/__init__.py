"""glTF 2.0, as JSON or GLB. A loaded document is kept and patched, never rebuilt."""

from pathlib import Path

from versors.formats.files import warn
from versors.formats.gltf.container import read_document, write_document
from versors.formats.gltf.reader import Source, to_character
from versors.formats.gltf.writer import Writer
from versors.rig.character import Character

SUFFIXES = (".glb", ".gltf", ".vrm")


def read(path: Path, allow_outside: bool) -> Character:
    return to_character(read_document(path, allow_outside))


def is_whole_glb(character: Character) -> bool:
    """Whether it is just as it was loaded, from a GLB that refers to no other file."""
    source = character.source
    if not isinstance(source, Source):
        return False
    json, parts = source.document.json, ("skeleton", "meshes", "clips", "helpers")
    linked = any("uri" in item for key in ("buffers", "images") for item in json.get(key) or [])
    same = all(getattr(character, part) == getattr(source.original, part) for part in parts)
    return same and bool(source.document.buffers) and not linked


def write(character: Character, path: Path) -> None:
    write_document(Writer(character).document, path)
    if character.meshes and not isinstance(character.source, Source | None):
        warn("materials and UVs are left out: glTF gets them only from a glTF file")
