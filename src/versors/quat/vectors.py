"""Slerp of directions, in any dimension."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats
from versors.engine import tensors
from versors.engine.kinds import NUMBER, Kind
from versors.engine.rowwise import Rowwise
from versors.errors import InvalidInputError
from versors.formulas import interpolation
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
    """Slerp between two directions, in any dimension.

    Args:
        a: directions (..., n) at `t` = 0, of any length but zero.
        b: directions (..., n) at `t` = 1, likewise.
        t: fractions (...) of the arc.
        through: a direction (..., n) that picks the plane of the arc where `a` and `b` are
            opposite. The arc leaves `a` toward it.
        outside: what a `t` outside [0, 1] does: "extrapolate", "clamp" or "raise".

    Returns:
        Unit vectors (..., n).

    Raises:
        InvalidInputError: a direction is zero or not finite, `t` is not finite or `outside` refuses
            it, or the ends are opposite and `through` is missing or on their line.

    Examples:
        >>> from versors import quat
        >>> quat.slerp_vectors([1, 0], [0, 1], 1 / 3).round(3)
        array([0.866, 0.5  ])
        >>> quat.slerp_vectors([1, 0], [-1, 0], 0.25, through=[0, -1]).round(3)
        array([ 0.707, -0.707])
    """
    if tensors.among(a, b, t, through):
        return tensors.call(_slerp_tensor_vectors, None, a, b, t, through, outside)  # type: ignore[no-any-return]
    start = _unit(a, "a", "n")
    end = _unit(b, "b", start.shape[-1])
    dtype = np.result_type(start, end)
    t = checks.finite_floats(fraction(t, outside), "t", (...,), dtype)
    checks.broadcast_shapes(a=start.shape[:-1], b=end.shape[:-1], t=t.shape)
    difference, total = end - start, end + start
    difference_norm, total_norm = _length(difference), _length(total)
    # The shorter of the two has the more accurate component perpendicular to `start`.
    perpendicular, tolerance = (
        _perpendicular(np.where(difference_norm < total_norm, difference, total), start),
        16 * np.finfo(dtype).eps,
    )
    if (opposite := total_norm < tolerance).any():
        if through is not None:
            toward = _unit(through, "through", start.shape[-1]).astype(dtype)
            checks.broadcast_shapes(
                ends=difference.shape[:-1], through=toward.shape[:-1], t=t.shape
            )
            perpendicular = np.where(
                opposite, _perpendicular(_perpendicular(toward, start), start), perpendicular
            )
        if (ambiguous := (opposite & (_length(perpendicular) < tolerance))[..., 0]).any():
            where = checks.place("", np.unravel_index(np.argmax(ambiguous), ambiguous.shape))
            raise InvalidInputError(
                f"a{where} and b{where} are opposite: give `through`, a direction off their line"
            )
    angle = t[..., None] * 2 * np.arctan2(difference_norm, total_norm)
    sideways = np.sin(angle) / np.maximum(_length(perpendicular), np.finfo(dtype).tiny)
    result: Floats = np.cos(angle) * start + sideways * perpendicular
    return result


def _slerp_tensor_vectors(
    backend: Any, _: None, a: Any, b: Any, t: Any, through: Any, outside: Outside
) -> Any:
    xp, dtype = backend.xp, backend.result_type(a=a, b=b)
    tolerance = 16 * float(np.finfo(dtype).eps)
    numpy_call = partial(_slerp_on_host, outside), a, b, t, through

    def dot(x: Any, y: Any) -> Any:
        return xp.sum(x * y, axis=-1, keepdims=True)

    def perpendicular(x: Any) -> Any:
        return x - start * dot(x, start)

    def unit(value: Any, name: str, size: int | str) -> Any:
        x = backend.floats(value, name, (..., size), dtype)
        squared = dot(x, x)
        usable = (squared > float(np.finfo(dtype).tiny)) & (squared < np.inf)
        return backend.where_valid(usable, x, *numpy_call) / xp.sqrt(squared)

    start = unit(a, "a", "n")
    end = unit(b, "b", start.shape[-1])
    t = backend.floats(fraction(t, outside), "t", (...,), dtype)
    backend.require(xp.isfinite(t), *numpy_call)
    backend.broadcast_shapes(a=start.shape[:-1], b=end.shape[:-1], t=t.shape)
    cosine, opposite = dot(start, end), dot(end + start, end + start) < tolerance**2
    sideways = perpendicular(xp.where(cosine > 0, end - start, end + start))
    sine_squared, found = xp.where(opposite, 0.0, dot(sideways, sideways)), ~opposite
    if through is not None:
        toward = unit(through, "through", start.shape[-1])
        backend.broadcast_shapes(ends=cosine.shape[:-1], through=toward.shape[:-1], t=t.shape)
        toward = perpendicular(perpendicular(toward))
        off_line = dot(toward, toward) >= tolerance**2
        toward = toward / xp.sqrt(xp.where(off_line, dot(toward, toward), 1.0))
        sideways, found = xp.where(opposite, toward, sideways), found | off_line
    weights = _arc_weights("nan", cosine[..., 0], sine_squared[..., 0], t)
    return weights[..., :1] * start + weights[..., 1:] * backend.where_valid(
        found, sideways, *numpy_call
    )


def _slerp_on_host(outside: Outside, a: Any, b: Any, t: Any, through: Any) -> Floats:
    return slerp_vectors(a, b, t, through=through, outside=outside)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i", a, b)[..., None]  # type: ignore[no-any-return]


def _length(vectors: Floats) -> Floats:
    return np.sqrt(_dot(vectors, vectors))


def _perpendicular(vectors: Floats, unit: Floats) -> Floats:
    return vectors - unit * _dot(vectors, unit)


def _unit(value: ArrayLike, name: str, size: int | str) -> Floats:
    vectors = checks.as_floats(value, name, (..., size))
    length = _length(vectors)
    usable = (length > np.finfo(length.dtype).tiny ** 0.5) & (length < np.inf)
    checks.require(usable[..., 0], vectors, name, "of a finite length that is not zero")
    return vectors / length
