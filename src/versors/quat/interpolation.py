"""Between rotations. `t` is a fraction, 0 at the first and 1 at the last, and broadcasts."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats, OnInvalid
from versors.errors import InvalidInputError
from versors.formulas import interpolation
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
    count = arrays.as_floats(0 if turns is None else turns, "turns", (...,))
    arrays.require_whole(count, "turns")
    about = arrays.as_floats((0, 0, 0) if axis is None else axis, "axis", (..., 3))
    if long_way:  # one turn back; where the ends coincide, that must still be forward about `axis`
        count, about = -1 - count, -about
    return _slerp_winding(on_invalid, q0, q1, t, count, about)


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


def slerp_vectors(
    a: ArrayLike,
    b: ArrayLike,
    t: ArrayLike,
    *,
    through: ArrayLike | None = None,
    outside: Outside = "extrapolate",
) -> Floats:
    """Unit vectors (..., n) along the arc between two directions, in any dimension.

    Opposite directions lie in many planes, so they need `through`: a direction to pass toward.
    """
    start = _unit(a, "a", "n")
    end = _unit(b, "b", start.shape[-1])
    dtype = np.result_type(start, end)
    share = arrays.finite_floats(fraction(t, outside), "t", (...,), dtype)
    arrays.broadcast_shapes(a=start.shape[:-1], b=end.shape[:-1], t=share.shape)
    apart, together = end - start, end + start
    gap, overlap = _length(apart), _length(together)
    # The shorter of the two has the more exact part across `start`.
    across, noise = (
        _across(np.where(gap < overlap, apart, together), start),
        16 * np.finfo(dtype).eps,
    )
    if (opposite := overlap < noise).any():
        if through is not None:
            toward = _unit(through, "through", start.shape[-1]).astype(dtype)
            arrays.broadcast_shapes(ends=apart.shape[:-1], through=toward.shape[:-1], t=share.shape)
            across = np.where(opposite, _across(_across(toward, start), start), across)
        if (lost := (opposite & (_length(across) < noise))[..., 0]).any():
            where = arrays.place("", np.unravel_index(np.argmax(lost), lost.shape))
            raise InvalidInputError(
                f"a{where} and b{where} are opposite: give `through`, a direction off their line"
            )
    turned = share[..., None] * 2 * np.arctan2(gap, overlap)
    sideways = np.sin(turned) / np.maximum(_length(across), np.finfo(dtype).tiny)
    result: Floats = np.cos(turned) * start + sideways * across
    return result


def fraction(t: ArrayLike, outside: str) -> ArrayLike:
    """`t`, after the rule for values outside [0, 1]."""
    arrays.one_of(outside, "outside", ("extrapolate", "clamp", "raise"))
    if outside == "extrapolate":
        return t
    given = arrays.as_floats(t, "t", (...,))
    if outside == "clamp":
        return given.clip(0, 1)
    arrays.require(~((given < 0) | (given > 1)), given, "t", "from 0 to 1")
    return given


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i", a, b)[..., None]  # type: ignore[no-any-return]


def _length(vectors: Floats) -> Floats:
    return np.sqrt(_dot(vectors, vectors))


def _across(vectors: Floats, unit: Floats) -> Floats:
    return vectors - unit * _dot(vectors, unit)


def _unit(value: ArrayLike, name: str, size: int | str) -> Floats:
    vectors = arrays.as_floats(value, name, (..., size))
    length = _length(vectors)
    usable = (length > np.finfo(length.dtype).tiny ** 0.5) & (length < np.inf)
    arrays.require(usable[..., 0], vectors, name, "of a finite length that is not zero")
    return vectors / length
