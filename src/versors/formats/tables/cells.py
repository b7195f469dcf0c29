"""A table as people save it: where its header is, and which of its rows are data."""

import codecs
import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from versors import checks
from versors.arrays import Integers
from versors.errors import FileError
from versors.formats.decimals import MARK, START, STOP
from versors.formats.tables.columns import TIME_UNITS, Column, renamed, understand
from versors.formats.tables.comments import as_text, as_title, is_comment
from versors.formats.tables.header import (
    Row,
    count_known,
    count_numbers,
    header_at,
    no_header,
    without_false_clocks,
    words,
)
from versors.formats.text import SPACES, Block, blocks, read_line

MOST_COLUMNS = 100_000
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_HEAD_LINES = 100
_HEAD_CHARACTERS = 2**16
_MOST_OMITTED = 256  # cells at the end of a row, each of which takes memory all the same
_SPACED_HEADING = re.compile(r"[^\s\[(]+(?:\s?[\[(][^\[(\])]*[\])])?")
_SAMPLE_LINES = 20
_SPACING = re.compile(r'[\s"\N{BYTE ORDER MARK}]')
_BOM_BYTE = codecs.BOM_UTF8[0]
_UNITS = (*TIME_UNITS, "deg", "rad", "m", "cm", "mm")
_DIGIT = re.compile(r"\d")
_WORDY = re.compile(r"[^-+\d\s.,;|]")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


class CellReader:
    """Attributes:
    columns, has_header: without one, the headings are "1", "2" and so on.
    is_spaced: whether blanks part its cells.
    title, units: the text above the header, and the unit below or above each heading.
    comments: the number and the text of each such line that has been read.
    """

    def __init__(self, text: TextIO, names: Mapping[str, str]) -> None:
        self._text, self._mark = text, 0
        self.comments: list[tuple[int, str]] = []
        lines = _head(text)
        self._separator = _separator([line for line in lines if not is_comment(line)] or lines)
        self.is_spaced = self._separator == SPACES
        rows = [_cells(line, self._separator) for line in lines]
        if max(map(len, rows), default=0) > MOST_COLUMNS:
            raise FileError(f"has more than the limit of {MOST_COLUMNS:,} columns")
        scores = [
            count_known(renamed(words(row), names)) if _WORDY.search(line) else 0
            for line, row in zip(lines, rows, strict=True)
        ]
        self.has_header = max(scores, default=0) >= 3
        if self.has_header:
            top = _header_line(lines, scores)
            for k, line in enumerate(lines):
                rows[k] = (
                    [] if k != top and _is_prose(line, rows[k], rows[top], k > top) else rows[k]
                )
            self._skipped, headings, units = header_at(rows, top)
        else:
            self._skipped, headings = no_header(rows)
            units, top = (
                [],
                self._skipped - (self._skipped > 0 and headings is rows[self._skipped - 1]),
            )
        self.title, self.units = as_title(lines[:top]), units
        self._preamble = {_squeezed(line): k < top for k, line in enumerate(lines[: self._skipped])}
        self._preamble.pop("", None)
        self.comments += [
            (k + 1, as_text(lines[k]))
            for k in range(top + 1, self._skipped - 1)
            if lines[k].strip()
        ]
        for name, theirs in names.items():
            if name not in renamed(headings, {name: theirs}):
                raise FileError(
                    f"no column is named {theirs!r}; there are {checks.listed(headings)}"
                )
        self.columns = without_false_clocks(
            _understood(headings, units, names), rows[self._skipped :]
        )

    def blocks(self, needed: Sequence[Column]) -> Iterator[Block]:
        """The rows of data, each with a cell for all the `needed` columns."""
        self._text.seek(0)
        for _ in range(self._skipped):
            self._text.readline()
        indices, found = [column.place for column in needed], False
        timed = any(column.kind in ("time", "frame") for column in needed)
        for block in blocks(self._text, self._skipped + 1, self._separator):
            block = self._data(block, 0 in indices, timed)
            self._require_width(block, max(max(indices) + 1, len(self.columns) - _MOST_OMITTED))
            if len(block.firsts):
                found = True
                yield block
        if not found:
            raise FileError("has no rows of data")

    def require_one_decimal_mark(self, block: Block, columns: Sequence[Column]) -> None:
        """If both occur, then one of them may part thousands."""
        if self._mark and b".,".replace(bytes([self._mark]), b"") not in block.text:
            return
        cells = block.cells(column.place for column in columns)
        marks = block.details.ravel().take(5 * cells.T + MARK).T
        self._mark = self._mark or int(marks.flat[np.argmax(marks > 0)])
        for cell in cells[(marks != self._mark) & (marks > 0)][:1]:
            expected = f"a decimal {'comma' if self._mark == ord(',') else 'point'}, as elsewhere"
            raise block.error(cell, f"{expected}, and no thousands separators")

    def texts(self, block: Block, column: Column) -> NDArray[Any]:
        present = block.counts > column.place
        texts = np.full(len(present), "", np.dtypes.StringDType())
        texts[present] = list(map(_unguarded, block.texts(block.firsts[present] + column.place)))
        return texts

    def _data(self, block: Block, first_is_needed: bool, timed: bool) -> Block:
        """Without comments and empty rows. Unless `timed`, a row of empty cells is a sample."""
        block = block.rows(block.counts > 0)
        doubtful = np.flatnonzero(np.isnan(block.values[block.firsts]))
        if not len(doubtful):
            return block
        kept = _filled(block, block.firsts, block.firsts + block.counts) > 0
        if not timed:
            kept |= block.counts >= len(self.columns)
        first_bytes = np.frombuffer(block.text, np.uint8)[block.details[block.firsts, START]]
        for row in np.flatnonzero(first_bytes == ord("#")).tolist():
            (start,) = block.texts(block.firsts[row : row + 1])
            could_be_data = not first_is_needed and block.counts[row] == len(self.columns)
            kept[row] = could_be_data or bool(_SPREADSHEET_ERROR.fullmatch(start))
            line = "" if kept[row] else block.line(row, self._separator)
            if line and self._preamble.get(_squeezed(line), True):
                self.comments.append((block.lines[row], as_text(line)))
        # Files that were joined repeat their header.
        alike = np.isin(first_bytes, [line.encode()[0] for line in self._preamble] + [_BOM_BYTE])
        wordy = np.isnan(block.values[block.firsts + np.minimum(block.counts - 1, 1)])
        for row in np.flatnonzero(
            kept & alike & (wordy | (block.counts < len(self.columns)))
        ).tolist():
            line = block.line(row, self._separator)
            kept[row] = (is_title := self._preamble.get(_squeezed(line))) is None
            self.comments += [(block.lines[row], text) for text in as_title([line]) if is_title]
        return block.rows(kept)

    def _require_width(self, block: Block, least: int) -> None:
        width, wrong = len(self.columns), block.counts < least
        if (block.counts > width).any():
            ends = block.firsts + block.counts
            wrong |= _filled(block, np.minimum(block.firsts + width, ends), ends) > 0
        for row in np.flatnonzero(wrong)[:1]:
            count = block.counts[row]
            raise FileError(f"line {block.lines[row]}: expected {width} cells, got {count}")


