"""The authoritative half: steps, simulations, and the same bits everywhere."""

import hashlib
import itertools
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.transform import Rotation
from support import ROOT, assert_same_rotation, run_python, scipy_rotation, z

import versors
from versors import InvalidInputError, InvalidRotationError, quat, realtime
from versors.engine.kinds import QUATERNION
from versors.engine.rowwise import Rowwise
from versors.formulas import series
from versors.formulas.rounding import unfused
from versors.realtime import Simulation
from versors.realtime.formulas import ticks

DT = 1 / 60
PINNED = "231b85debff7be47b17fe19e5f5e12cf"

ELSEWHERE = """
import test_realtime_ticks as tests
from versors import quat
q, rates = tests.awkward(9)
quat.multiply(q, quat.from_rotvec(rates))  # the same formulas, fused
print(tests.fingerprint())
"""


def awkward(count):
    """Rotations and rates from exact arithmetic alone, with every branch among them."""
    whole = (np.arange(7 * count, dtype=np.int64) ** 2 * 48271 + 11) % 65521
    numbers = (whole / 32760 - 1).reshape(count, 7)
    q, rates = numbers[:, :4].copy(), numbers[:, 4:] * 9
    rates[1::5] *= 500
    rates[2::11] *= 1e-9
    q[3::13] *= 1e12
    q[4], rates[4] = (-1, -0.0, 0, -0.0), (-0.0, 0, -0.0)
    return q, rates


def fingerprint():
    q, rates = awkward(1003)
    simulation = Simulation(q, DT, normalize_every=3)
    simulation.set_angular_velocity(rates)
    simulation.step(100)
    packed = realtime.pack(q, 64)
    parts = [
        realtime.advance(q, rates, DT),
        realtime.advance(q.astype(np.float32), rates.astype(np.float32), DT),
        realtime.apply_delta(q, q[::-1], "world"),
        np.uint64(simulation.hash()),
        packed,
        realtime.unpack(packed, 64),
    ]
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:32]


def assert_same_bits(found, expected):
    assert np.array(found).tobytes() == np.array(expected).tobytes()


def test_steps_match_scipy(rng):
    q, rates = quat.random(500, seed=rng), rng.normal(size=(500, 3)) * 100
    start, delta = scipy_rotation(q), Rotation.from_rotvec(rates * DT)
    for frame, expected in (("local", start * delta), ("world", delta * start)):
        assert_same_rotation(realtime.advance(-2 * q, rates, DT, frame), expected, 4e-15)
        turned = realtime.apply_delta(q, 3 * delta.as_quat(scalar_first=True), frame=frame)
        assert_same_rotation(turned, expected)
        assert np.abs(np.linalg.norm(turned, axis=1) - 1).max() < 5e-16
    assert_same_rotation(realtime.advance(z(0), [0, 0, np.pi], np.timedelta64(500, "ms")), z(90))


def test_one_degree_90_and_360_times():
    simulation, q = Simulation(z(0), 1), z(0)
    simulation.set_angular_velocity([0, 0, np.radians(1)])
    for count, expected in ((90, z(90)), (270, [-1, 0, 0, 0])):
        simulation.step(count)
        for _ in range(count):
            q = realtime.apply_delta(q, z(1))
        for found in (q, simulation.rotations[0]):
            assert np.abs(found - expected).max() < 5e-15
            assert abs(math.hypot(*found) - 1) < 3e-16


def test_ten_million_ticks(rng):
    q, rates = quat.random(8, seed=rng), rng.normal(size=(8, 3))
    simulation = Simulation(q, DT)
    simulation.set_angular_velocity(rates)
    simulation.step(10_000_000)
    assert max(abs(math.hypot(*row) - 1) for row in simulation.rotations) < 1e-15
    assert 0 < simulation.drift < 1e-15
    expected = scipy_rotation(q) * Rotation.from_rotvec(rates * DT * 1e7)
    assert_same_rotation(simulation.rotations, expected, 1e-9)


def test_drift_is_reported_for_a_longer_interval(rng):
    simulation = Simulation(quat.random(20, seed=rng), DT, normalize_every=100_000)
    simulation.set_angular_velocity(rng.normal(size=(20, 3)))
    simulation.step(99_999)
    found = np.abs(np.linalg.norm(simulation.rotations, axis=1) - 1).max()
    assert found > 1e-12
    assert simulation.drift == pytest.approx(found, rel=1e-3, abs=0)
    simulation.step()
    assert np.abs(np.linalg.norm(simulation.rotations, axis=1) - 1).max() < 5e-16
    assert simulation.drift > 1e-12


def test_pinned_bits():
    assert fingerprint() == PINNED
    assert sum(series.PI_PARTS[64]) == math.fsum(series.PI_PARTS[64])  # `sum` changed in 3.12


@pytest.mark.parametrize(
    "processor", [{}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}], ids=["own", "plain"]
)
def test_pinned_bits_on_a_cold_cache_after_fused_kernels(processor, tmp_path):
    script = f"import sys; sys.path.insert(0, {str(ROOT / 'tests')!r})\n{ELSEWHERE}"
    found = run_python("-c", script, VERSORS_CACHE_DIR=tmp_path, **processor)
    assert found.stdout.strip() == PINNED


