"""Putting version 2 helper bones into a skeleton and its meshes."""

from collections.abc import Sequence

import numpy as np

from versors.arrays import Floats
from versors.rig.helper_names import helper_name
from versors.rig.mesh import Mesh
from versors.rig.rules.helpers import Helper
from versors.rig.rules.weights import given_to_helpers
from versors.rig.skeleton import Skeleton
from versors.skinning.skin import Skin


def skeleton_with_helpers(
    skeleton: Skeleton, helpers: Sequence[Helper], spare_nodes: Sequence[int] = ()
) -> tuple[Skeleton, list[Helper]]:
    """With a named node at rest for each of `helpers`; and those, each with its `node` set."""
    taken = set(skeleton.parents.tolist())  # what hangs below a spare node must not move
    spare = [node for node in spare_nodes if node not in taken][: len(helpers)]
    more = len(helpers) - len(spare)
    nodes = [*spare, *range(len(skeleton), len(skeleton) + more)]
    parts = skeleton.translations, skeleton.rotations, skeleton.scales, skeleton.shears
    translations, rotations, scales, shears = (np.pad(part, ((0, more), (0, 0))) for part in parts)
    parents, names = np.pad(skeleton.parents, (0, more)), [*skeleton.names, *[""] * more]
    for number, (node, helper) in enumerate(zip(nodes, helpers, strict=True), 1):
        parents[node], scales[node], shears[node] = helper.host, 1, 0
        translations[node], rotations[node] = helper.translation, helper.rotation
        names[node] = helper_name(number, names[helper.source], helper.look)
    extended = Skeleton(parents, translations, rotations, scales, names=names, shears=shears)
    return extended, [h.replace(node=node) for node, h in zip(nodes, helpers, strict=True)]


def mesh_with_helpers(mesh: Mesh, helpers: Sequence[Helper], fractions: Floats, slots: int) -> Mesh:
    """With `helpers` as its last joints.

    Args:
        mesh: whose skin has every helper's host among its joints.
        helpers: from `skeleton_with_helpers`.
        fractions: (vertices, helpers) how much of its host's weight each helper takes.
        slots: the most influences that a vertex may have. None has more than that already.
    """
    skin, listed = mesh.skin, mesh.joint_nodes.tolist()
    hosts = np.array([listed.index(helper.host) for helper in helpers], np.int64)
    joints, weights = given_to_helpers(
        skin.joints.astype(np.int64), skin.weights, hosts, len(listed), fractions, slots
    )
    weights = weights.astype(skin.dtype)
    binds = [h.inverse_bind(mesh.inverse_bind[k]) for h, k in zip(helpers, hosts, strict=True)]
    return mesh.replace(
        skin=Skin(skin.positions, joints, weights, skin.normals, skin.tangents, morphs=skin.morphs),
        joint_nodes=[*listed, *(helper.node for helper in helpers)],
        inverse_bind=np.concatenate([mesh.inverse_bind, np.reshape(binds, (-1, 4, 4))]),
        original_weights=mesh.original_weights,
    )
