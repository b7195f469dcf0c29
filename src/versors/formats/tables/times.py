"""A table's times, to the last digit."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors import arrays
from versors.arrays import Floats, Integers
from versors.errors import FileError
from versors.formats.decimals import DIGITS, EXPONENT
from versors.formats.tables.columns import TIME_UNITS, Column
from versors.formats.text import SPACES, Block, number_rows, split, to_number

_ISO = re.compile(
    r"((?:1[7-9]|2[01])\d\d-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?))?"
    r" ?(Z|UTC|([-+])(\d\d):?(\d\d)?)?",
    re.IGNORECASE | re.ASCII,
)
_POWERS = 10 ** np.arange(19, dtype=np.int64)
_NOT_A_TIME = np.iinfo(np.int64).min
LATEST_SECOND = 1e11  # in the year 5138
_LONGEST_STEP = 4.0  # from here on, steps are as likely to be milliseconds
_MANY_ROWS = 100  # so many whole numbers are likelier milliseconds or frames, unless since 1970
_SINCE_1970 = 1e9, 4e9
_WHOLE_SECONDS = re.compile(r"sec(ond)?s?$", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"^(min(ute)?|h(ou)?r?|d(ay)?|frame|sample|tick)s?$|^(?!1 ?\w+$)[\d.]")


class TimeColumn:
    """Collects a table's times. Attributes: `columns`, then `unit` and `zoned` once it has."""

    def __init__(self, columns: Sequence[Column], unit: str | None, rate: float | None) -> None:
        self._rate = rate
        ranked = sorted(columns, key=lambda column: column.part)
        stamps, fractions, frames = (
            [column for column in ranked if column.kind == kind][:1]
            for kind in ("time", "nanoseconds", "frame")
        )
        fractions *= bool(stamps) and not _has_other_seconds(columns, stamps[0])
        self._counts_frames = not stamps
        self.columns = stamps + fractions if stamps else frames
        if not stamps and rate is None:
            raise FileError(
                "has no column of times; give --rate, or name one with --column time=NAME"
            )
        if stamps and rate is not None:
            raise FileError(
                f"--rate has no effect, since the column {stamps[0].heading!r} holds the times; "
                f"to set it aside, add --column other={stamps[0].heading}"
            )
        if unit and not stamps:
            raise FileError("--time-unit has no effect, since there is no column of times")
        self._is_hinted = unit is not None
        own = _own_unit(stamps[0], columns) if stamps and not unit else None
        self._stated = unit or own or ("s" if fractions or not stamps else None)
        self.unit, self.zoned = self._stated or "s", False
        self._floats: list[Floats] = []
        self._exact: list[Integers | None] = []
        self._dates: bool | None = None
        self._has_clock = False
        self._floats_suffice, self._rows = self.unit == "s" and not fractions, 0

    def read(self, block: Block) -> None:
        if not self.columns:
            first, self._rows = self._rows, self._rows + len(block.firsts)
            return self._floats.append(np.arange(first, self._rows, dtype=np.float64))
        cells = block.firsts + self.columns[0].place
        if self._dates is None and np.isnan(block.values[cells]).all():
            self._dates = any(map(_ISO.fullmatch, block.texts(cells))) or None
        if self._dates:
            return self._exact.append(self._read_dates(block, cells))
        try:
            values = block.numbers(block.cells(c.place for c in self.columns))
        except FileError as error:
            raise FileError(f"{error} (times are numbers, or ISO dates)") from None
        if not np.isnan(values).all():
            self._dates = False
        floats, exact = values[:, 0], _nanoseconds(block, cells, TIME_UNITS[self.unit])
        if len(self.columns) == 2:
            for cell in cells[(floats % 1 > 0) & (values[:, 1] > 0)][:1]:
                raise block.error(cell, f"whole seconds, to go with {self.columns[1].heading!r}")
        if len(self.columns) == 2 and exact is not None:
            floats = floats + values[:, 1] / 1e9
            exact += np.nan_to_num(values[:, 1]).clip(0, 1e9).astype(np.int64)
        if exact is not None:
            exact[np.isnan(floats)] = _NOT_A_TIME
            if self._floats_suffice and np.abs(block.details[cells, DIGITS]).max() >= 10**15:
                known = ~np.isnan(floats)
                self._floats_suffice = np.array_equal(nanoseconds(floats[known]), exact[known])
        self._floats.append(floats.copy())
        return self._exact.append(exact)

    def finish(self) -> NDArray[Any]:
        """float64 seconds if they hold every digit, and else exact times. A gap is NaN or NaT."""
        exact = [part for part in self._exact if part is not None]
        if self._dates and self._is_hinted:
            raise FileError("--time-unit has no effect, since the times are dates")
        if self._dates:
            ticks: Integers = np.concatenate(exact)  # blocks before the first date had no times
            if not self._has_clock and not arrays.first_of_each(ticks).all():
                raise _not_times(self.columns[0], "holds days, and no time of day")
            return ticks.view("M8[ns]")
        floats = np.concatenate([np.zeros(0), *self._floats])
        if self._rate and self._counts_frames:
            return floats / self._rate
        if not self._stated:
            self._require_seconds(floats[~np.isnan(floats)])
        if self._floats_suffice or len(exact) < len(self._exact):
            return floats / float(10 ** (9 - TIME_UNITS[self.unit]))
        return np.concatenate(exact).view("m8[ns]")

    def _require_seconds(self, values: Floats) -> None:
        if len(values) > 2 and not np.ptp(values):
            raise _not_times(self.columns[0], "never changes")
        steps, latest = np.diff(np.sort(values[:1000])), np.abs(values).max(initial=0)
        step = np.median(steps[steps > 0]) if steps.any() else 0
        counts = len(values) >= _MANY_ROWS and not (values[:1000] % 1).any()
        counts &= not _SINCE_1970[0] < latest < _SINCE_1970[1]
        if latest > LATEST_SECOND or step >= _LONGEST_STEP or counts:
            raise FileError(
                f"the column {self.columns[0].heading!r} states no unit, and its values do not "
                "look like seconds; give --time-unit s, ms, us or ns"
            )

    def _read_dates(self, block: Block, cells: Integers) -> Integers:
        expected = "an ISO date such as 2024-03-01T10:00:00.25, from the years 1700 to 2199"
        stamps, minutes = [], []
        for cell, text in zip(cells.tolist(), block.texts(cells), strict=True):
            if match := _ISO.fullmatch(text):
                day, clock, zone, sign, hours, rest = match.groups("0")
                self.zoned |= zone != "0"
                self._has_clock |= clock != "0"
                stamps.append(day if clock == "0" else f"{day}T{clock.replace(',', '.')}")
                minutes.append((int(hours) * 60 + int(rest)) * (-1 if sign == "-" else 1))
            elif (gap := to_number(text)) is not None and np.isnan(gap):
                stamps.append("NaT")
                minutes.append(0)
            else:
                raise block.error(cell, expected)
        try:
            return (
                np.array(stamps, "M8[ns]").view(np.int64) - np.array(minutes, np.int64) * 60 * 10**9
            )
        except ValueError:
            raise block.error(cells[_first_impossible(stamps)], expected) from None


