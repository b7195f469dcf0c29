"""Corrective morph targets for the error that helper bones leave.

The leading shapes of that error, seen in the bind pose, among those that the joints' turns can
predict, give the rule. Each point's offsets are then fitted to the weights that the rule gives.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor.fitting.bodies import BodyFit, Helpers
from versors.doctor.fitting.joints import change_of_terms
from versors.doctor.fitting.motion import packed_places
from versors.doctor.fitting.samples import weighted_places
from versors.doctor.fitting.unit_weights import lifted, needs_lifting
from versors.rig.rules.terms import TERMS

_MOST_DRIVERS = 48
_SHAPE_POINTS = 1500
# Linear blending is singular at a collapse, where no offset could undo it and huge ones would try.
_DAMPING = 0.01
_GAIN_RIDGE = 1e-4
_LEAST_PART = 0.01  # of a corrective's size, for a joint to drive it


class Shapes(NamedTuple):
    sources: Integers  # (drivers,) nodes
    binds: Floats  # (drivers, 4)
    gains: Floats  # (drivers, terms, correctives) as `Correctives` holds them
    offsets: list[Floats]  # for each body, (correctives, points, 3) in its bind space


def fit_correctives(fits: Sequence[BodyFit], found: Sequence[Helpers], most: int) -> Shapes | None:
    """Up to `most`, which all the bodies share. Their poses must be the same ones."""
    remainders = [_Remainder(fit, own) for fit, own in zip(fits, found, strict=True)]
    total, roots = sum(len(fit.joints) for fit in fits), np.sqrt(fits[0].poses.importance)[:, None]
    shapes = []
    stakes: dict[tuple[BodyFit, int], float] = {}
    for fit, left in zip(fits, remainders, strict=True):
        rows, counts = fit.sample(max(_SHAPE_POINTS * len(fit.joints) // total, 50))
        parts = [_in_bind_pose(*left.of(part)) for part in fit.batches(rows)]
        shapes.append(np.concatenate(parts) * np.sqrt(counts, dtype=np.float32)[:, None, None])
        own = _blending(fit, rows) @ (shapes[-1] ** 2).sum(axis=(1, 2))
        stakes |= {(fit, joint): own[joint] for joint in np.flatnonzero(own > 0).tolist()}
    by_node: dict[int, tuple[BodyFit, int]] = {}
    for fit, joint in sorted(stakes, key=lambda driver: -stakes[driver]):
        by_node.setdefault(int(fit.body.nodes[joint]), (fit, joint))
    if not (sources := sorted(list(by_node)[:_MOST_DRIVERS])):
        return None
    drivers = [by_node[node] for node in sources]

    terms = np.hstack([fit.poses.terms[joint] for fit, joint in drivers]) * roots
    gains = _leading(terms, np.concatenate(shapes).reshape(-1, len(roots)), most)
    curves = terms @ gains / roots
    peaks = np.take_along_axis(curves, np.abs(curves).argmax(axis=0)[None], 0)
    if not (moving := peaks[0] != 0).any():
        return None
    gains, curves = (part[:, moving] / peaks[:, moving] for part in (gains, curves))  # peak at 1
    if curves.shape[1] == most > 1 and needs_lifting(curves):
        gains, curves = gains[:, :-1], curves[:, :-1]  # to make room

    offsets = []
    for fit, left in zip(fits, remainders, strict=True):
        offsets.append(moved := np.zeros((curves.shape[1], len(fit.joints), 3)))
        for rows in fit.batches(np.arange(len(fit.joints))):
            if len(rows := rows[_blending(fit, rows).any(axis=0)]):
                moved[:, rows] = _offsets(*left.of(rows), curves, roots)
    if curves.shape[1] < most and needs_lifting(curves):
        gains, mixing = lifted(terms / roots, gains)
        offsets = [np.tensordot(mixing, each, 1) for each in offsets]
    changes = np.stack([change_of_terms(fit.bound.axes[joint]) for fit, joint in drivers])
    binds = np.stack([fit.bound.binds[joint] for fit, joint in drivers])
    return Shapes(np.array(sources), binds, changes @ gains.reshape(len(binds), TERMS, -1), offsets)


def _blending(fit: BodyFit, rows: Integers) -> Floats:
    """(joints, points) how much each point blends across each joint that a rule may follow."""
    beyond = (fit.poses.below[:, fit.body.joints[rows]] * fit.body.weights[rows]).sum(axis=2)
    allowed = fit.options.sources[fit.body.nodes] & (fit.bound.parents >= 0)
    shares: Floats = beyond * (1 - beyond) * allowed[:, None]
    return shares * (shares > 1e-9)


class _Remainder:
    """The error that one body's helpers leave."""

    def __init__(self, fit: BodyFit, helpers: Helpers) -> None:
        self._fit, self._helpers, count = fit, helpers, len(fit.poses)
        effects = fit.effects(helpers.sites, helpers.rules).reshape(count, 3, len(helpers.sites), 4)
        # Rows are joints and then helpers. Poses come last, where NumPy is quick.
        effects = effects.transpose(2, 3, 1, 0).astype(np.float32)
        linear = [fit.poses.linear.transpose(0, 3, 2, 1), effects[:, :3]]
        self._linear = np.concatenate(linear).astype(np.float32).reshape(-1, 9 * count)
        self._effects = effects.reshape(-1, 3 * count)

    def of(self, rows: Integers) -> tuple[Floats, Floats]:
        """Where blending takes each axis (points, 3, 3, poses), and the error (points, 3, poses).
        Both are times the root of the pose's importance."""
        points, count = self._fit.points(rows), len(self._fit.poses)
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


