"""Inputs that nothing was tuned for: other types and layouts, and meshes of unusual kinds."""

from functools import partial

import numpy as np
import quaternion as npq
from pxr import UsdSkel, Vt

import versors
from benchmarks import usd
from benchmarks.rotations import NPQ
from benchmarks.skinning import all_of, scattered
from benchmarks.timing import HUMANOIDS, race, row
from versors import quat


def _layouts(rng, count):
    a, b = quat.random((2, count), seed=rng)
    wide, side = np.hstack([a, b]), int(count**0.5)
    for layout, (x, y) in {
        "float32": (a.astype(np.float32), b.astype(np.float32)),
        "every other row": (np.repeat(a, 2, 0)[::2], np.repeat(b, 2, 0)[::2]),
        "columns of a table": (wide[:, :4], wide[:, 4:]),
        "Fortran order": (np.asfortranarray(a), np.asfortranarray(b)),
        "each with each": (a[:side, None], b[:side]),
    }.items():
        # The peer is charged for a conversion only where it cannot view the array as it is.
        views = x.dtype == float and x.strides[-1] == 8
        # Not by `as_quat_array`, which would give it a contiguous copy.
        own = [each.view(np.quaternion)[..., 0] for each in (x, y)] if views else None

        def peer(function, *rest, own=own, x=x, y=y):
            return function(*(own or map(npq.as_quat_array, (x, y))), *rest)

        for name, ours, theirs in (
            ("slerp", partial(quat.slerp, x, y, 0.3), partial(peer, np.slerp_vectorized, 0.3)),
            ("multiply", partial(quat.multiply, x, y), partial(peer, np.multiply)),
        ):
            mine, other = race(ours, theirs, rounds=5)
            yield row(f"{name}, {layout}, {count:,}", mine, NPQ, other, per=count)


def _mesh(rng, vertices, joints, influences, dtype=np.float32, morphs=None):
    indices = rng.integers(0, joints, (vertices, 1)) + rng.integers(
        1, 5, (vertices, influences)
    ).cumsum(1)
    weights = rng.dirichlet(np.ones(influences), vertices)
    arguments = rng.normal(size=(vertices, 3)).astype(dtype), indices % joints, weights
    return partial(versors.Skin, *arguments, morphs=morphs), scattered(rng, 1, joints)[1].astype(
        dtype
    )


def _skins(work, skins, matrices, methods=("dqs", "lbs")):
    for method in methods:
        ours, theirs = race(
            all_of(partial(skin.deform, matrices, method) for skin in skins),
            all_of(usd.skinner(skin, matrices, method) for skin in skins),
            rounds=5,
        )
        yield row(f"{method.upper()}, {work}", ours, "UsdSkel", theirs, per=sum(map(len, skins)))


def _avatar(rng, count, vertices, own_joints=None, joints=64):
    """Small meshes in one call: on one skin or, as in FBX files, each on its own few joints."""
    skeleton = versors.Skeleton(np.full(joints, -1), translations=np.zeros((joints, 3), np.float32))
    skins = [_mesh(rng, vertices, own_joints or joints, 4)[0]() for _ in range(count)]
    meshes = [
        versors.Mesh(skin, 0, rng.permutation(joints)[:own_joints] if own_joints else range(joints))
        for skin in skins
    ]
    pose = skeleton.pose(rng.normal(size=(joints, 3)), quat.random(joints, seed=rng))
    character = versors.Character(skeleton, meshes)
    for method in ("dqs", "lbs"):
        ours, theirs = race(
            partial(character.deform, pose, method),
            all_of(usd.skinner(mesh.skin, mesh.joint_matrices(pose), method) for mesh in meshes),
            rounds=5,
        )
        work = f"{method.upper()}, a character of {count} meshes of {vertices} vertices"
        work += f", each on its own {own_joints} joints" * bool(own_joints)
        yield row(work, ours, "UsdSkel", theirs, 4, per=count * vertices)


def _meshes(rng):
    for work, count, arguments in (
        *((f"{k} influence{'s' * (k > 1)}", 1, (30_000, 64, k)) for k in (1, 2, 8, 12)),
        ("1,000 joints", 1, (30_000, 1000, 4)),
        ("float64", 1, (30_000, 64, 4, np.float64)),
        ("300 meshes of 50 vertices, a call for each", 300, (50, 64, 4)),
    ):
        build, matrices = _mesh(rng, *arguments)
        yield from _skins(work, [build() for _ in range(count)], matrices)

    for sizes in ((10, 500), (300, 50), (60, 200, 16)):
        yield from _avatar(rng, *sizes)

    character = versors.load(HUMANOIDS["Universal"])
    mesh = max(character.meshes, key=lambda mesh: len(mesh.skin))
    order, matrices = rng.permutation(len(mesh.skin)), mesh.joint_matrices(character.pose(3, 0.2))
    shuffled = (part[order] for part in (mesh.skin.positions, mesh.skin.joints, mesh.skin.weights))
    yield from _skins("a real mesh, shuffled", [versors.Skin(*shuffled)], matrices)

    for vertices in (1000, 30_000, 300_000):
        build, matrices = _mesh(rng, vertices, 64, 4)
        ours, theirs = race(
            lambda b=build, m=matrices: b().deform(m),
            usd.skinner(build(), matrices, "dqs"),
            rounds=5,
        )
        yield row(
            f"DQS once, with preparation, {vertices:,}", ours, "UsdSkel", theirs, per=vertices
        )

    deltas, weights = rng.normal(0, 0.01, (50, 30_000, 3)).astype(np.float32), rng.random(50)
    build, matrices = _mesh(rng, 30_000, 64, 4, morphs=versors.MorphTargets(deltas))
    skin, shapes = build(), [Vt.Vec3fArray.FromNumpy(delta) for delta in deltas]
    skinner, points = usd.skinner(skin, matrices, "dqs"), Vt.Vec3fArray.FromNumpy(skin.positions)

    def morphed():
        for weight, shape in zip(weights.tolist(), shapes, strict=True):
            UsdSkel.ApplyBlendShape(weight, shape, Vt.IntArray(), points)
        skinner()

    ours, theirs = race(partial(skin.deform, matrices, morph_weights=weights), morphed, rounds=5)
    yield row("DQS, 50 morph targets", ours, "UsdSkel", theirs, per=len(skin))


def rows():
    rng = np.random.default_rng(8)
    for count in (10_000, 1_000_000):
        yield from _layouts(rng, count)
    yield from _meshes(rng)
