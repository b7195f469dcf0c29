"""Lines of text to cells, and decimal numbers to floats, in one pass.

NumPy's own reader is several times slower, and keeps neither a cell's place nor its exact digits.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cache, reduce
from operator import or_
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from versors.arrays import Floats
from versors.formulas.primitives import maximum, minimum, rounded, select
from versors.kernels.flow import Variable, leave, loop_while, when
from versors.kernels.kernel import kernel
from versors.kernels.lanes import INDEX, Lanes, intrinsic
from versors.kernels.memory import Buffer

T = TypeVar("T")

START, STOP, DIGITS, EXPONENT, MARK = range(5)
"""A cell's details: where it lies, its value as `digits * 10**exponent`, and its decimal mark."""
NO_EXPONENT = 2**31
"""The exponent of a cell that is not a plain number."""

_WIDEST_POWER = 64
_FULL = 9 * 10**17  # with one more digit, a number could overflow


class Found(NamedTuple, Generic[T]):
    values: T  # (cells,) NaN where Python has to look at the cell
    details: T  # (cells, 5)
    line_ends: T  # (lines,) how many cells there are up to each line's end


@cache
def powers_of_ten() -> Floats:
    """Each as the sum of two floats."""
    exact = [Fraction(10) ** k for k in range(-_WIDEST_POWER, _WIDEST_POWER + 1)]
    return np.array([(float(x), float(x - Fraction(float(x)))) for x in exact])


class _Cursor:
    """No method passes the end of a line, so none can pass the end of the text."""

    def __init__(self, text: Buffer) -> None:
        self._text, self._at = text, Variable(0)

    @property
    def at(self) -> Lanes:
        return self._at.get()[0]  # type: ignore[no-any-return]

    @property
    def byte(self) -> Lanes:
        return self._text[self.at]  # type: ignore[no-any-return]

    def step(self, taken: Lanes | None = None) -> None:
        self._at.set(self.at + (1 if taken is None else select(taken, 1, 0)))

    def sees(self, symbols: bytes) -> Lanes:
        return reduce(or_, (self.byte == symbol for symbol in symbols))

    def skip(self, test: Callable[[], Lanes]) -> None:
        for _ in loop_while(test):
            self.step()

    def sign(self) -> Lanes:
        negative = self.sees(b"-")
        self.step(self.sees(b"+-"))
        return negative

    def digits(self, number: Variable) -> Lanes:
        """Append them to `number`, whose second component says if it overflowed, and count them."""
        start = self.at
        for _ in loop_while(lambda: (self.byte >= ord("0")) & (self.byte <= ord("9"))):
            value, full = number.get()
            number.set(value * 10 + (self.byte - ord("0")), full | (value >= _FULL))
            self.step()
        return self.at - start


def _nearest_float(digits: Lanes, exponent: Lanes, powers: Buffer) -> tuple[Lanes, Lanes]:
    """From a product with twice the precision; then whether that settles the rounding."""
    power = powers.view(2)[
        minimum(maximum(exponent, -_WIDEST_POWER), _WIDEST_POWER) + _WIDEST_POWER
    ]
    high = digits.astype(powers.element)
    low = (digits - high.astype(INDEX)).astype(powers.element)
    product = rounded(high * power[0])
    rest = intrinsic("fma", high, power[0], -product) + high * power[1] + low * power[0]
    above, below = (product + rest * factor for factor in (1 + 1e-9, 1 - 1e-9))
    return above, (above == below) & (exponent >= -_WIDEST_POWER) & (exponent <= _WIDEST_POWER)


def _number(cursor: _Cursor, separator: Lanes) -> tuple[Lanes, ...]:
    """Whether it is negative, its digits, exponent and mark, and whether it is a number at all."""
    negative, number, power = cursor.sign(), Variable(0, False), Variable(0, False)
    whole = cursor.digits(number)
    marked = cursor.sees(b".,") & (cursor.byte != separator)
    mark = select(marked, cursor.byte, 0)
    cursor.step(marked)
    decimals = cursor.digits(number)
    with when(cursor.sees(b"eE")):
        cursor.step()
        below_one, count = cursor.sign(), cursor.digits(power)
        size, _ = power.get()
        power.set(select(below_one, -size, size), (count < 1) | (count > 4))
    (digits, full), (exponent, bad_exponent) = number.get(), power.get()
    plain = (whole + decimals > 0) & ~full & ~bad_exponent
    return negative, select(plain, digits, 0), exponent - decimals, mark, plain


@kernel
def scan(
    text: Buffer,
    separator: Lanes,
    newline: Lanes,
    powers: Buffer,
    found: Found[Buffer],
    *,
    spaced: bool,
) -> None:
    """Leaves with the number of lines. `text` ends in `newline`, and has no more cells than bytes.

    If `spaced`, any run of blanks parts two cells, and the separator is a space.
    """
    cursor, cells, lines = _Cursor(text), Variable(0), Variable(0)

    def is_blank() -> Lanes:
        return cursor.sees(b" \t") if spaced else cursor.sees(b" \t") & (cursor.byte != separator)

    def ends_cell() -> Lanes:
        return (cursor.byte == newline) | (is_blank() if spaced else cursor.byte == separator)

    for _ in loop_while(lambda: cursor.at < text.shape[0]):
        cursor.skip(is_blank)
        start, (cell,) = cursor.at, cells.get()
        negative, digits, exponent, mark, plain = _number(cursor, separator)
        if not spaced:
            cursor.skip(is_blank)
        plain &= ends_cell()
        cursor.skip(lambda: ~ends_cell())
        value, settled = _nearest_float(digits, exponent, powers)
        found.values[cell] = select(plain & settled, select(negative, -value, value), float("nan"))
        exact = select(negative, -digits, digits), select(plain, exponent, NO_EXPONENT)
        for k, detail in enumerate((start, cursor.at, *exact, mark)):
            found.details.view(5)[cell, k] = detail
        cells.set(cell + (select(cursor.at > start, 1, 0) if spaced else 1))
        with when(cursor.byte == newline):
            (line,) = lines.get()
            found.line_ends[line] = cells.get()[0]
            lines.set(line + 1)
        cursor.step()
    leave(lines.get()[0])
