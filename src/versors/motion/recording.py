"""Rotations or poses as they were recorded, faults and all."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import checks
from versors.arrays import Floats, Integers
from versors.errors import InvalidInputError
from versors.formulas.quaternion import SMALLEST_NORM
from versors.immutable import FrozenDict, Immutable, locked
from versors.tracks.track import Method, PoseTrack, RotationTrack

Mask = NDArray[np.bool_]

LEAST_STEP = 1e-12
"""Seconds. Times that are closer differ only by rounding."""

_WHOLESALE = ("smoothed", "resampled", "reduced", "unseen")


class Change(NamedTuple):
    """One thing that cleaning did or found, and the times of the samples that it concerns."""

    kind: str
    name: str  # of the object, or "" for the whole recording
    times: NDArray[Any]
    text: str

    def as_dict(self) -> dict[str, Any]:
        """What a step did to all samples alike is only counted."""
        times = self.times[:0] if self.kind in _WHOLESALE else self.times
        listed = (
            times.astype(str) if times.dtype.kind == "M" else checks.as_seconds(times, "", (...,))
        )
        return self._asdict() | {"count": len(self.times), "times": listed.tolist()}


class Comment(NamedTuple):
    """A line of text, and the index of the sample that comes after it."""

    row: int
    text: str


@runtime_checkable
class _StatesUnits(Protocol):
    def scaled(self, factor: float) -> object: ...


class Recording(Immutable):
    """Samples of one object, or of several at the same times, in any order and with gaps.

    Args:
        times: (samples,) seconds, or exact `datetime64` or `timedelta64`.
        rotations: (samples, 4) or (samples, objects, 4). NaN or all zeros mark a missing one.
        positions: (samples, 3) or (samples, objects, 3), with NaN for a missing one.
        names: one for each object.
        breaks: (samples,) or (samples, objects): true where a sample does not follow on from the
            one before.
        extras: other columns by name, (samples,) each, which stay with their samples.
        title: the lines of text above the samples.
        comments: the lines among them, as pairs of the next sample's index and the text.
        source: what a file format keeps so that it can write the same units.

    Attributes:
        changes: what the steps of `versors.motion` have done to it so far.
    """

    def __init__(
        self,
        times: ArrayLike,
        rotations: ArrayLike,
        positions: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        breaks: ArrayLike | None = None,
        extras: Mapping[str, ArrayLike] | None = None,
        title: Sequence[str] = (),
        comments: Iterable[tuple[int, str]] = (),
        source: object = None,
    ) -> None:
        self.times = _owned(_as_times(times))
        self.rotations = checks.as_floats(rotations, "rotations", (..., 4))
        count, leading = len(self.times), self.rotations.shape[:-1]
        if leading[:1] != (count,) or len(leading) > 2 or 0 in leading:
            raise InvalidInputError(
                f"rotations must have shape ({count}, 4) or ({count}, objects, 4), "
                f"got {self.rotations.shape}"
            )
        self.rotations = _with_whole_gaps(self.rotations, "rotations", SMALLEST_NORM)
        self.positions: Floats | None = None
        if positions is not None:
            given = checks.as_floats(positions, "positions", (*leading, 3))
            self.positions = _with_whole_gaps(given, "positions", 0.0)
        flags = locked(np.zeros(leading, bool)) if breaks is None else breaks
        self.breaks: Mask = _owned(checks.as_array(flags, "breaks", leading, "b", "true or false"))
        objects = leading[1] if len(leading) == 2 else 1
        unnamed = [f"object_{k}" for k in range(objects)] if len(leading) == 2 else [""]
        self.names = checks.instances(unnamed if names is None else names, "names", str)
        if len(self.names) != objects:
            raise InvalidInputError(f"expected {objects} names, got {len(self.names)}")
        self.extras: Mapping[str, NDArray[Any]] = FrozenDict(
            (str(k), _owned(checks.as_array(v, f"extras[{k!r}]", (count,), "fiubUT", "values")))
            for k, v in checks.mapping(extras, "extras").items()
        )
        self.title = checks.instances([title] if isinstance(title, str) else title, "title", str)
        self.comments = _as_comments(comments, count)
        self.source = source
        self.changes: tuple[Change, ...] = ()

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        what = "rotations" if self.positions is None else "poses"
        return f"<Recording of {len(self)} samples of {len(self.names)} {what}>"

    @property
    def seconds(self) -> Floats:
        """(samples,) the time since the first sample."""
        return checks.as_seconds(self.times - self.times[0], "times", (...,))

    def replace(self, **changes: Any) -> Recording:
        """A copy with other values for some arguments of the constructor, and no `changes`."""
        return self._replaced(changes)

    def only(self, which: str | int) -> Recording:
        """One object, by name or index."""
        known = self.names if isinstance(which, str) else range(len(self.names))
        if not isinstance(which, str | int | np.integer) or which not in known:
            raise InvalidInputError(f"there is no {which!r} among {checks.listed(self.names)}")
        k = self.names.index(which) if isinstance(which, str) else int(which)
        parts = [part[:, k] for part in self.parts()]
        return self.replace(
            rotations=parts[0],
            positions=None if self.positions is None else parts[1],
            names=self.names[k : k + 1],
            breaks=self.broken()[:, k],
        )

    def scaled(self, factor: float) -> Recording:
        """The same samples with every position times `factor`.

        A table written from it says metres if `factor` converts its unit to them, and else no unit.

        Raises:
            InvalidInputError: if `factor` is not above zero, or there are no positions.
        """
        factor, (rotations, *positions) = checks.positive(factor, "factor"), self.parts()
        require_positions(self, "scaling")
        if factor == 1:
            return self
        source = self.source
        return self.changed([], [rotations, positions[0] * factor]).taking(
            source=source.scaled(factor) if isinstance(source, _StatesUnits) else source,
            title=self.title and (*self.title, f"Positions were then multiplied by {factor:g}"),
        )

    def track(self, method: Method = "slerp") -> RotationTrack | PoseTrack:
        """A track through the complete samples. It holds still across breaks and missing ones."""
        rows = np.flatnonzero(np.all([seen(part).all(axis=1) for part in self.parts()], axis=0))
        if not len(rows):
            raise InvalidInputError("no sample is complete; take one object with `only`")
        times = self.times[rows]
        breaks = times[1:][(np.diff(rows) > 1) | self.broken()[rows[1:]].any(axis=1)]
        if self.positions is None:
            return RotationTrack(times, self.rotations[rows], method, breaks=breaks)
        return PoseTrack(times, self.positions[rows], self.rotations[rows], method, breaks=breaks)

    # The rest serves the cleaning steps, which treat one object as they do several.

    def parts(self) -> list[Floats]:
        """The rotations and any positions, as (samples, objects, 4 or 3)."""
        given = [self.rotations] + ([] if self.positions is None else [self.positions])
        return [part.reshape(len(self), len(self.names), -1) for part in given]

    def broken(self) -> Mask:
        return self.breaks.reshape(len(self), -1)

    def taking(self, **fields: Any) -> Recording:
        """`replace` with neither checks nor copies, for new arrays that nobody else holds."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        for name, value in fields.items():
            if name == "extras":
                value = FrozenDict((heading, locked(column)) for heading, column in value.items())
            vars(other)[name] = locked(value) if isinstance(value, np.ndarray) else value
        return other

    def changed(
        self,
        changes: Iterable[Change],
        parts: Sequence[Floats] | None = None,
        broken: Mask | None = None,
    ) -> Recording:
        leading = self.breaks.shape
        shaped = (part.reshape(*leading, -1) for part in parts or ())
        return self.taking(
            changes=(*self.changes, *(change for change in changes if len(change.times))),
            breaks=self.breaks if broken is None else broken.reshape(leading),
            **dict(zip(("rotations", "positions"), shaped, strict=False)),
        )

    def at_rows(self, rows: Integers, times: NDArray[Any] | None = None) -> Recording:
        """These samples. The row -1 makes an empty one, whose time is in `times`."""
        new = np.flatnonzero(rows < 0)

        def taken(values: NDArray[Any]) -> NDArray[Any]:
            if len(new) and values.dtype.kind in "iu":
                values = values.astype(str)
            chosen = values.take(rows, axis=0)
            if len(new):
                chosen[new] = {"f": np.nan, "b": False}.get(values.dtype.kind, "")
            return chosen

        return self.taking(
            times=self.times[rows] if times is None else times,
            rotations=taken(self.rotations),
            positions=None if self.positions is None else taken(self.positions),
            breaks=taken(self.breaks),
            extras={name: taken(column) for name, column in self.extras.items()},
            comments=self._comments_among(rows) if self.comments else (),
        )

    def _comments_among(self, rows: Integers) -> tuple[Comment, ...]:
        """Each goes with its sample, or else with the next that is kept."""
        order = np.argsort(rows, kind="stable")
        places = np.searchsorted(rows[order], [comment.row for comment in self.comments])
        moved = np.append(order, len(rows))[places].tolist()
        return _as_comments(zip(moved, (c.text for c in self.comments), strict=True), len(rows))

    def later(self, times: NDArray[Any], seconds: Floats) -> NDArray[Any]:
        """`times` of this recording's kind, moved on by `seconds`."""
        exact = self.times.dtype.kind in "mM"
        moved: NDArray[Any] = times + (
            np.rint(seconds * 1e9).astype("m8[ns]") if exact else seconds
        )
        return moved

    def for_each_object(self, kind: str, where: Mask, text: str) -> list[Change]:
        """A change for each object, at the samples `where` (samples, objects) holds."""
        return [
            Change(kind, self.names[k], self.times[where[:, k]], text)
            for k in np.flatnonzero(where.any(axis=0))
        ]


