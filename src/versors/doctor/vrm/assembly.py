"""Putting chosen helpers and fitted weights into an avatar."""

from collections.abc import Sequence

import numpy as np

from versors.arrays import Floats
from versors.doctor.body import Member, WeldedBody
from versors.doctor.survey import Survey
from versors.doctor.vrm.linkages import ROLL_AXIS, as_links
from versors.doctor.vrm.placing import Choice
from versors.doctor.vrm.reweighting import Weights
from versors.rig.character import Character
from versors.rig.helper_names import constrained_name
from versors.rig.mesh import Mesh
from versors.rig.rules.attaching import Leaf, free_nodes, skeleton_with_leaves
from versors.rig.rules.constraints import Constraint
from versors.skinning.skin import Skin


def with_helpers(
    survey: Survey, choices: Sequence[Choice], weights: Sequence[Weights]
) -> Character:
    avatar = survey.original
    skeleton = avatar.skeleton
    count = sum(len(choice.linkage.settings) for choice in choices)
    nodes = free_nodes(skeleton, avatar.spare_nodes, count)
    rows: list[Leaf] = []
    constraints = []
    joints: list[dict[int, Floats]] = [{} for _ in survey.bodies]
    for site, linkage in choices:
        links, inverse_bind = as_links(linkage, site, skeleton)
        parent = site.source if linkage.on_source else int(skeleton.parents[site.source])
        for link in links:
            node = nodes[len(rows)]
            name = constrained_name(len(rows) + 1, skeleton.names[site.source], survey.look)
            rows.append(Leaf(name, parent, link.translation, link.rotation))
            constraints.append(
                Constraint(node, site.source, linkage.kind, ROLL_AXIS, link.fraction)
            )
            parent = node
        joints[site.body][parent] = inverse_bind

    meshes = list(avatar.meshes)
    for body, helpers, fitted in zip(survey.bodies, joints, weights, strict=True):
        changing = [m for m in body.members if fitted.changed[m.points].any()]
        # The primitives of a node share its skin, and so its list of joints.
        owners = {meshes[member.mesh].node for member in changing}
        skins: dict[tuple[Skin, bytes], Skin] = {}  # those that shared vertices still do
        for member in body.members:
            if (mesh := meshes[member.mesh]).node in owners:
                meshes[member.mesh] = _refitted(mesh, body, member, helpers, fitted, skins)
    return avatar.replace(
        skeleton=skeleton_with_leaves(skeleton, rows, avatar.spare_nodes)[0],
        meshes=meshes,
        constraints=[*avatar.constraints, *constraints],
    )


def _refitted(
    mesh: Mesh,
    body: WeldedBody,
    member: Member,
    helpers: dict[int, Floats],
    fitted: Weights,
    skins: dict[tuple[Skin, bytes], Skin],
) -> Mesh:
    """`helpers` has the inverse bind matrix of each new joint, by node."""
    old, nodes = mesh.skin, np.array([*mesh.joint_nodes, *helpers])
    key = old, nodes.tobytes() + member.points.tobytes()
    if key not in skins:
        place = {node: k for k, node in enumerate(nodes.tolist())}
        numbers = np.array([place.get(node, -1) for node in (*body.nodes.tolist(), *helpers)])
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
    binds = np.reshape(list(helpers.values()), (-1, 4, 4)) @ member.to_body
    return mesh.replace(
        skin=skins[key],
        joint_nodes=nodes,
        inverse_bind=np.concatenate([mesh.inverse_bind, binds]),
        original_weights=(old.joints, old.weights),
    )
