"""Files to characters and back. The suffix chooses the format."""

from versors.formats.characters import (
    copy_or_save,
    load,
    load_any,
    no_effect,
    only_clip,
    require_writable,
    save,
)
from versors.formats.registry import (
    BAKE_SUFFIXES,
    MESH_SUFFIXES,
    SUFFIXES,
    holds,
    is_table,
    purpose_of,
    takes,
)
from versors.rig.character import Character

__all__ = [
    "BAKE_SUFFIXES",
    "MESH_SUFFIXES",
    "SUFFIXES",
    "copy_or_save",
    "holds",
    "is_table",
    "load",
    "load_any",
    "no_effect",
    "only_clip",
    "purpose_of",
    "require_writable",
    "save",
    "takes",
]

Character._writer = save
