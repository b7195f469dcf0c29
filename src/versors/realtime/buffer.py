"""Smooth display of entities between the snapshots that a network delivers."""

import math
from bisect import bisect_right
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from versors import arrays, checks, quat
from versors.arrays import Frame
from versors.realtime.arguments import LONGEST_TIME, DisplayArray
from versors.realtime.arrivals import DisplayClock, Sequences
from versors.realtime.keys import Interpolant, Key
from versors.realtime.snapshot import Entities, Snapshot

Verdict: TypeAlias = Literal["accepted", "repeated", "late", "invalid"]
"""What `SnapshotBuffer.receive` made of a snapshot. Only an accepted one is shown."""

_LEAST_INTERVAL = 1e-6


class DisplayFrame(NamedTuple):
    """What to draw.

    Attributes:
        time: seconds on the server's clock, or -inf before any snapshot.
        ids: (n,) rising, and read-only.
        positions: (n, 3).
        rotations: (n, 4) unit quaternions.
        method: "slerp" or "nlerp" between snapshots; "extrapolate", then "hold", past the newest.

    Examples:
        >>> from versors import realtime
        >>> buffer = realtime.SnapshotBuffer()
        >>> _ = buffer.receive(realtime.Snapshot(0, 5.0, [7], [[1, 2, 3]], [[1, 0, 0, 0]]), now=0)
        >>> frame = buffer.sample(now=0)
        >>> frame.time, frame.ids.tolist(), frame.method
        (5.0, [7], 'hold')
    """

    time: float
    ids: NDArray[np.int64]
    positions: DisplayArray
    rotations: DisplayArray
    method: Literal["slerp", "nlerp", "extrapolate", "hold"]


