import json

import numpy as np
import pytest
from gap_errors import HOLES, RATE, errors, optical
from support import assert_same_rotation, run_python, validator_errors, z

import versors
from versors import Channel, Clip, InvalidInputError, Recording, Skeleton, motion, quat


def about_z(degrees, times=None, **more):
    times = np.arange(len(degrees)) if times is None else times
    return Recording(times, z(np.array(degrees, float)), **more)


def changed(recording, kind):
    return [t for change in recording.changes if change.kind == kind for t in change.times.tolist()]


def wander(times, rng, speed=1.0):
    waves = np.sin(
        times[:, None, None] * rng.uniform(1, 9, (3, 4)) * speed + rng.uniform(0, 7, (3, 4))
    )
    return quat.make_continuous(quat.from_rotvec(0.4 * waves.sum(axis=-1)))


def test_order_repeats_and_signs():
    rotations = z(np.array([20.0, 0, 9, 11, 30])) * [[1], [1], [1], [-2], [-1]]
    found = motion.clean(Recording([2, 0, 1, 1, 3], rotations, extras={"id": list("cabxd")}))
    np.testing.assert_allclose(quat.normalize(found.rotations), z(np.arange(4) * 10.0), atol=1e-15)
    assert found.extras["id"].tolist() == list("abcd")
    assert [changed(found, kind) for kind in ("sorted", "merged", "signs")] == [[0, 1, 1], [1], [3]]


def test_a_gap_is_filled_and_a_joint_never_seen_is_reported():
    rotations = np.stack([z(np.array([0, np.nan, 20])), np.full((3, 4), np.nan)], axis=1)
    found = motion.clean(Recording([0, 1, 2], rotations, names=["a", "b"]))
    assert_same_rotation(found.rotations[1, 0], z(10))
    assert np.isnan(found.rotations[:, 1]).all()
    assert [change[:2] for change in found.changes] == [("filled", "a"), ("unseen", "b")]


def test_a_spike_is_reported_and_mended():
    found = motion.clean(about_z([0, 1, 170, 3, 4]))
    assert_same_rotation(found.rotations, z(np.arange(5.0)), 1e-12)
    assert changed(found, "spike") == [2]


@pytest.mark.parametrize("options", [{}, {"smooth": 2}, {"fps": 30}, {"reduce": 0.01}])
def test_nothing_reaches_across_a_jump_or_a_long_gap(options):
    times = np.r_[0:200, 300:400] / 100
    found = motion.clean(about_z(np.repeat([0, 90, 30], 100), times), **options)
    assert (changed(found, "jump"), changed(found, "gap")) == ([1], [3])
    assert not ((found.times > 2) & (found.times < 3)).any()
    at = np.array([0.5, 0.995, 1, 1.99, 2.9, 3])
    assert_same_rotation(found.track("spline")(at), z(np.array([0.0, 0, 90, 90, 90, 30])), 1e-12)


def test_lost_rows_come_back_at_exact_times():
    kept = np.r_[0:10, 13:30]
    times = np.datetime64(1700000000123456789, "ns") + np.arange(30) * np.timedelta64(10, "ms")
    found = motion.clean(about_z(kept, times[kept], positions=np.outer(kept, [1, 2, 3])))
    np.testing.assert_array_equal(found.times, times)
    assert_same_rotation(found.rotations, z(np.arange(30.0)), 1e-12)
    np.testing.assert_allclose(found.positions[:, 1], np.arange(30) * 2)


def test_a_fill_goes_the_long_way_if_the_motion_did():
    degrees = np.arange(2000) * 5.0
    holed = np.where((degrees > 5000) & (degrees < 5270), np.nan, degrees)
    found = motion.fill_gaps(about_z(holed, np.arange(2000) / RATE))
    assert_same_rotation(found.rotations, z(degrees), 1e-3)


@pytest.mark.parametrize("length", HOLES.values())
def test_fills_are_a_fifth_closer_than_scipy(shared, length):
    ours, theirs = np.mean([errors(path, length) for path in shared.glob("imu/*.npz")], axis=0)
    assert ours < 0.8 * theirs


def test_planted_spikes_are_found_and_fast_motion_is_not(shared, rng):
    truth, _ = optical(shared / "imu" / "broad_07_undisturbed_fast_rotation_B.npz")
    times = np.arange(len(truth)) / RATE
    assert motion.find_spikes(Recording(times, truth)).changes == ()
    starts = np.arange(300, len(truth) - 300, 173)
    rows = np.concatenate([start + np.arange(k % 3 + 1) for k, start in enumerate(starts)])
    rows = rows[np.isfinite(truth[rows, 0])]
    kicks = quat.from_axis_angle(rng.normal(size=(len(rows), 3)), rng.uniform(0.15, 3, len(rows)))
    truth[rows] = quat.multiply(kicks, truth[rows])
    found = motion.find_spikes(Recording(times, truth))
    assert changed(found, "spike") == times[rows].tolist()
    assert changed(found, "jump") == []


