"""Each option takes effect, or is an error."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import z

import versors
from versors import InvalidInputError
from versors.demo import twisting_arm


@pytest.fixture
def files(cli):
    arm, times = twisting_arm(rings=3, sides=4), np.arange(11) / 10
    Path("in").mkdir()
    arm.save("in/arm.glb")
    arm.save("in/bones.bvh")
    arm.replace(clips=[]).save("still.glb")
    versors.write_table(versors.Recording(times, z(20 * times)), "in/turns.csv")
    Path("map.json").write_text('{"forearm": "forearm"}')


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"{command} in/bones.bvh -o o.bvh {option}"
            for command in ("convert", "clean")
            for option in (
                *("--rate 5", "--layout tum", "--order xyzw", "--euler rotvec"),
                *("--angle-unit deg", "--time-unit ms", "--column qw=w"),
            )
        ),
        "clean in/bones.bvh -o o.bvh --max-gap 1",
        "clean in/turns.csv -o o.csv --offsets add",
        "clean still.glb -o o.glb --smooth 5",
        "convert still.glb -o o.bvh --fps 5",
        "convert in/arm.glb -o o.glb --encoding gbk",
        "convert in/arm.glb -o o.bvh --offsets add",
        "convert in/arm.glb -o o.bvh --node forearm",
        "convert in/arm.glb -o o.bvh --space local",
        "convert in/arm.glb -o o.bvh --form matrix",
        "convert in/arm.glb -o o.bvh --output-layout tum",
        "convert in/arm.glb -o o.bvh --joints map.json",
        "convert in/bones.bvh -o o.glb --onto in/arm.glb --scale 2",
        "convert in/turns.csv -o o.csv --clip 0",
        "convert in/turns.csv -o o.csv --space local",
        "convert in/arm.glb in/bones.bvh -o out --rate 5",
        "convert in -o out --to glb --form matrix",
        "info in/arm.glb --encoding gbk",
        "view in/arm.glb --encoding gbk",
    ],
)
def test_an_option_without_effect_is_an_error(cli, files, line):
    before = set(Path().rglob("*"))
    printed = cli(*line.split(), status=1)
    assert f"({line.split()[-2]}) has no effect" in printed
    assert printed.count("\n") == 1
    assert set(Path().rglob("*")) == before


def test_more_options_without_effect(cli, files):
    assert "every frame" in cli("clean", "in/arm.glb", "-o", "o.csv", "--reduce", 1, status=1)
    assert "no effect" in cli("convert", "in/turns.csv", "-o", "o.csv", "--scale", 2, status=1)
    assert "from 1 to" in cli("check", "in/arm.glb", "--workers", 0, status=1)
    with pytest.raises(InvalidInputError, match="not both"):
        versors.jobs.run_many(dict, [], workers=2, scheduler="unused")
    with pytest.raises(InvalidInputError, match="no option 'fsp'"):
        versors.convert("in/arm.glb", "o.glb", fsp=30)
    with pytest.raises(InvalidInputError, match="no effect"):
        versors.load("in/turns.csv", offsets="add")
    with pytest.raises(InvalidInputError, match="no effect"):
        versors.estimate_attitude("in/turns.csv", "o.csv", order="xyzw")


def test_in_a_mixed_folder_an_option_goes_to_the_files_that_it_suits(cli, files):
    Path("in/turns.csv").write_text("qw,qx,qy,qz\n" + "1,0,0,0\n" * 3)
    options = "--rate", 4, "--max-gap", 1, "--offsets", "add", "--encoding", "gbk"
    printed = cli("clean", "in", "-o", "out", *options, "--workers", 1)
    assert "3 done" in printed
    assert_allclose(versors.read_table("out/turns.csv").seconds, [0, 0.25, 0.5])


@pytest.mark.parametrize("source", ["in/arm.glb", "in/bones.bvh"])
def test_fps_sets_the_keys_of_a_gltf_file(cli, files, source):
    cli("convert", source, "-o", "o.glb", "--fps", 50)
    written = versors.load("o.glb")
    node = written.skeleton.index("forearm")
    (turns,) = (c for c in written.clips[0].channels if (c.node, c.path) == (node, "rotation"))
    assert_allclose(turns.times, np.arange(51) / 50, atol=1e-6)
    assert_allclose(np.abs(turns.values[:, 1]), np.sin(np.pi / 2 * turns.times), atol=1e-4)


def test_fps_keeps_the_length_of_a_clip_and_its_last_pose(cli, gltf_data):
    cli("convert", gltf_data / "Fox.glb", "-o", "o.glb", "--fps", 12)
    fox, written = versors.load(gltf_data / "Fox.glb"), versors.load("o.glb")
    for old, new in zip(fox.clips, written.clips, strict=True):
        times = new.channels[0].times
        assert new.end == old.end
        assert_allclose(times[:-1], np.arange(len(times) - 1) / 12, atol=1e-6)
        assert_allclose(written.pose(new, times).world, fox.pose(old, times).world, atol=1e-3)


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "Предплечье"), ("gbk", "前臂")])
def test_names_in_a_named_encoding(cli, files, encoding, name):
    Path("a.bvh").write_bytes(
        Path("in/bones.bvh").read_text().replace("forearm", name).encode(encoding)
    )
    Path("a.csv").write_bytes(
        f"t,{name}.qw,{name}.qx,{name}.qy,{name}.qz\n0,1,0,0,0\n".encode(encoding)
    )
    readings = f"t,gx,gy,gz,ax,ay,az,{name}\n0,0,0,0,0,0,9.8,1\n0.01,0,0,0,0,0,9.8,2\n"
    Path("imu.csv").write_bytes(readings.encode(encoding))
    given = "--encoding", encoding
    for source in ("a.bvh", "a.csv"):
        assert name in versors.load(source, encoding=encoding).names
        for command in ("convert", "clean"):
            cli(command, source, "-o", "o.glb", *given)
            assert name in versors.load("o.glb").names
    cli("convert", "in/arm.glb", "--onto", "a.bvh", "-o", "o.glb", "--joints", joints(name), *given)
    assert name in versors.load("o.glb").names
    cli("imu", "imu.csv", "-o", "o.csv", *given)
    assert name in versors.read_table("o.csv").extras
    assert json.loads(cli("info", "a.bvh", "--json", *given))["nodes"] > 1
    cli("view", "in/arm.glb", "a.bvh", *given)


def joints(name):
    Path("map.json").write_text(json.dumps({"upper_arm": "upper_arm", name: "forearm"}))
    return "map.json"


def test_running_out_of_memory_is_one_line(cli, files, monkeypatch):
    monkeypatch.setattr(versors, "convert", lambda *_, **__: np.empty(2**58, np.uint8))
    for output in ("o.glb", "in"):
        printed = cli("convert", "model.glb", "-o", output, status=1)
        assert "there is not enough memory" in printed
        assert printed.count("\n") == 1
