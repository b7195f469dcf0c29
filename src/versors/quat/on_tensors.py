"""Scans and reductions across rows, for tensors. The NumPy version of each raises its errors.
Products of matrices are written as sums: a GPU may round `@` to half precision."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from versors import checks
from versors.arrays import FLOAT64
from versors.errors import InvalidInputError
from versors.quat.algebra import multiply
from versors.quat.conversions import from_matrix, from_rotvec, to_matrix
from versors.quat.rotations import canonical, normalize, shortest_arc, sign_toward

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend


def make_continuous(backend: Backend, _: None, q: Any, axis: int) -> Any:
    xp, given = backend.xp, backend.floats(q, "q", (..., "samples", 4))
    axis = checks.leading_axis(axis, given.ndim - 1)
    unit = backend.axis_moved(normalize(given), axis, 0)
    flips = sign_toward("raise", unit[1:], unit[:-1])
    signs = xp.cumulative_prod(xp.concat([xp.ones_like(unit[:1, ..., 0]), flips]), axis=0)
    return given * backend.axis_moved(backend.detached(signs), 0, axis)[..., None]


def running_products(
    backend: Backend, first: Any, steps: Any, compose: Callable[[Any, Any], Any]
) -> Any:
    """(n + 1, ..., 4) from `first` and n steps, by pairs, so that rounding grows as log(n)."""
    xp = backend.xp
    objects = backend.broadcast_shapes(start=first.shape[:-1], angular_velocity=steps.shape[1:-1])
    steps = steps[(slice(None), *[None] * (len(objects) + 2 - steps.ndim))]
    parts = first[None], steps
    factors = xp.concat([xp.broadcast_to(x, (x.shape[0], *objects, 4)) for x in parts])

    def accumulate(x: Any) -> Any:
        if x.shape[0] < 2:
            return x
        odd = accumulate(compose(x[:-1:2], x[1::2]))
        even = xp.concat([x[:1], compose(odd[: (x.shape[0] - 1) // 2], x[2::2])])
        paired = xp.stack([even[: odd.shape[0]], odd], axis=1)
        return xp.concat(
            [xp.reshape(paired, (2 * odd.shape[0], *x.shape[1:])), even[odd.shape[0] :]]
        )

    return accumulate(factors)


def normalized_weights(backend: Backend, weights: Any, shape: tuple[int, ...]) -> Any:
    """What `checks.as_weights` gives."""
    xp, given = backend.xp, [1.0] * shape[-1] if weights is None else weights
    given = backend.floats(given, "weights", (..., shape[-1]), FLOAT64)
    backend.broadcast_shapes(weights=given.shape, values=shape)
    total = xp.sum(given, axis=-1, keepdims=True)
    valid = (given >= 0) & (total > 0) & (total < math.inf)
    backend.require(total > 0, checks.as_weights, given, tuple(shape))  # also if there are none
    return backend.where_valid(valid, given, checks.as_weights, given, tuple(shape)) / total


def mean(backend: Backend, _: None, q: Any, weights: Any, axis: int) -> Any:
    given = backend.floats(q, "q", (..., "samples", 4))
    axis = checks.leading_axis(axis, given.ndim - 1)
    matrices = backend.axis_moved(to_matrix(backend.cast(given, FLOAT64)), axis, given.ndim - 2)
    if weights is not None:
        weights = backend.floats(weights, "weights", (...,))
        require_weight_axes(tuple(weights.shape), tuple(given.shape[:-1]))
        if weights.ndim > 1:
            weights = backend.axis_moved(weights, axis, weights.ndim - 1)
    weighted = matrices * normalized_weights(backend, weights, matrices.shape[:-2])[..., None, None]
    return backend.cast(
        _nearest(backend, backend.xp.sum(weighted, axis=-3)), backend.precision_of(given)
    )


def require_weight_axes(found: tuple[int, ...], leading: tuple[int, ...]) -> None:
    if len(found) not in (1, len(leading)):
        raise InvalidInputError(f"weights must have one axis or the shape {leading}, got {found}")


def best_fit(
    backend: Backend, numpy_version: Callable[..., Any], source: Any, target: Any, weights: Any
) -> Any:
    xp, dtype = backend.xp, backend.result_type(source=source, target=target)
    a = backend.floats(source, "source", (..., "n", 3), FLOAT64)
    b = backend.floats(target, "target", (..., a.shape[-2], 3), FLOAT64)
    weight = normalized_weights(
        backend, weights, backend.broadcast_shapes(source=a.shape[:-1], target=b.shape[:-1])
    )
    covariance = xp.sum((b * weight[..., None])[..., None] * a[..., None, :], axis=-3)
    size = xp.max(xp.abs(covariance), axis=(-2, -1), keepdims=True)
    valid = (size > 0) & (size < math.inf)
    covariance = backend.where_valid(valid, covariance, numpy_version, source, target, weights)
    return backend.cast(
        _nearest(backend, covariance, 16 * xp.finfo(backend.dtype(dtype)).eps ** 2), dtype
    )


def _nearest(backend: Backend, m: Any, noise: float = 0.0) -> Any:
    """The rotation nearest to any matrix. The gradient of an SVD is not finite where two singular
    values agree, as they do in a perfect fit, so it comes from Newton's steps after the SVD."""
    xp, times = backend.xp, partial(_product, backend.xp)
    identity = backend.floats([[1, 0, 0], [0, 1, 0], [0, 0, 1]], "", (3, 3), FLOAT64)
    finite = xp.all(xp.isfinite(m), axis=(-2, -1), keepdims=True)
    left, singular_values, right = xp.linalg.svd(xp.where(finite, backend.detached(m), identity))
    side = xp.round(xp.linalg.det(times(left, right)))
    left = xp.concat([left[..., :2], left[..., 2:] * side[..., None, None]], axis=-1)
    threshold = max(noise, 18 * xp.finfo(m.dtype).eps) * singular_values[..., 0]
    along = shortest_arc(right[..., 0, :], left[..., 0])
    q = xp.where(
        (singular_values[..., 1] < threshold)[..., None], along, from_matrix(times(left, right))
    )
    unique = (singular_values[..., 1] + side * singular_values[..., 2] > threshold)[..., None]
    for _ in range(2):
        rest = times(to_matrix(q).mT, m)
        descent = xp.stack(
            [rest[..., j, i] - rest[..., i, j] for i, j in ((1, 2), (2, 0), (0, 1))], axis=-1
        )
        hessian = xp.linalg.trace(rest)[..., None, None] * identity - 0.5 * (rest + rest.mT)
        step = xp.linalg.solve(xp.where(unique[..., None], hessian, identity), descent[..., None])
        q = multiply(q, from_rotvec(xp.where(unique, step[..., 0], 0.0)))
    return canonical(xp.where(finite[..., 0], q, math.nan))


def _product(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum(a[..., None] * b[..., None, :, :], axis=-2)
