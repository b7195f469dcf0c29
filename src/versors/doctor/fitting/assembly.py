"""Putting fitted helpers and weights into a character."""

from collections.abc import Sequence

import numpy as np

from versors.doctor.body import Member
from versors.doctor.fitting.bodies import BodyFit, Helpers
from versors.rig.character import Character
from versors.rig.mesh import Mesh
from versors.rig.rules.attaching import mesh_with_helpers, skeleton_with_helpers
from versors.skinning.skin import Skin


def with_limited_influences(original: Character, fits: Sequence[BodyFit]) -> Character:
    """The character that a fixed one is while nothing drives its helpers."""
    meshes = list(original.meshes)
    for fit in fits:
        for member in fit.body.members:
            meshes[member.mesh] = _limited(meshes[member.mesh], fit, member)
    return original if meshes == list(original.meshes) else original.replace(meshes=meshes)


def with_helpers(
    plain: Character,
    fits: Sequence[BodyFit],
    found: Sequence[Helpers],
    earlier: Character | None = None,
) -> Character:
    """`earlier` is a result for the same rules, whose baked clips can be used again."""
    used = [np.flatnonzero(own.fractions.any(axis=0)).tolist() for own in found]
    rules = [own.rules[k] for own, kept in zip(found, used, strict=True) for k in kept]
    if not rules:
        return plain
    skeleton, rules = skeleton_with_helpers(plain.skeleton, rules, plain.spare_nodes)
    meshes, placed = list(plain.meshes), iter(rules)
    for fit, own, kept in zip(fits, found, used, strict=True):
        numbered = {k: next(placed) for k in kept}
        skins: dict[tuple[Skin, bytes], Skin] = {}  # primitives that shared vertices still do
        for member in fit.body.members:
            mesh = meshes[member.mesh]
            if present := [k for k in kept if numbered[k].host in mesh.joint_nodes]:
                fractions = np.zeros((len(mesh.skin), len(present)))
                fractions[member.vertices] = own.fractions[:, present][member.points]
                helpers = [numbered[k] for k in present]
                new = mesh_with_helpers(mesh, helpers, fractions, fit.options.influences)
                key = mesh.skin, mesh.joint_nodes.tobytes() + member.points.tobytes()
                if (skin := skins.setdefault(key, new.skin)) is not new.skin:
                    new = new.replace(skin=skin, original_weights=new.original_weights)
                meshes[member.mesh] = new
    if earlier and len(earlier.helpers) == len(rules):
        return earlier.replace(meshes=meshes)
    return plain.replace(skeleton=skeleton, meshes=meshes, helpers=rules)


def _limited(mesh: Mesh, fit: BodyFit, member: Member) -> Mesh:
    old, most = mesh.skin, fit.options.influences
    crowded = np.count_nonzero(old.weights, axis=1) > most
    # All the copies of a point change together, so that no seam opens.
    crowded[member.vertices] |= np.count_nonzero(fit.body.weights, axis=1)[member.points] > most
    if not crowded.any():
        return mesh
    order = np.argsort(-old.weights, axis=1, kind="stable")[:, :most]
    joints, weights = (np.take_along_axis(part, order, 1) for part in (old.joints, old.weights))
    joints, weights[crowded] = joints.astype(np.int64), np.arange(order.shape[1]) == 0

    numbers = np.full(len(fit.body.nodes), -1)
    numbers[np.searchsorted(fit.body.nodes, mesh.joint_nodes)] = np.arange(len(mesh.joint_nodes))
    changed, width = crowded[member.vertices], min(fit.joints.shape[1], order.shape[1])
    vertices, points = member.vertices[changed], member.points[changed]
    own = numbers[fit.joints[points, :width]]
    shares = fit.weights[points, :width] * (own >= 0)
    joints[vertices, :width] = np.where(shares > 0, own, 0)
    weights[vertices, :width] = shares / shares.sum(axis=1, keepdims=True)
    return mesh.replace(
        skin=old.replace(joints=joints, weights=weights),
        original_weights=(old.joints, old.weights),
    )