def _filled(block: Block, firsts: Integers, ends: Integers) -> Integers:
    """How many cells are not empty, in each of these ranges."""
    details = block.details[: ends.max()]
    running = np.append(0, np.cumsum(details[:, STOP] > details[:, START]))
    return running[ends] - running[firsts]  # type: ignore[no-any-return]


def _header_line(lines: Sequence[str], scores: Sequence[int]) -> int:
    """The one with the most known headings. A comment counts only if no other line will do."""
    plain = [score * (not is_comment(line)) for line, score in zip(lines, scores, strict=True)]
    likeliest = plain if max(plain) >= 3 else list(scores)
    return likeliest.index(max(likeliest))


def _is_prose(line: str, row: Row, headings: Row, is_below: bool) -> bool:
    """Whether it is a comment that holds neither the headings' units nor their groups."""
    if not is_comment(line) or len(row) != len(headings):
        return is_comment(line)
    return is_below and not any(understand(0, "", cell.lstrip("# ")).unit(_UNITS) for cell in row)


def _squeezed(line: str) -> str:
    return _SPACING.sub("", line).rstrip(",;|")


def _head(text: TextIO) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < _HEAD_LINES and (len(lines) < 10 or size < _HEAD_CHARACTERS):
        if not (line := read_line(text)):
            break
        lines.append(line)
        size += len(line)
    return lines


def _separator(lines: Sequence[str]) -> str:
    """The one that gives the most numbers. `csv.Sniffer` is misled by titles and decimal commas."""

    with_digits = [line for line in lines if _DIGIT.search(line)][-_SAMPLE_LINES:]

    @cache
    def numbers(separator: str) -> int:
        found = (
            count_numbers(_cells(line, separator)) for line in with_digits if separator in line
        )
        return sum(count for count in found if count > 2)

    best = max("\t;,|", key=numbers)
    if numbers(best) or numbers(SPACES):
        return best if numbers(best) else SPACES
    return max(
        "\t;, ", key=lambda s: max((count_known(_cells(line, s)) for line in lines), default=0)
    )


def _cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return _SPACED_HEADING.findall(line.strip().lstrip("#%"))
    reader = csv.reader([line.replace("\0", "")], delimiter=separator, skipinitialspace=True)
    return [_unguarded(cell.strip()) for cell in next(reader)]


def _unguarded(cell: str) -> str:
    """Without the quote that keeps a spreadsheet from running it."""
    return cell[1:] if cell[:1] == "'" and cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def _understood(headings: Row, units: Row, names: Mapping[str, str]) -> list[Column]:
    """A column that the user names takes the place of any other that means the same."""
    ours, units = renamed(headings, names), units + [""] * len(headings)
    columns = [
        understand(k, ours[k], units[k] or understand(k, heading).remark)._replace(heading=heading)
        for k, heading in enumerate(headings)
    ]

    def meaning(column: Column) -> tuple[str, ...]:
        is_clock = column.kind in ("time", "frame")
        return ("time",) if is_clock else (column.kind, column.part, column.owner)

    theirs = {heading.strip().casefold() for heading in names.values()}
    chosen = {column.place for column in columns if column.heading.casefold() in theirs}
    taken = {meaning(columns[place]) for place in chosen}
    return [
        column._replace(kind="")
        if column.place not in chosen and meaning(column) in taken
        else column
        for column in columns
    ]
