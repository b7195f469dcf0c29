"""Ticks and display frames in float64, in time per entity."""

from functools import partial
from itertools import count

import numpy as np
import quaternion as npq

from benchmarks.rotations import NPQ
from benchmarks.timing import race, row
from versors import quat, realtime

DT, SNAPSHOT_SECONDS, FRAMES_PER_SNAPSHOT = 1 / 60, 1 / 20, 3


def ticks(rng, entities, target):
    q, rates = quat.random(entities, seed=rng), rng.normal(size=(entities, 3))
    their_q = npq.as_quat_array(q)
    simulation = realtime.Simulation(q, DT)
    simulation.set_angular_velocity(rates)
    their_spin = npq.from_rotation_vector(rates * DT)
    ours, theirs, step, their_step = race(
        partial(realtime.advance, q, rates, DT),
        lambda: np.normalized(their_q * npq.from_rotation_vector(rates * DT)),
        simulation.step,
        lambda: np.normalized(their_q * their_spin),
    )
    yield row(f"advance, {entities:,}", ours, NPQ, theirs, target, per=entities)
    yield row(f"A tick at steady rates, {entities:,}", step, NPQ, their_step, per=entities)


def frames(rng, entities, target):
    """The peer only slerps; a frame also has its clock and positions."""
    start = quat.random(entities, seed=rng)
    rotations = start, realtime.advance(start, 3 * rng.normal(size=(entities, 3)), SNAPSHOT_SECONDS)
    ids, positions = np.arange(entities), rng.normal(size=(2, entities, 3))

    def receive(buffer, k):
        now = k * SNAPSHOT_SECONDS
        snapshot = realtime.Snapshot(k % 2**16, now, ids, positions[k % 2], rotations[k % 2], ids)
        buffer.receive(snapshot, now)

    still, live = (realtime.SnapshotBuffer(min_delay=0.12) for _ in range(2))
    for k in range(5):
        receive(still, k)
    numbers = count()

    def play():
        receive(live, k := next(numbers))
        for frame in range(FRAMES_PER_SNAPSHOT):
            live.sample(k * SNAPSHOT_SECONDS + frame * DT)

    sample = partial(still.sample, 4 * SNAPSHOT_SECONDS)
    assert sample().method == "slerp"
    slerp = partial(np.slerp_vectorized, *map(npq.as_quat_array, rotations), 0.6)
    ours, played, theirs = race(sample, play, slerp)
    yield row(f"Sampling, {entities:,}", ours, NPQ, theirs, target, per=entities)
    work = f"Sampling with a snapshot every third frame, {entities:,}"
    yield row(work, played / FRAMES_PER_SNAPSHOT, NPQ, theirs, per=entities)


def rows():
    rng = np.random.default_rng(6)
    for entities, target in ((100, None), (100_000, 5)):
        yield from ticks(rng, entities, target)
    for entities, target in ((100, None), (10_000, 5)):
        yield from frames(rng, entities, target)
