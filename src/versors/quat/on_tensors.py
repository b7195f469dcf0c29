"""The functions that reach across rows, for tensors. Each is given its NumPy twin, which words any
error. Products of matrices are written as sums: a GPU may round `@` to half precision."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from versors import arrays
from versors.arrays import FLOAT64
from versors.errors import InvalidInputError
from versors.quat.algebra import multiply
from versors.quat.conversions import from_matrix, from_rotvec, to_matrix
from versors.quat.rotations import canonical, normalize, shortest_arc, sign_toward

if TYPE_CHECKING:
    from versors.kernels.tensors.home import Home


def make_continuous(home: Home, _: None, q: Any, axis: int) -> Any:
    xp, given = home.xp, home.floats(q, "q", (..., "samples", 4))
    axis = arrays.leading_axis(axis, given.ndim - 1)
    unit = home.axis_moved(normalize(given), axis, 0)
    flips = sign_toward("raise", unit[1:], unit[:-1])
    signs = xp.cumulative_prod(xp.concat([xp.ones_like(unit[:1, ..., 0]), flips]), axis=0)
    return given * home.axis_moved(home.detached(signs), 0, axis)[..., None]


def running_products(home: Home, first: Any, steps: Any, then: Callable[[Any, Any], Any]) -> Any:
    """(n + 1, ..., 4) from `first` and n steps, by pairs, so that rounding grows as log(n)."""
    xp = home.xp
    objects = home.broadcast_shapes(start=first.shape[:-1], angular_velocity=steps.shape[1:-1])
    steps = steps[(slice(None), *[None] * (len(objects) + 2 - steps.ndim))]
    parts = first[None], steps
    factors = xp.concat([xp.broadcast_to(x, (x.shape[0], *objects, 4)) for x in parts])

    def accumulate(x: Any) -> Any:
        if x.shape[0] < 2:
            return x
        odd = accumulate(then(x[:-1:2], x[1::2]))
        even = xp.concat([x[:1], then(odd[: (x.shape[0] - 1) // 2], x[2::2])])
        paired = xp.stack([even[: odd.shape[0]], odd], axis=1)
        return xp.concat(
            [xp.reshape(paired, (2 * odd.shape[0], *x.shape[1:])), even[odd.shape[0] :]]
        )

    return accumulate(factors)


def shares(home: Home, weights: Any, shape: tuple[int, ...]) -> Any:
    """What `arrays.as_weights` gives."""
    xp, given = home.xp, [1.0] * shape[-1] if weights is None else weights
    given = home.floats(given, "weights", (..., shape[-1]), FLOAT64)
    home.broadcast_shapes(weights=given.shape, values=shape)
    total = xp.sum(given, axis=-1, keepdims=True)
    valid = (given >= 0) & (total > 0) & (total < math.inf)
    home.require(total > 0, arrays.as_weights, given, tuple(shape))  # also if there are none
    return home.where_valid(valid, given, arrays.as_weights, given, tuple(shape)) / total


def mean(home: Home, _: None, q: Any, weights: Any, axis: int) -> Any:
    given = home.floats(q, "q", (..., "samples", 4))
    axis = arrays.leading_axis(axis, given.ndim - 1)
    matrices = home.axis_moved(to_matrix(home.cast(given, FLOAT64)), axis, given.ndim - 2)
    if weights is not None:
        weights = home.floats(weights, "weights", (...,))
        require_weight_axes(tuple(weights.shape), tuple(given.shape[:-1]))
        if weights.ndim > 1:
            weights = home.axis_moved(weights, axis, weights.ndim - 1)
    weighted = matrices * shares(home, weights, matrices.shape[:-2])[..., None, None]
    return home.cast(_nearest(home, home.xp.sum(weighted, axis=-3)), home.precision_of(given))


def require_weight_axes(found: tuple[int, ...], leading: tuple[int, ...]) -> None:
    if len(found) not in (1, len(leading)):
        raise InvalidInputError(f"weights must have one axis or the shape {leading}, got {found}")


def best_fit(home: Home, twin: Callable[..., Any], source: Any, target: Any, weights: Any) -> Any:
    xp, dtype = home.xp, home.result_type(source=source, target=target)
    a = home.floats(source, "source", (..., "n", 3), FLOAT64)
    b = home.floats(target, "target", (..., a.shape[-2], 3), FLOAT64)
    each = shares(home, weights, home.broadcast_shapes(source=a.shape[:-1], target=b.shape[:-1]))
    agreement = xp.sum((b * each[..., None])[..., None] * a[..., None, :], axis=-3)
    size = xp.max(xp.abs(agreement), axis=(-2, -1), keepdims=True)
    valid = (size > 0) & (size < math.inf)
    agreement = home.where_valid(valid, agreement, twin, source, target, weights)
    return home.cast(_nearest(home, agreement, 16 * xp.finfo(home.dtype(dtype)).eps ** 2), dtype)


def _nearest(home: Home, m: Any, noise: float = 0.0) -> Any:
    """The rotation nearest to any matrix. The gradient of an SVD is not finite where two singular
    values agree, as they do in a perfect fit, so it comes from Newton's steps after the SVD."""
    xp, times = home.xp, partial(_product, home.xp)
    identity = home.floats([[1, 0, 0], [0, 1, 0], [0, 0, 1]], "", (3, 3), FLOAT64)
    finite = xp.all(xp.isfinite(m), axis=(-2, -1), keepdims=True)
    left, sizes, right = xp.linalg.svd(xp.where(finite, home.detached(m), identity))
    side = xp.round(xp.linalg.det(times(left, right)))
    left = xp.concat([left[..., :2], left[..., 2:] * side[..., None, None]], axis=-1)
    floor = max(noise, 18 * xp.finfo(m.dtype).eps) * sizes[..., 0]
    along = shortest_arc(right[..., 0, :], left[..., 0])
    q = xp.where((sizes[..., 1] < floor)[..., None], along, from_matrix(times(left, right)))
    unique = (sizes[..., 1] + side * sizes[..., 2] > floor)[..., None]
    for _ in range(2):
        rest = times(to_matrix(q).mT, m)
        twist = xp.stack(
            [rest[..., j, i] - rest[..., i, j] for i, j in ((1, 2), (2, 0), (0, 1))], axis=-1
        )
        stiffness = xp.linalg.trace(rest)[..., None, None] * identity - 0.5 * (rest + rest.mT)
        turn = xp.linalg.solve(xp.where(unique[..., None], stiffness, identity), twist[..., None])
        q = multiply(q, from_rotvec(xp.where(unique, turn[..., 0], 0.0)))
    return canonical(xp.where(finite[..., 0], q, math.nan))


def _product(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum(a[..., None] * b[..., None, :, :], axis=-2)
