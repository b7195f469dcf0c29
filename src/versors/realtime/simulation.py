"""Entities that turn in fixed ticks, with the same bits on every machine."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, quat
from versors.arrays import FLOAT64, Floats, Frame
from versors.errors import InvalidInputError, InvalidRotationError
from versors.formulas.quaternion import IDENTITY
from versors.kernels import threads, ticking
from versors.realtime import turning
from versors.realtime.arguments import MOST_ENTITIES, refuse_display, whole
from versors.realtime.history import History
from versors.realtime.log import Action, Checkpoint, Divergence, Input, InputLog, as_entities
from versors.realtime.state import INVALID, LAST_TICK, ONE_FAULT, Contents, Policy, Settings, State

_BLOCK_TICK_NS = 12
_EXPECTED = {
    3: "finite, even when multiplied by dt and squared",
    4: turning.EXACT_ROTATION.expected,
}


class Simulation:
    """The rotations (entities, 4) and angular velocities of entities, in float64.

    An input acts at once, on the given `entities` or on all. A call that raises changes nothing.

    Args:
        dt: the seconds in a tick.
        frame: that of the angular velocities, and of deltas unless they name another.
        normalize_every: the ticks from one normalisation to the next. See `drift`.
        on_invalid: for an input that would make a rotation zero or not finite. "mark" stops the
            entity until `set_rotations` revives it; "identity" stops it and resets its rotation.
        record: keep an input log.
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
        given = np.atleast_2d(arrays.as_floats(rotations, "rotations", (..., 4)))
        given = arrays.as_floats(given, "rotations", ("entities", 4))
        count = whole(len(given), "the number of entities", 0, MOST_ENTITIES)
        blocks = -(-count // ticking.BLOCK)
        self._padded_rotations, self._padded_spins = (
            arrays.aligned_copy(quat.identity(blocks * ticking.BLOCK)) for _ in range(2)
        )
        self._padded_excess = np.zeros(blocks * ticking.BLOCK)
        self._rates, self._flags = np.zeros((count, 3)), np.zeros(count, np.uint64)
        self._tick = 0
        self._history: History | None = None
        self.set_rotations(given)
        if arrays.as_array(record, "record", (), "biu", "True or False"):
            self._history = History(self._live().body())

    @classmethod
    def from_state(cls, state: State, *, record: bool = False) -> "Simulation":
        """A new simulation that goes on from `state`. Its log, if it has one, starts there."""
        saved = arrays.instance(state, "state", State)._contents
        simulation = cls(saved.rotations, **saved.settings._asdict(), record=record)
        simulation.restore(State(saved))
        return simulation

    @property
    def tick(self) -> int:
        """How many ticks have run."""
        return self._tick

    @property
    def rotations(self) -> Floats:
        """A read-only copy."""
        return arrays.frozen(self._live().rotations)

    @property
    def angular_velocity(self) -> Floats:
        """A read-only copy."""
        return arrays.frozen(self._rates)

    @property
    def invalid(self) -> NDArray[np.bool_]:
        """Which entities are marked invalid. Each keeps its last good rotation."""
        return self._flags & INVALID > 0

    @property
    def faults(self) -> NDArray[np.int64]:
        """How often each entity has been marked or reset."""
        return (self._flags // ONE_FAULT).astype(np.int64)

    @property
    def drift(self) -> float:
        """The furthest that any norm has been from 1 after a tick, before it was normalised."""
        excess = float(self._live().excess.max(initial=0))
        return excess / (1 + math.sqrt(1 + excess))

    def set_rotations(self, rotations: ArrayLike, entities: ArrayLike | None = None) -> None:
        """Put entities at `rotations`, normalised, and clear their marks."""
        self._take(Action.SET_ROTATIONS, rotations, "rotations", entities)

    def set_angular_velocity(
        self, angular_velocity: ArrayLike, entities: ArrayLike | None = None
    ) -> None:
        """In radians a second. It holds until it is set again."""
        self._take(Action.SET_ANGULAR_VELOCITY, angular_velocity, "angular_velocity", entities)

    def apply_delta(
        self, delta: ArrayLike, entities: ArrayLike | None = None, *, frame: Frame | None = None
    ) -> None:
        """Turn entities by the rotation `delta`, and normalise them."""
        frame = self._settings.frame if frame is None else frame
        arrays.one_of(frame, "frame", arrays.FRAMES)
        action = Action.APPLY_LOCAL_DELTA if frame == "local" else Action.APPLY_WORLD_DELTA
        self._take(action, delta, "delta", entities)

    def step(self, ticks: int = 1) -> None:
        """Run ticks. One call for many gives the same bits as one call for each."""
        count = whole(ticks, "ticks", 0, LAST_TICK - self._tick)
        if self._history is None:
            self._run(count)
            return
        self._history.require_room(count * Checkpoint.record_size(len(self._flags)))
        for _ in range(count):
            self._run(1)
            self._history = History(Checkpoint.of(self._live()).record(), self._history)

    def hash(self) -> int:
        """64 bits that stand for the settings, the tick and every entity."""
        return self._live().hashes()[0]

    def save(self) -> State:
        settings, tick, *live = self._live()
        return State(Contents._make([settings, tick, *map(arrays.frozen, live)]), self._history)

    def restore(self, state: State) -> None:
        """Go back to a saved state, and the log with it. For a state that has no log, such as one
        from bytes, the log starts anew."""
        saved, count = arrays.instance(state, "state", State)._contents, len(self._flags)
        if (saved.settings, len(saved.flags)) != (self._settings, count):
            raise InvalidInputError(
                f"state must have {count} entities and {self._settings},"
                f" got {len(saved.flags)} and {saved.settings}"
            )
        self._padded_spins[:count] = turning.spin("raise", saved.rates, saved.settings.dt)
        self._padded_rotations[:count], self._padded_excess[:count] = saved.rotations, saved.excess
        self._rates[:], self._flags[:], self._tick = saved.rates, saved.flags, saved.tick
        if self._history:
            self._history = state._history or History(saved.body())

    def log(self) -> InputLog:
        if self._history is None:
            raise InvalidInputError("a log needs a Simulation made with record=True")
        return InputLog.of(self._history)

    def _live(self) -> Contents:
        count = len(self._flags)
        rotations, excess = self._padded_rotations[:count], self._padded_excess[:count]
        return Contents(self._settings, self._tick, rotations, self._rates, self._flags, excess)

    def _run(self, ticks: int) -> None:
        interval = self._settings.normalize_every
        kernel = ticking.run_ticks(FLOAT64, local=self._settings.frame == "local")
        state = self._padded_rotations, self._padded_spins, self._padded_excess
        arguments = *state, ticks, interval - self._tick % interval, interval
        blocks = len(self._padded_excess) // ticking.BLOCK
        threads.run(kernel, blocks, _BLOCK_TICK_NS * ticks, 0, arguments)
        self._tick += ticks

    def _take(self, action: Action, value: ArrayLike, name: str, entities: Any) -> None:
        refuse_display(value, name)
        chosen = None if entities is None else as_entities(entities, len(self._flags))
        shape = len(self._flags if chosen is None else chosen), action.components
        values = arrays.as_floats(value, name, (..., shape[1]), FLOAT64)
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
        self._apply(given, name)
        self._history = history

    def _apply(self, given: Input, name: str) -> None:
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
                arrays.require(~bad, values, name, expected, InvalidRotationError)
            indices = np.arange(len(self._flags)) if entities is None else entities
            self._fault(indices[bad & ~ignored])
            rows, values, result = indices[~skipped], values[~skipped], result[~skipped]
        if action is Action.SET_ANGULAR_VELOCITY:
            self._rates[rows], self._padded_spins[rows] = values, result
        else:
            self._padded_rotations[rows] = result
            self._flags[rows] &= ~np.uint64(INVALID)

    def _fault(self, entities: NDArray[Any]) -> None:
        self._flags[entities] += ONE_FAULT
        self._rates[entities], self._padded_spins[entities] = 0.0, IDENTITY
        if self._settings.on_invalid == "mark":
            self._flags[entities] |= INVALID
        else:
            self._padded_rotations[entities] = IDENTITY


class Replay(NamedTuple):
    """The simulation where the replay stopped: at `divergence`, or else at the end of the log."""

    simulation: Simulation
    divergence: Divergence | None


def replay(log: InputLog) -> Replay:
    """Run a log's inputs again, and compare each tick with what it recorded."""
    simulation = Simulation.from_state(arrays.instance(log, "log", InputLog).start)
    for record in log.records():
        if isinstance(record, Input):
            simulation._apply(record, f"the log's input after tick {simulation.tick}")
            continue
        simulation.step()
        if divergence := record.divergence(Checkpoint.of(simulation._live())):
            return Replay(simulation, divergence)
    return Replay(simulation, None)
