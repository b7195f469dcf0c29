"""Applying, comparing, aiming and splitting rotations."""

from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats, Frame, OnInvalid
from versors.formulas import aiming, conversions, quaternion
from versors.kernels.kinds import DIRECTION, ROTATION, VECTOR
from versors.kernels.rowwise import Rowwise

sign_toward = Rowwise(quaternion.sign_toward, (), q=ROTATION, reference=ROTATION)
"""1 or -1: the factor that makes `q` the short way from `reference`."""

_normalize = Rowwise(conversions.unchanged, (4,), q=ROTATION)
_canonical = Rowwise(quaternion.canonical, (4,), q=ROTATION)
_rotate = Rowwise(quaternion.rotate, (3,), q=ROTATION, v=VECTOR)
_angle = Rowwise(quaternion.angle, (), q=ROTATION)
_angle_between = Rowwise(quaternion.angle_between, (), a=ROTATION, b=ROTATION)
_relative = {
    frame: Rowwise(
        aiming.relative, (4,), options={"local": frame == "local"}, a=ROTATION, b=ROTATION
    )
    for frame in arrays.FRAMES
}
_shortest_arc = Rowwise(aiming.shortest_arc, (4,), a=DIRECTION, b=DIRECTION)
_look_at = Rowwise(
    aiming.look_at,
    (4,),
    unless="up must not be parallel to direction, nor local_up to local_forward",
    direction=DIRECTION,
    up=DIRECTION.weak(),
    local_forward=DIRECTION.weak(),
    local_up=DIRECTION.weak(),
)
_swing_twist = Rowwise(aiming.swing_twist, [(4,), (4,)], q=ROTATION, axis=DIRECTION.weak())


def normalize(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """At norm 1, with the sign kept."""
    return _normalize(on_invalid, q)


def canonical(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """At norm 1 with w positive or, for a half turn, the first nonzero component of the axis."""
    return _canonical(on_invalid, q)


def rotate(q: ArrayLike, v: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The vectors `v` (..., 3), turned by `q`."""
    return _rotate(on_invalid, q, v)


def angle(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """How far each rotation turns, from 0 to pi."""
    return _angle(on_invalid, q)


def angle_between(a: ArrayLike, b: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The angle of the short way from `a` to `b`, from 0 to pi, exact also when it is tiny."""
    return _angle_between(on_invalid, a, b)


def relative(
    a: ArrayLike, b: ArrayLike, *, frame: Frame = "local", on_invalid: OnInvalid = "raise"
) -> Floats:
    """The short way `r` from `a` to `b`: `b` is `multiply(a, r)`, or `(r, a)` in "world"."""
    arrays.one_of(frame, "frame", arrays.FRAMES)
    return _relative[frame](on_invalid, a, b)


def shortest_arc(a: ArrayLike, b: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The smallest rotation that turns the direction `a` (..., 3) to `b`.

    Opposite ones get a half turn about the axis nearest to z or, if they lie near z, to x.
    """
    return _shortest_arc(on_invalid, a, b)


def look_at(
    direction: ArrayLike,
    up: ArrayLike = (0, 1, 0),
    *,
    local_forward: ArrayLike = (0, 0, -1),
    local_up: ArrayLike = (0, 1, 0),
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """What turns `local_forward` to `direction`, with `local_up` as near to `up` as it can be.

    The defaults are those of a glTF or OpenGL camera.
    """
    return _look_at(on_invalid, direction, up, local_forward, local_up)


def swing_twist(
    q: ArrayLike, axis: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> tuple[Floats, Floats]:
    """`q` as `multiply(swing, twist)`: a twist about the local `axis`, then a swing of it."""
    swing, twist = _swing_twist(on_invalid, q, axis)
    return swing, twist
