"""All that a simulation is at one moment: its hash, and its bytes."""

from __future__ import annotations

import hashlib
import struct
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from versors import arrays, checks
from versors.arrays import Floats, Frame
from versors.engine.cpu import threads
from versors.immutable import Immutable
from versors.realtime import envelope, kernels, turning
from versors.realtime.arguments import MOST_ENTITIES, tick_length
from versors.realtime.envelope import Reader, stored
from versors.realtime.history import History

Policy: TypeAlias = Literal["raise", "mark", "identity"]
"""What invalid input does: raise, stop the entity at its last good rotation, or reset it."""
POLICIES: tuple[Policy, ...] = ("raise", "mark", "identity")

LAST_TICK = 2**62
INVALID, ONE_FAULT = 1, 2
"""An entity's flags are `INVALID` if it is marked, plus `ONE_FAULT` for each fault it has had."""

_TAG = b"VRSS"
_HEADER = struct.Struct("<dIBB2xQQ")
_DIGEST_NS = 6


class Settings(NamedTuple):
    dt: float
    normalize_every: int
    frame: Frame
    on_invalid: Policy

    @classmethod
    def checked(cls, dt: Any, normalize_every: Any, frame: Any, on_invalid: Any) -> Settings:
        checks.one_of(frame, "frame", arrays.FRAMES)
        checks.one_of(on_invalid, "on_invalid", POLICIES)
        interval = checks.whole_number(normalize_every, "normalize_every", 1, 2**32 - 1)
        return cls(tick_length(dt), interval, frame, on_invalid)


class Contents(NamedTuple):
    """C-ordered arrays of one length, which are a live simulation's own or frozen copies."""

    settings: Settings
    tick: int
    rotations: Floats
    rates: Floats
    flags: NDArray[np.uint64]
    excess: Floats  # the furthest that each squared norm has been from 1

    def hashes(self) -> tuple[int, NDArray[np.uint64]]:
        """The hash, and the digest of each entity that went into it."""
        digests = np.empty(len(self.flags), np.uint64)
        words = self.rotations.view(np.uint64), self.rates.view(np.uint64), self.flags
        kernel = kernels.digest_entities(digests.dtype)
        threads.run(kernel, len(digests), _DIGEST_NS, 0, (*words, digests))
        whole_state = hashlib.sha256(self._header() + stored(digests, "<u8")).digest()
        return int.from_bytes(whole_state[:8], "little"), digests

    def body(self) -> bytes:
        floats = (stored(x, "<f8") for x in (self.rotations, self.rates, self.excess))
        return b"".join([self._header(), *floats, stored(self.flags, "<u8")])

    @classmethod
    def read(cls, reader: Reader) -> Contents:
        """The reverse of `body`. It refuses what no simulation could have held."""
        dt, interval, frame, policy, tick, count = reader.fields(_HEADER)
        known = frame < len(arrays.FRAMES) and policy < len(POLICIES)
        reader.require(known, f"it has frame {frame} and policy {policy}")
        settings = Settings.checked(dt, interval, arrays.FRAMES[frame], POLICIES[policy])
        checks.whole_number(tick, "its tick", 0, LAST_TICK)
        checks.whole_number(count, "the number of entities", 0, MOST_ENTITIES)
        rotations, rates, excess = (
            arrays.frozen(reader.array("<f8", count * size).reshape(count, size), np.float64)
            for size in (4, 3, 1)
        )
        flags = arrays.frozen(reader.array("<u8", count), np.uint64)
        with np.errstate(all="ignore"):
            near_unit = np.abs(np.square(rotations).sum(axis=1) - 1) < 0.5
            checks.require(near_unit, rotations, "rotations", "near norm 1")
            reader.require(((excess >= 0) & (excess < 1)).all(), "its drift is not from 0 to 1")
            reader.require(not rates[flags & INVALID > 0].any(), "an invalid entity is turning")
        turning.spin("raise", rates, dt)
        return cls(settings, tick, rotations, rates, flags, excess[:, 0])

    def _header(self) -> bytes:
        dt, interval, frame, policy = self.settings
        codes = arrays.FRAMES.index(frame), POLICIES.index(policy)
        return _HEADER.pack(dt, interval, *codes, self.tick, len(self.flags))


class State(Immutable):
    """A simulation at one moment. It is immutable, so it can be restored many times.

    `Simulation.save` and `State.from_bytes` make one; the constructor is internal.

    Args:
        contents: the simulation's settings and arrays.
        history: its log so far, if it records one.

    Attributes:
        tick: how many ticks had run.
        rotations: (entities, 4) in float64.

    Examples:
        >>> from versors import realtime
        >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
        >>> simulation.save().rotations
        array([[1., 0., 0., 0.]])
    """

    def __init__(self, contents: Any, history: Any = None) -> None:
        self._contents = checks.instance(contents, "State, which Simulation.save makes,", Contents)
        self._history: History | None = history
        self.tick, self.rotations = contents.tick, contents.rotations

    def _how_to_change(self, name: str) -> str:
        return "change `Simulation.from_state(state)`, and save that"

    @classmethod
    def from_bytes(cls, data: bytes) -> State:
        """Read a stored state.

        Args:
            data: what `to_bytes` gave, on any machine.

        Returns:
            The state, with no log.

        Raises:
            InvalidInputError: the bytes are damaged, or of another kind or version.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> realtime.State.from_bytes(simulation.save().to_bytes()).hash() == simulation.hash()
            True
        """
        reader = Reader(data, _TAG, "a saved state")
        contents = Contents.read(reader)
        reader.require(reader.finished, "bytes follow its last entity")
        return cls(contents)

    def to_bytes(self) -> bytes:
        """The state in its stored layout, without the log that led here.

        Returns:
            Versioned bytes with a checksum, for `from_bytes`: 72 for each entity, and 44 more.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> len(simulation.save().to_bytes())
            116
        """
        return envelope.seal(_TAG, [self._contents.body()])

    def hash(self) -> int:
        """Sum up the state.

        Returns:
            The 64 bits that `Simulation.hash` gave at that moment.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> simulation.save().hash() == simulation.hash()
            True
        """
        return self._contents.hashes()[0]


def unpacked(state: State) -> tuple[Contents, History | None]:
    """What a simulation restores."""
    checks.instance(state, "state", State)
    return state._contents, state._history
