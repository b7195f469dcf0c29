"""Times in seconds, or exactly as `datetime64` or `timedelta64`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.immutable import Immutable

_NAMES = {"M": "datetime64", "m": "seconds or timedelta64", "f": "seconds or timedelta64"}
_LONGEST = 2**62  # nanoseconds, so that no difference of two times overflows


class Clock(Immutable):
    """Rising key times, as ticks: float64 seconds, or int64 nanoseconds if they are exact."""

    def __init__(self, times: ArrayLike) -> None:
        given = checks.as_array(
            times, "times", ("keys",), "fiumM", "seconds, datetime64 or timedelta64"
        )
        if not len(given):
            raise InvalidInputError("times must hold at least one key, got none")
        self.times = arrays.frozen(given)
        self._kind = given.dtype.kind if given.dtype.kind in "mM" else "f"
        self.seconds_per_tick = 1.0 if self._kind == "f" else 1e-9
        self._origin = 0 if self._kind == "f" else int(self._nanoseconds(given[:1], "times")[0])
        self.ticks = self.to_ticks(self.times, "times")
        _require_rising(self.ticks, given)

    def steps(self) -> Floats:
        """The seconds from each key to the next."""
        return np.diff(self.ticks) * self.seconds_per_tick

    def to_ticks(self, value: ArrayLike, name: str) -> NDArray[Any]:
        """Other times on the same axis. Exact ones are counted from the first key."""
        given = checks.as_array(
            value,
            name,
            (...,),
            "M" if self._kind == "M" else "fium",
            _NAMES[self._kind] + ", as the key times do",
        )
        if self._kind == "f":
            return checks.as_seconds(given, name, (...,)).astype(np.float64, copy=False)
        if not given.size:
            return np.zeros(given.shape, np.int64)
        nanoseconds = self._nanoseconds(given, name)
        if (
            int(nanoseconds.min()) < self._origin - _LONGEST
            or int(nanoseconds.max()) > self._origin + _LONGEST
        ):
            near = np.abs(nanoseconds.astype(np.float64) - self._origin) < 0.99 * _LONGEST
            checks.require(near, given, name, "within 146 years of the first key")
        return np.asarray(nanoseconds - self._origin)

    def _nanoseconds(self, given: NDArray[Any], name: str) -> NDArray[np.int64]:
        what = "a time that whole nanoseconds can hold"
        if given.dtype.kind not in "mM":
            checks.require(np.abs(given) < _LONGEST * 1e-9, given, name, what)
            fraction, whole = np.modf(given.astype(np.float64))
            return np.asarray(
                whole.astype(np.int64) * 10**9 + np.rint(fraction * 1e9).astype(np.int64)
            )
        try:
            exact = given.astype(f"{given.dtype.kind}8[ns]", casting="same_kind", copy=False)
        except (TypeError, OverflowError) as error:
            raise InvalidInputError(f"{name} must be {what}: {error}") from None
        checks.require(exact.astype(given.dtype, copy=False) == given, given, name, what)
        return exact.view(np.int64)


def steps_between(times: NDArray[Any]) -> Floats:
    """`Clock(times).steps()`, without the cost of a clock where they are float64 seconds."""
    if times.dtype is not arrays.FLOAT64 or times.ndim != 1 or not len(times):
        return Clock(times).steps()
    _require_rising(times, times)
    return times[1:] - times[:-1]  # type: ignore[no-any-return]


def _require_rising(ticks: NDArray[Any], given: NDArray[Any]) -> None:
    usable = np.isfinite(ticks)
    usable[1:] &= ticks[1:] > ticks[:-1]
    checks.require(usable, given, "times", "finite, and later than the key before")
