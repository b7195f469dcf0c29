"""Local to world on tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import Integers
from versors.formulas import transforms
from versors.kernels import tensors
from versors.kernels.kinds import FINITE_VECTOR, MATRIX, ROTATION, VECTOR
from versors.kernels.rowwise import Rowwise
from versors.rig.pose import Pose

if TYPE_CHECKING:
    from versors.kernels.tensors.home import Home
    from versors.rig.clip import Clip
    from versors.rig.skeleton import Skeleton

_local = Rowwise(
    transforms.local, (4, 4), t=FINITE_VECTOR, r=ROTATION, s=FINITE_VECTOR, shears=VECTOR
)
compose = Rowwise(transforms.compose, (4, 4), outer=MATRIX, inner=MATRIX)


def pose(home: Home, skeleton: Skeleton, *given: Any) -> tuple[Any, ...]:
    """World transforms from translations, rotations and scales; then copies of those three."""
    if home.on_cpu and not home.tracked:
        posed = skeleton.pose(*map(home.to_numpy, given))
        return tuple(
            map(
                home.from_numpy,
                (_unlocked(posed.world), *map(np.array, map(posed._local, range(3)))),
            )
        )
    *rest, shears = home.prepared(skeleton, rest_arrays)
    local = {
        name: default
        if value is None
        else 1.0 * home.floats(value, name, (..., *default.shape), skeleton.dtype)
        for name, value, default in zip(
            ("translations", "rotations", "scales"), given, rest, strict=True
        )
    }
    leading = home.broadcast_shapes(**{name: value.shape[:-2] for name, value in local.items()})
    if home.all_on_gpu:
        from versors.rig import on_cuda

        world, failed = on_cuda.to_world(home, skeleton, leading, [*local.values()])
        if failed:
            home.refuse(skeleton.pose, *given)
        return (world, *local.values())
    matrices = _local("nan", *local.values(), shears)
    home.require(matrices[..., 3, 3] == 1.0, skeleton.pose, *given)
    return (to_world(home, skeleton, matrices), *local.values())


def sample(clip: Clip, skeleton: Skeleton, time: Any) -> Pose:
    home = tensors.home_of(time)
    home.require_untracked("sampling a clip")
    if home.all_on_gpu:
        from versors.rig import on_cuda

        return on_cuda.sample(home, clip, skeleton, time)
    posed = clip.pose(skeleton, home.to_numpy(time))
    weights = {node: home.from_numpy(value) for node, value in posed.morph_weights.items()}
    world = home.from_numpy(_unlocked(posed.world))
    return Pose(skeleton, world, lambda part: home.from_numpy(posed._local(part)), weights)


def _unlocked(world: Any) -> Any:
    """Of a pose that nobody else sees. A tensor can share only memory that is writable."""
    world.setflags(write=True)
    return world


def to_world(home: Home, skeleton: Skeleton, matrices: Any) -> Any:
    """Each round doubles the length of the chain of ancestors that a matrix stands for."""
    for above in home.prepared(skeleton, _doubling):
        longer = compose("nan", matrices[..., above, :, :], matrices)
        matrices = home.xp.where(above[:, None, None] < 0, matrices, longer)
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
