"""Characters with seeded version 2 rules, made without a fit, and hard poses for them."""

import numpy as np

from versors import Channel, Clip, Correctives, Helper, MorphTargets, Skeleton, Skin, quat
from versors.rig.helper_names import corrective_name
from versors.rig.rules.attaching import mesh_with_helpers, skeleton_with_helpers


def with_rules(character, helpers=3, correctives=0, look="natural", seed=0, strength=1):
    """The first skin's most used joints get a helper each, and drive the correctives."""
    rng, skeleton = np.random.default_rng(seed), character.skeleton
    first = next(mesh for mesh in character.meshes if mesh.is_skinned)
    nodes, size = first.joint_nodes.tolist(), float(np.ptp(first.skin.positions, axis=0).max())
    use = np.bincount(first.skin.joints.ravel(), first.skin.weights.ravel(), len(nodes))
    chosen = [k for k in np.argsort(-use, kind="stable") if skeleton.parents[nodes[k]] in nodes]
    rules, binds = [], []
    for joint in np.resize(chosen, helpers):
        host = int(skeleton.parents[nodes[joint]])
        local = first.inverse_bind[nodes.index(host)] @ np.linalg.inv(first.inverse_bind[joint])
        binds.append(Skeleton.from_matrices([-1], [local]).rotations[0])
        radius = size / 10 * np.linalg.norm(first.inverse_bind[joint][:3, 0])
        gains = strength * rng.normal(size=(9, 9)) * np.repeat([radius / 2, 0.2, 0.4], 3)
        turn = quat.normalize(rng.normal(size=4))
        rules.append(
            Helper(-1, host, nodes[joint], binds[-1], local[:3, 3], turn, gains, radius, look)
        )
    skeleton, rules = skeleton_with_helpers(skeleton, rules, character.spare_nodes)
    meshes, first_targets = list(character.meshes), {}
    for index, mesh in enumerate(meshes):
        if mesh.is_skinned and mesh.joint_nodes.tolist() == nodes:
            along = mesh.skin.positions @ rng.normal(size=(3, helpers)) * 6 / size
            fractions = np.clip(np.sin(along), 0, None) / helpers
            mesh = mesh_with_helpers(mesh, rules, fractions, 4)
            first_targets[mesh.node] = mesh.skin.morph_count
            meshes[index] = _with_targets(mesh, correctives, size, look) if correctives else mesh
    gains = rng.normal(size=(helpers, 9, correctives))
    sources = [rule.source for rule in rules]
    rule = Correctives(first_targets, sources, binds, gains, look) if correctives else None
    return character.replace(skeleton=skeleton, meshes=meshes, helpers=rules, correctives=rule)


def away_from_bind(character, rng):
    """With every joint resting at another angle and place than it was bound in."""
    old, joints = character.skeleton, character.meshes[0].joint_nodes
    translations, rotations = np.array(old.translations), np.array(old.rotations)
    turns = quat.from_rotvec(0.3 * rng.normal(size=(len(joints), 3)))
    rotations[joints] = quat.multiply(rotations[joints], turns)
    translations[joints] *= rng.uniform(0.9, 1.1, (len(joints), 3))
    return character.replace(skeleton=old.replace(translations=translations, rotations=rotations))


def wild_clip(character, rng, paths=("translation", "rotation", "scale")):
    """A key a second for three seconds, with every joint turned any way at all."""
    channels = []
    for node in character.meshes[0].joint_nodes.tolist():
        keys = {
            "translation": character.skeleton.translations[node] * rng.uniform(0.5, 1.5, (4, 3)),
            "rotation": quat.normalize(rng.normal(size=(4, 4))),
            "scale": rng.uniform(0.8, 1.25, (4, 3)),
        }
        channels += [Channel(node, path, range(4), keys[path]) for path in paths]
    return Clip(channels, "Wild")


def _with_targets(mesh, count, size, look):
    skin, own = mesh.skin, mesh.skin.morphs
    waves = np.sin(skin.positions.sum(axis=1) * 9 / size + np.arange(count)[:, None])
    offsets = (np.clip(waves - 0.8, 0, None)[..., None] * [size / 5, size / 9, 0]).astype(
        skin.dtype
    )
    names = [corrective_name(k + 1, look) for k in range(count)]
    if own:
        offsets = np.concatenate([own.positions, offsets])
        names = [*(own.names or (f"target_{k}" for k in range(skin.morph_count))), *names]
    morphs = MorphTargets(offsets, names=names)
    return mesh.replace(
        skin=Skin(skin.positions, skin.joints, skin.weights, skin.normals, morphs=morphs),
        morph_weights=[*mesh.morph_weights, *[0] * count],
    )
