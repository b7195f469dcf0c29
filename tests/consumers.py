"""Running Blender and gltfpack, and comparing their vertices with ours."""

import os
import shutil
import subprocess
from pathlib import Path

from scipy.spatial import KDTree
from support import ROOT, need

BLENDER = ROOT / "tests" / "blender"
GLTFPACK = ROOT / "tests" / "node" / "node_modules" / "gltfpack" / "cli.js"


def run_blender(script, *arguments):
    """`bpy` pins its own NumPy, so it has an environment to itself."""
    python = Path(os.environ.get("BLENDER_PYTHON", BLENDER / ".venv" / "bin" / "python"))
    need(python.exists(), "needs Blender: run .ci/install-blender, or set BLENDER_PYTHON")
    _run(python, "-I", BLENDER / script, *arguments)


def run_gltfpack(source, output, *options):
    need(shutil.which("node") and GLTFPACK.exists(), "needs `npm install --prefix tests/node`")
    _run("node", GLTFPACK, "-i", source, "-o", output, *options)


def _run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr


def farthest(frames, others):
    """The largest Hausdorff distance between two lists of point sets, whose orders may differ."""
    return max(
        max(KDTree(a).query(b)[0].max(), KDTree(b).query(a)[0].max())
        for a, b in zip(frames, others, strict=True)
    )
