"""The input log: a first state, then each input and the hashes of each tick, in order."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import arrays
from versors.arrays import Floats, Integers
from versors.errors import InvalidInputError
from versors.realtime.envelope import Reader, seal, stored
from versors.realtime.history import History
from versors.realtime.state import Contents, State

_TAG = b"VRSL"
_RECORD, _HASH = struct.Struct("<II"), struct.Struct("<Q")
_TICK = 0
_EVERY_ENTITY = 2**32 - 1


class Action(IntEnum):
    SET_ROTATIONS = 1
    SET_ANGULAR_VELOCITY = 2
    APPLY_LOCAL_DELTA = 3
    APPLY_WORLD_DELTA = 4

    @property
    def components(self) -> int:
        return 3 if self is Action.SET_ANGULAR_VELOCITY else 4


class Input(NamedTuple):
    action: Action
    entities: Integers | None
    values: Floats

    def record(self) -> bytes:
        if self.entities is None:
            head = _RECORD.pack(self.action, _EVERY_ENTITY)
        else:
            head = _RECORD.pack(self.action, len(self.entities)) + stored(self.entities, "<u4")
        return head + stored(self.values, "<f8")


class Divergence(NamedTuple):
    """The first tick after which two runs differ, and the first entity that does.

    `entity` is None if they differ only in their settings.
    """

    tick: int
    entity: int | None


class Checkpoint(NamedTuple):
    tick: int
    hash: int
    digests: NDArray[np.uint32]

    @classmethod
    def of(cls, state: Contents) -> "Checkpoint":
        state_hash, digests = state.hashes()
        return cls(state.tick, state_hash, digests.astype(np.uint32))

    @staticmethod
    def record_size(entities: int) -> int:
        return _RECORD.size + _HASH.size + 4 * entities

    def record(self) -> bytes:
        head = _RECORD.pack(_TICK, len(self.digests)) + _HASH.pack(self.hash)
        return head + stored(self.digests, "<u4")

    def divergence(self, other: "Checkpoint") -> Divergence | None:
        counts = len(self.digests), len(other.digests)
        common = min(counts)
        differing = np.flatnonzero(self.digests[:common] != other.digests[:common])
        if len(differing) or counts[0] != counts[1]:
            return Divergence(self.tick, int(differing[0]) if len(differing) else common)
        return None if self.hash == other.hash else Divergence(self.tick, None)


class InputLog:
    """A recorded run. `Simulation.log` and `InputLog.from_bytes` make one.

    Attributes:
        start: the state that it begins with.
        last_tick: the tick that it ends on.
    """

    def __init__(self, data: bytes) -> None:
        reader = Reader(data, _TAG, "an input log")
        self._data = reader.data
        self._start = Contents.read(reader)
        self.start = State(self._start)
        self.last_tick = self.start.tick + sum(
            isinstance(record, Checkpoint) for record in self._read(reader)
        )

    @classmethod
    def of(cls, history: History) -> "InputLog":
        return cls(seal(_TAG, history.records()))

    @classmethod
    def from_bytes(cls, data: bytes) -> "InputLog":
        return cls(data)

    def to_bytes(self) -> bytes:
        return self._data

    def hashes(self) -> dict[int, int]:
        """The recorded hash of each tick."""
        return {point.tick: point.hash for point in self.checkpoints()}

    def checkpoints(self) -> Iterator[Checkpoint]:
        yield Checkpoint.of(self._start)
        yield from (record for record in self.records() if isinstance(record, Checkpoint))

    def records(self) -> Iterator[Input | Checkpoint]:
        reader = Reader(self._data, _TAG, "an input log")
        Contents.read(reader)
        return self._read(reader)

    def _read(self, reader: Reader) -> Iterator[Input | Checkpoint]:
        tick, total, actions = self.start.tick, len(self._start.flags), set(Action)
        while not reader.finished:
            code, count = reader.fields(_RECORD)
            if code == _TICK:
                tick += 1
                reader.require(count == total, f"tick {tick} has {count} of {total} entities")
                (state_hash,) = reader.fields(_HASH)
                yield Checkpoint(tick, state_hash, reader.array("<u4", count))
                continue
            reader.require(code in actions, f"a record after tick {tick} is of kind {code}")
            action, entities = Action(code), None
            if count != _EVERY_ENTITY:
                entities = as_entities(reader.array("<u4", count), total)
            size, rows = action.components, total if entities is None else count
            yield Input(action, entities, reader.array("<f8", rows * size).reshape(rows, size))


def as_entities(value: Any, total: int) -> Integers:
    given = arrays.as_integers(value, "entities", (...,))
    entities = arrays.as_integers(np.atleast_1d(given), "entities", ("count",))
    arrays.require((entities >= 0) & (entities < total), entities, "entities", f"in range({total})")
    ordered = np.sort(entities)
    if not (first := arrays.first_of_each(ordered)).all():
        raise InvalidInputError(f"entities must all differ, got {ordered[~first][0]} twice")
    return entities


def first_divergence(a: InputLog, b: InputLog) -> Divergence | None:
    """Where two recorded runs part, or None if they agree on every tick that both hold."""
    logs = arrays.instance(a, "a", InputLog), arrays.instance(b, "b", InputLog)
    # A log that starts later may start between two inputs, where the other has no hash.
    first = max(a.start.tick, b.start.tick) + (a.start.tick != b.start.tick)
    if first > min(a.last_tick, b.last_tick):
        spans = " and ".join(f"{log.start.tick} to {log.last_tick}" for log in logs)
        raise InvalidInputError(f"the logs must share a tick, got {spans}")
    shared = (dropwhile(lambda point: point.tick < first, log.checkpoints()) for log in logs)
    return next(filter(None, map(Checkpoint.divergence, *shared)), None)
