"""Rotations sampled over time."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats, Frame
from versors.clock import steps_between
from versors.engine import tensors
from versors.engine.kinds import QUATERNION, Kind
from versors.engine.rowwise import Rowwise
from versors.errors import InvalidInputError
from versors.formulas import interpolation
from versors.quat import on_tensors, scans
from versors.quat.algebra import multiply
from versors.quat.conversions import from_rotvec, to_rotvec
from versors.quat.rotations import normalize, relative, sign_toward

_rates = {
    frame: Rowwise(
        interpolation.rate_between,
        (3,),
        options={"local": frame == "local"},
        a=QUATERNION,
        b=QUATERNION,
        seconds=Kind(()),
    )
    for frame in arrays.FRAMES
}


def make_continuous(q: ArrayLike, *, axis: int = 0) -> Floats:
    """Flip signs so that each quaternion is the short way from the one before.

    Args:
        q: rotations (..., 4), with time along `axis`.
        axis: the leading axis of time. A negative one counts from the end, as in NumPy.

    Returns:
        The same rotations, with the shape and the norms of `q`. The first keeps its sign.

    Raises:
        InvalidInputError: `axis` is not a leading axis.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import quat
        >>> quat.make_continuous([[0.5, 0.5, 0.5, 0.5], [-0.7, -0.1, -0.5, -0.5]])
        array([[0.5, 0.5, 0.5, 0.5],
               [0.7, 0.1, 0.5, 0.5]])
    """
    if tensors.among(q):
        return tensors.call(on_tensors.make_continuous, None, q, axis)  # type: ignore[no-any-return]
    given = checks.as_floats(q, "q", (..., "samples", 4))
    axis = checks.leading_axis(axis, given.ndim - 1)
    unit = arrays.moved_axis(normalize(given), axis, 0)
    signs = np.ones(unit.shape[:-1], given.dtype)
    np.cumprod(sign_toward("raise", unit[1:], unit[:-1]), axis=0, out=signs[1:])
    return given * arrays.moved_axis(signs, 0, axis)[..., None]  # type: ignore[no-any-return]


def angular_velocity(q: ArrayLike, times: ArrayLike, *, frame: Frame = "local") -> Floats:
    """The constant angular velocity over each step from one rotation to the next, the short way.

    For rates at the samples themselves, use `versors.RotationTrack`.

    Args:
        q: rotations (n, ..., 4).
        times: (n,) rising seconds, `datetime64` or `timedelta64`; or one duration for every step.
        frame: "local" for the moving frame, as a gyroscope measures, or "world".

    Returns:
        Radians per second (n - 1, ..., 3).

    Raises:
        InvalidInputError: the times do not rise, or there are not n of them.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import quat
        >>> q = quat.from_axis_angle([0, 0, 1], [0, 0.1, 0.5])
        >>> quat.angular_velocity(q, [0, 0.1, 0.3]).round(3)
        array([[0., 0., 1.],
               [0., 0., 2.]])
    """
    if tensors.among(q, times):
        return tensors.call(_angular_velocity_of_tensors, None, q, times, frame)  # type: ignore[no-any-return]
    unit = normalize(checks.as_floats(q, "q", (..., "samples", 4)))
    checks.one_of(frame, "frame", arrays.FRAMES)
    seconds = _steps(times, (len(unit),), unit[..., 0])
    return _rates[frame]("raise", unit[:-1], unit[1:], seconds)


def integrate(
    start: ArrayLike, angular_velocity: ArrayLike, times: ArrayLike, *, frame: Frame = "local"
) -> Floats:
    """Integrate angular velocity into rotations. It inverts `angular_velocity`.

    Args:
        start: the first rotations (..., 4).
        angular_velocity: radians per second (n - 1, ..., 3), constant over each step. With as many
            rates as times, each step takes the mean of the rates at its ends.
        times: (n,) rising seconds, `datetime64` or `timedelta64`; or one duration for every step.
        frame: "local" for the moving frame, as a gyroscope measures, or "world".

    Returns:
        Unit quaternions (n, ..., 4), of which the first is `start`.

    Raises:
        InvalidInputError: a rate is not finite, or the times do not rise or do not fit the rates.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import quat
        >>> gyroscope = [[0, 0, 0.5]] * 200  # two seconds at 100 Hz
        >>> q = quat.integrate(quat.identity(), gyroscope, 0.01)
        >>> print(q.shape, quat.to_rotvec(q[-1]).round(3))
        (201, 4) [0. 0. 1.]
    """
    checks.one_of(frame, "frame", arrays.FRAMES)
    if tensors.among(start, angular_velocity, times):
        return tensors.call(_integrate_tensors, None, start, angular_velocity, times, frame)  # type: ignore[no-any-return]
    first = normalize(start)
    rates = checks.finite_floats(angular_velocity, "angular_velocity", (..., "steps", 3))
    seconds = _steps(times, (len(rates) + 1, len(rates)), rates)
    if seconds.ndim and len(seconds) < len(rates):
        rates = (rates[:-1] + rates[1:]) / 2
    objects = checks.broadcast_shapes(start=first.shape[:-1], angular_velocity=rates.shape[1:-1])
    # Rounding builds up along the way, so the products are in float64.
    factors = np.empty((len(rates) + 1, *objects, 4))
    factors[0] = first
    steps = from_rotvec((rates * seconds).astype(np.float64, copy=False))
    factors[1:] = steps[(slice(None), *[None] * (factors.ndim - steps.ndim))]
    scan = scans.running_products(None, later_on_the_right=frame == "local")
    scan.run(factors.reshape(len(factors), math.prod(objects), 4))
    return normalize(factors).astype(np.promote_types(first.dtype, rates.dtype), copy=False)


def _angular_velocity_of_tensors(backend: Any, _: None, q: Any, times: Any, frame: Frame) -> Any:
    unit = normalize(backend.floats(q, "q", (..., "samples", 4)))
    rotvecs = to_rotvec(relative(unit[:-1], unit[1:], frame=frame))
    return rotvecs / _steps_as_tensor(backend, times, (len(unit),), rotvecs)


def _integrate_tensors(
    backend: Any, _: None, start: Any, rates: Any, times: Any, frame: Frame
) -> Any:
    dtype = backend.result_type(start=start, angular_velocity=rates)
    first = normalize(backend.floats(start, "start", (...,), arrays.FLOAT64))
    rates = backend.floats(rates, "angular_velocity", (..., "steps", 3), arrays.FLOAT64)
    backend.require(
        backend.xp.isfinite(rates), checks.finite_floats, rates, "angular_velocity", (...,)
    )
    seconds = _steps_as_tensor(backend, times, (len(rates) + 1, len(rates)), rates)
    if seconds.ndim and len(seconds) < len(rates):
        rates = (rates[:-1] + rates[1:]) / 2
    compose = partial(_compose, frame == "local")
    products = on_tensors.running_products(backend, first, from_rotvec(rates * seconds), compose)
    return backend.cast(normalize(products), dtype)


def _compose(later_on_the_right: bool, earlier: Floats, later: Floats) -> Floats:
    return multiply(earlier, later) if later_on_the_right else multiply(later, earlier)


def _steps(times: ArrayLike, counts: tuple[int, ...], like: Floats) -> Floats:
    """The seconds between `times`, shaped to broadcast along the first axis of `like`."""
    given = checks.as_array(times, "times", (...,), "fiumM", "times")
    if given.ndim == 0:
        step = checks.as_seconds(times, "times", ())
        checks.require((step > 0) & (step < np.inf), step, "times", "a step above zero")
        return step.astype(like.dtype)
    steps = steps_between(given)
    _require_count(len(given), counts)
    return steps.astype(like.dtype, copy=False).reshape(-1, *[1] * (like.ndim - 1))


def _steps_as_tensor(backend: Any, times: Any, counts: tuple[int, ...], like: Any) -> Any:
    dtype = backend.precision_of(like)
    check = partial(_steps, counts=counts, like=np.empty((0,) * like.ndim, dtype))
    if not tensors.among(times):
        return backend.from_numpy(check(times))
    steps = backend.floats(times, "times", ("keys",) if times.ndim else ())
    if times.ndim:
        _require_count(len(steps), counts)
        steps = (steps[1:] - steps[:-1])[(slice(None), *[None] * (like.ndim - 1))]
    return backend.cast(
        backend.where_valid((steps > 0) & (steps < np.inf), steps, check, times), dtype
    )


def _require_count(found: int, counts: tuple[int, ...]) -> None:
    if found not in counts:
        raise InvalidInputError(f"expected {' or '.join(map(str, counts))} times, got {found}")
