"""A recording's fields, checked and in their stored form."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import checks
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.immutable import locked
from versors.motion.blocks import spans


class Comment(NamedTuple):
    """A line of text among a recording's samples.

    Attributes:
        row: the index of the sample that comes after it.
        text: the line.

    Examples:
        >>> from versors import Recording, quat
        >>> Recording([0, 1], quat.identity(2), comments=[(1, "slipped")]).comments
        (Comment(row=1, text='slipped'),)
    """

    row: int
    text: str


def as_times(value: ArrayLike) -> NDArray[Any]:
    times = checks.as_array(value, "times", ("samples",), "fiumM", "seconds or exact times")
    if not len(times):
        raise InvalidInputError("times must hold at least one sample, got none")
    if times.dtype.kind in "mM":
        exact = times.astype(f"{times.dtype.kind}8[ns]", copy=False)
        checks.require(exact.astype(times.dtype) == times, times, "times", "whole nanoseconds")
        span = int(exact.view(np.int64).max()) - int(exact.view(np.int64).min())
        if span >= 2**62:
            raise InvalidInputError("times must lie within 146 years of one another")
        return exact
    seconds = times.astype(np.float64, copy=False)
    checks.require(np.abs(seconds) < 1e100, times, "times", "finite")
    return seconds


def with_whole_gaps(values: Floats, name: str, least_norm: float) -> Floats:
    """A row is either all there or all NaN."""
    missing, finite = np.empty((2, *values.shape[:-1]), bool)
    for rows in spans(len(values), values[0, ..., 0].size):
        with np.errstate(over="ignore", invalid="ignore"):
            squared = np.einsum("...i,...i", values[rows], values[rows])
        missing[rows], finite[rows] = ~(squared >= least_norm**2), ~np.isinf(squared)
    checks.require(finite, values, name, "finite, or NaN for a gap")
    if not np.isnan(values[missing]).all():
        return locked(np.where(missing[..., None], np.nan, values))
    return owned(values)


def owned(values: NDArray[Any]) -> NDArray[Any]:
    """Recordings are long, so one is copied only if somebody could still write to it."""
    owner = values if values.base is None else values.base
    is_safe = isinstance(owner, np.ndarray) and not owner.flags.writeable
    return locked(values if is_safe else values.copy())


def as_comments(given: Iterable[tuple[int, str]], count: int) -> tuple[Comment, ...]:
    comments = []
    for pair in checks.instances(given, "comments", tuple):
        if len(pair) != 2 or checks.as_index(pair[0], "a comment's row") > count:
            raise InvalidInputError(f"a comment must be a row up to {count} and text, got {pair}")
        comments.append(Comment(int(pair[0]), checks.instance(pair[1], "a comment", str)))
    return tuple(sorted(comments, key=lambda comment: comment.row))
