"""Choosing helper bones, greedily, and the weights that go with them."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor.survey import Progress, Survey
from versors.doctor.vrm.candidates import candidates, skinning_matrices
from versors.doctor.vrm.training import Training
from versors.doctor.vrm.weights import EMPTY, WeightFit
from versors.rig.bones import twist_axes
from versors.rig.rules.fractional import FractionalHelper
from versors.rig.rules.transforms import seen_from
from versors.skinning.skin import Skin

_POINTS_AT_ONCE = 5000
_POINTS_SCORED = 400
_PAIRS_KEPT = 100
_EMPHASIS = 1.2  # the power of a point's squared error that counts: above 1 favours the worst
_LEAST_GAIN = 1e-5


class Choice(NamedTuple):
    body: int
    pair: tuple[int, int]
    helper: FractionalHelper


class Patch:
    """Some of a body's points, their targets, and their best weights so far."""

    def __init__(self, survey: Survey, body: int, points: Integers, training: Training, slots: int):
        self.body, self._training = survey.bodies[body], training
        self._points = self.body.points[points]
        self._copies = self.body.copies[points]
        self._joints = self.body.joints[points]
        matrices = self.body.matrices(training.worlds)
        self._matrices = [matrices[:, :, :3]]
        self.targets = survey.point_targets(body, points, matrices)
        self._fit = WeightFit(self._points, self.targets * training.scales, slots)
        self._fit.add_columns(self._matrices[0].swapaxes(0, 1) * training.scales)
        self._reach = {
            joint: self._holding(joint) for joint in sorted(set(self._joints.ravel().tolist()))
        }
        self.solution = self._fit.empty(len(points))
        for _ in range(2):
            self._refit(np.ones(len(points), bool))

    def total(self, pair: tuple[int, int] | None = None) -> float:
        """The error of all the points, or of those on both of these joints."""
        points = slice(None) if pair is None else self._holding(*pair)
        return float(self.solution.errors[points] ** _EMPHASIS @ self._copies[points])

    def best_of(
        self, pair: tuple[int, int], helpers: list[FractionalHelper], matrices: Floats
    ) -> tuple[float, FractionalHelper]:
        """The helper between these joints that would gain most, and its gain."""
        reach = self._holding(*pair)
        if not len(reach):
            return 0.0, helpers[0]
        points = reach[:: -(-len(reach) // _POINTS_SCORED)]
        errors = self._fit.gains(self.solution, points, matrices * self._training.scales)
        gains = (self.solution.errors[points] ** _EMPHASIS - errors**_EMPHASIS) @ self._copies[
            points
        ]
        return float(gains.max()) * len(reach) / len(points), helpers[gains.argmax()]

    def add(self, pair: tuple[int, int], helper: FractionalHelper) -> None:
        """Only points on both of its joints may use a helper, so none follows a joint anew."""
        matrices = skinning_matrices(
            [helper], self._training.worlds, self.body.inverse_bind[pair[0]]
        )
        (column,) = self._fit.add_columns(matrices * self._training.scales)
        self._matrices.append(matrices.swapaxes(0, 1))
        self._reach[column] = reach = self._holding(*pair)
        self._fit.offer(self.solution, reach, column)
        self._refit(np.isin(np.arange(len(self._points)), reach))

    def influences(self) -> tuple[Integers, Floats]:
        """Helpers are numbered on from the body's joints, in the order they were added."""
        columns, weights = self.solution.columns, self.solution.weights
        return np.where(columns == EMPTY, 0, columns), weights / weights.sum(axis=1, keepdims=True)

    def matrices(self) -> Floats:
        rows = np.concatenate(self._matrices, axis=1)
        return np.concatenate(
            [rows, np.broadcast_to([0.0, 0, 0, 1], (*rows.shape[:2], 1, 4))], axis=2
        )

    def worst_error(self) -> float:
        """Over the poses that come from clips."""
        poses = slice(self._training.from_clips)
        linear = (
            Skin(self._points, *self.influences()).deform(self.matrices()[poses], "lbs").positions
        )
        linear -= self.targets[poses]
        return float(np.sqrt(np.einsum("pvi,pvi->pv", linear, linear).max()))

    def _holding(self, *joints: int) -> Integers:
        return np.flatnonzero(
            np.all([(self._joints == joint).any(axis=1) for joint in joints], axis=0)
        )

    def _refit(self, chosen: np.ndarray) -> None:
        for column, reach in self._reach.items():
            self._fit.offer(self.solution, reach[chosen[reach]], column)


def choose_helpers(
    survey: Survey, training: Training, most: int, limit: float, slots: int, progress: Progress
) -> list[Choice]:
    """Add the helper that gains most, until there are `most` or no error is over `limit`.

    A pair's gain seldom grows as others are added, so only the leading pair is scored afresh.
    """
    total = sum(len(body.points) for body in survey.bodies)
    step = -(-total // _POINTS_AT_ONCE)
    patches = [
        Patch(survey, k, np.arange(0, len(body.points), step), training, slots)
        for k, body in enumerate(survey.bodies)
    ]
    pairs = list(_pairs(survey, training))
    options: dict[int, Floats] = {}

    def score(index: int) -> tuple[float, int, FractionalHelper]:
        body, pair, helpers = pairs[index]
        if index not in options:
            if len(options) >= _PAIRS_KEPT:
                del options[next(iter(options))]
            unbind = survey.bodies[body].inverse_bind[pair[0]]
            options[index] = skinning_matrices(helpers, training.worlds, unbind).astype(np.float32)
        gain, helper = patches[body].best_of(pair, helpers, options[index])
        return -gain, index, helper

    # No pair can gain more than its points' whole error, so most are never scored at all.
    queue = [
        (-patches[body].total(pair), index, helpers[0])
        for index, (body, pair, helpers) in enumerate(pairs)
    ]
    heapq.heapify(queue)
    least = _LEAST_GAIN * sum(patch.total() for patch in patches)
    worst = [patch.worst_error() for patch in patches]
    chosen: list[Choice] = []
    while queue and len(chosen) < most and max(worst) > limit:
        loss, index, helper = best = score(heapq.heappop(queue)[1])
        leads = not queue or loss <= queue[0][0]
        heapq.heappush(queue, best)
        if leads:
            if -loss <= least:
                break
            body, pair, _ = pairs[index]
            patches[body].add(pair, helper)
            worst[body] = patches[body].worst_error()
            chosen.append(Choice(body, pair, helper))
            progress(len(chosen) / most)
    return chosen


def fit_weights(
    survey: Survey, body: int, choices: Sequence[Choice], training: Training, slots: int
) -> tuple[Integers, Floats]:
    """The joints and weights of all of a body's points with its helpers, a part at a time."""
    every, parts = np.arange(len(survey.bodies[body].points)), []
    for points in np.array_split(every, -(-len(every) // _POINTS_AT_ONCE)):
        patch = Patch(survey, body, points, training, slots)
        for choice in choices:
            patch.add(choice.pair, choice.helper)
        parts.append(patch.influences())
    joints, weights = map(np.concatenate, zip(*parts, strict=True))
    return joints, weights


def _pairs(
    survey: Survey, training: Training
) -> Iterator[tuple[int, tuple[int, int], list[FractionalHelper]]]:
    original = survey.original
    axes, rest, vrm = twist_axes(original), original.pose().world, original.vrm
    for index, body in enumerate(survey.bodies):
        for a, b in body.pairs(survey.depths)[0].tolist():
            parent, source = body.nodes[[a, b]].tolist()
            relation = body.relation(a, b)
            if vrm:  # its constraints copy a sibling's turn away from the rest pose
                if original.skeleton.parents[source] != parent or (
                    vrm.bones and source not in vrm.bones
                ):
                    continue
                relation = seen_from(rest, parent, source)
            if np.linalg.det(relation):
                yield (
                    index,
                    (a, b),
                    candidates(parent, source, relation, axes[source], training.worlds, bool(vrm)),
                )
