"""Keeping helpers from doing harm in poses that no clip has.

A rule that suits a knee's bend can be wrong for its twist. So each joint that a rule follows is
turned alone, every way, and turns that leave it worse off than it was join the training poses.
"""

from functools import cache

import numpy as np

from versors import quat
from versors.arrays import Floats, Integers
from versors.doctor.fitting.bodies import BodyFit
from versors.doctor.fitting.samples import PointSamples, PoseSamples, joined, joined_by_side
from versors.doctor.fitting.solver import Solver

# A turn's harm is its RMS error with the helpers, over that without.
_AIM, _CLOSE_ENOUGH, MOST_HARM = 1.25, 1.33, 1.4
_UNSEEN = 1e-3  # of the character's size: errors below this are no harm
_ANGLES, _AXES = np.radians([20, 45, 75, 105, 140, 170]), 40
_PAST_HALF_A_TURN = np.radians(80)
_NEW_TURNS = 8  # for each joint, in each round
_FIRST_SHARE = 3e-4  # of the joint's squared error in the other poses
_QUICK_ROUNDS, _MOST_ROUNDS = 5, 25


class HarmLimiter:
    """For one body's solver, whose points are `rows`. The poses of `fit` get the turns it takes."""

    def __init__(self, fit: BodyFit, rows: Integers, solver: Solver, size: float) -> None:
        self._fit, self._rows, self._solver, self._size = fit, rows, solver, size
        self._poses, self._points = solver.poses, solver.points
        self._probes: dict[int, _Probe] = {}

    def step(self, decay: float = 0.4) -> bool:
        """One round of dual ascent: a turn counts for more while it does harm, and otherwise down
        to `decay` times less. False if there is no need."""
        solver, probes = self._solver, self._current()
        if max((probe.reweigh(solver, decay) for probe in probes), default=0) <= _CLOSE_ENOUGH:
            return False
        taken = [(self._poses, self._points.errors), *(probe.taken() for probe in probes)]
        poses = self._fit.poses = joined([poses for poses, _ in taken])
        errors = joined_by_side([errors for _, errors in taken], poses.sides, axis=1)
        solver.train_on(poses, self._points._replace(errors=errors))
        solver.refit()
        return True

    def finish(self) -> None:
        """Rules that are still over the limit after that are weakened until they are not."""
        for done in range(_MOST_ROUNDS):
            self._solver.restart_weights()
            if not self.step(0.4 if done < _QUICK_ROUNDS else 1):
                return
            if done >= _QUICK_ROUNDS:
                self._solver.refit()
        self._solver.restart_weights()
        for probe in self._current():
            while probe.harms(self._solver).max() > MOST_HARM:
                self._solver.weaken(probe.sources, 0.9)

    def _current(self) -> list["_Probe"]:
        sources = sorted({choice.sites[0].source for choice in self._solver.choices})
        for source in set(sources) - self._probes.keys():
            self._probes[source] = _Probe(self._fit, self._rows, self._points, source, self._size)
        return [self._probes[source] for source in sources]


class _Probe:
    """One joint's turns, and the points that blend across it or its twin."""

    def __init__(
        self, fit: BodyFit, rows: Integers, usual: PointSamples, source: int, size: float
    ) -> None:
        mirror = fit.poses.mirror
        self.sources = {source, int(mirror.twins[source]) if mirror else source} - {-1}
        self._among = np.flatnonzero(fit.blending(rows)[list(self.sources)].any(axis=0))
        self._poses, self._total = single_turns(fit, source), len(rows)
        if mirror:
            self._poses = self._poses.mirrored(mirror)
        self._errors = fit.points(rows[self._among], self._poses).errors
        self._counts = usual.counts[self._among] * fit.plain_shares(rows[self._among])
        self._harm = Harm(self._poses, self._errors, self._counts, size)
        own = usual.errors[self._among]
        self._first = _FIRST_SHARE * (self._counts @ np.vecdot(own, own))
        self._importance = np.zeros(len(self._harm.before))

    def harms(self, solver: Solver) -> Floats:
        return self._harm.of(self._errors - solver.mended(self._poses, self._among, self.sources))

    def reweigh(self, solver: Solver, decay: float) -> float:
        """Change each turn's importance by its harm, and give the largest harm."""
        excess = self.harms(solver) / _AIM
        fresh = np.flatnonzero((excess > 1) & (self._importance == 0))
        fresh = fresh[np.argsort(-excess[fresh], kind="stable")[:_NEW_TURNS]]
        self._importance *= np.clip(excess**6, decay, 4)
        urgency = np.minimum(4 * (excess[fresh] - 1) + 0.1, 1)
        self._importance[fresh] = urgency * self._first / self._harm.before[fresh]
        return _AIM * float(excess.max())

    def taken(self) -> tuple[PoseSamples, Floats]:
        """The turns that count, and the errors of all the solver's points in them."""
        gain = np.tile(self._importance, self._poses.sides)
        errors = np.zeros((self._total, 3 * np.count_nonzero(gain)), np.float32)
        errors[self._among] = self._errors[:, gain.repeat(3) > 0] * np.sqrt(gain[gain > 0]).repeat(
            3
        )
        return self._poses.weighted(self._poses.importance * gain), errors


