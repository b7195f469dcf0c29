"""The display half: the snapshot buffer, and the example that uses it."""

import copy
import itertools
import pickle
import runpy
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from support import ROOT, assert_same_rotation, need, scipy_rotation, z

from versors import InvalidInputError, quat, realtime
from versors.realtime import Snapshot, SnapshotBuffer


def one(sequence, time, x=0.0, degrees=0.0, epoch=0):
    return Snapshot(sequence, time, [7], [[x, 0, 0]], [z(degrees)], [epoch])


def filled(*snapshots, **options):
    buffer = SnapshotBuffer(**options)
    for snapshot in snapshots:
        assert buffer.receive(snapshot, snapshot.time) == "accepted"
    return buffer


def watch(buffer, arrivals, until):
    """Frames at 60 a second of the client's clock, given (arrival time, snapshot) pairs."""
    waiting, frames = sorted(arrivals, key=lambda pair: -pair[0]), []
    for now in np.arange(waiting[-1][0], until, 1 / 60):
        while waiting and waiting[-1][0] <= now:
            buffer.receive(waiting.pop()[1], now)
        frames.append((now, buffer.sample(now)))
    nows, times = np.array([(now, frame.time) for now, frame in frames]).T
    assert (np.diff(times) >= 0).all()
    return nows, times, [frame for _, frame in frames]


def test_frames_match_scipy(rng):
    q, p, order = (
        quat.random((2, 300), seed=rng),
        rng.normal(size=(2, 300, 3)),
        rng.permutation(300),
    )
    buffer = filled(
        Snapshot(0, 1, np.arange(300), p[0], 3 * q[0]),
        Snapshot(1, 3, order, p[1, order], q[1, order]),
    )
    a, b = map(scipy_rotation, q)
    for time, method in ((1, "slerp"), (1.5, "slerp"), (3.05, "extrapolate")):
        frame, t = buffer.at(time), (time - 1) / 2
        assert frame.method == method
        assert_array_equal(frame.ids, np.arange(300))
        assert_allclose(frame.positions, p[0] + t * (p[1] - p[0]), atol=1e-14)
        expected = a * Rotation.from_rotvec(t * (a.inv() * b).as_rotvec())
        assert_same_rotation(frame.rotations, expected, 4e-15)
    assert buffer.counters.sign_corrections == np.sum(np.sum(q[0] * q[1], axis=1) < 0)


def test_float32_stays_and_inputs_are_copied():
    positions, rotations = np.ones((1, 3), np.float32), z(np.array([10])).astype(np.float32)
    ids = np.array([4])
    buffer = filled(Snapshot(0, 0, ids, positions, rotations))
    positions[:], ids[:] = 9, 9
    frame = buffer.sample(0)
    assert frame.positions.dtype == frame.rotations.dtype == np.float32
    assert (frame.ids.tolist(), frame.positions.tolist()) == ([4], [[1, 1, 1]])


def test_a_teleport_is_a_jump():
    buffer = filled(one(0, 0), one(1, 1, x=90, degrees=90, epoch=1))
    for time, expected in ((0.99, 0), (1, 90), (1.05, 90)):
        assert buffer.at(time).positions[0, 0] == expected
        assert_same_rotation(buffer.at(time).rotations[0], z(expected))


def test_a_large_rotation_alone_is_interpolated():
    assert_same_rotation(filled(one(0, 0), one(1, 1, degrees=179)).at(0.5).rotations[0], z(89.5))


def test_extrapolation_is_bounded_then_holds():
    buffer = filled(one(0, 0), one(1, 0.1, x=1, degrees=10), max_extrapolation=0.2)
    for now in (5, 50):
        frame = buffer.sample(now)
        assert (frame.method, frame.positions[0, 0]) == ("hold", pytest.approx(3))
        assert_same_rotation(frame.rotations[0], z(30))
    assert buffer.counters.underruns == 2
    assert buffer.sample(0).time == frame.time


