"""A VRM's own node constraints, against three-vrm."""

import json

import numpy as np
import pytest
from fix_errors import positions, reloaded
from models import Model, parse
from numpy.testing import assert_allclose
from support import run_node, validator_errors, z

import versors
from versors import Channel, Character, Clip, FileError, Mesh, Skeleton, Skin, quat
from versors.demo import twisting_arm

CONSTRAINT = "VRMC_node_constraint"


def constrained(character, path, rules):
    character.save(path)
    document, _ = parse(path)
    for node, rule in rules.items():
        extension = {"specVersion": "1.0", "constraint": rule}
        document["nodes"][node]["extensions"] = {CONSTRAINT: extension}
    document |= {"extensionsUsed": [CONSTRAINT, "VRMC_vrm"], "extensions": {"VRMC_vrm": {}}}
    path.write_text(json.dumps(document))
    return versors.load(path)


@pytest.fixture
def puppet(rng, tmp_path):
    """Every kind, in chains that run against the order of the nodes, on random rest rotations."""
    parents = [-1, 0, 1, 0, 1, 6, 0, 5, -1, -1]
    skeleton = Skeleton(parents, rng.normal(size=(10, 3)), rng.normal(size=(10, 4)))
    skin = Skin(rng.normal(size=(27, 3)), np.arange(27)[:, None] // 3, np.ones((27, 1)))
    mesh = Mesh(skin, 9, range(9), triangles=np.arange(27).reshape(9, 3))
    turns = quat.multiply(skeleton.rotations, quat.from_rotvec(rng.normal(0, 0.6, (3, 10, 3))))
    clip = Clip([Channel(node, "rotation", [0, 1, 2], turns[:, node]) for node in range(4)], "Go")
    rules = {
        3: {"rotation": {"source": 4, "weight": 0.7}},
        4: {"roll": {"source": 2, "rollAxis": "Z", "weight": 0.5}},
        5: {"aim": {"source": 2, "aimAxis": "NegativeY", "weight": 0.8}},
        6: {"roll": {"source": 1, "rollAxis": "X"}},
        8: {"aim": {"source": 7, "aimAxis": "PositiveX"}},
    }
    return constrained(Character(skeleton, [mesh], [clip]), tmp_path / "puppet.gltf", rules)


def test_constraints_play_as_in_three_vrm(puppet, tmp_path):
    times = np.linspace(0.03, 1.97, 9)
    puppet.save(tmp_path / "puppet.vrm")
    expected = run_node("play.mjs", tmp_path / "puppet.vrm", 0, *times)
    assert_allclose(positions(puppet, puppet.pose(0, times), "lbs"), expected, atol=2e-2)
    keys_alone = Clip(puppet.clips[0].channels[:4])
    exact = puppet.drive(keys_alone.pose(puppet.skeleton, times))
    assert_allclose(positions(puppet, exact, "lbs"), expected, atol=2e-5)
    assert_allclose(puppet.pose(keys_alone, times).world, puppet.pose(0, times).world)


def test_the_keys_of_constraints_stay_out_of_their_file(puppet, tmp_path):
    before = parse(tmp_path / "puppet.gltf")[0]
    puppet.save(tmp_path / "same.gltf")
    assert parse(tmp_path / "same.gltf")[0] == before

    nod = Channel(1, "rotation", [0, 2], z([0, 40]))
    changed = puppet.replace(clips=[Clip([*puppet.clips[0].channels, nod], "Go")])
    pose = changed.pose(0, [0.4, 1.3])
    assert_allclose(pose.rotations, changed.drive(pose).rotations, atol=2e-3)
    changed.save(tmp_path / "changed.vrm")
    (animation,) = parse(tmp_path / "changed.vrm")[0]["animations"]
    assert sorted(channel["target"]["node"] for channel in animation["channels"]) == [0, 1, 2, 3]

    plain = reloaded(Character(puppet.skeleton, puppet.meshes, changed.clips), tmp_path / "a.glb")
    assert_allclose(plain.pose(0, [0.4, 1.3]).world, pose.world, atol=1e-5)


@pytest.fixture
def twist_bone(tmp_path):
    """An arm whose blend passes through a bone that takes half of the forearm's roll."""
    arm = twisting_arm(90, rings=33, sides=12)
    (mesh,), old = arm.meshes, arm.skeleton
    outer = (mesh.skin.weights * (mesh.skin.joints == 1)).sum(axis=1)
    shares = np.maximum(1 - np.abs(2 * outer[:, None] - [0, 2, 1]), 0)
    skin = Skin(mesh.skin.positions, np.tile([0, 1, 2], (len(shares), 1)), shares)
    rigged = arm.replace(
        skeleton=Skeleton([*old.parents, 0], old.translations[[0, 1, 2, 1]]),
        meshes=[
            mesh.replace(
                skin=skin, joint_nodes=[0, 1, 3], inverse_bind=mesh.inverse_bind[[0, 1, 1]]
            )
        ],
    )
    rule = {"roll": {"source": 1, "rollAxis": "X", "weight": 0.5}}
    return constrained(rigged, tmp_path / "arm.gltf", {3: rule})


def test_check_sees_a_twist_bone_share_the_twist(twist_bone):
    for avatar, half in (twist_bone, 45), (twist_bone.replace(clips=[]), 30):
        twist = max(joint.twist for joint in versors.check(avatar).joints)
        assert twist == pytest.approx(half, abs=0.5)
    report, sag = versors.check(twist_bone), 0.05 * (1 - np.cos(np.pi / 8))
    assert report.worst * report.size == pytest.approx(sag, rel=0.03)


def test_a_fixed_avatar_keeps_its_constraints_and_plays_alike(twist_bone, tmp_path):
    result = versors.fix(twist_bone, max_bones=2)
    fixed = reloaded(result.character, tmp_path / "fixed.vrm")
    assert fixed.helpers
    assert fixed.constraints == twist_bone.constraints
    played = run_node("play.mjs", tmp_path / "fixed.vrm", 0, 0.4, 0.9)
    assert_allclose(positions(fixed, fixed.pose(0, [0.4, 0.9]), "lbs"), played, atol=1e-4)
    assert validator_errors(tmp_path / "fixed.vrm") == [set()]


def test_a_circle_of_constraints_is_refused(tmp_path):
    rules = {0: {"rotation": {"source": 1}}, 1: {"rotation": {"source": 0}}}
    with pytest.raises(FileError, match=r"constraint on node \d depends on itself"):
        constrained(twisting_arm(), tmp_path / "a.gltf", rules)


def test_only_an_avatar_is_saved_as_a_vrm(tmp_path):
    for plain in versors.load(Model().write(tmp_path / "plain.glb")), twisting_arm():
        with pytest.raises(FileError, match=r"no table of human bones.*save it as \.glb"):
            plain.save(tmp_path / "out.vrm")
    assert not (tmp_path / "out.vrm").exists()
