"""Which way each node's bone points. Files give only the joints."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from versors import quat
from versors.arrays import Floats, Integers

if TYPE_CHECKING:
    from versors.rig.character import Character


def bone_tips(character: Character) -> Floats:
    """(nodes, 3) the far end of each bone, in its node's own frame.

    That is the mean of its child joints or, for a last joint, twice the centre of its vertices.
    Failing those, the bone carries on from its parent.
    """
    skeleton, skinned = character.skeleton, [m for m in character.unfixed().meshes if m.is_skinned]
    count = len(skeleton)
    tips: Floats = quat.rotate(quat.conjugate(skeleton.rotations), skeleton.translations).astype(
        np.float64
    )
    is_joint = np.full(count, not skinned)
    sums, masses = np.zeros((count, 3)), np.zeros(count)
    for mesh in skinned:
        is_joint[mesh.joint_nodes] = True
        vertex, slot = np.nonzero(mesh.skin.weights > 0)
        joint, weight = mesh.skin.joints[vertex, slot], mesh.skin.weights[vertex, slot]
        columns = (*mesh.skin.positions[vertex].T.astype(np.float64), 1.0)
        moments = np.stack(
            [np.bincount(joint, weight * c, len(mesh.joint_nodes)) for c in columns], 1
        )
        np.add.at(
            sums, mesh.joint_nodes, np.einsum("jab,jb->ja", mesh.inverse_bind[:, :3], moments)
        )
        np.add.at(masses, mesh.joint_nodes, moments[:, 3])
    tips = _mean_or(2 * sums, masses, tips)

    children = np.flatnonzero(is_joint & (skeleton.parents >= 0))
    sums[:] = 0
    np.add.at(sums, skeleton.parents[children], skeleton.translations[children])
    return _mean_or(sums, np.bincount(skeleton.parents[children], minlength=count), tips)


def twist_axes(character: Character) -> Floats:
    """(nodes, 3) the unit direction of each bone, in its node's own frame."""
    tips = bone_tips(character)
    return _mean_or(tips, np.linalg.norm(tips, axis=1), np.array([0.0, 1.0, 0.0]))


def _mean_or(sums: Floats, counts: Floats | Integers, fallback: Floats) -> Floats:
    means = sums / np.maximum(counts, 1e-300)[:, None]
    return np.where(np.abs(means).max(axis=1, keepdims=True) > 1e-9, means, fallback)
