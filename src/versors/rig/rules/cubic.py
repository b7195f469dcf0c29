"""Version 1 correctives: cubic polynomials of joints' turns. See docs/helper-bones.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from versors import arrays, quat
from versors.arrays import Floats, Integers
from versors.immutable import FrozenDict, Immutable
from versors.rig.helper_names import Look
from versors.rig.rules.transforms import seen_from
from versors.rig.skeleton import Pose

TERMS = [axes for degree in (1, 2, 3) for axes in combinations_with_replacement(range(3), degree)]
"""The 19 products of a turn's x, y and z: x, y, z, xx, xy, xz, yy, yz, zz, xxx, xxy and so on."""


@dataclass(eq=False)
class CubicCorrectives(Immutable):
    """The rule of a character's corrective morph targets.

    Attributes:
        first_targets: for each node that has them, the index of the first. They are its last.
        pairs: (drivers, 2) nodes: each driver is the turn of the second relative to the first.
        binds: (drivers, 4) that rotation in the bind pose.
        gains: (drivers, 19, correctives) from each driver's `TERMS` to the weights.
        look: what they were fitted to.
    """

    first_targets: Mapping[int, int]
    pairs: Integers
    binds: Floats
    gains: Floats
    look: Look = "dqs"

    def __post_init__(self) -> None:
        self.first_targets = FrozenDict(self.first_targets)
        self.pairs, self.binds, self.gains = map(
            arrays.frozen, (self.pairs, self.binds, self.gains)
        )
        self._sealed = True

    def replace(self, **changes: Any) -> "CubicCorrectives":
        """A rule with some of its attributes changed, such as `gains=`."""
        return self._replaced(changes)

    def weights(self, world: Floats) -> Floats:
        """(..., correctives) for world transforms (..., nodes, 4, 4)."""
        return np.tensordot(driver_terms(world, self.pairs, self.binds), self.gains, 2)

    def follow(self, pose: Pose) -> Floats:
        """(..., correctives) the weights in a pose."""
        return self.weights(pose.world)


def driver_terms(world: Floats, pairs: Integers, binds: Floats) -> Floats:
    """(..., drivers, 19)"""
    relative = np.stack([seen_from(world, a, b)[..., :3, :3] for a, b in pairs.tolist()], axis=-3)
    turns = quat.relative(binds, quat.from_matrix(relative, on_invalid="identity"))[..., 1:]
    return np.stack([turns[..., list(axes)].prod(axis=-1) for axes in TERMS], axis=-1)
