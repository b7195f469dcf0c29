"""BVH files, tables, cleaning and poses."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pybvh
from pymotion.ops.skeleton import fk
from scipy.spatial.transform import Rotation, RotationSpline

import versors
from benchmarks import ozz
from benchmarks.large_inputs import lengthened
from benchmarks.timing import DATA, HUMANOIDS, race, row
from versors import motion


def _bvh(folder):
    long = lengthened(DATA / "bvh/cmu_12_01_walk.bvh", folder / "long.bvh", 19)
    for label, path in (("7.4 MB", long), ("58 kB", DATA / "bvh/toolbox_walk01.bvh")):
        yield from _bvh_file(label, path, folder / "out.bvh")


def _bvh_file(label, path, out):
    ours, theirs = race(partial(versors.load, path), partial(pybvh.read_bvh_file, path))
    yield row(f"Read a BVH file, {label}", ours, "pybvh", theirs, 2)
    character, peer = versors.load(path), pybvh.read_bvh_file(path)
    ours, theirs = race(partial(character.save, out), partial(pybvh.write_bvh_file, peer, out))
    yield row(f"Write a BVH file, {label}", ours, "pybvh", theirs, 2)

    clip, skeleton = character.clips[0], character.skeleton
    times = clip.channels[0].times
    pose = character.pose(clip, times)
    given = np.array(pose.rotations), np.array(pose.translations[:, 0]), skeleton.translations
    ours, first, by_pybvh, by_pymotion = race(
        partial(character.pose, clip, times),
        lambda: versors.Clip(clip.channels).pose(skeleton, times),
        partial(pybvh.frames_to_node_positions, peer, peer.root_pos, peer.joint_angles),
        partial(fk, *given, np.maximum(skeleton.parents, 0)),
    )
    best = min(("pybvh", by_pybvh), ("upc-pymotion", by_pymotion), key=lambda x: x[1])
    yield row(f"World positions of its clip, {label}", ours, *best, 10)
    yield row(f"The same, with the clip's preparation, {label}", first, *best, 1)


def _tables(folder):
    path, out = DATA / "trajectory/fr2_desk_groundtruth.txt", folder / "out.txt"
    ours, theirs = race(partial(versors.read_table, path), partial(np.loadtxt, path))
    yield row("Read a TUM file of 21,000 poses", ours, "numpy.loadtxt", theirs, 1)
    recording, table = versors.read_table(path), np.loadtxt(path)
    ours, theirs = race(
        partial(versors.write_table, recording, out), partial(np.savetxt, out, table)
    )
    yield row("Write it", ours, "numpy.savetxt", theirs, 2)

    ordered = motion.merge_repeats(recording)
    seconds, rotations = ordered.seconds, Rotation.from_quat(ordered.rotations, scalar_first=True)
    even = np.arange(0, seconds[-1], 1 / 300)
    ours, theirs = race(
        partial(motion.clean, recording), lambda: RotationSpline(seconds, rotations)(even)
    )
    yield row("Clean it", ours, "SciPy's spline alone", theirs, 1)


def _blending():
    rng = np.random.default_rng(5)
    character = versors.load(HUMANOIDS["Universal"])
    for count, layers in ((1, 2), (100, 2), (1000, 2), (1000, 4), (10_000, 2)):
        clips = character.clips[5 : 5 + layers]
        poses = [character.pose(c, rng.uniform(c.start, c.end, count)) for c in clips]
        weights = rng.random(layers)
        blend = partial(motion.blend, poses, weights)
        ours, theirs = race(blend, ozz.blender(poses, weights, blend()))
        work, joints = f"Blend {layers} layers of {count:,} poses", count * len(character.skeleton)
        yield row(work, ours, "ozz", theirs, 2 if count > 1 else None, per=joints)


def rows():
    with tempfile.TemporaryDirectory() as folder:
        yield from _bvh(Path(folder))
        yield from _tables(Path(folder))
    if ozz.LIBRARY:
        yield from _blending()
