import itertools
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import SHARED, assert_same_rotation, peak_memory, run_node, validator_errors

import versors
from versors import Channel, Character, Clip, FileError, FileWarning, Skeleton, quat
from versors.formats import text

FILES = [path.name for path in sorted((SHARED / "bvh").glob("*.bvh"))] or ["absent"]
ARM = """HIERARCHY
ROOT Hips
{
  OFFSET 1 2 3
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Arm
  {
    OFFSET 0 1 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 0 0.5 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.5
0 0 0 90 90 0 0 0 0
1.5 0 0 10 20 30 40 50 60
"""


@pytest.fixture
def load(tmp_path):
    def load(content, encoding="utf-8", **options):
        (tmp_path / "in.bvh").write_bytes(content.encode(encoding))
        return versors.load(tmp_path / "in.bvh", **options)

    return load


def places(character, times):
    return character.pose(0, times).world[..., :3, 3]


def one_joint(channels, rows):
    lines = "\n".join(" ".join(map(repr, row)) for row in np.asarray(rows).tolist())
    return (
        f"HIERARCHY\nROOT a\n{{\nOFFSET 1 2 3\nCHANNELS {len(channels)} {' '.join(channels)}\n"
        f"End Site\n{{\nOFFSET 0 1 0\n}}\n}}\nMOTION\nFrames: {len(rows)}\nFrame Time: 1\n{lines}\n"
    )


def written_numbers(path):
    return np.loadtxt(path.read_text().split("Frame Time:")[1].splitlines()[1:], ndmin=2)


def declared_channels(path):
    return [line.split() for line in path.read_text().splitlines() if "CHANNELS" in line]


@pytest.mark.parametrize("offsets", ["replace", "add"])
@pytest.mark.parametrize("name", FILES)
def test_public_files_match_also_after_round_trips(shared, name, offsets, tmp_path):
    path = shared / "bvh" / name
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    first = versors.load(path, offsets=offsets)
    first.save(tmp_path / "a.bvh")
    first.save(tmp_path / "a.glb")
    from_gltf = versors.load(tmp_path / "a.glb")
    from_gltf.save(tmp_path / "b.bvh")
    assert declared_channels(tmp_path / "a.bvh") == declared_channels(path)
    again = versors.load(tmp_path / "a.bvh", offsets=offsets)
    for character in (first, again, from_gltf, versors.load(tmp_path / "b.bvh")):
        assert character.names[: len(expected["joints"])] == expected["joints"]
        assert character.skeleton.parents.tolist() == expected["parents"] + expected["end_parents"]
        for sample in expected["samples"]:
            values = sample.get("offset_added", sample) if offsets == "add" else sample
            np.testing.assert_allclose(
                places(character, sample["frame"] * expected["frame_time"]),
                values["positions"] + values["end_positions"],
                atol=1e-5 * expected["extent"],
            )


def test_a_converted_file_is_valid_gltf(load, tmp_path):
    load(ARM).save(tmp_path / "a.glb")
    assert validator_errors(tmp_path / "a.glb") == [set()]


def test_gimbal_lock(load, tmp_path):
    load(ARM).save(tmp_path / "out.bvh")
    for character in (load(ARM), versors.load(tmp_path / "out.bvh")):
        np.testing.assert_allclose(places(character, 0.0)[1], [0, 0, 1], atol=1e-15)


ORDERS = ["".join(axes) for n in (1, 2, 3) for axes in itertools.permutations("XYZ", n)]


@pytest.mark.parametrize("axes", [*ORDERS, "ZXZ"])
def test_every_order_gives_its_own_curves_back(axes, load, tmp_path):
    # Past gimbal lock, and several times round.
    angles = np.linspace([5, 10, -20], [800, 410, -500], 161)[:, : len(axes)]
    character = load(one_joint([f"{axis}rotation" for axis in axes], angles))
    expected = Rotation.from_euler(axes, angles, degrees=True)
    assert_same_rotation(character.clips[0].channels[0].values, expected, 1e-14)
    character.save(tmp_path / "out.bvh")
    written = written_numbers(tmp_path / "out.bvh")
    assert_same_rotation(Rotation.from_euler(axes, written, degrees=True), expected, 1e-9)
    assert np.abs(np.diff(written, axis=0)).max() < 11


