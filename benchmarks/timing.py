"""Timing calls side by side, and reporting their ratio."""

import statistics
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
HUMANOIDS = {
    "mannequiny": DATA / "gltf/mannequiny.glb",
    "Universal": DATA / "gltf/UniversalAnimationLibrary/AnimationLibrary_Godot_Standard.gltf",
}


def race(*calls, rounds=9, batch_seconds=0.02):
    """Each call's median time in seconds. They take turns, so that noise falls on all alike."""

    def timed(call, repeats):
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return (time.perf_counter() - start) / repeats

    for call in calls:
        call()  # compiles
    repeats = [max(int(batch_seconds / timed(call, 1)), 1) for call in calls]
    samples = [[timed(*pair) for pair in zip(calls, repeats, strict=True)] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def duration(seconds):
    scale, unit = next(
        x
        for x in ((1e9, "ns"), (1e6, "µs"), (1e3, "ms"), (1, "s"))
        if seconds * x[0] < 999.5 or x[0] == 1
    )
    return f"{seconds * scale:.3g} {unit}"


def row(work, ours, peer, theirs, target=None, per=1):
    """A table row. The ratio is how many times faster Versors is."""
    ratio = theirs / ours
    verdict = "" if target is None else f"{target:.3g}x" + ("" if ratio >= target else ", missed")
    cells = work, duration(ours / per), f"{peer} {duration(theirs / per)}", f"{ratio:.3g}x", verdict
    return f"| {' | '.join(cells)} |"
