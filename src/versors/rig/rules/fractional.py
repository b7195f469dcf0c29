"""Version 1 helper bones, which follow a fraction of a joint's motion. See docs/helper-bones.md."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from versors import arrays, dualquat, quat
from versors.arrays import Floats
from versors.immutable import Immutable
from versors.rig.helper_names import Look
from versors.rig.rules.transforms import Transform, seen_from
from versors.rig.skeleton import Pose

HelperKind = Literal["blend", "twist", "bend"]
"""Which part of its source's motion a version 1 helper bone follows."""

TWIST_AXIS = (0.0, 1.0, 0.0)


@dataclass(eq=False)
class FractionalHelper(Immutable):
    """The rule of a helper bone in a file of version 1. See `Helper`.

    Args:
        node: the helper bone.
        parent: its parent.
        source: the joint whose motion relative to `parent` it follows.
        kind: "blend" follows all of that motion, "twist" only the part about the helper's y axis,
            and "bend" only the rest.
        fraction: how much of it.
        swell: how much it grows, across the axis of the turn, to make up for linear blending.
        bind: (4, 4) its rigid local transform while the source is in its bind pose.
        offset: (4, 4) the same transform, seen from the source.
        look: the skinning method that it was fitted to.

    Examples:
        >>> import numpy as np
        >>> from versors import FractionalHelper, Skeleton, quat
        >>> half = FractionalHelper(2, 0, 1, "blend", 0.5, 0, bind=np.eye(4), offset=np.eye(4))
        >>> turns = quat.from_rotvec([[0, 0, 0], [0, 1, 0], [0, 0, 0]])
        >>> pose = Skeleton([-1, 0, 0]).pose(rotations=turns)
        >>> quat.angle(half.place(half.share(half.motion(pose.world)))[1]).round(3).item()
        0.5
        >>> quat.angle(half.local(pose.world)[1]).round(3).item()
        0.5
        >>> quat.angle(half.replace(fraction=0.25).follow(pose)[1]).round(3).item()
        0.25
    """

    node: int
    parent: int
    source: int
    kind: HelperKind
    fraction: float
    swell: float
    bind: Floats
    offset: Floats
    look: Look = "dqs"

    def __post_init__(self) -> None:
        self.bind, self.offset = arrays.frozen(self.bind), arrays.frozen(self.offset)
        self._sealed = True

    def replace(self, **changes: Any) -> FractionalHelper:
        """A rule with some of the constructor's arguments changed.

        Args:
            **changes: such as `fraction=`.

        Returns:
            The new rule.
        """
        return self._replaced(changes)

    def motion(self, world: Floats) -> Transform:
        """The source's motion since the bind pose, in the helper's bind frame.

        Args:
            world: (..., nodes, 4, 4) world transforms.

        Returns:
            Its translation (..., 3), rotation (..., 4) and scale (..., 3).
        """
        moved = np.linalg.inv(self.bind) @ seen_from(world, self.parent, self.source) @ self.offset
        turn = quat.from_matrix(moved[..., :3, :3], on_invalid="identity")
        stretch = np.einsum("...ij,...ij->...j", quat.to_matrix(turn), moved[..., :3, :3])
        return moved[..., :3, 3], turn, stretch

    def share(self, motion: Transform) -> Transform:
        """The helper's part of the source's motion.

        Args:
            motion: from `motion`.

        Returns:
            That part's translation (..., 3), rotation (..., 4) and scale (..., 3).
        """
        shift, turn, stretch = motion
        if self.kind != "blend":
            swing, twist = quat.swing_twist(turn, TWIST_AXIS)
            turn = twist if self.kind == "twist" else swing
        screw = dualquat.power(dualquat.from_rotation_translation(turn, shift), self.fraction)
        rotation, translation = dualquat.to_rotation_translation(screw)
        squares = turn[..., 1:] ** 2
        across = squares.sum(axis=-1, keepdims=True) - squares
        return (
            translation,
            rotation,
            (1 + self.fraction * (stretch - 1)) * (1 + self.swell * across),
        )

    def place(self, share: Transform) -> Transform:
        """Add the helper's part of the motion to its bind transform.

        Args:
            share: from `share`.

        Returns:
            The helper's local translation (..., 3), rotation (..., 4) and scale (..., 3).
        """
        translation, rotation, scale = share
        placed = translation @ self.bind[:3, :3].T + self.bind[:3, 3]
        return placed, quat.multiply(quat.from_matrix(self.bind[:3, :3]), rotation), scale

    def local(self, world: Floats) -> Transform:
        """Run the rule on world transforms.

        Args:
            world: (..., nodes, 4, 4).

        Returns:
            The helper's local translation (..., 3), rotation (..., 4) and scale (..., 3).
        """
        return self.place(self.share(self.motion(world)))

    def follow(self, pose: Pose) -> Transform:
        """Run the rule on a pose.

        Args:
            pose: of any shape.

        Returns:
            The helper's local translation (..., 3), rotation (..., 4) and scale (..., 3).
        """
        return self.local(pose.world)
