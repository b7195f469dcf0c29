import numpy as np
import pytest
from support import z

import versors
from versors import Channel, Character, Clip, Mesh, Skeleton, Skin, quat
from versors.demo import twisting_arm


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
    assert "as it bends" in report.findings[0].summary


def test_a_character_without_clips_is_swept():
    report = versors.check(twisting_arm().replace(clips=[]))
    assert [clip.name for clip in report.clips] == ["range of motion"]
    assert (report.joints[0].twist, report.joints[0].bend) == pytest.approx((60, 60), abs=0.01)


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
        "sign_flip": (1, 5, 1),
        "non_unit": (1, 12, 1),
        "pop": (1, 20, 1),
    }
    assert set(findings(with_rotations(arm, times, keys, "step"), "keys")) == {"non_unit"}


def test_real_files(gltf_data):
    cesium = versors.check(versors.load(gltf_data / "CesiumMan.glb"))
    assert any("by up to 0.82" in f.summary for f in cesium.findings if f.code == "weight_sum")
    fox = versors.load(gltf_data / "Fox.glb")
    report = versors.check(fox)
    assert {finding.kind for finding in report.findings} == {"blending"}
    distances = [joint.distance for joint in report.joints]
    assert distances == sorted(distances, reverse=True)
    pose = fox.pose(report.joints[0].clip, report.joints[0].time)
    apart = fox.meshes[0].deform(pose).positions - fox.meshes[0].deform(pose, "lbs").positions
    assert np.linalg.norm(apart, axis=1).max() == pytest.approx(distances[0], rel=1e-4)
