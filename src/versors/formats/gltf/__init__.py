"""glTF 2.0, as JSON or GLB. A loaded document is kept and patched, never rebuilt."""

from pathlib import Path

from versors.formats.gltf.container import read_document, write_document
from versors.formats.gltf.reader import to_character
from versors.formats.gltf.writer import Writer
from versors.rig.character import Character

SUFFIXES = (".glb", ".gltf", ".vrm")


def read(path: Path, allow_outside: bool) -> Character:
    return to_character(read_document(path, allow_outside))


def write(character: Character, path: Path) -> None:
    write_document(Writer(character).document, path)