def test_entities_appear_and_vanish():
    def snapshot(k, ids):
        positions = np.full((len(ids), 3), k) + np.reshape(ids, (-1, 1))
        return Snapshot(k, k, ids, positions, quat.identity(len(ids)))

    assert SnapshotBuffer().sample(0).rotations.shape == (0, 4)
    buffer = filled(*map(snapshot, range(5), ([20, 10], [30, 20], [10], [], [40])))
    for time, expected in [
        (0.5, {10: 10, 20: 20.5}),
        (1.5, {20: 21, 30: 31}),
        (2.5, {10: 12}),
        (3.5, {}),
        (4.05, {40: 44}),
    ]:
        frame = buffer.at(time)
        assert dict(zip(frame.ids, frame.positions[:, 0], strict=True)) == expected


@pytest.mark.parametrize("frame", ["local", "world"])
def test_extra_turns_survive_loss_and_packing(frame, rng):
    degrees = np.array([450, 360, -720, 181, 179.99, 30, 0])
    axes, start = quat.rotate(quat.random(7, seed=rng), [0, 0, 1]), Rotation.random(7, rng=rng)
    turns = axes * np.radians(degrees)[:, None]

    def truth(time):
        turn = Rotation.from_rotvec(turns * time)
        return (start * turn if frame == "local" else turn * start).as_quat(scalar_first=True)

    def snapshot(k):
        rotations = realtime.unpack(realtime.pack(truth(k)))
        return Snapshot(k, k, range(7), np.zeros((7, 3)), rotations, windings=5 + k * turns)

    buffer = filled(*map(snapshot, (0, 1, 4)), frame=frame)
    for time in np.linspace(0, 4.1, 42):
        assert_same_rotation(buffer.at(time).rotations, truth(time), 3 * realtime.packing_error())


def test_nlerp_only_within_its_budget():
    budget = np.radians(0.1)
    buffer = filled(one(0, 0), one(1, 1, degrees=43), one(2, 2, degrees=87), nlerp_error=budget)
    assert [buffer.at(time).method for time in (0.2, 1.2)] == ["nlerp", "slerp"]
    errors = [quat.angle_between(buffer.at(t).rotations, z(43 * t)) for t in np.arange(0, 1, 0.02)]
    assert 0.9 * budget < np.max(errors) <= budget


def test_sequences_wrap_repeat_and_reorder():
    buffer = SnapshotBuffer(sequence_bits=8, max_delay=0.1)

    def receive(k):
        return buffer.receive(one((254 + k) % 256, k / 20, x=k * k), 0.3)

    assert list(map(receive, (1, 0, 5, 3, 3))) == ["accepted"] * 4 + ["repeated"]
    assert buffer.counters.lost == 2
    assert buffer.at(2 / 20).positions[0, 0] == pytest.approx(5)
    assert buffer.sample(0.32).time > 3 / 20
    assert list(map(receive, (2, 4, 0))) == ["late", "accepted", "repeated"]
    assert (buffer.counters.lost, buffer.counters.dropped) == (0, 3)
    assert buffer.receive(one((254 + 205) % 256, 205 / 20), 10.3) == "accepted"
    assert buffer.counters.lost == 199