def test_odd_channels(load):
    channels = [
        "Xrotation",
        "Yposition",
        "Xrotation",
        "Zrotation",
        "Yrotation",
        "Xrotation",
        "Xscale",
    ]
    pose = load(one_joint(channels, [[10, 7, 20, 30, 40, 50, 2]])).pose(0)
    turns = [
        Rotation.from_euler(a, d, degrees=True)
        for a, d in zip("xzyx", (30, 30, 40, 50), strict=True)
    ]
    assert_same_rotation(pose.rotations[0], turns[0] * turns[1] * turns[2] * turns[3])
    assert pose.translations[0].tolist() == [1, 7, 3]
    assert pose.scales[0].tolist() == [2, 1, 1]


def test_a_joint_gets_the_channels_that_its_motion_needs(load, tmp_path, rng):
    character = load(one_joint(["Xrotation"], [[0], [10]]))
    rotations, shifts = quat.random(2, seed=1), rng.normal(size=(2, 3))
    clip = Clip(
        [Channel(0, "rotation", [0, 1], rotations), Channel(0, "translation", [0, 1], shifts)]
    )
    character.replace(clips=[clip]).save(tmp_path / "out.bvh")
    pose = versors.load(tmp_path / "out.bvh").pose(0, [0, 1])
    assert_same_rotation(pose.rotations[:, 0], rotations, 1e-9)
    np.testing.assert_array_equal(pose.translations[:, 0], shifts)


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (str, "utf-8-sig"),
        (str, "utf-16"),
        (lambda s: s.replace("\n", "\r\n\r\n"), "ascii"),
        (lambda s: s.replace("\n", "\r"), "ascii"),
        (lambda s: s.replace("Hips\n", "Hips").replace("Arm\n", "Arm"), "ascii"),
        (lambda s: s.replace(" ", " \t ").rstrip(), "ascii"),
        (lambda s: "My take\n" + s.replace("Frames: ", "FRAMES:").replace("rot", "ROT"), "ascii"),
        (lambda s: s.replace(".", ","), "ascii"),
    ],
)
def test_files_as_they_are_saved(load, change, encoding):
    found, clean = load(change(ARM), encoding), load(ARM)
    assert found.names == ["Hips", "Arm", "Arm_end"]
    np.testing.assert_array_equal(places(found, [0, 0.5]), places(clean, [0, 0.5]))


def test_names_roots_and_joints_without_channels(load, tmp_path):
    second = "ROOT rig:Prop é 1 { OFFSET 5 0 0 CHANNELS 0 JOINT b { OFFSET 0 1 0 } }\nMOTION"
    load(ARM.replace("MOTION", second)).save(tmp_path / "out.bvh")
    character = versors.load(tmp_path / "out.bvh")
    assert character.names == ["Hips", "Arm", "rig:Prop é 1", "b", "Arm_end"]
    assert places(character, 0.3)[3].tolist() == [5, 1, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            " 50 60\n",
            " 5",
            "line 20: expected 9 numbers, one for each channel, got 8; is the",
        ),
        ("10 20", "10 2o", "line 20, column 5: expected a number, got '2o'"),
        ("10 20", "10 nan", "line 20, column 5: expected a number"),
        ("Time: 0.5", "Time: 0", "line 18: expected a frame time above zero"),
        ("CHANNELS 3 Z", "CHANNELS 3 W", "line 9: expected a channel"),
        ("OFFSET 0 1 0", "OFFSET 0 1", "line 9: expected three numbers after OFFSET"),
        ("}\nMOTION", "MOTION", "line 15: expected OFFSET"),
        (ARM, "", "expected HIERARCHY"),
    ],
)
def test_errors_name_the_line(load, old, new, message):
    with pytest.raises(FileError, match=f"in.bvh: {message}"):
        load(ARM.replace(old, new))


@pytest.mark.parametrize("count", [0, 1, 10**15])
def test_a_wrong_frame_count_is_reported(load, count):
    with pytest.warns(FileWarning, match=f"announces {count} frames and holds 2"):
        assert load(ARM.replace("Frames: 2", f"Frames: {count}")).clips[0].end == 0.5


@pytest.mark.parametrize("name", ["Fox.glb", "mannequiny.glb", "CesiumMan.glb"])
def test_a_gltf_character_keeps_its_joints_in_place(gltf_data, name, tmp_path):
    character = versors.load(gltf_data / name)
    versors.convert(gltf_data / name, tmp_path / "out.bvh", clip=0, fps=30)
    found, clip = versors.load(tmp_path / "out.bvh"), character.clips[0]
    joints = character.meshes[0].joint_nodes
    own = [found.skeleton.index(character.names[joint]) for joint in joints]
    times, rest = np.arange(20) / 30, character.pose().world[joints, :3, 3]
    near = {"atol": 1e-4 * np.ptp(rest)}
    body = [k for k, joint in enumerate(joints) if "root" not in character.names[joint].lower()]
    shifts = (found.pose().world[own, :3, 3] - rest)[body]  # the hips' place is in the frames
    np.testing.assert_allclose(shifts - shifts[0], 0, **near)
    np.testing.assert_allclose(
        places(found, times)[:, own], places(character, times + clip.start)[:, joints], **near
    )


