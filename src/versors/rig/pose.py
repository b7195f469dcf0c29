"""A skeleton at one moment, or at an array of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from versors import arrays, quat
from versors.arrays import Floats
from versors.kernels import tensors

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
        return tuple(self.world.shape[:-3])

    @cached_property
    def translations(self) -> Floats:
        """(..., nodes, 3) relative to each node's parent."""
        return self._for_each_pose(self._local(0)[..., :3])

    @cached_property
    def rotations(self) -> Floats:
        """(..., nodes, 4) unit quaternions, relative to each node's parent."""
        return self._for_each_pose(quat.normalize(self._local(1)))

    @cached_property
    def scales(self) -> Floats:
        """(..., nodes, 3) along each node's own axes."""
        return self._for_each_pose(self._local(2)[..., :3])

    @cached_property
    def _rows(self) -> list[Floats]:
        return self._rows_for(self.shape)

    def _rows_for(self, leading: tuple[int, ...]) -> list[Floats]:
        """Each of those three in C order, with a row for each pose, or one row if all are alike."""
        rows = []
        for name in ("translations", "rotations", "scales"):
            rest = getattr(self.skeleton, name)  # a kernel trusts the shape, and a user can set it
            part = arrays.as_floats(getattr(self, name), name, self.shape + rest.shape, rest.dtype)
            rows.append(arrays.as_rows(part, leading, 2))
        return rows

    def _for_each_pose(self, values: Floats) -> Floats:
        shape = (*self.shape, *values.shape[-2:])
        if tensors.among(values):
            return tensors.call(_broadcast, None, values, shape)  # type: ignore[no-any-return]
        return np.broadcast_to(np.ascontiguousarray(values), shape)

    def _unscaled(self) -> Floats:
        """World transforms from rotations and mirrors alone, for joints that are scaled to zero."""
        rotations, scales = (self._local(part) for part in (1, 2))
        signs = 1.0 - 2.0 * (scales[..., :3] < 0)
        return self.skeleton.pose(self._local(0)[..., :3], rotations, signs).world

    def __repr__(self) -> str:
        return f"<Pose of {len(self.skeleton)} nodes, shape {self.shape}>"


def _broadcast(home: Any, _: None, values: Any, shape: tuple[int, ...]) -> Any:
    return home.xp.broadcast_to(values, shape)
