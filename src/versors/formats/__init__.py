"""Files to characters and back. The suffix chooses the format."""

import os
from pathlib import Path

from versors import motion
from versors.errors import FileError, InvalidInputError
from versors.formats import bvh, gltf, tables, usd
from versors.formats.bvh.reader import Offsets
from versors.formats.early_keys import from_zero
from versors.formats.files import as_path, naming, read_file, replacing, suffix_of
from versors.formats.sides import double_sided
from versors.rig.character import Character
from versors.rig.clip import Clip

MESH_SUFFIXES = gltf.SUFFIXES + usd.SUFFIXES
SUFFIXES = MESH_SUFFIXES + bvh.SUFFIXES + tables.SUFFIXES


def load(
    path: str | os.PathLike[str],
    *,
    allow_outside: bool = False,
    offsets: Offsets = "replace",
    encoding: str | None = None,
) -> Character:
    """Read a glTF, VRM, USD or BVH file, or a table whose objects become root nodes.

    Args:
        path: the file. Its suffix gives the format.
        allow_outside: permits reading buffers, images and layers from outside the file's folder.
            They are never fetched from the network.
        offsets: whether a BVH joint's position channels "replace" its OFFSET, or "add" to it.
        encoding: such as "cp1251" or "gbk", for a BVH file or table that is not UTF-8 or UTF-16.

    Returns:
        The character, with all of its clips.

    Raises:
        FileError: if the file cannot be read, or breaks its format.
        InvalidInputError: if `offsets` or `encoding` is given for a format that has no use for it.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> twisting_arm().save("arm.glb")
        >>> versors.load("arm.glb").clips[0].name
        'Twist'
    """
    file = as_path(path)
    with naming(file):
        if file.suffix.lower() == ".fbx":
            raise FileError("FBX is not read; export glTF instead, or convert it in Blender")
        suffix = suffix_of(file, SUFFIXES)
        if is_bvh(file):
            return bvh.read(file, offsets, encoding)
        if offsets != "replace":
            raise no_effect(file, "offsets", "reading a BVH file")
        if not is_table(file):
            if encoding is not None:
                raise no_effect(file, "encoding", "reading a table or a BVH file")
            return (usd.read if suffix in usd.SUFFIXES else gltf.read)(file, allow_outside)
    return tables.as_character(tables.read_table(file, encoding=encoding), file)


def load_any(
    path: Path, allow_outside: bool, offsets: Offsets = "replace", encoding: str | None = None
) -> Character:
    """`load`, for one of several files that share their options."""
    return load(
        path,
        allow_outside=allow_outside,
        offsets=offsets if is_bvh(path) else "replace",
        encoding=encoding if is_text(path) else None,
    )


def no_effect(subject: object, name: str, purpose: str) -> InvalidInputError:
    """For an option, as both Python and the command line spell it."""
    option = "column" if name == "columns" else name.replace("_", "-")
    return InvalidInputError(f"{subject}: {name} (--{option}) has no effect; it is for {purpose}")


def save(character: Character, path: str | os.PathLike[str], fps: float | None = None) -> None:
    """`fps` is for the formats that hold frames."""
    file = as_path(path)
    if is_table(file):
        recording = motion.record(character, only_clip(character, file), fps=fps)
        return tables.write_table(recording, file)
    if is_bvh(file):
        clip = only_clip(character, file)
        with naming(file):
            return bvh.write(character, clip, file, fps)
    with naming(file):
        if suffix_of(file, SUFFIXES) in usd.SUFFIXES:
            return usd.write(character, file)
        if isinstance(character.source, gltf.reader.Source):
            return gltf.write(character, file)
        return gltf.write(from_zero(character), file, double_sided(character))


def is_table(path: Path) -> bool:
    return path.suffix.lower() in tables.SUFFIXES


def is_bvh(path: Path) -> bool:
    return path.suffix.lower() in bvh.SUFFIXES


def is_text(path: Path) -> bool:
    """Whether it holds frames, as text in no fixed encoding."""
    return is_table(path) or is_bvh(path)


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
    suffixes = (".glb", ".vrm") if character.vrm else (".glb",)
    if path.suffix.lower() not in suffixes or not gltf.is_whole_glb(character):
        return save(character, path)
    with naming(path), replacing(path) as file:
        file.write(read_file(source))
    return None


Character._writer = save
