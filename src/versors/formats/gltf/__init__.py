"""glTF 2.0, as JSON or GLB. A loaded document is kept and patched, never rebuilt."""

from collections.abc import Collection
from pathlib import Path

from versors.errors import FileError
from versors.formats.fields import Fields
from versors.formats.files import warn
from versors.formats.gltf.container import read_document, write_document
from versors.formats.gltf.reader import Source, to_character
from versors.formats.gltf.vrm import read_vrm
from versors.formats.gltf.writer import Writer, is_unchanged
from versors.rig.character import Character
from versors.rig.mesh import Mesh

SUFFIXES = (".glb", ".gltf", ".vrm")


def read(path: Path, allow_outside: bool) -> Character:
    return to_character(read_document(path, allow_outside))


def is_whole_glb(character: Character) -> bool:
    """Whether it is just as it was loaded, from a GLB that refers to no other file."""
    source = character.source
    if not isinstance(source, Source):
        return False
    json = source.document.json
    linked = any("uri" in item for key in ("buffers", "images") for item in json.get(key) or [])
    return is_unchanged(character) and bool(source.document.buffers) and not linked


def require_fit(character: Character, path: Path) -> None:
    """A VRM names its human bones, its authors and its licence, which we cannot make up."""
    source = character.source
    if path.suffix.lower() == ".vrm" and not (
        isinstance(source, Source) and read_vrm(Fields(source.document.json))
    ):
        raise FileError(
            "only an avatar that was loaded from a VRM can be saved as one, since this has no "
            "table of human bones, authors or licence; save it as .glb"
        )


def write(character: Character, path: Path, double_sided: Collection[Mesh] = ()) -> None:
    require_fit(character, path)
    writer = Writer(character)
    if double_sided:
        material = writer.document.add("materials", {"doubleSided": True})
        for mesh in double_sided:
            writer.primitives[mesh]["material"] = material
    write_document(writer.document, path)
    if character.meshes and not isinstance(character.source, Source | None):
        warn("materials and UVs are left out: glTF gets them only from a glTF file")
