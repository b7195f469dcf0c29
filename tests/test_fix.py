import json

import numpy as np
import pytest
from fix_errors import dense_weights, error_left, positions, reloaded
from models import parse
from numpy.testing import assert_allclose, assert_array_equal
from support import gltf_files, validator_errors, z

import versors
from versors import Channel, Clip, InvalidInputError, MorphTargets, Skin
from versors.demo import twisting_arm, volume


def small_arm(degrees=150):
    return twisting_arm(degrees, rings=33, sides=12)


def edited(path, change):
    document, _ = parse(path)
    change(document)
    path.write_text(json.dumps(document))
    return versors.load(path)


def test_no_public_file_gets_worse(gltf_data, tmp_path):
    changed = 0
    for name in gltf_files():
        original = versors.load(gltf_data / name)
        if len(original.clips) > 20:
            continue
        result = versors.fix(original, max_bones=3)
        assert result.changed == (result.before.worst > 0.001 * result.size), name
        if result.changed:
            fixed, clips = (
                reloaded(result.character, tmp_path / "a.glb"),
                versors.check(original).clips,
            )
            rms, worst = error_left(original, fixed, clips)
            assert rms < 1, name
            assert worst < 1.001, name
            changed += 1
        else:
            assert result.character is original
    assert changed == 8  # the others have no blending to speak of


@pytest.mark.parametrize("degrees", [170, 180])
def test_the_arm_keeps_its_volume_with_four_bones(tmp_path, degrees):
    arm = twisting_arm(degrees)
    fixed = reloaded(versors.fix(arm, max_bones=4).character, tmp_path / "arm.glb")
    (mesh,) = fixed.meshes
    twisted = mesh.deform(fixed.pose(0, 1), "lbs").positions
    assert len(fixed.helpers) == 4
    assert volume(twisted, mesh.triangles) > 0.95 * volume(mesh.skin.positions, mesh.triangles)
    assert np.linalg.norm(twisted[:, 1:], axis=1).min() ** 2 > 0.8 * 0.05**2


def test_everything_else_is_kept_and_no_seam_opens(gltf_data, tmp_path):
    source = gltf_data / "mannequiny.glb"
    original = versors.load(source)
    fixed = reloaded(versors.fix(original).character, tmp_path / "fixed.glb")
    (before, _), (after, _) = parse(source), parse(tmp_path / "fixed.glb")
    assert all(after[key] == before[key] for key in ("materials", "scenes", "asset"))
    assert len(after["skins"]) == 1
    assert after["skins"][0]["joints"][:45] == before["skins"][0]["joints"]
    for old, new in zip(before["nodes"], after["nodes"], strict=False):
        assert (
            new | {"children": new.get("children", [])[: len(old.get("children", []))]}
            == {"children": []} | old
        )
    for old, new in zip(before["animations"], after["animations"], strict=True):
        assert new["channels"][:135] == old["channels"]
    for old, new in zip(original.clips, fixed.unfixed().clips, strict=True):
        for ours, theirs in zip(old.channels, new.channels, strict=True):
            assert_array_equal(ours.times, theirs.times)
            assert_array_equal(ours.values, theirs.values)
    assert_allclose(
        positions(fixed, fixed.pose(), "lbs"),
        positions(original, original.pose(), "lbs"),
        atol=1e-5,
    )

    together = (
        positions(original, original.pose(6, [0.3, 0.9]), "lbs").swapaxes(0, 1).reshape(-1, 6)
    )
    _, first, index = np.unique(together.round(6), axis=0, return_index=True, return_inverse=True)
    moved = positions(fixed, fixed.pose(6, 0.5), "lbs")
    assert len(first) < 0.9 * len(moved)
    assert_allclose(moved, moved[first][index], atol=2e-6)


def test_fixing_again_starts_afresh(tmp_path):
    arm = reloaded(small_arm(), tmp_path / "arm.glb")
    once = reloaded(versors.fix(arm, max_bones=4, correctives=2).character, tmp_path / "once.glb")
    fewer = reloaded(versors.fix(once, max_bones=1).character, tmp_path / "fewer.glb")
    again = reloaded(
        versors.fix(fewer, max_bones=4, correctives=2).character, tmp_path / "again.glb"
    )
    assert (len(once.names), len(fewer.names), again.names) == (7, 4, once.names)
    assert fewer.correctives is fewer.meshes[0].skin.morphs is None
    assert_allclose(*(dense_weights(c.meshes[0]) for c in (again.unfixed(), arm)), atol=1e-6)
    assert_allclose(*(positions(c, c.pose(0, 0.8), "lbs") for c in (once, again)), atol=1e-5)
    assert (tmp_path / "again.glb").stat().st_size < 1.01 * (tmp_path / "once.glb").stat().st_size
    assert versors.check(once).worst < 0.1 * versors.check(arm).worst
    assert validator_errors(*tmp_path.iterdir()) == [set()] * 4


def test_helpers_are_used_again_when_other_nodes_follow_them(tmp_path):
    versors.fix(small_arm(), max_bones=2).character.save(tmp_path / "a.gltf")
    later = edited(tmp_path / "a.gltf", lambda document: document["nodes"].append({"name": "lamp"}))
    again = reloaded(versors.fix(later, max_bones=3).character, tmp_path / "b.glb")
    assert [helper.node for helper in again.helpers] == [3, 4, 6]
    assert again.names[5] == "lamp"


