"""Smoothing and resampling.

A path of rotations is rolled out flat, step by step, and filtered there. What the filter moved is
then applied as a small turn to each sample, so an even spin is left exactly as it is.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors import checks, quat
from versors.arrays import Floats
from versors.motion.changes import Change
from versors.motion.cleaning import extra_columns
from versors.motion.cleaning.segments import unbroken_segments
from versors.motion.deltas import add_delta, delta
from versors.motion.recording import Recording, breaks_of, parts_of, with_fields
from versors.motion.rows import take_rows, with_changes
from versors.motion.timing import add_seconds, rising_seconds, usual_step
from versors.rig.frame_times import even_step, frame_count
from versors.tracks.track import PoseTrack, RotationTrack

_GENTLE, _STEEP = 4, 24  # powers of the frequency by which a filter's gain falls
_ABUTS = 1.6  # usual steps, within which no sample is missing at a break
_PASSED = 0.42  # of the new rate, where the gain against aliasing is a half


def smooth(recording: Recording, cutoff: float) -> Recording:
    """Apply a zero-phase low-pass filter. An even spin is left exactly as it is.

    It reaches across neither breaks nor missing samples.

    Args:
        recording: one whose times rise, as after `merge_repeats`.
        cutoff: the frequency at which the gain is a half, in hertz.

    Returns:
        A recording with the same times.

    Raises:
        InvalidInputError: if the times do not rise, or an argument is out of range.

    Examples:
        >>> import numpy as np
        >>> from versors import Recording, motion, quat
        >>> times = np.arange(101) / 100
        >>> spin = quat.from_axis_angle([0, 0, 1], times)
        >>> shaky = quat.from_axis_angle([0, 0, 1], times + 0.05 * (-1) ** np.arange(101))
        >>> steady = motion.smooth(Recording(times, shaky), cutoff=5)
        >>> round(float(quat.angle(steady.rotations[50])), 2)
        0.5
    """
    cutoff = checks.positive(cutoff, "cutoff")
    parts = _filtered(recording, cutoff, _GENTLE)
    text = f"samples smoothed at {cutoff:g} Hz"
    return with_changes(recording, [Change("smoothed", "", recording.times, text)], parts)


def resample(recording: Recording, fps: float) -> Recording:
    """Take even samples from the first time on, after filtering out what the new rate cannot hold.

    In the other columns, measurements are interpolated, and states and events go to the nearest
    new sample.

    Args:
        recording: one whose times rise, as after `merge_repeats`.
        fps: samples a second.

    Returns:
        A recording in which a jump stays a jump. Times inside a gap that is a break get no sample.

    Raises:
        InvalidInputError: if the times do not rise, or the frames are over the limit.

    Examples:
        >>> import numpy as np
        >>> from versors import Recording, motion, quat
        >>> times = np.arange(101) / 100
        >>> spin = quat.from_axis_angle([0, 0, 1], times)
        >>> motion.resample(Recording(times, spin), fps=4).times.tolist()
        [0.0, 0.25, 0.5, 0.75, 1.0]
    """
    seconds, fps = rising_seconds(recording), checks.positive(fps, "fps")
    step = usual_step(seconds)
    at = _even_times(recording, seconds, step, fps)
    if len(at) == len(seconds) and np.abs(at - seconds).max() < 1e-3 / fps:
        return recording
    slower = fps * step < 0.99
    parts = _filtered(recording, _PASSED * fps, _STEEP) if slower else parts_of(recording)
    results = [np.full((len(at), *part.shape[1:]), np.nan, part.dtype) for part in parts]
    broken = np.zeros(results[0].shape[:2], bool)
    for part, result in zip(parts, results, strict=True):
        for k in range(part.shape[1]):
            stretches = list(unbroken_segments(part[:, k], breaks_of(recording)[:, k]))
            if not stretches:
                continue
            starts, stops = np.array([(piece.start, piece.stop) for piece in stretches]).T
            ends = seconds[stops - 1]
            abuts = (starts[1:] == stops[:-1]) & (seconds[starts[1:]] - ends[:-1] < _ABUTS * step)
            ends[:-1][abuts] = seconds[starts[1:]][abuts]
            piece = np.searchsorted(seconds[starts], at + 1e-3 * step, "right") - 1
            rows = np.flatnonzero((piece >= 0) & (at <= ends[piece] + 1e-3 / fps))
            within = np.maximum(at[rows], seconds[starts][piece[rows]])
            result[rows, k] = _sampled(part[:, k], seconds, seconds[starts[1:]], within)
            broken[rows[1:][np.diff(piece[rows]) > 0], k] = True

    times = add_seconds(recording.times[0], at)
    changes = [resampling(times, fps)]
    empty = take_rows(with_fields(recording, extras={}, comments=()), np.full(len(at), -1), times)
    resampled = with_changes(empty, changes, results, broken)
    there = np.any([~np.isnan(result[..., 0]).all(axis=1) for result in results], axis=0)
    if there.any() and not there.all():
        resampled, at = take_rows(resampled, np.flatnonzero(there)), at[there]
    if recording.extras or recording.comments:
        return extra_columns.resampled(recording, resampled, seconds, at)
    return resampled


def resampling(times: NDArray[Any], fps: float) -> Change:
    return Change("resampled", "", times, f"samples taken at {fps:g} a second")


def _even_times(recording: Recording, seconds: Floats, step: float, fps: float) -> Floats:
    """None are made for a silence that is a break, however long it is."""
    cuts = np.flatnonzero(
        breaks_of(recording)[1:].all(axis=1) & (np.diff(seconds) >= _ABUTS * step)
    )
    starts, ends = seconds[np.append(0, cuts + 1)], seconds[np.append(cuts, -1)]
    frame_count((ends - starts).sum(), fps, len(recording.names), len(seconds))
    firsts, lasts = np.floor(starts * fps), np.floor(ends * fps + 1e-3)
    firsts[1:] = np.maximum(firsts[1:], lasts[:-1] + 1)
    frames = [np.arange(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]
    return np.concatenate(frames, dtype=np.float64) / fps


def _sampled(values: Floats, seconds: Floats, breaks: Floats, at: Floats) -> Floats:
    known = ~np.isnan(values[:, 0])
    # A squad's segment depends on two keys on each side, so the rest need not be prepared.
    near = np.zeros(len(values), bool)
    near[(np.searchsorted(seconds, at)[:, None] + np.arange(-3, 3)).clip(0, len(values) - 1)] = True
    keys = known & near
    if not len(at):
        return values[:0]
    if values.shape[-1] == 4:
        return RotationTrack(seconds[keys], values[keys], "squad", breaks=breaks)(at)
    still = quat.identity(int(keys.sum()))
    return PoseTrack(seconds[keys], values[keys], still, "squad", breaks=breaks)(at)[0]


def _filtered(recording: Recording, cutoff: float, power: int) -> list[Floats]:
    seconds, parts = rising_seconds(recording), [part.copy() for part in parts_of(recording)]
    for part in parts:
        for own, broken in zip(part.swapaxes(0, 1), breaks_of(recording).T, strict=True):
            for piece in unbroken_segments(own, broken):
                if piece.stop - piece.start > 2:
                    values = own[piece].astype(np.float64, copy=False)
                    flat = np.zeros((3, len(values)))
                    np.cumsum(delta(values[:-1], values[1:]).T, axis=1, out=flat[:, 1:])
                    for axis in flat:
                        axis[:] = -_high_part(axis, seconds[piece], cutoff, power)
                    own[piece] = add_delta(values, flat.T)
    return parts


def _high_part(signal: Floats, seconds: Floats, cutoff: float, power: int) -> Floats:
    """What a zero-phase Butterworth filter takes out. Each end is continued by its point image."""
    from scipy import fft

    even, grid = signal, seconds
    if even_step(seconds) is None:
        count = min((seconds[-1] - seconds[0]) / usual_step(seconds), 4 * len(seconds))
        grid = np.linspace(seconds[0], seconds[-1], round(count) + 1)
        even = np.interp(grid, seconds, signal)
    count, step = len(even), (grid[-1] - grid[0]) / (len(even) - 1)
    reach = int(min(max(0.5 / cutoff / step, 3), count))
    line = np.linspace(_end_value(even[:reach]), _end_value(even[::-1][:reach]), count)
    rest, margin = even - line, int(min(8 * reach * power / _GENTLE, count - 1))
    padded = np.concatenate([-rest[margin:0:-1], rest, -rest[-2 : -margin - 2 : -1]])
    size = fft.next_fast_len(len(padded), real=True)
    spectrum = fft.rfft(padded, size)
    spectrum /= 1 + np.minimum(fft.rfftfreq(size, step) / cutoff, 1e9) ** power
    low: Floats = fft.irfft(spectrum, size)[margin : margin + count] + line
    if even is signal:
        return signal - low
    # Between even samples, a line would flatten the curve that is left.
    slope = np.gradient(low, step)
    index = np.minimum(((seconds - grid[0]) / step).astype(np.int64), count - 2)
    t = (seconds - grid[index]) / step
    bend = (slope[index + 1] - slope[index]) * step * t * (1 - t) / 2
    return signal - (low[index] + t * (low[index + 1] - low[index]) - bend)  # type: ignore[no-any-return]


def _end_value(values: Floats) -> float:
    """The first of `values` without its noise, from a parabola through them all."""
    if len(values) < 3:
        return float(values[0])
    return float(np.polynomial.polynomial.polyfit(np.linspace(0, 1, len(values)), values, 2)[0])
