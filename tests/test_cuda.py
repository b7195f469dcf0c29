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


def pose_as_cuda():
    from versors.engine.tensors.pytorch import TorchBackend

    def on_cuda(self, tensors, original=TorchBackend.__init__):
        original(self, tensors)
        self.on_cpu, self.on_cuda = False, True

    TorchBackend.__init__, TorchBackend.device_number = on_cuda, 0
    return TorchBackend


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

    from versors.engine.cuda import compiler

    assert compiler.SIMULATED
    with mock.patch.object(compiler, "simulate", wraps=compiler.simulate) as ran:
        pose_as_cuda()
        globals()[name](Device(torch.tensor), np.random.default_rng(5))
    Path(folder, f"{name}.json").write_text(json.dumps([x.args[:2] for x in ran.call_args_list]))


def compile_to_ptx(path, step="1"):
    from numba import cuda

    from versors.engine.cuda import compiler

    kernels = [*dict(json.loads(Path(path).read_text())).items()]
    single = [x for x in kernels if "float64" not in x[1]]
    double = [x for x in kernels if "float64" in x[1]]
    # Whatever `step` skips, every function of CUDA's library is compiled for both types.
    using = [
        min((x for x in group if f"{name}_" in x[0]), key=lambda x: len(x[0]), default=group[0])
        for group in (single, double)
        for name in compiler._FUNCTIONS
    ]
    for text, kinds in dict(single[:: int(step)] + using).items():
        ptx, _ = cuda.compile_ptx(*compiler.define(text, tuple(kinds)), cc=(9, 0))
        assert ".entry" in ptx
        assert (".f64" in ptx) == ("float64" in kinds), text
        assert ("store(" in text) <= bool(re.search(r"st\.(global\.)?v[24]\.", ptx)), text
        assert ".local" not in ptx, text


def run(function, *arguments, **environment):
    need(find_spec("numba_cuda") and find_spec("torch"), "needs numba-cuda and PyTorch")
    run_python(__file__, function.__name__, *arguments, **environment)


@pytest.mark.parametrize(("part", "step"), [(array_functions, 8), (posing, 1), (skinning, 1)])
def test_kernels_agree_with_the_cpu_and_compile(part, step, tmp_path):
    run(simulate, part.__name__, tmp_path, NUMBA_ENABLE_CUDASIM=1)
    run(compile_to_ptx, tmp_path / f"{part.__name__}.json", step)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
