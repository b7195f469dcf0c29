"""Rotations one after another in time."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats, Frame
from versors.clock import Clock
from versors.errors import InvalidInputError
from versors.kernels import tensors
from versors.quat import on_tensors
from versors.quat.algebra import multiply
from versors.quat.conversions import from_rotvec, to_rotvec
from versors.quat.rotations import normalize, relative, sign_toward


def make_continuous(q: ArrayLike, *, axis: int = 0) -> Floats:
    """`q` with signs flipped so that each is the short way from the one before along `axis`."""
    if tensors.among(q):
        return tensors.call(on_tensors.make_continuous, None, q, axis)  # type: ignore[no-any-return]
    given = arrays.as_floats(q, "q", (..., "samples", 4))
    axis = arrays.leading_axis(axis, given.ndim - 1)
    unit = np.moveaxis(normalize(given), axis, 0)
    signs = np.ones(unit.shape[:-1], given.dtype)
    np.cumprod(sign_toward("raise", unit[1:], unit[:-1]), axis=0, out=signs[1:])
    return given * np.moveaxis(signs, 0, axis)[..., None]


def angular_velocity(q: ArrayLike, times: ArrayLike, *, frame: Frame = "local") -> Floats:
    """(n - 1, ..., 3) radians a second, from each of the rotations (n, ..., 4) to the next.

    `times` is (n,), or one number for an even step. For rates at the samples themselves, use
    `versors.RotationTrack`.
    """
    if tensors.among(q, times):
        return tensors.call(_angular_velocity_of_tensors, None, q, times, frame)  # type: ignore[no-any-return]
    unit = normalize(arrays.as_floats(q, "q", (..., "samples", 4)))
    turns = to_rotvec(relative(unit[:-1], unit[1:], frame=frame))
    seconds = _steps(times, (len(unit),), turns)
    return turns / seconds


def integrate(
    start: ArrayLike, angular_velocity: ArrayLike, times: ArrayLike, *, frame: Frame = "local"
) -> Floats:
    """(n, ..., 4) rotations from `start`, given a constant rate (n - 1, ..., 3) for each step.

    It undoes `angular_velocity`. `times` is (n,), or one number for an even step. With as many
    rates as times, each step takes the mean of the rates at its ends.
    """
    arrays.one_of(frame, "frame", arrays.FRAMES)
    if tensors.among(start, angular_velocity, times):
        return tensors.call(_integrate_tensors, None, start, angular_velocity, times, frame)  # type: ignore[no-any-return]
    first = normalize(start)
    rates = arrays.finite_floats(angular_velocity, "angular_velocity", (..., "steps", 3))
    seconds = _steps(times, (len(rates) + 1, len(rates)), rates)
    if seconds.ndim and len(seconds) < len(rates):
        rates = (rates[:-1] + rates[1:]) / 2
    objects = arrays.broadcast_shapes(start=first.shape[:-1], angular_velocity=rates.shape[1:-1])
    # Rounding builds up along the way, so the products are in float64.
    factors = np.empty((len(rates) + 1, *objects, 4))
    factors[0] = first
    steps = from_rotvec((rates * seconds).astype(np.float64))
    factors[1:] = np.expand_dims(steps, tuple(range(1, 1 + factors.ndim - steps.ndim)))
    _accumulate(factors, frame == "local")
    return normalize(factors).astype(np.result_type(first, rates), copy=False)


def _angular_velocity_of_tensors(home: Any, _: None, q: Any, times: Any, frame: Frame) -> Any:
    unit = normalize(home.floats(q, "q", (..., "samples", 4)))
    turns = to_rotvec(relative(unit[:-1], unit[1:], frame=frame))
    return turns / _steps_as_tensor(home, times, (len(unit),), turns)


def _integrate_tensors(home: Any, _: None, start: Any, rates: Any, times: Any, frame: Frame) -> Any:
    dtype = home.result_type(start=start, angular_velocity=rates)
    first = normalize(home.floats(start, "start", (...,), arrays.FLOAT64))
    rates = home.floats(rates, "angular_velocity", (..., "steps", 3), arrays.FLOAT64)
    home.require(home.xp.isfinite(rates), arrays.finite_floats, rates, "angular_velocity", (...,))
    seconds = _steps_as_tensor(home, times, (len(rates) + 1, len(rates)), rates)
    if seconds.ndim and len(seconds) < len(rates):
        rates = (rates[:-1] + rates[1:]) / 2
    then = partial(_then, frame == "local")
    products = on_tensors.running_products(home, first, from_rotvec(rates * seconds), then)
    return home.cast(normalize(products), dtype)


def _then(later_on_the_right: bool, earlier: Floats, later: Floats) -> Floats:
    return multiply(earlier, later) if later_on_the_right else multiply(later, earlier)


def _accumulate(factors: Floats, later_on_the_right: bool) -> None:
    """Running products in place, by pairs: linear work, and rounding that grows as its log."""
    then = partial(_then, later_on_the_right)
    if len(factors) > 1:
        pairs = then(factors[:-1:2], factors[1::2])
        _accumulate(pairs, later_on_the_right)
        factors[1::2] = pairs
        factors[2::2] = then(factors[1:-1:2], factors[2::2])


def _steps(times: ArrayLike, counts: tuple[int, ...], like: Floats) -> Floats:
    """The seconds between `times`, shaped to broadcast along the first axis of `like`."""
    if arrays.as_array(times, "times", (...,), "fiumM", "times").ndim == 0:
        step = arrays.as_seconds(times, "times", ())
        arrays.require((step > 0) & (step < np.inf), step, "times", "a step above zero")
        return step.astype(like.dtype)
    clock = Clock(times)
    _require_count(len(clock.ticks), counts)
    return clock.steps().astype(like.dtype).reshape(-1, *[1] * (like.ndim - 1))


def _steps_as_tensor(home: Any, times: Any, counts: tuple[int, ...], like: Any) -> Any:
    dtype = home.precision_of(like)
    check = partial(_steps, counts=counts, like=np.empty((0,) * like.ndim, dtype))
    if not tensors.among(times):
        return home.from_numpy(check(times))
    steps = home.floats(times, "times", ("keys",) if times.ndim else ())
    if times.ndim:
        _require_count(len(steps), counts)
        steps = (steps[1:] - steps[:-1])[(slice(None), *[None] * (like.ndim - 1))]
    return home.cast(home.where_valid((steps > 0) & (steps < np.inf), steps, check, times), dtype)


def _require_count(found: int, counts: tuple[int, ...]) -> None:
    if found not in counts:
        raise InvalidInputError(f"expected {' or '.join(map(str, counts))} times, got {found}")
