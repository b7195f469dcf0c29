import json

import numpy as np
import pytest
from support import z

import versors
from versors import Channel, Character, Clip, Mesh, Skeleton, Skin, quat
from versors.demo import twisting_arm
from versors.doctor.survey import Survey

UNIVERSAL = "UniversalAnimationLibrary/AnimationLibrary_Godot_Standard.gltf"


def findings(character, kind):
    return {f.code: f for f in versors.check(character).findings if f.kind == kind}


def with_rotations(character, times, rotations, interpolation="linear"):
    return character.replace(
        clips=[Clip([Channel(1, "rotation", times, rotations, interpolation)], "Move")]
    )


def test_a_twist():
    report = versors.check(twisting_arm())
    (joint,), (finding,) = report.joints, report.findings
    assert (joint.name, joint.partner, joint.clip) == ("forearm", 0, 0)
    assert (joint.twist, joint.bend, joint.time) == pytest.approx((180, 0, 1), abs=0.2)
    assert joint.distance == pytest.approx(0.05, rel=0.01)  # the middle ring shrinks to the axis
    assert joint.volume_lost == pytest.approx(2 / 3, abs=0.02)
    assert joint.bulge < 1e-5
    assert report.worst == pytest.approx(0.05 / np.linalg.norm([0.6, 0.1, 0.1]), rel=0.01)
    assert (finding.kind, finding.node) == ("blending", 1)
    assert "candy wrapper" in finding.summary


@pytest.mark.parametrize("tolerance", [0.03, 0.01, 0.002])
def test_helpers_needed_follow_the_sag_of_an_evenly_shared_twist(tolerance):
    report = versors.check(twisting_arm(170), tolerance=tolerance)
    sags = 0.05 * (1 - np.cos(np.radians(170) / (2 * np.arange(1, 30))))
    assert report.joints[0].helpers_needed == np.argmax(sags <= tolerance * report.size)


def test_a_bend_bulges_and_is_found_at_its_worst_time():
    report = versors.check(with_rotations(twisting_arm(), [0, 0.7, 2], z([0, 90, 10])))
    (joint,) = report.joints
    assert (joint.twist, joint.bend, joint.time) == pytest.approx((0, 90, 0.7), abs=0.1)
    assert joint.bulge > 0.005
    assert "as it bends 90°, in clip 'Move' at 0.70 s" in report.findings[0].summary


def test_a_character_without_clips_is_swept():
    report = versors.check(twisting_arm().replace(clips=[]))
    assert [clip.name for clip in report.clips] == ["range of motion"]
    assert report.joints[0].twist + report.joints[0].bend == pytest.approx(60, abs=0.01)
    assert report.worst * report.size == pytest.approx(0.05 * (1 - np.cos(np.pi / 6)), rel=0.01)


def test_nothing_to_report():
    assert versors.check(twisting_arm(2)).findings == ()
    for empty in (Skeleton([]), Skeleton([-1])):
        assert versors.check(Character(empty)).worst == 0


def test_painting_faults_are_told_apart():
    """A chain of eight joints along x, bent at its far end."""
    x = np.linspace(0, 7.99, 160)
    joints = np.stack([x.astype(int), np.minimum(x.astype(int) + 1, 7), 0 * x.astype(int)], axis=1)
    weights = np.stack([1 - x % 1 / 2, x % 1 / 2, 0 * x], axis=1)
    skeleton = Skeleton(np.arange(8) - 1, np.minimum(np.arange(8), 1)[:, None] * [1, 0, 0])
    binds = np.linalg.inv(skeleton.pose().world)
    clip = Clip([Channel(7, "rotation", [0, 1], z([0, 90]))])

    def character():
        skin = Skin(np.stack([x, 0 * x + 0.2, 0 * x], axis=1), joints, weights)
        return Character(skeleton, [Mesh(skin, 0, range(8), binds)], [clip])

    assert findings(character(), "weights") == {}
    joints[0], weights[0] = (0, 7, 0), (0.8, 0.2, 0)
    weights[50:53] *= 0.5
    weights[90:92] = 0
    found = findings(character(), "weights")
    assert {code: f.count for code, f in found.items()} == {
        "stray_weight": 1,
        "weight_sum": 3,
        "unweighted": 2,
    }
    assert found["stray_weight"].node == 7
    assert versors.check(character()).joints[0].partner == 6
    assert versors.check(character()).joints[0].distance < 0.2  # the stray vertex is off by more


