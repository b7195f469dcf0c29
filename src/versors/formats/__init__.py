"""Files to characters and back. The suffix chooses the format."""

import os
from pathlib import Path

from versors.errors import FileError
from versors.formats import gltf
from versors.formats.files import naming, read_file, replacing, suffix_of
from versors.rig.character import Character


def load(path: str | os.PathLike[str], *, allow_outside: bool = False) -> Character:
    """Read a .glb, .gltf or .vrm file.

    Buffers and images are never fetched from the network, and are read from outside the file's
    folder only with `allow_outside`.
    """
    file = Path(path)
    with naming(file):
        if file.suffix.lower() == ".fbx":
            raise FileError("FBX is not read; export glTF instead, or convert it in Blender")
        suffix_of(file, gltf.SUFFIXES)
        return gltf.read(file, allow_outside)


def save(character: Character, path: str | os.PathLike[str]) -> None:
    file = Path(path)
    with naming(file):
        suffix_of(file, gltf.SUFFIXES)
        gltf.write(character, file)


def require_writable(path: Path) -> None:
    """Fail before a long job, not after it."""
    with naming(path):
        suffix_of(path, gltf.SUFFIXES)
        path.parent.stat()


def copy_or_save(character: Character, source: Path, path: Path) -> None:
    """Save a character that came from `source`: byte for byte, if that loses nothing."""
    if path.suffix.lower() == ".gltf" or not gltf.is_whole_glb(character):
        return save(character, path)
    with naming(path), replacing(path) as file:
        file.write(read_file(source))
    return None


Character._writer = save
