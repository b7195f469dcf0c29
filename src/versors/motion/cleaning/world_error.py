"""How far a reduced clip is from the whole one in world space, between the keys too."""

from itertools import pairwise

import numpy as np

from versors.arrays import Floats
from versors.engine.kinds import MATRIX, Kind
from versors.engine.rowwise import Rowwise
from versors.formulas import matrix, vector
from versors.formulas.primitives import Real, Vector, maximum, minimum, sqrt
from versors.motion.blocks import ExcerptPlayer, spans
from versors.motion.hierarchy import finite_world
from versors.motion.recording import Mask
from versors.rig.clip import Clip
from versors.rig.skeleton import Skeleton

# The last is just inside the interval, since there may be a jump at its end.
_PROBES = np.linspace(0, 1 - 1e-4, 5)[:, None]


def _squared_norm(affine: Vector) -> Real:
    linear = matrix.linear_part(affine)
    return vector.dot(linear, linear)


def _interval_error(*given: Vector) -> Vector:
    """From the margin, a node's world matrix at each probe, and then its reduced one at each."""
    (margin,), *worlds = given
    whole, reduced = worlds[: len(_PROBES)], worlds[len(_PROBES) :]
    offsets = [vector.subtract(b[:12], a[:12]) for a, b in zip(whole, reduced, strict=True)]
    bends = offsets
    for _ in range(2):
        bends = [vector.subtract(b, a) for a, b in pairwise(bends)]
    least = _squared_norm(whole[0][:12])
    for world in whole[1:]:
        least = minimum(least, _squared_norm(world[:12]))
    lever = margin / maximum(sqrt(least / 3), 1e-12)

    def largest(differences: list[Vector]) -> Real:
        most = 0.0 * lever
        for each in differences:
            shift = matrix.translation_part(each)
            turn = sqrt(_squared_norm(each) / 2)
            most = maximum(most, sqrt(vector.dot(shift, shift)) + lever * turn)
        return most

    # A curve passes its chord by an eighth of its second difference; allow twice that.
    return (largest(offsets) + largest(bends) / 4,)


_errors = Rowwise(
    _interval_error,
    (),
    margin=Kind(()).weak(),
    **{f"{name}_{k}": MATRIX for name in ("whole", "reduced") for k in range(len(_PROBES))},
)


class WorldError:
    """Finds where a point within `margin` of a node is further than `tolerance` from its place.

    Attributes:
        over: (intervals, nodes) for the time from each of `times` to the next.
    """

    def __init__(
        self, skeleton: Skeleton, whole: Clip, times: Floats, margin: float, tolerance: float
    ) -> None:
        self._skeleton, self._whole, self._times = skeleton, whole, times
        self._whole_player = ExcerptPlayer(whole, skeleton)
        self._margin, self._tolerance = margin, tolerance
        self.over: Mask = np.zeros((max(len(times) - 1, 0), len(skeleton)), bool)

    def update(self, reduced: Clip, changed: Mask) -> None:
        """Measure the intervals in which `reduced` has `changed` since the last call."""
        player = ExcerptPlayer(reduced, self._skeleton, self._whole)
        for span in spans(len(self.over), 2 * len(self._skeleton)):
            if len(rows := span.start + np.flatnonzero(changed[span])):
                starts = self._times[rows]
                at = starts + (self._times[rows + 1] - starts) * _PROBES
                worlds = *finite_world(self._whole_player.pose(at)), *player.pose(at).world
                self.over[rows] = _errors("raise", self._margin, *worlds) > self._tolerance
