"""The CUDA kernels, without a GPU: run in Numba's simulator against the CPU, then compiled to PTX.

The simulator is chosen at import, so each part runs this file as a script. There, PyTorch's CPU
tensors pose as CUDA tensors.
"""

import json
import re
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensor_cases
from numpy.testing import assert_allclose
from support import need, run_python, z
from tensor_cases import cases, joint_poses, leaves, mesh_arrays, parts

from versors import Channel, Clip, InvalidInputError, Skeleton, Skin, quat

TYPES = {np.float64: 1e-11, np.float32: 1e-4}


def pose_as_cuda():
    from versors.kernels.tensors.pytorch import TorchHome

    def on_cuda(self, tensors, original=TorchHome.__init__):
        original(self, tensors)
        self.on_cpu, self.on_cuda = False, True

    TorchHome.__init__, TorchHome.device_number = on_cuda, 0
    return TorchHome


def compare(torch, home, function, *arguments, dtype=np.float64):
    """No values may go through the host, nor through the general array operations."""
    given = [np.asarray(x, dtype) for x in arguments]
    with (
        mock.patch.object(home, "to_numpy", side_effect=AssertionError("copied to the host")),
        mock.patch.object(home, "compiled", side_effect=AssertionError("ran step by step")),
    ):
        found = parts(function(*map(torch.tensor, given)))
    for ours, theirs in zip(found, parts(function(*given)), strict=True):
        assert (ours.numpy().dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert_allclose(ours, theirs, rtol=TYPES[dtype], atol=TYPES[dtype], err_msg=str(function))


def same_error(torch, function, *arguments):
    with pytest.raises(InvalidInputError) as expected:
        function(*arguments)
    with pytest.raises(expected.type, match=re.escape(str(expected.value))):
        function(*map(torch.tensor, arguments))


def array_functions(torch, check, rng):
    for dtype in TYPES:
        for function, arguments in cases().values():
            check(function, *arguments, dtype=dtype)
    q = rng.normal(size=(2, 3, 25, 4))  # more than one block
    check(quat.slerp, q[:, :1], q[0], rng.random((3, 1)))
    check(lambda x: quat.slerp(x[..., ::2, :], [1, 0, 0, 0], 0.3), q)
    check(lambda x: quat.conjugate(x.reshape(-1)[1:5]), q)  # not aligned
    check(quat.to_matrix, q[:0])
    q[1, 2, 7] = 0
    for policy in ("nan", "identity"):
        check(partial(quat.to_rotvec, on_invalid=policy), q)
    same_error(torch, quat.to_rotvec, q)
    same_error(torch, quat.look_at, np.array([0.0, 1, 0]))
    function, arguments = cases(2)["quat.slerp"]
    assert torch.autograd.gradcheck(function, leaves(torch, arguments), fast_mode=True)


def posing(torch, check, rng):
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
        check(partial(sample, skeleton), times, dtype=dtype)
        local = rng.normal(size=(7, 3)), rng.normal(size=(2, 7, 4)), rng.normal(size=(3, 1, 7, 3))
        check(lambda *x, skeleton=skeleton: skeleton.pose(*x).world, *local, dtype=dtype)
    check(lambda time: Clip([]).pose(Skeleton([-1]), time).world, 0.5)
    chain = Skeleton(np.arange(-1, 39), np.ones((40, 3)))  # deeper than one round reaches
    check(lambda q: chain.pose(rotations=q).world, z(rng.normal(size=40)))
    same_error(torch, partial(clip.pose, skeleton), np.array([0, np.nan]))
    same_error(torch, lambda q: skeleton.pose(rotations=q), np.zeros((7, 4), np.float32))


def skinning(torch, check, rng):
    matrices = np.concatenate([joint_poses(rng), joint_poses(rng)[:2]])
    for dtype in TYPES:
        skin = Skin(**mesh_arrays(rng, 12, dtype))
        for options in ({"method": "lbs"}, {}, {"mix": rng.random(12)}):
            check(partial(skin.deform, morph_weights=[0.5, 0], **options), matrices, dtype=dtype)
    skeleton, mesh = tensor_cases.skeleton(rng), tensor_cases.mesh(rng, 12)
    check(lambda m, w: mesh.skin.deform(m, morph_weights=w, normals=False), matrices[0], np.eye(2))
    scales = np.ones((2, 7, 3))
    scales[1, 4] = 0
    check(lambda *x: mesh.deform(skeleton.pose(None, *x)), rng.normal(size=(2, 7, 4)), scales)
    matrices[3, 2, 0, 0] = np.inf
    same_error(torch, mesh.skin.deform, matrices)


def simulate(name, folder):
    """Also keeps the source of each kernel that ran."""
    import torch

    from versors.kernels.cuda import launch

    assert launch.SIMULATED
    with mock.patch.object(launch, "define", wraps=launch.define) as define:
        globals()[name](torch, partial(compare, torch, pose_as_cuda()), np.random.default_rng(5))
    Path(folder, f"{name}.json").write_text(json.dumps([x.args for x in define.call_args_list]))


def compile_to_ptx(path, step="1"):
    from numba import cuda

    from versors.kernels.cuda import launch

    kernels = json.loads(Path(path).read_text())
    single = [x for x in kernels if "float64" not in x[1]]
    double = [x for x in kernels if "float64" in x[1]]
    # Whatever `step` skips, every function of CUDA's library is compiled for both types.
    using = [
        min((x for x in group if f"{name}_" in x[0]), key=lambda x: len(x[0]), default=group[0])
        for group in (single, double)
        for name in launch._FUNCTIONS
    ]
    for text, kinds in dict(single[:: int(step)] + using).items():
        ptx, _ = cuda.compile_ptx(*launch.define(text, tuple(kinds)), cc=(9, 0))
        assert ".entry" in ptx
        assert (".f64" in ptx) == ("float64" in kinds), text
        assert ("store(" in text) <= bool(re.search(r"st\.(global\.)?v[24]\.", ptx)), text
        assert ".local" not in ptx, text


def launch_on_a_mock_device():
    import torch

    from versors.kernels.cuda import launch

    pose_as_cuda().stream = lambda _: 1234
    q = torch.tensor(quat.random(20_000, seed=1))
    with mock.patch.object(launch, "cuda") as cuda:
        result = quat.to_matrix(q, on_invalid="nan")
    cuda.external_stream.assert_called_once_with(1234)
    kernel = cuda.jit.return_value.return_value.__getitem__
    kernel.assert_called_once_with((157, 128, cuda.external_stream.return_value))
    kernel.return_value.assert_called_once_with(20_000, q.data_ptr(), result.data_ptr())


def run(function, *arguments, **environment):
    need(find_spec("numba_cuda") and find_spec("torch"), "needs numba-cuda and PyTorch")
    run_python(__file__, function.__name__, *arguments, **environment)


@pytest.mark.parametrize(("part", "step"), [(array_functions, 8), (posing, 1), (skinning, 1)])
def test_kernels_agree_with_the_cpu_and_compile(part, step, tmp_path):
    run(simulate, part.__name__, tmp_path, NUMBA_ENABLE_CUDASIM=1)
    run(compile_to_ptx, tmp_path / f"{part.__name__}.json", step)


def test_a_launch_is_on_the_callers_stream_and_memory():
    run(launch_on_a_mock_device)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
