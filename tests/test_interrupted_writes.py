"""A write that fails half way leaves the old files whole, and no temporary file."""

import importlib.util
import itertools
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from models import PNG, Model
from support import need

import versors
from versors import FileError, motion

resource = pytest.importorskip("resource", reason="limits on a file's size are for Unix")
pytestmark = pytest.mark.filterwarnings("ignore::versors.FileWarning")

WRITERS = {
    "save": lambda character, path: character.save(path),
    "bake": lambda character, path: versors.bake(character, path, 0),
    "view": lambda character, path: versors.view(character).save(path),
    "table": lambda character, path: versors.write_table(
        motion.record(character, 0, nodes=["knee"]), path
    ),
}
CASES = [
    *(("save", s) for s in ("glb", "gltf", "bvh", "usda", "usdc", "usdz")),
    *(("table", s) for s in ("csv", "tum", "kitti")),
    *(("bake", s) for s in ("npz", "obj", "glb", "usdc")),
    ("view", "html"),
]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(params=CASES, ids="-".join)
def written(request, tmp_path):
    """A way to write over some old files, those files, and the size of the largest new one."""
    writer, suffix = request.param
    need(not suffix.startswith("usd") or importlib.util.find_spec("pxr"), "needs usd-core")
    model = Model()
    model.json["images"] = [{"uri": "side.png"}]
    (tmp_path / "side.png").write_bytes(PNG)
    (tmp_path / "side.bin").write_bytes(model.data)
    character = versors.load(model.write(tmp_path / "in.gltf", "side.bin"))

    def write():
        WRITERS[writer](character, tmp_path / f"out.{suffix}")

    write()
    largest = max(path.stat().st_size for path in tmp_path.glob("out.*"))
    for path in tmp_path.glob("out.*"):
        path.write_bytes(b"old")
    return write, contents(tmp_path), largest


@contextmanager
def files_up_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))  # Python ignores the signal
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk(written, tmp_path):
    write, old, largest = written
    for room in np.linspace(0, largest - 1, 6).astype(int).tolist():
        with pytest.raises(FileError, match="out"), files_up_to(room):
            write()
        assert contents(tmp_path) == old


def test_an_interrupt(written, tmp_path):
    """At each write to a file in turn, and last at the renaming."""
    write, old, _ = written

    def interrupt(frame, event, function):
        nonlocal left
        name = getattr(function, "__qualname__", "") if event == "c_call" else ""
        renames = name == "replace"
        if renames or name.startswith("BufferedWriter.write"):
            left = -1 if renames else left - 1
            if left <= 0:
                raise KeyboardInterrupt

    for count in itertools.count(1):
        left = count
        sys.setprofile(interrupt)
        try:
            with pytest.raises(KeyboardInterrupt):
                write()
        finally:
            sys.setprofile(None)
        assert contents(tmp_path) == old
        if left < 0:
            break
    assert count > 1
