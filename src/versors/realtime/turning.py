"""One step of a simulation, on plain arrays, with the same bits on every machine."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats, Frame, OnInvalid
from versors.engine import kinds
from versors.engine.rowwise import Rowwise
from versors.quat.kinds import angle_kind
from versors.realtime.arguments import refuse_display
from versors.realtime.formulas import ticks

EXACT_ROTATION = kinds.ROTATION._replace(accept=ticks.accept_rotation)
_RATE = angle_kind(3)._replace(accept=ticks.accept_rate)
_TOO_FAST = "angular_velocity times dt must be finite, even when squared"

normalize = Rowwise(ticks.normalize, (4,), q=EXACT_ROTATION)
spin = Rowwise(ticks.spin, (4,), unless=_TOO_FAST, angular_velocity=_RATE, dt=kinds.NUMBER)

_advance = {
    frame: Rowwise(
        ticks.advance,
        (4,),
        unless=_TOO_FAST,
        options={"local": frame == "local"},
        q=EXACT_ROTATION,
        angular_velocity=_RATE,
        dt=kinds.NUMBER,
    )
    for frame in arrays.FRAMES
}
_apply_delta = {
    frame: Rowwise(
        ticks.apply_delta,
        (4,),
        options={"local": frame == "local"},
        q=EXACT_ROTATION,
        delta=EXACT_ROTATION,
    )
    for frame in arrays.FRAMES
}


def advance(
    q: ArrayLike,
    angular_velocity: ArrayLike,
    dt: ArrayLike,
    frame: Frame = "local",
    *,
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """Turn rotations at a steady rate for one step, with the same bits on every machine.

    Args:
        q: (..., 4) rotations.
        angular_velocity: (..., 3) in radians a second.
        dt: (...) seconds, or `timedelta64`.
        frame: "local" if the rate is about the moving axes, or "world".
        on_invalid: for a bad row: "raise", give "nan", or read it as the "identity".

    Returns:
        (..., 4) unit quaternions.

    Raises:
        InvalidRotationError: a rotation is zero or not finite.
        InvalidInputError: an argument is a `DisplayArray`.

    Examples:
        >>> from versors import quat, realtime
        >>> q = realtime.advance([1, 0, 0, 0], [0, 0, 2], dt=0.25)
        >>> quat.to_rotvec(q).round(9)
        array([0. , 0. , 0.5])
    """
    checks.one_of(frame, "frame", arrays.FRAMES)
    if type(q) is not np.ndarray or type(angular_velocity) is not np.ndarray:
        refuse_display(q, "q")
        refuse_display(angular_velocity, "angular_velocity")
    if type(dt) is not float:
        refuse_display(dt, "dt")
        dt = checks.as_seconds(dt, "dt", (...,))
    return _advance[frame](on_invalid, q, angular_velocity, dt)


def apply_delta(
    q: ArrayLike, delta: ArrayLike, frame: Frame = "local", *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """Turn rotations by others, with the same bits on every machine.

    Args:
        q: (..., 4) rotations.
        delta: (..., 4) the turns.
        frame: "local" to turn about the axes of `q`, or "world".
        on_invalid: for a bad row: "raise", give "nan", or read it as the "identity".

    Returns:
        (..., 4) unit quaternions.

    Raises:
        InvalidRotationError: a rotation is zero or not finite.
        InvalidInputError: an argument is a `DisplayArray`.

    Examples:
        >>> from versors import realtime
        >>> realtime.apply_delta([0, 1, 0, 0], [0, 0, 1, 0])
        array([0., 0., 0., 1.])
    """
    checks.one_of(frame, "frame", arrays.FRAMES)
    refuse_display(q, "q")
    refuse_display(delta, "delta")
    return _apply_delta[frame](on_invalid, q, delta)