def test_clean_input_is_unchanged(rng):
    times = np.arange(3000) / 100
    noise = quat.from_rotvec(rng.normal(0, 0.01, (3000, 3)))
    still = np.round(rng.normal(1, 4e-5, (3000, 3)), 4)
    for recording in (
        Recording(times, quat.multiply(wander(times, rng, 2), noise), still),
        about_z([0, 3, 30, 42, 93], [0, 0.1, 1, 1.4, 3.1]),
        about_z([5]),
    ):
        assert motion.clean(recording) is recording


def test_public_clips_are_unchanged(shared):
    paths = [*(shared / "gltf").glob("*.glb"), *(shared / "gltf").glob("Universal*/*.gltf")]
    for path in [*paths, *(shared / "bvh").glob("*.bvh")]:
        character = versors.load(path)
        assert motion.clean_character(character).character is character, path


@pytest.mark.parametrize("jitter", [0, 0.002])
def test_smoothing_has_no_lag(rng, jitter):
    times = np.arange(1000) / 100 + rng.uniform(0, jitter, 1000)
    spin = quat.from_rotvec(np.outer(times, [9, 20, -3]))
    assert_same_rotation(motion.smooth(Recording(times, spin), 1).rotations, spin, 1e-10)
    for hertz, gain in ((0.5, 1), (5, 0.5), (20, 1 / 257)):
        wave = 10 * np.sin(2 * np.pi * hertz * times)
        found = motion.smooth(about_z(wave, times), 5).rotations
        assert_same_rotation(
            found[50:-50], z(gain * wave)[50:-50], np.radians(0.3 if jitter else 0.003)
        )


def test_resampling_does_not_alias():
    times = np.arange(3000) / 300
    slow = 20 * np.sin(2 * np.pi * 3 * times)
    found = motion.resample(about_z(slow + 5 * np.sin(2 * np.pi * 29 * times), times), 30)
    np.testing.assert_allclose(found.times, times[::10])
    assert_same_rotation(found.rotations[30:-30], z(slow[::10])[30:-30], np.radians(0.01))


@pytest.mark.parametrize(("speed", "bound"), [(1, 0.002), (4, 0.05), (8, 0.5)])
def test_reduction_keeps_its_bound_between_keys(rng, speed, bound):
    times = np.arange(1500) / 100
    rotations = np.stack([wander(times, rng, speed) for _ in range(2)], axis=1)
    recording = Recording(times, rotations, rotations[..., 1:])
    found = motion.reduce_keys(recording, bound, 2 * bound)
    at = np.linspace(0, times[-1], 40_000)
    (p, q), (reduced_p, reduced_q) = recording.track()(at), found.track()(at)
    assert len(found) < 0.9 * len(recording)
    assert 0.5 * bound < quat.angle_between(q, reduced_q).max() <= bound
    assert np.linalg.norm(p - reduced_p, axis=-1).max() <= 2 * bound


@pytest.mark.parametrize(
    ("name", "tolerance"), [("bvh/cmu_12_01_walk.bvh", 0.05), ("gltf/Fox.glb", 1.0)]
)
def test_a_reduced_clip_keeps_its_bound_in_world_space(shared, name, tolerance):
    character = versors.load(shared / name)
    clip, margin = character.clips[0], 20 * tolerance
    reduced = motion.reduce_clip(character.skeleton, clip, tolerance, margin=margin)
    at = np.linspace(clip.start, clip.end, 9000)
    points = np.vstack([np.eye(3) * margin, [0, 0, 0]]).T
    off = (character.pose(reduced, at).world - character.pose(clip, at).world)[..., :3, :]
    assert (
        0.4 * tolerance
        < np.linalg.norm(off[..., :3] @ points + off[..., 3:], axis=-2).max()
        <= tolerance
    )
    assert sum(len(c.times) for c in reduced.channels) < 0.4 * sum(
        len(c.times) for c in clip.channels
    )


def test_a_clip_keeps_its_jump_when_reduced():
    clip = Clip([Channel(0, "rotation", [0, 1, 2, 2, 3, 4], z(np.array([0.0, 0, 0, 90, 90, 90])))])
    assert motion.reduce_clip(Skeleton([-1]), clip, 1e-3).channels[0].times.tolist() == [0, 2, 2, 4]


