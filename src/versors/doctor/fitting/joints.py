"""A body's joints as rules see them, and the step from a fitted motion to a stored rule."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from versors import quat
from versors.arrays import Floats
from versors.doctor.body import WeldedBody
from versors.doctor.fitting.motion import Motion
from versors.doctor.fitting.samples import PoseSamples
from versors.doctor.fitting.sites import Site
from versors.doctor.fitting.solver import Choice
from versors.doctor.fitting.symmetry import Mirror
from versors.rig.helper_names import Look
from versors.rig.rules.helpers import Helper
from versors.rig.rules.terms import terms, turns_since
from versors.rig.rules.transforms import as_matrices
from versors.rig.skeleton import Pose, Skeleton


class BoundJoints:
    """Numbered as in `body.nodes`.

    Attributes:
        parents: (joints,) the nearest joint above each, or -1.
        origins: (joints, 3) in bind space.
        binds: (joints, 4) local rotations in the bind pose.
        axes: (joints, 3, 3) from the axis of a local turn to bind space.
    """

    def __init__(self, skeleton: Skeleton, body: WeldedBody) -> None:
        self.body, bound = body, np.linalg.inv(body.inverse_bind)
        numbers, above = (
            {n: k for k, n in enumerate(body.nodes.tolist())},
            skeleton.parents.tolist(),
        )
        rest = as_matrices((skeleton.translations, skeleton.rotations, skeleton.scales))
        self.parents, between = np.full(len(numbers), -1), np.tile(np.eye(4), (len(numbers), 1, 1))
        for node, k in numbers.items():
            while (node := above[node]) >= 0 and node not in numbers:
                between[k] = rest[node] @ between[k]
            self.parents[k] = numbers.get(node, -1)
        local = np.linalg.pinv(bound[self.parents] @ between) @ bound
        local = np.where((self.parents >= 0)[:, None, None], local, rest[body.nodes])
        signs = np.where(skeleton.scales[body.nodes] < 0, -1.0, 1.0)[:, None]
        self.origins: Floats = bound[:, :3, 3]
        self.binds = quat.from_matrix(_nearest_rotations(local[:, :3, :3] * signs))
        self.axes = _nearest_rotations(bound[:, :3, :3] * signs)

    def samples(self, pose: Pose, importance: Floats, judged: NDArray[np.bool_]) -> PoseSamples:
        """`pose` has one axis."""
        turns = turns_since(self.binds, pose.rotations[:, self.body.nodes].astype(np.float64))
        turns[..., 1:] = (turns[..., 1:].swapaxes(0, 1) @ self.axes.mT).swapaxes(0, 1)
        matrices = self.body.matrices(pose.world.astype(np.float64))
        return PoseSamples(self.parents, matrices, turns, importance / importance.sum(), judged)

    def rules(
        self, choices: Sequence[Choice], mirror: Mirror | None, look: Look
    ) -> Iterator[tuple[Site, Helper]]:
        """Each helper's `node` is still to be given."""
        for choice in choices:
            first, motion = choice.sites[0], choice.motion
            yield first, self._rule(first, motion, self.axes[first.source], look)
            if mirror and len(choice.sites) == 2:
                twin, flip = choice.sites[1], mirror.matrix[:3, :3]
                # Negated, a reflection is a rotation, and only the shift notices.
                image = Motion(
                    flip @ motion.pivot + mirror.matrix[:3, 3],
                    -flip @ motion.frame,
                    motion.gains * np.repeat([-1, 1, 1], 3),
                    motion.radius,
                )
                yield twin, self._rule(twin, image, -flip @ self.axes[twin.source], look)

    def _rule(self, site: Site, motion: Motion, axes: Floats, look: Look) -> Helper:
        to_host = self.body.inverse_bind[site.host]
        size = np.cbrt(np.linalg.det(to_host[:3, :3]))  # negative under a mirror
        return Helper(
            node=0,
            host=self.body.nodes[site.host],
            source=self.body.nodes[site.source],
            bind=self.binds[site.source],
            translation=to_host[:3, :3] @ motion.pivot + to_host[:3, 3],
            rotation=quat.from_matrix(_nearest_rotations(to_host[:3, :3]) @ motion.frame),
            gains=change_of_terms(axes) @ motion.gains * np.repeat([size, 1, 1], 3),
            radius=abs(size) * motion.radius,
            look=look,
        )


def change_of_terms(axes: Floats) -> Floats:
    """(9, 9) that takes a turn's terms to those of the turn with its axis rotated by `axes`."""
    turns, inverse = _spanning_turns()
    return inverse @ terms(np.hstack([turns[:, :1], turns[:, 1:] @ axes.T]))


@cache
def _spanning_turns() -> tuple[Floats, Floats]:
    """The change is linear, so any turns whose terms span the space give it exactly."""
    turns = quat.normalize(np.random.default_rng(0).normal(size=(32, 4)))
    return turns, np.linalg.pinv(terms(turns))


def _nearest_rotations(linear: Floats) -> Floats:
    """For mirrors, those nearest to their negatives."""
    left, _, right = np.linalg.svd(linear)
    rotation: Floats = left @ right * np.sign(np.linalg.det(left @ right))[..., None, None]
    return rotation
