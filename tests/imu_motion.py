"""Recordings with a known attitude: the public BROAD trials, and simulated motion."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from support import SHARED


class Recording(NamedTuple):
    gyr: np.ndarray
    acc: np.ndarray
    mag: np.ndarray
    rate: float
    truth: np.ndarray  # East-North-Up
    counts: np.ndarray  # the samples that the error is taken over

    def errors(self, rotations, every=1):
        """BROAD's metric: the root mean square of the total and inclination errors, in degrees."""
        chosen = np.flatnonzero(self.counts)[::every]
        (a, b, c, d), (w, x, y, z) = rotations[chosen].T, self.truth[chosen].T
        real, vertical = a * w + b * x + c * y + d * z, d * w - a * z - b * y + c * x
        norms = np.sqrt((a * a + b * b + c * c + d * d) * (w * w + x * x + y * y + z * z))
        cosines = np.stack([abs(real), np.hypot(real, vertical)]) / norms
        return np.degrees(np.sqrt(np.mean((2 * np.arccos(np.minimum(cosines, 1))) ** 2, axis=1)))

    def resampled(self, rate):
        """As a sensor would give it whose samples are the means over their steps."""
        old = np.arange(len(self.gyr)) / self.rate
        new = np.arange(int(old[-1] * rate)) / rate

        def interpolated(values):
            return np.stack([np.interp(new, old, column) for column in values.T], axis=-1)

        def means(values):
            steps = np.diff(interpolated(np.cumsum(values, axis=0)), axis=0) * rate / self.rate
            return np.vstack([values[:1], steps])

        sides = np.nan_to_num((self.truth[1:] * self.truth[:-1]).sum(axis=-1), nan=1)
        truth = interpolated(self.truth * np.cumprod(np.sign(np.append(1, sides)))[:, None])
        counts = interpolated(self.counts[:, None])[:, 0] == 1
        counts &= np.isfinite(truth).all(axis=-1)
        return Recording(*map(means, self[:3]), rate, truth, counts)


@cache
def trials():
    found = {}
    for path in sorted((SHARED / "imu").glob("broad_*.npz")):
        with np.load(path) as file:
            names = "imu_gyr", "imu_acc", "imu_mag", "opt_quat"
            *readings, truth = (np.ascontiguousarray(file[name], float) for name in names)
            counts = file["movement"] & np.isfinite(truth).all(axis=-1)
            rate = float(file["sampling_rate"])
        found[path.stem.removeprefix("broad_")] = Recording(*readings, rate, truth, counts)
    return found


def vqf(recording, offline=False):
    """The peer's rotations, with its defaults."""
    import vqf

    readings, step = [np.ascontiguousarray(a) for a in recording[:3]], 1 / recording.rate
    if offline:
        return vqf.offlineVQF(*readings, step)["quat9D"]
    return vqf.VQF(step).updateBatch(*readings)["quat9D"]


def _waves(rng, t, size, low, high):
    """Three smooth random signals of this standard deviation, with frequencies in that band."""
    hertz, phases = rng.uniform(low, high, (3, 6)), rng.uniform(0, 2 * np.pi, (3, 6))
    return size * np.sin(2 * np.pi * hertz * t[:, None, None] + phases).sum(axis=-1) / 3**0.5


def _ramp(t, start, seconds):
    x = np.clip((t - start) / seconds, 0, 1)
    return (x**3 * (10 - 15 * x + 6 * x * x))[:, None]


def _handheld(rng, t, going):
    velocity = np.gradient(going * _waves(rng, t, 0.12, 0.2, 1.2), t, axis=0)
    return going * _waves(rng, t, 0.9, 0.03, 0.5), velocity


def _walking(rng, t, going):
    heading = going * _waves(rng, t, 1.5, 0.005, 0.05)[:, :1]
    speed = 1.4 * going * (1 - _ramp(t % 30, 18, 1.5) + _ramp(t % 30, 24, 1.5))
    velocity = speed * np.hstack([np.cos(heading), np.sin(heading), 0 * heading])
    sway = speed * _waves(rng, t, 0.07, 0.8, 2)
    return sway + heading * [1, 0, 0], velocity + speed * _waves(rng, t, 0.1, 1.6, 2)


def _driving(rng, t, going):
    """Speeding up, braking and cornering at about 2 m/s^2, for seconds on end."""
    heading = going * _waves(rng, t, 0.8, 0.005, 0.03)[:, :1]
    speed = 12 * going * (_ramp(t % 40, 8, 10) - _ramp(t % 40, 30, 8))
    velocity = speed * np.hstack([np.cos(heading), np.sin(heading), 0 * heading])
    return going * _waves(rng, t, 0.01, 0.1, 1.5) + heading * [1, 0, 0], velocity


MOTIONS = {"handheld": _handheld, "walking": _walking, "driving": _driving}


