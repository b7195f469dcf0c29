from importlib.util import find_spec

import numpy as np
import pytest
from support import SHARED, need

import versors


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture
def gltf_data():
    need((SHARED / "gltf").is_dir(), "the shared test files are not beside the project")
    return SHARED / "gltf"


@pytest.fixture
def torch():
    need(find_spec("torch"), "needs PyTorch")
    import torch

    return torch


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    versors.set_threads(None)


@pytest.fixture
def shared():
    need((SHARED / "bvh").is_dir(), "the shared test files are not beside the project")
    return SHARED