@dataclass
class Counters:
    """Running totals of a `SnapshotBuffer`.

    Attributes:
        accepted: snapshots that were taken.
        repeated: snapshots that had come before.
        late: snapshots older than the one being shown.
        invalid: snapshots with repeated ids or a time that cannot be right.
        lost: sequence numbers that are still missing.
        overflowed: snapshots that were pushed out before they were shown.
        invalid_entities: bad rows in accepted snapshots.
        sign_corrections: rotations with the opposite sign to that in the snapshot before.
        underruns: frames that had no newer snapshot to go toward.

    Examples:
        >>> from versors import realtime
        >>> buffer = realtime.SnapshotBuffer()
        >>> snapshot = realtime.Snapshot(0, 5.0, [7], [[1, 2, 3]], [[1, 0, 0, 0]])
        >>> buffer.receive(snapshot, now=0), buffer.receive(snapshot, now=0.1)
        ('accepted', 'repeated')
        >>> buffer.counters.accepted, buffer.counters.dropped
        (1, 1)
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


class SnapshotBuffer:
    """Give it snapshots as they arrive, and `sample` it for each frame.

    `now` is in seconds on any steady clock of the client's, such as `time.monotonic()`.

    Args:
        min_delay: the least `delay`, in seconds.
        max_delay: the most. Keep it above a few snapshot intervals.
        max_extrapolation: the seconds to carry on past the newest snapshot, before holding.
        nlerp_error: the radians by which nlerp may stray from slerp. Zero means always slerp.
        capacity: the most snapshots to keep.
        sequence_bits: the size at which sequence numbers wrap.
        frame: "local" or "world": that of the snapshots' windings.

    Examples:
        >>> from versors import realtime
        >>> buffer = realtime.SnapshotBuffer()
        >>> for k in range(2):
        ...     snapshot = realtime.Snapshot(k, k / 10, [7], [[k, 0, 0]], [[1, 0, 0, 0]])
        ...     verdict = buffer.receive(snapshot, now=100 + k / 10)
        >>> buffer.sample(now=100.15).positions.round(6).tolist()
        [[0.4, 0.0, 0.0]]
        >>> round(buffer.delay, 6)  # the interval between snapshots, and a margin
        0.11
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
        checks.one_of(frame, "frame", arrays.FRAMES)
        self._frame = frame
        least = checks.seconds(min_delay, "min_delay", 0.0, LONGEST_TIME)
        self._clock = DisplayClock(
            least, checks.seconds(max_delay, "max_delay", least, LONGEST_TIME)
        )
        self._max_extrapolation = checks.seconds(max_extrapolation, "max_extrapolation", 0.0, 60.0)
        budget = checks.number(nlerp_error, "nlerp_error", 0)
        self._nlerp_angle = float(quat.nlerp_max_angle(budget))
        self._capacity = checks.whole_number(capacity, "capacity", 2, 2**16)
        self._bits = checks.whole_number(sequence_bits, "sequence_bits", 8, 64)
        self._sequences = Sequences(self._bits)
        self._keys: list[Key] = []
        self._passed = -math.inf  # the time of the snapshot that the last frame started from
        self._shown = -math.inf  # the latest time of any frame
        self.counters = Counters()

    def __copy__(self) -> Self:
        return deepcopy(self)  # two buffers on one list of keys would disturb each other

    def __len__(self) -> int:
        """How many snapshots it holds."""
        return len(self._keys)

    @property
    def delay(self) -> float:
        """The seconds by which the display aims to trail the quickest packets."""
        return self._clock.delay

    def receive(self, snapshot: Snapshot, now: float) -> Verdict:
        """Take a copy of a snapshot. Bad values in it are only counted.

        Args:
            snapshot: as it arrived, in any order.
            now: the seconds on the client's clock.

        Returns:
            "accepted", or why it was of no use: "repeated", "late" or "invalid".

        Raises:
            InvalidInputError: a shape, a type or the sequence number's range is wrong.

        Examples:
            >>> from versors import realtime
            >>> snapshot = realtime.Snapshot(0, 5.0, [7], [[1, 2, 3]], [[1, 0, 0, 0]])
            >>> buffer = realtime.SnapshotBuffer()
            >>> [buffer.receive(snapshot, now=100.0) for _ in range(2)]
            ['accepted', 'repeated']
        """
        checks.instance(snapshot, "snapshot", Snapshot)
        arrived = checks.seconds(now, "now", -LONGEST_TIME, LONGEST_TIME)
        number = checks.whole_number(snapshot.sequence, "sequence", 0, 2**self._bits - 1)
        time = float(checks.as_seconds(snapshot.time, "time", ()))
        verdict = self._admit(number, time, Entities.of(snapshot), arrived)
        setattr(self.counters, verdict, getattr(self.counters, verdict) + 1)
        self.counters.lost = self._sequences.lost
        return verdict

    def sample(self, now: float) -> DisplayFrame:
        """Give the frame to draw, and let go of the snapshots that it has passed.

        Args:
            now: the seconds on the client's clock.

        Returns:
            The entities about `delay` seconds ago. Its time is never earlier than the last one's.

        Examples:
            >>> from versors import realtime
            >>> snapshot = realtime.Snapshot(0, 5.0, [7], [[1, 2, 3]], [[1, 0, 0, 0]])
            >>> buffer = realtime.SnapshotBuffer()
            >>> verdict = buffer.receive(snapshot, now=100.0)
            >>> buffer.sample(now=100.01).positions.tolist()
            [[1.0, 2.0, 3.0]]
        """
        now, keys = checks.seconds(now, "now", -LONGEST_TIME, LONGEST_TIME), self._keys
        if not keys:
            return self.at(0.0)
        time = self._clock.read(now, keys[-1].time + self._max_extrapolation)
        index = max(self._after(time) - 1, 0)
        self._passed = keys[index].time
        self.counters.underruns += time >= keys[-1].time
        del keys[: max(min(index, len(keys) - 2), 0)]
        return self._frame_at(time)

    def at(self, time: float) -> DisplayFrame:
        """Give the frame for a time, for callers that keep their own delay.

        Args:
            time: seconds on the server's clock.

        Returns:
            The entities then, or at the nearest time that the buffer can show.

        Examples:
            >>> from versors import realtime
            >>> buffer = realtime.SnapshotBuffer()
            >>> for k in range(2):
            ...     snapshot = realtime.Snapshot(k, k / 10, [7], [[k, 0, 0]], [[1, 0, 0, 0]])
            ...     verdict = buffer.receive(snapshot, now=100 + k / 10)
            >>> buffer.at(0.025).positions.tolist()
            [[0.25, 0.0, 0.0]]
        """
        time = checks.seconds(time, "time", -LONGEST_TIME, LONGEST_TIME)
        if self._keys:
            return self._frame_at(time)
        positions, rotations = (np.empty((0, size)).view(DisplayArray) for size in (3, 4))
        return DisplayFrame(-math.inf, np.empty(0, np.int64), positions, rotations, "hold")

    def _after(self, time: float) -> int:
        return bisect_right(self._keys, time, key=lambda key: key.time)

    def _admit(self, number: int, time: float, entities: Entities, now: float) -> Verdict:
        well_formed = abs(time) <= LONGEST_TIME and arrays.first_of_each(entities.ids).all()
        if not (well_formed and self._clock.is_plausible(time, now)):
            return "invalid"
        if (status := self._sequences.note(number, time)) != "new":
            return status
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
        keys.insert(index, key := Key(time, entities, self._shown))
        self.counters.invalid_entities += len(key.bad)
        for place in range(max(index, 1), len(keys)):
            keys[place].follow(keys[place - 1])
            if place > index + 1 and not len(keys[place - 1].bad) + len(keys[place].bad):
                break
        for place in reversed(range(index)):  # those whose next good rows may be in the new key
            keys[place].interpolant = None
            if not len(keys[place].bad):
                break
        if index:
            self.counters.sign_corrections += self._interpolant(index - 1).sign_corrections
        if len(keys) > self._capacity:
            self.counters.overflowed += keys.pop(0).time > self._passed

    def _interpolant(self, index: int) -> Interpolant:
        key = self._keys[index]
        if key.interpolant is None:
            key.interpolant = Interpolant(
                key,
                self._keys[index + 1 :],
                self._frame,
                self._nlerp_angle,
                self._max_extrapolation,
            )
        return key.interpolant

    def _frame_at(self, time: float) -> DisplayFrame:
        keys = self._keys
        limit = keys[-1].time + self._max_extrapolation
        time = min(max(time, keys[0].time), limit)
        if time > self._shown:
            self._shown = time
        index = self._after(time) - 1
        interpolant = keys[index].interpolant or self._interpolant(index)
        positions, rotations = interpolant(time)
        held = len(keys) == 1 or time == limit
        return DisplayFrame(
            time,
            interpolant.ids,
            positions.view(DisplayArray),
            rotations.view(DisplayArray),
            "hold"
            if held
            else "extrapolate"
            if time > keys[-1].time
            else interpolant.segment.method,
        )