class Harm:
    """For `single_turns`, and some points' `errors` (points, 3 poses) in them without a fix."""

    def __init__(self, poses: PoseSamples, errors: Floats, counts: Floats, size: float) -> None:
        self._shape, self._counts = (len(errors), poses.sides, len(poses) // poses.sides, 3), counts
        self._unseen = (_UNSEEN * size) ** 2 / poses.sides
        before = self._by_turn(errors)[0]
        self.before: Floats = before + 1e-4 * before.max() + 1e-300

    def of(self, errors: Floats) -> Floats:
        """For each turn, with its mirror image."""
        after, worst = self._by_turn(errors)
        return np.sqrt(np.minimum(after / self.before, _AIM**2 * worst / self._unseen))

    def _by_turn(self, errors: Floats) -> tuple[Floats, Floats]:
        """The sum and the largest of the squares."""
        each = errors.reshape(self._shape)
        squares = np.einsum("vsfi,vsfi->vsf", each, each)
        return self._counts @ squares.sum(axis=1), squares.max(axis=(0, 1), initial=0)


def single_turns(fit: BodyFit, joint: int) -> PoseSamples:
    """The bind pose with one joint turned, every way. Turns that carry a clip's on through half a
    turn are left out: there the look jumps to the other side, and a rule rightly does not."""
    turns, origin, usual = _turns(), fit.bound.origins[joint], fit.poses
    known = usual.turns[np.tile(usual.judged[: len(usual) // usual.sides], usual.sides), joint]
    known = np.where(known[:, :1] < 0, -known, known)
    turns = turns[(turns @ known.T).min(axis=1) > -np.cos(_PAST_HALF_A_TURN / 2)]
    count, joints = len(turns), len(usual.parents)
    moved = np.tile(np.eye(4), (count, 1, 1))
    moved[:, :3, :3] = quat.to_matrix(turns)
    moved[:, :3, 3] = origin - moved[:, :3, :3] @ origin
    matrices = np.where(usual.below[joint, :, None, None], moved[:, None], np.eye(4))
    size = np.median(usual.sizes[joint] / usual.importance)  # squared, as in the other poses
    matrices[..., :3, :] *= np.sqrt(size)
    every = np.where((np.arange(joints) == joint)[:, None], turns[:, None], [1.0, 0, 0, 0])
    return PoseSamples(usual.parents, matrices, every, np.ones(count), np.zeros(count, bool))


@cache
def _turns() -> Floats:
    """Each angle about axes of its own, on a Fibonacci spiral."""
    steps = np.arange(_AXES * len(_ANGLES)).reshape(_AXES, -1)
    heights = 1 - 2 * (steps + 0.5) / steps.size
    around = steps // len(_ANGLES) * np.pi * (3 - 5**0.5) + steps % len(_ANGLES) * 1.1
    across = np.sqrt(1 - heights**2)
    axes = np.stack([across * np.cos(around), across * np.sin(around), heights], axis=-1)
    return quat.from_rotvec(axes * _ANGLES[:, None]).reshape(-1, 4)
