"""Files that earlier code wrote, in tests/data. Never write those again: add a version."""

import json

import numpy as np
import pytest
import usd_reference
from fix_errors import positions, reloaded
from numpy.testing import assert_allclose
from pxr import Sdf, Usd
from scipy.spatial.transform import Rotation
from support import ROOT, run_node, scipy_rotation, validator_errors

import versors
from versors import FileError

DATA = ROOT / "tests" / "data"
FILES = [f"fixed-version-{version}.{suffix}" for version in (1, 2) for suffix in ("gltf", "usda")]


def rules_in(path):
    """The helpers' rules and the correctives', read as the docs say and without Versors."""
    if path.suffix == ".usda":
        stored = json.loads(Sdf.Layer.OpenAsAnonymous(str(path)).customLayerData["versors"])
        return stored["version"], list(stored["helpers"].values()), stored["correctives"]
    document = json.loads(path.read_text())
    ours = [each.get("extras", {}).get("versors", {}) for each in (*document["nodes"], document)]
    (version,) = {each["version"] for each in ours if each}
    (correctives,) = (each["correctives"] for each in ours if "correctives" in each)
    return version, [each["helper"] for each in ours if "helper" in each], correctives


def terms(rule, local):
    x, y, z, w = (Rotation.from_quat(rule["sourceBindRotation"]).inv() * local).as_quat()
    k = w * np.linalg.norm([x, y, z]) ** 3
    return np.array([x * x, x * y, x * z, y * y, y * z, z * z, k * x, k * y, k * z])


@pytest.mark.parametrize("name", FILES)
def test_it_opens_plays_and_drives(tmp_path, name):
    fixed = versors.load(DATA / name)
    assert (len(fixed.helpers), fixed.look) == (2, "dqs" if "1" in name else "natural")
    assert fixed.clips == fixed.source.original.clips  # the stored keys, with none baked anew
    times = np.linspace(0, 1, 8)
    baked = positions(fixed, fixed.pose("Twist", times), "lbs")
    undriven = fixed.unfixed().clips[0].pose(fixed.skeleton, times)
    assert_allclose(positions(fixed, fixed.drive(undriven), "lbs"), baked, atol=3e-4)
    assert np.abs(positions(fixed, undriven, "lbs") - baked).max() > 0.01

    if name.endswith("usda"):
        stage = Usd.Stage.Open(str(DATA / name))
        assert usd_reference.distance(fixed, fixed.pose("Twist", 0.5), stage, 0.5, "lbs") < 1e-4
    else:
        fixed.save(tmp_path / "same.glb")
        assert validator_errors(DATA / name) == [set()]
        assert_allclose(
            run_node("play.mjs", tmp_path / "same.glb", 0, *times[:-1]), baked[:-1], atol=1e-5
        )


@pytest.mark.parametrize("name", FILES)
def test_it_is_unfixed_and_fixed_afresh(tmp_path, name):
    fixed = versors.load(DATA / name)
    plain = reloaded(fixed.unfixed(), tmp_path / name)
    (mesh,) = plain.meshes
    assert plain.names == [each for each in fixed.names if each not in fixed.names[-2:]]
    assert (plain.look, mesh.skin.morph_count, mesh.original_weights) == (None, 0, None)
    on_forearm = mesh.joint_nodes[mesh.skin.joints] == plain.names.index("forearm")
    ramp = np.clip(mesh.skin.positions[:, 0] / 0.3 - 0.5, 0, 1)
    assert_allclose((mesh.skin.weights * on_forearm).sum(axis=1), ramp, atol=1e-6)

    again = reloaded(versors.fix(fixed, max_bones=1).character, tmp_path / f"again-{name}")
    assert [type(helper) for helper in again.helpers] == [versors.Helper]
    assert (len(again.names), again.correctives) == (len(plain.names) + 1, None)


@pytest.mark.parametrize("name", FILES[2:])
def test_version_two_means_what_the_docs_say(rng, name):
    fixed, (_, helpers, correctives) = versors.load(DATA / name), rules_in(DATA / name)
    for local in Rotation.random(20, rng=rng):
        rotations = np.array(fixed.skeleton.rotations)
        rotations[fixed.names.index("forearm")] = local.as_quat(scalar_first=True) * rng.choice(
            [-1, 1]
        )
        pose = fixed.drive(fixed.skeleton.pose(rotations=rotations))
        for node, rule in zip(fixed.helper_nodes, helpers, strict=True):
            values = {
                path: np.dot(rows, terms(rule, local)) for path, rows in rule["gains"].items()
            }
            rest = Rotation.from_quat(rule["restRotation"])
            translation = rule["restTranslation"] + rest.apply(values["translation"])
            rotation = rest * Rotation.from_quat([*values["rotation"], 1])
            assert_allclose(pose.translations[node], translation, atol=1e-6)
            assert (scipy_rotation(pose.rotations[node]).inv() * rotation).magnitude() < 1e-6
            assert_allclose(pose.scales[node], np.clip(1 + values["scale"], 0.25, 3), atol=1e-6)
        weights = sum(np.dot(each["gains"], terms(each, local)) for each in correctives["drivers"])
        assert_allclose(pose.morph_weights[fixed.meshes[0].node], weights, atol=1e-5)


@pytest.mark.parametrize("name", FILES)
def test_rules_are_written_as_they_were(tmp_path, name):
    fixed = versors.load(DATA / name)
    copies = [helper.replace() for helper in fixed.helpers]
    fixed.replace(helpers=copies, correctives=fixed.correctives.replace()).save(tmp_path / name)
    written, stored = (
        json.loads(json.dumps(rules_in(folder / name)), parse_float=np.float32)
        for folder in (tmp_path, DATA)
    )
    assert written == stored


@pytest.mark.parametrize("name", FILES)
def test_rules_cross_formats(tmp_path, name):
    fixed = versors.load(DATA / name)
    other = reloaded(fixed, tmp_path / ("a.usdc" if name.endswith("gltf") else "a.glb"))
    shapes = (
        positions(each, each.drive(each.unfixed().clips[0].pose(each.skeleton, 0.5)), "lbs")
        for each in (fixed, other)
    )
    assert_allclose(*shapes, atol=1e-6)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("sourceBindRotation", [0, 0, 0, 0], "must be a unit quaternion"),
        ("radius", 0, "radius must be positive"),
        ("gains", {"translation": [[0] * 9] * 2}, "translation"),
        ("look", "lbs", "look"),
        ("source", {"node": 99}, "node"),
        ("source", {"node": 4}, "follows node 4, which is a helper bone"),
    ],
)
def test_a_bad_rule_is_refused(tmp_path, key, value, message):
    document = json.loads((DATA / FILES[2]).read_text())
    document["nodes"][3]["extras"]["versors"]["helper"][key] = value
    (tmp_path / "a.gltf").write_text(json.dumps(document))
    with pytest.raises(FileError, match=message):
        versors.load(tmp_path / "a.gltf")


def test_a_file_that_lost_its_morph_targets_opens(tmp_path):
    document = json.loads((DATA / FILES[2]).read_text())
    (mesh,) = document["meshes"]
    del mesh["weights"], mesh["extras"], mesh["primitives"][0]["targets"], document["animations"]
    (tmp_path / "a.gltf").write_text(json.dumps(document))
    loaded = versors.load(tmp_path / "a.gltf")
    assert (len(loaded.helpers), loaded.correctives) == (2, None)
