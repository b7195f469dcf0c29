"""Corrective morph targets for the error that helper bones leave.

Each follows one joint, and moves only the points that blend across that joint. Shapes shared by
several joints would fit the clips more closely, but a turn of the wrist would then move the hip.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor.fitting.bodies import BodyFit, Helpers
from versors.doctor.fitting.curves import Curve, CurveSearch
from versors.doctor.fitting.harm import MOST_HARM, Harm, single_turns
from versors.doctor.fitting.joints import change_of_terms
from versors.doctor.fitting.motion import packed_places
from versors.doctor.fitting.samples import PoseSamples, weighted_places
from versors.rig.rules.terms import TERMS

_SHAPE_POINTS = 1500
_LEAST_GAIN = 1e-4  # of the squared error
# Linear blending is singular at a collapse, where no offset could undo it and huge ones would try.
_DAMPING = 0.01


class Shapes(NamedTuple):
    sources: Integers  # (drivers,) nodes
    binds: Floats  # (drivers, 4)
    gains: Floats  # (drivers, terms, correctives) as `Correctives` holds them
    offsets: list[Floats]  # for each body, (correctives, points, 3) in its bind space


def fit_correctives(
    fits: Sequence[BodyFit], found: Sequence[Helpers], most: int, size: float
) -> Shapes | None:
    """Up to `most` among all the bodies, one at a time, each where it mends most."""
    count = max(_SHAPE_POINTS // len(fits), _SHAPE_POINTS // 4)
    bodies = [_Body(fit, own, count, size) for fit, own in zip(fits, found, strict=True)]
    least = _LEAST_GAIN * sum(body.search.total for body in bodies)
    while sum(len(body.search.chosen) for body in bodies) < most:
        body = max(bodies, key=lambda body: body.search.best_gain)
        if body.search.best_gain <= least:
            break
        body.add_best()
    curves = [(body.fit, curve) for body in bodies for curve in body.search.chosen]
    if not curves:
        return None
    drivers = list(dict.fromkeys((fit, curve.joint) for fit, curve in curves))
    gains = np.zeros((len(drivers), TERMS, len(curves)))
    offsets: list[Floats] = []
    for k, (fit, curve) in enumerate(curves):
        change = change_of_terms(fit.bound.axes[curve.joint])
        gains[drivers.index((fit, curve.joint)), :, k] = change @ curve.gains
    for body in bodies:
        offsets.append(np.zeros((len(curves), len(body.fit.joints), 3)))
        offsets[-1][[fit is body.fit for fit, _ in curves]] = body.offsets()
    sources = np.array([fit.body.nodes[joint] for fit, joint in drivers])
    return Shapes(sources, np.stack([fit.bound.binds[j] for fit, j in drivers]), gains, offsets)


class _Body:
    """One body's correctives."""

    def __init__(self, fit: BodyFit, helpers: Helpers, points: int, size: float) -> None:
        self.fit, self._helpers, self._size = fit, helpers, size
        self._left = _Remainder(fit, helpers, fit.poses)
        self._rows, counts = fit.sample(points)
        self._counts = counts * fit.plain_shares(self._rows)
        shapes = np.concatenate([_in_bind_pose(*self._left.of(r)) for r in fit.batches(self._rows)])
        self._reach = fit.blending(self._rows) > 0
        self.search = CurveSearch(fit.poses, shapes, counts, self._reach)
        self._probes: dict[int, _Probe] = {}
        self._greedy: dict[int, tuple[list[Curve], list[Floats]]] = {}  # by joint, with offsets

    def add_best(self) -> None:
        """Unless it does harm when its joint turns alone: then that joint's are damped more."""
        curve, offsets = self.search.best()
        if curve.joint not in self._probes:
            among = self._reach[curve.joint]
            given = self._rows[among], self._counts[among], self._size
            self._probes[curve.joint] = _Probe(self.fit, self._helpers, curve.joint, *given)
        curves, shapes = self._greedy.get(curve.joint, ([], []))
        tried = [*curves, curve], [*shapes, offsets]
        if self._probes[curve.joint].allows(tried[0], np.array(tried[1])):
            self._greedy[curve.joint] = tried
            self.search.add(curve, offsets)
        else:
            self.search.damp(curve.joint)

    def offsets(self) -> Floats:
        """(correctives, points, 3) for every point."""
        fit, chosen = self.fit, self.search.chosen
        found, joints = np.zeros((len(chosen), len(fit.joints), 3)), [c.joint for c in chosen]
        reach = fit.blending(np.arange(len(fit.joints)))[joints] > 0
        weights = np.array([fit.poses.terms[c.joint] @ c.gains for c in chosen]).T
        roots, penalty = np.sqrt(fit.poses.importance)[:, None], self.search.penalty()
        patterns, groups = np.unique(reach.T, axis=0, return_inverse=True)
        for group, pattern in enumerate(patterns):
            if len(own := np.flatnonzero(pattern)):
                for rows in fit.batches(np.flatnonzero(groups == group)):
                    given = weights[:, own], roots, penalty[np.ix_(own, own)]
                    found[np.ix_(own, rows)] = _offsets(*self._left.of(rows), *given)
        # Fitted together, those of neighbouring joints may cancel in the clips and nowhere else.
        for joint in set(joints):
            own, rows = np.flatnonzero(np.equal(joints, joint)), self._rows[self._reach[joint]]
            curves = [chosen[k] for k in own]
            while not self._probes[joint].allows(curves, found[np.ix_(own, rows)]):
                found[own] *= 0.9
        return found


