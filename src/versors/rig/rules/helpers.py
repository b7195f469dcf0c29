"""Helper bones: nodes that follow a fraction of a joint's motion. See docs/helper-bones.md."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from versors import arrays, dualquat, quat
from versors.arrays import Floats
from versors.immutable import Immutable

Kind = Literal["blend", "twist", "bend"]
Transform = tuple[Floats, Floats, Floats]
"""Translations, rotations and scales."""

TWIST_AXIS = (0.0, 1.0, 0.0)


@dataclass(eq=False)
class Helper(Immutable):
    """The rule of the helper bone at `node`, a child of `parent`.

    Attributes:
        source: the joint whose motion relative to `parent` it follows.
        kind: "blend" follows all of that motion, "twist" only the part about the helper's y axis,
            and "bend" only the rest.
        fraction: how much of it.
        swell: how much it grows, across the axis of the turn, to make up for linear blending.
        bind: (4, 4) its rigid local transform while the source is in its bind pose.
        offset: (4, 4) the same transform, seen from the source.
    """

    node: int
    parent: int
    source: int
    kind: Kind
    fraction: float
    swell: float
    bind: Floats
    offset: Floats

    def __post_init__(self) -> None:
        self.bind, self.offset = arrays.frozen(self.bind), arrays.frozen(self.offset)
        self._sealed = True

    def replace(self, **changes: Any) -> "Helper":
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


def as_matrices(transform: Transform) -> Floats:
    translation, rotation, scale = transform
    matrices = np.zeros((*translation.shape[:-1], 4, 4))
    matrices[..., :3, :3] = quat.to_matrix(rotation) * scale[..., None, :]
    matrices[..., :3, 3], matrices[..., 3, 3] = translation, 1
    return matrices


def seen_from(world: Floats, parent: int, source: int) -> Floats:
    """The transform of `source` in the frame of `parent`; the identity if that is singular."""
    frames = world[..., parent, :, :].astype(np.float64)
    sizes = np.abs(frames[..., :3, :3]).max(axis=(-2, -1))
    regular = (np.abs(np.linalg.det(frames)) > 1e-12 * sizes**3)[..., None, None]
    inverse = np.linalg.inv(np.where(regular, frames, np.eye(4)))
    return np.where(regular, inverse @ world[..., source, :, :], np.eye(4))
