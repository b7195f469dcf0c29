"""Smooth display of entities between the snapshots that a network delivers."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from versors import arrays, quat
from versors.arrays import Frame
from versors.realtime.arguments import LONGEST_TIME, DisplayArray, seconds, whole
from versors.realtime.arrivals import DisplayClock, Sequences
from versors.realtime.segment import Segment
from versors.realtime.snapshot import Entities, Snapshot

Verdict: TypeAlias = Literal["accepted", "repeated", "late", "invalid"]

_LEAST_INTERVAL = 1e-6


class DisplayFrame(NamedTuple):
    """What to draw, by rising id. `time` is on the server's clock, and -inf before any snapshot."""

    time: float
    ids: NDArray[np.int64]
    positions: DisplayArray
    rotations: DisplayArray
    method: Literal["slerp", "nlerp", "extrapolate", "hold"]


@dataclass
class Counters:
    """Running totals of a `SnapshotBuffer`.

    Attributes:
        accepted, repeated, late, invalid: snapshots, by what `receive` answered.
        lost: sequence numbers that are still missing.
        overflowed: snapshots that were pushed out before they were shown.
        invalid_entities: bad rows in accepted snapshots.
        sign_corrections: rotations with the opposite sign to that in the snapshot before.
        underruns: frames that had no newer snapshot to go toward.
    """

    accepted: int = 0
    repeated: int = 0
    late: int = 0
    invalid: int = 0
    lost: int = 0
    overflowed: int = 0
    invalid_entities: int = 0
    sign_corrections: int = 0
    underruns: int = 0

    @property
    def dropped(self) -> int:
        """Snapshots that arrived and were of no use."""
        return self.repeated + self.late + self.invalid + self.overflowed


@dataclass(slots=True)
class _Key:
    time: float
    entities: Entities
    segment: Segment | None = None
    """Toward the next key. That of the newest leads back to the one before, and is made on need."""


