"""A skeleton at one moment, or at an array of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks, quat
from versors.arrays import Floats
from versors.engine import tensors
from versors.immutable import FrozenDict, Immutable

if TYPE_CHECKING:
    from versors.rig.skeleton import Skeleton


NO_WEIGHTS: FrozenDict[int, Floats] = FrozenDict()


class Pose(Immutable):
    """What `Skeleton.pose`, `Clip.pose` and `Character.pose` return. It is immutable.

    Attributes:
        world: (..., nodes, 4, 4) each node's transform to world space. It is read-only, unless it
            is the array that was given as `out`.
        morph_weights: for each node whose morph targets are posed, their weights (..., targets).
    """

    _sealed = True
    skeleton: Skeleton
    world: Floats
    morph_weights: Mapping[int, Floats]
    _local: Callable[[int], Floats]  # skinning needs only `world`, so these wait for a request

    def __init__(
        self,
        skeleton: Skeleton,
        world: Floats,
        local: Callable[[int], Floats],
        morph_weights: Mapping[int, Floats],
    ) -> None:
        own = self.__dict__
        own["skeleton"], own["world"], own["_local"] = skeleton, world, local
        own["morph_weights"] = read_only_weights(morph_weights) if morph_weights else NO_WEIGHTS

    def replace(
        self,
        *,
        translations: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
        morph_weights: Mapping[int, ArrayLike] | None = None,
    ) -> Pose:
        """A pose with other local transforms or morph weights, and the `world` that they give.

        Args:
            translations: (..., nodes, 3) relative to each node's parent.
            rotations: (..., nodes, 4) likewise.
            scales: (..., nodes, 3) along each node's own axes.
            morph_weights: (..., targets) by node, in place of all of this pose's.

        Examples:
            >>> from versors import Skeleton
            >>> Skeleton([-1]).pose().replace(translations=[[0, 2, 0]]).world[0, :3, 3]
            array([0., 2., 0.])
        """
        return self.skeleton.pose(
            self.translations if translations is None else translations,
            self.rotations if rotations is None else rotations,
            self.scales if scales is None else scales,
            morph_weights=self.morph_weights if morph_weights is None else morph_weights,
        )

    def _parameters(self) -> list[str]:
        return ["translations", "rotations", "scales", "morph_weights"]

    def __getstate__(self) -> dict[str, Any]:
        """With the local transforms in place of their source: a whole clip, or a closure."""
        return vars(self) | {"_local": tuple(map(self._local, range(3))).__getitem__}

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
            rest = getattr(self.skeleton, name)  # a kernel trusts the shape
            part = checks.as_floats(getattr(self, name), name, self.shape + rest.shape, rest.dtype)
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


def read_only_weights(weights: Mapping[int, Floats]) -> FrozenDict[int, Floats]:
    """Morph weights that nobody else holds, locked in place."""
    for values in weights.values():
        if type(values) is np.ndarray:
            values.setflags(write=False)
    return FrozenDict(weights)


def _broadcast(backend: Any, _: None, values: Any, shape: tuple[int, ...]) -> Any:
    return backend.xp.broadcast_to(values, shape)
