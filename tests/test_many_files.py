import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support import run_python

import versors
from versors.demo import twisting_arm
from versors.jobs import workers
from versors.jobs.batch import run_many
from versors.jobs.planning import Task, plan


def command(*arguments, status=0):
    result = run_python("-m", "versors", *arguments, "--json", check=False)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def counts(summary):
    return [summary[key] for key in ("done", "skipped", "failed")]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".jsonl")
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def takes(shared, tmp_path):
    for k in range(6):
        (folder := tmp_path / "in" / f"day{k % 2}").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(shared / "bvh" / "toolbox_walk01.bvh", folder / f"take{k // 2}.bvh")
    return tmp_path / "in"


def test_a_bad_file_stops_nothing_and_a_rerun_skips(takes):
    (takes / "bad.bvh").write_text("HIERARCHY\nROOT")
    out = takes / "out"
    arguments = "convert", takes, "-o", out, "--to", "glb", "--workers", 2
    summary = command(*arguments, status=1)
    assert counts(summary) == [6, 0, 1]
    assert "bad.bvh: line 2" in summary["files"][0]["report"]["error"]
    assert len(versors.load(out / "day1" / "take2.glb").skeleton) == 24

    (takes / "bad.bvh").unlink()
    (out / "day0" / "take0.glb").write_bytes(b"cut")
    (takes / "day1" / "take0.bvh").touch()
    assert counts(command(*arguments)) == [2, 4, 0]
    assert counts(command(*arguments, "--scale", 0.01)) == [6, 0, 0]


@pytest.mark.parametrize(
    ("name", "suffix"), [("check", ".json"), ("fix", ".glb"), ("skin", ".npz")]
)
def test_commands_on_characters(name, suffix, tmp_path):
    for stem in "ab":
        twisting_arm(120).save(tmp_path / f"{stem}.glb")
    summary = command(name, tmp_path / "a.glb", tmp_path / "b.glb", "-o", tmp_path / "out")
    assert counts(summary) == [2, 0, 0]
    assert sorted(map(str, contents(tmp_path / "out"))) == ["a" + suffix, "b" + suffix]


def test_no_output_replaces_an_input_or_another_output(takes):
    with pytest.raises(versors.FileError, match="would replace the input"):
        plan([takes], (".bvh",), takes)
    with pytest.raises(versors.FileError, match="would replace that of"):
        plan([takes / "day0", takes / "day1"], (".bvh",), takes / "out")


def dies_on_three(source, output):
    if source.name == "3":
        os.kill(os.getpid(), signal.SIGKILL)
    return {"name": source.name}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_file_that_kills_its_process_fails_alone(tmp_path):
    outcomes = run_many(dies_on_three, [Task(tmp_path / str(k)) for k in range(9)], workers=2)
    assert [outcome.status for outcome in outcomes] == ["done"] * 3 + ["failed"] + ["done"] * 5


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_that_loses_a_worker_gives_the_serial_outputs(shared, tmp_path):
    from distributed import LocalCluster

    (takes := tmp_path / "in").mkdir()
    for k in range(40):
        shutil.copyfile(
            shared / "bvh" / ("pymo_walk.bvh", "fair_dab.bvh")[k % 2], takes / f"{k}.bvh"
        )
    command("clean", takes, "-o", tmp_path / "serial", "--smooth", 8, "--workers", 1)
    out = tmp_path / "cluster"
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        run = pool.submit(
            command,
            "clean",
            takes,
            "-o",
            out,
            "--smooth",
            8,
            "--scheduler",
            cluster.scheduler_address,
        )
        while len(list(out.glob("*.bvh"))) < 4 and not run.done():
            time.sleep(0.005)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert len(list(out.glob("*.bvh"))) < 40
        assert counts(run.result()) == [40, 0, 0]
    assert contents(out) == contents(tmp_path / "serial")


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch, tmp_path):
    def pool(count, *_):
        raise RuntimeError(f"{count} workers")

    monkeypatch.setattr(workers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(workers.futures, "ProcessPoolExecutor", pool)
    with pytest.raises(RuntimeError, match="61 workers"):
        run_many(dies_on_three, [Task(tmp_path / str(k)) for k in range(99)], workers=96)


@pytest.mark.filterwarnings("ignore")
def test_a_scheduler_without_versors_is_one_clear_error(tmp_path):
    from distributed import Client

    record, tasks = tmp_path / "scheduler.json", [Task(tmp_path / "a")]
    options = "--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--scheduler-file", record
    options += "--dashboard-address", "127.0.0.1:0"
    program = [sys.executable, "-m", "distributed.cli.dask_scheduler", *options]
    with subprocess.Popen(program, stderr=subprocess.DEVNULL) as scheduler:
        try:
            with Client(scheduler_file=str(record), timeout=120) as client:
                for module, message in (
                    ("None", "cannot import Versors; install"),
                    ("type('old', (), {'__version__': '0.0.1'})", "has Versors 0.0.1"),
                ):
                    client.run_on_scheduler(exec, f"import sys; sys.modules['versors'] = {module}")
                    with pytest.raises(versors.FileError, match=f"scheduler at .* {message}"):
                        run_many(dies_on_three, tasks, scheduler=client.scheduler.address)
        finally:
            scheduler.kill()
