"""Many rotations or vectors at once: their mean, their best fit, and random ones."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from versors import arrays
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.kernels import tensors
from versors.quat import on_tensors
from versors.quat.conversions import from_matrix
from versors.quat.rotations import canonical, normalize, shortest_arc


def mean(q: ArrayLike, weights: ArrayLike | None = None, *, axis: int = 0) -> Floats:
    """The rotation whose matrix is nearest to all of theirs along `axis`, whatever their signs.

    `weights` has one number for each along `axis`, or the shape of the leading axes.
    """
    if tensors.among(q, weights):
        return tensors.call(on_tensors.mean, None, q, weights, axis)  # type: ignore[no-any-return]
    unit = normalize(arrays.as_floats(q, "q", (..., "samples", 4)))
    axis = arrays.leading_axis(axis, unit.ndim - 1)
    samples = np.moveaxis(unit, axis, -2).astype(np.float64, copy=False)
    if weights is not None:
        weights = arrays.as_floats(weights, "weights", (...,))
        on_tensors.require_weight_axes(weights.shape, unit.shape[:-1])
        if weights.ndim > 1:
            weights = np.moveaxis(weights, axis, -1)
    shares = arrays.as_weights(weights, samples.shape[:-1])
    weighted = samples if weights is None else samples * shares[..., None]
    _, vectors = np.linalg.eigh(weighted.mT @ samples)
    return canonical(vectors[..., -1]).astype(unit.dtype, copy=False)


def best_fit(source: ArrayLike, target: ArrayLike, weights: ArrayLike | None = None) -> Floats:
    """The rotation that brings the vectors `source` (..., n, 3) nearest to `target`.

    It has the least weighted sum of squared distances, so longer vectors count for more. Vectors
    that all lie on one line get the shortest arc. To fit points, first subtract each set's mean.
    """
    if tensors.among(source, target, weights):
        return tensors.call(on_tensors.best_fit, best_fit, source, target, weights)  # type: ignore[no-any-return]
    a = arrays.finite_floats(source, "source", (..., "n", 3))
    b = arrays.finite_floats(target, "target", (..., a.shape[-2], 3))
    dtype = np.result_type(a, b)
    shares = arrays.as_weights(
        weights, arrays.broadcast_shapes(source=a.shape[:-1], target=b.shape[:-1])
    )
    left, sizes, right = np.linalg.svd((b * shares[..., None]).mT @ a.astype(np.float64))
    arrays.require(
        sizes[..., 0] > 0, sizes, "the agreement of source and target", "other than zero"
    )
    on_a_line = sizes[..., 1] < max(16 * np.finfo(dtype).eps ** 2, 4e-15) * sizes[..., 0]
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    along = shortest_arc(right[..., 0, :], left[..., 0])
    return np.where(on_a_line[..., None], along, from_matrix(left @ right)).astype(dtype)


def random(
    shape: int | tuple[int, ...] = (),
    *,
    seed: int | np.random.Generator | None = None,
    dtype: DTypeLike = np.float64,
) -> Floats:
    """(*shape, 4) rotations, uniform over all of them."""
    full = (*arrays.as_shape(shape), 4)
    try:
        normal = np.random.default_rng(seed).standard_normal(full)
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"cannot draw shape {full} from seed {seed!r}: {error}") from None
    return normalize(normal, on_invalid="identity").astype(dtype, copy=False)
