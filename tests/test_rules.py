"""Rules in a character: their keys, their weights, and the room that those take in a file."""

import numpy as np
import pytest
from consumers import run_gltfpack
from fix_errors import positions, reloaded
from numpy.testing import assert_allclose
from ruled import wild_clip, with_rules
from support import validator_errors

import versors
from versors import Channel, Clip, InvalidInputError
from versors.demo import twisting_arm


def arm():
    return twisting_arm(150, rings=9, sides=6)


def dense_weights(mesh):
    skin = mesh.skin
    return (np.eye(len(mesh.joint_nodes))[skin.joints] * skin.weights[..., None]).sum(axis=1)


def test_keys_follow_the_rule_between_them(rng, tmp_path):
    fixed = with_rules(arm().replace(clips=[wild_clip(arm(), rng, ["rotation"])]), strength=2)
    fixed = reloaded(fixed, tmp_path / "a.glb")
    baked = fixed.pose(0, rng.uniform(0, 3, 500))
    driven, nodes = fixed.drive(baked), list(fixed.helper_nodes)
    points = np.hstack([fixed.helpers[0].radius * np.eye(3), np.ones((3, 1))]).T
    strays = np.linalg.norm((baked.world - driven.world)[:, nodes] @ points, axis=-2)
    assert 1e-4 < strays.max() / fixed.helpers[0].radius < 0.02


def test_a_helper_is_keyed_along_with_its_source():
    """An engine layers such clips, so one must not hold a helper that it has nothing to do with."""
    fixed, still = with_rules(arm()), [[1, 0, 0, 0]] * 2
    for node, keyed in (0, {0}), (1, {1, *fixed.helper_nodes}):
        clip = fixed.clip(Clip([Channel(node, "rotation", [0, 1], still)]))
        assert {channel.node for channel in clip.channels} == keyed


def test_a_source_that_usd_splits_in_two_still_drives(tmp_path):
    """Its scale does not fit float16, so its rotation goes to a joint of its own."""
    skeleton = arm().skeleton.replace(scales=[[1, 1, 1], [1.2345, 1.2345, 1.2345], [1, 1, 1]])
    fixed = with_rules(arm().replace(skeleton=skeleton), correctives=1)
    loaded = reloaded(fixed, tmp_path / "a.usda")
    assert "forearm_motion" in loaded.names
    shapes = (positions(each, each.drive(each.pose(0, 0.5)), "lbs") for each in (fixed, loaded))
    assert_allclose(*shapes, atol=1e-5)


def test_rules_must_fit_the_character():
    fixed = with_rules(arm(), correctives=2)
    with pytest.raises(InvalidInputError, match="lacks the helper bone"):
        fixed.replace(helpers=[fixed.helpers[0].replace(host=1)])
    with pytest.raises(InvalidInputError, match="need 3 morph targets on node 2, which has 2"):
        fixed.replace(correctives=fixed.correctives.replace(first_targets={2: 1}))
    with pytest.raises(InvalidInputError, match="follows node 9"):
        fixed.replace(correctives=fixed.correctives.replace(sources=[9, 9, 9]))
    bare = fixed.replace(meshes=[], clips=[])
    assert bare.correctives is None
    assert_allclose(bare.drive(bare.pose()).world, bare.pose().world, atol=1e-6)


@pytest.mark.parametrize("options", [[], ["-cc"], ["-noq", "-vi"]], ids=str)
def test_weights_take_no_more_room_than_the_file_gave_them(tmp_path, options):
    """A dense mesh with a byte to a weight; also compressed; or in interleaved floats."""
    twisting_arm(150, rings=250, sides=120).save(tmp_path / "arm.glb")
    run_gltfpack(tmp_path / "arm.glb", before := tmp_path / "packed.glb", "-kn", *options)
    original = versors.load(before)
    fixed = reloaded(with_rules(original), after := tmp_path / "fixed.glb")
    sizes = [path.stat().st_size for path in (before, after)]
    assert sizes[1] - sizes[0] < max(0.35 * sizes[0], 150_000)
    assert validator_errors(after) == validator_errors(before)
    assert dense_weights(fixed.meshes[0])[:, 2:].max() > 0.3
    weights = (dense_weights(each.meshes[0]) for each in (fixed.unfixed(), original))
    assert_allclose(*weights, atol=1e-5 if "-noq" in options else 1e-6)


@pytest.mark.parametrize("name", ["gltf/Fox.glb", "gltf/mannequiny.glb", "characters/zombie.glb"])
def test_a_fix_adds_little_to_a_file(shared, tmp_path, name):
    original = versors.load(shared / name)
    fixed = versors.fix(original).character
    assert len(fixed.helpers) >= 12
    for suffix in ".glb", ".usdc":
        paths = [tmp_path / f"{stage}{suffix}" for stage in ("before", "after")]
        original.save(paths[0])
        fixed.save(paths[1])
        before, after = (path.stat().st_size for path in paths)
        assert after - before < max(0.35 * before, 150_000), suffix
