"""Applying, comparing, aiming and splitting rotations."""

from __future__ import annotations

from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats, Frame, OnInvalid
from versors.engine.kinds import DIRECTION, ROTATION, VECTOR
from versors.engine.rowwise import Rowwise
from versors.formulas import aiming, conversions, quaternion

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
    """Scale to norm 1, and keep the sign.

    Args:
        q: rotations (..., 4).
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        Unit quaternions (..., 4).

    Raises:
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import quat
        >>> quat.normalize([[-3, 0, 0, 4], [0, 0, 0, 0]], on_invalid="identity").round(3)
        array([[-0.6,  0. ,  0. ,  0.8],
               [ 1. ,  0. ,  0. ,  0. ]])
    """
    return _normalize(on_invalid, q)


def canonical(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """Scale to norm 1 and make w positive, so that `q` and `-q` give the same numbers.

    For a half turn, where w is zero, the first nonzero component of the axis is made positive.

    Args:
        q: rotations (..., 4).
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        Unit quaternions (..., 4).

    Raises:
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import quat
        >>> quat.canonical([-1, 1, -1, 1]).round(3)
        array([ 0.5, -0.5,  0.5, -0.5])
    """
    return _canonical(on_invalid, q)


def rotate(q: ArrayLike, v: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """Rotate vectors.

    Args:
        q: rotations (..., 4).
        v: vectors (..., 3). NaN passes through, so missing points stay missing.
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        The rotated vectors (..., 3).

    Raises:
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> about_z = quat.from_axis_angle([0, 0, 1], np.pi / 2)
        >>> quat.rotate(about_z, [[2, 1, 0], [1, 2, 3]]).round(3)
        array([[-1.,  2.,  0.],
               [-2.,  1.,  3.]])
    """
    return _rotate(on_invalid, q, v)


def angle(q: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The angle of each rotation, the short way.

    Args:
        q: rotations (..., 4).
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        Radians (...), from 0 to pi.

    Raises:
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> q = quat.from_axis_angle([0, 0, 1], np.radians([40, 270]))
        >>> np.degrees(quat.angle(q)).round(3)
        array([40., 90.])
    """
    return _angle(on_invalid, q)


def angle_between(a: ArrayLike, b: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The angle of the short way between two rotations, accurate also when it is tiny.

    Args:
        a: rotations (..., 4).
        b: rotations (..., 4).
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        Radians (...), from 0 to pi.

    Raises:
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> a, b = quat.from_axis_angle([0, 0, 1], np.radians([170, -170]))
        >>> print(np.degrees(quat.angle_between(a, b)).round(3))
        20.0
    """
    return _angle_between(on_invalid, a, b)


def relative(
    a: ArrayLike, b: ArrayLike, *, frame: Frame = "local", on_invalid: OnInvalid = "raise"
) -> Floats:
    """The rotation `r` from `a` to `b`, the short way.

    Args:
        a: the rotations (..., 4) to start from.
        b: the rotations (..., 4) to reach.
        frame: "local", for which `b` is `multiply(a, r)`, or "world", for `multiply(r, a)`.
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        Unit quaternions (..., 4).

    Raises:
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> a = quat.from_rotvec([0, 0, np.pi / 2])
        >>> b = quat.multiply(a, quat.from_rotvec([0.1, 0.2, 0.3]))  # in the frame of a
        >>> quat.to_rotvec(quat.relative(a, b)).round(3)
        array([0.1, 0.2, 0.3])
        >>> quat.to_rotvec(quat.relative(a, b, frame="world")).round(3)
        array([-0.2,  0.1,  0.3])
    """
    checks.one_of(frame, "frame", arrays.FRAMES)
    return _relative[frame](on_invalid, a, b)


def shortest_arc(a: ArrayLike, b: ArrayLike, *, on_invalid: OnInvalid = "raise") -> Floats:
    """The smallest rotation that takes one direction to another.

    Opposite directions get a half turn about the perpendicular axis that is nearest to z or, if
    they lie near z, to x.

    Args:
        a: the directions (..., 3) to start from, of any length but zero.
        b: the directions (..., 3) to reach, likewise.
        on_invalid: "nan" gives NaN for a row with an invalid direction. The other values raise.

    Returns:
        Unit quaternions (..., 4).

    Raises:
        InvalidInputError: a direction is zero or not finite.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> np.degrees(quat.to_rotvec(quat.shortest_arc([1, 0, 0], [1, 1, 0]))).round(3)
        array([ 0.,  0., 45.])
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
    """The rotation that aims `local_forward` along `direction`, with `local_up` nearest to `up`.

    The defaults are those of a glTF or OpenGL camera, which looks along its -z.

    Args:
        direction: where to aim (..., 3) in the world, such as the target minus the position.
        up: the world's up direction (..., 3).
        local_forward: the object's own forward direction (..., 3).
        local_up: the object's own up direction (..., 3).
        on_invalid: "nan" gives NaN for a row with invalid directions. The other values raise.

    Returns:
        Unit quaternions (..., 4), from the object's frame to the world's.

    Raises:
        InvalidInputError: a direction is zero or not finite, `up` is parallel to `direction`, or
            `local_up` is parallel to `local_forward`.

    Examples:
        >>> from versors import quat
        >>> camera = quat.look_at([3, 0, 4])
        >>> quat.rotate(camera, [0, 0, -1]).round(3)
        array([0.6, 0. , 0.8])
    """
    return _look_at(on_invalid, direction, up, local_forward, local_up)


def swing_twist(
    q: ArrayLike, axis: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> tuple[Floats, Floats]:
    """Split `q` into `multiply(swing, twist)`: a twist about `axis`, then a swing of that axis.

    Where the swing is half a turn, the twist is undefined, and is given as the identity.

    Args:
        q: rotations (..., 4).
        axis: the twist axis (..., 3) in the local frame, such as a bone's direction.
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        swing: unit quaternions (..., 4), about an axis perpendicular to `axis`.
        twist: unit quaternions (..., 4), about `axis`.

    Raises:
        InvalidInputError: an axis is zero or not finite.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> q = quat.from_euler([40, 70], "zx", intrinsic=True, degrees=True)
        >>> swing, twist = quat.swing_twist(q, [1, 0, 0])
        >>> np.degrees(quat.angle([swing, twist])).round(3)
        array([40., 70.])
    """
    swing, twist = _swing_twist(on_invalid, q, axis)
    return swing, twist