@pytest.mark.parametrize("frame", ["local", "world"])
def test_same_bits_as_python_floats(frame):
    def on_floats(q, rate):
        *accepted, _ = ticks.accept_rotation(tuple(q))
        result = ticks.advance(tuple(map(float, accepted)), tuple(rate), (DT,), local=local)
        return [float(x) for x in result[:4]]

    (q, rates), local = awkward(200), frame == "local"
    expected = list(map(on_floats, q.tolist(), rates.tolist()))
    assert_same_bits(realtime.advance(q, rates, DT, frame), expected)


def cancelling(v):
    with unfused():
        return v[0] * v[0] - v[1], v[2] + 0, v[2] - 0, 0.0 - v[3]


def test_unfused_rounds_products_and_keeps_signed_zeros():
    v = (1 + 2.0**-30, 1 + 2.0**-29, -0.0, 0.0)
    assert_same_bits(Rowwise(cancelling, (4,), v=QUATERNION)("raise", v), cancelling(v))


def test_bits_do_not_depend_on_the_batch_or_threads():
    q, rates = awkward(100_003)
    versors.set_threads(1)
    expected = realtime.advance(q, rates, DT)
    for start, count in itertools.product((0, 1, 5), (1, 2, 7, 8, 9, 131)):
        rows = slice(start, start + count)
        assert_same_bits(realtime.advance(q[rows], rates[rows], DT), expected[rows])
    versors.set_threads(3)
    assert_same_bits(realtime.advance(q[::-1], np.asfortranarray(rates)[::-1], DT), expected[::-1])
    assert_same_bits(realtime.advance(q, rates, np.full(len(q), DT)), expected)
    assert_same_bits(realtime.advance(q, rates[1], DT)[1], expected[1])
    spoiled = q[:9].copy()
    spoiled[0] = np.nan
    assert_same_bits(realtime.advance(spoiled, rates[:9], DT, on_invalid="nan")[1:], expected[1:9])


@pytest.mark.parametrize("frame", ["local", "world"])
def test_a_simulation_is_advance_repeated(frame):
    q, rates = awkward(40_001)
    hashes = set()
    for threads, steps in ((1, [5]), (3, [2, 0, 3])):
        versors.set_threads(threads)
        simulation = Simulation(q, DT, frame=frame)
        expected = simulation.rotations
        simulation.set_angular_velocity(rates)
        for count in steps:
            simulation.step(count)
        for _ in range(5):
            expected = realtime.advance(expected, rates, DT, frame)
        assert_same_bits(simulation.rotations, expected)
        hashes.add(simulation.hash())
    assert len(hashes) == 1
    simulation.apply_delta(z(30), [7, 2])
    assert_same_bits(
        simulation.rotations[[7, 2]], realtime.apply_delta(expected[[7, 2]], z(30), frame)
    )


