"""Attitude from a real recording with a magnetometer, in time per sample."""

from functools import partial

import numpy as np
import vqf
from ahrs import filters

from benchmarks.timing import DATA, race, row
from versors import imu

AHRS_SAMPLES = 2000


def one_by_one(update, samples):
    for gyr, acc, mag in samples:
        update(gyr, acc, mag)


def rows(count=None):
    with np.load(DATA / "imu" / "broad_07_undisturbed_fast_rotation_B.npz") as file:
        names = "imu_gyr", "imu_acc", "imu_mag"
        readings = [np.ascontiguousarray(file[name][:count], float) for name in names]
        rate = float(file["sampling_rate"])
    count = len(readings[0])
    estimate = partial(imu.estimate, *readings, rate=rate)

    ours, theirs = race(estimate, lambda: vqf.VQF(1 / rate).updateBatch(*readings))
    yield row("Online", ours, "VQF", theirs, 2, per=count)
    ours, theirs = race(
        partial(estimate, offline=True), partial(vqf.offlineVQF, *readings, 1 / rate)
    )
    yield row("Offline", ours, "VQF", theirs, 2, per=count)

    few = [array[-AHRS_SAMPLES:] for array in readings]
    for name, peer in (("Madgwick", filters.Madgwick), ("Mahony", filters.Mahony)):
        ours, theirs = race(
            partial(estimate, method=name.lower()), partial(peer, *few, frequency=rate), rounds=5
        )
        yield row(name, ours / count, "ahrs", theirs / len(few[0]), 1000)

    samples = list(zip(*readings, strict=True))
    stream, peer = imu.Filter(rate), vqf.VQF(1 / rate)
    ours, theirs = race(*(partial(one_by_one, f.update, samples) for f in (stream, peer)))
    yield row("One streaming update", ours, "VQF", theirs, 1, per=count)
