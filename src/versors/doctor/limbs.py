"""Distances from bones: the bulge of dual quaternions, and a look without it."""

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor.body import Body
from versors.formulas import vector


class Limbs:
    """A body's bones as line segments in its bind space."""

    def __init__(self, body: Body, tips: Floats) -> None:
        bind = np.linalg.inv(body.inverse_bind)
        self._body = body
        self.origins: Floats = bind[:, :3, 3]
        self.spans: Floats = np.einsum("jab,jb->ja", bind[:, :3, :3], tips[body.nodes])

    def bulge(self, matrices: Floats, posed: Floats, points: Integers | slice) -> Floats:
        """The part (..., points, 3) of `posed` that lies further from the points' own bones than
        they were bound. A twist leaves that distance alone; a bend under DQS adds to it."""
        joints, linear = self._body.joints[points], matrices[..., :3, :3]
        away, distance = _from_nearest(posed, *self._posed(matrices), joints)
        _, bound = _from_nearest(self._body.points[points], self.origins, self.spans, joints)
        growth = np.linalg.norm(linear, axis=-2).max(axis=-1)[..., joints]
        allowed = bound * np.einsum("...pk,pk->...p", growth, self._body.weights[points])
        excess: Floats = np.maximum(1 - allowed / np.maximum(distance, 1e-300), 0)
        return away * excess[..., None]

    def wedges(self, matrices: Floats, bones: Integers, a: Floats, b: Floats, c: Floats) -> Floats:
        """The signed volume between each triangle and the nearest of `bones`."""
        away, _ = _from_nearest((a + b + c) / 3, *self._posed(matrices), bones[None])
        edges = (tuple(np.moveaxis(edge, -1, 0)) for edge in (b - a, c - a, away))
        return vector.dot(vector.cross(next(edges), next(edges)), next(edges)) / 4  # type: ignore[no-any-return]

    def _posed(self, matrices: Floats) -> tuple[Floats, Floats]:
        linear = matrices[..., :3, :3]
        origins = np.einsum("...jab,jb->...ja", linear, self.origins) + matrices[..., :3, 3]
        return origins, np.einsum("...jab,jb->...ja", linear, self.spans)


def from_segment(points: Floats, origins: Floats, spans: Floats) -> Floats:
    """The vectors to `points` from the nearest places on segments."""
    offsets = points - origins
    along = np.einsum("...i,...i", offsets, spans) / np.maximum(
        np.einsum("...i,...i", spans, spans), 1e-300
    )
    return offsets - spans * np.clip(along, 0, 1)[..., None]  # type: ignore[no-any-return]


def _from_nearest(
    points: Floats, origins: Floats, spans: Floats, joints: Integers
) -> tuple[Floats, Floats]:
    """The distance to the nearest of each point's bones, and a vector of about that length away
    from it. Its direction turns smoothly where another bone becomes the nearest."""
    aways = [from_segment(points, origins[..., k, :], spans[..., k, :]) for k in joints.T]
    squares = [np.einsum("...i,...i", away, away) + 1e-30 for away in aways]
    least = np.minimum.reduce(squares)
    # Unused slots repeat the first, which must not count again.
    counts = [
        (least / squared) ** 4 * ((k != joints[:, 0]) | (slot == 0))
        for slot, (squared, k) in enumerate(zip(squares, joints.T, strict=True))
    ]
    blended = sum(away * count[..., None] for away, count in zip(aways, counts, strict=True))
    return blended / np.add.reduce(counts)[..., None], np.sqrt(least)
