"""Finding what tests need from outside, and making their inputs."""

import json
import os
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"
HEAVY_LIBRARIES = ("torch", "jax", "cupy", "numba_cuda")


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def uses_heavy_library(source):
    """Whether Python source imports or looks up one of them, also in a script that it holds."""
    loads = r"""\b(import |from (?=[\w.]+ import )|(find_spec|importorskip|import_module)\(["'])"""
    names = "|".join(HEAVY_LIBRARIES)
    return bool(re.search(rf"{loads}({names}|numba\.cuda)\b|from numba import cuda", source))


def gltf_files():
    """One parameter for each public file, or one that makes the test report their absence."""
    found = sorted((SHARED / "gltf").rglob("*.expected.json"))
    models = [path.with_name(json.loads(path.read_text())["file"].split("/")[-1]) for path in found]
    return [str(path.relative_to(SHARED / "gltf")) for path in models] or ["absent"]


def run_node(script, *arguments):
    folder = ROOT / "tests" / "node"
    installed = shutil.which("node") and (folder / "node_modules" / "three").is_dir()
    need(installed, "needs Node and `npm install --prefix tests/node`")
    return json.loads(subprocess.check_output(["node", folder / script, *map(str, arguments)]))


def validator_errors(*paths):
    return [set(codes) for codes in run_node("validate.js", *paths)]


def run_python(*arguments, cwd=None, check=True, **environment):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )
    assert not check or result.returncode == 0, result.stderr or result.stdout
    return result


def peak_memory(call):
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def z(degrees):
    """The quaternion of a turn about z."""
    half = np.radians(degrees) / 2
    return np.stack([np.cos(half), 0 * half, 0 * half, np.sin(half)], axis=-1)


def affine(linear=None, translation=(0, 0, 0)):
    linear = np.eye(3) if linear is None else np.asarray(linear)
    matrix = np.zeros((*linear.shape[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, translation, 1
    return matrix


def z_matrix(degrees):
    return affine(Rotation.from_euler("z", degrees, degrees=True).as_matrix())


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def rigid_matrices(rng, count):
    return affine(Rotation.random(count, rng=rng).as_matrix(), rng.normal(size=(count, 3)))


def stretched_matrices(rng, count):
    """Scaled along random axes, which shears, and a third of them mirrored."""
    scales = rng.uniform(0.4, 2.5, (count, 1, 3)) * rng.choice([1, 1, -1], (count, 1, 1))
    return rigid_matrices(rng, count) @ affine(np.eye(3) * scales) @ rigid_matrices(rng, count)


def random_mesh(rng, vertices=203, joints=21, influences=4, dtype=np.float64):
    """The arguments of a `Skin`: half of the vertices on scattered joints, half on a few."""
    order = rng.random((vertices, joints))
    order[vertices // 2 :, influences + 1 :] += 1
    normals = unit(rng.normal(size=(vertices, 3)))
    along = unit(np.cross(normals, rng.normal(size=(vertices, 3))))
    positions = rng.normal(size=(vertices, 3))
    return {
        "positions": positions.astype(dtype),
        "centres": (positions - 0.7 * normals).astype(dtype),
        "joints": np.argsort(order)[:, :influences],
        "weights": rng.dirichlet(np.ones(influences), vertices).astype(dtype),
        "normals": normals.astype(dtype),
        "tangents": np.column_stack([along, rng.choice([-1, 1], vertices)]).astype(dtype),
    }


def scipy_rotation(q):
    return (
        q if isinstance(q, Rotation) else Rotation.from_quat(np.array(q, float), scalar_first=True)
    )


def assert_same_rotation(found, expected, radians=2e-15):
    found, expected = scipy_rotation(found), scipy_rotation(expected)
    assert found.as_quat().shape == expected.as_quat().shape
    assert np.max((found.inv() * expected).magnitude()) <= radians
