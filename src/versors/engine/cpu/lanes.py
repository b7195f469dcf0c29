"""Numbers inside a kernel. Arithmetic on them writes the instruction that will do it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

from llvmlite import ir

from versors.engine.cpu.processor import target
from versors.formulas.rounding import may_fuse

builder: ContextVar[Any] = ContextVar("builder")
"""The `llvmlite.ir.IRBuilder` of the kernel being written."""

INDEX = ir.IntType(64)
INT32 = ir.IntType(32)

Operand: TypeAlias = "Lanes | float"
_Operator: TypeAlias = Callable[["Lanes", Operand], "Lanes"]


def _binary(on_floats: str, on_integers: str, *, reflected: bool = False) -> _Operator:
    def operator(self: Lanes, other: Operand) -> Lanes:
        a, b = unify(other, self) if reflected else unify(self, other)
        return Lanes(getattr(builder.get(), on_floats if a.is_float else on_integers)(a.ir, b.ir))

    return operator


def _comparison(symbol: str) -> _Operator:
    def operator(self: Lanes, other: Operand) -> Lanes:
        a, b = unify(self, other)
        compare = builder.get().fcmp_ordered if a.is_float else builder.get().icmp_signed
        return Lanes(compare(symbol, a.ir, b.ir))

    return operator


class Lanes:
    """A float, an index or a condition: one of them, or one in each lane of a vector.

    A single value spreads across lanes when it meets them, and a Python number takes the type of
    whatever it meets. A product that is added to something becomes one fused multiply-add, if the
    processor has that. It happens here, not in the optimiser, so that every copy of a loop body
    rounds alike. `rounding.unfused` turns it off.
    """

    def __init__(self, value: Any, factors: tuple[Lanes, Lanes] | None = None) -> None:
        self.ir = value
        self._factors = factors
        is_vector = isinstance(value.type, ir.VectorType)
        self.element = value.type.element if is_vector else value.type
        self.width: int = value.type.count if is_vector else 1
        self.is_float = not isinstance(self.element, ir.IntType)

    def __add__(self, other: Operand) -> Lanes:
        if not isinstance(other, Lanes | float | int):
            return NotImplemented
        if self.is_float and not may_fuse.get():  # even adding zero counts: it turns -0.0 to 0.0
            return _binary("fadd", "add")(self, other)
        if _is_zero(other):
            return self
        for product, addend in ((other, self), (self, other)):
            if isinstance(product, Lanes) and product._factors and target.get().fused_multiply_add:
                return intrinsic("fmuladd", *product._factors, addend)
        return _binary("fadd", "add")(self, other)

    def __mul__(self, other: Operand) -> Lanes:
        if not isinstance(other, Lanes | float | int):
            return NotImplemented
        a, b = unify(self, other)
        factors = (a, b) if a.is_float and may_fuse.get() else None
        return Lanes(_binary("fmul", "mul")(a, b).ir, factors)

    def __neg__(self) -> Lanes:
        if not self.is_float:
            return Lanes(builder.get().neg(self.ir))
        factors = (-self._factors[0], self._factors[1]) if self._factors else None
        return Lanes(builder.get().fneg(self.ir), factors)

    def __sub__(self, other: Operand) -> Lanes:
        return self if _is_zero(other) else self + -other

    def __rsub__(self, other: Operand) -> Lanes:
        return -self + other

    def __abs__(self) -> Lanes:
        return intrinsic("fabs", self)

    def __invert__(self) -> Lanes:
        return Lanes(builder.get().xor(self.ir, self.like(True).ir))

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known yet: use select() or flow.when()")

    __radd__ = __add__
    __rmul__ = __mul__
    __truediv__ = _binary("fdiv", "")
    __rtruediv__ = _binary("fdiv", "", reflected=True)
    __floordiv__ = _binary("", "udiv")
    __and__ = _binary("", "and_")
    __or__ = _binary("", "or_")
    __xor__ = _binary("", "xor")
    __lshift__ = _binary("", "shl")
    __rshift__ = _binary("", "lshr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]

    def __getitem__(self, lane: int) -> Lanes:
        return Lanes(builder.get().extract_element(self.ir, INT32(lane)))

    def like(self, value: Operand) -> Lanes:
        """`value` with the type and width of this one."""
        return spread(value if isinstance(value, Lanes) else Lanes(self.element(value)), self.width)

    def astype(self, element: Any) -> Lanes:
        """Convert between kinds of float, or between floats and indices."""
        if element == self.element:
            return self
        if isinstance(element, ir.IntType):
            narrower = not self.is_float and element.width < self.element.width
            conversion = "fptosi" if self.is_float else "trunc" if narrower else "zext"
        elif self.is_float:
            conversion = "fpext" if element == ir.DoubleType() else "fptrunc"
        else:
            conversion = "sitofp"
        return Lanes(getattr(builder.get(), conversion)(self.ir, shaped(element, self.width)))

    def any(self) -> Lanes:
        """Whether a condition holds in some lane."""
        return self.as_number() != 0

    def first(self) -> Lanes:
        """The first lane where a condition holds."""
        return self.as_number().trailing_zeros()

    def trailing_zeros(self) -> Lanes:
        return Lanes(call("llvm.cttz.i64", INDEX, self.ir, ir.IntType(1)(False)))

    def as_number(self) -> Lanes:
        """A bit for each lane's condition, with the first lowest."""
        bits = ir.IntType(self.width)
        return Lanes(builder.get().zext(builder.get().bitcast(self.ir, bits), INDEX))