def test_clips_from_elsewhere_get_their_helpers(tmp_path):
    fixed = versors.fix(small_arm(), max_bones=2, correctives=2).character
    expected = fixed.pose(0, 0.77)
    fixed.save(tmp_path / "a.gltf")

    def strip(document):
        del document["animations"][0]["channels"][1:]

    stripped = edited(tmp_path / "a.gltf", strip)
    assert_allclose(stripped.pose(0, 0.77).world, expected.world, atol=1e-5)
    stripped.save(tmp_path / "b.glb")
    assert len(parse(tmp_path / "b.glb")[0]["animations"][0]["channels"]) == 8

    blink = Clip([Channel(2, "weights", [0], [[0, 0]])])
    assert not fixed.clip(blink).moves_nodes

    bend = Channel(1, "rotation", [0, 0.5, 1], z([0, 100, 20]), "step")
    changed = fixed.replace(clips=[Clip([*fixed.clips[0].channels, bend])])
    pose = changed.pose(0, [0.2, 0.4999, 0.5, 0.9])
    assert_allclose(pose.world, changed.drive(pose).world, atol=1e-5)
    assert_allclose(pose.morph_weights[2], changed.drive(pose).morph_weights[2], atol=1e-4)


@pytest.mark.parametrize("interpolation", ["step", "linear", "cubic"])
def test_existing_morph_curves_play_as_before(rng, tmp_path, interpolation):
    arm = small_arm()
    old = arm.meshes[0].skin
    morphs = MorphTargets(*0.002 * rng.normal(size=(2, 2, len(old), 3)), names=["a", "b"])
    mesh = arm.meshes[0].replace(
        skin=Skin(old.positions, old.joints, old.weights, old.normals, morphs=morphs)
    )
    tangents = rng.normal(size=(3, 2, 2)) if interpolation == "cubic" else None
    curve = Channel(2, "weights", [0.1, 0.43, 0.8], rng.random((3, 2)), interpolation, tangents)
    arm = reloaded(
        arm.replace(meshes=[mesh], clips=[Clip([*arm.clips[0].channels, curve])]),
        tmp_path / "a.glb",
    )
    fixed = reloaded(versors.fix(arm, max_bones=1, correctives=3).character, tmp_path / "b.glb")
    times = np.r_[np.linspace(-0.1, 1.1, 200), 0.43]
    assert fixed.meshes[0].skin.morphs.names[:3] == ("a", "b", "versors_corrective_1")
    assert_allclose(
        fixed.pose(0, times).morph_weights[2][:, :2], arm.pose(0, times).morph_weights[2], atol=1e-5
    )
    assert validator_errors(tmp_path / "b.glb") == [set()]


def test_correctives_stay_small_at_a_collapse():
    result = versors.fix(small_arm(180), max_bones=0, correctives=2)
    assert result.after.rms < 0.7 * result.before.rms
    assert abs(result.character.meshes[0].skin.morphs.positions).max() < 0.3


def test_the_natural_look_has_no_bulge_and_keeps_a_twist():
    arm = twisting_arm(150, rings=65, sides=24)
    arm = arm.replace(clips=[*arm.clips, Clip([Channel(1, "rotation", [0, 1], z([0, 90]))])])

    def bulge(points):
        """Beyond the arm's radius from its bones, which lie along x and then along y."""
        x, y, height = (points - [0.3, 0, 0]).T
        upper, fore = np.hypot(np.maximum(x, 0), y), np.hypot(x, np.minimum(y, 0))
        return np.hypot(np.minimum(upper, fore), height).max() - 0.05

    fixed = versors.fix(arm).character
    natural, dqs = (bulge(positions(arm, arm.pose(1, 1), look)) for look in ("natural", "dqs"))
    like_dqs = versors.fix(arm, look="dqs").character
    for character, expected in (fixed, natural), (like_dqs, dqs):
        found = bulge(positions(character, character.pose(1, 1), "lbs"))
        assert found == pytest.approx(expected, abs=(dqs - natural) / 4)
    triangles = arm.meshes[0].triangles
    twisted = volume(positions(fixed, fixed.pose(0, 1), "lbs"), triangles)
    assert twisted == pytest.approx(volume(arm.meshes[0].skin.positions, triangles), rel=0.03)


@pytest.mark.parametrize("most", [2, 8])
def test_the_limit_on_influences(gltf_data, most):
    result = versors.fix(versors.load(gltf_data / "CesiumMan.glb"), max_influences=most)
    counts = np.count_nonzero(result.character.meshes[0].skin.weights, axis=1)
    assert not result.changed or counts.max() <= most
    assert most == 2 or (counts.max() > 4 and result.after.rms < 0.25 * result.before.rms)


def test_a_character_without_clips_is_fitted_to_a_range_of_motion():
    bare = small_arm().replace(clips=[])
    assert error_left(small_arm(80), versors.fix(bare).character, small_arm(80).clips)[0] < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bones": -1}, "max_bones"),
        ({"max_influences": 1}, "from 2 to 8"),
        ({"look": "lbs"}, "look must be"),
        ({"tolerance": 5}, "tolerance must be a fraction"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InvalidInputError, match=message):
        versors.fix(small_arm(), **options)


def test_a_file_of_version_one_still_opens():
    fixed = versors.load(__file__.replace("test_fix.py", "data/fixed-version-1.gltf"))
    assert (len(fixed.helpers), len(fixed.unfixed().names)) == (2, 3)
    baked = fixed.pose("Twist", 1)
    driven = fixed.drive(baked)
    assert_allclose(driven.world, baked.world, atol=1e-5)
    assert_allclose(driven.morph_weights[2], baked.morph_weights[2], atol=1e-4)
