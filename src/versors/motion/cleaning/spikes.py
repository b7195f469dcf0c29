"""Steps that the motion around them does not explain. A spike comes back; a jump does not."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from versors import checks
from versors.arrays import Floats, Integers
from versors.motion.deltas import delta, lengths
from versors.motion.recording import (
    Mask,
    Recording,
    breaks_of,
    is_present,
    parts_of,
    require_positions,
)
from versors.motion.rows import changes_by_object, with_changes
from versors.motion.timing import rising_seconds, usual_step

LEAST_ANGLE = float(np.radians(2))

_LONGEST_SPIKE = 3  # samples
_AROUND = 10  # steps on each side that say what is usual
_THRESHOLD = 8.0  # times the usual change from one step to the next
_JUMP = 5.0  # times the least spike
_EASED = 0.2  # the least ratio of two steps in a row, if they are parts of one movement
_ALIGNED = 0.85  # and the least cosine between them
_NEAR_HALF_TURN = 0.9 * np.pi  # radians; a step this large has no reliable direction
_BLOCK = 2**16


class _Outliers(NamedTuple):
    steps: Integers
    sizes: Floats  # of what was not expected
    rates: Floats  # what was


def find_spikes(
    recording: Recording, *, least_angle: float = LEAST_ANGLE, least_distance: float | None = None
) -> Recording:
    """Blank spikes of up to three samples, for `fill_gaps` to mend, and put a break at each jump.

    A step counts only if it is far larger than the changes around it, and does not build up over
    several samples, so fast motion is safe. A jump must be five times the least spike.

    Args:
        recording: one whose times rise, as after `merge_repeats`.
        least_angle: radians under which no turn counts; 2 degrees by default.
        least_distance: the same for positions, in their unit; 1% of the path's extent by default.

    Returns:
        A recording with NaN for the samples of spikes.

    Raises:
        InvalidInputError: if the times do not rise, or an argument is out of range.

    Examples:
        >>> import numpy as np
        >>> from versors import Recording, motion, quat
        >>> times = np.arange(101) / 100
        >>> spin = quat.from_axis_angle([0, 0, 1], times)
        >>> spin[50] = quat.identity()
        >>> (change,) = motion.find_spikes(Recording(times, spin)).changes
        >>> change.kind, change.times.tolist()
        ('spike', [0.5])
    """
    seconds = rising_seconds(recording)
    least_angle = checks.positive(least_angle, "least_angle")
    if least_distance is not None:
        least_distance = checks.positive(least_distance, "least_distance")
        require_positions(recording, "least_distance")
    parts, broken = parts_of(recording), breaks_of(recording).copy()
    spikes, step = np.zeros_like(broken), usual_step(seconds)
    for k in range(len(recording.names)):
        for index, part in enumerate(parts):
            rows = np.flatnonzero(is_present(part[:, k]))
            if len(rows) < 4:
                continue
            whole = len(rows) == len(part)
            values, times = (part[:, k], seconds) if whole else (part[rows, k], seconds[rows])
            least = (least_distance or _least_distance(values)) if index else least_angle
            outliers = _outlying_steps(values, times, step, least)
            outliers = _Outliers(
                *(field[~broken[rows[outliers.steps + 1], k]] for field in outliers)
            )
            blanked, jumps = _classify(values, times, outliers, least)
            broken[rows[jumps], k] = spikes[rows[blanked], k] = True
            if len(blanked):
                parts[index] = part = part if part.flags.writeable else part.copy()
                part[rows[blanked], k] = np.nan
    changes = changes_by_object(recording, "spike", spikes, "samples in spikes")
    changes += changes_by_object(
        recording, "jump", broken & ~breaks_of(recording), "jumps made breaks"
    )
    return with_changes(recording, changes, parts, broken) if changes else recording


def _least_distance(positions: Floats) -> float:
    """A still object's extent is only its noise, so stay above its small steps too."""
    some = positions[:_BLOCK]
    steps = lengths(np.diff(some, axis=0))
    steps = steps[steps > 0]
    noise = 4 * np.quantile(steps, 0.25) if len(steps) > 8 else 0.0
    extent = np.linalg.norm([np.ptp(axis) for axis in positions.T])
    return float(max(0.01 * extent, noise, 1e-5 * np.abs(some).max(), 1e-300))


def _outlying_steps(values: Floats, times: Floats, step: float, least: float) -> _Outliers:
    found = []
    for first in range(0, len(values) - 1, _BLOCK):
        start = max(first - _AROUND - 1, 0)
        part = slice(start, first + _BLOCK + _AROUND + 2)
        steps, sizes, rates = _outliers_in_block(values[part], np.diff(times[part]), step, least)
        own = (steps + start >= first) & (steps + start < first + _BLOCK)
        found.append((steps[own] + start, sizes[own], rates[own]))
    return _Outliers(*map(np.concatenate, zip(*found, strict=True)))


