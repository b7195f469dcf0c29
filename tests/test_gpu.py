"""PyTorch, CuPy and JAX on a real GPU. Without one these skip, also in CI, which has none."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import cuda_cases
import numpy as np
import pytest
import tensor_cases
from cuda_cases import Device
from numpy.testing import assert_allclose
from tensor_cases import cases, parts

from versors import Skin, quat

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch was built without CUDA")
    return torch


@pytest.fixture(params=["torch", "cupy"])
def device(request):
    if request.param == "cupy":
        return Device(pytest.importorskip("cupy").asarray)
    torch = request.getfixturevalue("torch")
    return Device(lambda x: torch.tensor(x, device="cuda"))


@pytest.mark.parametrize("name", cases())
def test_an_array_function_agrees_with_the_cpu(device, name):
    cuda_cases.array_function(device, name)


@pytest.mark.parametrize(
    "case", [cuda_cases.layouts_and_bad_rows, cuda_cases.posing, cuda_cases.skinning]
)
def test_kernels_agree_with_the_cpu(device, case, rng):
    case(device, rng)


@pytest.mark.parametrize("rows", [127, 129, 100_003])
def test_many_blocks_and_a_partial_one(device, rng, rows):
    q, v = rng.normal(size=(2, rows, 4)), rng.normal(size=(rows, 3))
    for dtype in cuda_cases.TYPES:
        device.check(quat.slerp, *q, rng.random(rows), dtype=dtype)
        device.check(quat.rotate, q[0], v, dtype=dtype)
        device.check(quat.to_matrix, q[0], dtype=dtype)


@pytest.mark.parametrize("method", ["lbs", "dqs", "natural"])
def test_a_crowd(device, rng, method):
    skeleton, mesh = tensor_cases.skeleton(rng), tensor_cases.mesh(rng, 1001)
    turns = rng.normal(size=(203, 7, 4))
    device.check(lambda q: mesh.deform(skeleton.pose(rotations=q), method), turns)


@pytest.mark.parametrize("name", ["quat.slerp", "quat.rotate", "quat.mean", "dualquat.sclerp"])
def test_gradients_agree_with_finite_differences(torch, name):
    function, arguments = cases(3)[name]
    leaves = [torch.tensor(x, device="cuda", requires_grad=True) for x in arguments]
    assert torch.autograd.gradcheck(function, leaves, fast_mode=True)


def test_gradients_of_skinning_agree_with_the_cpu(torch, rng):
    skeleton, given = tensor_cases.skeleton(rng), tensor_cases.mesh_arrays(rng, 12)
    turns, found = rng.normal(size=(7, 4)), []
    for place in ("cpu", "cuda"):
        leaves = [
            torch.tensor(x, device=place, requires_grad=True) for x in (turns, given["positions"])
        ]
        skin = Skin(**given | {"positions": leaves[1]})
        skin.deform(skeleton.pose(rotations=leaves[0]).world).positions.square().sum().backward()
        found.append([x.grad.cpu() for x in leaves])
    for ours, theirs in zip(*found, strict=True):
        assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


def test_a_kernel_waits_for_the_callers_stream(torch, rng):
    given = quat.random(100_000, seed=rng)
    source = torch.tensor(given, device="cuda")
    quat.to_matrix(source, on_invalid="nan")  # compiling would outlast the delay below
    q = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda._sleep(10**9)
        found = quat.to_matrix(q.copy_(source), on_invalid="nan")
        assert not stream.query(), "the call waited"
        assert_allclose(found.cpu(), quat.to_matrix(given), atol=1e-12)


def test_a_cuda_graph_replays_a_call(torch, rng):
    first, second = quat.random((2, 1000), seed=rng)
    q, graph = torch.tensor(first, device="cuda"), torch.cuda.CUDAGraph()
    quat.to_matrix(q, on_invalid="nan")
    with torch.cuda.graph(graph):
        found = quat.to_matrix(q, on_invalid="nan")
    q.copy_(torch.tensor(second))
    graph.replay()
    assert_allclose(found.cpu(), quat.to_matrix(second), atol=1e-12)


def test_calls_from_other_threads(device, rng):
    def differences(q):
        return float(abs(quat.to_matrix(device.tensor(q)) - device.tensor(quat.to_matrix(q))).max())

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(differences, rng.normal(size=(16, 1000, 4)))) < 1e-12


def test_torch_compile(torch, rng):
    q = rng.normal(size=(2, 50, 4))
    compiled = torch.compile(lambda a, b: 2 * quat.slerp(a, b, 0.3), fullgraph=True)
    found = compiled(*torch.tensor(q, device="cuda"))
    assert_allclose(found.cpu(), 2 * quat.slerp(*q, 0.3), atol=1e-12)


def test_jax(rng, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX was built without CUDA")
    skeleton, mesh = tensor_cases.skeleton(rng, np.float32), tensor_cases.mesh(rng, 50, np.float32)
    turns = rng.normal(size=(3, 7, 4)).astype(np.float32)

    def deform(q):
        return parts(mesh.deform(skeleton.pose(rotations=q)))

    for function in (deform, jax.jit(deform)):
        for ours, theirs in zip(function(jax.numpy.asarray(turns)), deform(turns), strict=True):
            assert ours.device.platform == "gpu"
            assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
