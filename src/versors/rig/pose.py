"""A skeleton at one moment, or at an array of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from versors.arrays import Floats

if TYPE_CHECKING:
    from versors.rig.skeleton import Skeleton


class Pose:
    """What `Skeleton.pose`, `Clip.pose` and `Character.pose` return.

    Attributes:
        world: (..., nodes, 4, 4) each node's transform to world space.
        morph_weights: for each node whose morph targets are posed, their weights (..., targets).
    """

    def __init__(
        self,
        skeleton: Skeleton,
        world: Floats,
        local: Callable[[int], Floats],
        morph_weights: Mapping[int, Floats],
    ) -> None:
        self.skeleton = skeleton
        self.world = world
        self.morph_weights = morph_weights
        self._local = local  # skinning needs only `world`, so these are worked out on request

    @property
    def shape(self) -> tuple[int, ...]:
        """The leading axes: those of the times that were sampled."""
        return self.world.shape[:-3]

    @cached_property
    def translations(self) -> Floats:
        """(..., nodes, 3) relative to each node's parent."""
        return self._for_each_pose(self._local(0)[..., :3])

    @cached_property
    def rotations(self) -> Floats:
        """(..., nodes, 4) unit quaternions, relative to each node's parent."""
        rotations = self._local(1)
        return self._for_each_pose(rotations / np.linalg.norm(rotations, axis=-1, keepdims=True))

    @cached_property
    def scales(self) -> Floats:
        """(..., nodes, 3) along each node's own axes."""
        return self._for_each_pose(self._local(2)[..., :3])

    def _for_each_pose(self, values: Floats) -> Floats:
        return np.broadcast_to(values, self.shape + values.shape[-2:])

    def __repr__(self) -> str:
        return f"<Pose of {len(self.skeleton)} nodes, shape {self.shape}>"
