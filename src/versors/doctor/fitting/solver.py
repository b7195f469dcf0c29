"""Alternating least squares on helpers' motions and the weight that they take.

A helper adds `u A D p` to a point p, where u is the weight that it takes, A its host's skinning
matrix and D its own motion less the identity. That is linear in u and in D. `A D`, over all the
poses, is called its effect.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.doctor.fitting.motion import Moments, Motion, MotionFit
from versors.doctor.fitting.samples import PointSamples, PoseSamples, moved_by, weighted_places
from versors.doctor.fitting.sites import Site, Sites, turned_against
from versors.doctor.fitting.weights_kernel import NOTHING, improve_amounts

_TRIAL_ROUNDS = 5
_POINT_SIZE = 1e-3  # of the body
_OWN_BLOCKS = np.kron(np.eye(2), np.ones((4, 4)))
_SWAPPED = np.roll(np.arange(8), 4)


@dataclass(eq=False)
class Choice:
    """One helper, or a helper and its mirror image. `motion` is that of the first."""

    sites: Sites
    motion: Motion


class Trial(NamedTuple):
    gain: float  # in squared error, for each bone
    choice: Choice
    amounts: Floats  # (points, sites)


def fitted_amounts(
    poses: PoseSamples,
    points: PointSamples,
    sites: list[Site],
    effects: Floats,
    influences: int,
    start: Floats | None = None,
) -> Floats:
    """(points, helpers) the weight that each takes from its host. `effects` is (3 poses,
    4 helpers), times the root of each pose's importance."""
    count, (rows, slots) = len(sites), points.joints.shape
    amounts = np.zeros((rows, count)) if start is None else start.copy()
    improve_amounts(np.float64).run(
        points.places,
        points.joints,
        points.weights,
        (points.errors @ effects.astype(np.float32)).reshape(rows, count, 4),
        amounts,
        np.array([site.host for site in sites], np.int64),
        turned_against(poses, sites).view(np.uint8),
        (effects.T @ effects).reshape(count, 4, count, 4),
        np.empty((count + 1, 2), np.int64),
        np.empty((count + 1, 2)),
        np.empty((count + 1, count + 1)),
        np.empty(slots + 1),
        influences,
        6 if start is None else 1,
    )
    return amounts


