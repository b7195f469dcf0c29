"""`Skin.deform` and `Character.deform`, in time per vertex, with a new pose in each call."""

from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import versors
from benchmarks import ozz, usd, widths
from benchmarks.timing import DATA, HUMANOIDS, NATURAL_TARGET, race, row
from versors import quat

CHARACTERS = HUMANOIDS | {"sintel": DATA / "characters/sintel.glb"}
SMALL_CHARACTERS = (
    "gltf/CesiumMan.glb",
    "fbx/arnaud.fbx",
    "gltf/Fox.glb",
    "gltf/RobotExpressive.glb",
)
"""Much of their time is that of the call."""
POSES = 32
"""Calls go through so many in turn, so that the processor cannot learn one pose's branches."""
CROWD = 100
OZZ_TARGETS = {512: 3, 256: 2, 128: 1}
"""Against its LBS, by the bits in a register."""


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


class Case(NamedTuple):
    """What to skin, for us and for the peers."""

    deform: object  # our public call, which takes one of `poses`
    poses: list
    parts: list  # each skin, with its matrices in all the poses
    instances: int = 1  # in each of `poses`; a peer takes a call for each

    @classmethod
    def of_character(cls, character, poses):
        parts = [
            (mesh.skin, np.array([mesh.joint_matrices(pose) for pose in poses]))
            for mesh in character.meshes
        ]
        return cls(character.deform, poses, parts, int(np.prod(poses[0].shape)))

    @property
    def vertices(self):
        return self.instances * sum(len(skin) for skin, _ in self.parts)

    def ours(self, method, normals=False):
        deform, poses = self.deform, cycle(self.poses)
        return lambda: deform(next(poses), method, normals=normals)

    def peer(self, skinner, *options):
        return all_of([skinner(*part, *options) for part in self.parts] * self.instances)


def compare(label, case, *, rigid, targets=(25, 10), brief=False):
    """`targets` are for DQS and LBS against UsdSkel, whose DQS is ours only in a rigid pose."""
    for method, normals in (("dqs", False), ("dqs", True), ("lbs", False)):
        if brief and normals:
            continue
        work = f"{method.upper()}{' with normals' * normals}, {label}"
        calls = [case.ours(method, normals), case.peer(usd.skinner, method, normals)]
        if case.instances == 1 and (rigid or method == "lbs"):
            found = calls[0]()
            found = found if isinstance(found, list) else [found]
            for ours, theirs in zip(found, map(np.array, calls[1]()), strict=True):
                np.testing.assert_allclose(ours.positions, theirs, atol=1e-4 * abs(theirs).max())
        if ozz.LIBRARY and not normals:
            calls.append(ozz.skinner(case.parts, case.instances))
        ours, *theirs = race(*calls)
        wanted = targets[method == "lbs"], OZZ_TARGETS[widths.current()]
        for peer, seconds, target in zip(("UsdSkel", "ozz LBS"), theirs, wanted, strict=False):
            yield row(work, ours, peer, seconds, target, per=case.vertices)
    for normals in (False,) if brief else (False, True):
        natural, dqs = race(case.ours("natural", normals), case.ours("dqs", normals))
        work = f"Natural{' with normals' * normals}, {label}"
        yield row(work, natural, "our DQS", dqs, NATURAL_TARGET, per=case.vertices)


def played(character, rng, count=POSES):
    """Poses from all the file's clips. With none, each node turns by some 20 degrees."""
    skeleton = character.skeleton
    if character.clips:
        clips = (character.clips[k] for k in rng.integers(len(character.clips), size=count))
        return [character.pose(clip, rng.uniform(clip.start, clip.end)) for clip in clips]
    turns = quat.from_rotvec(rng.normal(0, 0.2, (count, len(skeleton), 3)))
    return [skeleton.pose(rotations=each) for each in quat.multiply(skeleton.rotations, turns)]


def rescaled(character, poses, rng):
    """The same poses with other scales, by name."""
    skeleton, mesh = character.skeleton, max(character.meshes, key=lambda mesh: len(mesh.skin))
    shape = len(poses), len(skeleton), 3
    whole, one = np.ones((2, *shape))
    # Up and down in turn, so that what UsdSkel skins in place stays in range.
    whole[:, skeleton.parents < 0] = np.resize([100, 0.01], len(poses))[:, None, None]
    loads = np.bincount(mesh.joint_nodes[mesh.skin.joints].ravel(), mesh.skin.weights.ravel())
    loads[skeleton.parents[(skeleton.parents >= 0) & (skeleton.parents < len(loads))]] = 0
    one[:, loads.argmax()] = 1.2, 1.0, 0.9  # the last joint that holds the most
    return {
        name: [
            skeleton.pose(pose.translations, pose.rotations, each)
            for pose, each in zip(poses, scales, strict=True)
        ]
        for name, scales in {
            "no scales": np.ones(shape),
            "uniformly scaled": whole,
            "1e-5 of noise": rng.uniform(1 - 1e-5, 1 + 1e-5, shape),
            "one scaled joint": one,
            "all joints scaled": rng.uniform(0.9, 1.1, shape),
        }.items()
    }


def crowd(character, rng):
    """One array of poses."""
    poses = played(character, rng, CROWD)
    parts = ("translations", "rotations", "scales")
    return character.skeleton.pose(*(np.array([getattr(p, k) for p in poses]) for k in parts))


def _scattered_rows(rng):
    for label, vertices in (("10k", 10_000), ("100k", 100_000), ("1M", 1_000_000)):
        skin, _ = scattered(rng, vertices)
        rigid = np.array([scattered(rng, 1)[1] for _ in range(POSES)])
        scaled = rigid.copy()
        scaled[..., :3, :3] *= rng.uniform(0.5, 2, (POSES, 64, 1, 3))
        first, second = (Case(skin.deform, list(m), [(skin, m)]) for m in (rigid, scaled))
        yield from compare(label, first, rigid=True, targets=(25, 8))
        name = f"{label}, all joints scaled"
        yield from compare(name, second, rigid=False, targets=(12, 8), brief=True)

    call = first.ours("dqs")

    def on_threads(count):
        versors.set_threads(count)
        call()
        versors.set_threads(1)

    two, one = race(partial(on_threads, 2), partial(on_threads, 1))
    yield row("DQS, 1M, two threads", two, "one thread", one, 1.7, per=len(skin))


def rows():
    rng = np.random.default_rng(1)
    yield from _scattered_rows(rng)
    for label, path in CHARACTERS.items():
        character = versors.load(path)
        case, poses = partial(Case.of_character, character), played(character, rng)
        yield from compare(f"{label}, as played", case(poses), rigid=False, targets=(50, 10))
        for name, others in rescaled(character, poses, rng).items():
            targets, rigid = (12 if name == "all joints scaled" else 50, 10), name == "no scales"
            yield from compare(
                f"{label}, {name}", case(others), rigid=rigid, targets=targets, brief=True
            )
        crowds = case([crowd(character, rng) for _ in range(2)])
        yield from compare(
            f"{label}, a crowd of {CROWD}", crowds, rigid=False, targets=(50, 10), brief=True
        )
    for name in SMALL_CHARACTERS:
        character = versors.load(DATA / name)
        small = Case.of_character(character, played(character, rng))
        label = f"{(DATA / name).stem}, as played"
        yield from compare(label, small, rigid=False, targets=(50, 10), brief=True)
