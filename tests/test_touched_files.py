"""A job overwrites nothing that it or another job reads, and a rerun sees each file change."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from models import PNG, Model
from support import ROOT, z
from test_cli import read_obj

import versors
from versors import FileError, FileWarning, jobs
from versors.demo import twisting_arm
from versors.formats import access_log


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def counts(printed):
    return [json.loads(printed)[key] for key in ("done", "skipped", "failed")]


def write_poses(path, rate=20, **options):
    times = np.arange(21) / rate
    poses = versors.Recording(times, z(10 * times), times[:, None] * [1, 2, 3])
    Path(path).parent.mkdir(exist_ok=True)
    versors.write_table(poses, path, **options)


def write_model(path, buffer="a.bin", image="a.png"):
    model, path = Model(), Path(path)
    path.parent.mkdir(exist_ok=True)
    model.json["images"] = [{"uri": image}]
    (path.parent / image).write_bytes(PNG)
    (path.parent / buffer).write_bytes(model.data)
    return model.write(path, buffer)


def touch(path):
    status = Path(path).stat()
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns + 10**10))


def test_a_plot_leaves_a_texture_of_its_name(cli):
    write_model("a.gltf")
    before = contents(".")
    with pytest.raises(FileError, match=r"a\.png: the job reads this file too"):
        versors.clean("a.gltf", "a.glb", plot="a.png")
    assert contents(".") == before
    assert "Drew a.glb.png" in cli("clean", "a.gltf", "-o", "a.glb", "--plot")
    assert Path("a.png").read_bytes() == PNG
    for _ in range(2):  # its own picture it does replace
        assert "Drew b.png" in cli("clean", "a.gltf", "-o", "b.glb", "--plot")
    assert "Drew b.bvh.png" in cli("clean", "a.gltf", "-o", "b.bvh", "--plot")


def test_inputs_with_one_stem_get_a_plot_each(cli):
    for name in ("a.csv", "a.tum", "ab.csv"):
        write_poses(f"in/{name}")
    arguments = "clean", "in", "-o", "out", "--plot", "--json", "--workers", 1
    assert counts(cli(*arguments)) == [3, 0, 0]
    assert {path.name for path in Path("out").glob("*.png")} == {"a.csv.png", "a.tum.png", "ab.png"}
    Path("out/a.tum.png").unlink()
    assert counts(cli(*arguments)) == [1, 2, 0]


@pytest.mark.parametrize(
    ("command", "buffer"),
    [
        *((name, "b.glb") for name in ("clean", "convert", "fix", "skin")),
        ("check", "b.json"),
        ("view", "b.html"),
    ],
)
def test_no_command_replaces_a_buffer(cli, command, buffer):
    write_model("a.gltf", buffer)
    before = contents(".")
    assert "the job reads this file too" in cli(command, "a.gltf", "-o", buffer, status=1)
    assert contents(".") == before


@pytest.mark.parametrize("options", [{}, {"fps": 10}, {"rate": 5}])
def test_kitti_keeps_its_times(cli, options):
    write_poses("00.txt", layout="kitti")
    write_poses("other.csv")
    before = contents(".")
    with pytest.raises(FileError, match=r"00\.times\.txt: it holds the times of 00\.txt"):
        versors.clean("00.txt", "00.kitti", **options)
    with pytest.raises(FileError, match=r"holds the times of 00\.txt"):
        versors.convert("other.csv", "00.kitti")
    assert contents(".") == before
    Path("00.kitti").write_text("old")
    with pytest.raises(FileError, match=r"00\.times\.txt: the job reads this file too"):
        versors.convert("00.txt", "00.kitti", **options)
    assert Path("00.kitti").read_text() == "old"
    for _ in range(2):
        versors.convert("other.csv", "other.kitti")


def test_two_tasks_do_not_share_a_times_file(cli):
    write_poses("one/a.kitti")
    write_poses("two/a.txt", rate=50, layout="kitti")
    arguments = "convert", "one", "two", "-o", "out", "--workers", 1
    assert "a.times.txt" in cli(*arguments, "--output-layout", "kitti", status=1)
    assert not Path("out").exists()
    assert "a.times.txt: it would replace that of one" in cli(*arguments, status=1)
    assert Path("out/a.times.txt").read_bytes() == Path("one/a.times.txt").read_bytes()
    assert not Path("out/a.txt").exists()


def copy_file(source, output):
    shutil.copyfile(source, output)
    return {}


def test_no_task_replaces_what_another_links_to(cli):
    write_model("in/a.gltf", "model.glb")
    before = contents(".")
    printed = cli("convert", "model.glb", "in/a.gltf", "-o", "in", "--to", "glb", status=1)
    assert "would replace a file that in/a.gltf needs" in printed
    tasks = [jobs.Task(Path("model.glb"), Path("in/model.glb")), jobs.Task(Path("in/a.gltf"))]
    with pytest.raises(FileError, match="needs"):
        jobs.run_many(copy_file, tasks, workers=1)
    assert contents(".") == before


@pytest.mark.parametrize(
    "changed", ["in/a.bin", "in/a.png", "in/k.times.txt", "out/k.times.txt", "in/base.usda"]
)
def test_a_rerun_sees_every_file(cli, changed):
    write_model("in/a.gltf")
    write_poses("in/k.kitti")
    sources = ["in/a.gltf", "in/k.kitti"]
    if changed.endswith("usda"):
        pytest.importorskip("pxr")
        twisting_arm(rings=3, sides=4).save("in/base.usda")
        Path("in/top.usda").write_text("#usda 1.0\n(\nsubLayers = [@./base.usda@]\n)\n")
        sources[1] = "in/top.usda"
    arguments = "convert", *sources, "-o", "out", "--json", "--workers", 1
    assert counts(cli(*arguments)) == [2, 0, 0]
    assert counts(cli(*arguments)) == [0, 2, 0]
    touch(changed)
    assert counts(cli(*arguments)) == [1, 1, 0]
    assert counts(cli(*arguments)) == [0, 2, 0]


def test_a_rerun_sees_a_file_appear(cli):
    write_poses("in/k.kitti")
    Path("in/k.times.txt").rename("times")
    arguments = "convert", "in", "-o", "out", "--to", "csv", "--json"
    assert [counts(cli(*arguments)) for _ in range(2)] == [[1, 0, 0], [0, 1, 0]]
    Path("times").rename("in/k.times.txt")
    assert counts(cli(*arguments)) == [1, 0, 0]
    assert versors.read_table("out/k.csv").seconds[-1] == 1


def test_a_rerun_sees_each_frame(cli):
    shutil.copyfile("model.glb", "model_0001.glb")
    sources = "model.glb", "model_0001.glb"
    arguments = "skin", *sources, "-o", "out", "--to", "obj", "--fps", 2, "--json", "--workers", 1
    assert [counts(cli(*arguments)) for _ in range(2)] == [[2, 0, 0], [0, 2, 0]]
    Path("out/model_0002.obj").unlink()
    assert counts(cli(*arguments)) == [1, 1, 0]


def stored_task(folder):
    """The files of which the stored journals tell. They were in /project."""
    for seconds, name in enumerate(("k.kitti", "k.times.txt", "k.csv"), 1_700_000_000):
        (folder / name).write_text(name)
        os.utime(folder / name, (seconds, seconds))
    return jobs.Task(folder / "k.kitti", folder / "k.csv")


@pytest.mark.parametrize("version", [1, 2])
def test_stored_journals_open(version, tmp_path, monkeypatch):
    def moved_state(path):
        return access_log.state(tmp_path / path.name).replace(f"{tmp_path}{os.sep}", "/project/")

    def run():
        journal = jobs.Journal(tmp_path, "settings")
        return jobs.run_many(copy_file, [task], journal=journal)[0][1:]

    monkeypatch.setattr("versors.jobs.journal.state", moved_state)
    task, stored = stored_task(tmp_path), ROOT / f"tests/data/journal-version-{version}.jsonl"
    shutil.copyfile(stored, tmp_path / ".versors-finished.jsonl")
    assert run() == ("skipped", {"samples": 21, "warnings": ["é"]})
    touch(tmp_path / "k.times.txt")
    assert run() == ("done", {})


def frames(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_shorter_sequence_removes_only_its_own_old_frames(tmp_path):
    arm = twisting_arm(rings=3, sides=4)
    versors.bake(arm, tmp_path / "a.obj", 0, fps=6)
    versors.bake(arm, tmp_path / "a.obj", 0, fps=5)
    assert frames(tmp_path) == [f"a_000{k}.obj" for k in range(6)]
    edited = tmp_path / "a_0003.obj"
    edited.write_bytes(edited.read_bytes().replace(b"o arm", b"o leg"))
    (tmp_path / "a_0004.obj").rename(tmp_path / "a_0040.obj")
    versors.bake(arm, tmp_path / "a_2024.obj", 0, time=1)
    with pytest.warns(FileWarning, match="a_0003.obj.*a_0040.obj.*a_2024.obj"):
        versors.bake(arm, tmp_path / "a.obj", 0, fps=1)
    assert frames(tmp_path) == [f"a_{k:04}.obj" for k in (0, 1, 3, 40, 2024)]
    np.testing.assert_array_equal(*(read_obj(tmp_path / f"a_{k:04}.obj")[0] for k in (1, 2024)))


def test_an_interrupt_keeps_the_old_sequence(tmp_path):
    def interrupt(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    arm = twisting_arm(rings=3, sides=4)
    versors.bake(arm, tmp_path / "a.obj", 0, fps=3)
    names, before = frames(tmp_path), contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        versors.bake(arm, tmp_path / "a.obj", 0, fps=9, progress=interrupt)
    assert (frames(tmp_path), contents(tmp_path)) == (names, before)
