"""A run that is told to end, or is killed, leaves no worker and no temporary file for good."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from versors.demo import twisting_arm

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="signals are for Unix")

# The real command, whose writer stalls half way. Workers import this too, where they are spawned.
STALLING = """
import os, time
from versors.cli import main
from versors.formats import obj

def stall(*_):
    yield b"half"
    os.write(1, b"stalled\\n")
    time.sleep(200)

obj._blocks = stall
if __name__ == "__main__":
    main()
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def run(*arguments, writers=1):
        command = [sys.executable, "stalling.py", "skin", *arguments, "-o", "out", "--to", "obj"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "bufsize": 0}
        process = subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes)
        started.append(process)
        while writers:
            line = process.stdout.readline()
            assert line
            writers -= line == b"stalled\n"
        return process

    (tmp_path / "stalling.py").write_text(STALLING)
    for name in "abc":
        twisting_arm(rings=3, sides=4).save(tmp_path / f"{name}.glb")
    yield run
    for process in started:
        with process, suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def ends_silently(process):
    """Its output ends only once every worker has gone too."""
    process.wait(60)
    return select.select([process.stdout], [], [], 60)[0] and process.stdout.read(1) == b""


@pytest.mark.parametrize(
    ("name", "workers"), [("SIGTERM", 1), ("SIGTERM", 2), ("SIGINT", 2), ("SIGKILL", 2)]
)
def test_workers_and_temporary_files_go_with_the_command(start, tmp_path, name, workers):
    process = start("a.glb", "b.glb", "c.glb", "--workers", str(workers), writers=workers)
    assert len(list((tmp_path / "out").iterdir())) == workers
    process.send_signal(number := getattr(signal, name))
    assert ends_silently(process)
    assert process.returncode == (-number if name == "SIGKILL" else 128 + number)
    assert not list((tmp_path / "out").iterdir())


def test_a_later_write_removes_temporary_files_of_dead_processes_only(start, tmp_path):
    process, arm, out = start("a.glb", "--fps", "2"), twisting_arm(rings=3), tmp_path / "out"
    temporary = set(out.iterdir())
    assert {path.is_dir() for path in temporary} == {True, False}
    arm.save(out / "other.glb")
    assert set(out.iterdir()) == {*temporary, out / "other.glb"}
    process.kill()
    process.wait()
    time.sleep(0.01)  # a folder is not listed for every write
    arm.save(out / "other.glb")
    assert set(out.iterdir()) == {out / "other.glb"}
