"""The extras, and the split of the tests into a light and a heavy half."""

import re
import shutil
import tomllib

import pytest
from support import ROOT, run_python

from versors import MissingExtraError, extras

# Put together in pieces, or this file would itself count as heavy.
SAMPLES = {
    "by_fixture": "def test_heavy(torch): pass\ndef test_light(rng): pass",
    "by_inner_fixture": "@pytest.fixture\ndef model(torch): pass\ndef test_heavy(model): pass",
    "by_mark": "@pytest.mark.heavy\ndef test_heavy(): pass\ndef test_light(): pass",
    "by_import": "def test_heavy():\n    import " + "jax.numpy",
    "by_from": "def test_heavy():\n    from " + "torch.func import grad",
    "by_numba": "def test_heavy():\n    from numba import " + "cuda",
    "by_look_up": "def test_heavy():\n    find_spec(" + "'numba_cuda')",
    "by_script": "def test_heavy():\n    run('import " + "cupy')",
    "by_name_only": "def test_light():\n    import jaxtyping  # apart from torch",
}


def test_a_new_test_lands_in_the_right_half(tmp_path):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    (tmp_path / "pytest.ini").write_text(f"[pytest]\npythonpath = '{ROOT / 'tests'}'\n")
    for name, source in SAMPLES.items():
        (tmp_path / f"test_{name}.py").write_text(f"import pytest\n{source}\n")
    listed = run_python("-m", "pytest", "--collect-only", "-q", "-m", "heavy", cwd=tmp_path).stdout
    assert set(re.findall(r"^test_(\w+)\.py::(\w+)$", listed, re.MULTILINE)) == {
        (name, "test_heavy") for name, source in SAMPLES.items() if "test_heavy" in source
    }


def test_messages_name_the_package_that_each_extra_installs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for extra, package in extras._PACKAGES.items():
        assert project["optional-dependencies"][extra][0].startswith(f"{package}>=")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "Install it with `pip install matplotlib`"),
        ("raise ImportError('libGL.so.1: no such file')", "cannot be imported: libGL.so.1"),
        ("import its_dependency", "cannot be imported: No module named 'its_dependency'"),
    ],
)
def test_an_absent_extra_is_told_from_a_broken_one(source, message, tmp_path, monkeypatch):
    if source:
        (tmp_path / "plotter.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MissingExtraError, match=message):
        extras.require("plotter.figure", "plot", "a plot")
