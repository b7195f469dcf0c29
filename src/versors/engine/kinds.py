"""The kinds of argument that array functions take."""

from collections.abc import Callable
from typing import NamedTuple

from versors.errors import InvalidInputError, InvalidRotationError
from versors.formulas import accept, dual, matrix, quaternion
from versors.formulas.primitives import Vector


class Kind(NamedTuple):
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


def _rotation(
    shape: tuple[int, ...], check: Callable[[Vector], Vector], expected: str, identity: Vector
) -> Kind:
    return Kind(shape, check, expected, identity, InvalidRotationError)


_NORM = f"a norm of {quaternion.SMALLEST_NORM} or more"

QUATERNION = Kind((4,))
DUAL_QUATERNION = Kind((8,))
VECTOR = Kind((3,))
MATRIX = Kind((4, 4))
FINITE_VECTOR = Kind((3,), accept.finite, "finite")
DIRECTION = Kind((3,), accept.direction, "finite and not zero")
OPTIONAL_DIRECTION = Kind((3,), accept.direction_or_zero, "finite").weak()
NUMBER = Kind((), accept.moderate, "finite, and under 1e18 in size").weak()

ROTATION = _rotation(
    (4,), accept.rotation, f"a finite quaternion with {_NORM}", quaternion.IDENTITY
)
MOTION = _rotation(
    (8,), accept.rigid_motion, f"finite, and its real part have {_NORM}", dual.IDENTITY
)
INVERTIBLE = _rotation((4,), accept.invertible, "other than zero", quaternion.IDENTITY)
INVERTIBLE_DUAL = _rotation(
    (8,), accept.invertible, "other than zero in its real part", dual.IDENTITY
)
ANGLE = _rotation((), accept.finite, "finite", (0.0,))
ROTATION_MATRIX = _rotation(
    (3, 3), accept.rotation_matrix, "finite, and neither a mirror nor singular", matrix.IDENTITY
)
RIGID_MATRIX = _rotation(
    (4, 4),
    accept.rigid_matrix,
    "finite, neither a mirror nor singular, and end in the row (0, 0, 0, 1)",
    (*matrix.AFFINE_IDENTITY, 0.0, 0.0, 0.0, 1.0),
)


def angles(count: int) -> Kind:
    """Euler angles, a rotation vector, or anything else that is no rotation when all zero."""
    return _rotation((count,), accept.angles, "finite, even when squared", (0.0,) * count)
