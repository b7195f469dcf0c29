"""The input log: a first state, then each input and the hashes of each tick, in order."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import arrays, checks
from versors.arrays import Floats, Integers
from versors.errors import InvalidInputError
from versors.immutable import Immutable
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
    """Where two runs part.

    Attributes:
        tick: the first tick after which they differ.
        entity: the index of the first entity that does, or None if only their settings differ.

    Examples:
        >>> from versors import realtime
        >>> a, b = (realtime.Simulation([[1, 0, 0, 0]] * 3, dt=0.5, record=True) for _ in "ab")
        >>> b.set_angular_velocity([0, 0, 1], entities=[2])
        >>> a.step()
        >>> b.step()
        >>> realtime.first_divergence(a.log(), b.log())
        Divergence(tick=1, entity=2)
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


class InputLog(Immutable):
    """A recorded run. `Simulation.log` and `InputLog.from_bytes` make one.

    Args:
        data: what `to_bytes` gave.

    Attributes:
        start: the `State` that it begins with.
        last_tick: the tick that it ends on.

    Examples:
        >>> from versors import realtime
        >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5, record=True)
        >>> simulation.step(3)
        >>> log = simulation.log()
        >>> log.start.tick, log.last_tick
        (0, 3)
    """

    def __init__(self, data: bytes) -> None:
        reader = Reader(data, _TAG, "an input log")
        self._data = reader.data
        self._start = Contents.read(reader)
        self.start = State(self._start)
        self.last_tick = self.start.tick + sum(
            isinstance(record, Checkpoint) for record in self._read(reader)
        )

    def _how_to_change(self, name: str) -> str:
        return "record another with `Simulation.from_state(log.start, record=True)`"

    @classmethod
    def from_bytes(cls, data: bytes) -> "InputLog":
        """Read a stored log.

        Args:
            data: what `to_bytes` gave, on any machine.

        Returns:
            The log.

        Raises:
            InvalidInputError: the bytes are damaged, or of another kind or version.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5, record=True)
            >>> realtime.InputLog.from_bytes(simulation.log().to_bytes()).last_tick
            0
        """
        return cls(data)

    def to_bytes(self) -> bytes:
        """The log in its stored layout.

        Returns:
            Versioned bytes with a checksum, for `from_bytes`.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5, record=True)
            >>> simulation.log().to_bytes()[:4]
            b'VRSL'
        """
        return self._data

    def hashes(self) -> dict[int, int]:
        """The recorded hashes.

        Returns:
            What `Simulation.hash` was at the start and after each tick, by tick.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5, record=True)
            >>> simulation.step(2)
            >>> simulation.log().hashes()[2] == simulation.hash()
            True
        """
        return {point.tick: point.hash for point in checkpoints(self)}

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


def log_of(history: History) -> InputLog:
    return InputLog(seal(_TAG, history.records()))


def records(log: InputLog) -> Iterator[Input | Checkpoint]:
    reader = Reader(log._data, _TAG, "an input log")
    Contents.read(reader)
    return log._read(reader)


def checkpoints(log: InputLog) -> Iterator[Checkpoint]:
    yield Checkpoint.of(log._start)
    yield from (record for record in records(log) if isinstance(record, Checkpoint))


def as_entities(value: Any, total: int) -> Integers:
    given = checks.as_integers(value, "entities", (...,))
    entities = checks.as_integers(np.atleast_1d(given), "entities", ("count",))
    checks.require((entities >= 0) & (entities < total), entities, "entities", f"in range({total})")
    ordered = np.sort(entities)
    if not (first := arrays.first_of_each(ordered)).all():
        raise InvalidInputError(f"entities must all differ, got {ordered[~first][0]} twice")
    return entities


def first_divergence(a: InputLog, b: InputLog) -> Divergence | None:
    """Find where two recorded runs part.

    Args:
        a: one run.
        b: the other. It may start and end on other ticks.

    Returns:
        The first tick and entity that differ, or None if they agree on every tick that both hold.

    Raises:
        InvalidInputError: the logs share no tick.

    Examples:
        >>> from versors import realtime
        >>> a, b = (realtime.Simulation([[1, 0, 0, 0]] * 3, 0.5, record=True) for _ in range(2))
        >>> b.set_angular_velocity([0, 0, 1], entities=2)
        >>> a.step()
        >>> b.step()
        >>> realtime.first_divergence(a.log(), b.log())
        Divergence(tick=1, entity=2)
    """
    logs = checks.instance(a, "a", InputLog), checks.instance(b, "b", InputLog)
    # A log that starts later may start between two inputs, where the other has no hash.
    first = max(a.start.tick, b.start.tick) + (a.start.tick != b.start.tick)
    if first > min(a.last_tick, b.last_tick):
        spans = " and ".join(f"{log.start.tick} to {log.last_tick}" for log in logs)
        raise InvalidInputError(f"the logs must share a tick, got {spans}")
    shared = (dropwhile(lambda point: point.tick < first, checkpoints(log)) for log in logs)
    return next(filter(None, map(Checkpoint.divergence, *shared)), None)