def test_invalid_snapshots_are_counted_and_harm_nothing():
    buffer = filled(one(0, 0), one(1, 1, x=1))
    twice = Snapshot(2, 2, [7, 7], np.zeros((2, 3)), quat.identity(2))
    for snapshot in (twice, one(2, np.nan), one(9, 1), one(2, 1 + 1e-9), *[one(2, 1e6)] * 4):
        assert buffer.receive(snapshot, 1) == "invalid"
    assert (buffer.counters.invalid, len(buffer)) == (8, 2)

    positions, rotations = [[np.inf, 0, 0], [5, 0, 0], [6, 0, 0]], [z(0), z(0), [0, 0, 0, 0]]
    assert buffer.receive(Snapshot(3, 2, [7, 8, 9], positions, rotations), 2) == "accepted"
    frame = buffer.at(2)
    assert (frame.ids.tolist(), frame.positions[:, 0].tolist()) == ([7, 8], [1, 5])
    assert buffer.counters.invalid_entities == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.receive(b"packet", 0), "Snapshot"),
        (lambda b: b.receive(one(2**16, 0), 0), "0 to 65535"),
        (lambda b: b.receive(one(0, 0), None), "now"),
        (lambda b: b.receive(Snapshot(0, 0, [1, 2], [[0, 0, 0]], [z(0)]), 0), r"\(2, 3\)"),
        (lambda b: b.sample(np.nan), "now"),
        (lambda b: SnapshotBuffer(min_delay=1), "max_delay must be from 1"),
        (lambda b: SnapshotBuffer(nlerp_error=-1), "nlerp_error"),
        (lambda b: SnapshotBuffer(capacity=1), "capacity"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call(SnapshotBuffer())


def test_memory_is_bounded():
    buffer = filled(*(one(k, k / 20) for k in range(1100)), capacity=5)
    assert (len(buffer), buffer.counters.overflowed) == (5, 1095)
    assert buffer.receive(one(3, 3 / 20), 55) == "late"


@pytest.mark.parametrize("seed", range(4))
def test_a_poor_network(seed):
    """At 30 snapshots a second, 50 ms of jitter reorders them. Each entity teleports often."""
    rng, periods = np.random.default_rng(seed), np.array([7, 31, 100])

    def snapshot(k):
        epochs, time = k // periods, k / 30
        positions = np.column_stack([1000 * epochs, np.full(3, time), np.zeros(3)])
        rotations = z(40 * time + 90 * epochs) * rng.choice([-1, 1], (3, 1))
        return Snapshot((65_400 + k) % 2**16, time, range(3), positions, rotations, epochs % 256)

    sent = [k for k in range(900) if rng.random() > 0.2]
    sent += sent[::17]
    buffer = SnapshotBuffer()
    arrivals = [(500 + k / 30 + rng.uniform(0.03, 0.08), snapshot(k)) for k in sent]
    _, times, frames = watch(buffer, arrivals, 530)

    positions = np.array([frame.positions for frame in frames])
    epochs, shown_times = positions[..., 0] / 1000, positions[..., 1]
    assert_array_equal(epochs, np.rint(epochs))
    assert (np.diff(epochs, axis=0) >= 0).all()
    assert (epochs <= (times[:, None] * 30 + 1e-9) // periods).all()
    rotations = np.concatenate([frame.rotations for frame in frames])
    assert_same_rotation(rotations, z(40 * shown_times + 90 * epochs).reshape(-1, 4), 1e-12)
    assert np.mean(np.abs(shown_times[:, 2] - times) < 1e-9) > 0.95
    assert buffer.counters.underruns < 0.02 * len(frames)
    assert np.mean(np.abs(np.diff(times) * 60 - 1) < 0.101) > 0.98
    assert len(buffer) < 12


@pytest.mark.parametrize("pace", [0.995, 1.005])
def test_the_delay_follows_jitter_and_clock_drift(pace, rng):
    def arrival(time):
        return time * pace + rng.uniform(0, 0.2 if 20 < time < 40 else 0.005)

    buffer = SnapshotBuffer()
    arrivals = [(arrival(k / 20), one(k, k / 20)) for k in range(1600)]
    nows, times, frames = watch(buffer, arrivals, 79)
    behind = nows / pace - times
    for second, least, most in ((19, 0.03, 0.13), (39, 0.18, 0.3), (78, 0.03, 0.13)):
        assert least < behind[second * 60] < most
    assert np.mean([frame.method == "slerp" for frame in frames]) > 0.98


@pytest.mark.parametrize(
    ("server_gap", "client_gap"), [(10, 10), (0, 10), (10, 0)], ids=["outage", "pause", "leap"]
)
def test_the_display_recovers(server_gap, client_gap):
    arrivals = [
        (k / 20 + client_gap * (k >= 100), one(k, k / 20 + server_gap * (k >= 100)))
        for k in range(200)
    ]
    nows, times, frames = watch(SnapshotBuffer(), arrivals, 9.9 + client_gap)
    assert {frame.method for frame in frames[-180:]} == {"slerp"}
    assert 0.05 < nows[-1] - client_gap + server_gap - times[-1] < 0.15


def test_the_udp_example(tmp_path):
    need(find_spec("matplotlib"), "needs the plot extra")
    example = runpy.run_path(str(ROOT / "examples" / "udp_snapshots.py"))
    truth, shown, buffer = example["run"](2)
    example["plot"](truth, shown, tmp_path / "angle.png")
    assert (tmp_path / "angle.png").read_bytes().startswith(b"\x89PNG")
    times, angles, x = shown.T
    assert (np.diff(times) >= 0).all()
    assert set(x) == {0, 90}
    assert np.median(np.abs(angles - np.interp(times, *truth.T))) < 1
    assert buffer.counters.lost > 0


def pair(k, bad=False, wound=False):
    """Two entities that speed up, 20 times a second. The second's row may be bad."""
    x = (k / 20) ** 2 + k / 20
    positions = [[x, 0, 0], [np.nan if bad else x, 0, 0]]
    windings = [[0, 0, np.radians(20 * x)]] * 2 if wound else None
    return Snapshot(k, k / 20, [7, 8], positions, [z(20 * x)] * 2, windings=windings)


@pytest.mark.parametrize("bad", [{1}, {2}, {1, 2}, {0, 2}, {1, 3}])
def test_a_bad_row_is_a_packet_lost_for_that_entity_in_any_order(bad):
    without, complete = (filled(*(pair(k) for k in range(5) if k not in x)) for x in (bad, ()))
    for order in itertools.permutations(range(5)):
        buffer = SnapshotBuffer()
        for k in order:
            assert buffer.receive(pair(k, k in bad, wound=k != 2), 1) == "accepted"
        for time in np.arange(0.06 if 0 in bad else 0.01, 0.3, 0.02):
            frame = buffer.at(time)
            for row, reference in enumerate((complete.at(time), without.at(time))):
                assert_allclose(frame.positions[row], reference.positions[row], atol=1e-12)
                assert_allclose(frame.rotations[row], reference.rotations[row], atol=1e-12)


@pytest.mark.parametrize("max_delay", [0.0, 0.05, 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_an_entity_with_bad_rows_never_steps_back(seed, max_delay):
    rng = np.random.default_rng(seed)
    arrivals = [
        (k / 20 + rng.uniform(0, 0.12) * (k > 0), pair(k, k > 0 and rng.random() < 0.5))
        for k in range(100)
        if k == 0 or rng.random() > 0.1
    ]
    frames = watch(SnapshotBuffer(max_delay=max_delay), arrivals, 5.3)[2]
    x = np.array([frame.positions[:, 0] for frame in frames])
    assert np.diff(x, axis=0).min() > -1e-12
    assert x[-1, 1] > 20


def test_an_entity_whose_rows_stay_bad_stops_where_it_was_shown():
    buffer = filled(one(0, 0), one(1, 1, x=1))
    assert buffer.at(1.05).positions[0, 0] == pytest.approx(1.05)
    for k in range(2, 200):
        buffer.receive(one(k, k, x=np.nan), k)
        assert buffer.sample(k + 0.3).positions[0, 0] == pytest.approx(1.05)


def test_a_copied_buffer_carries_on_by_itself():
    def follow(buffer, numbers):
        for k in numbers:
            buffer.receive(pair(k, k % 4 == 1), k / 20)
            frame = buffer.sample(k / 20)
            with pytest.raises(ValueError, match="read-only"):
                frame.ids[0] = 0
            yield frame.positions.tolist(), frame.rotations.tolist(), vars(buffer.counters).copy()

    buffer = SnapshotBuffer()
    list(follow(buffer, range(10)))
    copies = pickle.loads(pickle.dumps(buffer)), copy.deepcopy(buffer), copy.copy(buffer)
    expected = list(follow(buffer, range(10, 20)))
    for other in copies:
        assert list(follow(other, range(10, 20))) == expected
