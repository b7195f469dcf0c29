"""Fitting linear skin weights to target positions over many poses.

With weights w that sum to 1, a point's squared error is w' G w, where G[j, k] sums, over the poses,
the product of the errors that joints j and k would each make alone. G comes from moments of the
matrices, so trying another joint on a point costs the same however many poses there are.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor.vrm.simplex import UNUSED, best_with_newcomer
from versors.engine.kinds import Kind
from versors.engine.rowwise import Rowwise

EMPTY = -1
_RIDGE = 1e-7
_LEAST_WEIGHT = 1e-5


class Solution(NamedTuple):
    columns: Integers  # (points, slots), or EMPTY
    weights: Floats
    gram: Floats  # (points, slots, slots)
    errors: Floats  # (points,)

    def take(self, points: Integers) -> "Solution":
        return Solution._make(part[points] for part in self)

    def put(self, points: Integers, other: "Solution") -> None:
        for part, new in zip(self, other, strict=True):
            part[points] = new


class WeightFit:
    """A column is a joint or a helper: its matrices (poses, 3, 4), times the root of each pose's
    importance, as `targets` (poses, points, 3) must be too."""

    def __init__(self, points: Floats, targets: Floats, slots: int) -> None:
        self._points = np.column_stack([points, np.ones(len(points))])
        self._outer = (self._points[:, :, None] * self._points[:, None, :]).reshape(-1, 16)
        self._targets = np.ascontiguousarray(targets.swapaxes(0, 1), np.float64).reshape(
            len(points), -1
        )
        self._squares = np.vecdot(self._targets, self._targets)
        self._slots = slots
        self._columns: list[Floats] = []
        self._agreements = np.zeros((0, len(points)))

    def add_columns(self, matrices: Floats) -> range:
        """Keep `matrices` (columns, poses, 3, 4), and give their numbers."""
        stacked, first = _stack(matrices), len(self._columns)
        self._columns += list(stacked)
        self._agreements = np.concatenate([self._agreements, self._agreement(stacked, slice(None))])
        return range(first, len(self._columns))

    def empty(self, count: int) -> Solution:
        shape = count, self._slots
        gram = np.tile(UNUSED * np.eye(self._slots), (count, 1, 1))
        return Solution(np.full(shape, EMPTY), np.zeros(shape), gram, np.full(count, UNUSED))

    def gains(self, solution: Solution, points: Integers, matrices: Floats) -> Floats:
        """The errors (candidates, points) if each candidate's `matrices` were on offer."""
        stacked, now = _stack(matrices), solution.take(points)
        gram = self._bordered(now, points, stacked, self._agreement(stacked, points))
        _, errors = _best(self._slots)("raise", gram)
        return np.minimum(errors, now.errors)  # type: ignore[no-any-return]

    def offer(self, solution: Solution, points: Integers, column: int) -> None:
        """Let `points` use `column` in place of one that they have, wherever that helps."""
        if not len(points):
            return
        now = solution.take(points)
        had = now.columns == column  # these solve again, which may drop another
        now = _without(now, had)
        (gram,) = self._bordered(
            now, points, self._columns[column][None], self._agreements[[column]][:, points]
        )
        weights, errors = _best(self._slots)("raise", gram)
        better = np.flatnonzero(errors < now.errors * (1 - 1e-6))
        weights, gram = weights[better], gram[better]
        columns = np.column_stack([now.columns[better], np.full(len(better), column)])
        order = np.argsort(-weights, axis=1)[:, :-1]
        rows = np.arange(len(better))[:, None]
        kept = gram[rows[..., None], order[:, :, None], order[:, None, :]]
        found = Solution(columns[rows, order], weights[rows, order], kept, errors[better])
        solution.put(points[better], _without(found, found.weights < _LEAST_WEIGHT))

    def _agreement(self, stacked: Floats, points: Integers | slice) -> Floats:
        """(columns, points): the sum of products of each column's positions with the targets."""
        sums = stacked.reshape(-1, stacked.shape[-1]) @ self._targets[points].T
        return np.einsum("cap,pa->cp", sums.reshape(len(stacked), 4, -1), self._points[points])  # type: ignore[no-any-return]

    def _bordered(
        self, now: Solution, points: Integers, stacked: Floats, agreement: Floats
    ) -> Floats:
        """(candidates, points, slots + 1, slots + 1): each point's G with each candidate last."""
        used, index = np.unique(np.maximum(now.columns, 0), return_inverse=True)
        others = np.concatenate([self._columns[column] for column in used.tolist()])
        moments = (stacked.reshape(-1, others.shape[1]) @ others.T).reshape(
            len(stacked), 4, len(used), 4
        )
        outer, squares = self._outer[points], self._squares[points]
        products = moments.swapaxes(1, 2).reshape(len(stacked), len(used), 16) @ outer.T
        across = products[:, index, np.arange(len(points))[:, None]] - agreement[..., None]
        across += squares[:, None] - self._agreements[now.columns, points[:, None]]
        own = (stacked @ stacked.mT).reshape(-1, 16) @ outer.T - 2 * agreement + squares

        gram = np.empty((len(stacked), len(points), self._slots + 1, self._slots + 1))
        gram[..., :-1, :-1] = now.gram
        gram[..., -1, :-1] = gram[..., :-1, -1] = across * (now.columns != EMPTY)
        gram[..., -1, -1] = np.maximum(own, 0) * (1 + _RIDGE) + 1e-13 * squares + 1e-200
        return gram


def _stack(matrices: Floats) -> Floats:
    """(columns, 4, poses * 3)"""
    return np.ascontiguousarray(np.moveaxis(matrices, -1, 1), np.float64).reshape(
        len(matrices), 4, -1
    )


def _without(solution: Solution, dropped: np.ndarray) -> Solution:
    either = dropped[:, :, None] | dropped[:, None, :]
    gram = np.where(either, UNUSED * np.eye(dropped.shape[1]), solution.gram)
    return Solution(
        np.where(dropped, EMPTY, solution.columns),
        solution.weights * ~dropped,
        gram,
        solution.errors,
    )


@cache
def _best(slots: int) -> Rowwise:
    size = slots + 1
    return Rowwise(
        best_with_newcomer, [(size,), ()], options={"slots": slots}, gram=Kind((size, size))
    )
