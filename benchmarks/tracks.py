"""Tracks in float64: sampling in time per sample, and building in time per key."""

from functools import partial

import numpy as np
import quaternion as npq
from scipy.spatial.transform import RotationSpline, Slerp

from benchmarks.rotations import NPQ, SIZES
from benchmarks.timing import race, row
from versors import RotationTrack, quat


def recording(rng, keys):
    """Uneven times, and turns of about 30 degrees from key to key."""
    rotations = quat.integrate(quat.identity(), 0.3 * rng.normal(size=(keys - 1, 3)), 1)
    return np.cumsum(rng.uniform(0.2, 1, keys)), rotations


def rows():
    rng = np.random.default_rng(4)
    times, rotations = recording(rng, 1000)
    peers = {
        "slerp": ("SciPy", Slerp(times, quat.to_scipy(rotations))),
        "spline": ("SciPy", RotationSpline(times, quat.to_scipy(rotations))),
        "squad": (NPQ, partial(npq.squad, npq.as_quat_array(rotations), times)),
    }
    for label, count in SIZES.items():
        target = 10 if count >= 10_000 else None
        t = rng.uniform(times[0], times[-1], count)
        for method, (name, peer) in peers.items():
            # The peers need sorted times or are quicker on them.
            ours, theirs = race(
                partial(RotationTrack(times, rotations, method), t),
                partial(peer, np.sort(t)),
                rounds=5,
            )
            yield row(f"Sampling by {method}, {label}", ours, name, theirs, target, per=count)
    for label, count in SIZES.items():
        times, rotations = recording(rng, count)
        ours, theirs = race(
            partial(RotationTrack, times, rotations, "spline"),
            partial(RotationSpline, times, quat.to_scipy(rotations)),
            rounds=3,
        )
        yield row(
            f"Building a spline, {label} keys",
            ours,
            "SciPy",
            theirs,
            2 if count >= 10_000 else None,
            per=count,
        )
