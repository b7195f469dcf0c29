"""Rotations that are defined by directions. The vectors given are unit vectors."""

from versors.formulas import conversions, quaternion, vector
from versors.formulas.primitives import Mask, Vector, precision


def shortest_arc(a: Vector, b: Vector) -> Vector:
    # Going by the sum keeps the axis exact for nearly opposite vectors.
    middle = vector.add(a, b)
    squared = vector.dot(middle, middle)
    opposite = squared < (4.0 * float(precision(squared).eps)) ** 2
    x, y, z = a
    half_turn = vector.choose(
        abs(z) < 0.9, (0.0 * x, -x * z, -y * z, 1.0 - z * z), (0.0, 1.0 - x * x, -y * x, -z * x)
    )
    return vector.normalize(
        vector.choose(opposite, half_turn, (0.5 * squared, *vector.cross(a, middle)))
    )


def _frame(forward: Vector, up: Vector) -> tuple[Vector, Mask]:
    """What turns x to `forward` and y toward `up`, and whether these two differ enough."""
    side, sine = vector.direction(vector.cross(forward, up), quaternion.X_AXIS)
    true_up = vector.normalize_or(vector.cross(side, forward), up)
    columns = zip(forward, true_up, vector.cross(forward, true_up), strict=True)
    q = conversions.from_matrix(tuple(x for row in columns for x in row))
    return q, sine > 64.0 * float(precision(sine).eps)


def look_at(direction: Vector, up: Vector, local_forward: Vector, local_up: Vector) -> Vector:
    (world, world_found), (own, own_found) = _frame(direction, up), _frame(local_forward, local_up)
    q = relative(own, world, local=False)
    return (*q, world_found & own_found)


def swing_twist(q: Vector, axis: Vector) -> Vector:
    along = vector.dot(q[1:], axis)
    squared = q[0] * q[0] + along * along
    # A swing of half a turn leaves the twist undefined: call it none.
    defined = squared > float(precision(squared).eps) ** 2
    twist = vector.choose(defined, (q[0], *vector.scale(axis, along)), quaternion.IDENTITY)
    twist = quaternion.canonical(vector.normalize(twist))
    return quaternion.multiply(q, quaternion.conjugate(twist)) + twist


def relative(a: Vector, b: Vector, *, local: bool) -> Vector:
    """The short way from the rotation `a` to `b`."""
    b = quaternion.align(b, a)
    if local:
        return quaternion.relative(a, b)
    return quaternion.conjugate(
        quaternion.relative(quaternion.conjugate(a), quaternion.conjugate(b))
    )
