"""Numbers that carry their first two derivatives. A formula run on them gives its exact rates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from versors.formulas import elementary, primitives
from versors.formulas.primitives import Mask, Real, Vector


class Jet:
    __array_ufunc__ = None  # so that NumPy leaves `array * jet` to us

    def __init__(self, value: Real, rate: Real, acceleration: Real) -> None:
        self.parts = value, rate, acceleration

    def __add__(self, other: Real) -> Jet:
        return Jet(*(a + b for a, b in zip(self.parts, _parts(other), strict=True)))

    def __mul__(self, other: Real) -> Jet:
        if not isinstance(other, Jet):
            return Jet(*(a * other for a in self.parts))
        (a, da, dda), (b, db, ddb) = self.parts, other.parts
        return Jet(a * b, da * b + a * db, dda * b + (da + da) * db + a * ddb)

    def __neg__(self) -> Jet:
        return Jet(*(-a for a in self.parts))

    def __sub__(self, other: Real) -> Any:
        return self + -other

    def __rsub__(self, other: Real) -> Any:
        return -self + other

    def __truediv__(self, other: Real) -> Any:
        return self * (1.0 / other)

    def __rtruediv__(self, other: Real) -> Any:
        inverse = 1.0 / self.parts[0]
        squared = inverse * inverse
        return self.chain(inverse, -squared, 2.0 * squared * inverse) * other

    def __lt__(self, other: float) -> _Condition:
        return _Condition(self.parts[0] < other)

    __radd__ = __add__
    __rmul__ = __mul__

    def chain(self, value: Real, slope: Real, curvature: Real) -> Jet:
        """A function of this number, given the function's own derivatives there."""
        _, rate, acceleration = self.parts
        return Jet(value, slope * rate, slope * acceleration + curvature * rate * rate)


class _Condition(NamedTuple):
    mask: Mask


def derivative(v: Vector, order: int) -> Vector:
    return tuple(_parts(x)[order] for x in v)


def _parts(x: Real) -> Vector:
    return x.parts if isinstance(x, Jet) else (x, 0.0, 0.0)


@primitives.precision.register(Jet)
def _precision(x: Jet) -> Any:
    return primitives.precision(x.parts[0])


@primitives.sqrt.register(Jet)
def _sqrt(x: Jet) -> Jet:
    root = primitives.sqrt(x.parts[0])
    slope = 0.5 / root
    return x.chain(root, slope, -2.0 * slope * slope * slope)


@elementary.cos_and_sin.register(Jet)
def _cos_and_sin(x: Jet) -> tuple[Jet, Jet]:
    cosine, sine = elementary.cos_and_sin(x.parts[0])
    return x.chain(cosine, -sine, -cosine), x.chain(sine, cosine, -sine)


@primitives.select.register(_Condition)
def _select(condition: _Condition, chosen: Real, otherwise: Real) -> Jet:
    pairs = zip(_parts(chosen), _parts(otherwise), strict=True)
    return Jet(*(primitives.select(condition.mask, a, b) for a, b in pairs))


@primitives.shortcut.register(_Condition)
def _shortcut(easy: _Condition, quick: Vector, general: Callable[[], Vector]) -> Vector:
    def flatten(v: Vector) -> Vector:
        return tuple(part for x in v for part in _parts(x))

    flat = primitives.shortcut(easy.mask, flatten(quick), lambda: flatten(general()))
    return tuple(Jet(*flat[k : k + 3]) for k in range(0, len(flat), 3))
