"""What the CUDA kernels must do, for the simulator and for a real GPU alike."""

import re
from functools import partial
from unittest import mock

import numpy as np
import pytest
import tensor_cases
from numpy.testing import assert_allclose
from support import random_mesh, rigid_matrices, z
from tensor_cases import cases, joint_poses, mesh_arrays, parts

from versors import Channel, Clip, InvalidInputError, Skeleton, Skin, quat
from versors.engine.tensors import backend_of

TYPES = {np.float64: 1e-11, np.float32: 1e-4}


class Device:
    """Compares a function on the tensors that `tensor` makes with the same on NumPy arrays."""

    def __init__(self, tensor):
        self.tensor, self._backend = tensor, backend_of(tensor(np.zeros(1)))

    def check(self, function, *arguments, dtype=np.float64, expected=None):
        """No values may go through the host, nor through the general array operations.

        `expected` takes the place of the CPU's result in `dtype`. Compiling the CPU's kernels
        takes much longer than simulating, so cases share the float64 ones where they can.
        """
        given, backend = [np.asarray(x, dtype) for x in arguments], type(self._backend)
        with (
            mock.patch.object(
                backend, "to_numpy", side_effect=AssertionError("copied to the host")
            ),
            mock.patch.object(backend, "compiled", side_effect=AssertionError("ran step by step")),
        ):
            found = parts(function(*map(self.tensor, given)))
        wanted = [x.astype(dtype) for x in parts(expected)] if expected is not None else None
        for ours, theirs in zip(
            map(self._backend.to_numpy, found), wanted or parts(function(*given)), strict=True
        ):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            assert_allclose(
                ours, theirs, rtol=TYPES[dtype], atol=TYPES[dtype], err_msg=str(function)
            )

    def same_error(self, function, *arguments):
        with pytest.raises(InvalidInputError) as expected:
            function(*arguments)
        with pytest.raises(expected.type, match=re.escape(str(expected.value))):
            function(*map(self.tensor, arguments))


def array_function(device, name, rows=5):
    function, arguments = cases(rows)[name]
    expected = function(*arguments)
    for dtype in TYPES:
        device.check(function, *arguments, dtype=dtype, expected=expected)


def layouts_and_bad_rows(device, rng):
    q = rng.normal(size=(2, 3, 25, 4))  # more than one block
    device.check(quat.slerp, q[:, :1], q[0], rng.random((3, 1)))
    device.check(lambda x: quat.slerp(x[..., ::2, :], [1, 0, 0, 0], 0.3), q)
    device.check(lambda x: quat.conjugate(x.reshape(-1)[1:5]), q)  # not aligned
    device.check(quat.to_matrix, q[:0])
    q[1, 2, 7] = 0
    for policy in ("nan", "identity"):
        device.check(partial(quat.to_rotvec, on_invalid=policy), q)
    device.same_error(quat.to_rotvec, q)
    device.same_error(quat.look_at, np.array([0.0, 1, 0]))


def posing(device, rng):
    keys, turns = np.float32([0, 0.1, 0.7, 2]), quat.random(4, seed=1)
    clip = Clip(
        [
            Channel(0, "rotation", keys, turns),
            Channel(1, "rotation", keys, turns, "cubic", rng.normal(size=(4, 2, 4))),
            Channel(2, "rotation", keys, turns, "step"),
            Channel(3, "translation", [0.1, 0.5, 0.5, 1.1, 1.3], rng.normal(size=(5, 3))),
            Channel(4, "scale", [0.7, 1.3], [[1, 1, 1], [2, 0, -1]], "step"),
            Channel(0, "weights", keys, rng.normal(size=(4, 5))),
        ]
    )

    def sample(skeleton, time):
        pose = clip.pose(skeleton, time)
        return pose.world, pose.translations, pose.rotations, pose.scales, pose.morph_weights[0]

    for dtype in TYPES:
        skeleton = tensor_cases.skeleton(rng, dtype)
        times = [[-np.inf, 0.1, 0.3, 0.5], [0.7, 1.3, 1.9, np.inf]]
        device.check(partial(sample, skeleton), times, dtype=dtype)
        local = rng.normal(size=(7, 3)), rng.normal(size=(2, 7, 4)), rng.normal(size=(3, 1, 7, 3))
        device.check(lambda *x, skeleton=skeleton: skeleton.pose(*x).world, *local, dtype=dtype)
    device.check(lambda time: Clip([]).pose(Skeleton([-1]), time).world, 0.5)
    chain = Skeleton(np.arange(-1, 39), np.ones((40, 3)))
    device.check(lambda q: chain.pose(rotations=q).world, z(rng.normal(size=40)))
    device.same_error(partial(clip.pose, skeleton), np.array([0, np.nan]))
    device.same_error(lambda q: skeleton.pose(rotations=q), np.zeros((7, 4), np.float32))


def skinning(device, rng):
    """float64 covers every method with every attribute, on each kind of pose. float32, which is
    also compiled to PTX, has smaller kernels, and more poses than one thread takes."""
    matrices = np.concatenate([joint_poses(rng), rigid_matrices(rng, 36).reshape(6, 6, 4, 4)])
    double = Skin(**mesh_arrays(rng, 12))
    single = double.replace(positions=double.positions.astype(np.float32))
    for options, amounts, count in (
        ({"method": "lbs"}, [0.5, 0], 3),
        ({"method": "dqs"}, None, 2),
        ({"method": "natural"}, None, 2),
        ({"mix": rng.random(12)}, None, 1),
    ):
        device.check(partial(double.deform, morph_weights=[0.5, 0], **options), matrices[:3])
        expected = parts(double.deform(matrices, morph_weights=amounts or [0, 0], **options))
        wanted = {"normals": count > 1, "tangents": count > 2, "morph_weights": amounts}
        deform = partial(single.deform, **wanted, **options)
        device.check(deform, matrices, dtype=np.float32, expected=tuple(expected[:count]))

    full = double.deform(matrices[0], morph_weights=np.eye(2))
    device.check(
        lambda m, w: double.deform(m, morph_weights=w, normals=False),
        *(matrices[0], np.eye(2)),
        expected=(full.positions, full.tangents),
    )
    skeleton, mesh = tensor_cases.skeleton(rng), tensor_cases.mesh(rng, 12)
    turns, scales = rng.normal(size=(2, 7, 4)), np.ones((2, 7, 3))
    scales[1, 4] = 0
    for method in ("dqs", "natural"):
        device.check(lambda *x, m=method: mesh.deform(skeleton.pose(None, *x), m), turns, scales)
    many = Skin(**random_mesh(rng, 33, joints=6, influences=6))  # two warps; more than are held
    expected = many.deform(matrices[:2], "natural", morph_weights=[])
    device.check(partial(many.deform, method="natural"), matrices[:2], expected=expected)
    device.same_error(partial(mesh.skin.deform, method="natural"), matrices)
    matrices[3, 2, 0, 0] = np.inf
    device.same_error(partial(double.deform, morph_weights=[0, 0]), matrices)