def _is_zero(value: Operand) -> bool:
    return isinstance(value, float | int) and value == 0


def shaped(element: Any, width: int) -> Any:
    return element if width == 1 else ir.VectorType(element, width)


def as_lanes(value: Operand) -> Lanes:
    """A Python truth value or integer as a condition or an index."""
    if isinstance(value, Lanes):
        return value
    return Lanes(ir.IntType(1)(value) if isinstance(value, bool) else INDEX(value))


def constants(element: Any, values: Iterable[float]) -> Lanes:
    listed = list(values)
    return Lanes(ir.Constant(ir.VectorType(element, len(listed)), listed))


def spread(value: Lanes, width: int) -> Lanes:
    """One value in every lane."""
    if value.width == width:
        return value
    blank = ir.Constant(ir.VectorType(value.element, width), ir.Undefined)
    first = Lanes(builder.get().insert_element(blank, value.ir, INT32(0)))
    return shuffle(first, first, [0] * width)


def unify(*operands: Operand) -> list[Lanes]:
    widest = max((x for x in operands if isinstance(x, Lanes)), key=lambda x: x.width)
    return [widest.like(x) for x in operands]


def shuffle(a: Lanes, b: Lanes, picks: Sequence[int]) -> Lanes:
    """The chosen lanes of `a` followed by `b`."""
    mask = ir.Constant(ir.VectorType(INT32, len(picks)), list(picks))
    return Lanes(builder.get().shuffle_vector(a.ir, b.ir, mask))


def concatenate(parts: Sequence[Lanes]) -> Lanes:
    """All the lanes of `parts`, padded to a power of two with repeats."""
    while len(parts) > 1:
        pairs = zip(parts[::2], [*parts[1::2], parts[-1]], strict=False)
        parts = [shuffle(a, b, range(2 * a.width)) for a, b in pairs]
    return parts[0]


def split(joined: Lanes, count: int) -> tuple[Lanes, ...]:
    """The reverse of `concatenate`."""
    width = joined.width // count
    return tuple(shuffle(joined, joined, range(k * width, (k + 1) * width)) for k in range(count))


def call(name: str, result: Any, *arguments: Any) -> Any:
    module = builder.get().module
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = module.globals.get(name) or ir.Function(module, signature, name)
    return builder.get().call(function, arguments)


def type_name(element: Any, width: int) -> str:
    """How LLVM spells a type in the name of an intrinsic."""
    return (f"v{width}" if width > 1 else "") + str(element.intrinsic_name)


def intrinsic(name: str, *operands: Operand) -> Lanes:
    first, *rest = unify(*operands)
    full_name = f"llvm.{name}.{type_name(first.element, first.width)}"
    return Lanes(call(full_name, first.ir.type, first.ir, *(x.ir for x in rest)))