def _not_times(column: Column, cause: str) -> FileError:
    return FileError(
        f"the column {column.heading!r} {cause}; name the times with --column time=NAME, "
        "or a count of frames with --column frame=NAME and --rate"
    )


def _has_other_seconds(columns: Sequence[Column], stamp: Column) -> bool:
    """A ROS export has the time of recording beside its message's seconds and nanoseconds."""
    whole = [c for c in columns if c.kind != "nanoseconds" and _WHOLE_SECONDS.search(c.heading)]
    return bool(whole) and stamp not in whole


def _own_unit(stamp: Column, columns: Sequence[Column]) -> str | None:
    if _OTHER_UNIT.search(stamp.remark):
        raise _not_times(stamp, "is not in s, ms, us or ns")
    has_minutes = any(re.fullmatch("min(ute)?s?", c.heading, re.IGNORECASE) for c in columns)
    if has_minutes and _WHOLE_SECONDS.fullmatch(stamp.heading):
        raise _not_times(stamp, "starts again each minute")
    return stamp.unit(tuple(TIME_UNITS))


def _first_impossible(stamps: Sequence[str]) -> int:
    for index, stamp in enumerate(stamps):
        try:
            np.datetime64(stamp)
        except ValueError:
            return index
    return 0


def _nanoseconds(block: Block, cells: Integers, power: int) -> Integers | None:
    """From the digits of the cells. None if one is too large, or finer than a nanosecond."""
    digits, shift = block.details[cells, DIGITS], block.details[cells, EXPONENT] + power
    shift[digits == 0] = 0
    if (
        np.abs(shift).max(initial=0) > 18
        or (np.abs(digits) > (9 * 10**18 // _POWERS).take(shift, mode="clip")).any()
    ):
        return None
    odd = cells[(digits == 0) & (block.details[cells, EXPONENT] > 10**6)]
    if np.nan_to_num(block.numbers(odd)).any():  # a number, but not in plain digits
        return None
    whole: Integers = digits * _POWERS.take(shift, mode="clip")
    if shift.min(initial=0) >= 0:
        return whole
    whole, rest = np.divmod(whole, _POWERS.take(-shift, mode="clip"))
    return None if rest.any() else whole


def nanoseconds(times: NDArray[Any]) -> Integers:
    """A float stands for the decimal that it prints as, so 0.1 s is exactly 100,000,000 ns."""
    if times.dtype.kind in "mM":
        return times.view(np.int64)
    block = split(number_rows(times[None], SPACES)[0], SPACES)
    exact = _nanoseconds(block, np.arange(len(times)), 9)
    if exact is None and np.abs(times).max() > 9e9:
        raise FileError(f"a time of {np.abs(times).max():g} s is too large to write in nanoseconds")
    return np.rint(times * 1e9).astype(np.int64) if exact is None else exact


def time_texts(times: NDArray[Any], unit: str, zoned: bool = False) -> list[str]:
    """In a key of `TIME_UNITS`, or as "iso" dates."""
    if unit == "iso":
        texts = np.strings.rstrip(np.strings.rstrip(np.datetime_as_string(times), "0"), ".")
        return [text + "Z" * zoned for text in texts.tolist()]
    if times.dtype.kind == "f" and unit == "s":
        return number_rows(times[:, None], SPACES)
    ticks, power = nanoseconds(times), TIME_UNITS[unit]
    if not (ticks % 10**power).any():
        return number_rows(ticks[:, None] // 10**power, SPACES)
    return [
        f"{'-' * (tick < 0)}{abs(tick) // 10**power}.{abs(tick) % 10**power:0{power}}".rstrip(
            "0"
        ).rstrip(".")
        for tick in ticks.tolist()
    ]
