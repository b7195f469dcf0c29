"""The simulation's arithmetic: correctly rounded operations only, in a fixed order.

Stored input logs depend on every bit of these results, and so on the formulas that they call.
"""

from versors.formulas import accept, conversions, quaternion, vector
from versors.formulas.primitives import Real, Vector, shortcut
from versors.formulas.rounding import unfused


def accept_rotation(q: Vector) -> Vector:
    """Like `accept.rotation`, but `q` keeps its bits unless its square could overflow."""
    with unfused():
        ordinary = quaternion.is_rotation(q) & (vector.dot(q, q) < 1e18)
        return shortcut(ordinary, (*q, ordinary), lambda: accept.rotation(q))


def accept_rate(angular_velocity: Vector) -> Vector:
    with unfused():
        return accept.angles(angular_velocity)


def normalize(q: Vector) -> Vector:
    with unfused():
        return vector.normalize(q)


def norm_excess(q: Vector) -> Real:
    """How far the squared norm is from 1."""
    with unfused():
        return abs(vector.dot(q, q) - 1.0)


def spin(angular_velocity: Vector, dt: Vector) -> Vector:
    """The rotation of one tick, then whether its angle was small enough to square."""
    with unfused():
        delta = conversions.from_rotvec(vector.scale(angular_velocity, dt[0]))
        return (*delta, abs(delta[0]) < 2.0)


def compose(q: Vector, delta: Vector, *, local: bool) -> Vector:
    with unfused():
        return quaternion.multiply(q, delta) if local else quaternion.multiply(delta, q)


def apply_delta(q: Vector, delta: Vector, *, local: bool) -> Vector:
    return normalize(compose(q, delta, local=local))


def advance(q: Vector, angular_velocity: Vector, dt: Vector, *, local: bool) -> Vector:
    *delta, finite = spin(angular_velocity, dt)
    return (*apply_delta(q, tuple(delta), local=local), finite)