class _Probe:
    """The errors of some points while one joint turns alone."""

    def __init__(
        self,
        fit: BodyFit,
        helpers: Helpers,
        joint: int,
        rows: Integers,
        counts: Floats,
        size: float,
    ) -> None:
        poses = single_turns(fit, joint)
        self._terms = poses.terms[joint]
        self._axes, self._errors = _Remainder(fit, helpers, poses).of(rows)
        self._harm = Harm(poses, fit.points(rows, poses).errors, counts, size)
        self._limits = np.maximum(1.02 * self._harm.of(self._errors.mT), MOST_HARM)

    def allows(self, curves: Sequence[Curve], offsets: Floats) -> bool:
        """Whether all the joint's correctives, with `offsets` (correctives, points, 3), keep the
        harm within its limit."""
        weights = np.array([curve.gains for curve in curves]) @ self._terms.T
        moved = np.einsum("vaf,vabf->vfb", np.tensordot(offsets, weights, (0, 0)), self._axes)
        return not (self._harm.of(self._errors.mT - moved) > self._limits).any()


class _Remainder:
    """The error that one body's helpers leave."""

    def __init__(self, fit: BodyFit, helpers: Helpers, poses: PoseSamples) -> None:
        self._fit, self._helpers, self._poses, count = fit, helpers, poses, len(poses)
        effects = fit.effects(helpers.sites, helpers.rules, poses)
        effects = effects.reshape(count, 3, len(helpers.sites), 4)
        # Rows are joints and then helpers. Poses come last, where NumPy is quick.
        effects = effects.transpose(2, 3, 1, 0).astype(np.float32)
        linear = [poses.linear.transpose(0, 3, 2, 1), effects[:, :3]]
        self._linear = np.concatenate(linear).astype(np.float32).reshape(-1, 9 * count)
        self._effects = effects.reshape(-1, 3 * count)

    def of(self, rows: Integers) -> tuple[Floats, Floats]:
        """Where blending takes each axis (points, 3, 3, poses), and the error (points, 3, poses).
        Both are times the root of the pose's importance."""
        points, count = self._fit.points(rows, self._poses), len(self._poses)
        weights = points.on_joints(range(len(self._fit.body.nodes)))
        amounts = self._helpers.fractions[rows] * weights[:, [s.host for s in self._helpers.sites]]
        mended = weighted_places(amounts, points.places).astype(np.float32) @ self._effects
        errors = points.errors.reshape(-1, count, 3).mT - mended.reshape(-1, 3, count)
        axes = np.hstack([weights, amounts]).astype(np.float32) @ self._linear
        return axes.reshape(-1, 3, 3, count), errors


def _in_bind_pose(axes: Floats, errors: Floats) -> Floats:
    """Taken back by the transpose, which is never huge, and at its posed size."""
    sizes = np.sqrt(np.einsum("vabf,vabf->vf", axes, axes) / 3) + 1e-30
    shapes: Floats = np.einsum("vabf,vbf->vaf", axes, errors) / sizes[:, None]
    return shapes


def _offsets(
    axes: Floats, errors: Floats, curves: Floats, roots: Floats, penalty: Floats
) -> Floats:
    """(correctives, points, 3) by damped least squares, for weights (poses, correctives)."""
    poses, count = curves.shape
    upper, across = np.triu_indices(3), np.triu_indices(count)
    metric = np.stack(
        [np.einsum("vbf,vbf->vf", axes[:, a], axes[:, b]) for a, b in zip(*upper, strict=True)], 1
    )
    growth = metric[:, [0, 3, 5]].sum(axis=(1, 2))[:, None, None] / (3 * (roots**2).sum()) + 1e-20
    metric[:, [0, 3, 5]] += _DAMPING * growth * roots.T**2
    pairs = curves[:, across[0]] * curves[:, across[1]]
    packed = (metric.reshape(-1, poses) @ pairs.astype(np.float32)).reshape(len(metric), -1)
    place = packed_places(3)[:, None, :, None] * pairs.shape[1] + packed_places(count)[:, None]
    normal = packed[:, place.reshape(3 * count, -1)] + growth * np.kron(np.eye(3), penalty)
    pulls = np.einsum("vabf,vbf->vaf", axes, errors).reshape(-1, poses) @ curves.astype(np.float32)
    solved = np.linalg.solve(normal, pulls.reshape(-1, 3 * count, 1))
    return solved.reshape(-1, 3, count).transpose(2, 0, 1)
