"""Numbers, arrays and control flow inside a CUDA kernel. Using them writes its source."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any

import numpy as np

from versors.formulas import primitives
from versors.formulas.primitives import Real, Vector

VECTOR_BYTES = 16
"""The widest load or store. Every array must start on a multiple of it."""

writer: ContextVar[Writer] = ContextVar("writer")


class Writer:
    def __init__(self) -> None:
        self._lines: list[tuple[str, str]] = []  # each with the value that it defines, if any
        self._known: ChainMap[str, str] = ChainMap()
        self._numbers = count()
        self.shared: dict[str, int] = {}  # by type, how many numbers each warp stages

    def name(self) -> str:
        return f"v{next(self._numbers)}"

    def line(self, text: str, defines: str = "") -> None:
        self._lines.append(("    " * len(self._known.maps) + text, defines))

    def value(self, expression: str) -> str:
        """The name of an expression that has no effects."""
        if expression not in self._known:
            name = self._known[expression] = self.name()
            self.line(f"{name} = {expression}", name)
        return self._known[expression]

    def variable(self, expression: str) -> str:
        """The name of an expression as it stands here, which may be different later."""
        name = self.name()
        self.line(f"{name} = {expression}", name)
        return name

    @contextmanager
    def block(self, heading: str) -> Iterator[None]:
        self.line(f"{heading}:")
        self._known = self._known.new_child()
        yield
        self._known = self._known.parents

    def text(self) -> str:
        """Without the values that nothing uses, since Numba is slow to compile each line."""
        used, kept = {""}, []
        for text, defines in reversed(self._lines):
            if defines in used:
                used.update(re.findall(r"v\d+", text))
                kept.append(text)
        return "\n".join(reversed(kept))


def _operator(template: str, result: str = "") -> Callable[..., Scalar]:
    def operator(self: Scalar, *others: Real) -> Scalar:
        return _computed(template.format(self, *map(self.like, others)), result or self.kind)

    return operator


class Scalar:
    """One thread's number. A Python number takes its type, so that float32 never widens."""

    def __init__(self, text: str, kind: str) -> None:
        self.text, self.kind = text, kind
        self.factors: tuple[Scalar, Scalar] | None = None

    def __str__(self) -> str:
        return self.text

    def like(self, x: Real) -> Scalar:
        if isinstance(x, Scalar):
            return x
        number = float(x) if "float" in self.kind else x
        return _computed(f"{self.kind}({number})", self.kind)

    def astype(self, kind: str) -> Scalar:
        return self if kind == self.kind else _computed(f"{kind}({self})", kind)

    def __add__(self, other: Real) -> Scalar:
        is_zero = not isinstance(other, Scalar) and other == 0
        return self if is_zero else _operator("{} + {}")(self, other)

    def __mul__(self, other: Real) -> Scalar:
        product = _operator("{} * {}")(self, other)
        product.factors = self, self.like(other)
        return product

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known yet: use select() or when()")

    __radd__, __rmul__ = __add__, __mul__
    __sub__, __rsub__ = _operator("{} - {}"), _operator("{1} - {0}")
    __truediv__, __rtruediv__ = _operator("{} / {}"), _operator("{1} / {0}")
    __floordiv__ = _operator("int64(uint64({}) // uint64({}))")  # for indices; signs are slow
    __neg__, __abs__ = _operator("-{}"), _operator("abs({})")
    __and__, __or__, __invert__ = _operator("{} & {}"), _operator("{} | {}"), _operator("not {}")
    __lt__, __le__ = _operator("{} < {}", "boolean"), _operator("{} <= {}", "boolean")
    __gt__, __ge__ = _operator("{} > {}", "boolean"), _operator("{} >= {}", "boolean")
    __eq__ = _operator("{} == {}", "boolean")  # type: ignore[assignment]

    def __divmod__(self, other: Real) -> tuple[Scalar, Scalar]:
        quotient = self // other
        return quotient, self - quotient * other


def _computed(expression: str, kind: str) -> Scalar:
    return Scalar(writer.get().value(expression), kind)


