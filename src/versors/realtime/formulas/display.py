"""Poses between two snapshots. A pose starts at `position` and `q`, and `t` is one component."""

from versors.formulas import interpolation, quaternion, vector
from versors.formulas.primitives import Vector, select, shortcut

WOUND_ANGLE = 2.0
"""Below this many radians, an intended turn can only mean the short way."""


def short_turn(q0: Vector, q1: Vector) -> Vector:
    """The rotation vector from `q0` to `q1`, then 1 if `q1` had to change its sign, or else 0."""
    side = quaternion.side_of(q1, q0)
    return (*interpolation.turn_between(q0, q1), select(side < 0.0, 1.0, abs(side) * 0.0))


def wound_turn(q0: Vector, q1: Vector, intended: Vector, *, local: bool) -> Vector:
    """The intended turn if it is a large one, then the short turn that is left to reach `q1`.

    Adding whole turns to the short way instead would fail where the ends nearly coincide, since
    rounding alone then sets its axis.
    """
    own = intended if local else quaternion.rotate(quaternion.conjugate(q0), intended)
    spin = vector.choose(vector.dot(own, own) > WOUND_ANGLE**2, own, (0.0, 0.0, 0.0))
    return (*spin, *interpolation.turn_between(interpolation.advance(q0, spin, 1.0), q1))


def _moved(position: Vector, travel: Vector, t: Vector) -> Vector:
    return vector.add(position, vector.scale(travel, t[0]))


def slerp_pose(position: Vector, travel: Vector, q: Vector, turn: Vector, t: Vector) -> Vector:
    return (*_moved(position, travel, t), *interpolation.advance(q, turn, t[0]))


def nlerp_pose(position: Vector, travel: Vector, q: Vector, end: Vector, t: Vector) -> Vector:
    return (*_moved(position, travel, t), *interpolation.nlerp(q, end, t))


def wound_pose(position: Vector, travel: Vector, q: Vector, turns: Vector, t: Vector) -> Vector:
    spin = turns[:3]
    spun = shortcut(vector.dot(spin, spin) == 0.0, q, lambda: interpolation.advance(q, spin, t[0]))
    return slerp_pose(position, travel, spun, turns[3:], t)
