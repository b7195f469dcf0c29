"""The parts of a fixed character as they were before."""

import numpy as np

from versors.errors import InvalidInputError
from versors.rig.mesh import Mesh
from versors.rig.skeleton import Skeleton
from versors.skinning.skin import MorphTargets, Skin


def original_skeleton(skeleton: Skeleton, helper_nodes: set[int]) -> Skeleton:
    """Helpers that other nodes were added after stay, as plain nodes, so that no index moves."""
    count, parents = len(skeleton), set(skeleton.parents.tolist())
    while count - 1 in helper_nodes and count - 1 not in parents:
        count -= 1
    parts = skeleton.parents, skeleton.translations, skeleton.rotations, skeleton.scales
    return Skeleton(
        *(part[:count] for part in parts),
        names=skeleton.names[:count],
        shears=skeleton.shears[:count],
    )


def original_mesh(mesh: Mesh, helper_nodes: set[int], first_corrective: int | None) -> Mesh:
    skin, morphs = mesh.skin, mesh.skin.morphs
    is_helper = np.isin(mesh.joint_nodes, list(helper_nodes))
    count = len(is_helper) - int(is_helper.sum())
    if not mesh.is_skinned or not (
        is_helper.any() or mesh.original_weights or first_corrective is not None
    ):
        return mesh
    joints, weights = mesh.original_weights or (skin.joints, skin.weights)
    # A fix only moves weight onto helpers, so any other joint of a vertex was one of its own.
    foreign = (skin.weights > 0) & ~is_helper.take(skin.joints, mode="clip")
    for slot in range(joints.shape[1]):
        foreign &= (skin.joints != joints[:, slot, None]) | (weights[:, slot, None] <= 0)
    if (
        is_helper[:count].any()
        or (skin.weights[foreign] > 0.05).any()
        or (joints[weights > 0] >= count).any()
    ):
        raise InvalidInputError(
            f"the weights or joints of {mesh} were changed after it was fixed, so its stored "
            "original weights no longer fit; start from the file that was first fixed"
        )
    morph_weights = mesh.morph_weights[:first_corrective]
    if morphs and first_corrective is not None:
        parts = (None if part is None else part[:first_corrective] for part in morphs)
        morphs = MorphTargets(*parts) if first_corrective else None  # type: ignore[arg-type]
    return mesh.replace(
        skin=Skin(skin.positions, joints, weights, skin.normals, skin.tangents, morphs=morphs),
        joint_nodes=mesh.joint_nodes[:count],
        inverse_bind=mesh.inverse_bind[:count],
        morph_weights=morph_weights,
    )
