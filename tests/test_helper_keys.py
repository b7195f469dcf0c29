"""An animation library gets the keys of a fixed character's helper bones."""

import json

import numpy as np
import pytest
from fix_errors import positions, reloaded
from models import parse
from numpy.testing import assert_allclose, assert_array_equal
from ruled import with_rules
from support import run_node, validator_errors

import versors
from versors import Character, Clip, FileError, InvalidInputError, Skeleton, jobs
from versors.demo import twisting_arm


def arm(degrees=150):
    return twisting_arm(degrees, rings=9, sides=6)


def reversed_library(character):
    """Without meshes, and with its nodes in another order."""
    old, last = character.skeleton, len(character.skeleton) - 1
    parts = (part[::-1] for part in (old.translations, old.rotations, old.scales))
    parents = np.where(old.parents < 0, -1, last - old.parents)[::-1]
    clips = (
        Clip([channel.replace(node=last - channel.node) for channel in clip.channels], clip.name)
        for clip in character.clips
    )
    return Character(Skeleton(parents, *parts, names=old.names[::-1]), clips=clips)


@pytest.mark.parametrize("suffix", [".glb", ".usda"])
def test_the_keys_play_the_rules(tmp_path, suffix):
    fixed, (file, keyed) = with_rules(arm()), (tmp_path / f"{n}{suffix}" for n in "ab")
    fixed.save(tmp_path / "fixed.glb")
    reversed_library(arm(-110)).save(file)
    report = jobs.add_helper_keys_file(file, keyed, character=tmp_path / "fixed.glb")
    assert (report["helpers"], report["keyed"]) == (fixed.names[3:], 1)

    library, times = versors.load(keyed), np.linspace(0, 1, 12)
    played = library.pose(0, times)
    ruled = fixed.drive(arm(-110).clips[0].pose(fixed.skeleton, times))
    nodes = [library.names.index(name) for name in report["helpers"]]
    assert np.abs(ruled.scales[:, 3:] - 1).max() > 0.1
    assert_allclose(played.world[:, nodes], ruled.world[:, 3:], atol=0.01)

    with_rules(arm(), helpers=2, seed=1).save(tmp_path / "fewer.glb")
    jobs.add_helper_keys_file(keyed, tmp_path / f"c{suffix}", character=tmp_path / "fewer.glb")
    again = versors.load(tmp_path / f"c{suffix}")
    assert (len(again.helper_nodes), len(again.names)) == (2, len(library.names) - 1)
    assert again.unfixed().names == versors.load(file).names


@pytest.mark.parametrize("meshes", [True, False])
def test_a_real_library_plays_on_the_character_in_three(gltf_data, tmp_path, meshes):
    fox = versors.load(gltf_data / "Fox.glb")
    fixed = with_rules(fox.replace(clips=[]), helpers=6)
    fixed.save(character := tmp_path / "fixed.glb")
    library = reloaded(fox if meshes else fox.replace(meshes=[]), tmp_path / "library.glb")
    keyed = reloaded(versors.add_helper_keys(library, fixed), path := tmp_path / "keyed.glb")
    assert validator_errors(path) <= validator_errors(tmp_path / "library.glb")
    versors.add_helper_keys(library, fixed).save(tmp_path / "keyed.gltf")
    (skin,) = parse(tmp_path / "keyed.gltf")[0]["skins"]
    assert skin["joints"][-6:] == list(keyed.helper_nodes)  # or importers make no bones of them
    assert_array_equal(keyed.pose(2, 0.3).world[:26], fox.pose(2, 0.3).world)

    times = [0.21, 0.5]
    plain = fox.clips[2].pose(fixed.skeleton, times)
    ruled = positions(fixed, fixed.drive(plain), "lbs")
    assert np.abs(ruled - positions(fixed, plain, "lbs")).max() > 0.2
    played = run_node("play_library.mjs", character, path, 2, *times)
    assert_allclose(played, ruled, atol=0.02)

    keyed.unfixed().save(tmp_path / "back.gltf")
    assert (
        json.loads((tmp_path / "back.gltf").read_text())["skins"][0]["joints"]
        == (skin["joints"][:-6])
    )


def test_what_cannot_be_keyed(tmp_path):
    fixed = with_rules(arm())
    with pytest.raises(InvalidInputError, match="has no helper bones"):
        versors.add_helper_keys(arm(), arm())
    with pytest.raises(InvalidInputError, match=r"rules .* are gone"):
        versors.add_helper_keys(arm(), fixed.replace(helpers=[]))
    strange = arm().replace(skeleton=arm().skeleton.replace(names=["a", "b", "c"]))
    with pytest.raises(InvalidInputError, match="retarget"):
        versors.add_helper_keys(strange, fixed)
    fixed.save(character := tmp_path / "fixed.glb")
    arm().save(library := tmp_path / "library.glb")
    for output in character, library:
        with pytest.raises(FileError, match=output.name):
            jobs.add_helper_keys_file(library, output, character=character)
