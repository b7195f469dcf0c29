"""The rows at the top of a table: its headings, and what the rows around them add."""

import re
from collections.abc import Sequence
from itertools import pairwise

from versors.errors import FileError
from versors.formats.tables.columns import Column, understand
from versors.formats.text import to_number

Row = list[str]

_NUMBER = re.compile(r"\s*[-+]?(\d+([.,]\d+|\.)?|\.\d+)(e[-+]?\d+)?\s*", re.IGNORECASE)
_GROUPS = re.compile(r"rotation|position|quaternion|orientation|gyro\w*|acc\w*|mag\w*", re.I)
_LONGEST_GROUP = 200


def count_numbers(row: Sequence[str]) -> int:
    return len(row) - len(words(row))


def words(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if not _NUMBER.fullmatch(cell)]


def count_known(row: Sequence[str]) -> int:
    return sum(bool(understand(0, cell).kind) for cell in words(row))


def header_at(rows: Sequence[Row], top: int) -> tuple[int, Row, Row]:
    """How many lines come before the data, then the headings and their units."""
    headings, units = _grouped(rows, top), [""] * len(rows[top])
    if unit := dict(pairwise(rows[0])).get("Length Units"):  # as OptiTrack's first row has it
        units = [unit * (understand(0, heading).kind == "position") for heading in headings]
    below = next((k for k in range(top + 1, len(rows)) if any(rows[k])), top)
    row = rows[below]
    is_comment = row[0].startswith("#") and len(row) != len(headings)
    is_data = count_numbers(row) or any(cell[:1].isdigit() and len(cell) > 7 for cell in row)
    is_gap = all(to_number(cell) is not None for cell in row)
    if below == top or is_comment or is_data or is_gap:
        return top + 1, headings, units
    return below + 1, headings, [cell.lstrip("#") for cell in row]


def _grouped(rows: Sequence[Row], top: int) -> Row:
    """With the quantity and the object's name in front, where rows above give them."""
    headings = list(rows[top])

    def spread(row: Row) -> Row:
        filled = [""]
        for cell in [*row, *[""] * len(headings)][: len(headings)]:
            filled.append(cell[:_LONGEST_GROUP] or filled[-1])
        return filled[1:]

    groups, owners = spread(rows[top - 1] if top else []), spread([])
    columns = [understand(0, heading) for heading in headings]
    axes = [column.heading for column in columns if column.part in tuple("wxyz")]
    if named := [row for row in rows[:top] if row[:2] == ["", "Name"]]:  # OptiTrack
        owners = spread(["", "", *named[0][2:]])
    elif len(set(axes)) < len(axes):  # Vicon, with several objects
        owners = ["" if _GROUPS.fullmatch(group) else group for group in groups]
    for k, (column, group, owner) in enumerate(zip(columns, groups, owners, strict=True)):
        if not column.heading or (column.kind == "bare" and _GROUPS.fullmatch(group)):
            headings[k] = f"{group} {column.heading}".strip() if column.heading or named else ""
        if headings[k] and column.kind not in ("time", "frame"):
            headings[k] = f"{owner} {headings[k]}".strip()
    return headings


def no_header(rows: Sequence[Row]) -> tuple[int, Row]:
    """How many lines come before the data, and headings for it."""
    for index, row in enumerate(rows):
        if _numbers_or_nan(row) > 2 and all(to_number(cell) is not None for cell in row[1:-1]):
            above, numbered = rows[index - 1] if index else [], range(1, len(row) + 1)
            if len(above) == len(row) and count_numbers(above) <= len(row) / 2:
                return index, above
            return index - (len(above) == len(row)), list(map(str, numbered))  # a typo is no title
    raise FileError("expected a header that names its columns, or rows of numbers")


def _numbers_or_nan(row: Row) -> int:
    return count_numbers(row) + sum(cell.lower().endswith("nan") for cell in row)


def without_false_clocks(columns: list[Column], rows: Sequence[Row]) -> list[Column]:
    """If the likeliest column of times stands still or wavers in these rows, and another rises,
    then the first is something else: a date, a duration or a temperature."""
    rows = [row for row in rows if len(row) >= len(columns) and not row[0].startswith("#")]
    clocks = [column for column in columns if column.kind == "time"]
    if any(column.kind == "nanoseconds" for column in columns):
        if not all(any((to_number(r[c.place]) or 0) % 1 > 0 for r in rows) for c in clocks):
            return columns  # whole seconds rightly stand still
        columns = [c._replace(kind="") if c.kind == "nanoseconds" else c for c in columns]
    if len(clocks) < 2 or len(rows) < 3:
        return columns

    def says_so(column: Column) -> bool:
        return column.part == "0" and column.heading.lstrip("#% ").lower().startswith("time")

    def rises(column: Column) -> bool:
        cells = [(to_number(row[column.place]) or 0.0, row[column.place]) for row in rows]
        forward = sum(a < b for a, b in pairwise(cells))
        return forward > 4 * sum(a > b for a, b in pairwise(cells)) and forward >= len(rows) / 10

    false = {column.place for column in clocks if not (says_so(column) or rises(column))}
    if len(false) == len(clocks):
        return columns
    return [column._replace(kind="") if column.place in false else column for column in columns]
