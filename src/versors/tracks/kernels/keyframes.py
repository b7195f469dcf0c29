"""How a curve's keys are stored, and its value between them. Every backend runs these steps."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any

from versors.formulas import interpolation, vector
from versors.formulas.primitives import Mask, Real, Vector


class Mode(IntEnum):
    CONSTANT = 0  # one row of values
    STEP = 1  # a row for each key
    LINEAR = 2  # a row for each key, and the last again
    CUBIC = 3  # for each key its value, the slope leaving it and the slope arriving at the next


def interpolate(
    mode: Real,
    rows_from_key: Callable[[int, int], list[Vector]],
    fraction: Callable[[], Real],
    *,
    rotation: bool,
    when: Callable[[Mask], AbstractContextManager[Any]],
    assign: Callable[..., None],
) -> None:
    """Call `assign` with the four components of a curve's value, unless it is constant.

    Args:
        mode: the curve's `Mode`, which is known only at run time.
        rows_from_key: takes the rows that each key has, and how many to load from the current key.
        fraction: loads how far the time is from that key to the next.
        when: the backend's run-time `if`.
    """
    with when(mode == Mode.STEP.value):
        assign(*rows_from_key(1, 1)[0])
    with when(mode == Mode.LINEAR.value):
        between = interpolation.slerp_aligned if rotation else _along
        a, b = rows_from_key(1, 2)
        assign(*between(a, b, fraction()))
    with when(mode == Mode.CUBIC.value):
        a, leaving, arriving, b = rows_from_key(3, 4)
        value = vector.hermite(a, leaving, arriving, b, fraction())
        assign(*(vector.normalize_or(value, vector.normalize(a)) if rotation else value))


def _along(a: Vector, b: Vector, t: Real) -> Vector:
    """A step shorter than `vector.lerp`. It need not be exact at `b`, where the next key holds."""
    return vector.add(a, vector.scale(vector.subtract(b, a), t))
