"""Keeping helper bones in the skins that no mesh uses. Importers make bones only of joints, so an
animation library declares its skeleton with such a skin."""

import numpy as np

from versors.formats.fields import Fields
from versors.formats.gltf.accessors import Accessors
from versors.formats.gltf.document import Document
from versors.formats.gltf.reader import Source
from versors.rig.character import Character
from versors.rig.rules.attaching import rest_inverse_bind


def write_unused_skins(document: Document, source: Source, character: Character) -> None:
    """Each loses the file's helpers, and gains the character's that hang from its joints."""
    root, skeleton, old = Fields(source.document.json), character.skeleton, source.original
    stale = old.helper_nodes()
    if skeleton is old.skeleton or not (stale or character.helper_nodes):
        return
    used = [node.get("skin") for node in document.json.get("nodes") or []]
    for index, skin in enumerate(root.children("skins")):
        if index in used:
            continue
        stored = skin.indices("joints", "nodes")
        kept = {node: k for k, node in enumerate(stored) if node not in stale}
        added = [node for node in character.helper_nodes if skeleton.parents[node] in kept]
        if len(kept) == len(stored) and not added:
            continue
        json = document.json["skins"][index]
        json["joints"] = [*kept, *added]
        if "inverseBindMatrices" in skin:
            columns = Accessors(source.document).read(skin, "inverseBindMatrices").floats("MAT4")
            if len(columns) < len(stored):
                raise skin.error(f"has {len(stored)} joints, but {len(columns)} matrices")
            binds = {node: columns[k].reshape(4, 4).T for node, k in kept.items()}
            binds |= {n: rest_inverse_bind(skeleton, n, binds[skeleton.parents[n]]) for n in added}
            rows = np.array([matrix.T.ravel() for matrix in binds.values()])
            json["inverseBindMatrices"] = document.add_accessor(rows)
