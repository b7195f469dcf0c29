"""Files to characters and back. The suffix chooses the format."""

import os
from pathlib import Path

from versors.errors import FileError
from versors.formats import gltf
from versors.formats.files import naming, suffix_of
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


Character._writer = save
