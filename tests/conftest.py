import signal
import sys
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from models import Model
from support import HEAVY_LIBRARIES, SHARED, need, uses_heavy_library

import versors
from versors.cli import main


def pytest_configure():
    # A run that a shell starts in the background ignores Ctrl-C, which some tests wait for.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@cache
def _is_heavy_file(path):
    return uses_heavy_library(path.read_text("utf-8"))


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """A test is heavy if it takes such a library as a fixture, or if its file loads one itself."""
    for item in items:
        if set(item.fixturenames) & set(HEAVY_LIBRARIES) or _is_heavy_file(item.path):
            item.add_marker(pytest.mark.heavy)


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


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, in a folder that holds model.glb."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["versors", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed.err if status else printed.out

    monkeypatch.chdir(tmp_path)
    Model().write(tmp_path / "model.glb")
    return run
