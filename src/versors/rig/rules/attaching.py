"""Putting helper bones into a skeleton and its meshes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from versors.arrays import Floats
from versors.rig.helper_names import helper_name
from versors.rig.mesh import Mesh
from versors.rig.rules.helpers import Helper
from versors.rig.rules.transforms import inverse_bind_below
from versors.rig.rules.weights import given_to_helpers
from versors.rig.skeleton import Skeleton
from versors.skinning.skin import Skin


class Leaf(NamedTuple):
    """A node to add to a skeleton."""

    name: str
    parent: int
    translation: Floats
    rotation: Floats


def free_nodes(skeleton: Skeleton, spare_nodes: Sequence[int], count: int) -> list[int]:
    """Spare nodes and then new ones. What else hangs below a spare node must not move."""
    spare = set(spare_nodes)
    while taken := spare.intersection(np.delete(skeleton.parents, list(spare)).tolist()):
        spare -= taken
    return [*sorted(spare), *range(len(skeleton), len(skeleton) + count)][:count]


def skeleton_with_leaves(
    skeleton: Skeleton, leaves: Sequence[Leaf], spare_nodes: Sequence[int] = ()
) -> tuple[Skeleton, list[int]]:
    """With a node for each of `leaves`, a spare one while any is left; and those nodes."""
    nodes = free_nodes(skeleton, spare_nodes, len(leaves))
    more = sum(node >= len(skeleton) for node in nodes)
    parts = skeleton.translations, skeleton.rotations, skeleton.scales, skeleton.shears
    translations, rotations, scales, shears = (np.pad(part, ((0, more), (0, 0))) for part in parts)
    parents, names = np.pad(skeleton.parents, (0, more)), [*skeleton.names, *[""] * more]
    for node, leaf in zip(nodes, leaves, strict=True):
        names[node], parents[node], translations[node], rotations[node] = leaf
        scales[node], shears[node] = 1, 0
    return Skeleton(parents, translations, rotations, scales, names=names, shears=shears), nodes


def skeleton_with_helpers(
    skeleton: Skeleton, helpers: Sequence[Helper], spare_nodes: Sequence[int] = ()
) -> tuple[Skeleton, list[Helper]]:
    """With a named node at rest for each of `helpers`; and those, each with its `node` set."""
    leaves = [
        Leaf(helper_name(k, skeleton.names[h.source], h.look), h.host, h.translation, h.rotation)
        for k, h in enumerate(helpers, 1)
    ]
    extended, nodes = skeleton_with_leaves(skeleton, leaves, spare_nodes)
    return extended, [h.replace(node=node) for node, h in zip(nodes, helpers, strict=True)]


def rest_inverse_bind(skeleton: Skeleton, node: int, of_parent: Floats) -> Floats:
    """(4, 4) with which `node`, at rest, skins as its parent does."""
    rest = skeleton.translations[node], skeleton.rotations[node]
    return inverse_bind_below(of_parent, *rest)


def mesh_with_joints(mesh: Mesh, skeleton: Skeleton, nodes: Sequence[int]) -> Mesh:
    """With those of `nodes` that hang from its joints as further joints, which have no weight."""
    binds = dict(zip(mesh.joint_nodes.tolist(), mesh.inverse_bind, strict=True))
    added = {
        node: rest_inverse_bind(skeleton, node, binds[skeleton.parents[node]])
        for node in nodes
        if mesh.is_skinned and skeleton.parents[node] in binds
    }
    if not added:
        return mesh
    return mesh.replace(
        joint_nodes=[*mesh.joint_nodes, *added], inverse_bind=[*mesh.inverse_bind, *added.values()]
    )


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
