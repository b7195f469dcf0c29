import json

import numpy as np
import pytest
from models import PNG, Model, parse, view_bytes
from numpy.testing import assert_allclose, assert_array_equal
from support import peak_memory, run_python, validator_errors

import versors
from versors.demo import twisting_arm, volume


def read_obj(path):
    lines = [line.split() for line in path.read_text("utf-8").splitlines()]
    positions = np.array([line[1:] for line in lines if line[0] == "v"], np.float32)
    faces = [
        [int(corner.split("/")[0]) - 1 for corner in line[1:]] for line in lines if line[0] == "f"
    ]
    return positions, np.array(faces)


def all_positions(character, pose, method="dqs", **options):
    return np.concatenate(
        [mesh.deform(pose, method, **options).positions for mesh in character.meshes], axis=-2
    )


def test_demo(cli, tmp_path):
    report = json.loads(cli("demo", "--json"))
    # The ramp is half the arm, and LBS keeps a third of it: the mean of (1 - 2 w) squared.
    assert report["lbs"]["volume_kept"] == pytest.approx(2 / 3, abs=0.003)
    assert report["dqs"]["volume_kept"] == pytest.approx(1, abs=0.003)
    assert report["fixed"]["volume_kept"] > 0.95
    assert len(versors.load(report["fixed_file"]).helpers) == 4
    assert "candy wrapper" in report["findings"][0]
    assert (tmp_path / report["page"]).read_text("utf-8").startswith("<!doctype html>")
    assert "66.7%" in cli("demo")
    assert versors.load("versors-demo.glb").clips[0].name == "Twist"
    assert validator_errors(tmp_path / "versors-demo.glb") == [set()]


def test_info(cli):
    summary = json.loads(cli("info", "model.glb", "--json"))
    assert (summary["nodes"], summary["joints"], summary["vertices"]) == (3, 2, 4)
    assert summary["meshes"][0]["influences"] == 2
    assert "Bend" in cli("info", "model.glb")


def test_check_is_a_gate_that_fix_opens(cli, tmp_path):
    twisting_arm(150, rings=33, sides=12).save("arm.glb")
    assert "candy wrapper" in cli("check", "arm.glb")
    assert json.loads(cli("check", "arm.glb", "--json"))["joints"][0]["name"] == "forearm"
    cli("check", "arm.glb", "--fail-above", "1%", status=3)
    assert "keys for the helpers" in cli("fix", "arm.glb", "-o", "fixed.glb", "--max-bones", 3)
    assert "3 helper bones" in cli("check", "fixed.glb", "--fail-above", 0.01, "--all")
    report = json.loads(cli("fix", "fixed.glb", "-o", "again.gltf", "--json", "--max-bones", 2))
    assert len(report["helpers"]) == 2
    assert report["after"]["worst"] < 0.2 * report["before"]["worst"]
    cli("skin", "fixed.glb", "-o", "still.glb")
    assert b"VERSORS" not in (tmp_path / "still.glb").read_bytes()
    assert "this is the input" in cli("fix", "arm.glb", "-o", "arm.glb", status=1)
    assert "such as 0.005" in cli("check", "arm.glb", "--tolerance", "1mm", status=1)


def test_a_file_that_needs_nothing_is_left_as_it_is(cli, tmp_path):
    assert "needs nothing" in cli("fix", "model.glb", "-o", "same.glb", "--tolerance", "50%")
    assert (tmp_path / "same.glb").read_bytes() == (tmp_path / "model.glb").read_bytes()


def test_names_stay_text(cli, tmp_path):
    model = Model()
    model.json["animations"][0]["name"] = model.nodes[2]["name"] = "[red]\x1b[2J\nv 9 9 9\\"
    model.write(tmp_path / "odd.glb")
    for printed in (
        cli("check", "odd.glb"),
        cli("info", "odd.glb"),
        cli("skin", "odd.glb", "-o", "odd.obj"),
    ):
        assert r"[red]\x1b[2J\nv 9" in printed
    assert len(read_obj(tmp_path / "odd.obj")[0]) == 4


@pytest.mark.parametrize("method", ["dqs", "lbs"])
def test_skin_a_humanoid_to_every_format(cli, gltf_data, tmp_path, method):
    source = gltf_data / "mannequiny.glb"
    character = versors.load(source)
    common = "skin", source, "--clip", "run_root.001", "--method", method, "-o"
    cli(*common, "run.npz", "--fps", 24)
    with np.load("run.npz") as archive:
        clip = character.clip(5)
        assert_allclose(archive["times"], np.linspace(clip.start, clip.end, 15), atol=1e-6)
        pose = character.pose(5, archive["times"])
        alone = all_positions(character, pose, method, normals=False, tangents=False)
        assert_array_equal(archive["positions"], alone)
        assert_array_equal(
            archive["normals"][:, :9310], character.meshes[0].deform(pose, method).normals
        )
        assert archive["mesh_offsets"].tolist() == [0, 9310, 9374, 12597]
        assert archive["format_version"] == 1
        triangles = archive["triangles"]

    expected = all_positions(character, character.pose(5, 0.3), method)
    cli(*common, "run.obj", "--time", 0.3)
    positions, faces = read_obj(tmp_path / "run.obj")
    assert_array_equal(positions, expected)
    assert_array_equal(faces, triangles)
    cli(*common, "run.glb", "--time", 0.3)
    still = versors.load("run.glb")
    assert_array_equal(all_positions(still, still.pose()), expected)
    assert not {"skins", "animations"} & parse(tmp_path / "run.glb")[0].keys()


