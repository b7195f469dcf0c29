"""Each command from start to exit, beside a bare Numba import and cached call."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import DATA, HUMANOIDS, python, race, row

BARE = "import numba\n@numba.njit(cache=True)\ndef add(a, b): return a + b\nadd(1.0, 2.0)\n"
FOX, WALK = DATA / "gltf/Fox.glb", DATA / "bvh/cmu_12_01_walk.bvh"
COMMANDS = {
    "`versors --help`": ("--help",),
    "`versors demo`": ("demo",),
    "`versors info` of Fox": ("info", FOX),
    "`versors view` of Fox": ("view", FOX),
    **{
        f"`versors skin` of {name}": ("skin", path, "-o", "a.npz")
        for name, path in HUMANOIDS.items()
    },
    "`versors check` of Universal": ("check", HUMANOIDS["Universal"]),
    "`versors fix` of Universal": ("fix", HUMANOIDS["Universal"], "-o", "a.glb"),
    "`versors convert` of a BVH walk": ("convert", WALK, "-o", "a.glb"),
    "`versors clean` of a TUM file": (
        "clean",
        DATA / "trajectory/fr2_desk_groundtruth.txt",
        "-o",
        "a.txt",
    ),
    "`versors imu` of 3 minutes": ("imu", "imu.csv", "-o", "a.csv", "--rate", 285.714),
}


def _prepare(folder):
    (folder / "bare.py").write_text(BARE)
    with np.load(next((DATA / "imu").glob("*.npz"))) as trial:
        sensors = "gyr", "acc", "mag"
        header = ",".join(f"{sensor}_{axis}" for sensor in sensors for axis in "xyz")
        table = np.hstack([trial[f"imu_{sensor}"] for sensor in sensors])
        np.savetxt(folder / "imu.csv", table, "%.7g", ",", header=header, comments="")
    (folder / "takes").mkdir()
    files = sorted((DATA / "bvh").glob("*.bvh"))
    for k in range(200):
        shutil.copyfile(files[k % len(files)], folder / "takes" / f"{k}.bvh")


def rows():
    with tempfile.TemporaryDirectory() as name:
        _prepare(folder := Path(name))
        run, bare = partial(python, folder, "versors"), partial(python, folder, "bare")
        skin = "skin", FOX, "-o", "a.npz"
        theirs, warm, first = race(
            bare,
            partial(run, *skin),
            lambda: run(*skin, VERSORS_CACHE_DIR=tempfile.mkdtemp(dir=folder)),
            rounds=5,
        )
        yield row("`versors skin` of Fox", warm, "bare Numba", theirs, 1 / 1.5)
        yield row("The same, the very first time", first, "bare Numba", theirs, 1 / 20)
        for work, arguments in COMMANDS.items():
            yield row(work, *race(partial(run, *arguments), rounds=3))

        def many(command, workers):
            return run(command, "takes", "-o", tempfile.mkdtemp(dir=folder), "--workers", workers)

        for command in ("convert", "clean"):
            two, one = race(partial(many, command, 2), partial(many, command, 1), rounds=3)
            yield row(f"`versors {command}` of 200 BVH files, two workers", two, "one", one, 1.7)
