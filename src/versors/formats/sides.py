"""Which meshes are drawn from behind as well, whichever format they came from."""

from versors.formats.fields import Fields
from versors.formats.gltf import reader as gltf
from versors.formats.usd import source as usd
from versors.rig.character import Character
from versors.rig.mesh import Mesh


def double_sided(character: Character) -> set[Mesh]:
    """glTF says so in a primitive's material, and USD on the mesh itself."""
    source = character.source
    if isinstance(source, usd.Source):
        nodes = {node for node, surface in source.surfaces.items() if surface.double_sided}
        return {mesh for mesh in character.meshes if mesh.node in nodes}
    if not isinstance(source, gltf.Source):
        return set()
    root, found = Fields(source.document.json), set()
    loaded = {(mesh.node, mesh.primitive) for mesh in source.original.meshes}
    materials = dict(enumerate(root.array("materials")))
    for mesh in character.meshes:
        if (mesh.node, mesh.primitive) in loaded:
            owner = root.item("nodes", mesh.node).follow("mesh", "meshes")
            index = owner.item("primitives", mesh.primitive).json.get("material")
            material = materials.get(index) if isinstance(index, int) else None
            if isinstance(material, dict) and material.get("doubleSided") is True:
                found.add(mesh)
    return found
