"""Timing calls side by side, and reporting their ratio."""

import os
import re
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
HUMANOIDS = {
    "mannequiny": DATA / "gltf/mannequiny.glb",
    "Universal": DATA / "gltf/UniversalAnimationLibrary/AnimationLibrary_Godot_Standard.gltf",
}
NATURAL_TARGET = 0.5
"""Natural skinning may take twice the time of DQS."""


class Seconds(float):
    """The time of a call, which can be made again to see what it needs."""

    call = None


class Row(NamedTuple):
    """The ratio is how many times faster Versors is."""

    work: str
    ours: float
    peer: str | None
    theirs: float | None
    target: float | None
    per: int
    peak: int | None

    @property
    def ratio(self):
        return self.theirs / self.ours

    def __str__(self):
        compared = ["", ""]
        if self.peer:
            compared = f"{self.peer} {duration(self.theirs / self.per)}", f"{self.ratio:.3g}x"
        verdict = (
            f"{self.target:.3g}x" + ", missed" * (self.ratio < self.target) if self.target else ""
        )
        memory = "" if self.peak is None else f"{self.peak / 1e6:,.2f} MB"
        cells = self.work, duration(self.ours / self.per), *compared, verdict, memory
        return f"| {' | '.join(cells)} |"


HEADING = f"| Work | Versors | Peer | Ratio | Target | Peak memory |\n{'| --- ' * 6}|"
CALLED = set()
"""The code of every function that a timed call of ours has run."""


def race(*calls, rounds=9, batch_seconds=0.02):
    """Each call's median time in seconds. They take turns, so that noise falls on all alike."""

    def timed(call, repeats):
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    def warm_time(call):
        call()  # compiles
        second = timed(call, 1)  # may prepare a shorter way
        return second if second > 1 else min(timed(call, 1) for _ in range(2))

    repeats = [max(int(batch_seconds / warm_time(call)), 1) for call in calls]
    samples = [[timed(*pair) for pair in zip(calls, repeats, strict=True)] for _ in range(rounds)]
    medians = [Seconds(statistics.median(column)) for column in zip(*samples, strict=True)]
    for median, call in zip(medians, calls, strict=True):
        median.call = call
    return medians


# The system's own figure for a child counts its parent's memory at the time of the fork.
_RUN_AND_REPORT = """import atexit, runpy, sys
atexit.register(lambda: print(open("/proc/self/status").read()))
del sys.argv[0]
runpy.run_module(sys.argv[0], None, "__main__")
"""


class Process(NamedTuple):
    peak: int


def python(folder, *arguments, **environment):
    """Run Python to its end, with bytecode and kernels cached in `folder`."""
    settings = os.environ | {"VERSORS_CACHE_DIR": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", _RUN_AND_REPORT, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=folder, env=settings | environment, check=True, capture_output=True
    )
    peak = re.search(rb"VmHWM:\s*(\d+)", done.stdout)
    return Process(1024 * int(peak[1]) if peak else None)


def peak_memory(call):
    tracemalloc.start()
    sys.setprofile(lambda frame, *_: CALLED.add(frame.f_code))
    result = call()
    sys.setprofile(None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return result.peak if isinstance(result, Process) else peak


def duration(seconds):
    scale, unit = next(
        x
        for x in ((1e9, "ns"), (1e6, "µs"), (1e3, "ms"), (1, "s"))
        if seconds * x[0] < 999.5 or x[0] == 1
    )
    return f"{seconds * scale:.3g} {unit}"


def row(work, ours, peer=None, theirs=None, target=None, per=1):
    call = getattr(ours, "call", None)
    return Row(
        work, float(ours), peer, theirs and float(theirs), target, per, call and peak_memory(call)
    )
