"""Blending, transitions, inverse kinematics and retargeting."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import assert_same_rotation, run_python, unit, z

import versors
from versors import Channel, Clip, InvalidInputError, Skeleton, motion, quat

ARM = Skeleton(
    [-1, 0, 1, 2, 3], [[0, 0, 0], [1, 0, 0], [1, 0, 0], [0.8, 0, 0], [0.3, 0, 0]], names="rabcd"
)


def random_pose(skeleton, rng, *shape):
    count = (*shape, len(skeleton))
    return skeleton.pose(
        rng.normal(size=(*count, 3)), rng.normal(size=(*count, 4)), rng.uniform(1, 2, (*count, 3))
    )


def places(pose):
    return pose.world[..., :3, 3].astype(float)


@pytest.fixture
def walk(shared):
    return versors.load(shared / "bvh" / "toolbox_walk01.bvh")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_blend_is_the_weighted_mean(rng, dtype, count):
    skeleton = Skeleton(np.arange(-1, 6), np.zeros((7, 3), dtype))
    poses = [
        random_pose(skeleton, rng, *shape) for shape in [(9,), (), (2, 1), (9,), (2, 9)][:count]
    ]
    weights, masks = rng.random((9, count)), rng.random((count, 7))
    found = motion.blend(poses, weights, masks=masks)
    shares = (weights.T[:, None, :, None] * masks[:, None, None, :])[..., None]
    shares = shares / shares.sum(axis=0)
    t, q, s = (
        np.array([np.broadcast_to(getattr(p, name), (2, 9, 7, size)) for p in poses])
        for name, size in (("translations", 3), ("rotations", 4), ("scales", 3))
    )
    heaviest = np.take_along_axis(q, shares.argmax(axis=0)[None], 0)
    q = unit((q * shares * np.sign((q * heaviest).sum(-1, keepdims=True))).sum(axis=0))
    expected = skeleton.pose((t * shares).sum(axis=0), q, (s * shares).sum(axis=0))
    assert found.world.dtype == dtype
    np.testing.assert_allclose(
        np.broadcast_to(found.world, expected.world.shape), expected.world, atol=2e-4
    )


def test_blend_goes_the_short_way_and_masks_choose():
    a, b = (ARM.pose(rotations=np.tile(z(d), (5, 1)), morph_weights={0: [d]}) for d in (170, -170))
    assert_same_rotation(motion.blend([a, b]).rotations[0], z(180))
    assert motion.blend([a, b], [3, 1]).morph_weights[0].tolist() == [85]
    masked = motion.blend([a, b], masks=[[0, 1, 0, 0, 0], motion.mask(ARM, "b")])
    assert_same_rotation(masked.rotations, z(np.array([0.0, 170, -170, -170, -170])))
    with pytest.raises(InvalidInputError, match="one skeleton"):
        motion.blend([a, Skeleton([-1]).pose()])


def test_an_additive_layer(rng):
    layer, reference = random_pose(ARM, rng, 4), random_pose(ARM, rng)
    np.testing.assert_allclose(
        motion.add_layer(reference, layer, reference).world, layer.world, atol=1e-12
    )
    base, more = (ARM.pose(rotations=np.tile(z(d), (5, 1))) for d in (10, 40))
    found = motion.add_layer(base, more, ARM.pose(), 0.5, mask=motion.mask(ARM, "c"))
    assert_same_rotation(found.rotations, z(np.array([10.0, 10, 10, 30, 30])))


def test_a_crossfade_is_each_clip_outside_it_and_does_not_slide(walk):
    clip = walk.clips[0]
    step = clip.channels[0].times[1]
    faded = motion.crossfade(walk.skeleton, clip, clip, 10 * step)
    times = np.arange(191) * step
    assert faded.end == pytest.approx(times[-1])
    found, own = walk.pose(faded, times), walk.pose(clip, times[:101])
    np.testing.assert_allclose(found.world[:91], own.world[:91], atol=1e-9)
    assert_same_rotation(found.rotations[100:, 5], own.rotations[10:, 5], 1e-9)
    strides = [np.abs(np.diff(places(pose)[:, 0], axis=0)).max() for pose in (found, own)]
    assert strides[0] < 2 * strides[1]


def test_a_loop_closes_in_pose_and_speed(walk):
    looped = motion.loop(walk.skeleton, walk.clips[0])
    pose = walk.pose(looped, looped.channels[0].times[[0, 1, -2, -1]])
    np.testing.assert_allclose(pose.world[0], pose.world[3], atol=1e-9)
    leaving, arriving = places(pose)[1::2] - places(pose)[::2]
    assert np.abs(leaving - arriving).max() < 0.1 * np.abs(leaving).max()


def test_root_motion_and_the_rest_give_the_original(walk):
    clip = walk.clips[0]
    times = clip.channels[0].times
    still, path = motion.extract_root_motion(walk.skeleton, clip)
    left, (shift, turn) = places(walk.pose(still, times)), path(times)
    assert np.ptp(left[:, 0], axis=0)[[0, 2]].max() < 1e-9 < np.ptp(left[:, 0, 1])
    np.testing.assert_allclose(
        quat.rotate(turn[:, None], left) + shift[:, None], places(walk.pose(clip, times)), atol=1e-9
    )


@pytest.mark.parametrize("scale", [[1, 1, 1], [-2, 2, 2]])
@pytest.mark.parametrize("straight", [False, True])
def test_two_bones_reach_and_point_to_the_pole(rng, scale, straight):
    rotations = None if straight else quat.random((200, 5), seed=1)
    pose = ARM.pose(rotations=rotations, scales=[scale] + [[1, 1, 1]] * 4)
    root, size = places(pose)[..., 1, :], scale[1]
    direction, distance = unit(rng.normal(size=(200, 3))), rng.uniform(0.25, 2.5, (200, 1))
    target, pole = root + size * distance * direction, rng.normal(size=(200, 3))
    for hint in (None, pole):
        found = places(motion.two_bone_ik(pose, "a", "b", "c", target, hint))
        np.testing.assert_allclose(
            found[:, 3], root + size * np.minimum(distance, 1.8) * direction, atol=1e-7
        )
    bent = distance[:, 0] < 1.79
    elbow, wanted = (unit(np.cross(direction, p - root)[bent]) for p in (found[:, 2], pole))
    np.testing.assert_allclose(elbow, wanted, atol=1e-7)


def test_ik_leaves_a_pose_that_is_right(rng):
    pose = ARM.pose(rotations=quat.random((50, 5), seed=2))
    for found in (
        motion.two_bone_ik(pose, 1, 2, 3, places(pose)[:, 3]),
        motion.two_bone_ik(pose, 1, 2, 3, [5, 5, 5], weight=0),
        motion.chain_ik(pose, 0, 4, places(pose)[:, 4]),
    ):
        np.testing.assert_allclose(found.world, pose.world, atol=1e-7)


def test_aim(rng):
    pose, target = ARM.pose(rotations=quat.random((50, 5), seed=3)), rng.normal(size=(50, 3))
    world = motion.aim_ik(pose, "b", target, (0, 0, 1), up=(0, 1, 0)).world[:, 2, :3]
    np.testing.assert_allclose(world[..., 2], unit(target - world[..., 3]), atol=1e-12)
    np.testing.assert_allclose(world[:, 1, 0], 0, atol=1e-12)
    assert (world[:, 1, 1] > 0).all()


def test_a_chain_reaches_within_its_limits(rng):
    limits = {
        "a": motion.Limit((1, 0, 0), (-0.5, 0.5), 1.0),
        "b": motion.Limit((0, 0, 1), (0, 2.5)),
    }
    wanted = quat.identity((200, 5))
    wanted[:, 1] = quat.from_rotvec(rng.uniform(-0.45, 0.45, (200, 3)))
    wanted[:, 2] = z(rng.uniform(0, 140, 200))
    target = places(ARM.pose(rotations=wanted))[:, 4]
    found = motion.chain_ik(ARM.pose(), "a", "d", target, limits=limits)
    assert np.linalg.norm(places(found)[:, 4] - target, axis=-1).max() < 1e-3
    hinge = Rotation.from_quat(found.rotations[:, 2], scalar_first=True).as_rotvec()
    assert np.abs(hinge[:, :2]).max() < 1e-9
    assert -1e-9 < hinge[:, 2].min() < hinge[:, 2].max() < 2.5 + 1e-9
    swing, twist = quat.swing_twist(found.rotations[:, 1], (1, 0, 0))
    assert quat.angle(swing).max() < 1 + 1e-9
    assert quat.angle(twist).max() < 0.5 + 1e-9


def test_a_straight_chain_bends_toward_a_target_on_its_line():
    found = motion.chain_ik(ARM.pose(), "r", "d", [1.5, 0, 0])
    np.testing.assert_allclose(places(found)[4], [1.5, 0, 0], atol=1e-3)


def test_retargeting_undoes_other_axes_and_size(walk):
    source, count = walk.skeleton, len(walk.skeleton)
    turn, axes = (
        quat.from_euler([90, 180], "xz", intrinsic=False, degrees=True),
        quat.random(count, seed=4),
    )
    above = np.where(source.parents[:, None] < 0, quat.identity(), axes[source.parents])
    offsets = quat.rotate(quat.conjugate(above), 0.01 * quat.rotate(turn, source.translations))
    names = [f"mixamorig:{name}" for name in source.names]
    target = Skeleton(source.parents, offsets, quat.relative(above, axes), names=names)
    times = walk.clips[0].channels[0].times
    found = motion.retarget(source, walk.clips[0], target).pose(target, times)
    np.testing.assert_allclose(
        places(found), 0.01 * quat.rotate(turn, places(walk.pose(0, times))), atol=1e-9
    )


def test_a_given_map():
    other = Skeleton([-1, 0, 1], [[0, 0, 0], [0, 2, 0], [0, 2, 0]], names="xyz")
    clip = Clip([Channel(2, "rotation", [0, 1], z(np.array([0.0, 90])))])
    found = motion.retarget(ARM, clip, other, {"x": "a", "y": "b", "z": "c"}).pose(other, 1.0)
    upper, lower = np.diff(places(found), axis=0)
    assert upper @ lower == pytest.approx(0, abs=1e-12)
    with pytest.raises(InvalidInputError, match="give a map"):
        motion.retarget(ARM, clip, other)


@pytest.mark.parametrize("name", ["cmu_12_01_walk", "pymo_walk", "rokoko_jesse_dance"])
def test_a_bvh_walk_drives_a_gltf_humanoid(shared, name, tmp_path):
    source = versors.load(shared / "bvh" / f"{name}.bvh")
    versors.convert(
        shared / "bvh" / f"{name}.bvh", tmp_path / "a.glb", onto=shared / "gltf" / "mannequiny.glb"
    )
    target = versors.load(tmp_path / "a.glb")
    pairs = motion.match_joints(source.skeleton, target.skeleton)
    times = source.clips[0].channels[0].times[1::20]
    ours, theirs = places(target.pose(name, times)), places(source.pose(0, times))
    for bone in (
        ("thigh.l", "calf.l"),
        ("calf.r", "foot.r"),
        ("upperarm.l", "lowerarm.l"),
        ("lowerarm.r", "hand.r"),
    ):
        a, b = (ours[:, target.skeleton.index(joint)] for joint in bone)
        c, d = (theirs[:, source.skeleton.index(pairs[joint])] for joint in bone)
        np.testing.assert_allclose(unit(b - a), unit(d - c), atol=1e-3)
    lowest = np.min(
        [m.deform(target.pose(name, times)).positions[..., 1].min(axis=1) for m in target.meshes],
        axis=0,
    )
    assert abs(np.median(lowest)) < 0.06


@pytest.mark.parametrize("weights", [{9: [1.0]}, {0: [1.0] * 3}, {0: np.ones((5, 2))}])
def test_morph_weights_that_do_not_fit(weights):
    base, other = (
        ARM.pose(np.zeros((2, 5, 3)), morph_weights={0: [0, 1]}),
        ARM.pose(morph_weights=weights),
    )
    with pytest.raises(InvalidInputError, match="morph_weights"):
        motion.blend([base, other])
    with pytest.raises(InvalidInputError, match="morph_weights"):
        motion.add_layer(base, other, base)


def test_extreme_and_wrong_arguments():
    long, usual = (motion.aim_ik(ARM.pose(), "a", [1, 5, 0], [x, 0, 0]) for x in (1e200, 1))
    assert_same_rotation(long.rotations, usual.rotations)
    with pytest.raises(InvalidInputError, match="under 1e100"):
        motion.chain_ik(ARM.pose(), "r", "d", [1e200, 0, 0])
    with pytest.raises(InvalidInputError, match="limits must be a mapping"):
        motion.chain_ik(ARM.pose(), "r", "d", [1, 1, 0], limits=3)


def test_the_command_takes_a_map_for_a_rig_with_no_names(shared, tmp_path):
    names = {2: "Hips", 19: "Neck", 3: "RightUpLeg", 4: "RightLeg", 5: "RightFoot"}
    names |= {7: "LeftUpLeg", 8: "LeftLeg", 9: "LeftFoot"}
    man, walk = shared / "gltf" / "CesiumMan.glb", shared / "bvh" / "toolbox_walk01.bvh"
    (tmp_path / "map.json").write_text(json.dumps({f"node_{k}": v for k, v in names.items()}))
    arguments = walk, "--onto", man, "--joints", tmp_path / "map.json", "-o", tmp_path / "a.glb"
    run_python("-m", "versors", "convert", *arguments)
    source, found = versors.load(walk), places(versors.load(tmp_path / "a.glb").pose(0, 1.0))
    thigh, knee = places(source.pose(0, 1.0))[[source.names.index(names[k]) for k in (3, 4)]]
    facing_x = Rotation.from_euler("y", 90, degrees=True)  # as this character does
    np.testing.assert_allclose(
        unit(found[4] - found[3]), facing_x.apply(unit(knee - thigh)), atol=0.02
    )


def test_a_clip_that_stands_a_z_up_skeleton_along_y(walk):
    source, clip = walk.skeleton, walk.clips[0]
    times, tip = clip.channels[0].times, quat.from_euler([90], "x", intrinsic=True, degrees=True)
    lying = Skeleton(source.parents, quat.rotate(tip, source.translations), names=source.names)
    pose = walk.pose(clip, times)
    rotations = quat.multiply(quat.multiply(tip, pose.rotations), quat.conjugate(tip))
    rotations[:, 0] = quat.multiply(quat.conjugate(tip), rotations[:, 0])
    translations = quat.rotate(tip, pose.translations)
    translations[:, 0] = pose.translations[:, 0]
    stood_up = motion.to_clip(lying.pose(translations, rotations), times)
    found = motion.retarget(lying, stood_up, source).pose(source, times)
    np.testing.assert_allclose(places(found), places(pose), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_crossfade_of_sparse_keys_keeps_the_second_clip(dtype):
    node = Skeleton([-1])
    slide = Clip([Channel(0, "translation", np.array([0, 1], dtype), [[0, 1, 0], [2, 1, 0]])])
    twice = motion.crossfade(node, slide, slide, 0.2)
    times = np.linspace(0, 1.8, 10)
    np.testing.assert_allclose(twice.pose(node, times).translations[:, 0, 0], 2 * times, atol=1e-5)
