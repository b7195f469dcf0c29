"""The CUDA kernels in float32, against a copy of as many bytes and against eager PyTorch.

The eager peer of an array function is the same formula with every shortcut taken and no error
raised. That of the rig is our own path for tensors without the kernels.
"""

import math
from functools import partial
from itertools import product
from unittest import mock

import numpy as np
import torch

import versors
from benchmarks.timing import HUMANOIDS, NATURAL_TARGET, race, row
from versors import dualquat, quat
from versors.engine.program import record
from versors.engine.tensors import backend, backend_of, kernels, steps


def finished(call):
    call()
    torch.cuda.synchronize()


def compare(work, ours, eager, moved, count):
    """`moved` are the tensors that any kernel would have to read or write."""
    source = moved[0].new_empty(sum(x.numel() for x in moved) // 2)
    calls = ours, partial(torch.empty_like(source).copy_, source), eager
    took, copy, *peer = race(*(partial(finished, call) for call in calls if call))
    yield row(work, took, "copy", copy, 0.6, per=count)
    for theirs in peer:
        yield row(work, took, "eager PyTorch", theirs, 5, per=count)


def eagerly(function, *given):
    formula = kernels.with_checks(function, False)
    program = record(lambda x: formula.evaluate(x)[:-1], formula.inputs, 32, assume_shortcuts=True)
    items = [kind.shape for kind in function.kinds.values()]
    return partial(steps.run, backend_of(*given), program, items, function.returns, *given)


def without_kernels(call):
    with mock.patch.object(backend, "_has_numba_cuda", return_value=False):
        call()


def array_functions(device, count):
    random = partial(torch.rand, device=device)
    q0, q1 = (quat.normalize(random(count, 4) - 0.5) for _ in range(2))
    v, t = random(count, 3), random(count)
    a, b = (dualquat.from_rotation_translation(q, v) for q in (q0, q1))
    for name, function, given in [
        ("slerp", quat.interpolation._slerp, (q0, q1, t)),
        ("multiply", quat.algebra._multiply, (q0, q1)),
        ("rotate", quat.rotations._rotate, (q0, v)),
        ("to_matrix", quat.conversions._to_matrix, (q0,)),
        ("sclerp", dualquat.motions._sclerp, (a, b, t)),
    ]:
        ours = partial(function, "raise", *given)
        work = f"{name}, {count:,} rows"
        yield from compare(work, ours, eagerly(function, *given), [*given, ours()], count)


def crowd(device, size):
    character = versors.load(HUMANOIDS["mannequiny"])
    clip, mesh = character.clips[5], max(character.meshes, key=lambda mesh: len(mesh.skin))
    times = np.random.default_rng(2).uniform(clip.start, clip.end, 50 * size)
    times = torch.tensor(times, dtype=torch.float32, device=device)
    pose = character.pose(clip, times)
    nodes = math.prod(pose.world.shape[:-2])
    sample = partial(character.pose, clip, times)
    yield from compare(f"Sampling {len(times):,} poses", sample, None, [pose.world], nodes)
    ours = partial(character.skeleton.pose, rotations=pose.rotations)
    moved = [pose.rotations, pose.world]
    yield from compare("Local to world", ours, partial(without_kernels, ours), moved, nodes)
    for count, method in product((size, 10 * size), ("lbs", "dqs", "natural")):
        pose = character.pose(clip, times[:count])
        ours = partial(mesh.deform, pose, method, tangents=False)
        result, name = ours(), "Natural" if method == "natural" else method.upper()
        work = f"{name} with normals, a crowd of {count:,}"
        yield from compare(
            work,
            *(ours, partial(without_kernels, ours) if count == size else None),  # out of memory
            *([pose.world, result.positions, result.normals], count * len(mesh.skin)),
        )
        if method == "natural":
            dqs = partial(mesh.deform, pose, "dqs", tangents=False)
            took, theirs = race(partial(finished, ours), partial(finished, dqs))
            yield row(work, took, "our DQS", theirs, NATURAL_TARGET, per=count * len(mesh.skin))


def rows(device="cuda", count=2**25, crowd_size=2000):
    if not torch.cuda.is_available():
        print("There is no CUDA device, so nothing was measured.")
        return
    yield from array_functions(device, count)
    yield from crowd(device, crowd_size)
