"""Local to world on tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import Integers
from versors.engine import tensors
from versors.engine.kinds import FINITE_VECTOR, MATRIX, ROTATION, VECTOR
from versors.engine.rowwise import Rowwise
from versors.formulas import transforms
from versors.rig.pose import Pose

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend
    from versors.rig.clip import Clip
    from versors.rig.skeleton import Skeleton

_local = Rowwise(
    transforms.local, (4, 4), t=FINITE_VECTOR, r=ROTATION, s=FINITE_VECTOR, shears=VECTOR
)
compose = Rowwise(transforms.compose, (4, 4), outer=MATRIX, inner=MATRIX)


def pose(backend: Backend, skeleton: Skeleton, *given: Any) -> tuple[Any, ...]:
    """World transforms from translations, rotations and scales; then copies of those three."""
    if backend.on_cpu and not backend.tracked:
        posed = skeleton.pose(*map(backend.to_numpy, given))
        return tuple(
            map(
                backend.from_numpy,
                (_unlocked(posed.world), *map(np.array, map(posed._local, range(3)))),
            )
        )
    *rest, shears = backend.prepared(skeleton, rest_arrays)
    local = {
        name: default
        if value is None
        else 1.0 * backend.floats(value, name, (..., *default.shape), skeleton.dtype)
        for name, value, default in zip(
            ("translations", "rotations", "scales"), given, rest, strict=True
        )
    }
    leading = backend.broadcast_shapes(**{name: value.shape[:-2] for name, value in local.items()})
    if backend.all_on_gpu:
        from versors.rig.posing import cuda

        world, failed = cuda.to_world(backend, skeleton, leading, [*local.values()])
        if failed:
            backend.refuse(skeleton.pose, *given)
        return (world, *local.values())
    matrices = _local("nan", *local.values(), shears)
    backend.require(matrices[..., 3, 3] == 1.0, skeleton.pose, *given)
    return (to_world(backend, skeleton, matrices), *local.values())


def sample(clip: Clip, skeleton: Skeleton, time: Any) -> Pose:
    backend = tensors.backend_of(time)
    backend.require_untracked("sampling a clip")
    if backend.all_on_gpu:
        from versors.rig.posing import cuda

        return cuda.sample(backend, clip, skeleton, time)
    posed = clip.pose(skeleton, backend.to_numpy(time))
    weights = {node: backend.from_numpy(value) for node, value in posed.morph_weights.items()}
    world = backend.from_numpy(_unlocked(posed.world))
    return Pose(skeleton, world, lambda part: backend.from_numpy(posed._local(part)), weights)


def _unlocked(world: Any) -> Any:
    """Of a pose that nobody else sees. A tensor can share only memory that is writable."""
    world.setflags(write=True)
    return world


def to_world(backend: Backend, skeleton: Skeleton, matrices: Any) -> Any:
    """Each round doubles the length of the chain of ancestors that a matrix stands for."""
    for above in backend.prepared(skeleton, _doubling):
        longer = compose("nan", matrices[..., above, :, :], matrices)
        matrices = backend.xp.where(above[:, None, None] < 0, matrices, longer)
    return matrices


def rest_arrays(skeleton: Skeleton) -> tuple[Any, ...]:
    return skeleton.translations, skeleton.rotations, skeleton.scales, skeleton.shears


def _doubling(skeleton: Skeleton) -> tuple[Integers, ...]:
    """Each node's ancestor 1, 2, 4 (and so on) steps up, or -1 for none."""
    rounds, above = [], skeleton.parents
    while (above >= 0).any():
        rounds.append(above)
        above = np.append(above, -1)[above]
    return tuple(rounds)
