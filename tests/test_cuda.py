"""The CUDA kernels, without a GPU: run in Numba's simulator against the CPU, then compiled to PTX.

The simulator is chosen at import, so each part runs this file as a script. There, PyTorch's CPU
tensors pose as CUDA tensors.
"""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from cuda_cases import Device, array_function, layouts_and_bad_rows, posing, skinning
from support import need, run_python
from tensor_cases import cases, leaves

from versors import quat


def pose_as_cuda():
    from versors.kernels.tensors.pytorch import TorchHome

    def on_cuda(self, tensors, original=TorchHome.__init__):
        original(self, tensors)
        self.on_cpu, self.on_cuda = False, True

    TorchHome.__init__, TorchHome.device_number = on_cuda, 0
    return TorchHome


def array_functions(device, rng):
    import torch

    for name in cases():
        array_function(device, name)
    layouts_and_bad_rows(device, rng)
    function, arguments = cases(2)["quat.slerp"]
    assert torch.autograd.gradcheck(function, leaves(torch, arguments), fast_mode=True)


def simulate(name, folder):
    """Also keeps the source of each kernel that ran."""
    import torch

    from versors.kernels.cuda import launch

    assert launch.SIMULATED
    with mock.patch.object(launch, "define", wraps=launch.define) as define:
        pose_as_cuda()
        globals()[name](Device(torch.tensor), np.random.default_rng(5))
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
