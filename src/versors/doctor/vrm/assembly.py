"""Putting chosen helpers and fitted weights into a character."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.doctor.body import Body, Member
from versors.doctor.survey import Survey
from versors.doctor.vrm.candidates import inverse_bind
from versors.doctor.vrm.placing import Choice
from versors.rig.character import Character
from versors.rig.mesh import Mesh
from versors.rig.rules.fractional import FractionalHelper
from versors.rig.skeleton import Skeleton
from versors.skinning.skin import Skin


class Weights(NamedTuple):
    """For each point of a body. Its helpers are numbered on from its joints."""

    joints: Integers
    weights: Floats
    changed: NDArray[np.bool_]  # the others keep their original weights
    crowded: NDArray[np.bool_]  # these had too many influences to keep them


def with_helpers(
    survey: Survey,
    choices: Sequence[Choice],
    weights: Sequence[Weights],
    earlier: Character | None = None,
) -> Character:
    """`earlier` is a result for the same choices, whose skeleton and clips can be used again."""
    original = survey.original
    free = [
        *original.spare_nodes,
        *range(len(original.skeleton), len(original.skeleton) + len(choices)),
    ]
    choices = [
        c._replace(helper=c.helper.replace(node=n)) for c, n in zip(choices, free, strict=False)
    ]
    meshes = list(original.meshes)
    for index, (body, fitted) in enumerate(zip(survey.bodies, weights, strict=True)):
        own = [choice for choice in choices if choice.body == index]
        if own or fitted.changed.any():
            skins: dict[tuple[Skin, bytes], Skin] = {}  # primitives that shared vertices still do
            for member in body.members:
                meshes[member.mesh] = _refitted(
                    meshes[member.mesh], body, member, own, fitted, skins
                )
    if earlier:
        return earlier.replace(meshes=meshes)
    helpers = [choice.helper for choice in choices]
    return original.replace(
        skeleton=extended_skeleton(original.skeleton, helpers), meshes=meshes, helpers=helpers
    )


def extended_skeleton(skeleton: Skeleton, helpers: Sequence[FractionalHelper]) -> Skeleton:
    """Each helper rests where its rule puts it in the rest pose."""
    more = max([len(skeleton), *(helper.node + 1 for helper in helpers)]) - len(skeleton)
    parts = (
        skeleton.parents,
        skeleton.translations,
        skeleton.rotations,
        skeleton.scales,
        skeleton.shears,
    )
    parents, *local, shears = (
        np.concatenate([p, np.zeros((more, *p.shape[1:]), p.dtype)]) for p in parts
    )
    names, rest = [*skeleton.names, *[""] * more], skeleton.pose().world
    for helper in helpers:
        names[helper.node] = ""
    for helper in helpers:
        parents[helper.node] = helper.parent
        for part, value in zip(local, helper.local(rest), strict=True):
            part[helper.node] = value
        stem, taken = f"{names[helper.source]}_{helper.kind}", set(names)
        names[helper.node] = next(
            name for k in range(1, len(names) + 1) if (name := f"{stem}_{k}") not in taken
        )
    return Skeleton(parents, *local, names=names, shears=shears)


def _refitted(
    mesh: Mesh,
    body: Body,
    member: Member,
    choices: Sequence[Choice],
    fitted: Weights,
    skins: dict[tuple[Skin, bytes], Skin],
) -> Mesh:
    old, helpers = mesh.skin, [choice.helper for choice in choices]
    nodes = np.array([*mesh.joint_nodes, *(helper.node for helper in helpers)])
    binds = [inverse_bind(c.helper, body.inverse_bind[c.pair[0]]) @ member.to_body for c in choices]
    key = old, nodes.tobytes() + member.points.tobytes()
    if key not in skins:
        place = {node: k for k, node in enumerate(nodes.tolist())}
        numbers = np.array(
            [
                place.get(node, -1)
                for node in (*body.nodes.tolist(), *nodes[len(mesh.joint_nodes) :].tolist())
            ]
        )
        changed = fitted.changed[member.points]
        vertices, points = member.vertices[changed], member.points[changed]
        slots = fitted.joints.shape[1]
        padding = (0, 0), (0, max(slots - old.joints.shape[1], 0))
        joints, weights = np.pad(old.joints.astype(np.int64), padding), np.pad(old.weights, padding)
        weights[vertices] = 0
        joints[vertices, :slots] = numbers[fitted.joints[points]]
        weights[vertices, :slots] = fitted.weights[points] * (joints[vertices, :slots] >= 0)
        skins[key] = Skin(
            old.positions, joints, weights, old.normals, old.tangents, morphs=old.morphs
        )
    return mesh.replace(
        skin=skins[key],
        joint_nodes=nodes,
        inverse_bind=np.concatenate([mesh.inverse_bind, np.reshape(binds, (-1, 4, 4))]),
        original_weights=(old.joints, old.weights),
    )