def test_a_character_is_despiked_and_resampled():
    times, degrees = np.arange(241) / 120, np.arange(241.0)
    degrees[100] = -60
    clip = Clip([Channel(0, "rotation", times, z(degrees))])
    character, changes = motion.clean_character(
        versors.Character(Skeleton([-1]), clips=[clip]), fps=30
    )
    assert_same_rotation(character.clips[0].channels[0].values, z(np.arange(0.0, 241, 4)), 1e-9)
    assert [change.kind for change in changes] == ["spike", "filled", "resampled"]


def test_steps_ask_for_ordered_times():
    with pytest.raises(InvalidInputError, match=r"times\[1\] must be later.*merge_repeats"):
        motion.smooth(about_z([0, 1], [1, 1]), 5)


def test_the_command_cleans_the_tum_benchmark(shared, tmp_path):
    source, out = shared / "trajectory" / "fr2_desk_groundtruth.txt", tmp_path / "out.txt"
    report = json.loads(
        run_python("-m", "versors", "clean", source, "-o", out, "--plot", "--json").stdout
    )
    changes = {change["kind"]: change for change in report["changes"]}
    assert changes["merged"]["times"] == [1311868229.576]
    assert changes["signs"]["count"] == 29
    assert out.with_suffix(".png").read_bytes()[1:4] == b"PNG"
    before, after = np.loadtxt(source), np.loadtxt(out)
    assert np.isin(before[:, 0], after[:, 0]).all()
    assert (
        changes["gap"]["count"]
        == (np.diff(after[:, 0]) > 0.01).sum()
        == (np.diff(before[:, 0]) > 0.25).sum()
    )
    assert motion.clean(versors.read_table(out)).changes == ()


def test_bursts_are_not_a_fast_recording_with_gaps():
    times = (np.arange(40)[:, None] * 0.05 + np.arange(5) * 1e-5).ravel()
    assert motion.clean(about_z(np.arange(200) / 10, times)).times.tolist() == times.tolist()


def test_times_that_differ_only_by_rounding():
    recording = about_z([0, 1, 2, 2, 3], [0, 1e-320, 0.3, 0.1 + 0.2, 0.4])
    assert motion.clean(recording, smooth=5).times.tolist() == [0, 0.3, 0.4]
    with pytest.raises(InvalidInputError, match="counted from the first"):
        motion.clean(about_z([0, 1, 2, 3], [-1e99, 0, 1, 2]))


def test_whole_numbers_stay_with_their_samples():
    recording = about_z([0, 1, 2], [2, 0, 1], extras={"count": [7, 8, 9]})
    assert motion.clean(recording).extras["count"].tolist() == [8, 9, 7]


def test_the_limit_on_frames_counts_every_object():
    recording = Recording([0, 1e6], quat.identity((2, 100)))
    with pytest.raises(InvalidInputError, match="100,000 frames of 100 nodes"):
        motion.resample(recording, 30)


@pytest.mark.parametrize("wrong", [{"fps": 1e-320}, {"smooth": 1e308}, {"spikes": np.ones(2)}])
def test_absurd_options(wrong):
    with pytest.raises(InvalidInputError, match="must"):
        motion.clean(about_z([0, 1, 2, 3]), **wrong)


def test_keys_are_not_reduced_against_an_error_that_overflows():
    skeleton = Skeleton([-1, 0], scales=np.full((2, 3), 3e38, np.float32))
    clip = Clip([Channel(1, "rotation", [0, 1, 2], z(np.arange(3)))])
    with pytest.raises(InvalidInputError, match="must stay under"):
        motion.reduce_clip(skeleton, clip, 0.01, margin=1)


def test_fewer_keys_make_a_smaller_valid_file(shared, tmp_path):
    versors.convert(shared / "bvh" / "cmu_12_01_walk.bvh", tmp_path / "a.glb")
    cleaned = versors.clean(tmp_path / "a.glb", tmp_path / "b.glb", reduce=0.1)
    assert (tmp_path / "b.glb").stat().st_size < 0.5 * (tmp_path / "a.glb").stat().st_size
    assert validator_errors(tmp_path / "b.glb") == [set()]
    found = versors.load(tmp_path / "b.glb").pose(0, 1.23).world
    np.testing.assert_allclose(found, cleaned.after.pose(0, 1.23).world, atol=1e-4)


@pytest.mark.parametrize("axis", [[1, 0, 0], [0, 0, 1]])
@pytest.mark.parametrize("degrees", [179.8, 180])
@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_flip_by_half_a_turn_is_a_spike(axis, degrees, length):
    times = np.arange(101) / 100
    spin, rows = quat.from_axis_angle([0, 0, 1], times), slice(50, 50 + length)
    flipped = spin.copy()
    flipped[rows] = quat.multiply(spin[rows], quat.from_axis_angle(axis, np.radians(degrees)))
    assert quat.angle_between(motion.clean(Recording(times, flipped)).rotations, spin).max() < 1e-4
