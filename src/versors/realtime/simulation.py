"""Entities that turn in fixed ticks, with the same bits on every machine."""

from __future__ import annotations

import math
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks, quat
from versors.arrays import FLOAT64, Floats, Frame
from versors.engine.cpu import threads
from versors.errors import InvalidInputError, InvalidRotationError
from versors.formulas.quaternion import IDENTITY
from versors.realtime import kernels, turning
from versors.realtime.arguments import MOST_ENTITIES, refuse_display
from versors.realtime.history import History
from versors.realtime.log import (
    Action,
    Checkpoint,
    Divergence,
    Input,
    InputLog,
    as_entities,
    log_of,
    records,
)
from versors.realtime.state import (
    INVALID,
    LAST_TICK,
    ONE_FAULT,
    Contents,
    Policy,
    Settings,
    State,
    unpacked,
)

_BLOCK_TICK_NS = 12
_LONGEST_RUN_NS = 50_000_000  # of one kernel call, which Ctrl-C has to wait for
_Write = tuple[NDArray[Any], Any, Any]
"""An array, some of its rows, and their new values."""
_EXPECTED = {
    3: "finite, even when multiplied by dt and squared",
    4: turning.EXACT_ROTATION.expected,
}


class Simulation:
    """The rotations and angular velocities of entities, in float64 and in fixed ticks.

    An input acts at once, on the given `entities` or on all. A call that raises an error changes
    nothing. Ctrl-C leaves an input wholly taken or not at all, and stops `step` at a whole tick.

    Args:
        rotations: (entities, 4), or (4,) for one entity. They are normalised, and start at rest.
        dt: the seconds in a tick.
        frame: "local" or "world": that of the angular velocities, and of deltas by default.
        normalize_every: the ticks from one normalisation to the next. See `drift`.
        on_invalid: for an input that would make a rotation zero or not finite. "raise" refuses it;
            "mark" stops the entity until `set_rotations` revives it; "identity" stops it and
            resets its rotation.
        record: keep an input log.

    Examples:
        >>> from versors import quat, realtime
        >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
        >>> simulation.set_angular_velocity([0, 0, 1])
        >>> simulation.step(4)
        >>> quat.angle(simulation.rotations).round(9)
        array([2.])
        >>> simulation.tick, simulation.angular_velocity.tolist(), simulation.drift < 1e-15
        (4, [[0.0, 0.0, 1.0]], True)
        >>> simulation.invalid, simulation.faults.tolist()
        (array([False]), [0])
    """

    def __init__(
        self,
        rotations: ArrayLike,
        dt: ArrayLike,
        *,
        frame: Frame = "local",
        normalize_every: int = 1,
        on_invalid: Policy = "raise",
        record: bool = False,
    ) -> None:
        self._settings = Settings.checked(dt, normalize_every, frame, on_invalid)
        refuse_display(rotations, "rotations")
        given = np.atleast_2d(checks.as_floats(rotations, "rotations", (..., 4)))
        given = checks.as_floats(given, "rotations", ("entities", 4))
        count = checks.whole_number(len(given), "the number of entities", 0, MOST_ENTITIES)
        blocks = -(-count // kernels.BLOCK)
        self._padded_rotations, self._padded_spins = (
            arrays.aligned_copy(quat.identity(blocks * kernels.BLOCK)) for _ in range(2)
        )
        self._padded_excess = np.zeros(blocks * kernels.BLOCK)
        self._rates, self._flags = np.zeros((count, 3)), np.zeros(count, np.uint64)
        self._tick, self._block_ticks = 0, np.zeros(blocks, np.int64)
        self._longest_run = max(_LONGEST_RUN_NS // (_BLOCK_TICK_NS * max(blocks, 1)), 1)
        self._history: History | None = None
        self.set_rotations(given)
        if checks.flag(record, "record"):
            self._history = History(self._live().body())

    @classmethod
    def from_state(cls, state: State, *, record: bool = False) -> Simulation:
        """Make a simulation that goes on from a saved state.

        Args:
            state: from `save` or `State.from_bytes`. It gives the settings too.
            record: keep an input log, which starts at `state`.

        Returns:
            The new simulation.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> simulation.step(3)
            >>> realtime.Simulation.from_state(simulation.save()).tick
            3
        """
        saved, _ = unpacked(state)
        simulation = cls(saved.rotations, **saved.settings._asdict(), record=record)
        simulation.restore(State(saved))
        return simulation

    def __copy__(self) -> Self:
        return deepcopy(self)  # two simulations on one set of arrays would turn each other

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self._tick

    @property
    def rotations(self) -> Floats:
        """(entities, 4) a read-only copy of the rotations."""
        return arrays.frozen(self._live().rotations)

    @property
    def angular_velocity(self) -> Floats:
        """(entities, 3) a read-only copy of the rates, in radians a second."""
        return arrays.frozen(self._rates)

    @property
    def invalid(self) -> NDArray[np.bool_]:
        """(entities,) which are marked invalid. Each keeps its last good rotation."""
        return self._flags & INVALID > 0

    @property
    def faults(self) -> NDArray[np.int64]:
        """(entities,) how often each has been marked or reset."""
        return (self._flags // ONE_FAULT).astype(np.int64)

    @property
    def drift(self) -> float:
        """The furthest that any norm has been from 1 after a tick, before it was normalised."""
        excess = float(self._live().excess.max(initial=0))
        return excess / (1 + math.sqrt(1 + excess))

    def set_rotations(self, rotations: ArrayLike, entities: ArrayLike | None = None) -> None:
        """Put entities at rotations, and clear their marks.

        Args:
            rotations: (n, 4), or (4,) for all of them. They are normalised.
            entities: (n,) distinct indices, or one. All entities by default.

        Raises:
            InvalidRotationError: a value is bad, and the policy is "raise".

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> simulation.set_rotations([0, 0, 0, 2], entities=0)
            >>> simulation.rotations
            array([[0., 0., 0., 1.]])
        """
        self._take(Action.SET_ROTATIONS, rotations, "rotations", entities)

    def set_angular_velocity(
        self, angular_velocity: ArrayLike, entities: ArrayLike | None = None
    ) -> None:
        """Set the rate at which entities turn. It holds until it is set again.

        Args:
            angular_velocity: (n, 3), or (3,) for all of them, in radians a second in the
                simulation's frame.
            entities: (n,) distinct indices, or one. All entities by default.

        Raises:
            InvalidRotationError: a value is bad, and the policy is "raise".

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> simulation.set_angular_velocity([0, 2, 0])
            >>> simulation.angular_velocity
            array([[0., 2., 0.]])
        """
        self._take(Action.SET_ANGULAR_VELOCITY, angular_velocity, "angular_velocity", entities)

    def apply_delta(
        self, delta: ArrayLike, entities: ArrayLike | None = None, *, frame: Frame | None = None
    ) -> None:
        """Turn entities by a rotation, and normalise them.

        Args:
            delta: (n, 4), or (4,) for all of them.
            entities: (n,) distinct indices, or one. All entities by default.
            frame: "local" for an entity's own axes, or "world". The simulation's by default.

        Raises:
            InvalidRotationError: a value is bad, and the policy is "raise".

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> simulation.apply_delta([0, 1, 0, 0])
            >>> simulation.rotations
            array([[0., 1., 0., 0.]])
        """
        frame = self._settings.frame if frame is None else frame
        checks.one_of(frame, "frame", arrays.FRAMES)
        action = Action.APPLY_LOCAL_DELTA if frame == "local" else Action.APPLY_WORLD_DELTA
        self._take(action, delta, "delta", entities)

    def step(self, ticks: int = 1) -> None:
        """Run ticks. One call for many gives the same bits as one call for each.

        Args:
            ticks: how many, zero or more. After Ctrl-C, `tick` tells how far it came.

        Raises:
            InvalidInputError: the log would pass 4 GiB.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> simulation.step(60)
            >>> simulation.tick
            60
        """
        count = checks.whole_number(ticks, "ticks", 0, LAST_TICK - self._tick)
        most = self._longest_run
        if self._history is not None:
            self._history.require_room(count * Checkpoint.record_size(len(self._flags)))
            most = 1
        while count:
            run = count if count < most else most
            threads.run_uninterrupted(self._run, self._tick, run, self._history)
            count -= run

    def hash(self) -> int:
        """Sum up the state, for peers to compare.

        Returns:
            64 bits that stand for the settings, the tick and every entity, the same on any machine.

        Examples:
            >>> from versors import realtime
            >>> a, b = (realtime.Simulation([[1, 0, 0, 0]], dt=0.5) for _ in range(2))
            >>> a.hash() == b.hash()
            True
        """
        return self._live().hashes()[0]

    def save(self) -> State:
        """Save this moment.

        Returns:
            An immutable copy of the state, with the log so far, for `restore` or `from_state`.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> simulation.save().hash() == simulation.hash()
            True
        """
        settings, tick, *live = self._live()
        return State(Contents._make([settings, tick, *map(arrays.frozen, live)]), self._history)

    def restore(self, state: State) -> None:
        """Go back to a saved state, and the log with it.

        Args:
            state: from `save`. For one with no log, such as one from bytes, the log starts anew.

        Raises:
            InvalidInputError: it has other settings or another number of entities.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5)
            >>> saved = simulation.save()
            >>> simulation.step(5)
            >>> simulation.restore(saved)
            >>> simulation.tick
            0
        """
        (saved, saved_history), count = unpacked(state), len(self._flags)
        if (saved.settings, len(saved.flags)) != (self._settings, count):
            raise InvalidInputError(
                f"state must have {count} entities and {self._settings},"
                f" got {len(saved.flags)} and {saved.settings}"
            )
        rows = slice(count)
        writes: list[_Write] = [
            (self._padded_spins, rows, turning.spin("raise", saved.rates, saved.settings.dt)),
            (self._padded_rotations, rows, saved.rotations),
            (self._padded_excess, rows, saved.excess),
            (self._rates, rows, saved.rates),
            (self._flags, rows, saved.flags),
            (self._block_ticks, ..., saved.tick),
        ]
        history = self._history and (saved_history or History(saved.body()))
        threads.run_uninterrupted(self._commit, writes, saved.tick, history)

    def log(self) -> InputLog:
        """The run so far.

        Returns:
            The first state, every input and the hash of each tick, for `replay`.

        Raises:
            InvalidInputError: the simulation was made without `record=True`.

        Examples:
            >>> from versors import realtime
            >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5, record=True)
            >>> simulation.step(2)
            >>> simulation.log().last_tick
            2
        """
        if self._history is None:
            raise InvalidInputError("a log needs a Simulation made with record=True")
        return log_of(self._history)

    def _live(self) -> Contents:
        count = len(self._flags)
        rotations, excess = self._padded_rotations[:count], self._padded_excess[:count]
        return Contents(self._settings, self._tick, rotations, self._rates, self._flags, excess)

    def _run(self, tick: int, count: int, history: History | None) -> None:
        """Go `count` ticks on from `tick` and its `history`. Doing it twice changes nothing."""
        interval = self._settings.normalize_every
        kernel = kernels.run_ticks(FLOAT64, local=self._settings.frame == "local")
        state = self._padded_rotations, self._padded_spins, self._padded_excess, self._block_ticks
        arguments = *state, tick, count, interval - tick % interval, interval
        threads.run(kernel, len(self._block_ticks), _BLOCK_TICK_NS * count, 0, arguments)
        self._tick = tick + count
        if history:
            self._history = History(Checkpoint.of(self._live()).record(), history)

    def _commit(self, writes: list[_Write], tick: int, history: History | None) -> None:
        for array, rows, values in writes:
            array[rows] = values
        self._tick, self._history = tick, history

    def _take(self, action: Action, value: ArrayLike, name: str, entities: Any) -> None:
        refuse_display(value, name)
        chosen = None if entities is None else as_entities(entities, len(self._flags))
        shape = len(self._flags if chosen is None else chosen), action.components
        values = checks.as_floats(value, name, (..., shape[1]), FLOAT64)
        if values.shape not in (shape, shape[1:], (1, shape[1])):
            raise InvalidInputError(
                f"{name} must have shape {shape} or {shape[1:]}, got {values.shape}"
            )
        if values.shape != shape:
            values = np.broadcast_to(values, shape)
        given, history = Input(action, chosen, values), self._history
        if history:
            history.require_room(len(record := given.record()))
            history = History(record, history)
        self._apply(given, name, history)

    def _apply(self, given: Input, name: str, history: History | None = None) -> None:
        writes: list[_Write] = []
        action, entities, values = given
        rows: Any = slice(len(self._flags)) if entities is None else entities
        if action is Action.SET_ROTATIONS:
            result = turning.normalize("nan", values)
        elif action is Action.SET_ANGULAR_VELOCITY:
            result = turning.spin("nan", values, self._settings.dt)
        else:
            frame: Frame = "local" if action is Action.APPLY_LOCAL_DELTA else "world"
            before = self._padded_rotations[rows]
            result = turning.apply_delta(before, values, frame, on_invalid="nan")
        bad = np.isnan(result[:, 0])
        ignored = (self._flags[rows] & INVALID > 0) & (action is not Action.SET_ROTATIONS)
        if (skipped := bad | ignored).any():
            if self._settings.on_invalid == "raise":
                expected = _EXPECTED[action.components]
                checks.require(~bad, values, name, expected, InvalidRotationError)
            indices = np.arange(len(self._flags)) if entities is None else entities
            writes = self._faulted(indices[bad & ~ignored])
            rows, values, result = indices[~skipped], values[~skipped], result[~skipped]
        if action is Action.SET_ANGULAR_VELOCITY:
            writes += (self._rates, rows, values), (self._padded_spins, rows, result)
        else:
            writes.append((self._padded_rotations, rows, result))
        if action is Action.SET_ROTATIONS:
            writes.append((self._flags, rows, self._flags[rows] & ~np.uint64(INVALID)))
        threads.run_uninterrupted(self._commit, writes, self._tick, history)

    def _faulted(self, entities: NDArray[Any]) -> list[_Write]:
        marks = self._settings.on_invalid == "mark"
        writes: list[_Write] = [
            (self._flags, entities, (self._flags[entities] + ONE_FAULT) | (INVALID * marks)),
            (self._rates, entities, 0.0),
            (self._padded_spins, entities, IDENTITY),
        ]
        return writes if marks else [*writes, (self._padded_rotations, entities, IDENTITY)]


class Replay(NamedTuple):
    """What `replay` returns.

    Attributes:
        simulation: where the replay stopped: at `divergence`, or else at the end of the log.
        divergence: the first tick and entity that differed from the record, or None.

    Examples:
        >>> from versors import realtime
        >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5, record=True)
        >>> simulation.step(3)
        >>> result = realtime.replay(simulation.log())
        >>> result.simulation.tick, result.divergence
        (3, None)
    """

    simulation: Simulation
    divergence: Divergence | None


def replay(log: InputLog) -> Replay:
    """Run a log's inputs again, and compare each tick with what it recorded.

    Args:
        log: from `Simulation.log` or `InputLog.from_bytes`.

    Returns:
        The replayed simulation, and where it left the record, if it did.

    Examples:
        >>> from versors import realtime
        >>> simulation = realtime.Simulation([[1, 0, 0, 0]], dt=0.5, record=True)
        >>> simulation.step(3)
        >>> replayed, divergence = realtime.replay(simulation.log())
        >>> replayed.tick, divergence
        (3, None)
    """
    simulation = Simulation.from_state(checks.instance(log, "log", InputLog).start)
    for record in records(log):
        if isinstance(record, Input):
            simulation._apply(record, f"the log's input after tick {simulation.tick}")
            continue
        simulation.step()
        if divergence := record.divergence(Checkpoint.of(simulation._live())):
            return Replay(simulation, divergence)
    return Replay(simulation, None)
