"""Cleaning keeps events, takes and real motion, and serves every kind of channel."""

import copy
import pickle

import numpy as np
import pytest
from support import assert_same_rotation, z

import versors
from versors import Channel, Character, Clip, InvalidInputError, Recording, Skeleton, motion, quat


def spin(times, **more):
    return Recording(times, z(np.arange(len(times)) / 10), **more)


def kinds(changes):
    return {change.kind for change in changes}


@pytest.fixture
def logged():
    k, pulse = np.arange(200), np.zeros(200, int)
    event = np.full(200, "", "U9")
    event[[33, 34, 71]], pulse[[52, 118]] = ["heel", "toe", "heel"], 1
    extras = {
        "event": event,
        "pulse": pulse,
        "trial": np.where(k < 90, "walk", np.where(k < 92, "turn", "run")),
        "heat": [f"{20 + n / 100:.2f}".replace(".", ",") for n in k],
        "yaw": (k * 7.5 + 180) % 360 - 180,
        "count": [f"{n:04}" for n in k],
    }
    return spin(k / 100, extras=extras, title=["Take 3"], comments=[(150, "slipped")])


def test_reduction_keeps_marked_rows(logged):
    found = motion.clean(logged, reduce=0.01)
    kept = [0, 33, 34, 52, 71, 89, 90, 91, 92, 118, 150, 199]
    assert found.extras["count"].astype(int).tolist() == kept
    assert (found.title, found.comments) == (("Take 3",), ((10, "slipped"),))


@pytest.mark.parametrize("fps", [8, 30, 250])
def test_resampling_keeps_the_extras(logged, fps):
    found = motion.resample(logged, fps)
    times, extras = found.times, found.extras

    def near(rows, expected):
        np.testing.assert_allclose(times[rows], expected, atol=0.501 / fps)

    events = [(k, e) for k, cell in enumerate(extras["event"]) if cell for e in cell.split("; ")]
    assert [name for _, name in events] == ["heel", "toe", "heel"]
    near([row for row, _ in events], [0.33, 0.34, 0.71])
    near(extras["pulse"] == 1, [0.52, 1.18])
    near([found.comments[0].row], [1.5])
    assert list(dict.fromkeys(extras["trial"].tolist())) == ["walk", "turn", "run"]
    np.testing.assert_allclose([float(c.replace(",", ".")) for c in extras["heat"]], 20 + times)
    assert np.abs((extras["yaw"] - 750 * times + 180) % 360 - 180).max() < 4
    assert set(extras["count"].tolist()) <= set(logged.extras["count"].tolist())


def test_merging_keeps_every_event():
    extras = {"event": ["", "", "go", "a", "b", ""]}
    found = motion.merge_repeats(spin([0, 1, 1, 2, 2, 3], extras=extras))
    assert found.extras["event"].tolist() == ["", "go", "a; b", ""]


@pytest.mark.parametrize("start", [0.0, 0.003, 0.5])
@pytest.mark.parametrize("options", [{}, {"smooth": 5}, {"fps": 50}, {"reduce": 0.01}])
def test_joined_takes_stay_whole(start, options):
    times = np.r_[np.arange(100) / 100, start + np.arange(80) / 100]
    found = motion.clean(Recording(times, z(np.repeat([0.0, 5], [100, 80]))), **options)
    first = int(np.flatnonzero(found.breaks).item())
    assert_same_rotation(found.rotations, z(5.0 * (np.arange(len(found)) >= first)), 1e-9)
    assert found.times[first] == pytest.approx(1)
    assert found.comments == ((first, f"The clock started again here, at {start} s"),)
    assert options or len(found) == 180


@pytest.mark.parametrize("unit", ["m8[ms]", "M8[ms]"])
def test_many_takes_with_exact_times(unit):
    found = motion.clean(spin(np.tile([0, 10, 20], 4).astype(unit)))
    np.testing.assert_array_equal(found.times, (np.arange(12) * 10).astype(unit))
    assert np.flatnonzero(found.breaks).tolist() == [3, 6, 9]


def test_disorder_is_no_restart(rng):
    k = np.arange(2000)
    late, twice = np.r_[0:50, 60:90, 50:60, 90:2000], np.r_[0:90, 70:2000]
    jittered = np.argsort(k + rng.normal(0, 2, 2000))
    for rows in (late, twice, jittered, rng.permutation(k), k[::-1], np.roll(k, 700)):
        found = motion.clean(Recording(rows / 100, z(rows / 10)))
        assert found.times.tolist() == (k / 100).tolist()
        assert not found.breaks.any()
    for stamp in (0, 1e6):
        assert "restart" not in kinds(motion.sort(spin(np.where(k == 50, stamp, k))).changes)


@pytest.mark.parametrize("noise", [0, 0.001])
@pytest.mark.parametrize("turning", [0, 50])
def test_a_flick_is_left_and_a_spike_beside_it_is_not(rng, noise, turning):
    for phase in np.arange(20) / 20:
        times = (np.arange(-60, 60) + phase) / 60
        degrees = 40 * np.exp(-((times / 0.02) ** 2)) + turning * times
        shaken = quat.from_rotvec(rng.normal(0, noise, (120, 3)))
        recording = Recording(times, quat.multiply(shaken, z(degrees)))
        assert motion.clean(recording) is recording
        degrees[[20, 40, 41, 90, 91, 92]] += 40
        (found,) = motion.find_spikes(
            recording.replace(rotations=quat.multiply(shaken, z(degrees)))
        ).changes
        assert found.times.tolist() == times[[20, 40, 41, 90, 91, 92]].tolist()


