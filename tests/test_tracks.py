import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import RotationSpline, Slerp
from support import assert_same_rotation, scipy_rotation, z

from versors import (
    InvalidInputError,
    InvalidRotationError,
    PoseTrack,
    RotationTrack,
    dualquat,
    quat,
)

METHODS = ["step", "nlerp", "slerp", "squad", "spline"]
MOVING, SMOOTH = METHODS[1:], METHODS[3:]


def wander(rng, keys=12, objects=(), step=0.5):
    """Uneven times, positions, and rotations of any sign."""
    times = np.cumsum(rng.uniform(0.3, 1.5, keys))
    rotations = quat.integrate(
        quat.random(objects, seed=rng), step * rng.normal(size=(keys - 1, *objects, 3)), 1
    )
    return (
        times,
        rng.normal(size=(keys, *objects, 3)),
        rotations * rng.choice([-1, 2], (keys, *objects, 1)),
    )


def z_degrees(q):
    return np.degrees(quat.to_rotvec(q)[..., 2])


def jump(function, times):
    return abs(function(times + 1e-9) - function(times - 1e-9)).max()


@pytest.mark.parametrize("method", METHODS)
def test_keys_are_met_by_one_object_or_many(rng, method):
    times, positions, rotations = wander(rng, objects=(2, 3))
    track, t = PoseTrack(times, positions, rotations, method), rng.uniform(0, 15, (7, 5))
    assert_allclose(track(times)[0], positions, atol=1e-14)
    assert_same_rotation(track(times)[1], rotations, 4e-15)
    alone = pickle.loads(
        pickle.dumps(PoseTrack(times, positions[:, 1, 2], rotations[:, 1, 2], method))
    )
    single = PoseTrack(times, positions.astype(np.float32), rotations.astype(np.float32), method)
    for together, own, rounded in zip(track(t), alone(t), single(t), strict=True):
        assert_allclose(together[:, :, 1, 2], own, atol=1e-11)
        assert_allclose(rounded, together.astype(np.float32), atol=1e-5, strict=True)
    assert track([])[1].shape == (0, 2, 3, 4)
    assert track(1.0)[0].shape == (2, 3, 3)


def test_slerp_and_nlerp(rng):
    times, _, rotations = wander(rng, step=1.5)
    t = rng.uniform(times[0], times[-1], 300)
    assert_same_rotation(
        RotationTrack(times, rotations)(t), Slerp(times, scipy_rotation(rotations))(t), 4e-15
    )
    key = np.searchsorted(times, t) - 1
    expected = quat.nlerp(
        rotations[key], rotations[key + 1], (t - times[key]) / np.diff(times)[key]
    )
    assert_same_rotation(RotationTrack(times, rotations, "nlerp")(t), expected, 4e-15)


@pytest.mark.parametrize("keys", [2, 3, 30])
def test_spline_matches_scipy(rng, keys):
    times, positions, rotations = wander(rng, keys, step=0.3)
    track, t = (
        PoseTrack(times, positions, rotations, "spline"),
        rng.uniform(times[0], times[-1], 300),
    )
    theirs = RotationSpline(times, scipy_rotation(rotations))
    assert_same_rotation(track(t)[1], theirs(t), 1e-8)
    assert_allclose(track.angular_velocity(t), theirs(t, 1), atol=1e-8)
    assert_allclose(track.angular_acceleration(t), theirs(t, 2), atol=1e-7)
    slopes = np.diff(positions, axis=0) / np.diff(times)[:, None]
    cubic = CubicSpline(times, positions, bc_type=[(1, slopes[0]), (1, slopes[-1])])
    for order, found in enumerate([track(t)[0], track.velocity(t), track.acceleration(t)]):
        assert_allclose(found, cubic(t, order), atol=1e-10)


