"""`check` and `fix` on the 46-clip humanoid, from a freshly loaded character each time."""

import statistics
import time

import versors
from benchmarks import usd
from benchmarks.timing import HUMANOIDS, race, row


def seconds_for(job):
    character = versors.load(HUMANOIDS["Universal"])
    start = time.perf_counter()
    job(character)
    return time.perf_counter() - start


def rows():
    character = versors.load(HUMANOIDS["Universal"])
    pose, frames = character.pose(5, 0.3), versors.check(character).frames
    meshes = [usd.skinner(mesh.skin, mesh.joint_matrices(pose), "dqs") for mesh in character.meshes]
    theirs = frames * sum(race(*meshes))
    for job, target in ((versors.check, 2), (versors.fix, 0.1)):
        ours = statistics.median(seconds_for(job) for _ in range(3))
        yield row(
            f"`{job.__name__}` of Universal, {frames:,} frames", ours, "UsdSkel", theirs, target
        )