def test_key_faults():
    arm, times = twisting_arm(), np.arange(30) / 30
    keys = z(np.arange(30.0) * 2)
    assert findings(with_rotations(arm, times, keys), "keys") == {}
    assert (
        findings(with_rotations(arm, times, z(np.arange(30.0) * 40)), "keys") == {}
    )  # fast, but even
    keys[5:] *= -1
    keys[12] *= 1.1
    keys[20] = quat.multiply(keys[20], z(70))
    found = findings(with_rotations(arm, times, keys), "keys")
    assert {code: (f.node, round(f.time * 30), f.count) for code, f in found.items()} == {
        "non_unit": (1, 12, 1),
        "pop": (1, 20, 1),
    }
    assert set(findings(with_rotations(arm, times, keys, "step"), "keys")) == {"non_unit"}


def test_a_sign_flip_is_a_fault_only_where_the_joint_spins():
    keys = z([0, 10, 20]) * [[1], [1], [-1]]
    for interpolation, tangents in ("linear", None), ("cubic", np.zeros((3, 2, 4))):
        channel = Channel(1, "rotation", [0, 1, 2], keys, interpolation, tangents)
        arm = twisting_arm().replace(clips=[Clip([channel])])
        spins = quat.angle(arm.pose(0, np.linspace(1, 2, 50)).rotations[:, 1]).max() > 1
        assert spins == (interpolation == "cubic")
        assert {c: f.time for c, f in findings(arm, "keys").items()} == (
            {"sign_flip": 2} if spins else {}
        )


def test_the_uneven_steps_of_a_sprint_are_no_pop():
    knee = z(np.cumsum([0, 28, 23, 2, 71, -8, -28, -15]))
    assert findings(with_rotations(twisting_arm(), np.arange(8) / 24, knee), "keys") == {}


def test_real_files(gltf_data):
    cesium = versors.check(versors.load(gltf_data / "CesiumMan.glb"))
    assert any("by up to 0.82" in f.summary for f in cesium.findings if f.code == "weight_sum")
    fox = versors.load(gltf_data / "Fox.glb")
    report = versors.check(fox)
    assert {finding.kind for finding in report.findings} == {"blending"}
    distances = [joint.distance for joint in report.joints]
    assert distances == sorted(distances, reverse=True)
    pose = fox.pose(report.joints[0].clip, report.joints[0].time)
    apart = (
        fox.meshes[0].deform(pose, "natural").positions
        - fox.meshes[0].deform(pose, "lbs").positions
    )
    assert np.linalg.norm(apart, axis=1).max() == pytest.approx(distances[0], rel=1e-4)


def test_the_look_is_natural_unless_asked_or_fixed_otherwise():
    arm = with_rotations(twisting_arm(rings=17, sides=8), [0, 1], z([0, 120]))
    for look, report in ("natural", versors.check(arm)), ("dqs", versors.check(arm, look="dqs")):
        pose, (mesh,) = arm.pose(0, report.joints[0].time), arm.meshes
        apart = mesh.deform(pose, look).positions - mesh.deform(pose, "lbs").positions
        assert report.look == look
        assert report.joints[0].distance == pytest.approx(np.linalg.norm(apart, axis=1).max())
    result = versors.fix(arm, max_bones=1, look="dqs")
    report = versors.check(result.character)
    assert (report.look, report.helpers) == ("dqs", 1)
    assert report.joints[0].distance == pytest.approx(result.after.worst)
    assert versors.check(result.character, look="natural").look == "natural"
    with pytest.raises(versors.InvalidInputError, match="look"):
        versors.check(arm, look="lbs")
    with pytest.raises(versors.InvalidInputError, match="clips takes a Character, got int"):
        versors.check(arm, clips=5)


def test_the_angles_are_those_of_the_cited_frame():
    twist = quat.from_rotvec([np.radians(50), 0, 0])
    arm = with_rotations(twisting_arm(), [0, 1, 2, 3], [twist, z(0), z(140), z(0)])
    (joint,) = versors.check(arm).joints
    assert (joint.twist, joint.bend, joint.time) == pytest.approx((0, 140, 2), abs=0.2)


