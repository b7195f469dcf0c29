"""Version 1 helper bones, which follow a fraction of a joint's motion. See docs/helper-bones.md."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from versors import arrays, dualquat, quat
from versors.arrays import Floats
from versors.immutable import Immutable
from versors.rig.helper_names import Look
from versors.rig.rules.transforms import Transform, seen_from
from versors.rig.skeleton import Pose

Kind = Literal["blend", "twist", "bend"]

TWIST_AXIS = (0.0, 1.0, 0.0)


@dataclass(eq=False)
class FractionalHelper(Immutable):
    """The rule of the helper bone at `node`, a child of `parent`.

    Attributes:
        source: the joint whose motion relative to `parent` it follows.
        kind: "blend" follows all of that motion, "twist" only the part about the helper's y axis,
            and "bend" only the rest.
        fraction: how much of it.
        swell: how much it grows, across the axis of the turn, to make up for linear blending.
        bind: (4, 4) its rigid local transform while the source is in its bind pose.
        offset: (4, 4) the same transform, seen from the source.
        look: the skinning method that it was fitted to.
    """

    node: int
    parent: int
    source: int
    kind: Kind
    fraction: float
    swell: float
    bind: Floats
    offset: Floats
    look: Look = "dqs"

    def __post_init__(self) -> None:
        self.bind, self.offset = arrays.frozen(self.bind), arrays.frozen(self.offset)
        self._sealed = True

    def replace(self, **changes: Any) -> "FractionalHelper":
        """A helper with some of its attributes changed, such as `fraction=`."""
        return self._replaced(changes)

    def motion(self, world: Floats) -> Transform:
        """The source's motion since the bind pose, in the helper's bind frame."""
        moved = np.linalg.inv(self.bind) @ seen_from(world, self.parent, self.source) @ self.offset
        turn = quat.from_matrix(moved[..., :3, :3], on_invalid="identity")
        stretch = np.einsum("...ij,...ij->...j", quat.to_matrix(turn), moved[..., :3, :3])
        return moved[..., :3, 3], turn, stretch

    def share(self, motion: Transform) -> Transform:
        """The helper's own part of that motion."""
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
        """That part as the helper's local transform."""
        translation, rotation, scale = share
        placed = translation @ self.bind[:3, :3].T + self.bind[:3, 3]
        return placed, quat.multiply(quat.from_matrix(self.bind[:3, :3]), rotation), scale

    def local(self, world: Floats) -> Transform:
        """The helper's local transform for world transforms (..., nodes, 4, 4)."""
        return self.place(self.share(self.motion(world)))

    def follow(self, pose: Pose) -> Transform:
        """Its local transform in a pose."""
        return self.local(pose.world)
