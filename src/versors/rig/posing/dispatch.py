"""The one place that picks a backend for posing: the CPU kernels, CUDA or tensor operations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from versors.arrays import Floats
from versors.engine import tensors
from versors.rig.posing import cpu
from versors.rig.posing import tensors as operations
from versors.rig.posing.prepared import Animation, LocalParts, Posed, Tree

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend


def pose(tree: Tree, given: tuple[Any, Any, Any], out: Floats | None) -> tuple[Floats, LocalParts]:
    """From translations, rotations and scales. None stands for the rest pose's."""
    if tensors.among(*given):
        tensors.refuse_out(out)
        world, *parts = tensors.call(_pose_tensors, tree, *given)
        return world, partial(_part, parts)
    world, local = cpu.pose(tree, *given, out=out)
    if out is None:
        world.setflags(write=False)
    return world, local.__getitem__


def sample(animation: Animation, time: Any, out: Floats | None) -> Posed:
    """At one time, or at an array or a tensor of them."""
    if type(time) is not float and tensors.among(time):
        tensors.refuse_out(out)
        return _sample_tensor(tensors.backend_of(time), animation, time)
    posed = cpu.sample(animation, time, out)
    if out is None:
        posed[0].setflags(write=False)
    return posed


def _pose_tensors(backend: Backend, tree: Tree, *given: Any) -> tuple[Any, ...]:
    """World transforms, then copies of the three parts."""
    on_host = partial(cpu.pose, tree)
    if backend.on_cpu and not backend.tracked:
        world, parts = on_host(*map(backend.to_numpy, given))
        return tuple(map(backend.from_numpy, (world, *map(np.array, parts))))
    leading, local = operations.checked(backend, tree, given)
    if backend.all_on_gpu:
        from versors.rig.posing import cuda

        world, failed = cuda.to_world(backend, tree, leading, local)
        if failed:
            backend.refuse(on_host, *given)
        return (world, *local)
    matrices, valid = operations.local_matrices(backend, tree, local)
    backend.require(valid, on_host, *given)
    return (operations.to_world(backend, tree, matrices), *local)


def _sample_tensor(backend: Backend, animation: Animation, time: Any) -> Posed:
    backend.require_untracked("sampling a clip")
    if backend.all_on_gpu:
        from versors.rig.posing import cuda

        return cuda.sample(backend, animation, time, partial(cpu.sample, animation))
    world, local, weights = cpu.sample(animation, backend.to_numpy(time))
    return (
        backend.from_numpy(world),
        lambda part: backend.from_numpy(local(part)),
        {node: backend.from_numpy(value) for node, value in weights.items()},
    )


def _part(parts: Sequence[Floats], which: int) -> Floats:
    return parts[which]
