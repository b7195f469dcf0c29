"""`versors skin` from start to exit, beside a bare Numba import and cached call."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import DATA, HUMANOIDS, race, row

BARE = "import numba\n@numba.njit(cache=True)\ndef add(a, b): return a + b\nadd(1.0, 2.0)\n"


def python(folder, *arguments, cold=False):
    cache = tempfile.mkdtemp(dir=folder) if cold else folder
    environment = os.environ | {"VERSORS_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )


def rows():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bare.py").write_text(BARE)

        def skin(path, cold=False):
            return partial(python, folder, "-m", "versors", "skin", path, "-o", "a.npz", cold=cold)

        fox = DATA / "gltf/Fox.glb"
        calls = skin(fox), skin(fox, cold=True), *map(skin, HUMANOIDS.values())
        bare, warm, first, *others = race(partial(python, folder, "bare.py"), *calls, rounds=5)
        yield row("`versors skin` of Fox", warm, "bare Numba", bare, 1 / 1.5)
        yield row("The same, the very first time", first, "bare Numba", bare, 1 / 20)
        for label, seconds in zip(HUMANOIDS, others, strict=True):
            yield row(f"`versors skin` of {label}", seconds, "bare Numba", bare)
