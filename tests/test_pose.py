import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp
from support import affine, stretched_matrices, unit, z, z_matrix

from versors import Channel, Character, Clip, InvalidInputError, InvalidRotationError, Skeleton

TYPES = pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 3e-5), (np.float64, 1e-12)])
ONE_NODE = Skeleton([-1])


def shuffled_tree(rng, count):
    order = rng.permutation(count)
    parents = np.empty(count, int)
    parents[order] = [order[rng.integers(k)] if k > 1 else -1 for k in range(count)]
    return parents


def sample(times, *channel, **options):
    return Clip([Channel(0, *channel, **options)]).pose(ONE_NODE, times)


@TYPES
def test_local_to_world(rng, dtype, tolerance):
    parents = shuffled_tree(rng, 40)
    translations, rotations = rng.normal(size=(19, 40, 3)), rng.normal(size=(19, 40, 4))
    scales = rng.uniform(0.7, 1.3, (40, 3)) * rng.choice([-1, 1], (40, 3))
    pose = Skeleton(parents, scales=scales.astype(dtype)).pose(translations, rotations)
    assert pose.world.dtype == dtype
    assert pose.scales.shape == (19, 40, 3)
    assert_allclose(pose.rotations, unit(rotations), atol=tolerance)
    for k in range(19):
        expected = reference.world_matrices(parents, translations[k], rotations[k], scales)
        assert_allclose(pose.world[k], expected, atol=tolerance)


def test_matrices_with_shear_mirror_and_zero_scale_survive(rng):
    flat = [affine(np.zeros((3, 3))), affine([[0, 1, 2], [0, 2, 4], [0, 0, 1]])]
    matrices = np.concatenate([stretched_matrices(rng, 30), flat])
    assert_allclose(Skeleton.from_matrices([-1] * 32, matrices).pose().world, matrices, atol=1e-14)


def test_a_chain_of_ten_thousand():
    world = Skeleton(np.arange(10_000) - 1, np.tile([0, 1, 0], (10_000, 1))).pose().world
    assert_array_equal(world[:, 1, 3], np.arange(1, 10_001))


@TYPES
def test_clips_match_scipy(rng, dtype, tolerance):
    count, times = 9, rng.uniform(-1, 6, (5, 11))
    channels, expected = [], []
    for node in range(count):
        keys = [np.sort(rng.random(rng.integers(2, 40)) ** 3) * 5 for _ in range(3)]
        places, turns = rng.normal(size=(len(keys[0]), 3)), rng.normal(size=(len(keys[1]), 4))
        sizes, slopes = rng.uniform(0.8, 1.2, (2, len(keys[2]), 3))
        channels += [
            Channel(node, "translation", keys[0], places),
            Channel(node, "rotation", keys[1], turns),
            Channel(node, "scale", keys[2], sizes, "cubic", np.stack([slopes, slopes], axis=1)),
        ]
        held = [times.ravel().clip(k[0], k[-1]) for k in keys]
        expected.append(
            (
                np.stack([np.interp(held[0], keys[0], column) for column in places.T], axis=1),
                Slerp(keys[1], Rotation.from_quat(turns, scalar_first=True))(held[1]).as_quat(
                    scalar_first=True
                ),
                CubicHermiteSpline(keys[2], sizes, slopes)(held[2]),
            )
        )
    skeleton = Skeleton(shuffled_tree(rng, count), np.zeros((count, 3), dtype))
    clip = Clip(channels)
    pose = clip.pose(skeleton, times)
    for k, index in enumerate(np.ndindex(times.shape)):
        translations, rotations, scales = (
            [node[part][k] for node in expected] for part in range(3)
        )
        world = reference.world_matrices(skeleton.parents, translations, rotations, scales)
        assert_allclose(pose.world[index], world, atol=tolerance)
        assert_allclose(pose.translations[index], translations, atol=tolerance)
        assert_allclose(abs((pose.rotations[index] * rotations).sum(1)), 1, atol=tolerance)
        assert_array_equal(clip.pose(skeleton, times[index]).world, pose.world[index])


