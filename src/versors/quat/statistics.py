"""Many rotations or vectors at once: their mean, their best fit, and random ones."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from versors import arrays, checks
from versors.arrays import Floats
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.quat import on_tensors
from versors.quat.learning import FIT_OF_COVARIANCE
from versors.quat.rotations import canonical, normalize


def mean(q: ArrayLike, weights: ArrayLike | None = None, *, axis: int = 0) -> Floats:
    """The weighted mean rotation, whatever the signs.

    It is the chordal mean, whose matrix has the least weighted sum of squared distances to theirs.

    Args:
        q: rotations (..., 4), with the samples along `axis`.
        weights: zero or more, one for each sample along `axis` or with the shape of all the leading
            axes. None weighs them equally.
        axis: the leading axis to average over. A negative one counts from the end, as in NumPy.

    Returns:
        Unit quaternions with the sign of `canonical`, and the shape of `q` without `axis`.

    Raises:
        InvalidInputError: the weights are negative, not finite or all zero, or `axis` is not a
            leading axis.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> a, b = quat.from_axis_angle([0, 0, 1], np.radians([10, 50]))
        >>> np.degrees(quat.to_rotvec(quat.mean([a, -b]))).round(3)
        array([ 0.,  0., 30.])
    """
    if tensors.among(q, weights):
        return tensors.call(on_tensors.mean, None, q, weights, axis)  # type: ignore[no-any-return]
    unit = normalize(checks.as_floats(q, "q", (..., "samples", 4)))
    axis = checks.leading_axis(axis, unit.ndim - 1)
    weighted = samples = arrays.moved_axis(unit, axis, -2).astype(np.float64, copy=False)
    if weights is not None:
        weights = checks.as_floats(weights, "weights", (...,))
        on_tensors.require_weight_axes(weights.shape, unit.shape[:-1])
        if weights.ndim > 1:
            weights = np.moveaxis(weights, axis, -1)
    if weights is not None or not samples.size:  # which refuses a mean of nothing
        weighted = samples * checks.as_weights(weights, samples.shape[:-1])[..., None]
    _, vectors = np.linalg.eigh(weighted.mT @ samples)
    return canonical(vectors[..., -1]).astype(unit.dtype, copy=False)


def best_fit(source: ArrayLike, target: ArrayLike, weights: ArrayLike | None = None) -> Floats:
    """The rotation that best aligns one set of vectors with another (Wahba's problem).

    It has the least weighted sum of squared distances, so longer vectors count for more. Vectors
    that all lie on one line get the shortest arc. To fit points, first subtract each set's mean.

    Args:
        source: the vectors (..., n, 3) to rotate.
        target: the vectors (..., n, 3) that they should reach.
        weights: (..., n), zero or more. None weighs them equally.

    Returns:
        Unit quaternions (..., 4).

    Raises:
        InvalidInputError: a vector is not finite, the cross-covariance of the two sets is zero, or
            the weights are negative, not finite or all zero.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> q = quat.best_fit([[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [-1, 0, 0]])
        >>> np.degrees(quat.to_rotvec(q)).round(3)
        array([ 0.,  0., 90.])
    """
    if tensors.among(source, target, weights):
        return tensors.call(on_tensors.best_fit, best_fit, source, target, weights)  # type: ignore[no-any-return]
    a = checks.finite_floats(source, "source", (..., "n", 3))
    b = checks.finite_floats(target, "target", (..., a.shape[-2], 3))
    dtype = np.result_type(a, b)
    normalized = checks.as_weights(
        weights, checks.broadcast_shapes(source=a.shape[:-1], target=b.shape[:-1])
    )
    covariance = (b * normalized[..., None]).mT @ a.astype(np.float64)
    size = np.abs(covariance).max(axis=(-2, -1))
    checks.require(size > 0, size, "the cross-covariance of source and target", "other than zero")
    return FIT_OF_COVARIANCE[dtype]("raise", covariance).astype(dtype, copy=False)


def random(
    shape: int | tuple[int, ...] = (),
    *,
    seed: int | np.random.Generator | None = None,
    dtype: DTypeLike = np.float64,
) -> Floats:
    """Random rotations, uniformly distributed.

    Args:
        shape: the leading axes of the result.
        seed: an integer or a NumPy generator. None gives other rotations on each call.
        dtype: the type of the result.

    Returns:
        Unit quaternions `(*shape, 4)`.

    Raises:
        InvalidInputError: a size is not a whole number of zero or more, or NumPy refuses the seed.

    Examples:
        >>> from versors import quat
        >>> quat.random((100, 53), seed=1).shape
        (100, 53, 4)
    """
    full = (*checks.as_shape(shape), 4)
    try:
        normal = np.random.default_rng(seed).standard_normal(full)
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"cannot draw shape {full} from seed {seed!r}: {error}") from None
    return normalize(normal, on_invalid="identity").astype(dtype, copy=False)
