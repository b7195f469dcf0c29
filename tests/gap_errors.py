"""How near the truth holes in optical rotations are filled. Run it to print the table."""

import numpy as np
from scipy.spatial.transform import Rotation, RotationSpline
from support import SHARED, scipy_rotation

from versors import Recording, motion

RATE = 285.714
HOLES = {"50 ms": 14, "200 ms": 57}


def optical(path):
    with np.load(path) as data:
        return data["opt_quat"].astype(float), data["movement"]


def errors(path, length):
    """Ours and SciPy's, as RMS degrees, with a hole every 911 samples of movement."""
    truth, moving = optical(path)
    times = np.arange(len(truth)) / RATE
    starts = [
        start
        for start in range(1500, len(truth) - 1500, 911)
        if moving[start] and np.isfinite(truth[start - 60 : start + length + 60]).all()
    ]
    holes = np.add.outer(starts, np.arange(length))
    holed = truth.copy()
    holed[holes] = np.nan
    ours = motion.fill_gaps(Recording(times, holed)).rotations[holes.ravel()]
    theirs = []
    for hole in holes:
        keys = hole[0] + np.r_[-30:0, length : length + 30]
        theirs.append(RotationSpline(times[keys], scipy_rotation(truth[keys]))(times[hole]))
    undo = scipy_rotation(truth[holes.ravel()]).inv()
    fills = scipy_rotation(ours), Rotation.concatenate(theirs)
    return np.degrees([np.sqrt(np.mean((undo * fill).magnitude() ** 2)) for fill in fills])


if __name__ == "__main__":
    for label, length in HOLES.items():
        found = np.array([errors(path, length) for path in sorted(SHARED.glob("imu/*.npz"))])
        cells = (f"{a:.2f}°, {b:.2f}°" for a, b in (found.mean(axis=0), found[3]))
        print(f"| {label} | {' | '.join(cells)} | {np.mean(found[:, 0] / found[:, 1]):.2f} |")
