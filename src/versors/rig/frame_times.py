"""Evenly spaced times to sample at, and the limit on how many there may be."""

from __future__ import annotations

import numpy as np

from versors import checks
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.rig.clip import Clip
from versors.rig.key_times import key_times

MOST_FRAMES = 100_000_000

# Frames between sparse keys are made up, so the size of the input sets no bound on them.
_SPARSE = 16  # frames for each key
_MOST_MADE_UP, _MOST_MADE_UP_POSES = 1_000_000, 10_000_000
_SLOWEST, _FASTEST = 30.0, 120.0  # frames a second, for a clip that has no rate of its own


def frame_count(seconds: float, fps: float, nodes: int = 1, keys: int = 0) -> int:
    """How many frames fit in `seconds`, with the first at zero. Each is to hold `nodes`, and they
    are to be made from `keys` samples."""
    made_up = min(_MOST_MADE_UP, _MOST_MADE_UP_POSES // max(nodes, 1))
    most = min(max(made_up, _SPARSE * keys), MOST_FRAMES // max(nodes, 1))
    if not float(seconds) * float(fps) < most:
        raise InvalidInputError(
            f"{seconds:g} s at {fps:g} frames a second is over the limit of {most:,} frames"
            + f" of {nodes:,} nodes" * (nodes > 1)
            + f" from {keys:,} samples; check the times, or give a lower --fps" * (keys > 0)
        )
    return int(seconds * fps + 1e-3) + 1


def even_step(times: Floats) -> float | None:
    """The step between `times`, if they are evenly spaced to within their rounding."""
    if len(times) < 2 or times[-1] <= times[0]:
        return None
    step = (float(times[-1]) - float(times[0])) / (len(times) - 1)
    slack = 1e-3 * step + 2 * float(np.spacing(np.abs(times[[0, -1]]).max()))
    return step if np.abs(np.diff(times) - step).max() <= slack else None


def frame_times(clip: Clip, fps: float | None = None, nodes: int = 1) -> tuple[Floats, float]:
    """Even times that cover the clip, and their step: that of its own frames, by default."""
    densest = max((c.times for c in clip.channels), key=len, default=np.zeros(1))
    if fps is None:
        step = even_step(densest)
        whole = clip.start == 0 and densest[-1] == clip.end and densest.dtype == np.float64
        if step and whole and (np.arange(len(densest)) * densest[1] == densest).all():
            frame_count(clip.duration, 1 / step, nodes, len(densest))
            return densest, float(densest[1])
        steps = np.diff(key_times(clip.channels))
        usual = step or (float(np.median(steps)) if len(steps) else 1.0)
        fps = 1 / max(usual, 1e-9)
        fps = round(fps) if abs(fps - round(fps)) < 1e-5 * fps else fps
        if not step:
            fps = min(fps, _FASTEST)
        if fps < 0.75 * _SLOWEST:  # a whole multiple, so that the keys stay on frames
            fps *= float(np.ceil(_SLOWEST / fps))
    fps = checks.positive(fps, "fps")
    step = 1 / fps
    count = frame_count(clip.duration, fps, nodes, len(densest))
    count += (count - 1 + 1e-3) * step < clip.duration
    return clip.start + np.arange(count) * step, step