@pytest.mark.parametrize("interpolation", ["step", "linear"])
def test_reduced_keys_play_as_each_channel_does_alone(rng, interpolation):
    frames, times = (
        np.arange(40, dtype=np.float32) / 30,
        np.r_[rng.uniform(-1, 2, 99), np.arange(40) / 30],
    )
    skeleton, channels = Skeleton([-1] * 6), []
    for node, (path, size) in enumerate([("translation", 3), ("rotation", 4)] * 3):
        keys = frames[rng.random(40) < 0.4]
        channels.append(
            Channel(node, path, keys, rng.normal(size=(len(keys), size)), interpolation)
        )
    together = Clip(channels).pose(skeleton, times).world
    for node, channel in enumerate(channels):
        assert_allclose(
            together[:, node], Clip([channel]).pose(skeleton, times).world[:, node], atol=1e-5
        )


def test_key_search_on_clustered_and_repeated_times(rng):
    for _ in range(30):
        keys = np.cumsum(rng.choice([0, 1e-9, 1e-3, 1, 50], rng.integers(1, 60))) - 20
        times = np.concatenate([keys, np.nextafter(keys, -np.inf), [-np.inf, np.inf, 0]])
        values = np.arange(3.0 * len(keys)).reshape(-1, 3)
        expected = values[np.maximum(np.searchsorted(keys, times, "right") - 1, 0)]
        assert_array_equal(
            sample(times, "translation", keys, values, "step").translations[:, 0], expected
        )


def test_frames_reach_steps_keyed_in_float32():
    frames = np.arange(300)
    values = np.tile(frames[:, None], 3)
    pose = sample(frames / 30, "translation", (frames / 30).astype(np.float32), values, "step")
    assert_array_equal(pose.translations[:, 0], values)


@pytest.mark.parametrize(
    ("end", "middle"), [(z(-90), -45), (z(270), -45), (-z(0), 0), (3 * z(90), 45)]
)
def test_slerp_goes_the_short_way(end, middle):
    assert_allclose(
        sample(0.5, "rotation", [0, 1], [z(0), end]).world[0], z_matrix(middle), atol=1e-15
    )


def test_cubic_rotation_is_normalised():
    pose = sample(0.5, "rotation", [0, 1], z([0, 90]), "cubic", np.zeros((2, 2, 4)))
    assert_allclose(pose.world[0], z_matrix(45), atol=1e-15)


def test_cubic_through_zero_stays_a_rotation():
    pose = sample(0.5, "rotation", [0, 1], [z(30), -z(30)], "cubic", np.zeros((2, 2, 4)))
    assert_allclose(pose.world[0], z_matrix(30), atol=1e-15)


def test_cubic_tangents_scale_with_the_interval():
    pose = sample(1, "weights", [0, 2], [[0], [0]], "cubic", [[[0], [1]], [[0], [0]]])
    assert pose.morph_weights[0] == pytest.approx([0.25])


def test_many_morph_weights(rng):
    values = rng.random((2, 11))
    weights = sample([0.25, 9], "weights", [0, 1], values).morph_weights[0]
    assert_allclose(weights, [0.75 * values[0] + 0.25 * values[1], values[1]])


def test_character_poses():
    clips = [Clip([Channel(0, "rotation", [1, 2], z([0, 90]))], "Turn"), Clip([])]
    character = pickle.loads(
        pickle.dumps(Character(Skeleton([-1], rotations=[z(10)]), clips=clips))
    )
    assert_allclose(character.pose().world[0], z_matrix(10))
    assert_allclose(character.pose(1, 0).world[0], z_matrix(10))
    assert_allclose(character.pose("Turn").world[0], z_matrix(0))
    assert_allclose(character.pose(0, np.timedelta64(1500, "ms")).world[0], z_matrix(45))
    assert character.pose(0, []).world.shape == (0, 1, 4, 4)
    out = np.empty((2, 1, 4, 4))
    pose = character.pose(0, [1, 2], out=out)
    assert pose.world is out
    assert_allclose(pickle.loads(pickle.dumps(pose)).rotations[:, 0], z([0, 90]))
    for which in ("Run", 2):
        with pytest.raises(InvalidInputError, match=r"the clips are 0 'Turn', 1 \(unnamed\)"):
            character.pose(which, 0)


