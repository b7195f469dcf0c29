"""A VRM's node constraints, and the helper bones that they drive, against three-vrm."""

import json

import numpy as np
import pytest
from avatars import as_avatar, avatar_errors, shoulder_width
from fix_errors import positions, reloaded
from models import Model, parse
from numpy.testing import assert_allclose, assert_array_equal
from support import SHARED, need, run_node, validator_errors, z

import versors
import versors.jobs
from versors import (
    Channel,
    Character,
    Clip,
    FileError,
    InvalidInputError,
    Mesh,
    Skeleton,
    Skin,
    quat,
)
from versors.demo import twisting_arm
from versors.doctor.survey import Survey
from versors.rig.roles import ancestors
from versors.rig.rules.constraints import Constraint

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
    assert fixed.helper_nodes
    assert fixed.unfixed().constraints == twist_bone.constraints
    played = run_node("play.mjs", tmp_path / "fixed.vrm", 0, 0.4, 0.9)
    assert_allclose(positions(fixed, fixed.pose(0, [0.4, 0.9]), "lbs"), played, atol=1e-4)
    (animation,) = parse(tmp_path / "fixed.vrm")[0]["animations"]
    keyed = {channel["target"]["node"] for channel in animation["channels"]}
    assert keyed == {1, *fixed.helper_nodes}  # for players that know nothing of constraints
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


def test_constraints_can_be_replaced_and_saved(puppet, tmp_path):
    new = (Constraint(3, 1, "roll", (0.0, 1.0, 0.0), 0.25), puppet.constraints[-1])
    changed = reloaded(puppet.replace(constraints=new), tmp_path / "a.vrm")
    assert changed.constraints == new
    slanted = puppet.replace(constraints=[Constraint(3, 1, "roll", (0.6, 0.8, 0.0))])
    with pytest.raises(FileError, match="roll axis is one of X, Y, Z"):
        slanted.save(tmp_path / "b.vrm")


def test_what_no_player_would_drive_is_refused(twist_bone, tmp_path):
    with pytest.raises(InvalidInputError, match="cannot drive corrective"):
        versors.fix(twist_bone, correctives=2)
    twisting_arm(120, rings=9, sides=6).save(path := tmp_path / "old.gltf")
    path.write_text(json.dumps(parse(path)[0] | {"extensions": {"VRM": {}}}))
    with pytest.raises(InvalidInputError, match=r"VRM 0\.x.*convert it to VRM 1\.0"):
        versors.fix(versors.load(path))
    assert versors.fix(versors.load(path), max_bones=1, driven=True).character.helpers


def real_avatar(name, folder, **options):
    need((SHARED / name).exists(), "needs ../shared/data")
    return as_avatar(SHARED / name, folder / "original.vrm", **options)


