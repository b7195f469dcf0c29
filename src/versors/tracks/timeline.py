"""A track's time axis: its keys, its breaks, and what happens outside them."""

from __future__ import annotations

import copy
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks
from versors.arrays import Floats
from versors.clock import Clock
from versors.engine.cpu import threads
from versors.engine.cpu.flow import DONE
from versors.errors import InvalidInputError
from versors.tracks.kernels.evaluation import SCRATCH_BYTES, sample_track
from versors.tracks.search import Knots, pack_timelines, start_times
from versors.tracks.segments import Curve

Outside = Literal["clamp", "loop", "extrapolate", "raise"]
"""What a track does outside its keys: hold the end, repeat, keep the end's rate, or raise."""

_RESULT_NS = 5.0


class Segments(NamedTuple):
    """A curve of `tracks.segments` and its rows: before, between and after the knots."""

    curve: Curve
    rows: Floats  # (knots + 1, objects, a multiple of 4)
    objects: tuple[int, ...]
    size: int


class Timeline:
    """Knots are the keys, and a copy of the following key at each break that is not on one.

    Attributes:
        keys: for each knot, its key.
        seconds: the length of each segment between knots.
        moving: for each of those, whether it moves. Across a break, and in steps, it holds.
    """

    def __init__(
        self, times: ArrayLike, breaks: ArrayLike | None, outside: Outside, steps: bool
    ) -> None:
        checks.one_of(outside, "outside", get_args(Outside))
        self.outside, self.clock = outside, Clock(times)
        ticks, given = self.clock.ticks, self.clock.times
        starts = start_times(given) if given.dtype == np.float32 else ticks

        after, at = self._locate_breaks(() if breaks is None else breaks)
        between = at < ticks[after]
        self.keys = np.insert(np.arange(len(ticks)), after[between], after[between])
        has_break = np.zeros(len(ticks), bool)
        has_break[after] = True
        self.moving: NDArray[np.bool_] = ~has_break[self.keys[1:]] & (not steps)
        self._ticks, starts = (np.insert(a, after[between], at[between]) for a in (ticks, starts))
        self.seconds: Floats = np.diff(self._ticks) * self.clock.seconds_per_tick
        self._prepare(np.maximum.accumulate(starts))

        limits: Any = np.finfo(float) if ticks.dtype.kind == "f" else np.iinfo(np.int64)
        latest = -start_times(-given[-1:])[0] if given.dtype == np.float32 else ticks[-1]
        self._range = np.array([starts[0], latest], ticks.dtype)
        self._allowed = self._range if outside == "raise" else np.array([limits.min, limits.max])

    def _locate_breaks(self, breaks: ArrayLike) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """For each segment with a break, the key that ends it and the time of its first break."""
        ticks, given = self.clock.ticks, self.clock.times
        at = self.clock.to_ticks(breaks, "breaks").ravel()
        checks.require(np.isfinite(at), at, "breaks", "finite")
        # A break that misses a key only by rounding means that key, not the segment after it.
        slack = 2 * np.finfo(given.dtype).eps * np.abs(ticks) if given.dtype.kind == "f" else 0
        at = np.sort(at)
        after = np.searchsorted(ticks + slack, at)
        inside = (after > 0) & (after < len(ticks)) & arrays.first_of_each(after)
        after, at = after[inside], at[inside]
        return after, np.where(at < (ticks - slack)[after], at, ticks[after])

    def _prepare(self, starts: NDArray[Any]) -> None:
        starts = starts.copy()
        # The last key belongs to the last segment, which gives its rates.
        if self.moving[-1:].any():
            last = self._ticks[-1]
            starts[-1] = np.nextafter(last, np.inf) if last.dtype.kind == "f" else last + 1
        lengths = np.diff(self._ticks).astype(np.float64)
        rates = 1 / np.maximum(np.append(lengths, lengths[-1] if len(lengths) else 1), 1e-300)
        self._timelines = pack_timelines([Knots(starts, self._ticks, rates)])

    def in_seconds(self) -> Timeline:
        """The same knots, sampled by float64 seconds from the first."""
        other = copy.copy(self)
        other.clock = Clock((self._ticks - self._ticks[0]) * self.clock.seconds_per_tick)
        other.outside, other._ticks = "clamp", other.clock.ticks
        other._allowed = np.array([-np.inf, np.inf])
        other._prepare(other._ticks)
        return other

    def sample(
        self, segments: Segments, time: ArrayLike, order: int = 0, frame: str = "local"
    ) -> Floats:
        checks.one_of(frame, "frame", arrays.FRAMES)
        ticks = self.clock.to_ticks(time, "t")
        if self.outside == "loop" and len(self._ticks) > 1:
            ticks = self._wrap(ticks)
        rows, size = segments.rows, 3 if order else segments.size
        out = checks.output(None, "", (*ticks.shape, *segments.objects, size), rows.dtype)
        kernel = sample_track(
            (rows.dtype, ticks.dtype),
            row_size=rows.shape[2],
            curve=segments.curve,
            order=order,
            frame=frame,
        )
        arguments = (
            *self._timelines,
            self._allowed,
            ticks.ravel(),
            1 / self.clock.seconds_per_tick,
            rows,
            out.ravel(),
        )
        status = threads.run(kernel, out.size // size, _RESULT_NS, SCRATCH_BYTES, arguments)
        if status != DONE:
            index, given = np.unravel_index(status, ticks.shape), self.clock.times
            expected = f"from {given[0]} to {given[-1]}" if self.outside == "raise" else "finite"
            found = np.asarray(time)[index]
            raise InvalidInputError(f"{checks.place('t', index)} must be {expected}, got {found}")
        return out

    def _wrap(self, ticks: NDArray[Any]) -> NDArray[Any]:
        first, last = self._ticks[0], self._ticks[-1]
        outside = (ticks < self._range[0]) | (ticks > self._range[1])
        if not outside.any():
            return ticks
        with np.errstate(invalid="ignore"):  # the kernel reports what is not finite
            return np.where(outside, first + (ticks - first) % (last - first), ticks)
