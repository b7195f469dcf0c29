"""Filling a gap by autoregressive interpolation.

A cubic spline makes the second differences least. Here a filter that is learnt from the nearby
samples takes their place, so that the fill knows their rhythm and their noise (Janssen, Veldhuis
and Vries, 1986). A quaternion's four components are smooth signals, and are treated as such.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from versors.arrays import Floats

ORDERS = (48, 12)
LONGEST_GAP = 512
LEARNING_REACH = 1024

_EXAMPLES_PER_ORDER = 6
_RIDGE = 1e-9


class Model(NamedTuple):
    axes: Floats  # columns along which the steps are uncorrelated
    filters: Floats  # (components, order + 2) the prediction-error filter of each
    variances: Floats  # of the prediction errors


def learn(steps: Floats, order: int) -> Model | None:
    """From (samples, components) differences, with NaN where one is not known."""
    known = ~np.isnan(steps[:, 0])
    if len(steps) <= order:
        return None
    usable = sliding_window_view(known, order + 1).all(axis=1)
    if usable.sum() < _EXAMPLES_PER_ORDER * order:
        return None
    _, axes = np.linalg.eigh(steps[known].T @ steps[known])
    examples = sliding_window_view((np.nan_to_num(steps) @ axes).T, order + 1, axis=1)[:, usable]
    moments = examples.mT @ examples
    moments = moments + moments[:, ::-1, ::-1]  # the same rule holds backward
    floor = _RIDGE * (moments[:, 0, 0] + 1e-6 * moments[:, 0, 0].sum()) + 1e-300
    moments += floor[:, None, None] * np.eye(order + 1)
    weights = np.linalg.solve(moments[:, :-1, :-1], -moments[:, :-1, -1:])[..., 0]
    on_steps = np.column_stack([weights, np.ones(len(weights))])
    variances = np.einsum("ci,cij,cj->c", on_steps, moments, on_steps)
    return Model(axes, -np.diff(on_steps, prepend=0, append=0), np.maximum(variances, floor))


def predict(model: Model, before: Floats, count: int, after: Floats) -> tuple[Floats, Floats]:
    """`count` values between `order + 1` on each side, for each of the endings in `after`; and the
    normalised prediction error of each."""
    reach, origin = len(before), before[-1]
    signals = np.zeros((len(origin), 2 * reach + count, len(after)))
    signals[:, :reach] = ((before - origin) @ model.axes).T[..., None]
    signals[:, -reach:] = ((after - origin) @ model.axes).T
    # Row k of this matrix is the filter, moved along by k samples.
    rows, length = reach + count, 2 * reach + count
    matrix = np.zeros((len(origin), rows, length + 1))
    matrix[..., : reach + 1] = model.filters[:, None]
    matrix = matrix.reshape(len(origin), -1)[:, : rows * length].reshape(-1, rows, length)
    errors, effects = matrix @ signals, matrix[..., reach:-reach]
    values = np.linalg.solve(effects.mT @ effects, -effects.mT @ errors)
    left = np.square(errors + effects @ values).sum(axis=1)
    return origin + values.T @ model.axes.T, (1 / model.variances) @ left
