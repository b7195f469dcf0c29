"""Searching for the settings with which a linkage leaves the least error."""

from collections.abc import Callable

import numpy as np

from versors.arrays import Floats
from versors.doctor.vrm.linkages import FRACTION, PIVOT, Linkage

_NUDGE = 2e-3
_STEPS = np.array([0.1, 0.3, 0.6, 1, 2, 4])
_FIRST_STEP = 0.1
_LEAST_PROGRESS = 0.003  # of the gain so far
_FURTHEST_PIVOT = 4.0  # in a site's units: beyond it, rounded weights would show
_KEEPS_MIRROR = np.array([1, 1, 1, 0, 0, 0, 1], bool)


def tuned(
    guesses: Linkage, gains: Callable[[Linkage], Floats], on_middle: bool, rounds: int
) -> tuple[float, Linkage]:
    """The best guess, improved by BFGS with forward differences; and its gain.

    `gains` scores a batch of settings at once. On the middle they stay symmetric.
    """

    def best_of(settings: Floats) -> tuple[float, Floats]:
        settings = settings.copy()
        settings[..., FRACTION] = settings[..., FRACTION].clip(0, 1)
        settings[..., PIVOT] = settings[..., PIVOT].clip(-_FURTHEST_PIVOT, _FURTHEST_PIVOT)
        found = gains(guesses._replace(settings=settings))
        return float(found.max()), settings[found.argmax()]

    gain, settings = best_of(guesses.settings)
    free = np.tile(_KEEPS_MIRROR | (not on_middle), len(settings))
    directions = np.eye(settings.size)[free].reshape(-1, *settings.shape)
    inverse_hessian, moved, last_slope = np.eye(len(directions)), None, np.zeros(0)
    for _ in range(rounds):
        slope = (gains(guesses._replace(settings=settings + _NUDGE * directions)) - gain) / _NUDGE
        if not slope.any():
            break
        if moved is None:
            inverse_hessian *= _FIRST_STEP / np.linalg.norm(slope)
        elif (curvature := moved @ (change := last_slope - slope)) > 0:
            left = np.eye(len(slope)) - np.outer(moved, change) / curvature
            inverse_hessian = left @ inverse_hessian @ left.T + np.outer(moved, moved) / curvature
        step = np.tensordot(inverse_hessian @ slope, directions, 1)
        reached, there = best_of(settings + _STEPS[:, None, None] * step)
        if reached <= gain:
            break
        moved, last_slope = (there - settings).ravel()[free], slope
        progress, gain, settings = reached - gain, reached, there
        if progress < _LEAST_PROGRESS * gain:
            break
    return gain, guesses._replace(settings=settings)
