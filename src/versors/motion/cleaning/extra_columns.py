"""What becomes of a recording's other columns and comments when its rows change.

Its values say what a column holds:

    events        isolated cells among empty ones, or among zeros
    states        values that last, such as a trial's name or a button that is held
    measurements  numbers with fractions, which change from row to row
    labels        anything else that changes from row to row, such as a counter
"""

from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.motion.cleaning.segments import runs
from versors.motion.fields import Comment
from versors.motion.recording import Mask, Recording, breaks_of, with_fields

_TEXT = np.dtypes.StringDType()
_EMPTY = np.array(["", "-", "nan", "NaN", "NA", "N/A", "n/a", "null", "None"], _TEXT)
_LONGEST_EVENT = 3  # rows, on average
_STEADY = 0.05  # the share of rows on which a state with fractions may change
_WRAP = 10  # usual steps


class _Column(NamedTuple):
    cells: NDArray[Any]
    kind: Literal["events", "states", "measurements", "labels"]
    fractions: Floats | None  # its numbers, unless they are all written as whole ones
    filled: Mask  # neither empty nor, among events, zero
    changes: Mask


def _understood(cells: NDArray[Any]) -> _Column:
    numbers, is_text = None, cells.dtype.kind in "UT"
    if is_text:
        cells = cells.astype(_TEXT, copy=False)
        filled = ~np.isin(cells, _EMPTY)
        with suppress(ValueError):
            plain = np.strings.replace(np.where(filled, cells, "nan"), ",", ".")
            numbers = plain.astype(np.float64)
        is_whole = numbers is None or not (np.strings.find(plain, ".") >= 0).any()
    else:
        numbers = cells.astype(np.float64)
        filled, is_whole = ~np.isnan(numbers), cells.dtype.kind != "f"
    changes = np.append(False, (cells[1:] != cells[:-1]) & (filled[1:] | filled[:-1]))
    is_sparse = filled.mean() <= 0.5 if numbers is not None else not filled.all()
    if numbers is not None and not is_sparse and (numbers == 0).sum() >= filled.sum() / 2:
        filled, is_sparse = filled & (numbers != 0), True
    fractions = None if is_whole else numbers
    if is_sparse and filled.sum() <= _LONGEST_EVENT * len(runs(filled)[0]):
        return _Column(cells, "events", fractions, filled, changes)
    # Rows that were lost and restored are empty, which is no change of what is measured.
    known = cells[filled]
    share = (known[1:] != known[:-1]).sum() / max(len(known), 1)
    if fractions is not None and share > _STEADY:
        return _Column(cells, "measurements", fractions, filled, changes)
    is_state = share <= 0.5 or filled.mean() <= 0.5
    return _Column(cells, "states" if is_state else "labels", fractions, filled, changes)


def marked(recording: Recording) -> Mask:
    """(samples,) those with an event or a comment, and those on both sides of a change of state."""
    marks = np.zeros(len(recording) + 1, bool)
    marks[[comment.row for comment in recording.comments]] = True
    marks = marks[:-1]
    for column in map(_understood, recording.extras.values()):
        if column.kind == "events":
            marks |= column.filled
        elif column.kind == "states":
            marks |= column.changes | np.append(column.changes[1:], False)
    return marks


def carried(old: Recording, new: Recording, sources: Integers, targets: Integers) -> Recording:
    """`new` with the extras and comments of `old`.

    Args:
        sources: for each new row, the old one that it stands for.
        targets: for each old row, the new one that gets its events. They do not fall.
    """
    extras = {k: _carried(_understood(v), sources, targets) for k, v in old.extras.items()}
    return with_fields(new, extras=extras, comments=_comments(old, np.append(targets, len(new))))


def resampled(old: Recording, new: Recording, seconds: Floats, at: Floats) -> Recording:
    """`carried`, from rows at `seconds` to rows `at` others, with measurements interpolated."""
    broken = np.asarray(breaks_of(old).all(axis=1))
    starts = np.append(0, seconds[broken])
    sources, targets = _nearest(seconds, at, starts), _nearest(at, seconds, starts)
    extras = {}
    for name, cells in old.extras.items():
        column = _understood(cells)
        extras[name] = _carried(column, sources, targets)
        if column.kind == "measurements" and column.fractions is not None and len(old) > 1:
            values = _interpolated(column.fractions, seconds, at, broken)
            _put(extras[name], np.flatnonzero(np.isfinite(values)), values[np.isfinite(values)])
    return with_fields(new, extras=extras, comments=_comments(old, np.append(targets, len(new))))


def _comments(old: Recording, targets: Integers) -> tuple[Comment, ...]:
    return tuple(Comment(int(targets[row]), text) for row, text in old.comments)


def _nearest(among: Floats, times: Floats, starts: Floats) -> Integers:
    """For each time, the nearest of `among`: on its own side of the `starts` of takes, if any."""
    after = np.searchsorted(among, times).clip(max=len(among) - 1)
    near = np.stack([np.maximum(after - 1, 0), after])
    takes = [np.searchsorted(starts, t + 1e-9, "right") for t in (among[near], times)]
    apart, elsewhere = np.abs(among[near] - times), takes[0] != takes[1]
    later = np.where(elsewhere[0] == elsewhere[1], apart[1] < apart[0], elsewhere[0])
    return np.asarray(np.where(later, near[1], near[0]))


def _interpolated(values: Floats, seconds: Floats, at: Floats, broken: Mask) -> Floats:
    """NaN where a sample is at hand already, and across a break or the wrap of an angle."""
    before = (np.searchsorted(seconds, at, "right") - 1).clip(0, len(seconds) - 2)
    share = (at - seconds[before]) / np.diff(seconds)[before]
    with np.errstate(invalid="ignore", over="ignore"):
        steps, known = np.diff(values), values[np.isfinite(values)]
        usual = np.median(np.abs(np.diff(known))) if len(known) > 1 else 0.0
        extent = np.ptp(known) if len(known) else 0.0
        wraps = np.abs(steps) > max(_WRAP * usual, 0.75 * extent)
        between = ~(broken[1:] | wraps)[before] & (share > 1e-3) & (share < 1 - 1e-3)
        return np.where(between, values[before] + share * steps[before], np.nan)


def _put(cells: NDArray[Any], rows: Integers, values: Floats) -> None:
    cells[rows] = [f"{value:.15g}" for value in values] if cells.dtype.kind == "T" else values


def _carried(column: _Column, sources: Integers, targets: Integers) -> NDArray[Any]:
    cells, result = column.cells, column.cells[sources]
    if column.kind == "events":
        quiet = cells[~column.filled]
        result[column.filled[sources]] = quiet[0] if len(quiet) else ""
        rows = np.flatnonzero(column.filled)
    elif column.kind == "states":  # one that is over before the next new row
        run = np.cumsum(column.changes)
        rows = np.flatnonzero(np.append(True, column.changes[1:]) & ~np.isin(run, run[sources]))
        rows = rows[column.filled[rows]]
    else:
        return result
    places, firsts, counts = np.unique(targets[rows], return_index=True, return_counts=True)
    result[places] = cells[rows[firsts]]
    for place, first, count in zip(*(a[counts > 1] for a in (places, firsts, counts)), strict=True):
        own = rows[first : first + count]
        if column.fractions is not None and (column.fractions[own] % 1).any():
            _put(result, np.array([place]), column.fractions[own].mean(keepdims=True))
        elif len(distinct := dict.fromkeys(map(str, cells[own].tolist()))) > 1:
            result = result.astype(_TEXT, copy=False)
            result[place] = "; ".join(distinct)
    return result