@pytest.mark.parametrize("value", [0, np.nan, np.inf, 1e-15])
def test_bad_rotations_are_named(value):
    rotations = np.tile(z(5), (10, 1))
    rotations[7] = value
    with pytest.raises(InvalidRotationError, match=r"rotations\[7\]"):
        Skeleton([-1] * 10, rotations=rotations)
    with pytest.raises(InvalidRotationError, match=r"rotations\[7, 0\]"):
        ONE_NODE.pose(rotations=rotations[:, None])
    with pytest.raises(InvalidRotationError, match=r"values\[7\]"):
        Channel(0, "rotation", range(10), rotations)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Skeleton([-1, 2, 3, 2]), "node [23] .* its own ancestor"),
        (lambda: Skeleton([-1, 5]), r"parents\[1\] must be -1 or a node below 2"),
        (lambda: Skeleton([-1], names="ab"), "expected 1 names"),
        (lambda: ONE_NODE.index("hip"), "there are 'node_0'"),
        (lambda: ONE_NODE.pose([[0, np.inf, 0]]), r"translations\[0, 1\] must be finite"),
        (lambda: ONE_NODE.pose(np.ones((2, 1, 3)), np.ones((3, 1, 4))), "must broadcast"),
        (lambda: sample([0, np.nan], "scale", [0], [[1, 1, 1]]), r"time\[1\] must be a number"),
        (lambda: sample(0, "scale", [0, 2, 1], np.ones((3, 3))), r"times\[2\]"),
        (lambda: sample(0, "scale", [], np.ones((0, 3))), "at least one key"),
        (lambda: sample(0, "scale", [0], [[1, 1, 1]], "cubic"), "tangents go with"),
        (lambda: Clip([Channel(1, "scale", [0], [[1, 1, 1]])]).pose(ONE_NODE, 0), "drives node 1"),
        (lambda: Character(ONE_NODE).pose(time=1), "needs a clip"),
        (lambda: Clip([]).pose([ONE_NODE], 0.0), "skeleton takes a Skeleton, got list"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call()


@pytest.mark.parametrize("nodes", [0, 9])
def test_repeated_single_times_give_what_a_batch_gives(rng, nodes):
    skeleton = Skeleton(np.arange(nodes) - 1, rng.normal(size=(nodes, 3)))
    clip = Clip(Channel.many(range(nodes), "rotation", [0, 1], rng.normal(size=(nodes, 2, 4))))
    times = rng.random(5)
    poses = [clip.pose(skeleton, time) for time in times.tolist()]
    batch = clip.pose(skeleton, times)
    assert np.array_equal([pose.world for pose in poses], batch.world)
    assert np.array_equal(poses[-1].rotations, batch.rotations[-1])
    assert not poses[-1].world.flags.writeable
    out = np.empty((nodes, 4, 4))
    assert clip.pose(skeleton, 0.5, out=out).world is out
    copied_clip, copied_skeleton = pickle.loads(pickle.dumps((clip, skeleton)))
    assert np.array_equal(copied_clip.pose(copied_skeleton, 0.5).world, out)
    with pytest.raises(InvalidInputError, match="time must be a number"):
        clip.pose(skeleton, np.nan)


def test_crowds_of_repeated_sizes_get_their_own_times(rng):
    skeleton = Skeleton(np.arange(5) - 1, rng.normal(size=(5, 3)))
    clip = Clip(Channel.many(range(5), "rotation", [0, 1], rng.normal(size=(5, 2, 4))))
    every = rng.random(60)
    expected = clip.pose(skeleton, every).world
    for size in [*range(12)] * 4:
        chosen = rng.integers(0, len(every), size)
        pose = clip.pose(skeleton, every[chosen])
        assert np.array_equal(pose.world, expected[chosen])
        assert not pose.world.flags.writeable
    with pytest.raises(InvalidInputError, match=r"time\[2\] must be a number"):
        clip.pose(skeleton, [0.0, 0.5, np.nan])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sheared", [2, None])
def test_one_pose_has_the_bits_of_many(rng, dtype, sheared):
    """A repeated call for one time runs a kernel of its own."""
    shears = rng.normal(size=(6, 3)) * (np.arange(6) == sheared)[:, None]
    skeleton = Skeleton([-1, 0, 1, 1, 3, -1], shears=shears.astype(dtype))
    channels = [
        Channel(node, path, np.arange(4) + node / 8, rng.normal(size=(4, size)), kind, tangents)
        for node, kind in enumerate(["linear", "step", "cubic"] * 2)
        for path, size in (("translation", 3), ("rotation", 4), ("scale", 3))[: 3 - node // 4]
        for tangents in [rng.normal(size=(4, 2, size)) if kind == "cubic" else None]
    ]
    clip, times = Clip(channels), rng.uniform(-1, 5, 20)
    singly = [clip.pose(skeleton, time).world for time in times.tolist()]
    assert np.array_equal(singly, clip.pose(skeleton, times).world)
