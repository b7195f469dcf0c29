"""Slerp of directions, in any dimension."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.formulas import interpolation
from versors.kernels import tensors
from versors.kernels.kinds import NUMBER, Kind
from versors.kernels.rowwise import Rowwise
from versors.quat.interpolation import Outside, fraction

_arc_weights = Rowwise(interpolation.arc_weights, (2,), cosine=Kind(()), z=Kind(()), t=NUMBER)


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
    if tensors.among(a, b, t, through):
        return tensors.call(_slerp_tensor_vectors, None, a, b, t, through, outside)  # type: ignore[no-any-return]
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


def _slerp_tensor_vectors(
    home: Any, _: None, a: Any, b: Any, t: Any, through: Any, outside: Outside
) -> Any:
    xp, dtype = home.xp, home.result_type(a=a, b=b)
    noise = 16 * float(np.finfo(dtype).eps)
    twin = partial(_slerp_on_host, outside), a, b, t, through

    def dot(x: Any, y: Any) -> Any:
        return xp.sum(x * y, axis=-1, keepdims=True)

    def across(x: Any) -> Any:
        return x - start * dot(x, start)

    def unit(value: Any, name: str, size: int | str) -> Any:
        x = home.floats(value, name, (..., size), dtype)
        squared = dot(x, x)
        usable = (squared > float(np.finfo(dtype).tiny)) & (squared < np.inf)
        return home.where_valid(usable, x, *twin) / xp.sqrt(squared)

    start = unit(a, "a", "n")
    end = unit(b, "b", start.shape[-1])
    share = home.floats(fraction(t, outside), "t", (...,), dtype)
    home.require(xp.isfinite(share), *twin)
    home.broadcast_shapes(a=start.shape[:-1], b=end.shape[:-1], t=share.shape)
    cosine, opposite = dot(start, end), dot(end + start, end + start) < noise**2
    sideways = across(xp.where(cosine > 0, end - start, end + start))
    sine_squared, found = xp.where(opposite, 0.0, dot(sideways, sideways)), ~opposite
    if through is not None:
        toward = unit(through, "through", start.shape[-1])
        home.broadcast_shapes(ends=cosine.shape[:-1], through=toward.shape[:-1], t=share.shape)
        toward = across(across(toward))
        off_line = dot(toward, toward) >= noise**2
        toward = toward / xp.sqrt(xp.where(off_line, dot(toward, toward), 1.0))
        sideways, found = xp.where(opposite, toward, sideways), found | off_line
    weights = _arc_weights("nan", cosine[..., 0], sine_squared[..., 0], share)
    return weights[..., :1] * start + weights[..., 1:] * home.where_valid(found, sideways, *twin)


def _slerp_on_host(outside: Outside, a: Any, b: Any, t: Any, through: Any) -> Floats:
    return slerp_vectors(a, b, t, through=through, outside=outside)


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