def test_bad_steps():
    q = np.tile(z(10), (10, 1))
    q[7] = 1e-15
    with pytest.raises(InvalidRotationError, match=r"q\[7\]"):
        realtime.advance(q, [0, 0, 1], DT)
    assert_same_rotation(realtime.advance(q, [0, 0, 0], DT, on_invalid="identity")[7], z(0))
    for arguments, message in [
        (([0, np.nan, 0], DT), "angular_velocity must be finite"),
        (([0, 1e150, 0], 1e10), "times dt"),
        (([0, 0, 1], np.inf), "dt must be"),
        (([0, 0, 1], "soon"), "dt must hold"),
        (([0, 0, 1], DT, "body"), "frame must be"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            realtime.advance(z(0), *arguments)


FAULTS = {
    "set_rotations": [0, 0, 0, 0],
    "apply_delta": [1, np.inf, 0, 0],
    "set_angular_velocity": [0, np.nan, 0],
}


def spinning(**options):
    simulation = Simulation(z(np.array([10, 20, 30])), 1, record=True, **options)
    simulation.set_angular_velocity([0, 0, np.radians(1)])
    return simulation


@pytest.mark.parametrize("method", FAULTS)
def test_policies(method):
    values = [[1, 0, 0, 0][: len(FAULTS[method])], FAULTS[method]]
    strict, marking, resetting = (spinning(on_invalid=p) for p in ("raise", "mark", "identity"))
    before = strict.hash(), strict.log().to_bytes()
    with pytest.raises(InvalidRotationError, match=r"\[1\] must be"):
        getattr(strict, method)(values, [0, 2])
    assert (strict.hash(), strict.log().to_bytes()) == before

    for simulation, angle in ((marking, 30), (resetting, 0)):
        getattr(simulation, method)(values, [0, 2])
        simulation.step(5)
        assert_same_rotation(simulation.rotations[1:], z(np.array([25, angle])))
        assert simulation.faults.tolist() == [0, 0, 1]
        assert simulation.invalid.tolist() == [False, False, simulation is marking]

    marking.set_angular_velocity([1, 2, 3])
    marking.apply_delta(z(50))
    marking.step()
    assert_same_rotation(marking.rotations[2], z(30))
    marking.set_rotations(z(5), 2)
    assert (marking.invalid.any(), marking.faults[2]) == (False, 1)
    assert realtime.replay(marking.log()).simulation.hash() == marking.hash()


def test_the_hash_holds_faults_and_settings_but_no_nan_bits():
    def hashed(w, **options):
        return Simulation([[w, 0, 0, 0]], **{"dt": DT, "on_invalid": "identity"} | options).hash()

    assert hashed(np.nan) == hashed(-np.nan) == hashed(0) == hashed(np.inf)
    others = [{"on_invalid": "mark"}, {"dt": 1}, {"frame": "world"}, {"normalize_every": 2}]
    assert len({hashed(1), hashed(-1), hashed(0), *(hashed(1, **x) for x in others)}) == 7


def test_rollback_restores_the_state_and_the_log():
    straight, rolled = spinning(normalize_every=4), spinning(normalize_every=4)
    rolled.step(3)
    early = rolled.save()
    rolled.apply_delta(z(77), 1)
    rolled.step(6)
    abandoned, abandoned_log = rolled.save(), rolled.log().to_bytes()
    rolled.restore(early)
    rolled.step(2000)
    straight.step(2003)
    assert (rolled.tick, rolled.hash(), rolled.drift) == (2003, straight.hash(), straight.drift)
    assert pickle.loads(pickle.dumps(rolled)).log().to_bytes() == straight.log().to_bytes()
    rolled.restore(abandoned)
    assert (rolled.hash(), rolled.log().to_bytes()) == (abandoned.hash(), abandoned_log)

    joined = Simulation.from_state(realtime.State.from_bytes(early.to_bytes()))
    joined.step(2000)
    assert joined.hash() == straight.hash()
    with pytest.raises(InvalidInputError, match="normalize_every=1"):
        spinning().restore(early)


def test_no_entities():
    simulation = Simulation(np.empty((0, 4)), DT, record=True)
    simulation.set_angular_velocity([1, 2, 3])
    simulation.apply_delta(z(1), [])
    simulation.step(2)
    assert realtime.replay(simulation.log()).simulation.tick == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.step(-1), "ticks must be"),
        (lambda s: s.step(1.5), "ticks must be"),
        (lambda s: s.step(10**12), "4 GiB"),
        (lambda s: s.apply_delta(z(1), [3]), r"entities\[0\] must be in range\(3\)"),
        (lambda s: s.apply_delta(z(1), [-1]), "in range"),
        (lambda s: s.apply_delta(z(1), [1, 1]), "1 twice"),
        (lambda s: s.apply_delta(z(1), [0.5]), "integers"),
        (lambda s: s.set_rotations(np.ones((2, 4))), r"\(3, 4\) or \(4,\)"),
        (lambda s: s.restore(b""), "State"),
        (lambda s: Simulation(z(0), 0), "dt must be"),
        (lambda s: Simulation(z(0), 1, normalize_every=0), "normalize_every"),
        (lambda s: Simulation(z(0), 1, on_invalid="nan"), "raise, mark, identity"),
        (lambda s: Simulation(np.ones((2, 2, 4)), 1), "shape"),
        (lambda s: Simulation(z(0), 1).log(), "record=True"),
    ],
)
def test_bad_calls_change_nothing(call, message):
    simulation = spinning()
    with pytest.raises(InvalidInputError, match=message):
        call(simulation)
    assert simulation.save().to_bytes() == spinning().save().to_bytes()


def test_display_values_are_refused():
    buffer, simulation = realtime.SnapshotBuffer(), spinning()
    buffer.receive(realtime.Snapshot(0, 0, [1], [[1, 2, 3]], [z(9)]), 0)
    frame = buffer.sample(0)
    for call in (
        lambda: realtime.advance(frame.rotations, np.ones(3), DT),
        lambda: realtime.advance(z(0), 2 * frame.positions[0] + 1, DT),
        lambda: realtime.apply_delta(z(0), [frame.rotations[0]]),
        lambda: Simulation(frame.rotations.copy(), DT),
        lambda: simulation.set_rotations(realtime.unpack(realtime.pack(z(9)))),
        lambda: simulation.set_angular_velocity(frame.positions),
    ):
        with pytest.raises(InvalidInputError, match="display only"):
            call()


def test_stepper(rng):
    for rate in (49, 60, 144):
        stepper = realtime.Stepper(1 / rate)
        assert {stepper.due(1 / rate) for _ in range(1000)} == {1}
    stepper, frames = realtime.Stepper(DT, max_catch_up=4), rng.uniform(0, 0.05, 1000)
    ran = sum(map(stepper.due, frames))
    assert ran + stepper.fraction == pytest.approx(frames.sum() / DT, abs=1e-6)
    assert_array_equal([stepper.due(1.0), stepper.dropped, stepper.due(0)], [4, 56, 0])
    with pytest.raises(InvalidInputError, match="elapsed"):
        stepper.due(np.nan)