def assert_three_js_agrees(path, character, frames=(0, 1, 7)):
    """With the character that was saved, and so with both of our own readings."""
    played, clip = run_node("play_bvh.mjs", path, *frames), character.clips[0]
    times = np.array(frames) * played["frameTime"]
    shared = [name for name in character.names if name in played["names"]]
    expected = places(character, clip.start + times)[:, [character.names.index(n) for n in shared]]
    near = {"atol": 1e-5 * np.ptp(expected)}
    theirs = np.array(played["places"])[:, [played["names"].index(name) for name in shared]]
    assert len(shared) > 1
    np.testing.assert_allclose(theirs, expected, **near)
    for offsets in ("replace", "add"):
        again = versors.load(path, offsets=offsets)
        ours = places(again, times)[:, [again.names.index(name) for name in shared]]
        np.testing.assert_allclose(ours, expected, **near)


@pytest.mark.parametrize(
    ("name", "clip"),
    [
        ("Fox.glb", "Walk"),
        ("CesiumMan.glb", 0),  # unnamed, and its clip holds some bones away from their rest
        ("mannequin_walk.glb", 0),
        ("UniversalAnimationLibrary/AnimationLibrary_Godot_Standard.gltf", "Crouch_Fwd_Loop"),
    ],
)
def test_three_js_plays_a_converted_character(gltf_data, name, clip, tmp_path):
    character = versors.load(gltf_data / name)
    character = character.replace(clips=[character.clip(clip)])
    character.save(tmp_path / "out.bvh")
    assert_three_js_agrees(tmp_path / "out.bvh", character)


@pytest.mark.parametrize(
    ("parents", "names", "travelling"),
    [
        ([-1, 0, 1, 1], "abcd", [0]),
        ([-1, 0, 1, 1], "abcd", [0, 1]),
        ([-1, 0, 1, 0], ["root", "mixamorig:Hips", "Spine", "ik_foot"], [1]),
    ],
)
def test_only_the_hips_and_the_root_give_up_their_offsets(
    parents, names, travelling, rng, tmp_path
):
    skeleton = Skeleton(parents, rng.normal(size=(4, 3)), quat.random(4, seed=2), names=names)
    channels = [Channel(k, "rotation", [1, 2], quat.random(2, seed=k)) for k in range(4)]
    channels += [Channel(k, "translation", [1, 2], rng.normal(size=(2, 3))) for k in travelling]
    character, path = Character(skeleton, clips=[Clip(channels)]), tmp_path / "out.bvh"
    character.save(path)
    assert_three_js_agrees(path, character)

    slide = Channel(2, "translation", [1, 2], rng.normal(size=(2, 3)))
    character = character.replace(clips=[Clip([*channels, slide])])
    character.save(path)
    again = versors.load(path)
    lengths = (np.linalg.norm(c.skeleton.translations[2:4], axis=1) for c in (again, character))
    np.testing.assert_allclose(*lengths)
    np.testing.assert_allclose(places(again, 0.5)[:4], places(character, 1.5), atol=1e-7)


@pytest.mark.parametrize("scale", [None, 3])
def test_a_bvh_file_keeps_its_own_offsets(load, scale, tmp_path):
    arm = load(ARM.replace("3 Zrotation Xrotation", "3 Xrotation Zrotation"))
    options = {"scale": scale} if scale else {}
    versors.convert(tmp_path / "in.bvh", tmp_path / "out.bvh", **options)
    found = versors.load(tmp_path / "out.bvh").skeleton.translations
    np.testing.assert_array_equal(found, arm.skeleton.translations * (scale or 1))
    assert declared_channels(tmp_path / "out.bvh") == declared_channels(tmp_path / "in.bvh")


