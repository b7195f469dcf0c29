"""Evenly spaced times to sample at, and the limit on how many there may be."""

from __future__ import annotations

import numpy as np

from versors import checks
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.rig.clip import Clip
from versors.rig.key_times import key_times

_MOST_POSES = 100_000_000  # frames times nodes

# Frames between sparse keys are interpolated, so the size of the input sets no bound on them.
_SPARSE = 16  # frames for each key
_MOST_INTERPOLATED, _MOST_INTERPOLATED_POSES = 1_000_000, 10_000_000
_SLOWEST, _FASTEST = 30.0, 120.0  # frames a second, for a clip that has no rate of its own
_ROUNDING = 1e-3  # of a frame


def frame_count(
    seconds: float, fps: float, nodes: int = 1, keys: int = 0, *, most: int | None = None
) -> int:
    """How many frames fit in `seconds`, with the first at zero.

    Args:
        seconds: the span.
        fps: frames a second.
        nodes: how many each frame holds.
        keys: how many samples the frames are made from.
        most: the limit of a format that is written in bounded memory, in place of one from `keys`.
    """
    nodes, steps = max(nodes, 1), float(seconds) * float(fps) + _ROUNDING
    if most is None:
        most = max(min(_MOST_INTERPOLATED, _MOST_INTERPOLATED_POSES // nodes), _SPARSE * keys)
    most = min(most, _MOST_POSES // nodes)
    if not steps < most:
        raise InvalidInputError(
            f"{seconds:g} s at {fps:g} frames a second is over the limit of {most:,} frames"
            + f" of {nodes:,} nodes" * (nodes > 1)
            + f" from {keys:,} samples" * (keys > 0)
            + "; check the times, or give a lower --fps"
        )
    return int(steps) + 1


def even_step(times: Floats) -> float | None:
    """The step between `times`, if they are evenly spaced to within their rounding."""
    if len(times) < 2 or times[-1] <= times[0]:
        return None
    step = (float(times[-1]) - float(times[0])) / (len(times) - 1)
    slack = 1e-3 * step + 2 * float(np.spacing(np.abs(times[[0, -1]]).max()))
    return step if np.abs(np.diff(times) - step).max() <= slack else None


def frame_times(
    clip: Clip,
    fps: float | None = None,
    nodes: int = 1,
    *,
    most: int | None = None,
    cover: bool = True,
    dense: bool = False,
) -> tuple[Floats, float]:
    """Even times from the clip's start, and their step.

    Args:
        clip: the one to sample.
        fps: frames a second; by default the clip's own rate.
        nodes: as for `frame_count`.
        most: as for `frame_count`.
        cover: if the clip ends between two frames, whether the later one is included.
        dense: subdivide even exact frames that are slow, for an edit that needs those between.
    """
    densest = max((c.times for c in clip.channels), key=len, default=np.zeros(1))
    if fps is None:
        step = even_step(densest)
        whole = clip.start == 0 and densest[-1] == clip.end and densest.dtype == np.float64
        exact = step and whole and (np.arange(len(densest)) * densest[1] == densest).all()
        if step and exact and not (dense and _is_slow(1 / step)):
            frame_count(clip.duration, 1 / step, nodes, len(densest), most=most)
            return densest, float(densest[1])
        fps = _own_rate(clip, step)
    fps = checks.positive(fps, "fps")
    step = 1 / fps
    # Key times are rounded to float32, which must not cost the last frame.
    seconds = clip.duration if cover else clip.duration + 2e-7 * abs(clip.end)
    count = frame_count(seconds, fps, nodes, len(densest), most=most)
    if not cover:
        return clip.start + np.arange(count) / fps, step
    count += (count - 1 + _ROUNDING) * step < seconds
    return clip.start + np.arange(count) * step, step


def _own_rate(clip: Clip, step: float | None) -> float:
    steps = np.diff(key_times(clip.channels))
    fps = 1 / max(step or (float(np.median(steps)) if len(steps) else 1.0), 1e-9)
    fps = round(fps) if abs(fps - round(fps)) < 1e-5 * fps else fps
    if not step:
        fps = min(fps, _FASTEST)
    # A whole multiple, so that the keys stay on frames.
    return fps * float(np.ceil(_SLOWEST / fps)) if _is_slow(fps) else fps


def _is_slow(fps: float) -> bool:
    return fps < 0.75 * _SLOWEST
