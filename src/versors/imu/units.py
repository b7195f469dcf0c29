"""Units, and noticing data that is plainly in others."""

import math
from typing import Literal

import numpy as np

from versors import checks
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.imu.formulas.inertial import GRAVITY

GyrUnit = Literal["rad/s", "deg/s"]
"""The unit of a gyroscope's readings."""
AccUnit = Literal["m/s^2", "g"]
"""The unit of an accelerometer's readings."""
GYR_UNITS = {"rad/s": 1.0, "deg/s": math.pi / 180}
ACC_UNITS = {"m/s^2": 1.0, "g": GRAVITY}

FASTEST_TURN = 70.0
"""In rad/s. It is 4,000 degrees a second, the widest range of common gyroscopes."""
LEAST_SAMPLES = 8
"""Fewer are inconclusive."""
_PLACES, _WINDOW_SECONDS, _MOST_IN_WINDOW = 128, 0.1, 32
_OVERRULE = "If the unit is right, pass check_units=False"


def factor(unit: str, name: str, choices: dict[str, float]) -> float:
    checks.one_of(unit, name, tuple(choices))
    return choices[unit]


def wrong_gyr_unit(unit: str, evidence: str) -> InvalidInputError:
    (other,) = GYR_UNITS.keys() - {unit}
    return InvalidInputError(
        f'gyr must be in {unit}, but looks like {other}: {evidence}. Pass gyr_unit="{other}". '
        + _OVERRULE
    )


def too_fast(unit: str) -> InvalidInputError:
    return wrong_gyr_unit(unit, f"it stays above {FASTEST_TURN:g}")


def check_steps(steps: Floats) -> None:
    """Timestamps in milliseconds or finer would be read as samples that are seconds apart."""
    if len(steps) >= LEAST_SAMPLES and np.count_nonzero(steps > 0.6) > len(steps) / 2:
        typical = np.sort(steps)[len(steps) // 2]
        raise InvalidInputError(
            f"times must be in seconds, but most steps are near {typical:g}:"
            f" they look like milliseconds or finer. Scale them, or pass timedelta64. {_OVERRULE}"
        )


def check(gyr: Floats, acc: Floats, steps: Floats, gyr_unit: str, acc_unit: str) -> None:
    """Judge (samples, sensors, 3) arrays by short windows spread over them."""
    count, sensors, _ = gyr.shape
    if count < LEAST_SAMPLES or not sensors:
        return
    step = float(steps[:: count // LEAST_SAMPLES][1:].min())
    width = int(min(max(_WINDOW_SECONDS / step, 2), _MOST_IN_WINDOW, count // 4))
    places = np.arange(min(_PLACES, (count - width) * sensors))
    rows = (places * (count - width) // len(places))[:, None] + np.arange(width + 1)
    chosen = rows, places[:, None] % sensors
    with np.errstate(all="ignore"):  # unusable samples become NaN, and are left out
        forces = acc[rows[:, [0, -1]], chosen[1]].astype(np.float64)
        _check_acc(np.linalg.norm(forces[:, 0], axis=-1), acc_unit, brief=count * step < 0.9)
        turns = np.einsum("ijk,ij->ik", gyr[chosen][:, 1:], steps[rows[:, 1:]])
        _check_gyr(turns * GYR_UNITS[gyr_unit], forces[:, 0], forces[:, -1], gyr_unit)


def _check_acc(sizes: Floats, unit: str, brief: bool) -> None:
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    if not len(sizes):
        return
    typical = sizes[len(sizes) // 2]
    gravities = {name: typical * scale / GRAVITY for name, scale in ACC_UNITS.items()}
    (other,) = ACC_UNITS.keys() - {unit}
    # For a moment a sensor may fall or be struck, so then only a close match counts.
    if 0.3 < gravities[unit] < 7 or (brief and abs(gravities[other] - 1) > 0.05):
        return
    if 0.6 < gravities[other] < 3:
        advice = f'looks like {other}. Pass acc_unit="{other}"'
    elif gravities[unit] > 30:
        advice = "looks like mg or raw counts. Scale it"
    elif gravities[unit] <= 0.3:
        advice = "seems to have had gravity taken out. Pass the raw readings"
    else:
        return
    raise InvalidInputError(
        f"acc must be in {unit}, but its typical size is {typical:.3g}: it {advice}. {_OVERRULE}"
    )


def _check_gyr(turns: Floats, before: Floats, after: Floats, unit: str) -> None:
    """Gravity should swing by as much as the gyroscope says, not 57 times more or less."""
    before, after = (v / np.linalg.norm(v, axis=-1, keepdims=True) for v in (before, after))
    seen, foreseen = after - before, np.cross((before + after) / 2, turns)
    usable = np.isfinite(seen + foreseen).all(axis=-1)
    seen, foreseen = seen[usable], foreseen[usable]
    agreement = (seen * foreseen).sum(axis=-1)
    correlation = agreement.sum() / np.sqrt((seen**2).sum() * (foreseen**2).sum())
    # Many windows must agree, so that one jolt or one steady slide does not decide.
    if not (correlation > 0.5 and agreement.sum() > 6 * agreement.max()):
        return
    ratio = np.sqrt((foreseen**2).sum() / (seen**2).sum())
    if 25 < (ratio if unit == "rad/s" else 1 / ratio) < 120:
        raise wrong_gyr_unit(unit, f"it turns {ratio:.2g} times as far as gravity does")