def _outliers_in_block(values: Floats, seconds: Floats, step: float, least: float) -> _Outliers:
    steps = delta(values[:-1], values[1:]).astype(np.float64)
    # Samples that arrive in a burst may in truth be no closer than the usual step.
    stamped, seconds = seconds[:, None], np.maximum(seconds, step)[:, None]
    rates = steps / seconds
    sizes, changes = lengths(steps), lengths(np.diff(rates, axis=0)) * step
    sudden = np.maximum(np.append(changes, 0), np.append(0, changes)) > least / 4
    suspects = np.flatnonzero(sudden & (sizes > least / 2))

    def around(series: Floats, reach: int) -> Floats:
        padded = np.pad(series, [(reach, reach + 1)] + [(0, 0)] * (series.ndim - 1), "reflect")
        return sliding_window_view(padded, 2 * reach + 1, axis=0)[suspects]

    near = np.delete(around(rates, _LONGEST_SPIKE + 1), _LONGEST_SPIKE + 1, axis=-1)
    expected = np.sort(near)[..., _LONGEST_SPIKE : _LONGEST_SPIKE + 2].mean(axis=-1)
    usual = np.sort(around(changes, _AROUND))[:, _AROUND]
    if len(steps) < _AROUND:  # then one spike is most of the changes, though not of the steps
        usual = np.minimum(usual, np.quantile(sizes, 0.25, method="lower"))
        expected = np.broadcast_to(np.median(rates, axis=0), expected.shape)
    # Beside a long spike the median is spoilt, but the step on the other side is not.
    guesses = [expected, near[..., _LONGEST_SPIKE], near[..., _LONGEST_SPIKE + 1]]
    if values.shape[-1] == 4:  # half a turn and back looks like two equal steps
        flips = sizes[suspects, None] > _NEAR_HALF_TURN
        guesses = [np.where(flips, expected, rate) for rate in guesses]
    misses = [steps[suspects] - rate * s[suspects] for rate in guesses for s in (stamped, seconds)]
    residuals = lengths(np.array(misses)).min(axis=0)
    outliers = residuals > (least + _THRESHOLD * usual) * (seconds[suspects, 0] / step) ** 2
    return _Outliers(suspects[outliers], residuals[outliers], expected[outliers])


def _eased(values: Floats, times: Floats, steps: Integers, rates: Floats) -> Mask:
    """Whether a step beside each of these departs from the expected `rates` in the same way."""
    near: Integers = steps[..., None] + np.array([0, -1, 1])
    inside = (near >= 0) & (near < len(values) - 1)
    near = near.clip(0, len(values) - 2)
    expected = rates[..., None, :] * (times[near + 1] - times[near])[..., None]
    excess = (delta(values[near], values[near + 1]) - expected) * inside[..., None]
    own, beside = excess[..., :1, :], excess[..., 1:, :]
    size, sizes = lengths(own), lengths(beside)
    alike = (own * beside).sum(axis=-1) > _ALIGNED * size * sizes
    alike &= np.minimum(size, sizes) > _EASED * np.maximum(size, sizes)
    if values.shape[-1] == 4:
        alike &= size < _NEAR_HALF_TURN
    return np.asarray(alike.any(axis=-1))


def _stands_out(values: Floats, times: Floats, steps: Integers, ends: Integers) -> Mask:
    """Whether the samples from each step to its `ends` are further from the straight way than the
    steps on either side are. If not, the motion is only starting, stopping or turning."""
    firsts = steps[:, None]
    rates = delta(values[firsts], values[ends]) / (times[ends] - times[firsts])[..., None]

    def off(earlier: Integers, later: Integers) -> Floats:
        expected = rates * (times[later] - times[earlier])[..., None]
        return lengths(delta(values[earlier], values[later]) - expected)

    inside = [off(firsts, np.minimum(firsts + k + 1, ends)) for k in range(_LONGEST_SPIKE)]
    before = off(np.maximum(firsts - 1, 0), firsts) * ~np.isin(firsts - 1, steps)
    after = off(ends, np.minimum(ends + 1, len(values) - 1)) * ~np.isin(ends, steps)
    return np.asarray(np.max(inside, axis=0) > np.maximum(before, after))


def _classify(
    values: Floats, times: Floats, outliers: _Outliers, least: float
) -> tuple[Integers, Integers]:
    """The samples of spikes, and the samples that follow a jump."""
    if not len(outliers.steps):
        return outliers.steps, outliers.steps
    # For each outlying step, the first later one after which the motion is back on its course.
    ends = np.minimum(outliers.steps[:, None] + np.arange(2, _LONGEST_SPIKE + 2), len(values) - 1)
    course = outliers.rates[:, None] * (times[ends] - times[outliers.steps, None])[..., None]
    away = lengths(delta(values[outliers.steps, None], values[ends]) - course)
    back = away < 0.4 * outliers.sizes[:, None]
    # Within a longer spike, one sample may be near the course by chance. A clear end is better.
    leaves, arrives = np.isin(ends, outliers.steps), np.isin(ends - 1, outliers.steps)
    clear = (away < 0.7 * outliers.sizes[:, None]) & arrives & ~leaves
    back = np.where(clear.any(axis=1, keepdims=True), clear, back)
    # A joint that hits its stop also ends up where its old course led, but with no step back.
    onward = delta(values[ends], values[np.minimum(ends + 1, len(values) - 1)])
    returning = delta(values[ends - 1], values[ends]) - onward
    back &= (lengths(returning) > least) & (
        arrives | (lengths(returning) > 0.7 * outliers.sizes[:, None])
    )
    # A flick comes back too, but it takes more than one step to leave, and to return.
    eases_out = _eased(values, times, outliers.steps, outliers.rates)
    back &= ~(eases_out[:, None] & _eased(values, times, ends - 1, outliers.rates[:, None]))
    back &= _stands_out(values, times, outliers.steps, ends)
    blanked: list[int] = []
    unexplained, done = [], 0
    for k, step in enumerate(outliers.steps.tolist()):
        if step >= done and back[k].any():
            done = int(ends[k, np.argmax(back[k])])
            blanked += range(step + 1, done)
        elif step >= done:
            unexplained.append(k)

    steps, sizes = outliers.steps[unexplained], outliers.sizes[unexplained]
    beside = np.abs(steps[:, None] + [-1, 1])
    beside = np.where(beside > len(values) - 2, beside - 2, beside)
    alone = lengths(delta(values[beside], values[beside + 1])).max(axis=1) < sizes / 3
    alone &= ~eases_out[unexplained]
    return np.array(blanked, np.int64), steps[alone & (sizes > _JUMP * least)] + 1
