"""How a character's meshes look, whichever format it came from."""

from versors.formats.gltf import appearance
from versors.formats.gltf.appearance import Appearance
from versors.formats.usd.source import Source
from versors.rig.character import Character


def appearances(character: Character) -> list[Appearance]:
    """One for each mesh."""
    if not isinstance(character.source, Source):
        return appearance.appearances(character)
    from versors.formats.usd.appearance import read_looks

    return read_looks(character, character.source)
