"""What `fix` achieves on real characters, in their clips and far outside them, and its options."""

import json
import tracemalloc

import numpy as np
import pytest
from fix_errors import UNIVERSAL, dense_weights, error_left, positions, reloaded
from numpy.testing import assert_allclose
from support import SHARED, need, run_node, validator_errors

import versors
from benchmarks.fix_quality import (
    HARDEST,
    MOST_HARM,
    TARGETS,
    at_rest,
    clips_for,
    errors,
    far_poses,
    harm,
)
from versors import Channel, Clip, InvalidInputError, quat
from versors.demo import twisting_arm

FILES = {"Fox": "Fox.glb", "mannequiny": "mannequiny.glb", "Universal": UNIVERSAL}


def load(name):
    need((SHARED / "gltf").is_dir(), "the shared test files are not beside the project")
    return versors.load(SHARED / "gltf" / FILES[name])


@pytest.fixture(scope="module")
def fox():
    return load("Fox")


@pytest.fixture(scope="module", params=FILES)
def case(request, tmp_path_factory):
    """A name, the original, the fixed one from its file, that file, and the character's size."""
    original, path = load(request.param), tmp_path_factory.mktemp("fix") / "fixed.glb"
    result = versors.fix(original)
    return request.param, original, reloaded(result.character, path), path, result.size


def test_a_pinched_elbow_comes_before_the_last_of_a_hip():
    library = load("Universal")
    sintel = versors.load(SHARED / "characters" / "sintel.glb")
    fixed = versors.fix(sintel, clips=clips_for(sintel, library)).character
    assert {"lowerarm_l", "lowerarm_r"} <= {fixed.names[rule.source] for rule in fixed.helpers}


def test_the_error_left_in_the_clips(case):
    name, original, fixed, _, _ = case
    target = HARDEST.get((name, "16 bones"), TARGETS["16 bones"])
    assert len(fixed.helpers) == 16
    assert error_left(original, fixed, original.clips)[0] <= target
    assert all(np.count_nonzero(mesh.skin.weights, axis=1).max() <= 4 for mesh in fixed.meshes)


def test_far_poses_are_better_as_a_whole_and_none_is_much_worse(case):
    _, original, fixed, _, size = case
    for kind, poses in far_poses(original, 40).items():
        found = errors(original, fixed, [poses])
        assert found.left < (0.6 if kind in ("extremes", "mixed") else 1), kind
        assert harm(found, size) <= (1 if kind == "mixed" else MOST_HARM), kind


def test_undriven_it_is_the_original(case):
    _, original, fixed, _, size = case
    pose = far_poses(original, 6)["shaken"]
    undriven = positions(fixed, at_rest(fixed, pose), "lbs")
    assert_allclose(undriven, positions(original, pose, "lbs"), rtol=0, atol=2e-5 * size)


def test_the_file_is_valid_and_plays_in_three(case):
    name, _, fixed, path, size = case
    had, ours = validator_errors(SHARED / "gltf" / FILES[name], path)
    assert ours <= had
    clip = max(range(len(fixed.clips)), key=lambda k: fixed.clips[k].duration)
    times = np.linspace(fixed.clips[clip].start, fixed.clips[clip].end, 5)[1:-1] + 0.007
    expected = positions(fixed, fixed.pose(clip, times), "lbs")
    assert_allclose(run_node("play.mjs", path, clip, *times), expected, atol=5e-5 * size)


def test_no_helper_hangs_on_another_limb(case):
    _, _, fixed, _, _ = case
    parents = fixed.skeleton.parents
    for helper in fixed.helpers:
        host, source = helper.host, helper.source
        assert host in (source, parents[source], parents[parents[source]]) or source in (
            parents[host],
            parents[parents[host]],
        )


@pytest.mark.parametrize("name", FILES)
def test_clips_that_the_fit_did_not_see(name):
    original = load(name)
    tracemalloc.start()
    fixed = versors.fix(original.replace(clips=[]), clips=original.clips[::2]).character
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 700e6
    assert not fixed.clips
    assert error_left(original, fixed, original.clips[1::2])[0] <= TARGETS["clips left out"]


def test_correctives_help_and_move_only_the_skin_around_their_joint(fox, tmp_path):
    result = versors.fix(fox, correctives=16)
    fixed = reloaded(result.character, tmp_path / "a.glb")
    assert error_left(fox, fixed, fox.clips)[0] <= TARGETS["16 correctives"]
    assert harm(errors(fox, fixed, far_poses(fox, 40).values()), result.size) <= MOST_HARM
    assert validator_errors(tmp_path / "a.glb") == [set()]
    (mesh,), rule, weights = fixed.meshes, fixed.correctives, dense_weights(fox.meshes[0])
    for offsets, gains in zip(mesh.skin.morphs.positions, rule.gains.T, strict=True):
        (source,) = rule.sources[gains.any(axis=0)]
        turned = np.array(fox.skeleton.rotations)
        turned[source] = quat.multiply(turned[source], quat.from_rotvec([1, 1, 1]))
        moves = (fox.skeleton.pose(rotations=turned).world != fox.pose().world).any(axis=(1, 2))
        beyond = weights[offsets.any(axis=1)] @ moves[fox.meshes[0].joint_nodes]
        assert 0 < beyond.min() <= beyond.max() < 1


