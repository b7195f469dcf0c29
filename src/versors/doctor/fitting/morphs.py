"""Putting corrective morph targets into a character."""

from collections.abc import Sequence

import numpy as np

from versors.arrays import Floats
from versors.doctor.body import Member, WeldedBody
from versors.doctor.fitting.correctives import Shapes
from versors.rig.character import Character
from versors.rig.helper_names import Look, corrective_name
from versors.rig.mesh import Mesh
from versors.rig.rules.correctives import Correctives
from versors.skinning.skin import MorphTargets


def with_correctives(
    character: Character,
    bodies: Sequence[WeldedBody],
    shapes: Shapes,
    look: Look,
    earlier: Character | None = None,
) -> Character:
    """`earlier` is a result for the same rule, whose baked clips can be used again."""
    meshes, count = list(character.meshes), shapes.gains.shape[-1]
    moved = {
        member.mesh: (member, offsets)
        for body, offsets in zip(bodies, shapes.offsets, strict=True)
        for member in body.blending
        if offsets[:, member.points].any()
    }
    first_targets = dict.fromkeys(sorted(meshes[index].node for index in moved), 0)
    if not first_targets:
        return character
    for mesh in meshes:
        if mesh.node in first_targets:
            first_targets[mesh.node] = max(first_targets[mesh.node], mesh.skin.morph_count)
    for index, mesh in enumerate(meshes):
        # Every primitive of a node needs the same number of targets, so some get empty ones.
        if mesh.node in first_targets:
            added = np.zeros((count, len(mesh.skin), 3), mesh.skin.dtype)
            if index in moved:
                _fill(added, *moved[index])
            meshes[index] = _with_targets(mesh, first_targets[mesh.node], added, look)
    if earlier and earlier.correctives and earlier.correctives.first_targets == first_targets:
        return earlier.replace(meshes=meshes)
    rule = Correctives(first_targets, shapes.sources, shapes.binds, shapes.gains, look)
    return character.replace(meshes=meshes, correctives=rule)


def _fill(added: Floats, member: Member, offsets: Floats) -> None:
    added[:, member.vertices] = offsets[:, member.points] @ np.linalg.inv(member.to_body[:3, :3]).T


def _with_targets(mesh: Mesh, first: int, added: Floats, look: Look) -> Mesh:
    skin = mesh.skin
    old = skin.morphs or MorphTargets(np.zeros((first, len(skin), 3), skin.dtype))
    names = [*old.names, *(f"target_{k}" for k in range(len(old.names), first))][:first]
    normals, tangents = (
        None if part is None else np.concatenate([part, 0 * added])
        for part in (old.normals, old.tangents)
    )
    names += [corrective_name(k + 1, look) for k in range(len(added))]
    morphs = MorphTargets(np.concatenate([old.positions, added]), normals, tangents, names)
    return mesh.replace(
        skin=skin.replace(morphs=morphs),
        morph_weights=np.pad(mesh.morph_weights, (0, first + len(added) - skin.morph_count)),
        original_weights=mesh.original_weights,
    )