@pytest.mark.parametrize("frame", ["local", "world"])
@pytest.mark.parametrize(("method", "path"), [*((m, None) for m in MOVING), ("slerp", "screw")])
def test_rates_are_the_derivatives(rng, method, path, frame):
    times, positions, rotations = wander(rng, step=0.8)
    turns = None if path or method == "nlerp" else np.arange(11) == 4
    track = PoseTrack(
        times, positions, rotations, method, path=path, turns=turns, outside="extrapolate"
    )
    t, h = rng.uniform(times[0] - 2, times[-1] + 2, 200), 1e-6
    (p0, q0), (p1, q1) = track(t - h), track(t + h)

    def spin(t):
        return track.angular_velocity(t, frame=frame)

    assert_allclose(spin(t), quat.angular_velocity([q0, q1], 2 * h, frame=frame)[0], atol=1e-7)
    assert_allclose(
        track.angular_acceleration(t, frame=frame), (spin(t + h) - spin(t - h)) / (2 * h), atol=1e-6
    )
    assert_allclose(track.velocity(t), (p1 - p0) / (2 * h), atol=1e-7)
    assert_allclose(
        track.acceleration(t), (track.velocity(t + h) - track.velocity(t - h)) / (2 * h), atol=1e-6
    )
    assert max(jump(spin, times[[0, -1]]), jump(track.velocity, times[[0, -1]])) < 1e-6
    assert jump(lambda t: track(t)[1], times) < 1e-7  # the signs too


@pytest.mark.parametrize("method", SMOOTH)
@pytest.mark.parametrize("turns", [None, [0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 0]])
def test_smoothness_also_round_a_loop(rng, method, turns):
    times, positions, rotations = wander(rng)
    positions[-1], rotations[-1] = positions[0], rotations[0]
    track = PoseTrack(times, positions, rotations, method, outside="loop", turns=turns)
    assert max(jump(track.angular_velocity, times), jump(track.velocity, times)) < 1e-6
    if method == "spline":
        assert max(jump(track.angular_acceleration, times), jump(track.acceleration, times)) < 1e-5


def test_splines_through_any_rotations(rng):
    for _ in range(20):
        times = np.cumsum(rng.uniform(0.02, 2, 100))
        track = RotationTrack(times, quat.random(100, seed=rng), "spline")
        scale = abs(track.angular_acceleration(times)).max()
        assert jump(track.angular_acceleration, times[1:-1]) < 1e-6 * scale


def test_a_sign_changes_nothing():
    keys = z([0, 20, 40, 60]) * [[1], [1], [-1], [1]]
    assert_same_rotation(RotationTrack(range(4), keys, "squad")(0.5), z(10))


@pytest.mark.parametrize("method", SMOOTH)
def test_a_steady_turn_stays_steady(method):
    times = np.array([0, 0.1, 1, 1.4, 3.1])
    track = RotationTrack(times, z(30 * times), method)
    assert_same_rotation(track(0.55), z(16.5))
    assert_allclose(
        track.angular_velocity(np.linspace(0, 3.1, 50)), [[0, 0, np.radians(30)]] * 50, atol=1e-13
    )


def test_squad_holds_still_and_never_overshoots(rng):
    assert_array_equal(RotationTrack(range(4), z([0, 0, 90, 90]), "squad")(0.5), z(0))
    for angles in ([0, 0.001, 90, 90], *rng.uniform(-80, 80, (20, 4))):
        times = np.cumsum(rng.uniform(0.05, 2, 4))
        found = z_degrees(
            RotationTrack(times, z(np.array(angles)), "squad")(np.linspace(times[:-1], times[1:]))
        )
        assert (np.diff(found, axis=0) * np.sign(np.diff(angles)) >= -1e-12).all()


@pytest.mark.parametrize("method", METHODS)
def test_breaks(rng, method):
    assert_same_rotation(
        RotationTrack([0, 1], z([0, 90]), method, breaks=[1])([0.99, 1]), z([0, 90])
    )
    times, positions, rotations = wander(rng)
    middle = (times[7] + times[8]) / 2
    track = PoseTrack(
        times, positions, rotations, method, breaks=[middle, times[4], -5, 99, times[0]]
    )
    for part, start, end in (
        (slice(4), 0, times[4]),
        (slice(4, 8), times[4], middle),
        (slice(8, 12), middle, 20),
    ):
        alone, t = (
            PoseTrack(times[part], positions[part], rotations[part], method),
            np.linspace(start, end, 30)[:-1],
        )
        assert_allclose(track(t)[0], alone(t)[0], atol=1e-11)
        assert_same_rotation(track(t)[1], alone(t)[1], 1e-11)