@pytest.fixture(scope="module", params=["gltf/mannequiny.glb", "characters/sintel.glb"])
def fixed_avatar(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("avatar")
    original = real_avatar(request.param, folder)
    result = versors.fix(original)
    return original, reloaded(result.character, folder / "fixed.vrm"), result, folder


def influences(character):
    """(vertices, nodes) the weights of every skinned mesh."""
    parts = []
    for mesh in (mesh for mesh in character.meshes if mesh.is_skinned):
        parts.append(dense := np.zeros((len(mesh.skin), len(character.skeleton))))
        rows = np.arange(len(dense))[:, None]
        np.add.at(dense, (rows, mesh.joint_nodes[mesh.skin.joints]), mesh.skin.weights)
    return np.concatenate(parts)


def test_an_avatar_keeps_its_natural_shape(fixed_avatar):
    original, fixed, result, _ = fixed_avatar
    motion = Survey(original).range_of_motion
    for poses in motion.extremes, motion.mixed(20, seed=5):
        rms, worst = avatar_errors(original, fixed, poses)
        assert rms < 0.5
        assert worst < 0.6
    assert result.after.rms / result.before.rms == pytest.approx(
        avatar_errors(original, fixed, motion.extremes)[0], abs=0.01
    )
    natural = shoulder_width(original, original, "natural")
    assert shoulder_width(original, fixed, "lbs") < 1.002 * natural
    at_rest = (positions(each, each.drive(each.pose()), "lbs") for each in (original, fixed))
    assert_allclose(*at_rest, atol=1e-3 * result.size)


def test_helpers_are_symmetric_and_hang_beside_their_joints(fixed_avatar):
    _, fixed, result, _ = fixed_avatar
    bones, parents = dict(fixed.vrm.bone_names), fixed.skeleton.parents
    assert len(fixed.constraints) == len(result.as_dict()["helpers"]) == 16
    assert {"leftHand", "rightHand"} <= {bones[c.source] for c in fixed.constraints}
    places = fixed.pose().world[:, :3, 3]
    for c in fixed.constraints:
        siblings = [other.node for other in fixed.constraints if other.source == c.source]
        assert parents[c.node] in (c.source, parents[c.source], *siblings)
        twins = [o.node for o in fixed.constraints if (o.kind, o.weight) == (c.kind, c.weight)]
        gaps = np.linalg.norm(places[twins] - places[c.node] * [-1, 1, 1], axis=1)
        assert gaps.min() < 0.01 * result.size


def test_three_vrm_plays_it_and_keeps_its_first_person_mesh(fixed_avatar):
    _, fixed, _, folder = fixed_avatar
    before, after = (
        run_node("avatar.mjs", folder / name) for name in ("original.vrm", "fixed.vrm")
    )
    rotations = np.array(fixed.skeleton.rotations)
    for node, name in fixed.vrm.bone_names:
        rotations[node] = np.roll(after["rotations"][name], 1)
    ours = positions(fixed, fixed.drive(fixed.skeleton.pose(rotations=rotations)), "lbs")
    assert np.abs(np.subtract(before["positions"], after["positions"])).max() > 5e-3
    for axis in range(3):  # three.js orders the meshes by its scene graph
        theirs = np.array(after["positions"])[:, axis]
        assert_allclose(np.sort(ours[:, axis]), np.sort(theirs), atol=2e-5)
    assert after["firstPerson"] == before["firstPerson"]
    assert 0 < sum(map(len, after["firstPerson"])) < sum(m.triangles.size for m in fixed.meshes)
    old, new = (parse(folder / name)[0] for name in ("original.vrm", "fixed.vrm"))
    assert new["extensions"] == old["extensions"]
    was, now = validator_errors(folder / "original.vrm", folder / "fixed.vrm")
    assert now <= was


def test_unfixing_gives_back_the_avatar(fixed_avatar):
    original, fixed, _, folder = fixed_avatar
    back = reloaded(fixed.unfixed(), folder / "back.vrm")
    assert (back.names, back.constraints, back.look) == (original.names, (), None)
    assert_allclose(influences(back), influences(original), atol=1e-7)
    assert CONSTRAINT not in json.dumps(parse(folder / "back.vrm")[0])
    report = versors.jobs.check_file(folder / "fixed.vrm")
    assert (report["helpers"], report["rules_lost"]) == (16, False)


@pytest.fixture
def zombie(tmp_path):
    return real_avatar("characters/zombie.glb", tmp_path)


def test_a_second_fix_starts_afresh(zombie, tmp_path):
    first = reloaded(versors.fix(zombie, max_bones=8).character, tmp_path / "first.vrm")
    again = reloaded(versors.fix(first, max_bones=4, look="dqs").character, tmp_path / "again.vrm")
    direct = reloaded(versors.fix(zombie, max_bones=4, look="dqs").character, tmp_path / "b.vrm")
    assert (again.look, again.names, again.constraints) == ("dqs", direct.names, direct.constraints)
    assert_array_equal(influences(again), influences(direct))
    poses = Survey(zombie).range_of_motion.extremes
    natural = versors.fix(zombie, max_bones=4).character
    for look, nearer, further in ("dqs", again, natural), ("natural", natural, again):
        errors = [avatar_errors(zombie, each, poses, look)[0] for each in (nearer, further)]
        assert errors[0] < min(errors[1], 1)


def test_an_avatar_that_lost_its_original_weights_is_not_guessed_at(zombie):
    fixed = versors.fix(zombie, max_bones=2).character
    stripped = fixed.replace(meshes=[m.replace(original_weights=None) for m in fixed.meshes])
    with pytest.raises(InvalidInputError, match="start from the file that was first fixed"):
        stripped.unfixed()


def test_only_the_chosen_joints_are_mended(zombie):
    bones = {name: node for node, name in zombie.vrm.bone_names}
    knee, shoulder, chest = (bones[name] for name in ("leftLowerLeg", "leftUpperArm", "chest"))
    include = [zombie.names[knee], zombie.names[shoulder]]
    fixed = versors.fix(zombie, max_bones=3, include=include, exclude=zombie.names[chest]).character
    assert {c.source for c in fixed.constraints} == {knee, shoulder}
    assert_allclose(influences(fixed)[:, chest], influences(zombie)[:, chest], atol=1e-6)

    lone = versors.fix(zombie, max_bones=1, include="thigh*", symmetric=False)
    assert len(lone.character.constraints) == 1
    assert not versors.fix(zombie, max_bones=1, include="thigh*").changed


def test_wrists_alone_are_mended_though_their_share_of_the_error_is_tiny(tmp_path):
    avatar = real_avatar("characters/sintel.glb", tmp_path)
    result = versors.fix(avatar, include="hand*", max_bones=2)
    assert len(result.character.constraints) == 2
    assert 0.999 < result.after.rms / result.before.rms < 1


def test_spring_bones_keep_their_weights(tmp_path):
    avatar = real_avatar("gltf/mannequiny.glb", tmp_path, springs=["head"])
    fixed = versors.fix(avatar, include="neck*", max_bones=1).character
    (spring,) = avatar.vrm.springs
    before, after = influences(avatar), influences(fixed)
    assert after[np.ix_(before[:, spring] > 0, fixed.helper_nodes)].any()
    assert_allclose(after[:, spring], before[:, spring], atol=1e-6)


@pytest.mark.parametrize("most", [2, 3, 4])
def test_the_head_keeps_its_vertices_at_any_limit_on_influences(tmp_path, most):
    avatar = real_avatar("gltf/mannequiny.glb", tmp_path)
    bones = {name: node for node, name in avatar.vrm.bone_names}
    include = None if most < 4 else [avatar.names[bones[name]] for name in ("neck", "head")]
    result = versors.fix(avatar, max_bones=8, max_influences=most, include=include)
    fixed, head = result.character, bones["head"]
    hiding = [n for n in range(len(fixed.skeleton)) if head in (n, *ancestors(fixed.skeleton, n))]
    after = influences(fixed)
    before = np.pad(influences(avatar), ((0, 0), (0, len(fixed.helper_nodes))))
    assert result.changed or most == 2
    assert not result.changed or np.count_nonzero(after, axis=1).max() <= most
    assert_array_equal(after[:, hiding].any(axis=1), before[:, hiding].any(axis=1))
