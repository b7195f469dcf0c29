"""Euler angles, in all 24 conventions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats, OnInvalid
from versors.engine import kinds, tensors
from versors.engine.rowwise import Rowwise
from versors.errors import InvalidInputError
from versors.formulas import euler
from versors.formulas.primitives import Vector
from versors.quat import scans
from versors.quat.kinds import angle_kind

_swaps = Rowwise(euler.other_set_is_nearer, (), a=kinds.VECTOR, b=kinds.VECTOR, pole=kinds.NUMBER)
_locks = Rowwise(euler.is_locked, (), angles=kinds.VECTOR, pole=kinds.NUMBER, noise=kinds.NUMBER)


def from_euler(
    angles: ArrayLike,
    sequence: str,
    *,
    intrinsic: bool,
    degrees: bool = False,
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """Convert from Euler angles about one, two or three axes, in any of the 24 conventions.

    Args:
        angles: (..., n), one for each letter of `sequence`. One axis also takes a plain number.
        sequence: the axes in the order of the angles, such as "zyx" or "zxz". Case has no meaning.
        intrinsic: True for axes that move with the body, and False for the fixed world axes.
        degrees: whether the angles are degrees, not radians.
        on_invalid: what invalid angles give: "raise", "nan" or "identity".

    Returns:
        Unit quaternions (..., 4).

    Raises:
        InvalidInputError: `sequence` is not one to three of x, y and z with none twice in a row, or
            `intrinsic` is not a bool.
        InvalidRotationError: the square of an angle is not finite.

    Examples:
        >>> from versors import quat
        >>> yaw_pitch_roll = [30, 20, 10]
        >>> quat.from_euler(yaw_pitch_roll, "zyx", intrinsic=True, degrees=True).round(3)
        array([0.952, 0.038, 0.189, 0.239])
    """
    if type(angles) is not np.ndarray and tensors.among(angles):
        return _on_tensor(euler.from_euler, angles, sequence, intrinsic, degrees, on_invalid)
    function = _function(euler.from_euler, str(sequence), checks.flag(intrinsic, "intrinsic"))
    if degrees or len(sequence) == 1:
        angles = np.atleast_1d(checks.as_floats(angles, "angles", (...,)))
    return function(on_invalid, np.radians(angles) if degrees else angles)


def to_euler(
    q: ArrayLike,
    sequence: str,
    *,
    intrinsic: bool,
    degrees: bool = False,
    on_invalid: OnInvalid = "raise",
) -> Floats:
    """Convert to Euler angles, which give the same rotation back even at gimbal lock.

    The first and third angles are within pi of zero. The second is within pi / 2 of zero or, if
    the first axis is repeated, from 0 to pi. At gimbal lock the third is zero.

    Args:
        q: rotations (..., 4).
        sequence: the three axes in the order of the angles, such as "zyx". Case has no meaning.
        intrinsic: True for axes that move with the body, and False for the fixed world axes.
        degrees: whether to give degrees, not radians.
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        Angles (..., 3), in the order of `sequence`.

    Raises:
        InvalidInputError: `sequence` is not three of x, y and z with none twice in a row, or
            `intrinsic` is not a bool.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import quat
        >>> q = quat.from_euler([30, 20, 10], "zyx", intrinsic=True, degrees=True)
        >>> quat.to_euler(q, "xyz", intrinsic=False, degrees=True).round(3)
        array([10., 20., 30.])
    """
    if type(q) is not np.ndarray and tensors.among(q):
        return _on_tensor(euler.to_euler, q, sequence, intrinsic, degrees, on_invalid)
    angles = _function(euler.to_euler, str(sequence), checks.flag(intrinsic, "intrinsic"))(
        on_invalid, q
    )
    return np.degrees(angles, out=angles) if degrees else angles


def gimbal_margin(
    q: ArrayLike, sequence: str, *, intrinsic: bool, on_invalid: OnInvalid = "raise"
) -> Floats:
    """The angle by which each rotation misses gimbal lock, in one Euler convention.

    Args:
        q: rotations (..., 4).
        sequence: the three axes in the order of the angles, such as "zyx". Case has no meaning.
        intrinsic: True for axes that move with the body, and False for the fixed world axes.
        on_invalid: what an invalid rotation gives: "raise", "nan" or "identity".

    Returns:
        Radians (...), from 0 at gimbal lock to pi / 2.

    Raises:
        InvalidInputError: `sequence` is not three of x, y and z with none twice in a row, or
            `intrinsic` is not a bool.
        InvalidRotationError: a rotation is not finite, or its norm is under 1e-6.

    Examples:
        >>> import numpy as np
        >>> from versors import quat
        >>> steep = quat.from_euler([30, 85, 10], "zyx", intrinsic=True, degrees=True)
        >>> print(np.degrees(quat.gimbal_margin(steep, "zyx", intrinsic=True)).round(3))
        5.0
    """
    if type(q) is not np.ndarray and tensors.among(q):
        return _on_tensor(euler.gimbal_margin, q, sequence, intrinsic, False, on_invalid)
    return _function(euler.gimbal_margin, str(sequence), checks.flag(intrinsic, "intrinsic"))(
        on_invalid, q
    )


def unwrap_euler(
    angles: ArrayLike, sequence: str, *, intrinsic: bool, axis: int = 0, degrees: bool = False
) -> Floats:
    """Make Euler angles continuous over time, without changing the rotations.

    It adds whole turns, and changes to a rotation's other set of angles where the curve passes
    gimbal lock. At the lock, the third angle is that of the sample before, or else the one after.
    It has no gradient.

    Args:
        angles: (..., 3), with time along `axis`.
        sequence: the three axes in the order of the angles, such as "zyx". Case has no meaning.
        intrinsic: True for axes that move with the body, and False for the fixed world axes.
        axis: the leading axis of time. A negative one counts from the end, as in NumPy.
        degrees: whether the angles are degrees, not radians.

    Returns:
        Angles with the shape and unit of `angles`.

    Raises:
        InvalidInputError: an angle is not finite, or `sequence`, `intrinsic` or `axis` is invalid.

    Examples:
        >>> from versors import quat
        >>> angles = [[160, 0, 0], [175, 0, 0], [-170, 0, 0]]
        >>> quat.unwrap_euler(angles, "zyx", intrinsic=True, degrees=True)[:, 0].round(3)
        array([160., 175., 190.])
    """
    if tensors.among(angles):
        options = {"intrinsic": intrinsic, "axis": axis, "degrees": degrees}
        return tensors.on_host(unwrap_euler, angles, sequence, **options)
    axes, intrinsic = _axes(str(sequence), (3,)), checks.flag(intrinsic, "intrinsic")
    given = checks.finite_floats(angles, "angles", (..., "samples", 3))
    axis = checks.leading_axis(axis, given.ndim - 1)
    curves = np.array(arrays.moved_axis(given, axis, 0), np.float64, order="C")
    if degrees:
        curves *= np.pi / 180
    pole = 0.0 if axes[0] == axes[2] else np.pi / 2
    locked = _locks("raise", curves, pole, 16 * float(np.finfo(given.dtype).eps)) > 0

    if np.count_nonzero(locked):  # the third angle is free: copy it from a sample before, or after
        steps = np.arange(len(curves)).reshape(-1, *[1] * (locked.ndim - 1))
        source = np.maximum.accumulate(np.where(locked, -1, steps), axis=0)
        source = np.where(source < 0, np.argmin(locked, axis=0), source)
        shift = np.take_along_axis(curves[..., 2], source, 0) - curves[..., 2]
        curves[..., 2] += shift
        side = np.sign(np.cos(curves[..., 1] - pole)) * _handedness(axes, intrinsic)
        curves[..., 0] -= shift * side

    swapped = np.logical_xor.accumulate(_swaps("raise", curves[:-1], curves[1:], pole) > 0)
    if swapped.size:
        rows = curves.reshape(len(curves), -1, 3)
        scans.unwrap(None, pole=pole).run(rows, swapped.reshape(len(swapped), -1).view(np.uint8))
    if degrees:
        curves *= 180 / np.pi
    return arrays.moved_axis(curves, 0, axis).astype(given.dtype, copy=False)


def _on_tensor(formula: Callable[..., Vector], *arguments: Any) -> Floats:
    return tensors.call(_convert_tensor, formula, *arguments)  # type: ignore[no-any-return]


def _convert_tensor(
    backend: Any,
    formula: Any,
    x: Any,
    sequence: str,
    intrinsic: bool,
    degrees: bool,
    on_invalid: str,
) -> Any:
    function = _function(formula, str(sequence), checks.flag(intrinsic, "intrinsic"))
    if formula is not euler.from_euler:
        angles = function(on_invalid, x)
        return angles * (180 / np.pi) if degrees else angles
    x = backend.floats(x, "angles", (...,))
    return function(on_invalid, (x * (np.pi / 180) if degrees else x)[... if x.ndim else None])


def _handedness(axes: euler.Axes, intrinsic: bool) -> int:
    """1 if the outer angles add up when the middle one is at its pole, and -1 if they cancel."""
    return 1 if axes[0] == axes[2] or ((axes[1] - axes[0]) % 3 == 1) == intrinsic else -1


def _axes(sequence: str, lengths: tuple[int, ...]) -> euler.Axes:
    axes = tuple(map("xyz".find, sequence.lower()))
    if len(axes) not in lengths or -1 in axes or any(a == b for a, b in pairwise(axes)):
        raise InvalidInputError(
            f"sequence must be {' or '.join(map(str, lengths))} of the letters x, y and z, "
            f"with none twice in a row, got {sequence!r}"
        )
    return axes


@cache
def _function(formula: Callable[..., Vector], sequence: str, intrinsic: bool) -> Rowwise:
    axes = _axes(sequence, (1, 2, 3) if formula is euler.from_euler else (3,))
    options = {"axes": axes, "intrinsic": intrinsic}
    if formula is euler.from_euler:
        return Rowwise(formula, (4,), options=options, angles=angle_kind(len(axes)))
    return Rowwise(
        formula, (3,) if formula is euler.to_euler else (), options=options, q=kinds.ROTATION
    )
