"""How an array function describes an argument, and the kinds that several features take."""

from collections.abc import Callable
from typing import NamedTuple

from versors.errors import InvalidInputError, InvalidRotationError
from versors.formulas import accept, quaternion
from versors.formulas.primitives import Vector


class Kind(NamedTuple):
    """The shape of one row of an argument, its check, and the message for a row that fails it."""

    shape: tuple[int, ...]
    accept: Callable[[Vector], Vector] | None = None
    expected: str = ""
    identity: Vector | None = None
    """What `on_invalid="identity"` puts in place of a bad one. Only rotations have this."""
    error: type[InvalidInputError] = InvalidInputError
    promotes: bool = True
    """Whether float64 here makes the result float64."""

    def weak(self) -> "Kind":
        return self._replace(promotes=False)


def rotation_kind(
    shape: tuple[int, ...], check: Callable[[Vector], Vector], expected: str, identity: Vector
) -> Kind:
    """A kind whose bad rows raise `InvalidRotationError`, or may be replaced by `identity`."""
    return Kind(shape, check, expected, identity, InvalidRotationError)


LEAST_NORM = f"a norm of {quaternion.SMALLEST_NORM} or more"

QUATERNION = Kind((4,))
VECTOR = Kind((3,))
MATRIX = Kind((4, 4))
FINITE_VECTOR = Kind((3,), accept.finite, "finite")
DIRECTION = Kind((3,), accept.direction, "finite and not zero")
OPTIONAL_DIRECTION = Kind((3,), accept.direction_or_zero, "finite").weak()
NUMBER = Kind((), accept.moderate, "finite, and under 1e18 in size").weak()

ROTATION = rotation_kind(
    (4,), accept.rotation, f"a finite quaternion with {LEAST_NORM}", quaternion.IDENTITY
)
