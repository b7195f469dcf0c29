"""Time and memory on very large files, beside half of each: linear time is a ratio of 1."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import versors
from benchmarks.large_inputs import lengthened
from benchmarks.timing import DATA, race, row
from versors import motion, quat
from versors.motion.recording import parts_of


def _grown(work, small, large, held):
    ours, half = race(large, small, rounds=3)
    found = row(work, ours, "twice half", 2 * half)
    return found._replace(work=f"{work}, in {found.peak / held:.2f} times its arrays' memory")


def _recording(count):
    seconds = np.arange(count) / 250
    waves = np.sin(seconds[:, None] * [1.1, 2.3, 3.7]) + np.random.default_rng(7).normal(
        0, 1e-4, (count, 3)
    )
    rotations = quat.from_rotvec(waves).round(6)
    rotations[np.arange(count) % 5000 < 5] = np.nan
    return versors.Recording((1.7e9 + seconds).round(3), rotations, waves.round(4))


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder, walk = Path(name), DATA / "bvh/cmu_12_01_walk.bvh"
        paths = [lengthened(walk, folder / f"{count}.bvh", count) for count in (640, 1280)]
        characters = [versors.load(path) for path in paths]
        held = sum(channel.values.nbytes for channel in characters[1].clips[0].channels)
        yield _grown("Read a BVH file of 500 MB", *(partial(versors.load, p) for p in paths), held)
        yield _grown("Write it", *(partial(c.save, folder / "out.bvh") for c in characters), held)
        del characters

        recordings, paths = (
            [_recording(5 * 10**6), _recording(10**7)],
            [folder / "a.csv", folder / "b.csv"],
        )
        held = sum(part.nbytes for part in (recordings[1].times, *parts_of(recordings[1])))
        writes = (
            partial(versors.write_table, *pair) for pair in zip(recordings, paths, strict=True)
        )
        yield _grown("Write a table of 10 million rows", *writes, held)
        yield _grown("Read it", *(partial(versors.read_table, path) for path in paths), held)
        yield _grown("Clean it", *(partial(motion.clean, r) for r in recordings), held)
