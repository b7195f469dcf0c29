"""Bones as line segments, and the distances and volumes that are measured from them."""

import numpy as np

from versors.arrays import Floats, Integers
from versors.formulas import vector


class BoneSegments:
    """The bones of a skin's joints, in its bind space.

    Args:
        inverse_bind: (joints, 4, 4).
        tips: (joints, 3) the far end of each bone, in its joint's frame.
    """

    def __init__(self, inverse_bind: Floats, tips: Floats) -> None:
        bind = np.linalg.inv(inverse_bind.astype(np.float64))
        self.origins: Floats = bind[:, :3, 3]
        self.spans: Floats = np.einsum("jab,jb->ja", bind[:, :3, :3], tips)

    def distances(self, points: Floats, joints: Integers | int) -> Floats:
        """From `points` (..., 3) to the bones of `joints` (...), in the bind pose."""
        away = _from_segment(points, self.origins.take(joints, 0), self.spans.take(joints, 0))
        return np.sqrt(_squared(away))

    def posed(self, matrices: Floats) -> tuple[Floats, Floats]:
        """The origins and spans (joints, 3) under the joints' skinning `matrices`."""
        linear = matrices[:, :3, :3]
        origins = np.einsum("jab,jb->ja", linear, self.origins) + matrices[:, :3, 3]
        return origins, np.einsum("jab,jb->ja", linear, self.spans)

    def bulge(
        self, matrices: Floats, radii: Floats, posed: Floats, joints: Integers, weights: Floats
    ) -> float:
        """The most that a point that is `posed` lies further from its bones than its bound radius.
        A twist leaves that distance alone; a bend under DQS adds to it."""
        origins, spans = (part.take(joints.T, axis=0) for part in self.posed(matrices))
        now = np.sqrt(_squared(_from_segment(posed, origins, spans)).min(axis=0))
        growth = np.linalg.norm(matrices[:, :3, :3], axis=1).max(axis=1)[joints]
        return float((now - radii * np.einsum("pk,pk->p", growth, weights)).max(initial=0))

    def wedges(self, matrices: Floats, bones: Integers, a: Floats, b: Floats, c: Floats) -> Floats:
        """The signed volume between each triangle and the nearer of two `bones`."""
        origins, spans = self.posed(matrices)
        centres = (a + b + c) / 3
        first, second = (_from_segment(centres, origins[k], spans[k]) for k in bones)
        # The direction turns smoothly where the other bone becomes the nearer.
        ratio = ((_squared(first) + 1e-30) / (_squared(second) + 1e-30)) ** 4
        away = second + (first - second) / (1 + ratio[..., None])
        u, v, w = (tuple(edge.T) for edge in (b - a, c - a, away))
        return np.transpose(vector.dot(vector.cross(u, v), w)) / 4  # type: ignore[no-any-return]


def _squared(vectors: Floats) -> Floats:
    return np.einsum("...i,...i", vectors, vectors)  # type: ignore[no-any-return]


def _from_segment(points: Floats, origins: Floats, spans: Floats) -> Floats:
    """The vectors to `points` from the nearest places on segments."""
    offsets = points - origins
    along = np.einsum("...i,...i", offsets, spans) / np.maximum(_squared(spans), 1e-300)
    return offsets - spans * np.clip(along, 0, 1)[..., None]  # type: ignore[no-any-return]
