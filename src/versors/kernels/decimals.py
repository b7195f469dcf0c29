"""Lines of text to cells, and decimal numbers to floats, in one pass.

NumPy's own reader is several times slower, and keeps neither a cell's place nor its exact digits.
"""

from fractions import Fraction
from functools import cache, reduce
from math import nan
from operator import or_
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from versors.arrays import Floats, Integers
from versors.formulas.primitives import maximum, minimum, rounded, select
from versors.kernels.flow import Variable, either, leave, loop_while, when
from versors.kernels.kernel import kernel
from versors.kernels.lanes import INDEX, Lanes, Operand, as_lanes, intrinsic
from versors.kernels.memory import Buffer

T = TypeVar("T")

START, STOP, DIGITS, EXPONENT, MARK = range(5)
"""A cell's details: where it lies, its value as `digits * 10**exponent`, and its decimal mark."""
NO_EXPONENT = 2**31
"""The exponent of a cell that is not a plain number."""

PADDING = 32

_WIDEST_POWER = 64
_MOST_DIGITS, _FULL = 19, 9 * 10**18


class Found(NamedTuple, Generic[T]):
    values: T  # (cells,) NaN where Python has to look at the cell
    details: T  # (cells, 5)
    line_ends: T  # (lines,) how many cells there are up to each line's end


@cache
def powers_of_ten() -> Floats:
    """Each as the sum of two floats."""
    exact = [Fraction(10) ** k for k in range(-_WIDEST_POWER, _WIDEST_POWER + 1)]
    return np.array([(float(x), float(x - Fraction(float(x)))) for x in exact])


@cache
def whole_powers() -> Integers:
    return 10 ** np.arange(9, dtype=np.int64)