class SnapshotBuffer:
    """Give it snapshots as they arrive, and `sample` it for each frame.

    `now` is in seconds on any steady clock of the client's, such as `time.monotonic()`.

    Args:
        min_delay, max_delay: limits on `delay`.
        max_extrapolation: how long to carry on past the newest snapshot, before holding.
        nlerp_error: the radians by which nlerp may stray from slerp. Zero means always slerp.
        capacity: the most snapshots to keep.
        sequence_bits: the size at which sequence numbers wrap.
        frame: that of the snapshots' windings.
    """

    def __init__(
        self,
        *,
        min_delay: float = 0.0,
        max_delay: float = 0.5,
        max_extrapolation: float = 0.1,
        nlerp_error: float = 0.0,
        capacity: int = 128,
        sequence_bits: int = 16,
        frame: Frame = "local",
    ) -> None:
        arrays.one_of(frame, "frame", arrays.FRAMES)
        self._frame = frame
        least = seconds(min_delay, "min_delay", 0.0)
        self._clock = DisplayClock(least, seconds(max_delay, "max_delay", least))
        self._reach = seconds(max_extrapolation, "max_extrapolation", 0.0, 60.0)
        budget = arrays.finite_floats(nlerp_error, "nlerp_error", ())
        arrays.require(budget >= 0, budget, "nlerp_error", "zero or more")
        self._nlerp_angle = float(quat.nlerp_max_angle(budget))
        self._capacity = whole(capacity, "capacity", 2, 2**16)
        self._bits = whole(sequence_bits, "sequence_bits", 8, 64)
        self._sequences = Sequences(self._bits)
        self._keys: list[_Key] = []
        self._passed = -math.inf  # the time of the snapshot that the last frame started from
        self.counters = Counters()

    def __len__(self) -> int:
        """How many snapshots it holds."""
        return len(self._keys)

    @property
    def delay(self) -> float:
        """The seconds by which the display aims to trail the quickest packets."""
        return self._clock.delay

    def receive(self, snapshot: Snapshot, now: float) -> Verdict:
        """Take a copy of a snapshot. Wrong shapes and types raise; bad values are only counted."""
        arrays.instance(snapshot, "snapshot", Snapshot)
        arrived = seconds(now, "now", -LONGEST_TIME)
        number = whole(snapshot.sequence, "sequence", 0, 2**self._bits - 1)
        time = float(arrays.as_seconds(snapshot.time, "time", ()))
        verdict = self._admit(number, time, Entities.of(snapshot), arrived)
        setattr(self.counters, verdict, getattr(self.counters, verdict) + 1)
        self.counters.lost = self._sequences.lost
        return verdict

    def sample(self, now: float) -> DisplayFrame:
        """The frame to draw now. Its time is never earlier than that of the one before."""
        now, keys = seconds(now, "now", -LONGEST_TIME), self._keys
        if not keys:
            return self.at(0.0)
        time = self._clock.read(now, keys[-1].time + self._reach)
        index = max(self._after(time) - 1, 0)
        self._passed = keys[index].time
        self.counters.underruns += time >= keys[-1].time
        del keys[: max(min(index, len(keys) - 2), 0)]
        return self._frame_at(time)

    def at(self, time: float) -> DisplayFrame:
        """The frame for a time on the server's clock, for callers that keep their own delay."""
        time = seconds(time, "time", -LONGEST_TIME)
        if self._keys:
            return self._frame_at(time)
        positions, rotations = (np.empty((0, size)).view(DisplayArray) for size in (3, 4))
        return DisplayFrame(-math.inf, np.empty(0, np.int64), positions, rotations, "hold")

    def _after(self, time: float) -> int:
        return bisect_right(self._keys, time, key=lambda key: key.time)

    def _admit(self, number: int, time: float, entities: Entities, now: float) -> Verdict:
        well_formed = abs(time) <= LONGEST_TIME and arrays.first_of_each(entities.ids).all()
        if not (well_formed and self._clock.believes(time, now)):
            return "invalid"
        if (news := self._sequences.note(number, time)) != "new":
            return news
        index = self._after(time)
        if time <= self._passed or (index == 0 and len(self._keys) == self._capacity):
            return "late"
        neighbours = self._keys[max(index - 1, 0) : index + 1]
        if any(abs(key.time - time) < _LEAST_INTERVAL for key in neighbours):
            return "invalid"
        self._clock.note(time, now)
        self._insert(index, time, entities)
        return "accepted"

    def _insert(self, index: int, time: float, entities: Entities) -> None:
        keys = self._keys
        before = keys[index - 1] if index else None
        if len(bad := entities.bad_rows()):
            self.counters.invalid_entities += len(bad)
            entities = entities.mended(bad, before.entities if before else None)
        entities.ids.flags.writeable = False  # frames share them
        key = _Key(time, entities)
        if before:
            before.segment = Segment(before.entities, entities, self._frame, self._nlerp_angle)
            self.counters.sign_corrections += before.segment.sign_corrections
        if index < len(keys):
            key.segment = Segment(entities, keys[index].entities, self._frame, self._nlerp_angle)
        keys.insert(index, key)
        keys[-1].segment = None
        if len(keys) > self._capacity:
            self.counters.overflowed += keys.pop(0).time > self._passed

    def _frame_at(self, time: float) -> DisplayFrame:
        keys = self._keys
        limit = keys[-1].time + self._reach
        time = min(max(time, keys[0].time), limit)
        index = self._after(time) - 1
        key, newest = keys[index], index == len(keys) - 1
        other = keys[index - 1 if newest else index + 1]
        if key.segment is None:
            key.segment = Segment(key.entities, other.entities, self._frame, 0.0)
        t = 0.0 if other is key else (time - key.time) / (other.time - key.time)
        positions, rotations = key.segment(t)
        held = other is key or time == limit
        return DisplayFrame(
            time,
            key.entities.ids,
            positions.view(DisplayArray),
            rotations.view(DisplayArray),
            "hold" if held else "extrapolate" if time > keys[-1].time else key.segment.method,
        )