class Solver:
    """One body's helpers and weights so far. Each step lowers the error of `points` in `poses`."""

    def __init__(
        self, poses: PoseSamples, points: PointSamples, influences: int, scales: bool
    ) -> None:
        self._influences, self._scales = influences, scales
        self.choices: list[Choice] = []
        self._sites: list[Site] = []
        self._amounts: Floats = np.zeros((len(points.places), 0))
        self._weights = points.on_joints(range(len(poses.parents))).T.copy()
        self._beyond = poses.below @ self._weights  # on each joint and those below it
        # Points have a size, so that a helper with only one or two still has a best motion.
        extent = np.ptp(points.places, axis=0).max() + 1e-3 * np.abs(points.places[:, :3]).max()
        self._blur = np.diag([1.0, 1, 1, 0]) * (_POINT_SIZE * (extent or 1)) ** 2
        self.train_on(poses, points)
        self.settle()

    def train_on(self, poses: PoseSamples, points: PointSamples) -> None:
        """Go on with other poses, and the same points' errors in those."""
        self.poses, self.points = poses, points
        self._fits: dict[Site, MotionFit] = {}
        self._effects = _effects(poses, self.choices)

    def mended(self, poses: PoseSamples, rows: Integers, sources: Collection[int]) -> Floats:
        """(rows, 3 poses) how the helpers that follow `sources` move some points in other poses."""
        choices = [choice for choice in self.choices if choice.sites[0].source in sources]
        amounts = self._amounts[rows][:, self._columns(choices)]
        return moved_by(amounts, self.points.places[rows], _effects(poses, choices))

    def weaken(self, sources: Collection[int], factor: float) -> None:
        """Scale the rules that follow `sources`."""
        for choice in self.choices:
            if choice.sites[0].source in sources:
                choice.motion = choice.motion._replace(gains=factor * choice.motion.gains)
        self.train_on(self.poses, self.points)

    def settle(self) -> None:
        """Find what the helpers so far leave: errors, their hosts' weights, and free influences."""
        points = self.points
        self._residuals = points.errors - moved_by(self._amounts, points.places, self._effects)
        self.squares: Floats = points.counts * np.vecdot(self._residuals, self._residuals)
        left = self._weights.copy()
        for site, amounts in zip(self._sites, self._amounts.T, strict=True):
            left[site.host] -= amounts
        self._left = left * (left > NOTHING)
        used = (left > NOTHING).sum(axis=0) + (self._amounts > 0).sum(axis=1)
        self._has_slot = used < self._influences

    def is_within(self, distance: float) -> bool:
        """Whether every point is that near its target, in the poses that are judged."""
        judged, importance = self.poses.judged, self.poses.importance
        worst = self._residuals[np.argmax(self.squares / self.points.counts), None]
        for residuals in (worst, self._residuals):  # one point is usually enough to tell
            each = residuals.reshape(len(residuals), -1, 3)
            if ((np.vecdot(each, each).max(axis=0) > distance**2 * importance) & judged).any():
                return False
        return True

    def reaches(self, candidates: list[Sites]) -> Floats:
        """(candidates, points) roughly the share of each error that helpers there could mend."""
        sites = [site for sites in candidates for site in sites]
        parts = self._weights[[site.host for site in sites]] * self._across(sites)
        starts = np.cumsum([0, *map(len, candidates[:-1])])
        mixed = 1 - np.vecdot(self.points.weights, self.points.weights) + 1e-300
        reaches: Floats = np.minimum(2 * np.add.reduceat(parts, starts) / mixed, 1)
        return reaches

    def trial(self, sites: Sites) -> Trial | None:
        """What helpers at `sites` would gain while the others stay as they are."""
        points, across = self.points, self._across(sites)
        rooms = self._left[[site.host for site in sites]] * (across > 0)
        # A point in reach of both twins tries only the one that it has more to do with.
        rooms *= np.arange(len(sites))[:, None] == (rooms * across).argmax(axis=0)
        rows = np.flatnonzero(rooms.any(axis=0))
        rooms, has_slot = rooms.T[rows], self._has_slot[rows, None]
        places, residuals, counts = points.places[rows], self._residuals[rows], points.counts[rows]
        ideal = rooms * np.minimum(2.0 * across.T[rows], 1)
        amounts, motion, shape = _allowed(ideal, rooms, has_slot), None, (len(rows), len(sites), 4)
        doubled = np.tile(places, len(sites))
        for _ in range(_TRIAL_ROUNDS):
            if not amounts.any():
                return None
            spread = weighted_places(amounts, places)
            counted = spread * counts[:, None]
            pulls = residuals.T @ counted.astype(np.float32)
            motion = self._stepped(sites, motion, pulls, spread.T @ counted)
            effects = _effects(self.poses, [Choice(sites, motion)])
            gram = effects.T @ effects * _OWN_BLOCKS[: 4 * len(sites), : 4 * len(sites)]
            pulled, squares = (
                np.einsum("vhk,vk->vh", product.reshape(shape), places)
                for product in (residuals @ effects.astype(np.float32), doubled @ gram)
            )
            amounts = _allowed(pulled / (squares + 1e-100), rooms, has_slot)
        assert motion
        gain = float(counts @ (amounts * (2 * pulled - amounts * squares)).sum(axis=1))
        every = np.zeros((len(points.places), len(sites)))
        every[rows] = amounts
        return Trial(gain / len(sites), Choice(sites, motion), every)

    def add(self, trial: Trial) -> None:
        choice = trial.choice
        self.choices.append(choice)
        self._sites += choice.sites
        self._amounts = np.hstack([self._amounts, trial.amounts])
        self._effects = np.hstack([self._effects, _effects(self.poses, [choice])])

    def restart_weights(self) -> None:
        """Find them from nothing, as those of the points outside the sample will be."""
        if self.choices:
            given = self.poses, self.points, self._sites, self._effects, self._influences
            self._amounts = fitted_amounts(*given)

    def refit(self) -> None:
        """All the weights, and then each motion in turn."""
        if not self.choices:
            return
        points, effects = self.points, self._effects
        self._amounts = fitted_amounts(
            self.poses, points, self._sites, effects, self._influences, self._amounts
        )
        spread = weighted_places(self._amounts, points.places)
        counted = spread * points.counts[:, None]
        pulls, gram = points.errors.T @ counted.astype(np.float32), spread.T @ counted
        start = 0
        for choice in self.choices:
            own = slice(start, start := start + 4 * len(choice.sites))
            bound = gram[own, own]
            if len(choice.sites) == 2:  # twins move at once, so each answers for shared points too
                bound = (bound + bound[:, _SWAPPED]) * _OWN_BLOCKS
            left = pulls[:, own] - effects @ gram[:, own] + effects[:, own] @ bound
            choice.motion = self._stepped(choice.sites, choice.motion, left, bound)
            effects[:, own] = _effects(self.poses, [choice])

    def _columns(self, some: list[Choice]) -> NDArray[np.bool_]:
        return np.array([choice in some for choice in self.choices for _ in choice.sites], bool)

    def _across(self, sites: list[Site] | Sites) -> Floats:
        """(sites, points) the weight of the joints that the source turns against the host."""
        hosts, sources = np.reshape(sites, (-1, 2)).T
        beyond = self._beyond[sources]
        across = np.where(self.poses.below[sources, hosts, None], 1 - beyond, beyond)
        return across * (across > NOTHING)

    def _stepped(self, sites: Sites, motion: Motion | None, pulls: Floats, gram: Floats) -> Motion:
        """`pulls` (3 poses, 4 sites) and `gram` (4 sites, 4 sites) are moments in world space."""
        poses, first, mirror = self.poses, sites[0], self.poses.mirror
        pulls = pulls.astype(np.float64, copy=False).reshape(len(poses), 3, -1)
        errors, points = poses.linear[first.host].mT @ pulls[..., :4], gram[:4, :4]
        # A helper on the middle is its own twin.
        if mirror and (mirror.twins[first.host], mirror.twins[first.source]) == tuple(sites[-1]):
            theirs = poses.linear[sites[-1].host].mT @ pulls[..., -4:]
            flip = mirror.matrix
            errors = errors + mirror.moments(poses.reflected(theirs))
            points = points + flip @ gram[-4:, -4:] @ flip.T
        if first not in self._fits:
            given = poses.terms[first.source], poses.sizes[first.host], self._scales
            self._fits[first] = MotionFit(*given)
        return self._fits[first].step(motion, Moments(errors, points + points[3, 3] * self._blur))


def _effects(poses: PoseSamples, choices: list[Choice]) -> Floats:
    """(3 poses, 4 helpers)"""
    placed = [np.zeros((len(poses), 3, 0))]
    for choice in choices:
        first, last = choice.sites[0], choice.sites[-1]
        moves = choice.motion.displacements(poses.terms[first.source])
        placed.append(poses.linear[first.host] @ moves)
        if poses.mirror and last != first:
            placed.append(poses.linear[last.host] @ poses.mirror.matrices(poses.reflected(moves)))
    return np.concatenate(placed, axis=2).reshape(3 * len(poses), -1)


def _allowed(ideal: Floats, rooms: Floats, has_slot: NDArray[np.bool_]) -> Floats:
    """Without a free influence, a helper takes all that is left of its host's weight, or none."""
    return np.where(has_slot, np.minimum(np.maximum(ideal, 0), rooms), rooms * (2 * ideal > rooms))
