"""`check` and `fix` of a freshly loaded character, against UsdSkel skinning all its clips."""

import statistics
import time

import versors
from benchmarks import usd
from benchmarks.timing import DATA, HUMANOIDS, race, row

FILES = {"Fox": DATA / "gltf/Fox.glb", **HUMANOIDS}
CASES = (("Universal", versors.check, 2), *((name, versors.fix, 0.1) for name in FILES))


def seconds_for(job, file):
    character = versors.load(file)
    start = time.perf_counter()
    job(character)
    return time.perf_counter() - start


def rows():
    for name, job, target in CASES:
        character = versors.load(FILES[name])
        pose, frames = character.pose(1, 0.3), versors.check(character).frames
        meshes = [usd.skinner(m.skin, m.joint_matrices(pose), "dqs") for m in character.meshes]
        theirs = frames * sum(race(*meshes))
        ours = statistics.median(seconds_for(job, FILES[name]) for _ in range(3))
        yield row(f"`{job.__name__}` of {name}, {frames:,} frames", ours, "UsdSkel", theirs, target)
