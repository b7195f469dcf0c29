"""Skinning as array operations around the formulas, for gradients and for tracing."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from versors.engine.kinds import MATRIX, QUATERNION, VECTOR, Kind
from versors.engine.rowwise import Rowwise
from versors.formulas import matrix, transforms, vector
from versors.skinning import formulas

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend

_AFFINE = Kind((3, 4))

_rotation = Rowwise(transforms.rotation, [(4,), ()], m=MATRIX)
_regularity = Rowwise(formulas.regularity, (), m=MATRIX)
_for_normals = Rowwise(transforms.for_normals, [(3, 4), ()], m=MATRIX)
_transform = Rowwise(matrix.transform_point, (3,), affine=_AFFINE, v=VECTOR)
_weighted = Rowwise(formulas.weighted_rotation, (4,), r=QUATERNION, pivot=QUATERNION, w=Kind(()))
_carried = Rowwise(formulas.carried, (4,), affine=_AFFINE, v=VECTOR, weighted=QUATERNION)
_quotient = Rowwise(formulas.quotient, (3,), carried=QUATERNION, rotation=QUATERNION)
normalize_or = Rowwise(vector.normalize_or, (3,), v=VECTOR, fallback=VECTOR)


class Blend:
    """The vertices of a mesh between their joints: a `methods.TensorBlend`.

    Args:
        matrices: (..., joints, 4, 4) finite.
        influences: joints, weights relative to the heaviest, and those summed over the slots that
            repeat a joint; each (vertices, influences).
        unscaled: gives matrices for the rotations of joints that are scaled to zero, if known.
    """

    def __init__(
        self,
        backend: Backend,
        matrices: Any,
        influences: tuple[Any, Any, Any],
        unscaled: Callable[[], Any] | None,
    ) -> None:
        self._backend, self._xp = backend, backend.xp
        self._matrices, self._unscaled = matrices, unscaled
        self._joints, self._weights, self._ranks = influences

    def linear(self, name: str, rest: Any) -> Any:
        total = self._xp.sum(self._affines(name) * self._weights[..., None, None], axis=-3)
        return _transform("nan", total, rest) / self._xp.sum(self._weights, axis=-1)[:, None]

    def dual(self, name: str, rest: Any) -> Any:
        terms = _carried("nan", self._affines(name), rest[..., None, :], self._rotations)
        return _quotient("nan", *(self._xp.sum(x, axis=-2) for x in (terms, self._rotations)))

    def handedness(self) -> Any:
        """(..., vertices) -1 where the heaviest joint mirrors, else 1."""
        return self._normal_matrices[1][..., self._heaviest(self._ranks)]

    def _affines(self, name: str) -> Any:
        table = self._normal_matrices[0] if name == "normals" else self._matrices[..., :3, :]
        if name == "tangents":
            table = self._xp.concat([table[..., :3], self._xp.zeros_like(table[..., 3:])], axis=-1)
        return table[..., self._joints, :, :]

    @cached_property
    def _normal_matrices(self) -> Any:
        return _for_normals("nan", self._matrices)

    @cached_property
    def _rotations(self) -> Any:
        """(..., vertices, influences, 4) weighted, and on the side of each vertex's pivot."""
        xp = self._xp
        rotations, found = self._joint_rotations()
        regular = found[..., self._joints] > 0
        heaviest = self._heaviest(xp.where(regular, self._ranks, 0.0))[..., None]
        pivot = xp.take_along_axis(
            rotations, xp.broadcast_to(heaviest, (*heaviest.shape[:-1], 4)), axis=-2
        )[..., None, :]
        own = xp.where(regular[..., None], rotations[..., self._joints, :], pivot)
        return _weighted("nan", own, pivot, self._weights)

    def _joint_rotations(self) -> Any:
        """Each joint's rotation, and 1 where it has one. A trace holds the polar decomposition
        only once, since that is most of the time that XLA takes to compile it."""
        backend, matrices = self._backend, self._matrices
        if self._unscaled and backend.traced:
            found = _regularity("nan", backend.detached(matrices))
        else:
            rotations, found = _rotation("nan", matrices)
            if not self._unscaled or self._xp.all(found > 0):
                return rotations, found
        regular = found[..., None, None] > 0
        return _rotation("nan", self._xp.where(regular, matrices, self._unscaled()))

    def _heaviest(self, ranks: Any) -> Any:
        """The lowest joint of the highest rank; or the last joint, which never moves, for none."""
        xp = self._xp
        best = (ranks == xp.max(ranks, axis=-1, keepdims=True)) & (ranks > 0)
        return xp.min(xp.where(best, self._joints, self._matrices.shape[-3] - 1), axis=-1)
