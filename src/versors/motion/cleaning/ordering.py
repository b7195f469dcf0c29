"""The steps that put samples in order: by time, one for each, with signs that follow on."""

import numpy as np

from versors import arrays, checks, quat
from versors.arrays import Floats
from versors.motion.changes import Change
from versors.motion.cleaning.extra_columns import carried
from versors.motion.cleaning.takes import in_sequence
from versors.motion.recording import Recording, breaks_of, is_present, parts_of
from versors.motion.rows import changes_by_object, take_rows, with_changes
from versors.motion.timing import LEAST_STEP
from versors.quat.rotations import sign_toward


def sort(recording: Recording) -> Recording:
    """Order the samples by time. Those at the same time keep their order.

    Where the clock starts again, the later take is moved on in time, to follow a break.

    Args:
        recording: any.

    Returns:
        The recording in order.

    Examples:
        >>> from versors import Recording, motion, quat
        >>> motion.sort(Recording([0, 2, 1], quat.identity(3))).times.tolist()
        [0.0, 1.0, 2.0]
    """
    times = checks.instance(recording, "recording", Recording).times
    if not (times[1:] < times[:-1]).any():
        return recording
    recording = in_sequence(recording)
    times = recording.times
    early = times < np.maximum.accumulate(times)
    if not early.any():
        return recording
    change = Change("sorted", "", times[early], "samples moved into order")
    return with_changes(take_rows(recording, np.argsort(times, kind="stable")), [change])


def merge_repeats(recording: Recording) -> Recording:
    """`sort`, and then replace samples within 1e-12 s of one another by their mean.

    Args:
        recording: any.

    Returns:
        A recording whose times rise. A merged sample has the events of all that went into it.

    Examples:
        >>> from versors import Recording, motion, quat
        >>> twice = Recording([0, 0], quat.identity(2), [[1, 0, 0], [3, 0, 0]])
        >>> motion.merge_repeats(twice).positions.tolist()
        [[2.0, 0.0, 0.0]]
    """
    recording = sort(recording)
    is_first = arrays.first_of_each(recording.times)
    if recording.times.dtype.kind == "f":
        is_first[1:] = np.diff(recording.times) >= LEAST_STEP
    if is_first.all():
        return recording
    repeated = np.flatnonzero(~is_first | ~np.append(is_first[1:], True))
    starts = np.flatnonzero(is_first[repeated])
    places = np.cumsum(is_first)[repeated[starts]] - 1
    merged = take_rows(recording, np.flatnonzero(is_first))
    parts, broken = [part.copy() for part in parts_of(merged)], breaks_of(merged).copy()
    for part, given in zip(parts, parts_of(recording), strict=True):
        part[places] = _means(given[repeated], starts)
    broken[places] = np.logical_or.reduceat(breaks_of(recording)[repeated], starts)
    change = Change("merged", "", merged.times[places], "repeated times merged")
    if recording.extras or recording.comments:
        merged = carried(recording, merged, np.flatnonzero(is_first), np.cumsum(is_first) - 1)
    return with_changes(merged, [change], parts, broken)


def _means(values: Floats, starts: arrays.Integers) -> Floats:
    """Of each run of rows. A run whose samples agree keeps their exact value."""
    sizes = np.diff(starts, append=len(values))
    rows = np.where(is_present(values), np.arange(len(values))[:, None], len(values) - 1)
    first_seen = np.minimum(np.minimum.reduceat(rows, starts), (starts + sizes - 1)[:, None])
    first = np.take_along_axis(values, first_seen[..., None], 0)
    reference = np.repeat(first, sizes, axis=0)
    if values.shape[-1] == 4:
        lengths = quat.norm(reference) / quat.norm(values)
        values = values * (sign_toward("nan", values, reference) * lengths)[..., None]
    counts = np.maximum(np.add.reduceat(is_present(values), starts, dtype=np.int64), 1)
    means: Floats = (
        first + np.add.reduceat(np.nan_to_num(values - reference), starts) / counts[..., None]
    )
    return means


def align_signs(recording: Recording) -> Recording:
    """Put each quaternion in the same hemisphere as the one before.

    Args:
        recording: any.

    Returns:
        A recording of the same rotations.

    Examples:
        >>> from versors import Recording, motion, quat
        >>> flipped = Recording([0, 1], [[1, 0, 0, 0], [-1, 0, 0, 0]])
        >>> motion.align_signs(flipped).rotations[:, 0].tolist()
        [1.0, 1.0]
    """
    rotations, *positions = parts_of(checks.instance(recording, "recording", Recording))
    flips = np.zeros(rotations.shape[:2], bool)
    for k, own in enumerate(rotations.swapaxes(0, 1)):
        there = is_present(own)
        known = own if there.all() else own[there]
        flips[np.flatnonzero(there)[1:], k] = sign_toward("raise", known[1:], known[:-1]) < 0
    if not flips.any():
        return recording
    negated = np.logical_xor.accumulate(flips)[..., None]
    changes = changes_by_object(recording, "signs", flips, "sign flips undone")
    return with_changes(recording, changes, [np.where(negated, -rotations, rotations), *positions])