@pytest.mark.parametrize("loaded", [True, False])
@pytest.mark.parametrize("axes", ["ZXY", "ZXZ", "YX"])
def test_blocks_leave_no_seams(axes, loaded, load, monkeypatch, tmp_path):
    angles = np.linspace([5, 10, -20], [800, 410, -500], 161)
    angles[30:45, 1] = 180 if axes == "ZXZ" else 90  # gimbal lock, across several blocks
    character = load(one_joint([f"{axis}rotation" for axis in axes], angles[:, : len(axes)]))
    character = character if loaded else Character(character.skeleton, clips=character.clips)
    character.save(tmp_path / "whole.bvh")
    monkeypatch.setattr("versors.motion.blocks.BLOCK_NODES", 1)
    character.save(tmp_path / "blocks.bvh")
    whole, blocks = (written_numbers(tmp_path / f"{name}.bvh") for name in ("whole", "blocks"))
    np.testing.assert_allclose(blocks, whole, atol=2e-8)


def test_a_long_clip_is_written_in_bounded_memory(tmp_path):
    turning = Channel(1, "rotation", [0, 1000], quat.random(2, seed=3))
    character = Character(Skeleton([-1, *range(9)], np.ones((10, 3))), clips=[Clip([turning])])
    versors.formats.save(character, tmp_path / "a.bvh", fps=0.01)
    short, long = (
        peak_memory(lambda fps=fps: versors.formats.save(character, tmp_path / "a.bvh", fps))
        for fps in (15, 75)
    )
    assert long < 1.1 * short < 60e6


@pytest.mark.parametrize("step", [0.01, 1])
def test_a_stray_last_time_is_refused_before_any_work(step, tmp_path):
    rows = (f"{time},1,0,0,0" for time in (0, step, 2 * step, 3 * step, 7 * 86_400))
    (tmp_path / "a.csv").write_text("\n".join(["time,qw,qx,qy,qz", *rows]))

    def convert():
        with pytest.raises(FileError, match=r"604800 s at .* is over the limit of 10,000,000"):
            versors.convert(tmp_path / "a.csv", tmp_path / "a.bvh")

    convert()
    assert peak_memory(convert) < 20e6
    assert not (tmp_path / "a.bvh").exists()


def test_several_clips_need_a_choice(tmp_path):
    clip = Clip([Channel(0, "translation", [0], [[0, 0, 0]])])
    with pytest.raises(FileError, match="one clip, and there are 2"):
        Character(Skeleton([-1]), clips=[clip, clip]).save(tmp_path / "out.bvh")
    assert not list(tmp_path.iterdir())


def test_numbers_read_as_python_reads_them(rng):
    wide = rng.normal(size=20_000) * 10.0 ** rng.integers(-80, 80, 20_000)
    cells = [form % x for form in ("%r", "%.18e", "%.6f", "%+.3E") for x in wide.tolist()]
    cells += [
        "9007199254740993",
        "1e23",
        ".5",
        "5.",
        "-0",
        "0." + "0" * 40 + "1",
        "1" * 30,
        "4e-324",
    ]
    found = text.split(" ".join(cells), " ").numbers(np.arange(len(cells)))
    assert found.tobytes() == np.array([float(cell) for cell in cells]).tobytes()


def test_memory_stays_within_three_times_the_arrays(load, tmp_path, rng):
    load(ARM)
    rows = "\n".join(text.number_rows(rng.uniform(-90, 90, (300_000, 9)).round(4), " "))
    (tmp_path / "big.bvh").write_text(
        ARM.split("Frames")[0] + "Frames: 300000\nFrame Time: 1\n" + rows
    )
    (clip,) = versors.load(tmp_path / "big.bvh").clips
    peak = peak_memory(lambda: versors.load(tmp_path / "big.bvh"))
    assert peak < 3 * sum(channel.values.nbytes for channel in clip.channels)


def test_end_sites_do_not_multiply_a_long_name(tmp_path):
    (tmp_path / "a.bvh").write_text(f"ROOT {'n' * 50_000}\n{{\n" + "End Site { }\n" * 1000 + "}")
    assert sum(map(len, versors.load(tmp_path / "a.bvh").names)) < 2_000_000


def test_an_offset_that_would_overflow(tmp_path):
    (tmp_path / "a.bvh").write_text(ARM.replace("OFFSET 0 1 0", "OFFSET 0 1e308 0"))
    with pytest.raises(FileError, match="line 8: expected three numbers"):
        versors.load(tmp_path / "a.bvh")


def test_positions_that_overflow_are_not_written(tmp_path):
    huge = np.full((2, 3), 3e38, np.float32)
    with pytest.raises(versors.InvalidInputError, match="must stay under"):
        Character(Skeleton([-1, 0], huge, scales=huge)).save(tmp_path / "a.bvh")
