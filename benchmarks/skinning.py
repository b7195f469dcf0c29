"""`Skin.deform` and `Mesh.deform`, in time per vertex."""

from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

import versors
from benchmarks import ozz, usd
from benchmarks.timing import HUMANOIDS, NATURAL_TARGET, race, row


def scattered(rng, vertices, joints=64):
    """The hardest pattern: four distinct random joints a vertex, all with weight."""
    indices = rng.integers(0, joints, (vertices, 1)) + rng.integers(
        1, joints // 4, (vertices, 4)
    ).cumsum(1)
    normals = rng.normal(size=(vertices, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    positions = rng.normal(size=(vertices, 3)).astype(np.float32)
    weights = rng.dirichlet(np.ones(4), vertices)
    skin = versors.Skin(positions, indices % joints, weights, normals, centres=positions - normals)
    matrices = np.tile(np.eye(4, dtype=np.float32), (joints, 1, 1))
    matrices[:, :3, :3] = Rotation.random(joints, rng=rng).as_matrix()
    matrices[:, :3, 3] = rng.normal(size=(joints, 3))
    return skin, matrices


def all_of(calls):
    calls = list(calls)
    return lambda: [call() for call in calls]


def compare(label, parts, scaled_parts):
    """Each part is a skin, its matrices, and our public call that deforms it."""
    vertices = sum(len(skin) for skin, _, _ in parts)
    for work, chosen, method, normals, target in (
        ("DQS", parts, "dqs", False, 25),
        ("DQS with normals", parts, "dqs", True, 25),
        ("DQS, scaled joints", scaled_parts, "dqs", False, 12),
        ("LBS", parts, "lbs", False, 10),
    ):
        calls = [
            all_of(partial(deform, method, normals=normals) for _, _, deform in chosen),
            all_of(usd.skinner(skin, matrices, method, normals) for skin, matrices, _ in chosen),
        ]
        if chosen is parts:
            for ours, theirs in zip(calls[0](), calls[1](), strict=True):
                np.testing.assert_allclose(ours.positions, np.array(theirs), atol=1e-4)
        if ozz.LIBRARY and work in ("DQS", "LBS"):
            calls.append(all_of(ozz.skinner(skin, matrices) for skin, matrices, _ in chosen))
        ours, *theirs = race(*calls)
        for peer, seconds, wanted in zip(("UsdSkel", "ozz LBS"), theirs, (target, 2), strict=False):
            yield row(f"{work}, {label}", ours, peer, seconds, wanted, per=vertices)
    for work, chosen, normals in (
        ("Natural", parts, False),
        ("Natural with normals", parts, True),
        ("Natural, scaled joints", scaled_parts, False),
    ):
        natural, dqs = race(
            *(
                all_of(partial(deform, method, normals=normals) for _, _, deform in chosen)
                for method in ("natural", "dqs")
            )
        )
        yield row(f"{work}, {label}", natural, "our DQS", dqs, NATURAL_TARGET, per=vertices)


def rows():
    rng = np.random.default_rng(1)
    for label, vertices in (("10k", 10_000), ("100k", 100_000), ("1M", 1_000_000)):
        skin, rigid = scattered(rng, vertices)
        scaled = rigid.copy()
        scaled[:, :3, :3] *= rng.uniform(0.5, 2, (64, 1, 3))
        yield from compare(label, *([(skin, m, partial(skin.deform, m))] for m in (rigid, scaled)))

    def on_threads(count):
        versors.set_threads(count)
        skin.deform(rigid, normals=False)
        versors.set_threads(1)

    two, one = race(partial(on_threads, 2), partial(on_threads, 1))
    yield row("DQS, 1M, two threads", two, "one thread", one, 1.7, per=len(skin))

    for label, path in HUMANOIDS.items():
        character = versors.load(path)
        clip = character.clips[5]
        played = character.pose(clip, (clip.start + clip.end) / 2)
        pose, stretched = (
            character.skeleton.pose(played.translations, played.rotations, scales)
            for scales in (None, rng.uniform(0.9, 1.1, played.scales.shape))
        )
        yield from compare(
            label,
            *(
                [
                    (mesh.skin, mesh.joint_matrices(p), partial(mesh.deform, p))
                    for mesh in character.meshes
                ]
                for p in (pose, stretched)
            ),
        )
