"""Local to world as tensor operations, which a library can differentiate and compile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import Integers
from versors.engine.kinds import FINITE_VECTOR, MATRIX, ROTATION, VECTOR
from versors.engine.rowwise import Rowwise
from versors.formulas import transforms
from versors.rig.posing.prepared import PARTS, Tree

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend

_local = Rowwise(
    transforms.local, (4, 4), t=FINITE_VECTOR, r=ROTATION, s=FINITE_VECTOR, shears=VECTOR
)
compose = Rowwise(transforms.compose, (4, 4), outer=MATRIX, inner=MATRIX)


def checked(
    backend: Backend, tree: Tree, given: Sequence[Any]
) -> tuple[tuple[Any, ...], list[Any]]:
    """The leading axes, and a copy of each of `PARTS` as a tensor of the tree's type."""
    *rest, _ = backend.prepared(tree, _rest_arrays)
    local = {
        name: default
        if value is None
        else 1.0 * backend.floats(value, name, (..., *default.shape), tree.dtype)
        for name, value, default in zip(PARTS, given, rest, strict=True)
    }
    leading = backend.broadcast_shapes(**{name: value.shape[:-2] for name, value in local.items()})
    return leading, [*local.values()]


def local_matrices(backend: Backend, tree: Tree, local: Sequence[Any]) -> tuple[Any, Any]:
    """Each node's matrix relative to its parent, and whether its parts were valid."""
    matrices = _local("nan", *local, backend.prepared(tree, _rest_arrays)[-1])
    return matrices, matrices[..., 3, 3] == 1.0


def to_world(backend: Backend, tree: Tree, matrices: Any) -> Any:
    """Each round doubles the length of the chain of ancestors that a matrix stands for."""
    for above in backend.prepared(tree, _doubling):
        longer = compose("nan", matrices[..., above, :, :], matrices)
        matrices = backend.xp.where(above[:, None, None] < 0, matrices, longer)
    return matrices


def _rest_arrays(tree: Tree) -> tuple[Any, ...]:
    return *tree.rest, tree.shears


def _doubling(tree: Tree) -> tuple[Integers, ...]:
    """Each node's ancestor 1, 2, 4 (and so on) steps up, or -1 for none."""
    rounds, above = [], tree.parents
    while (above >= 0).any():
        rounds.append(above)
        above = np.append(above, -1)[above]
    return tuple(rounds)
