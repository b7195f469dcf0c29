"""One body's part in a fit: its poses, its points' errors, and the helpers that it gets."""

from typing import NamedTuple

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor.fitting.influences import limited_influences
from versors.doctor.fitting.joints import BoundJoints
from versors.doctor.fitting.options import Options
from versors.doctor.fitting.samples import PointSamples, PoseSamples
from versors.doctor.fitting.sites import Site, Sites, candidate_sites
from versors.doctor.fitting.solver import Choice, fitted_amounts
from versors.doctor.fitting.symmetry import find_mirror
from versors.doctor.fitting.training import Training
from versors.doctor.survey import Survey
from versors.rig.rules.helpers import Helper
from versors.rig.rules.transforms import as_matrices
from versors.skinning.skin import Skin

_POINT_POSES_AT_ONCE = 2**19
_GLANCE = 48  # poses, to see which points matter


class Helpers(NamedTuple):
    sites: list[Site]
    rules: list[Helper]
    fractions: Floats  # (points, helpers) of the host's weight


class BodyFit:
    """`joints` and `weights` (points, influences) are the body's, cut down to the most allowed."""

    def __init__(
        self,
        survey: Survey,
        index: int,
        bound: BoundJoints,
        training: Training,
        options: Options,
        counts: Floats,
    ) -> None:
        self._survey, self._index, self.options = survey, index, options
        self.bound, self.body = bound, bound.body
        mirror = find_mirror(bound.origins, bound.parents) if options.symmetric else None
        self._counts = counts
        poses = bound.samples(*training)
        self.poses = poses.mirrored(mirror) if mirror else poses
        self.joints, self.weights = limited_influences(self.body, self.poses, options.influences)

    def candidates(self) -> list[Sites]:
        nodes = self.body.nodes
        weighted = np.isin(np.arange(len(nodes)), self.joints[self.weights > 0])
        allowed = (self.options.hosts[nodes] & weighted)[:, None] & self.options.sources[nodes]
        return list(candidate_sites(self.poses, self.bound.origins, allowed))

    def blending(self, rows: Integers) -> Floats:
        """(joints, points) how much each point blends across each joint that a rule may follow."""
        beyond = (self.poses.below[:, self.body.joints[rows]] * self.body.weights[rows]).sum(axis=2)
        allowed = self.options.sources[self.body.nodes] & (self.bound.parents >= 0)
        shares: Floats = beyond * (1 - beyond) * allowed[:, None]
        return shares * (shares > 1e-9)

    def plain_shares(self, rows: Integers) -> Floats:
        """Of what each point counts as, the share that is its vertices and not its salience."""
        return self.body.copies[rows] / self._counts[rows]

    def batches(self, rows: Integers, poses: int = 0) -> list[Integers]:
        parts = len(rows) * (poses or len(self.poses)) // _POINT_POSES_AT_ONCE + 1
        return np.array_split(rows, parts)

    def points(self, rows: Integers, poses: PoseSamples | None = None) -> PointSamples:
        poses = self.poses if poses is None else poses
        places, joints, weights = self.body.points[rows], self.joints[rows], self.weights[rows]
        missing = self._survey.point_targets(self._index, rows, poses.matrices)
        missing -= Skin(places, joints, weights).deform(poses.matrices, "lbs").positions
        errors = np.empty((len(rows), len(poses), 3), np.float32)
        np.multiply(missing, np.sqrt(poses.importance)[:, None, None], out=errors.swapaxes(0, 1))
        return PointSamples(
            np.column_stack([places, np.ones(len(rows))]),
            joints,
            weights,
            self._counts[rows],
            errors.reshape(len(rows), -1),
        )

    def sample(self, most: int) -> tuple[Integers, Floats]:
        """Points, the worse the likelier, and how many vertices each then stands for."""
        copies, everyone = self._counts, np.arange(len(self.body.points))
        if len(copies) <= most:
            return everyone, copies
        glance = self.poses.drawn(_GLANCE)
        parts = (self.points(rows, glance).errors for rows in self.batches(everyone, _GLANCE))
        badness = (copies * np.concatenate([np.vecdot(part, part) for part in parts])) ** 0.7
        chances = most * (0.95 * badness / (badness.sum() + 1e-300) + 0.05 / len(copies))
        rows = np.flatnonzero(np.random.default_rng(0).random(len(copies)) < chances)
        return rows, copies[rows] / np.minimum(chances[rows], 1)

    def helpers(self, choices: list[Choice]) -> Helpers:
        """The rules, and every point's weights for them as they are stored."""
        found = list(self.bound.rules(choices, self.poses.mirror, self._survey.look))
        sites, rules = [site for site, _ in found], [rule for _, rule in found]
        fractions = np.zeros((len(self.joints), len(sites)))
        if not sites:
            return Helpers(sites, rules, fractions)
        effects, hosts = self.effects(sites, rules, self.poses), [site.host for site in sites]
        for rows in self.batches(np.flatnonzero(np.isin(self.joints, hosts).any(axis=1))):
            points = self.points(rows)
            amounts = fitted_amounts(self.poses, points, sites, effects, self.options.influences)
            fractions[rows] = amounts / np.maximum(points.on_joints(hosts), 1e-300)
        return Helpers(sites, rules, np.minimum(fractions, 1))

    def effects(self, sites: list[Site], rules: list[Helper], poses: PoseSamples) -> Floats:
        """(3 poses, 4 helpers) as `fitted_amounts` takes them."""
        found = np.empty((len(poses), 3, len(sites), 4))
        for k, ((host, source), rule) in enumerate(zip(sites, rules, strict=True)):
            turns, to_host = poses.turns[:, source], self.body.inverse_bind[host]
            own = np.hstack([turns[:, :1], turns[:, 1:] @ self.bound.axes[source]])
            moved = np.linalg.inv(to_host) @ as_matrices(rule.at(own)) @ rule.inverse_bind(to_host)
            found[:, :, k] = poses.linear[host] @ (moved - np.eye(4))[:, :3]
        return found.reshape(3 * len(poses), -1)
