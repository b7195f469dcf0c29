"""Draw docs/interpolation.png: the path and angular speed of lerp, nlerp, slerp and squad."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from versors import RotationTrack, quat

TIMES = np.array([0.0, 1, 2, 3])
KEYS = quat.from_euler(
    [[-70, 10, 0], [-10, -40, 140], [25, 30, 60], [70, -20, 200]],
    "zyx",
    intrinsic=True,
    degrees=True,
)


def lerp(t):
    """Componentwise, and not normalised: so it also shrinks what it turns."""
    return np.stack([np.interp(t, TIMES, column) for column in quat.make_continuous(KEYS).T], -1)


def pointer(q):
    """Where q x q* puts the x axis, as seen from along x."""
    return quat.multiply(quat.multiply(q, [0, 1, 0, 0]), quat.conjugate(q))[:, 2:].T


def draw(path):
    curves = {"lerp": lerp} | {
        m: RotationTrack(TIMES, KEYS, m) for m in ("nlerp", "slerp", "squad")
    }
    figure, axes = plt.subplots(2, 4, figsize=(11, 4.6), sharey="row", layout="constrained")
    t = np.linspace(0, 3, 901)
    for (name, curve), (above, below), colour in zip(
        curves.items(), axes.T, plt.cm.tab10.colors, strict=False
    ):
        above.plot(*pointer(curve(t)), color=colour, linewidth=1)
        above.plot(*pointer(curve(t[::30])), ".", color=colour)
        above.plot(*pointer(KEYS), "o", color="black", markerfacecolor="none")
        above.set(title=name, aspect="equal", xlim=(-1.1, 1.1), ylim=(-0.8, 0.8))
        speed = np.degrees(np.linalg.norm(quat.angular_velocity(curve(t), t), axis=1))
        below.plot(t[1:], speed, color=colour)
        below.set(xlabel="seconds", ylim=(0, 240))
    axes[0, 0].set_ylabel("path; a dot each 0.1 s")
    axes[1, 0].set_ylabel("degrees a second")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    draw(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "interpolation.png")
