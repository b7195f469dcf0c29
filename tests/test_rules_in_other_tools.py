"""A fixed file in three.js with nothing to drive it, and after Blender and gltfpack."""

import numpy as np
import pytest
from consumers import farthest, run_blender, run_gltfpack
from fix_errors import positions, reloaded
from numpy.testing import assert_allclose
from ruled import away_from_bind, wild_clip, with_rules
from support import SHARED, need, run_node, validator_errors

import versors
from versors import InvalidInputError

TOOLS = ["blender", "gltfpack", "gltfpack -cc"]


@pytest.fixture(scope="module")
def fox():
    need((SHARED / "gltf").is_dir(), "the shared test files are not beside the project")
    return versors.load(SHARED / "gltf" / "Fox.glb")


@pytest.fixture(scope="module")
def fixed(fox):
    return versors.fix(fox.replace(clips=[fox.clip("Run")]), max_bones=8, correctives=8).character


@pytest.fixture(scope="module", params=TOOLS)
def exported(request, fixed, tmp_path_factory):
    folder, (tool, *options) = tmp_path_factory.mktemp("tool"), request.param.split()
    fixed.save(source := folder / "fixed.glb")
    if tool == "blender":
        run_blender("round_trip.py", source, folder / "exported.glb")
    else:
        run_gltfpack(source, folder / "exported.glb", "-kn", *options)
    return versors.load(folder / "exported.glb")


@pytest.mark.parametrize("rules", ["fitted", "random"])
def test_at_rest_it_is_the_original_in_three(fox, tmp_path, rng, rules):
    original = away_from_bind(fox, rng)
    original = original.replace(clips=[original.clip("Run"), wild_clip(original, rng)])
    if rules == "fitted":
        one_clip = original.replace(clips=original.clips[:1])
        fixed = versors.fix(one_clip, max_bones=8, correctives=2).character
    else:
        fixed = with_rules(original, helpers=8, correctives=2)
    original.save(before := tmp_path / "original.glb")
    fixed.save(after := tmp_path / "fixed.glb")
    times, size = [0, 0.6, 1.3, 2.9], np.ptp(fox.meshes[0].skin.positions)

    expected = run_node("play.mjs", before, 1, *times)
    undriven = run_node("play_library.mjs", after, before, 1, *times)
    assert_allclose(undriven, expected, atol=2e-6 * size, rtol=0)
    driven = positions(fixed, fixed.pose(original.clips[1], times), "lbs")
    assert np.abs(driven - expected).max() > 0.005 * size


def test_corrective_weights_stay_where_both_tools_clamp_them(fixed):
    (weights,) = fixed.pose(0, np.linspace(0, fixed.clips[0].end, 200)).morph_weights.values()
    assert weights.shape[1] == 8
    assert -0.02 < weights.min() < weights.max() <= 1


def test_it_plays_alike(fixed, exported):
    """At times that are frames for both tools, which sample 24 and 30 a second."""
    times, size = np.arange(1, 5) / 6, np.ptp(fixed.meshes[0].skin.positions)
    shapes = [
        positions(each, each.pose(0, times), "lbs")
        for each in (fixed, exported, fixed.unfixed(), exported.unfixed())
    ]
    effect = farthest(shapes[0], shapes[2])
    assert effect > 0.01 * size
    assert max(farthest(*shapes[:2]), farthest(*shapes[2:])) < 0.1 * effect


def test_check_agrees(fixed, exported):
    ours, theirs, plain = map(versors.check, (fixed, exported, fixed.unfixed()))
    assert (theirs.look, theirs.helpers) == ("natural", 8)
    assert abs(theirs.worst - ours.worst) < 0.05 * (plain.worst - ours.worst)


def test_it_can_be_unfixed(fox, exported, tmp_path):
    plain = reloaded(exported.unfixed(), tmp_path / "plain.glb")
    (mesh,), (original,) = plain.meshes, fox.meshes
    assert (plain.look, plain.helper_nodes, mesh.skin.morph_count) == (None, (), 0)
    names = {plain.names[node] for node in mesh.joint_nodes}
    assert names == {fox.names[node] for node in original.joint_nodes}
    assert not {c.node for c in plain.clips[0].channels} & set(plain.spare_nodes)
    assert validator_errors(tmp_path / "plain.glb") == [set()]


def test_a_new_fix_starts_afresh(exported, tmp_path):
    again = versors.fix(exported, max_bones=8, correctives=1).character
    again = reloaded(again, tmp_path / "again.glb")
    assert (len(again.helpers), len(again.names)) == (8, len(exported.names))
    assert len(again.meshes[0].joint_nodes) == len(exported.meshes[0].joint_nodes)
    assert again.meshes[0].skin.morph_count == 1
    baked = again.pose(0, 0.5)
    assert_allclose(again.drive(baked).scales, baked.scales, atol=0.01)
    assert validator_errors(tmp_path / "again.glb") == [set()]


def test_drive_refuses(exported):
    with pytest.raises(InvalidInputError, match="Blender and gltfpack drop them"):
        exported.drive(exported.pose())


@pytest.mark.parametrize("tool", ["blender", "gltfpack"])
def test_rules_that_a_tool_kept_follow_their_nodes(gltf_data, tmp_path, rng, tool):
    """Asked to keep extras, both still renumber the nodes, and this file's have no names."""
    man = versors.load(gltf_data / "CesiumMan.glb")
    fixed = with_rules(man.replace(clips=[wild_clip(man, rng, ["rotation"])]), 4, correctives=2)
    fixed.save(source := tmp_path / "fixed.glb")
    if tool == "blender":
        run_blender("round_trip.py", source, tmp_path / "kept.glb", "export_extras")
    else:
        run_gltfpack(source, tmp_path / "kept.glb", "-kn", "-ke")
    kept = versors.load(tmp_path / "kept.glb")
    assert {h.source for h in kept.helpers} != {h.source for h in fixed.helpers}
    poses = [(each, each.unfixed().clips[0].pose(each.skeleton, [1.0])) for each in (fixed, kept)]
    ours, theirs = (positions(each, each.drive(pose), "lbs") for each, pose in poses)
    assert farthest(ours, theirs) < 0.05 * farthest(ours, positions(*poses[0], "lbs"))