class _Cursor:
    """No method passes the end of a line, though it may look up to `PADDING` bytes beyond."""

    def __init__(self, text: Buffer, tens: Buffer, start: Operand) -> None:
        self._text, self._tens, self._at = text, tens, Variable(start)

    @property
    def at(self) -> Lanes:
        return self._at.get()[0]  # type: ignore[no-any-return]

    @property
    def byte(self) -> Lanes:
        return self._text[self.at]  # type: ignore[no-any-return]

    def step(self, taken: Lanes | None = None) -> None:
        self._at.set(self.at + (1 if taken is None else select(taken, 1, 0)))

    def sees(self, symbols: bytes) -> Lanes:
        return _among(self.byte, symbols)

    def skip(self, symbols: bytes) -> None:
        for _ in loop_while(lambda: self.sees(symbols)):
            self.step()

    def seek(self, symbols: bytes) -> None:
        for _ in loop_while(lambda: ~_among(self._text.load(self.at, PADDING), symbols).any()):
            self._at.set(self.at + PADDING)
        self._at.set(self.at + _among(self._text.load(self.at, PADDING), symbols).first())

    def sign(self) -> Lanes:
        negative = self.sees(b"-")
        self.step(self.sees(b"+-"))
        return negative

    def digits(self, number: Variable) -> Lanes:
        """Append them to `number`, and count them.

        Eight at a time, since a branch for each would often be guessed wrong.
        """
        start, taken = self.at, Variable(8)
        for _ in loop_while(lambda: taken.get()[0] == 8):
            word = self._text.load(self.at, 8).as_number() ^ _bytes(0x30)
            others = ((word + _bytes(0x76)) | word) & _bytes(0x80)
            count = others.trailing_zeros() >> 3
            word = select(count == 0, 0, word << (64 - 8 * count))
            for bits, mask in ((8, 0x00FF00FF00FF00FF), (16, 0x0000FFFF0000FFFF), (32, 2**32 - 1)):
                word = (word * 10 ** (bits // 8) + (word >> bits)) & mask
            number.set(number.get()[0] * self._tens[count] + word)
            self._at.set(self.at + count)
            taken.set(count)
        return self.at - start


def _bytes(value: int) -> int:
    return int.from_bytes(bytes([value] * 8), signed=True)


def _among(byte: Lanes, symbols: bytes) -> Lanes:
    return reduce(or_, (byte == symbol for symbol in symbols))


def _nearest_float(digits: Lanes, exponent: Lanes, powers: Buffer) -> Lanes:
    """NaN if a product with twice the precision does not settle the rounding."""
    powers, high = powers.view(2), digits.astype(powers.element)
    value = Variable(high)
    for exact in either((digits < 2**53) & (exponent <= 0) & (exponent >= -22)):
        if exact:  # both are floats as they stand, so one division rounds rightly
            value.set(high / powers[_WIDEST_POWER - exponent, 0])
            continue
        within = minimum(maximum(exponent, -_WIDEST_POWER), _WIDEST_POWER)
        power, low = (
            powers[within + _WIDEST_POWER],
            (digits - high.astype(INDEX)).astype(high.element),
        )
        product = rounded(high * power[0])
        rest = intrinsic("fma", high, power[0], -product) + high * power[1] + low * power[0]
        above, below = (product + rest * factor for factor in (1 + 1e-9, 1 - 1e-9))
        value.set(select((above == below) & (exponent == within), above, nan))
    return value.get()[0]  # type: ignore[no-any-return]


def _number(cursor: _Cursor, separator: int) -> tuple[Lanes, ...]:
    """Whether it is negative, its digits, exponent and mark, and whether it is a number at all."""
    negative, number, power = cursor.sign(), Variable(0), Variable(0)
    whole = cursor.digits(number)
    marked = cursor.sees(b".,".replace(bytes([separator]), b""))
    mark = select(marked, cursor.byte, 0)
    cursor.step(marked)
    decimals = cursor.digits(number)
    (digits,), count = number.get(), whole + decimals
    plain = Variable((count > 0) & (count <= _MOST_DIGITS) & (digits >= 0) & (digits < _FULL))
    with when(cursor.sees(b"eE")):
        cursor.step()
        below_one, count = cursor.sign(), cursor.digits(power)
        power.set(select(below_one, -power.get()[0], power.get()[0]))
        plain.set(plain.get()[0] & (count > 0) & (count <= 4))
    return negative, digits, power.get()[0] - decimals, mark, plain.get()[0]


@kernel
def scan(
    text: Buffer,
    tens: Buffer,
    powers: Buffer,
    found: Found[Buffer],
    *,
    separator: int,
    newline: int,
) -> None:
    """Leaves with the number of lines. `text` ends in `newline`, and then `PADDING`.

    A space as the separator stands for any run of blanks.
    """
    spaced = separator == ord(" ")
    blanks = b" \t" if spaced else b" \t".replace(bytes([separator]), b"")
    ends = bytes([newline]) + (blanks if spaced else bytes([separator]))
    cursor, cells, lines = _Cursor(text, tens, 0), Variable(0), Variable(0)
    for _ in loop_while(lambda: cursor.at < text.shape[0] - PADDING):
        cursor.skip(blanks)
        start, (cell,) = cursor.at, cells.get()
        cursor.seek(ends)  # so the next cell need not wait for this one's digits
        inside = _Cursor(text, tens, start)
        negative, digits, exponent, mark, plain = _number(inside, separator)
        if not spaced:
            inside.skip(blanks)
        for is_plain in either(plain & (inside.at == cursor.at)):
            value, exact = powers[0, 0].like(nan), (as_lanes(0), as_lanes(NO_EXPONENT))
            if is_plain:
                value = _nearest_float(digits, exponent, powers)
                value, exact = (
                    select(negative, -value, value),
                    (select(negative, -digits, digits), exponent),
                )
            found.values[cell] = value
            for k, detail in enumerate((start, cursor.at, *exact, mark)):
                found.details.view(5)[cell, k] = detail
        cells.set(cell + (select(cursor.at > start, 1, 0) if spaced else 1))
        with when(cursor.byte == newline):
            (line,) = lines.get()
            found.line_ends[line] = cells.get()[0]
            lines.set(line + 1)
        cursor.step()
    leave(lines.get()[0])
