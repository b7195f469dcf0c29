"""Files to characters and back. The suffix chooses the format."""

import os
from pathlib import Path

from versors import motion
from versors.errors import FileError
from versors.formats import bvh, gltf, tables, usd
from versors.formats.bvh.reader import Offsets
from versors.formats.files import as_path, naming, read_file, replacing, suffix_of
from versors.rig.character import Character
from versors.rig.clip import Clip

MESH_SUFFIXES = gltf.SUFFIXES + usd.SUFFIXES
SUFFIXES = MESH_SUFFIXES + bvh.SUFFIXES + tables.SUFFIXES


def load(
    path: str | os.PathLike[str], *, allow_outside: bool = False, offsets: Offsets = "replace"
) -> Character:
    """Read a glTF, VRM, USD or BVH file, or a table whose objects become root nodes.

    Buffers and images are never fetched from the network, and are read from outside the file's
    folder only with `allow_outside`. A BVH joint's position channels "replace" its OFFSET, or
    "add" to it.
    """
    file = as_path(path)
    if is_table(file):
        return tables.as_character(tables.read_table(file), file)
    with naming(file):
        if file.suffix.lower() == ".fbx":
            raise FileError("FBX is not read; export glTF instead, or convert it in Blender")
        if suffix_of(file, SUFFIXES) in bvh.SUFFIXES:
            return bvh.read(file, offsets)
        read = usd.read if file.suffix.lower() in usd.SUFFIXES else gltf.read
        return read(file, allow_outside)


def save(character: Character, path: str | os.PathLike[str], fps: float | None = None) -> None:
    """`fps` is for the formats that hold frames."""
    file = as_path(path)
    if is_table(file):
        recording = motion.record(character, only_clip(character, file), fps=fps)
        return tables.write_table(recording, file)
    if file.suffix.lower() in bvh.SUFFIXES:
        clip = only_clip(character, file)
        with naming(file):
            return bvh.write(character, clip, file, fps)
    with naming(file):
        write = usd.write if suffix_of(file, SUFFIXES) in usd.SUFFIXES else gltf.write
        return write(character, file)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in tables.SUFFIXES


def only_clip(character: Character, path: Path) -> Clip | None:
    if len(character.clips) > 1:
        raise FileError(
            f"{path}: it holds one clip, and there are {len(character.clips)}; "
            "choose one with --clip, or with `character.replace(clips=[...])`"
        )
    return character.clips[0] if character.clips else None


def require_writable(path: Path, suffixes: tuple[str, ...] = MESH_SUFFIXES) -> None:
    """Fail before a long job, not after it."""
    with naming(path):
        suffix_of(path, suffixes)
        path.parent.stat()


def copy_or_save(character: Character, source: Path, path: Path) -> None:
    """Save a character that came from `source`: byte for byte, if that loses nothing."""
    if path.suffix.lower() not in (".glb", ".vrm") or not gltf.is_whole_glb(character):
        return save(character, path)
    with naming(path), replacing(path) as file:
        file.write(read_file(source))
    return None


Character._writer = save