def seen(part: Floats) -> Mask:
    return ~np.isnan(part[..., 0])


def in_order(recording: Recording) -> Floats:
    """The seconds of a recording, for a step that needs them to rise."""
    times = checks.instance(recording, "recording", Recording).times
    what = "later than the one before: use `sort` and `merge_repeats` first"
    checks.require(np.append(True, times[1:] > times[:-1]), times, "times", what)
    seconds = recording.seconds
    apart = np.diff(seconds, prepend=-1) >= LEAST_STEP
    what = f"{LEAST_STEP:g} s or more after the one before, also when counted from the first"
    checks.require(apart, times, "times", what)
    return seconds


def require_positions(recording: Recording, argument: str) -> None:
    if recording.positions is None:
        raise InvalidInputError(f"{argument} has no effect, since there are only rotations")


def usual_step(seconds: Floats) -> float:
    """The time from one sample to the next, where none is lost."""
    steps = np.diff(seconds)
    if not len(steps):
        return 1.0
    middle = np.quantile(steps, 0.5, method="lower")
    return float(steps[steps < 1.5 * middle].mean() if middle > 0 else steps.max() or 1.0)


def _as_times(value: ArrayLike) -> NDArray[Any]:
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


def _with_whole_gaps(values: Floats, name: str, least_norm: float) -> Floats:
    """A row is either all there or all NaN."""
    with np.errstate(over="ignore", invalid="ignore"):
        squared = np.einsum("...i,...i", values, values)
    checks.require(~np.isinf(squared), values, name, "finite, or NaN for a gap")
    missing = ~(squared >= least_norm**2)
    if not np.isnan(values[missing]).all():
        return locked(np.where(missing[..., None], np.nan, values))
    return _owned(values)


def _owned(values: NDArray[Any]) -> NDArray[Any]:
    """Recordings are long, so one is copied only if somebody could still write to it."""
    owner = values if values.base is None else values.base
    is_safe = isinstance(owner, np.ndarray) and not owner.flags.writeable
    return locked(values if is_safe else values.copy())


def _as_comments(given: Iterable[tuple[int, str]], count: int) -> tuple[Comment, ...]:
    comments = []
    for pair in checks.instances(given, "comments", tuple):
        if len(pair) != 2 or checks.as_index(pair[0], "a comment's row") > count:
            raise InvalidInputError(f"a comment must be a row up to {count} and text, got {pair}")
        comments.append(Comment(int(pair[0]), checks.instance(pair[1], "a comment", str)))
    return tuple(sorted(comments, key=lambda comment: comment.row))