def _leading(terms: Floats, shapes: Floats, most: int) -> Floats:
    """(terms, correctives) by reduced-rank regression, without the joints that hardly count."""
    normal = terms.T @ terms
    normal += (_GAIN_RIDGE * np.trace(normal) / len(normal) + 1e-30) * np.eye(len(normal))
    lower = np.linalg.cholesky(normal)
    predicted = np.linalg.solve(
        lower, (shapes.astype(np.float32) @ terms.astype(np.float32)).T.astype(np.float64)
    )
    sizes, modes = np.linalg.eigh(predicted @ predicted.T)
    count = min(most, max(int((sizes > 1e-6 * sizes[-1]).sum()), 1))
    gains = np.linalg.solve(lower.T, modes[:, ::-1][:, :count])
    by_joint = terms.reshape(len(terms), -1, TERMS).swapaxes(0, 1) @ gains.reshape(-1, TERMS, count)
    gains *= np.repeat(np.linalg.norm(by_joint, axis=1) > _LEAST_PART, TERMS, axis=0)
    return gains


def _offsets(axes: Floats, errors: Floats, curves: Floats, roots: Floats) -> Floats:
    """(correctives, points, 3) by damped least squares, for weights (poses, correctives)."""
    poses, count = curves.shape
    upper, across = np.triu_indices(3), np.triu_indices(count)
    metric = np.stack(
        [np.einsum("vbf,vbf->vf", axes[:, a], axes[:, b]) for a, b in zip(*upper, strict=True)], 1
    )
    growth = metric[:, [0, 3, 5]].sum(axis=(1, 2)) / 3
    metric[:, [0, 3, 5]] += (_DAMPING * growth[:, None, None] + 1e-20) * (roots.T**2).astype(
        np.float32
    )
    pairs = (curves[:, across[0]] * curves[:, across[1]]).astype(np.float32)
    packed = (metric.reshape(-1, poses) @ pairs).reshape(len(metric), -1)
    place = packed_places(3)[:, None, :, None] * pairs.shape[1] + packed_places(count)[:, None]
    normal = packed[:, place.reshape(3 * count, -1)]
    pulls = np.einsum("vabf,vbf->vaf", axes, errors).reshape(-1, poses) @ curves.astype(np.float32)
    solved = np.linalg.solve(normal, pulls.reshape(-1, 3 * count, 1))
    return solved.reshape(-1, 3, count).transpose(2, 0, 1)
