"""Long clips go in blocks and large meshes by a sample, with the results of doing all at once."""

import base64
import zlib

import numpy as np
import pytest
from support import peak_memory

import versors
from versors import Channel, Character, Clip, Skeleton, jobs, motion, quat
from versors.doctor import checking, peaks
from versors.doctor.survey import Survey
from versors.motion.blocks import posed_blocks
from versors.motion.cleaning import reduction
from versors.viewer.archive import Archive

JOINTS = 24


def capture(frames, joints=JOINTS):
    """Noisy waves with a spike on each joint, and signs that flip."""
    rng, times = np.random.default_rng(16), np.arange(frames) / 120
    waves = 0.4 * np.sin(rng.uniform(1, 5, (joints, 1, 3)) * times[:, None])
    waves += rng.normal(0, 1e-4, waves.shape)
    waves[np.arange(joints), frames // 2 + 10 * np.arange(joints)] += 1
    keys = quat.from_rotvec(waves) * rng.choice([-1, 1], (joints, frames, 1))
    channels = [Channel(k, "rotation", times, own) for k, own in enumerate(keys)]
    channels.append(Channel(0, "translation", times, waves[0]))
    skeleton = Skeleton(
        [k - 1 if k % 6 or not k else 0 for k in range(joints)], np.ones((joints, 3))
    )
    return Character(skeleton, clips=[Clip(channels, "take")])


@pytest.fixture
def shrink(monkeypatch):
    """Makes blocks small, so that a clip of a few thousand frames counts as a long one."""

    def run():
        monkeypatch.setattr("versors.motion.blocks.BLOCK_NODES", 2**11)
        monkeypatch.setattr("versors.motion.blocks.EXCERPT_KEYS", 1)
        monkeypatch.setattr("versors.motion.blocks._LEAST_EXCERPT", 2**8)
        monkeypatch.setattr("versors.motion.cleaning.channels._MOST_KEYS", 1)
        monkeypatch.setattr("versors.doctor.key_faults._BATCH_KEYS", 1)
        monkeypatch.setattr("versors.viewer.archive._LARGE", 0)
        monkeypatch.setattr("versors.viewer.archive._CHUNK", 2**16)
        monkeypatch.setattr("versors.formats.text._BLOCK", 2**15)
        monkeypatch.setattr("versors.formats.bvh.reader._BATCH_KEYS", 1)
        monkeypatch.setattr("versors.formats.bvh.writer._TEXT_NUMBERS", 2**12)
        monkeypatch.setattr("versors.formats.tables.writer._BLOCK_NUMBERS", 2**12)

    return run


JOBS = {
    "info": lambda: jobs.describe_file("in.bvh"),
    "view": lambda: jobs.view_file("in.bvh"),
    "to BVH": lambda: versors.convert("in.bvh", "out.bvh", fps=100),
    "to CSV": lambda: versors.convert("in.bvh", "out.csv"),
    "to glTF": lambda: versors.convert("in.bvh", "out.glb"),
    "clean": lambda: versors.clean("in.bvh", "out.glb"),
    "smooth": lambda: versors.clean("in.bvh", "out.glb", smooth=6),
    "reduce": lambda: versors.clean("in.bvh", "out.glb", reduce=0.05),
}


@pytest.mark.parametrize("job", JOBS)
def test_memory_grows_by_at_most_three_times_the_clip(job, shrink, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shrink()
    found = []
    for frames in 600, 600, 2000:  # the first imports and compiles
        (character := capture(frames)).save("in.bvh")
        held = sum(c.times.nbytes + c.values.nbytes for c in character.clips[0].channels)
        found.append((peak_memory(JOBS[job]), held))
    peak, held = np.subtract(found[2], found[1])
    assert peak < 3 * held


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("interpolation", ["step", "linear", "cubic"])
def test_excerpts_play_as_the_whole_clip(interpolation, dtype, shrink, rng):
    shrink()
    channels = []
    for node, count in enumerate([2000, 300, 2]):
        times = np.sort(rng.integers(0, 3000, count) / 30).astype(dtype)  # with jumps
        tangents = rng.normal(size=(count, 2, 3)) if interpolation == "cubic" else None
        values = rng.normal(size=(count, 3))
        channels.append(Channel(node, "translation", times, values, interpolation, tangents))
    clip, skeleton = Clip(channels), Skeleton([-1, 0, *[1] * 60])
    at = np.sort(np.concatenate([np.arange(-9, 3009) / 30, channels[0].times]))
    played = np.concatenate([pose.world for _, pose in posed_blocks(clip, skeleton, at)])
    np.testing.assert_allclose(played, clip.pose(skeleton, at).world, atol=1e-9)


def test_blocks_change_no_result(shrink):
    character = capture(1200, joints=6)

    def results():
        cleaned = motion.clean_character(character, smooth=8, fps=60)
        reduced = motion.reduce_clip(character.skeleton, character.clips[0], 0.01)
        recording = motion.record(character, 0)
        told = [change.as_dict() for change in cleaned.changes]
        keys = [c.values for c in cleaned.character.clips[0].channels]
        findings, kept = (
            versors.check(character).findings,
            sum(len(c.times) for c in reduced.channels),
        )
        return told, findings, [recording.rotations, recording.positions, *keys], kept

    *told, whole, kept = results()
    shrink()
    *told_of_blocks, of_blocks, kept_of_blocks = results()
    assert kept_of_blocks < 1.03 * kept  # each cut keeps a key, and moves those after it
    assert all(told)
    assert told_of_blocks == told
    for ours, theirs in zip(of_blocks, whole, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_a_large_archive_holds_what_a_small_one_does(shrink, rng):
    arrays = [rng.random(77_777), np.arange(50_001) % 7, rng.random(3), rng.random(40_000)]

    def content():
        archive = Archive()
        text = "".join(archive.finish({"arrays": list(map(archive.add, arrays))}))
        return zlib.decompress(base64.b64decode(text, validate=True))

    small = content()
    shrink()
    assert content() == small


def test_reduction_measures_again_all_that_changed(monkeypatch):
    character, update, rounds = capture(600, joints=12), reduction.WorldError.update, []

    def checked(error, reduced, changed):
        update(error, reduced, changed)
        partly = error.over.copy()
        update(error, reduced, np.ones_like(changed))
        np.testing.assert_array_equal(partly, error.over)
        rounds.append(changed.mean())

    monkeypatch.setattr(reduction.WorldError, "update", checked)
    motion.reduce_clip(character.skeleton, character.clips[0], 0.01)
    assert min(rounds) < 0.5


@pytest.mark.parametrize("look", ["natural", "dqs"])
def test_a_sample_finds_what_all_the_vertices_do(look, gltf_data, monkeypatch):
    character = versors.load(gltf_data / "mannequiny.glb")
    survey = Survey(character, look)
    exact, whole = survey.measure(character, lambda done: None), versors.check(character, look=look)
    monkeypatch.setattr(peaks, "FULL_WORK", 0)
    monkeypatch.setattr(peaks, "MOST_SAMPLED", 1)
    found = peaks.find_peaks(survey, character, lambda done: None)
    for mesh, _, vertices, _ in survey.bodies[0].blending:
        short = (exact[mesh].worst - found[mesh].worst)[vertices] / survey.size
        assert short.min() > -1e-6
        assert np.mean(short > 1e-4) < 0.01  # a vertex within its group may peak in another frame
    sampled = versors.check(character, look=look)
    worst = [{joint.node: joint.distance for joint in r.joints} for r in (whole, sampled)]
    assert worst[1] == pytest.approx(worst[0], abs=1e-6 * survey.size)
    told = [[f.summary for f in r.findings] for r in (whole, sampled)]
    assert told[0]
    assert told[0] == told[1]


def test_frames_that_rounding_picks_change_no_volume(gltf_data, monkeypatch, rng):
    character = versors.load(gltf_data / "mannequiny.glb")

    def on_another_processor(survey, *arguments):
        found = peaks.find_peaks(survey, *arguments)
        for errors in found.values():
            in_place = errors.worst < 5e-7 * survey.size
            errors.frame[in_place] = rng.integers(len(survey.times), size=in_place.sum())
        return found

    def volumes():
        return {j.name: j.volume_lost for j in versors.check(character).joints if j.distance > 1e-4}

    expected = volumes()
    monkeypatch.setattr(checking, "find_peaks", on_another_processor)
    assert volumes() == pytest.approx(expected, abs=1e-9)
    assert max(expected.values()) > 0.1


@pytest.mark.parametrize("interpolation", ["linear", "step"])
def test_a_clip_reduced_in_pieces_keeps_its_bound_across_the_cuts(interpolation, shrink, rng):
    character = capture(1500, joints=6)
    channels = []
    for k, channel in enumerate(character.clips[0].channels):  # each with its own key times
        own = rng.random(1500) < 1 / (1 + 3 * k)
        keys = channel.times[own], channel.values[own]
        channels.append(Channel(channel.node, channel.path, *keys, interpolation))
    whole, skeleton = Clip(channels), character.skeleton
    shrink()
    reduced = motion.reduce_clip(skeleton, whole, 0.05)
    times = rng.uniform(whole.start - 0.1, whole.end + 0.1, 20_000)
    a, b = (clip.pose(skeleton, times).world[..., :3, 3] for clip in (whole, reduced))
    assert np.linalg.norm(a - b, axis=-1).max() <= 0.05
    assert sum(len(c.times) for c in reduced.channels) < sum(len(c.times) for c in channels)


def test_a_fix_measured_on_a_sample_reports_what_all_the_frames_show(gltf_data, monkeypatch):
    character = versors.load(gltf_data / "mannequiny.glb")
    monkeypatch.setattr(peaks, "FULL_WORK", 0)
    monkeypatch.setattr(peaks, "LEAST_FRAMES", 59)
    result, survey = versors.fix(character, max_bones=4), Survey(character)
    for played, told in (character, result.before), (result.character, result.after):
        exact = survey.measure(played, lambda done: None).values()
        squares = np.concatenate([errors.squares for errors in exact])
        assert told.rms == pytest.approx(np.sqrt(squares.mean() / len(survey.times)), rel=0.05)
        assert told.rms != pytest.approx(np.sqrt(squares.mean() / len(survey.times)), rel=1e-6)
        assert told.worst == pytest.approx(max(errors.worst.max() for errors in exact), rel=1e-3)