def test_the_joint_that_turned_is_named_though_it_has_no_weight():
    """The skin blends a still hip with a still knee, and the thigh between them turns."""
    skeleton = Skeleton(
        [-1, 0, 1], [[0, 0, 0], [1, 0, 0], [1, 0, 0]], names=["hip", "thigh", "knee"]
    )
    skin = Skin([[1, 0.3, 0], [1, 0, 0.3]], [[0, 2]] * 2, [[0.5, 0.5]] * 2)
    mesh = Mesh(skin, 0, range(3), np.linalg.inv(skeleton.pose().world))
    clip = Clip([Channel(1, "rotation", [0, 1], z([0, 100]))])
    (joint,) = versors.check(Character(skeleton, [mesh], [clip])).joints
    assert (joint.name, joint.partner) == ("thigh", 0)
    assert (joint.twist, joint.bend) == pytest.approx((0, 100), abs=0.2)


def test_stubs_give_way_to_the_range_of_motion():
    arm = twisting_arm()
    clipless = versors.check(arm.replace(clips=[]))
    for times, degrees in ([0, 1 / 30], [0, 5]), ([0, 2], [5, 5]):
        report = versors.check(with_rotations(arm, times, z(degrees)))
        assert report.swept
        assert report.worst == report.range_of_motion.worst == clipless.worst
    gentle = versors.check(twisting_arm(5))
    assert not gentle.swept
    assert gentle.worst < 0.01 * gentle.range_of_motion.worst == 0.01 * clipless.worst
    assert (len(gentle.findings), len(gentle.range_of_motion.findings)) == (0, 1)


def test_a_lower_tolerance_reports_what_can_hardly_be_seen():
    assert versors.check(twisting_arm(30)).findings == ()
    assert len(versors.check(twisting_arm(30), tolerance=1e-4).findings) == 1


def test_libraries_on_the_command_line(cli, tmp_path):
    twisting_arm(5).save("arm.glb")
    twisting_arm(60).save("mild.glb")
    twisting_arm(170).save("wild.glb")
    printed = cli("check", "arm.glb", "--fail-above", "0.5%")  # which its range of motion is over
    assert "No fault shows in its clips" in printed
    assert "a range of motion takes it up to 1.09%" in printed
    both = "check", "arm.glb", "--clips", "mild.glb", "wild.glb", "--look", "dqs"
    report = json.loads(cli(*both, "--json"))
    assert (len(report["clips"]), report["joints"][0]["clip"], report["look"]) == (3, 2, "dqs")
    assert report["worst"] == pytest.approx(versors.check(twisting_arm(170)).worst, rel=1e-4)
    cli(*both, "--fail-above", "0.5%", status=3)

    other = twisting_arm()
    other.replace(skeleton=other.skeleton.replace(names=["a", "b", "c"][: len(other.names)])).save(
        "other.glb"
    )
    assert "other.glb: only 0 of" in cli("check", "arm.glb", "--clips", "other.glb", status=1)

    many = "check", "arm.glb", "mild.glb", "--clips", "wild.glb", "-o", "reports"
    assert "2 done" in cli(*many, "--workers", 1)
    twisting_arm(160, rings=9).save("wild.glb")
    assert "2 done" in cli(*many, "--workers", 1)  # since the library changed


def reweighted(character, vertices, joint):
    mesh, *others = character.meshes
    joints, weights = np.array(mesh.skin.joints), np.array(mesh.skin.weights)
    joints[vertices], weights[vertices] = joint, np.eye(weights.shape[1])[0]
    skin = Skin(mesh.skin.positions, joints, weights)
    return character.replace(meshes=[mesh.replace(skin=skin), *others], clips=[])


def test_vertices_wholly_on_a_far_joint(gltf_data):
    for name, near, far in ("Fox.glb", "Head", "LeftFoot01"), (UNIVERSAL, "hand.L", "shin.R"):
        character = versors.load(gltf_data / name).replace(clips=[])
        mesh = character.meshes[0]
        names = [character.names[node] for node in mesh.joint_nodes]
        near, far = (next(k for k, n in enumerate(names) if part in n) for part in (near, far))
        own = np.flatnonzero(((mesh.skin.joints == near) * mesh.skin.weights).sum(axis=1) > 0.6)
        assert findings(character, "weights") == {}
        for count in 1, 12:
            (found,) = findings(reweighted(character, own[:count], far), "weights").values()
            assert (found.code, found.node, found.count) == (
                "stray_weight",
                mesh.joint_nodes[far],
                count,
            )


