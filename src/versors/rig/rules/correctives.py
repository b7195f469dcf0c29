"""Morph targets whose weights follow joints' local rotations. See docs/helper-bones.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from versors import arrays, checks
from versors.arrays import Floats, Integers
from versors.errors import InvalidInputError
from versors.immutable import FrozenDict, Immutable
from versors.rig.helper_names import Look
from versors.rig.rules.cubic import CubicCorrectives
from versors.rig.rules.terms import TERMS, as_stored, terms, turns_since
from versors.rig.skeleton import Pose


@dataclass(eq=False)
class Correctives(Immutable):
    """The rule of a character's corrective morph targets, whose default weights are zero.

    Its numbers are rounded to float32, as files store them.

    Args:
        first_targets: for each node that has them, the index of the first. They are its last.
        sources: (drivers,) the joints whose local rotations they follow.
        binds: (drivers, 4) those rotations in the bind pose, as (w, x, y, z).
        gains: (drivers, 9, correctives) from the nine terms of each driver's turn to the weights.
        look: the skinning method that they were fitted to.

    Raises:
        InvalidInputError: if the shapes disagree or are empty, a number is not finite, or a
            quaternion is zero.

    Examples:
        >>> import numpy as np
        >>> from versors import Correctives, Skeleton, quat
        >>> gains = np.zeros((1, 9, 1))
        >>> gains[0, 0] = 2  # the weight is twice the square of x
        >>> rule = Correctives({0: 0}, sources=[0], binds=[[1, 0, 0, 0]], gains=gains)
        >>> turns = quat.from_rotvec([[np.pi / 2, 0, 0]])
        >>> rule.weights(turns).round(3).tolist()
        [1.0]
        >>> pose = Skeleton([-1]).pose(rotations=turns)
        >>> rule.replace(gains=gains / 2).follow(pose).round(3).tolist()
        [0.5]
    """

    first_targets: Mapping[int, int]
    sources: Integers
    binds: Floats
    gains: Floats
    look: Look = "natural"

    def __post_init__(self) -> None:
        self.first_targets = FrozenDict(self.first_targets)
        self.sources = arrays.frozen(checks.as_integers(self.sources, "sources", ("drivers",)))
        self.binds = as_stored(self.binds, "binds", (len(self.sources), 4))
        self.gains = as_stored(self.gains, "gains", (len(self.sources), TERMS, "correctives"))
        if not self.gains.size:
            raise InvalidInputError(f"gains must not be empty, got the shape {self.gains.shape}")
        checks.require_rotations(self.binds, "binds")
        checks.one_of(self.look, "look", get_args(Look))
        self._sealed = True

    def replace(self, **changes: Any) -> "Correctives":
        """A rule with some of the constructor's arguments changed.

        Args:
            **changes: such as `gains=`.

        Returns:
            The new rule. `Character.replace(correctives=...)` bakes it into the clips.
        """
        return self._replaced(changes)

    def follow(self, pose: Pose) -> Floats:
        """Run the rule on a pose.

        Args:
            pose: of any shape.

        Returns:
            (..., correctives) weights, which may be negative.
        """
        return self.weights(pose.rotations)

    def weights(self, rotations: Floats) -> Floats:
        """Run the rule on local rotations.

        Args:
            rotations: (..., nodes, 4).

        Returns:
            (..., correctives) weights, which may be negative.
        """
        turns = turns_since(self.binds, rotations[..., self.sources, :])
        return np.tensordot(terms(turns), self.gains, 2)


AnyCorrectives = Correctives | CubicCorrectives
"""The rule of corrective morph targets, of version 2 or 1."""
