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
    """The rule of corrective morph targets in a file of version 1. See `Correctives`.

    Args:
        first_targets: for each node that has them, the index of the first. They are its last.
        pairs: (drivers, 2) nodes: each driver is the turn of the second relative to the first.
        binds: (drivers, 4) that rotation in the bind pose.
        gains: (drivers, 19, correctives) from products of each turn's x, y and z to the weights.
        look: the skinning method that they were fitted to.

    Examples:
        >>> import numpy as np
        >>> from versors import CubicCorrectives, Skeleton, quat
        >>> gains = np.zeros((1, 19, 1))
        >>> gains[0, 0] = 1  # the weight is x
        >>> rule = CubicCorrectives({0: 0}, np.array([[0, 1]]), np.eye(4)[:1], gains)
        >>> turns = quat.from_rotvec([[0, 0, 0], [np.pi / 3, 0, 0]])
        >>> pose = Skeleton([-1, 0]).pose(rotations=turns)
        >>> rule.weights(pose.world).round(3).tolist()
        [0.5]
        >>> rule.replace(gains=2 * gains).follow(pose).round(3).tolist()
        [1.0]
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
        """A rule with some of the constructor's arguments changed.

        Args:
            **changes: such as `gains=`.

        Returns:
            The new rule.
        """
        return self._replaced(changes)

    def weights(self, world: Floats) -> Floats:
        """Run the rule on world transforms.

        Args:
            world: (..., nodes, 4, 4).

        Returns:
            (..., correctives) weights, which may be negative.
        """
        return np.tensordot(driver_terms(world, self.pairs, self.binds), self.gains, 2)

    def follow(self, pose: Pose) -> Floats:
        """Run the rule on a pose.

        Args:
            pose: of any shape.

        Returns:
            (..., correctives) weights, which may be negative.
        """
        return self.weights(pose.world)


def driver_terms(world: Floats, pairs: Integers, binds: Floats) -> Floats:
    """(..., drivers, 19)"""
    relative = np.stack([seen_from(world, a, b)[..., :3, :3] for a, b in pairs.tolist()], axis=-3)
    turns = quat.relative(binds, quat.from_matrix(relative, on_invalid="identity"))[..., 1:]
    return np.stack([turns[..., list(axes)].prod(axis=-1) for axes in TERMS], axis=-1)
