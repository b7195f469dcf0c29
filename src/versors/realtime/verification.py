"""A report on any implementation of slerp, from arcs whose every point is known."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from versors import checks, quat
from versors.arrays import Floats

Slerp: TypeAlias = Callable[[Floats, Floats, float], ArrayLike]
"""An implementation to verify: `slerp(q0, q1, t)` on single quaternions (w, x, y, z)."""

_SHARES = np.linspace(0, 1, 17)
_IDENTITY = np.array([1.0, 0, 0, 0])
_START = np.array([0.5, 0.1, -0.5, 0.7])
_AXIS = np.array([2, -3, 6]) / 7


@dataclass(frozen=True)
class SlerpCase:
    """One trial. Angles are in radians, and what could not be measured is NaN.

    Attributes:
        name: what was tried, such as "90 degrees".
        passed: whether every norm and angle was within the tolerance.
        norm_error: the furthest that a result's norm is from 1.
        end_error: the larger of the errors at the two ends.
        path_error: the largest error at any point.
        midpoint_angle: how far it has turned half way.
        expected_midpoint: how far it should have.
        unevenness: the most that a step's angle differs from the mean, as a share of the mean.
        sign_corrections: calls that had ends of opposite sign, and still went the short way.
        note: what it raised, or what it did with bad input.

    Examples:
        >>> from versors import quat, realtime
        >>> cases = {case.name: case for case in realtime.verify_slerp(quat.nlerp).cases}
        >>> cases["90 degrees"].passed, round(cases["90 degrees"].path_error, 3)
        (False, 0.016)
    """

    name: str
    passed: bool
    norm_error: float = math.nan
    end_error: float = math.nan
    path_error: float = math.nan
    midpoint_angle: float = math.nan
    expected_midpoint: float = math.nan
    unevenness: float = math.nan
    sign_corrections: int = 0
    note: str = ""


@dataclass(frozen=True)
class SlerpReport:
    """What `verify_slerp` returns. Printing it gives a table.

    Attributes:
        cases: one for each trial.

    Examples:
        >>> from versors import quat, realtime
        >>> report = realtime.verify_slerp(quat.slerp)
        >>> report.passed, report.failures
        (True, ())
    """

    cases: tuple[SlerpCase, ...]

    @property
    def failures(self) -> tuple[str, ...]:
        """The names of the trials that failed."""
        return tuple(case.name for case in self.cases if not case.passed)

    @property
    def passed(self) -> bool:
        """Whether every trial passed."""
        return not self.failures

    def __str__(self) -> str:
        titles = "norm", "ends", "path", "midpoint", "expected", "uneven", "signs"
        lines = [f"{'case':<34}" + "".join(f"{title:>11}" for title in titles)]
        for case in self.cases:
            name, passed, *figures, note = vars(case).values()
            cells = "".join(f"{'-' if math.isnan(x) else format(x, '.4g'):>11}" for x in figures)
            lines.append(f"{name:<28}{'ok' if passed else 'FAILED':<6}{cells}  {note}".rstrip())
        return "\n".join(lines)


def verify_slerp(slerp: Slerp, *, tolerance: float = 1e-5) -> SlerpReport:
    """Try an implementation of slerp on the inputs that implementations get wrong.

    Args:
        slerp: called as `slerp(q0, q1, t)` with two float64 arrays (w, x, y, z) and a float from
            0 to 1. It returns four numbers in that order.
        tolerance: for norms, and for angles in radians; the default suits float32. Repeated steps
            get the root of their count times as much.

    Returns:
        Each trial's errors. What `slerp` raises is recorded there too.

    Examples:
        >>> from versors import quat, realtime
        >>> realtime.verify_slerp(quat.slerp).passed
        True
        >>> "90 degrees" in realtime.verify_slerp(quat.nlerp).failures
        True
    """
    checks.function(slerp, "slerp")
    limit = checks.positive(tolerance, "tolerance")
    with np.errstate(all="ignore"):
        return SlerpReport(tuple(_cases(slerp, limit)))


def _cases(slerp: Slerp, tolerance: float) -> Iterator[SlerpCase]:
    trials: list[tuple[str, Callable[..., SlerpCase], tuple[Any, ...]]] = [
        ("identity", _arc, (_IDENTITY, 0.0, 1)),
        ("equal ends", _arc, (_START, 0.0, 1)),
        ("opposite signs", _arc, (_START, 0.0, -1)),
        ("opposite signs, 60 degrees", _arc, (_START, math.radians(60), -1)),
        *((f"{angle:g} radians", _arc, (_START, angle, 1)) for angle in (1e-9, 1e-4, 0.03)),
        *(
            (f"{degrees:g} degrees", _arc, (_START, math.radians(degrees), 1))
            for degrees in (90, 179.99, 180.01)
        ),
        *((f"1 degree, {count} times", _repeated, (count,)) for count in (90, 360)),
    ]
    for name, trial, arguments in trials:
        try:
            yield trial(name, slerp, tolerance, *arguments)
        except _CallFailed as failure:
            yield SlerpCase(name, False, note=str(failure))
    yield _bad_input("NaN", slerp, tolerance, np.full(4, math.nan))
    yield _bad_input("zero", slerp, tolerance, np.zeros(4))


class _CallFailed(Exception):
    pass


def _call(slerp: Slerp, q0: Floats, q1: Floats, t: float) -> Floats:
    try:
        result = slerp(q0.copy(), q1.copy(), float(t))
    except Exception as error:  # whatever it raises is a finding
        raise _CallFailed(f"raises {type(error).__name__}") from error
    return checks.as_floats(result, "the result of slerp", (4,)).astype(np.float64)


def _turned(q: Floats, angle: ArrayLike) -> Floats:
    half = np.asarray(angle)[..., None] / 2
    return quat.multiply(q, np.concatenate([np.cos(half), np.sin(half) * _AXIS], axis=-1))


def _arc(
    name: str, slerp: Slerp, tolerance: float, start: Floats, angle: float, sign: int
) -> SlerpCase:
    end = sign * _turned(start, angle)
    path = np.array([_call(slerp, start, end, t) for t in _SHARES])
    short = math.remainder(angle, 2 * math.pi)
    return _measured(name, path, start, short * _SHARES, tolerance, bool(start @ end < 0))


def _repeated(name: str, slerp: Slerp, tolerance: float, count: int) -> SlerpCase:
    """Each result is the next start, so that errors build up as they do in a game."""
    path = [_IDENTITY]
    for _ in range(count):
        path.append(_call(slerp, path[-1], _turned(path[-1], math.radians(2)), 0.5))
    angles = np.radians(np.arange(count + 1))
    return _measured(name, np.array(path), _IDENTITY, angles, tolerance * count**0.5, False)


def _measured(
    name: str, path: Floats, start: Floats, angles: Floats, tolerance: float, opposed: bool
) -> SlerpCase:
    errors = quat.angle_between(path, _turned(start, angles), on_invalid="nan")
    steps = quat.angle_between(path[1:], path[:-1], on_invalid="nan")
    norm_error, middle = float(np.abs(quat.norm(path) - 1).max()), len(path) // 2
    return SlerpCase(
        name,
        bool(norm_error <= tolerance and errors.max() <= tolerance),
        norm_error,
        float(errors[[0, -1]].max()),
        float(errors.max()),
        float(quat.angle_between(start, path[middle], on_invalid="nan")),
        float(abs(angles[middle])),
        float(np.abs(steps / steps.mean() - 1).max()) if angles[-1] else math.nan,
        len(path) if opposed and (errors < math.pi / 2).all() else 0,
        "" if np.isfinite(errors).all() else "gives NaN or zero",
    )


def _bad_input(name: str, slerp: Slerp, tolerance: float, bad: Floats) -> SlerpCase:
    """An error, NaN or a unit quaternion are all policies. Any other result shrinks a model."""
    notes, passed = [], True
    for q0, q1 in ((bad, _START), (_START, bad)):
        try:
            norm = float(quat.norm(_call(slerp, q0, q1, 0.5)))
        except _CallFailed as failure:
            notes.append(str(failure))
            continue
        notes.append("gives NaN" if math.isnan(norm) else f"gives norm {norm:.4g}")
        passed &= math.isnan(norm) or abs(norm - 1) <= tolerance
    return SlerpCase(name, passed, note="; ".join(dict.fromkeys(notes)))