class Array:
    """One contiguous axis. Nothing checks its bounds, and an element is read only once."""

    def __init__(self, name: str, kind: str) -> None:
        self._name, self.kind = name, kind
        self._width = VECTOR_BYTES // np.dtype(kind).itemsize

    def __getitem__(self, index: Any) -> Scalar:
        value = _computed(f"{self._name}[{index}]", self.kind)
        return value if "float" in self.kind else value.astype("int64")

    def __setitem__(self, index: Any, value: Real) -> None:
        writer.get().line(f"{self._name}[{index}] = {Scalar('', self.kind).like(value)}")

    def row(self, index: Any, size: int) -> Vector:
        """One of the consecutive rows of `size` floats."""
        if size % self._width:
            return tuple(self[index * size + k] for k in range(size))
        loads = (f"load({self._name}, {index * size + k})" for k in range(0, size, self._width))
        names = map(writer.get().value, loads)
        return tuple(_computed(f"{x}[{k}]", self.kind) for x in names for k in range(self._width))

    def store_size(self, size: int) -> int:
        """How many numbers of a row of this size go in one store."""
        return 1 if size % self._width else self._width

    def store(self, index: Any, values: Sequence[Real]) -> None:
        """One number, or `VECTOR_BYTES` of them."""
        if len(values) == 1:
            self[index] = values[0]
        else:
            listed = ", ".join(str(Scalar("", self.kind).like(x)) for x in values)
            writer.get().line(f"store({self._name}, {index}, ({listed}))")


class Variable:
    """Components that a loop or a branch assigns. Their types are those of the first value."""

    def __init__(self, *initial: Real) -> None:
        model = next(x for x in initial if isinstance(x, Scalar))
        self._slots = [Scalar(writer.get().name(), model.like(x).kind) for x in initial]
        self.set(*initial)

    def get(self) -> Vector:
        return tuple(Scalar(writer.get().variable(slot.text), slot.kind) for slot in self._slots)

    def set(self, *components: Real) -> None:
        for slot, x in zip(self._slots, components, strict=True):
            writer.get().line(f"{slot} = {slot.like(x)}")


def when(condition: Scalar) -> AbstractContextManager[None]:
    return writer.get().block(f"if {condition}")


def loop(start: Any, stop: Any) -> Iterator[Scalar]:
    index = Scalar(writer.get().name(), "int64")
    with writer.get().block(f"for {index} in range({start}, {stop})"):
        yield index


def _function(name: str) -> Callable[..., Scalar]:
    """One of those that `launch` defines for each type of float."""

    def call(x: Scalar, *others: Scalar) -> Scalar:
        return _computed(f"{name}_{x.kind}({', '.join(map(str, (x, *others)))})", x.kind)

    return call


primitives.constant.register(Scalar, Scalar.like)
primitives.precision.register(Scalar, lambda x: np.finfo(x.kind))
primitives.sqrt.register(Scalar, _function("sqrt"))
primitives.nearest_integer.register(Scalar, _function("rint"))
primitives.power_of_two.register(Scalar, lambda x: _function("ldexp")(x.like(1), x.astype("int32")))
primitives.flip_sign.register(Scalar, lambda x, sign: x * _function("copysign")(x.like(1), sign))
primitives.rounded.register(Scalar, lambda x: _function("product")(*x.factors) if x.factors else x)


@primitives.mantissa_and_exponent.register(Scalar)
def _mantissa_and_exponent(x: Scalar) -> tuple[Scalar, Scalar]:
    exponent = _function("logb")(x)
    return x / primitives.power_of_two(exponent), exponent


@primitives.select.register(Scalar)
def _select(condition: Scalar, chosen: Real, otherwise: Real) -> Scalar:
    model = chosen if isinstance(chosen, Scalar) else otherwise
    choice = f"cuda.selp({condition}, {model.like(chosen)}, {model.like(otherwise)})"
    return _computed(choice, model.kind)


@primitives.shortcut.register(Scalar)
def _shortcut(easy: Scalar, quick: Vector, general: Callable[[], Vector]) -> Vector:
    result = Variable(*quick)
    with when(~easy):
        result.set(*general())
    return result.get()
