import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import assert_same_rotation, z

from versors import InvalidInputError, Move, PoseTrack, RotationTrack, ease, quat

LIMITS = {"speed": 1.5, "acceleration": 2.0, "angular_speed": 1.0, "angular_acceleration": 3.0}


def test_easing_matches_the_textbook():
    t = np.linspace(0, 1, 41)
    assert_allclose(ease(t), 3 * t**2 - 2 * t**3, atol=1e-15)
    assert_allclose(ease(t, "minimum_jerk"), 10 * t**3 - 15 * t**4 + 6 * t**5, atol=1e-14)
    assert_allclose(ease(t, "sine"), (1 - np.cos(np.pi * t)) / 2, atol=1e-15)
    assert_allclose(ease(t, "cubic", "in"), t**3)
    assert_allclose(ease(t, "quadratic", "out"), 1 - (1 - t) ** 2)
    assert ease([-1, 0.3, 2], "linear").tolist() == [0, 0.3, 1]
    with pytest.raises(InvalidInputError, match="got 'bounce'"):
        ease(0, "bounce")


@pytest.mark.parametrize(("distance", "seconds"), [(10, 10 / 2 + 2 / 1), (1, 2.0)])
def test_a_straight_move_takes_the_least_time(distance, seconds):
    """With a key on the way, at an uneven time, which must not make it stop."""
    positions = np.outer([0, 0.7, 1], [0.6, 0.8, 0]) * distance
    move = Move(PoseTrack([0, 1, 5], positions, z([0, 0, 0])), max_speed=2, max_acceleration=1)
    assert seconds <= move.duration < 1.001 * seconds


def test_a_turn_alone_and_a_hold():
    dates = np.datetime64("2027-01-01") + np.arange(4)
    move = Move(RotationTrack(dates, z([0, 90, 90, 0])), max_angular_acceleration=np.pi / 2)
    assert_allclose(move.key_times, [0, 2, 2, 4], rtol=1e-3)
    assert_same_rotation(move([-1, move.duration / 4, 9]), z([0, 45, 0]), 1e-6)
    assert not move.velocity(1).any()


@pytest.mark.parametrize(
    ("method", "path"),
    [("slerp", "line"), ("slerp", "screw"), ("nlerp", "spline"), ("squad", None), ("spline", None)],
)
@pytest.mark.parametrize("keys", [3, 150])
def test_limits_are_kept_and_used(rng, method, path, keys):
    positions, rotations = rng.normal(size=(keys, 3)), quat.random(keys, seed=rng)
    track = PoseTrack(np.cumsum(rng.uniform(0.3, 2, keys)), positions, rotations, method, path=path)
    move = Move(track, **{f"max_{name}": value for name, value in LIMITS.items()})
    assert_allclose(move(move.key_times)[0], positions, atol=1e-9)
    assert_same_rotation(move(move.key_times)[1], rotations, 1e-9)

    # Measured from the poses alone, from before the start to after the end.
    t, h = np.linspace(-0.1, move.duration + 0.1, 60_000, retstep=True)
    places, turns = move(t)
    velocity, spin = np.diff(places, axis=0) / h, quat.angular_velocity(turns, h, frame="world")
    rates = velocity, np.diff(velocity, axis=0) / h, spin, np.diff(spin, axis=0) / h
    used = np.array(
        [
            np.linalg.norm(rate, axis=1)[: len(t) - 2] / limit
            for rate, limit in zip(rates, LIMITS.values(), strict=True)
        ]
    )
    assert used.max() <= 1
    assert np.median(used.max(axis=0)) > 0.97

    t, h = rng.uniform(0, move.duration, 50), 1e-7
    for rate, change in (
        (move.velocity, move.acceleration),
        (move.angular_velocity, move.angular_acceleration),
    ):
        assert_allclose(change(t), (rate(t + h) - rate(t - h)) / (2 * h), atol=1e-4)
    assert_allclose(move.velocity(t), (move(t + h)[0] - move(t - h)[0]) / (2 * h), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "limits", "message"),
    [
        ({}, {"max_speed": 1}, "none of the limits given applies"),
        ({}, {"max_angular_speed": 0}, "max_angular_speed must be above zero"),
        ({"breaks": [1]}, {"max_angular_speed": 1}, "no break"),
    ],
)
def test_bad_moves(options, limits, message):
    with pytest.raises(InvalidInputError, match=message):
        Move(PoseTrack([0, 1], np.zeros((2, 3)), z([0, 90]), **options), **limits)


def test_a_move_is_immutable_and_replace_keeps_the_other_limits():
    line = PoseTrack([0, 1], [[0, 0, 0], [10, 0, 0]], z([0, 0]))
    made = Move(line, max_speed=2, max_acceleration=1)
    for move in (made, pickle.loads(pickle.dumps(made))):
        with pytest.raises(AttributeError, match="Move is immutable"):
            move.duration = 1
        with pytest.raises(ValueError, match="read-only"):
            move.key_times[-1] = 1
        assert_allclose(move.replace(max_speed=1).duration, 10 / 1 + 1 / 1, rtol=1e-3)
        assert_allclose(move.duration, 10 / 2 + 2 / 1, rtol=1e-3)
