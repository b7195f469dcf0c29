"""Helper bones that follow one joint's local rotation. See docs/helper-bones.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.immutable import Immutable
from versors.rig.helper_names import Look
from versors.rig.rules.fractional import FractionalHelper
from versors.rig.rules.terms import TERMS, as_stored, terms, turns_since
from versors.rig.rules.transforms import Transform, inverse_bind_below
from versors.rig.skeleton import Pose

LEAST_SCALE, MOST_SCALE = 0.25, 3.0


@dataclass(eq=False)
class Helper(Immutable):
    """The rule of a helper bone, which takes weight only from its parent, the host.

    At rest it moves exactly as its host does, so a character whose helpers nothing drives is the
    original. Its numbers are rounded to float32, as files store them.

    Args:
        node: the helper bone.
        host: its parent.
        source: the joint whose local rotation it follows.
        bind: (4,) that rotation in the bind pose, as (w, x, y, z).
        translation: (3,) the helper's local translation at rest.
        rotation: (4,) its local rotation at rest. Its scale at rest is one.
        gains: (9, 9) from the nine terms of the source's turn to a shift, a turn and a scale.
        radius: about how far its vertices lie from it, in the host's units. Baked keys may stray
            from the rule by 0.5% of this.
        look: the skinning method that it was fitted to.

    Raises:
        InvalidInputError: if an array has another shape or is not finite, a quaternion is zero, or
            `radius` is not positive.

    Examples:
        >>> import numpy as np
        >>> from versors import Helper, Skeleton, quat
        >>> gains = np.zeros((9, 9))
        >>> gains[0, 7] = 0.5  # a turn about x swells it along y
        >>> helper = Helper(2, 0, 1, [1, 0, 0, 0], [0, 1, 0], [1, 0, 0, 0], gains, radius=0.1)
        >>> turn = quat.from_rotvec([np.pi / 2, 0, 0])
        >>> translation, rotation, scale = helper.at(turn)
        >>> scale.round(3).tolist()
        [1.0, 1.25, 1.0]
        >>> pose = Skeleton([-1, 0, 0]).pose(rotations=[[1, 0, 0, 0], turn, [1, 0, 0, 0]])
        >>> helper.replace(gains=2 * gains).follow(pose)[2].round(3).tolist()
        [1.0, 1.5, 1.0]
        >>> helper.local(pose.rotations)[0].tolist(), helper.parent
        ([0.0, 1.0, 0.0], 0)
        >>> helper.inverse_bind(np.eye(4))[:3, 3].tolist()
        [0.0, -1.0, 0.0]
    """

    node: int
    host: int
    source: int
    bind: Floats
    translation: Floats
    rotation: Floats
    gains: Floats
    radius: float
    look: Look = "natural"

    def __post_init__(self) -> None:
        self.node, self.host, self.source = int(self.node), int(self.host), int(self.source)
        self.bind = as_stored(self.bind, "bind", (4,))
        self.translation = as_stored(self.translation, "translation", (3,))
        self.rotation = as_stored(self.rotation, "rotation", (4,))
        self.gains = as_stored(self.gains, "gains", (TERMS, 9))
        self.radius = float(as_stored(self.radius, "radius", ()))
        checks.require_rotations(self.bind, "bind")
        checks.require_rotations(self.rotation, "rotation")
        checks.one_of(self.look, "look", get_args(Look))
        if self.radius <= 0:
            raise InvalidInputError(f"radius must be positive, got {self.radius}")
        self._sealed = True

    @property
    def parent(self) -> int:
        """The host."""
        return self.host

    def replace(self, **changes: Any) -> Helper:
        """A rule with some of the constructor's arguments changed.

        Args:
            **changes: such as `gains=`.

        Returns:
            The new rule. `Character.replace(helpers=...)` bakes it into the clips.
        """
        return self._replaced(changes)

    def follow(self, pose: Pose) -> Transform:
        """Run the rule on a pose.

        Args:
            pose: of any shape.

        Returns:
            The helper's local translation (..., 3), rotation (..., 4) and scale (..., 3).
        """
        return self.local(pose.rotations)

    def local(self, rotations: Floats) -> Transform:
        """Run the rule on local rotations.

        Args:
            rotations: (..., nodes, 4), of which it reads only the source's.

        Returns:
            The helper's local translation (..., 3), rotation (..., 4) and scale (..., 3).
        """
        return self.at(turns_since(self.bind, rotations[..., self.source, :]))

    def at(self, turns: Floats) -> Transform:
        """Run the rule on turns of its source.

        Args:
            turns: (..., 4) unit quaternions: the inverse of `bind` times the local rotation.

        Returns:
            The helper's local translation (..., 3), rotation (..., 4) and scale (..., 3).
        """
        return _placed(self.translation, self.rotation, terms(turns) @ self.gains)

    def inverse_bind(self, of_host: Floats) -> Floats:
        """The inverse bind matrix with which the helper, at rest, skins as its host does.

        Args:
            of_host: (4, 4) the host's, in the same skin.

        Returns:
            (4, 4) in float64.
        """
        return inverse_bind_below(of_host, self.translation, self.rotation)


AnyHelper = Helper | FractionalHelper
"""A helper bone's rule, of version 2 or 1."""


class HelperBatch:
    """Several rules, run at once."""

    def __init__(self, helpers: Sequence[Helper]) -> None:
        self._sources = [helper.source for helper in helpers]
        self._binds, self._translations, self._rotations, self._gains = (
            np.stack([getattr(helper, part) for helper in helpers])
            for part in ("bind", "translation", "rotation", "gains")
        )

    def local(self, rotations: Floats) -> Transform:
        """Local transforms (poses, helpers, 3 or 4), for local rotations (poses, nodes, 4)."""
        found = terms(turns_since(self._binds, rotations[:, self._sources]))
        values = (found.swapaxes(0, 1) @ self._gains).swapaxes(0, 1)
        return _placed(self._translations, self._rotations, values)


def _placed(translation: Floats, rotation: Floats, values: Floats) -> Transform:
    turn = np.concatenate([np.ones_like(values[..., :1]), values[..., 3:6]], axis=-1)
    return (
        translation + quat.rotate(rotation, values[..., :3]),
        quat.normalize(quat.multiply(rotation, turn)),
        np.clip(1 + values[..., 6:], LEAST_SCALE, MOST_SCALE),
    )
