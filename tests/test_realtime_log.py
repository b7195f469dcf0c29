"""Input logs and saved states: replays, where runs part, and the stored bytes."""

import hashlib
import struct
import zlib

import numpy as np
import pytest
from support import ROOT, z

from versors import InvalidInputError, VersorsError, realtime
from versors.realtime import InputLog, Simulation, State, first_divergence, replay

STORED_LOG = ROOT / "tests" / "data" / "input-log-version-1.bin"
STORED_STATE = ROOT / "tests" / "data" / "state-version-1.bin"


def play(nudged=(), **options):
    """Every kind of record, from exact numbers."""
    start = [[1, 0, 0, 0], [1, 2, 3, 4], [0, 0, 0, 0], [0, -1, 1, 0]]
    simulation = Simulation(start, 1 / 64, on_invalid="mark", record=True, **options)
    simulation.set_angular_velocity([[1, 2, 3], [-4, 0.5, 0], [1, 1, 1], [300, 0, -200]])
    simulation.step(2)
    simulation.apply_delta([9, 1, 0, 0], [3, 0])
    simulation.apply_delta([9, 0, 1, 0], frame="world")
    simulation.step(3)
    for entity in nudged:
        simulation.apply_delta([1, 1e-15, 0, 0], entity)
    simulation.set_rotations([1, 1, 0, 0], 2)
    simulation.set_angular_velocity([np.inf, 0, 0], 0)
    simulation.step(4)
    return simulation


def resealed(data):
    return bytes(data[:-4]) + struct.pack("<I", zlib.crc32(data[:-4]))


def test_version_1_is_read_replayed_and_written():
    simulation, divergence = replay(InputLog.from_bytes(STORED_LOG.read_bytes()))
    assert (simulation.tick, divergence) == (9, None)
    assert simulation.hash() == State.from_bytes(STORED_STATE.read_bytes()).hash()
    assert play().log().to_bytes() == STORED_LOG.read_bytes()
    assert play().save().to_bytes() == STORED_STATE.read_bytes()


def test_the_documented_layout_and_hash():
    def scramble(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    data = STORED_STATE.read_bytes()
    assert struct.unpack_from("<4sIdIBB2xQQ", data) == (b"VRSS", 1, 1 / 64, 1, 0, 1, 9, 4)
    words, digests = struct.unpack_from("<36Q", data, 40), [0] * 4
    assert words[32:] == (3, 0, 2, 0)
    for k in range(4):
        for word in (*words[4 * k : 4 * k + 4], *words[16 + 3 * k : 19 + 3 * k], words[32 + k]):
            digests[k] = scramble(digests[k] ^ word)
    expected = hashlib.sha256(data[8:40] + struct.pack("<4Q", *digests)).digest()[:8]
    assert play().log().hashes()[9] == play().hash() == int.from_bytes(expected, "little")
    last_record = struct.pack("<II8s4I", 0, 4, expected, *(x % 2**32 for x in digests))
    assert STORED_LOG.read_bytes()[:-4].endswith(last_record)


def test_two_runs_part_at_a_tick_and_an_entity():
    log = play().log()
    assert first_divergence(log, play().log()) is None
    assert first_divergence(log, play(nudged=[3, 1]).log()) == (6, 1)
    assert first_divergence(log, play(normalize_every=2).log()) == (0, None)


def test_a_replay_names_where_it_leaves_the_record():
    data = bytearray(STORED_LOG.read_bytes())
    data[data.index(struct.pack("<4d", 9, 1, 0, 0)) + 9] ^= 1  # the first delta for entity 3
    simulation, divergence = replay(InputLog.from_bytes(resealed(data)))
    assert (simulation.tick, divergence) == (3, (3, 3))


def test_logs_that_start_at_different_ticks():
    host = play()
    old = host.log()
    host.apply_delta(z(5))
    guest = Simulation.from_state(host.save(), record=True)
    for simulation in (host, guest):
        simulation.step(3)
    assert first_divergence(host.log(), guest.log()) is None
    guest.apply_delta(z(5), 3)
    for simulation in (host, guest):
        simulation.step()
    assert first_divergence(guest.log(), host.log()) == (13, 3)
    with pytest.raises(InvalidInputError, match="0 to 9 and 9 to 13"):
        first_divergence(old, guest.log())


def test_damage_is_named():
    data = STORED_LOG.read_bytes()
    for damaged, message in [
        ("text", "must be bytes"),
        (b"", "got 0 bytes"),
        (STORED_STATE.read_bytes(), "must start with"),
        (data[:4] + b"\2" + data[5:], "got version 2"),
        (data[:-1], "checksum"),
        (resealed(data[:-1]), "more bytes"),
        (resealed(data[:32] + b"\xff" * 8 + data[40:]), "number of entities"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            InputLog.from_bytes(damaged)


@pytest.mark.parametrize(
    ("path", "load"),
    [
        (STORED_LOG, lambda data: replay(InputLog.from_bytes(data)).simulation),
        (STORED_STATE, lambda data: Simulation.from_state(State.from_bytes(data))),
    ],
    ids=["log", "state"],
)
def test_any_change_gives_a_sound_simulation_or_our_error(path, load, rng):
    original, refused, rounds = path.read_bytes(), 0, 1500
    pieces = [b"\xff" * 4, b"\0" * 8, b"\xf0\x7f", b"\xf4\x7f", b"\xef\x7f", b"\1", b"\4"]
    for _ in range(rounds):
        data, place = bytearray(original), 2 * rng.integers(len(original) // 2)
        piece = pieces[rng.integers(len(pieces))] if rng.random() < 0.7 else rng.bytes(2)
        data[place : place + (len(piece) if rng.random() < 0.9 else rng.integers(40))] = piece
        try:
            simulation = load(resealed(data))
            simulation.step()
        except VersorsError:
            refused += 1
        else:
            assert np.abs(np.linalg.norm(simulation.rotations, axis=1) - 1).max() < 0.25
    assert 0 < refused < rounds


def test_a_full_log_refuses_input_and_stays_readable(monkeypatch):
    simulation = play()
    monkeypatch.setattr(realtime.envelope, "MOST_BYTES", STORED_LOG.stat().st_size + 10)
    with pytest.raises(InvalidInputError, match="holds 4 GiB"):
        simulation.apply_delta(z(1))
    assert replay(simulation.log()).simulation.hash() == simulation.hash()
