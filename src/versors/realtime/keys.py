"""The snapshots that a buffer holds, and the segments between them.

A bad row counts as a packet that was lost for that entity alone: the entity moves between its own
good rows, whatever order the packets came in.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Frame, frozen
from versors.immutable import Immutable
from versors.realtime.segment import Segment
from versors.realtime.snapshot import Entities

Ids = NDArray[np.int64]


class Rows(NamedTuple):
    """Good rows, which may come from several snapshots. Times are one for all, or one for each.

    Attributes:
        times: of the snapshot that each row came from.
        stops: how far each may be extrapolated. Once an entity's rows go bad, that is only as far
            as had been shown.
    """

    entities: Entities
    times: Any
    stops: Any = math.inf

    def only(self, ids: Ids) -> "Rows":
        return self._take(np.flatnonzero(np.isin(self.entities.ids, ids, assume_unique=True)))

    def without(self, ids: Ids) -> "Rows":
        return self._take(np.flatnonzero(~np.isin(self.entities.ids, ids, assume_unique=True)))

    def joined(self, other: "Rows") -> "Rows":
        """With the rows of other entities, by rising id."""
        times, stops = map(np.concatenate, zip(self._columns(), other._columns(), strict=True))
        both = Rows(self.entities.followed_by(other.entities), times, stops)
        return both._take(np.argsort(both.entities.ids))

    def _columns(self) -> list[Floats]:
        return [np.broadcast_to(x, len(self.entities.ids)) for x in (self.times, self.stops)]

    def _take(self, rows: NDArray[Any]) -> "Rows":
        return Rows(self.entities.take(rows), *(x[rows] for x in self._columns()))


class Key:
    """An accepted snapshot.

    Attributes:
        shown: the latest time that had been shown when it arrived.
        good, bad: its good rows, and the ids of the others.
        latest: each entity's last good row up to here.
        prior: each entity's good row before that.
        interpolant: toward the next key, or onward from the newest. Made when first needed.
    """

    def __init__(self, time: float, entities: Entities, shown: float) -> None:
        self.time, self.shown = time, shown
        self.bad = entities.ids[entities.bad_rows()]
        self.good = (
            Rows(entities, time).without(self.bad) if len(self.bad) else Rows(entities, time)
        )
        self.latest = self.good
        self.prior: Rows | None = None
        self.interpolant: Interpolant | None = None

    def follow(self, before: "Key") -> None:
        """Take what this snapshot lacks from the one before."""
        self.latest, self.prior, self.interpolant = self.good, before.latest, None
        if len(self.bad):
            kept = before.latest.only(self.bad)
            self.latest = self.good.joined(kept._replace(stops=np.minimum(kept.stops, self.shown)))
            self.prior = self.prior.without(self.bad)
            if before.prior:
                self.prior = self.prior.joined(before.prior.only(self.bad))


class Interpolant(Immutable):
    """Where the entities of `key` are until the first of the `later` keys.

    Args:
        max_extrapolation: the seconds for which an entity carries on past its last good row.
    """

    def __init__(
        self,
        key: Key,
        later: Sequence[Key],
        frame: Frame,
        nlerp_angle: float,
        max_extrapolation: float,
    ) -> None:
        start, ids = key.latest, key.latest.entities.ids
        end, stops = _next_good(key, later) if later else (key.prior or start, start.stops)
        if np.ndim(start.times) or np.ndim(end.times):
            rows, found = end.entities.find(ids)
            spans = np.zeros(len(ids))
            spans[found] = end._columns()[0][rows[found]] - start._columns()[0][found]
            onward = spans < 0
            stops = np.where(
                onward, np.clip(stops, start.times, start.times + max_extrapolation), math.inf
            )
            self._timing: Any = start.times, np.where(spans, spans, math.inf), stops
            extrapolates = bool(onward.any())
            arriving: Any = spans == later[0].time - start.times if later else False
        else:
            self._timing = start.times, (end.times - start.times) or math.inf, None
            extrapolates, arriving = not later, True
        angle = 0.0 if extrapolates else nlerp_angle
        self.segment = Segment(start.entities, end.entities, frame, angle)
        self.ids = frozen(ids)  # frames share them
        self.sign_corrections = int(np.count_nonzero(np.logical_and(self.segment.flips, arriving)))

    def __call__(self, time: float) -> Any:
        """Positions and rotations."""
        start, span, stops = self._timing
        return self.segment(((time if stops is None else np.minimum(time, stops)) - start) / span)


def _next_good(key: Key, later: Sequence[Key]) -> tuple[Rows, Any]:
    """Each entity's next good row or, if it has none yet, its prior one; and the stops."""
    end, waiting, stops = later[0].good, later[0].bad, key.latest.stops
    if not len(waiting):
        return end, stops
    for other in later:
        if other is not later[0] and len((found := other.good.only(waiting)).entities.ids):
            end = end.joined(found)
        if not len(waiting := waiting[np.isin(waiting, other.bad, assume_unique=True)]):
            break
        stalled = np.isin(key.latest.entities.ids, waiting, assume_unique=True)
        stops = np.where(stalled, np.minimum(stops, other.shown), stops)
    if key.prior:
        end = end.joined(key.prior.only(np.setdiff1d(later[0].bad, end.entities.ids, True)))
    return end, stops