def simulate(
    motion="handheld",
    *,
    rate=100.0,
    seconds=90,
    rest=5.0,
    seed=0,
    noise=1.0,
    bias=0.5,
    scale=0.003,
    dip=60.0,
    iron=0.0,
    delay=0.0,
):
    """`noise` multiplies that of a common sensor. `bias` is in degrees a second, `scale` and `iron`
    are fractions, and `delay` is the magnetometer's, in seconds."""
    rng, t = np.random.default_rng(seed), np.arange(int(seconds * rate)) / rate
    mounting = Rotation.random(rng=rng)
    angles, velocity = MOTIONS[motion](rng, t, _ramp(t, rest if rest else -9, 2))
    truth = Rotation.from_euler("ZYX", angles) * mounting
    rates = (truth[:-1].inv() * truth[1:]).as_rotvec() * rate
    gyr = np.vstack([rates[:1], rates]) @ (np.eye(3) + scale * rng.normal(size=(3, 3)))
    gyr += np.radians(bias) * np.array([0.6, -0.5, 0.62])
    acc = truth.inv().apply(np.gradient(velocity, t, axis=0) + np.array([0, 0, 9.81]))
    acc += 0.02 * noise * rng.normal(size=3)
    field = truth.inv().apply([0, np.cos(np.radians(dip)), -np.sin(np.radians(dip))])
    mag = np.stack([np.interp(t - delay, t, column) for column in field.T], axis=-1)
    mag = 50 * (mag + iron * np.array([0.5, 0.7, -0.5]))
    sizes = 1.5e-4 * rate**0.5, 3e-3 * rate**0.5, 0.5
    readings = [
        clean + noise * size * rng.normal(size=clean.shape)
        for clean, size in zip((gyr, acc, mag), sizes, strict=True)
    ]
    return Recording(*readings, rate, truth.as_quat(scalar_first=True), t >= 5)


def _seconds(recording):
    return np.arange(len(recording.gyr)) / recording.rate


def in_the_room(recording, field):
    """With this (samples, 3) field added in the world's frame."""
    known = np.isfinite(recording.truth).all(axis=-1)
    latest = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
    truth = Rotation.from_quat(recording.truth[latest], scalar_first=True)
    return recording._replace(mag=recording.mag + truth.inv().apply(field))


def _from(recording, second):
    return recording._replace(counts=recording.counts & (_seconds(recording) > second))


@cache
def simulations(seed=0):
    """Other sensors, motions and faults than those of BROAD. Seed 0 took part in the tuning."""

    def make(number, motion="handheld", **options):
        return simulate(motion, seed=100 * seed + number, **options)

    t = _seconds(glitch := make(7))
    glitch.gyr[3000:3010] += [2, 2, 1]
    slip = make(13)
    slip.gyr[4000:4010] += [-1, 0.5, -0.3]
    warming = make(10)
    warming.gyr[:] += np.radians(0.3) * np.outer(t / 90, [1, -1, 1])
    at_first = np.clip((8 - t) / 2, 0, 1)[:, None]
    return {
        "In the hand": make(0),
        "In the hand, a good sensor": make(11, noise=0.3, scale=0, bias=0.1),
        "Never at rest": make(1, rest=0),
        "A poor sensor at 50 Hz, dip 30°": make(2, noise=3, bias=3, scale=0.015, rate=50, dip=30),
        "A poor sensor, never at rest, dip -50°": make(
            3, noise=3, bias=2, scale=0.01, rest=0, dip=-50, iron=0.05, delay=0.02
        ),
        "Walking": make(4, "walking"),
        "Walking, never at rest": make(5, "walking", rest=0, bias=1),
        "Driving": make(6, "driving", seconds=120),
        "An unflagged gyroscope fault of 17°": glitch,
        "One of 7°": slip,
        "A bias that drifts by 0.5°/s": warming,
        "Starting beside a magnet, from 40 s": _from(
            in_the_room(make(8), at_first * [15, 0, 10]), 40
        ),
        "Starting in a field that is 5° off": in_the_room(make(14), at_first * [2, 0, 1]),
        "Passing a magnet": in_the_room(
            make(9), np.outer(np.clip((10 - abs(t - 40)) / 2, 0, 1), [20, 5, 10])
        ),
        "Hard iron of 4%": make(15, iron=0.04),
        "Hard iron of 30%, from 20 s": _from(make(12, iron=0.3), 20),
    }


@cache
def altered_trials():
    """BROAD at 100 Hz, made harder. These took part in the tuning too."""
    at_100 = {name[:2]: trial.resampled(100) for name, trial in trials().items()}

    def in_motion(number, start):
        whole, part = at_100[number], slice(100 * start, 14_000)
        return _from(Recording(*(a if np.isscalar(a) else a[part] for a in whole)), 5)

    def with_magnet(number, start, field):
        nearness = np.clip((_seconds(at_100[number]) - start) / 2, 0, 1)
        return at_100[number]._replace(mag=at_100[number].mag + np.outer(nearness, field))

    t = _seconds(at_100["02"])
    clutter = _waves(np.random.default_rng(1), t, 5, 0.02, 0.3)
    return {
        "30, started in motion": in_motion("30", 35),
        "16, started in motion": in_motion("16", 50),
        "02, started in motion": in_motion("02", 50),
        "24, a strong magnet attached": with_magnet("24", 38, [25, -30, 40]),
        "11, a weak magnet attached": with_magnet("11", 60, [4, 3, -5]),
        "02, in a cluttered field": in_the_room(
            at_100["02"], clutter * ((t > 45) * np.sin(t / 9) ** 2)[:, None]
        ),
    }