def test_a_spear_is_no_stray_but_a_button_is():
    """A chain of eight joints along x. Both pieces are on the first joint, and reach the last."""
    skeleton = Skeleton(np.arange(8) - 1, np.minimum(np.arange(8), 1)[:, None] * [1, 0, 0])
    binds = np.linalg.inv(skeleton.pose().world)
    x = np.linspace(0, 7.9, 400)
    limb = Skin(np.stack([x, 0 * x + 0.1, 0 * x], 1), x.astype(int)[:, None], np.ones((400, 1)))
    for start, expected in (0, {}), (6.9, {"stray_weight": 3}):
        piece = Skin([[start, 0.2, 0], [7, 0.2, 0], [7, 0.3, 0]], [[0]] * 3, [[1.0]] * 3)
        meshes = (
            Mesh(limb, 0, range(8), binds),
            Mesh(piece, 0, range(8), binds, triangles=[[0, 1, 2]]),
        )
        found = findings(Character(skeleton, meshes), "weights")
        assert {code: finding.count for code, finding in found.items()} == expected


def test_a_humanoid_is_reported_briefly_and_truly(gltf_data):
    character = versors.load(gltf_data / UNIVERSAL)
    report = versors.check(character)
    assert len(report.findings) <= 10
    assert report.findings[0].summary.startswith("DEF-thigh.R collapses as it bends 144°")
    assert "So does DEF-thigh.L" in report.findings[0].summary
    mesh = character.meshes[0]
    binds = dict(zip(mesh.joint_nodes.tolist(), np.linalg.inv(mesh.inverse_bind), strict=True))
    for part in report, report.range_of_motion:
        for joint in part.joints[:12]:
            world = character.pose(part.clips[joint.clip], joint.time).world
            now, bound = (np.linalg.solve(m[joint.partner], m[joint.node]) for m in (world, binds))
            half = np.sqrt(np.trace(np.linalg.solve(bound, now)[:3, :3]) + 1) / 2
            halves = np.cos(np.radians([joint.twist, joint.bend]) / 2)
            assert halves.prod() == pytest.approx(half, abs=1e-3)
            assert max(joint.twist, joint.bend) > 20


@pytest.mark.parametrize("name", [UNIVERSAL, "mannequiny.glb"])
def test_a_humanoid_moves_as_a_person_does(gltf_data, name):
    """Both face +z; one is bound in a T-pose and the other with its arms lowered."""
    character = versors.load(gltf_data / name)
    motion = Survey(character).range_of_motion

    def direction(pose, side, start, end):
        world = character.pose(motion.extremes, motion.names.index(pose) + 1).world
        span = world[motion.roles[side, end, 0], :3, 3] - world[motion.roles[side, start, 0], :3, 3]
        return span / np.linalg.norm(span)

    for side in "lr":
        assert direction("arms overhead", side, "arm", "forearm")[1] > 0.9
        assert direction("arms forward", side, "arm", "forearm")[2] > 0.9
        assert direction("thighs raised", side, "thigh", "shin")[2] > 0.9
        assert direction("knees bent", side, "shin", "foot")[2] < -0.5


def test_a_skirt_keeps_still_on_a_humanoid(gltf_data):
    character = versors.load(gltf_data / "mannequiny.glb").replace(clips=[])
    names = [name.replace("ball", "Skirt") for name in character.names]
    renamed = character.replace(skeleton=character.skeleton.replace(names=names))
    for each, moves in (character, True), (renamed, False):
        moved = {character.names[j.node] for j in versors.check(each).joints if j.distance > 1e-4}
        assert ("ball.l" in moved, "upperarm.l" in moved) == (moves, True)


@pytest.mark.parametrize("look", ["natural", "dqs"])
def test_a_fixed_character_without_its_rules_is_measured_alike(look):
    """As Blender exports it: no rules, and helper bones that are not the last nodes."""
    arm = with_rotations(twisting_arm(rings=17, sides=8), [0, 1], z([0, 120]))
    fixed = versors.fix(arm, max_bones=2, look=look).character
    old = fixed.skeleton
    parts = [-1], [[0, 0, 0]], [[1, 0, 0, 0]], [[1, 1, 1]]
    own = old.parents, old.translations, old.rotations, old.scales
    skeleton = Skeleton(
        *map(np.concatenate, zip(own, parts, strict=True)), names=[*old.names, "Rig"]
    )
    before, after = map(versors.check, (fixed, Character(skeleton, fixed.meshes, fixed.clips)))
    assert (after.look, after.helpers) == (look, before.helpers)
    assert after.worst == pytest.approx(before.worst, rel=1e-4)
    at_rest = versors.check(arm, look=look).range_of_motion.worst
    assert after.range_of_motion.worst == pytest.approx(at_rest, rel=0.01)
