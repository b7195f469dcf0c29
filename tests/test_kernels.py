"""Threads, forks, processors and the cache of compiled code."""

import os
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ROOT, random_mesh, rigid_matrices, run_python, stretched_matrices

import versors
from versors.demo import twisting_arm

POSE = """
import logging, versors
logging.basicConfig(level=logging.INFO)
print(versors.Skeleton([-1], rotations=[[0, 0, 0, 1]]).pose().world[0, 0, 0])
"""

AT_EXIT = """
import atexit, numpy, versors.demo
versors.set_threads(2)
arm, times = versors.demo.twisting_arm(), numpy.zeros(99999)
arm.pose(0, times)
atexit.register(lambda: print(arm.pose(0, times).shape))
"""

FORKS = """
import faulthandler, os, signal, threading, time
import numpy as np, versors
from versors.demo import twisting_arm

faulthandler.dump_traceback_later(90, exit=True)
versors.set_threads(3)
arm = twisting_arm()

def work():
    return arm.meshes[0].deform(arm.pose(0, np.linspace(0, 1, 60))).positions.sum(dtype=float)

def fork():
    if child := os.fork():
        return child
    signal.alarm(60)
    os._exit(0 if work() > 0 else 1)

compiling = threading.Thread(target=work)
compiling.start()
time.sleep(0.02)
children = [fork()]
compiling.join()
children.append(fork())
assert [os.waitpid(child, 0)[1] for child in children] == [0, 0]
"""


def test_same_bits_for_any_thread_count(rng):
    skin = versors.Skin(**random_mesh(rng, 40_003, dtype=np.float32))
    poses = [make(rng, 21) for make in (rigid_matrices, stretched_matrices) * 5]
    arm, times = twisting_arm(), rng.random(100_003)
    results = []
    for count in (1, 2, 3, 7):
        versors.set_threads(count)
        deformed = skin.deform(poses)
        results.append([deformed.positions, deformed.normals, arm.pose(0, times).world])
    for result in results[1:]:
        for found, expected in zip(result, results[0], strict=True):
            assert_array_equal(found, expected)


def test_threads_report_the_first_fault():
    versors.set_threads(4)
    times = np.zeros(200_000)
    times[[120_000, 199_999]] = np.nan
    with pytest.raises(versors.InvalidInputError, match=r"time\[120000\]"):
        twisting_arm().pose(0, times)


def test_many_callers_at_once(rng):
    arm, times = twisting_arm(), rng.random((32, 20))

    def work(row):
        return arm.meshes[0].deform(arm.pose(0, row)).positions

    versors.set_threads(3)
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(work, times)), list(map(work, times)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_forks_while_compiling_and_after_threads_ran(tmp_path):
    run_python("-c", FORKS, VERSORS_CACHE_DIR=tmp_path)


def test_threads_still_work_as_the_interpreter_exits():
    assert run_python("-c", AT_EXIT).stdout == "(99999,)\n"


def test_thread_settings(monkeypatch):
    monkeypatch.setenv("VERSORS_THREADS", "5")
    assert versors.get_threads() == 5
    monkeypatch.setenv("VERSORS_THREADS", "many")
    with pytest.raises(versors.InvalidInputError, match=r"VERSORS_THREADS.*'many'"):
        versors.get_threads()
    versors.set_threads(2)
    assert versors.get_threads() == 2
    with pytest.raises(versors.InvalidInputError, match="got 0"):
        versors.set_threads(0)


def test_the_cache_is_used_mended_and_never_stale(tmp_path):
    shutil.copytree(ROOT / "src" / "versors", tmp_path / "versors")
    cache = tmp_path / "cache"

    def run():
        result = run_python("-B", "-c", POSE, cwd=tmp_path, VERSORS_CACHE_DIR=cache)
        return float(result.stdout), "Compiling" in result.stderr

    assert run() == (-1, True)
    assert run() == (-1, False)
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert run() == (-1, True)
    formula = tmp_path / "versors" / "formulas" / "conversions.py"
    formula.write_text(formula.read_text().replace("1.0 - y * y2", "5.0 - y * y2"))
    assert run() == (3, True)


def test_no_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    assert run_python("-c", POSE, VERSORS_CACHE_DIR=tmp_path / "file" / "cache").stdout == "-1.0\n"


@pytest.mark.parametrize("features", ["", "+avx,+avx2,+fma"], ids=["128 bits", "256 bits"])
def test_narrower_registers(features):
    if features and platform.machine() not in ("x86_64", "AMD64"):
        pytest.skip("AVX needs an x86 processor")
    chosen = "literal_rules or mix or local_to_world or match_scipy or write_nothing"
    run_python(
        *("-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not heavy", "-k", chosen),
        cwd=ROOT,
        NUMBA_CPU_NAME="generic",
        NUMBA_CPU_FEATURES=features,
    )