@pytest.mark.parametrize("times", [np.float32([0, 0.7, 2]), [0, np.nextafter(0.7, 0), 2]])
def test_a_break_finds_its_key_despite_rounding(times):
    assert_allclose(
        z_degrees(RotationTrack(times, z([0, 90, 103]), breaks=[0.7])([0.6, 0.7, 1])),
        [0, 90, 93],
        atol=1e-5,
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("outside", ["clamp", "loop", "extrapolate"])
def test_one_key(method, outside):
    track = PoseTrack([3], [[1, 2, 3]], [z(40)], method, outside=outside)
    assert_allclose(track([-1e300, 3, 9])[1], [z(40)] * 3)
    assert_array_equal(track([-1e300, 3, 9])[0], [[1, 2, 3]] * 3)
    assert not track.angular_velocity(3).any()


def test_outside():
    def sample(outside, t):
        return z_degrees(RotationTrack([1, 3], z([0, 40]), outside=outside)(t))

    assert_allclose(sample("clamp", [0, 1e300]), [0, 40])
    assert_allclose(sample("loop", [0, 3, 7.5]), [20, 40, 10])
    assert_allclose(sample("extrapolate", [0, 4]), [-20, 60])
    assert_allclose(sample("raise", [1, 3]), [0, 40])
    assert not RotationTrack([1, 3], z([0, 40])).angular_velocity([0, 4]).any()
    with pytest.raises(InvalidInputError, match=r"t\[1\] must be from 1 to 3, got 3.5"):
        sample("raise", [2, 3.5])
    for outside in ("clamp", "loop"):
        with pytest.raises(InvalidInputError, match="t must be finite, got inf"):
            sample(outside, np.inf)


@pytest.mark.parametrize("method", METHODS[2:])
def test_extra_turns(method):
    assert_same_rotation(RotationTrack([0, 1], z([0, 90]), method, turns=[1])(0.5), z(225))
    wheel = RotationTrack([0, 1, 2], z([0, 0, 0]), method, turns=2, axis=[0, 0, 1])
    assert_same_rotation(wheel([0.1, 1.3]), z([72, 936]), 1e-14)


def test_screw_path(rng):
    times, positions, rotations = wander(rng, 2, (30,), step=1.2)
    t = np.linspace(-1, 2, 13)
    track = PoseTrack([0, 1], positions, rotations, path="screw", outside="extrapolate")
    expected = dualquat.sclerp(
        *dualquat.from_rotation_translation(rotations, positions), t[:, None]
    )
    assert_allclose(track(t)[0], dualquat.to_rotation_translation(expected)[1], atol=1e-13)
    assert_allclose(PoseTrack(times, positions, rotations)(times.mean())[0], positions.mean(0))


def test_nanoseconds_stay_exact_after_years():
    start, ns = np.datetime64(1700000000123456789, "ns"), np.timedelta64(1, "ns")
    times = np.array([start - np.timedelta64(3650, "D"), start, start + 4 * ns, start + 8 * ns])
    track = RotationTrack(times, z([0, 0, 40, 90]), breaks=[start + 7 * ns])
    assert_array_equal(track.times, times)
    assert_allclose(
        z_degrees(track(start + np.arange(-1, 9) * ns)),
        [0, 0, 10, 20, 30, 40, 40, 40, 90, 90],
        atol=1e-12,
    )
    assert track.angular_velocity(start)[2] == pytest.approx(np.radians(10) * 1e9)
    looped = RotationTrack(times[1:3], z([0, 40]), outside="loop")
    assert z_degrees(looped(start + np.timedelta64(3650, "D") + ns)) == pytest.approx(10)


def test_seconds_and_timedeltas_mix():
    milliseconds = np.array([0, 2000], "m8[ms]")
    assert z_degrees(RotationTrack(milliseconds, z([0, 40]))(0.5)) == pytest.approx(10)
    assert z_degrees(RotationTrack([0, 2], z([0, 40]))(milliseconds // 4))[1] == pytest.approx(10)


DAYS = np.array(["2027-01-01", "2027-01-02"], "M8[D]")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RotationTrack([0, 1, 1], z([0, 1, 2])), r"times\[2\] must be finite, and later"),
        (lambda: RotationTrack([0, 2, 1], z([0, 1, 2])), r"times\[2\]"),
        (lambda: RotationTrack([], np.ones((0, 4))), "at least one key"),
        (lambda: RotationTrack([0, 1], z([0, 1, 2])), r"shape \(2, ..., 4\), got \(3, 4\)"),
        (lambda: RotationTrack([0, 1], z([0, 1]), "cubic"), "method must be one of"),
        (lambda: RotationTrack([0, 1], z([0, 0]), turns=[1]), "needs an axis"),
        (lambda: RotationTrack([0, 1], z([0, 1]), turns=[1, 1]), r"turns must have shape \(1,\)"),
        (lambda: RotationTrack([0, 1], z([0, 1]), "nlerp", turns=1), "turns need the method"),
        (lambda: RotationTrack(DAYS, z([0, 1]))(0.5), "t must hold datetime64"),
        (lambda: RotationTrack([0, 1], z([0, 1]))(DAYS), "t must hold seconds"),
        (lambda: RotationTrack(DAYS, z([0, 1]))(np.datetime64("3000-01-01")), "whole nanoseconds"),
        (
            lambda: RotationTrack(DAYS, z([0, 1]))(np.array(["2027", "NaT"], "M8[ns]")),
            r"t\[1\].*NaT",
        ),
        (lambda: RotationTrack(DAYS, z([0, 1]))(np.datetime64("1700-01-01")), "146 years"),
        (
            lambda: PoseTrack([0, 1], np.ones((2, 5, 3)), z([0, 1])),
            r"positions must have shape \(2, 3\)",
        ),
        (lambda: PoseTrack([0, 1], np.ones((2, 3)), z([0, 1]), "squad", path="screw"), "a screw"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InvalidInputError, match=message):
        call()


def test_a_bad_key_is_named():
    with pytest.raises(InvalidRotationError, match=r"rotations\[1\]"):
        RotationTrack([0, 1], [z(0), [0, 0, 0, 0]])


@pytest.mark.parametrize(
    "copied", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_tracks_are_immutable(rng, copied):
    times, positions, rotations = wander(rng)
    for made in (RotationTrack(times, rotations), PoseTrack(times, positions, rotations)):
        track = copied(made)
        public = {name: value for name, value in vars(track).items() if name[0] != "_"}
        assert {"times", "rotations", "method"} <= set(public)
        for name, value in public.items():
            with pytest.raises(AttributeError, match=rf"replace\({name}="):
                setattr(track, name, value)
            if isinstance(value, np.ndarray):
                with pytest.raises(ValueError, match="read-only"):
                    value[0] = 0


def test_replace_keeps_the_other_arguments(rng):
    times, positions, rotations = wander(rng, keys=4)
    rotations[1] = rotations[0]
    options = {"breaks": [times[3]], "outside": "loop", "turns": [1, -1, 0], "axis": [0, 0, 1]}
    track = PoseTrack(times, positions, rotations, **options)
    expected = PoseTrack(times, positions, rotations, "squad", **options)
    options["turns"][0] = 5  # the track has its own copy

    changed, t = track.replace(method="squad"), np.linspace(-3, 9, 50)
    assert (track.path, changed.path) == ("line", "spline")
    assert_array_equal(np.hstack(changed(t)), np.hstack(expected(t)))
    assert track.replace(path="line").replace(method="squad").path == "line"
    with pytest.raises(InvalidInputError, match="got speed"):
        track.replace(speed=2)
