"""Between rotations. `t` is a fraction, 0 at the first and 1 at the last, and broadcasts."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats, OnInvalid
from versors.formulas import interpolation
from versors.kernels import tensors
from versors.kernels.kinds import NUMBER, OPTIONAL_DIRECTION, ROTATION
from versors.kernels.rowwise import Rowwise

Outside = Literal["extrapolate", "clamp", "raise"]

_slerp = Rowwise(interpolation.slerp, (4,), q0=ROTATION, q1=ROTATION, t=NUMBER)
_slerp_winding = Rowwise(
    interpolation.slerp_winding,
    (4,),
    unless="q0 and q1 are the same rotation, so the long way or extra turns need an axis",
    q0=ROTATION,
    q1=ROTATION,
    t=NUMBER,
    turns=NUMBER,
    axis=OPTIONAL_DIRECTION,
)
_slerp_derivative = Rowwise(
    interpolation.slerp_derivative, (4,), q0=ROTATION, q1=ROTATION, t=NUMBER
)
_nlerp = Rowwise(interpolation.nlerp, (4,), q0=ROTATION, q1=ROTATION, t=NUMBER)
_squad = Rowwise(
    interpolation.squad, (4,), q0=ROTATION, a=ROTATION, b=ROTATION, q1=ROTATION, t=NUMBER
)


def slerp(
    q0: ArrayLike,
    q1: ArrayLike,
    t: ArrayLike,
    *,
    outside: Outside = "extrapolate",
    long_way: bool = False,
    turns: ArrayLike | None = None,
    axis: ArrayLike | None = None,
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """Turn about one axis at an even pace, the short way.

    Ends that are half a turn apart go about the axis, in the frame of `q0`, whose first nonzero
    component is positive.

    Args:
        outside: what a `t` outside [0, 1] does: "extrapolate", "clamp" or "raise".
        long_way: go the other way round.
        turns: whole turns to add in the direction of travel.
        axis: the world axis for `long_way` or `turns` where the ends are the same rotation.
    """
    if outside != "extrapolate":
        t = fraction(t, outside)
    if turns is None and not long_way:
        return _slerp(on_invalid, q0, q1, t)
    given = 0 if turns is None else turns, (0, 0, 0) if axis is None else axis
    if tensors.among(q0, q1, t, turns, axis):
        count, about = tensors.call(_turns_as_tensors, None, *given, q0, q1, t)
    else:
        count = arrays.as_floats(given[0], "turns", (...,))
        arrays.require_whole(count, "turns")
        about = arrays.as_floats(given[1], "axis", (..., 3))
    if long_way:  # one turn back; where the ends coincide, that must still be forward about `axis`
        count, about = -1 - count, -about
    return _slerp_winding(on_invalid, q0, q1, t, count, about)


def _turns_as_tensors(home: Any, _: None, turns: Any, axis: Any, *ends: Any) -> tuple[Any, Any]:
    count = home.floats(turns, "turns", (...,))
    whole = count - home.xp.round(count) == 0
    count = home.where_valid(whole, count, arrays.require_whole, count, "turns")
    return count, home.floats(axis, "axis", (..., 3))


def slerp_derivative(
    q0: ArrayLike, q1: ArrayLike, t: ArrayLike, *, on_invalid: OnInvalid = "raise"
) -> Floats:
    """The derivative (..., 4) of `slerp` by `t`. For the turn itself, see `angular_velocity`."""
    return _slerp_derivative(on_invalid, q0, q1, t)


def nlerp(
    q0: ArrayLike,
    q1: ArrayLike,
    t: ArrayLike,
    *,
    outside: Outside = "extrapolate",
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """Slerp's path at an uneven pace, by normalising a straight line. See `nlerp_error`."""
    return _nlerp(on_invalid, q0, q1, fraction(t, outside))


def squad(
    q0: ArrayLike,
    a: ArrayLike,
    b: ArrayLike,
    q1: ArrayLike,
    t: ArrayLike,
    *,
    outside: Outside = "extrapolate",
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """Shoemake's curve from `q0` to `q1`, drawn toward `a` and then `b`.

    For a smooth curve through many keys, use `versors.RotationTrack`.
    """
    return _squad(on_invalid, q0, a, b, q1, fraction(t, outside))


def fraction(t: ArrayLike, outside: str) -> ArrayLike:
    """`t`, after the rule for values outside [0, 1]."""
    arrays.one_of(outside, "outside", ("extrapolate", "clamp", "raise"))
    if outside == "extrapolate":
        return t
    if type(t) is float and (outside == "clamp" or 0.0 <= t <= 1.0):
        return min(max(t, 0.0), 1.0)
    if tensors.among(t):
        return tensors.call(_fraction_of_tensor, None, t, outside)  # type: ignore[no-any-return]
    given = arrays.as_floats(t, "t", (...,))
    if outside == "clamp":
        return given.clip(0, 1)
    arrays.require(~((given < 0) | (given > 1)), given, "t", "from 0 to 1")
    return given


def _fraction_of_tensor(home: Any, _: None, t: Any, outside: str) -> Any:
    t = home.floats(t, "t", (...,))
    if outside == "clamp":  # JAX's `clip` would halve the gradient at 0 and 1
        return home.xp.where(t < 0, 0.0, home.xp.where(t > 1, 1.0, t))
    return home.where_valid(~((t < 0) | (t > 1)), t, fraction, t, outside)
