"""From a table to the readings of an inertial sensor."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import arrays
from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.files import warn
from versors.formats.tables.columns import Column, pick
from versors.formats.tables.options import Style, TableOptions
from versors.formats.tables.reader import read_rows
from versors.formats.tables.sheet import Sheet
from versors.formats.tables.times import TimeColumn
from versors.formats.text import open_text

_UNITS = {
    "gyr": {"deg/s": r"(deg(rees?)?|°)[/_ ]?s.*|dps|deg", "rad/s": r"rad(ians?)?([/_ ]?s.*)?"},
    "acc": {"g": r"g|g's|gs", "m/s^2": r"m[/_ ]?s.*"},
}


class Readings(NamedTuple):
    """By rising time. A unit is None where the header does not state it."""

    times: NDArray[Any]
    gyr: Floats
    acc: Floats
    mag: Floats | None
    gyr_unit: Any
    acc_unit: Any
    extras: dict[str, NDArray[Any]]
    style: Style


def read_sensors(path: Path, options: TableOptions, with_mag: bool) -> Readings:
    with open_text(path, options.encoding) as text:
        sheet = Sheet(text, options.columns)
        gyr, acc = (_required(sheet.columns, kind) for kind in ("gyr", "acc"))
        mag = pick(sheet.columns, ("mag",), "xyz") if with_mag else []
        clock = TimeColumn(sheet.columns, options.time_unit, options.rate)
        rows = read_rows(sheet, clock, gyr + acc + mag, lambda block, values: [values])
    times, (values,), extras = rows.times, rows.parts, rows.extras
    if not (times[1:] > times[:-1]).all():
        order = np.argsort(times, kind="stable")
        order = order[arrays.first_of_each(times[order])]
        warn(f"its rows were put in order, and {len(times) - len(order)} left out as repeats")
        times, values = times[order], values[order]
        extras = {name: column[order] for name, column in extras.items()}
    style = Style("columns", "iso" if times.dtype.kind == "M" else clock.unit, clock.zoned)
    field = values[:, 6:] if mag else None
    return Readings(
        times, values[:, :3], values[:, 3:6], field, _unit(gyr), _unit(acc), extras, style
    )


def _required(columns: list[Column], kind: str) -> list[Column]:
    if found := pick(columns, (kind,), "xyz"):
        return found
    raise FileError(
        f"expected the columns {kind}_x, {kind}_y and {kind}_z, got "
        f"{arrays.listed([column.heading for column in columns], 30)}; "
        f"name them with --column {kind}_x=NAME"
    )


def _unit(columns: list[Column]) -> str | None:
    spellings = _UNITS[columns[0].kind].items()
    found = {unit for unit, words in spellings for c in columns if re.fullmatch(words, c.remark)}
    if len(found) > 1:
        raise FileError(f"{arrays.listed([c.heading for c in columns])} differ in their units")
    return next(iter(found), None)