def test_hand_made_clips_as_bvh_are_unchanged(shared, tmp_path):
    library = versors.load(next((shared / "gltf").glob("Universal*/*.gltf")))
    for clip in library.clips:
        library.replace(clips=[clip]).save(tmp_path / "a.bvh")
        character = versors.load(tmp_path / "a.bvh")
        assert motion.clean_character(character).character is character, clip.name


def test_a_pose_of_one_frame_is_reported_and_left(shared):
    character = versors.load(shared / "gltf" / "mannequiny.glb")
    cleaned = motion.clean_character(character)
    assert cleaned.character is character
    assert kinds(cleaned.changes) == {"posed"}


def keyed(path, times, values, interpolation):
    slopes = np.stack([np.gradient(values, times, axis=0)] * 2, axis=1)
    channel = Channel(
        0, path, times, values, interpolation, slopes if interpolation == "cubic" else None
    )
    return Character(Skeleton([-1]), clips=[Clip([channel])])


TIMES, BETWEEN = np.arange(241) / 120, np.linspace(0, 2, 3001)
WAVE = 30 * np.sin(3 * TIMES)


@pytest.mark.parametrize("interpolation", ["step", "cubic"])
def test_spikes_in_step_and_cubic_channels(interpolation):
    truth = keyed("rotation", TIMES, z(WAVE), interpolation)
    spiked = keyed("rotation", TIMES, z(WAVE + 70 * (TIMES == 1)), interpolation)
    found = motion.clean_character(spiked).character
    assert found.clips[0].channels[0].interpolation == interpolation
    assert_same_rotation(found.pose(0, BETWEEN).rotations, truth.pose(0, BETWEEN).rotations, 1e-5)


@pytest.mark.parametrize("interpolation", ["step", "linear", "cubic"])
@pytest.mark.parametrize(("path", "width"), [("translation", 3), ("scale", 3), ("weights", 4)])
def test_every_channel_is_smoothed_and_resampled(interpolation, path, width):
    slow = 2 + np.sin(3 * TIMES[:, None] + np.arange(width))
    noisy = keyed(path, TIMES, slow + 0.01 * np.sin(300 * TIMES[:, None]), interpolation)
    (found,) = motion.clean_character(noisy, smooth=6, fps=30).character.clips[0].channels
    np.testing.assert_allclose(found.times, TIMES[::4])
    np.testing.assert_allclose(found.values[5:-5], slow[::4][5:-5], atol=1e-3)


@pytest.mark.parametrize("interpolation", ["step", "linear", "cubic"])
def test_sparse_keys_are_resampled_along_their_curve(interpolation):
    given = keyed("translation", np.arange(4.0), np.outer([0.0, 2, 1, 5], [1, 0, 0]), interpolation)
    (found,) = motion.clean_character(given, fps=30).character.clips[0].channels
    expected = given.pose(0, np.arange(91) / 30).translations[:, 0]
    np.testing.assert_allclose(found.values, expected, atol=1e-9)


@pytest.mark.parametrize("interpolation", ["step", "cubic"])
def test_step_and_cubic_channels_are_reduced(interpolation):
    given = keyed("rotation", TIMES, z(WAVE), interpolation)
    reduced = motion.reduce_clip(given.skeleton, given.clips[0], 0.1, margin=1)
    assert len(reduced.channels[0].times) < {"step": 60, "cubic": 12}[interpolation]
    assert_same_rotation(
        given.pose(reduced, BETWEEN).rotations, given.pose(0, BETWEEN).rotations, 0.1
    )


def test_arguments_with_no_effect_are_refused():
    still, turns = Character(Skeleton([-1])), spin([0, 1, 2, 3])
    for call in (
        lambda: motion.clean_character(still, smooth=5),
        lambda: motion.record(still, fps=30),
        lambda: motion.reduce_keys(turns, 0.1, 0.1),
        lambda: motion.find_spikes(turns, least_distance=1),
        lambda: turns.scaled(2),
        lambda: motion.aim_ik(still.pose(), 0, [1, 0, 0], [0, 0, 1], pole=[0, 1, 0]),
    ):
        with pytest.raises(InvalidInputError, match="has no effect"):
            call()


def test_a_week_of_silence_takes_no_memory(tmp_path):
    recording = spin([0, 0.01, 0.02, 0.03, 604800])
    versors.write_table(recording, tmp_path / "a.csv")
    for call in (
        lambda: motion.resample(recording, 30),
        lambda: motion.record(motion.to_character(recording), 0),
        lambda: versors.convert(tmp_path / "a.csv", tmp_path / "a.bvh"),
    ):
        with pytest.raises(versors.VersorsError, match=r"604800 s.* over the limit"):
            call()
    assert motion.clean(recording, fps=200).times.tolist() == [*np.arange(7) / 200, 604800]


def test_a_recording_is_immutable(logged):
    times = np.arange(3.0)
    own = spin(times)
    times[0] = -1
    assert own.times[0] == 0
    copies = copy.deepcopy(logged), pickle.loads(pickle.dumps(logged))
    for recording in (logged, motion.clean(logged, fps=30), *copies):
        with pytest.raises(AttributeError, match=r"replace\(times="):
            recording.times = times
        with pytest.raises(TypeError, match="read-only"):
            recording.extras["new"] = times
        held = recording.times, recording.rotations, recording.breaks, *recording.extras.values()
        assert not any(array.flags.writeable for array in held)


def test_a_slower_take_has_lost_no_rows():
    assert len(motion.clean(spin(np.r_[np.arange(50) / 50, np.arange(300) / 100]))) == 350