def test_a_pinched_elbow_is_mended_although_the_hips_have_more_vertices(gltf_data):
    sintel = versors.load(SHARED / "characters/sintel.glb")
    library = versors.load(gltf_data / UNIVERSAL)
    names = "Sword_Attack", "Crouch_Fwd_Loop", "Sitting_Enter"
    clips = clips_for(sintel, library.replace(clips=map(library.clip, names)))
    fixed = versors.fix(sintel, clips=clips).character
    pose, elbow = sintel.pose(clips[0], 0.5), sintel.names.index("lowerarm_r")
    target = positions(sintel, pose, "natural")
    near = np.linalg.norm(target - pose.world[elbow, :3, 3], axis=1) < 0.06
    before, after = (
        np.linalg.norm(positions(c, c.pose(clips[0], 0.5), "lbs") - target, axis=1)[near].max()
        for c in (sintel, fixed)
    )
    assert after < before / 2


def test_left_and_right_are_alike(fox):
    def follows(**options):
        fixed = versors.fix(fox, max_bones=7, **options).character
        names = [fixed.names[helper.source].rpartition("_")[0] for helper in fixed.helpers]
        return [
            sorted(
                (name.replace(side, ""), round(helper.radius, 3))
                for name, helper in zip(names, fixed.helpers, strict=True)
                if side in name
            )
            for side in ("Left", "Right")
        ]

    left, right = follows()
    assert left == right != []
    left, right = follows(symmetric=False)
    assert left != right


def test_joints_can_be_included_or_left_out(fox):
    fixed = versors.fix(fox, include="*tail*", exclude="b_Tail02_013").character
    assert {fixed.names[h.source] for h in fixed.helpers} == {"b_Tail01_012", "b_Tail03_014"}
    assert "b_Tail02_013" not in {fixed.names[helper.host] for helper in fixed.helpers}
    assert not versors.fix(fox, exclude="*").changed
    with pytest.raises(InvalidInputError, match=r"exclude: no joint is named 'wing'; the joints"):
        versors.fix(fox, exclude=["wing"])


def test_without_scale(fox):
    fixed = versors.fix(fox, scale=False).character
    assert error_left(fox, fixed, fox.clips)[0] <= TARGETS["no scale"]
    nodes = list(fixed.helper_nodes)
    assert (fixed.drive(fixed.pose("Run", 0.4)).scales[nodes] == 1).all()
    assert not any(c.path == "scale" and c.node in nodes for k in fixed.clips for c in k.channels)


@pytest.mark.parametrize("scale", [(0.01, 0.01, 0.01), (-1, 1, 1), (1.3, 0.8, 1)])
def test_a_scale_on_the_whole_rig(fox, scale):
    scales = np.array(fox.skeleton.scales)
    scales[fox.skeleton.parents < 0] *= scale
    scaled = fox.replace(skeleton=fox.skeleton.replace(scales=scales))
    result = versors.fix(scaled)
    assert result.after.rms < 0.35 * result.before.rms


def test_a_twist_one_way_does_not_spoil_a_twist_the_other_way():
    arm = twisting_arm(150, rings=33, sides=12)
    result = versors.fix(arm)
    turns = quat.from_rotvec(np.radians([-20, -45, -70, -90])[:, None] * [1, 0, 0])
    back = Clip([Channel(1, "rotation", range(4), turns)])
    found = errors(arm, result.character, [arm.pose(back, np.arange(4.0))])
    assert harm(found, result.size) <= MOST_HARM


def test_a_library_from_the_command_line(cli, tmp_path):
    arm = twisting_arm(120, rings=17, sides=8)
    arm.replace(clips=[]).save("arm.glb")
    (tmp_path / "moves").mkdir()
    for name in "a", "b":
        arm.replace(meshes=[]).save(f"moves/{name}.glb")
    options = "--clips", "moves/a.glb", "moves/b.glb", "--no-scale", "--include", "fore*"
    report = json.loads(cli("fix", "arm.glb", *options, "-o", "fixed.glb", "--json"))
    assert (report["swept"], report["driven_by"]) == (False, "engine")
    assert "reads this file too" in cli("fix", "arm.glb", *options, "-o", "moves/a.glb", status=1)

    keying = "helper-keys", "--character", "fixed.glb"
    assert "in 1 of its 1 clip" in cli(*keying, "moves", "-o", "keyed")
    fixed, keyed = versors.load("fixed.glb"), versors.load("keyed/b.glb")
    assert keyed.names == fixed.names
    assert_allclose(keyed.pose(0, 1).world, fixed.pose(arm.clips[0], 1).world, atol=1e-3)
    assert "no helper bones" in cli(*keying[:2], "arm.glb", "moves/a.glb", "-o", "c.glb", status=1)