def test_defaults_and_sequences(cli, tmp_path):
    def report(*arguments):
        return json.loads(cli("skin", "model.glb", "--json", "-o", *arguments))

    assert report("a.NPZ")["frames"] == 31
    assert report("a.npz", "--rest")["clip"] is None
    assert report("a.npz", "--clip", 0, "--time", 0.5, "--method", "LBS")["method"] == "lbs"
    assert report("a.obj", "--fps", 2)["files"] == ["a_0000.obj", "a_0001.obj", "a_0002.obj"]
    assert_allclose(read_obj(tmp_path / "a_0002.obj")[0][0], [0.5**0.5, 0.5**0.5, 0], atol=1e-6)


def test_a_static_pose_keeps_its_look(cli, tmp_path):
    model = Model()
    model.primitive["material"] = 0
    model.json |= {
        "images": [{"bufferView": model.view(PNG), "mimeType": "image/png"}],
        "textures": [{"source": 0}],
        "materials": [{"emissiveTexture": {"index": 0}, "extensions": {"KHR_materials_unlit": {}}}],
        "extensionsUsed": ["KHR_materials_unlit"],
    }
    cli("skin", model.write(tmp_path / "textured.glb"), "-o", "still.glb")
    still, buffers = parse(tmp_path / "still.glb")
    assert still["materials"] == model.json["materials"]
    assert view_bytes(still, buffers, still["images"][0]["bufferView"]) == PNG
    assert set(still["meshes"][0]["primitives"][0]["attributes"]) == {"POSITION", "TEXCOORD_0"}
    assert validator_errors(tmp_path / "still.glb") == [set()]


def test_mirrored_faces_still_point_outward(tmp_path):
    arm = twisting_arm(rings=5, sides=8)
    mirrored = versors.Skeleton(
        arm.skeleton.parents, arm.skeleton.translations, scales=[[-1, 1, 1], [1] * 3, [1] * 3]
    )
    versors.bake(arm.replace(skeleton=mirrored), tmp_path / "arm.obj")
    expected = volume(arm.meshes[0].skin.positions, arm.meshes[0].triangles)
    assert expected > 0
    assert volume(*read_obj(tmp_path / "arm.obj")) == pytest.approx(expected)


def test_long_clips_stream_in_bounded_memory(tmp_path):
    arm, fractions = twisting_arm(), []
    versors.bake(arm, tmp_path / "arm.npz", 0, fps=100, progress=fractions.append)
    peak = peak_memory(lambda: versors.bake(arm, tmp_path / "arm.npz", 0, fps=600))
    assert (tmp_path / "arm.npz").stat().st_size > 120e6
    assert peak < 12e6
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_an_interrupt_keeps_the_old_output(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "arm.npz").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        versors.bake(twisting_arm(), tmp_path / "arm.npz", 0, progress=interrupt)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o model.glb", "this is the input"),
        ("-o a.npz --clip Run", "the clips are 0 'Bend'"),
        ("-o a.npz --clip 0 --rest", "not both"),
        ("-o a.npz --time 1 --fps 2", "not both"),
        ("-o a.npz --time nan", "time must be finite"),
        ("-o a.npz --fps 0", "fps must be above zero"),
        ("-o a.npz --fps 1e12", "over the limit"),
        ("-o a.glb --fps 30", "holds one pose"),
        ("-o a.stl", "got '.stl'"),
        ("-o missing/a.npz", "No such file"),
    ],
)
def test_one_clear_error_and_nothing_written(cli, tmp_path, arguments, message):
    before = (tmp_path / "model.glb").read_bytes()
    printed = cli("skin", "model.glb", *arguments.split(), status=1)
    assert message in printed
    assert printed.count("\n") == 1
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_help_and_info_do_not_import_numba(tmp_path):
    for arguments in (["--help"], ["info", Model().write(tmp_path / "model.glb")]):
        imports = run_python("-X", "importtime", "-m", "versors", *arguments).stderr
        assert "versors.cli" in imports
        assert " numba" not in imports


def test_the_first_run_says_that_it_compiles(tmp_path):
    arguments = "-m", "versors", "skin", Model().write(tmp_path / "a.glb"), "-o", tmp_path / "a.npz"
    assert "Compiling" in run_python(*arguments, VERSORS_CACHE_DIR=tmp_path).stderr
    assert run_python(*arguments, VERSORS_CACHE_DIR=tmp_path).stderr == ""
