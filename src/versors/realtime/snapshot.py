"""What a server says about its entities at one time, and the checked form that a buffer keeps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import checks, quat
from versors.arrays import Floats
from versors.realtime.arguments import MOST_ENTITIES

# So that nothing overflows, even when it is extrapolated in float32:
_FARTHEST, _MOST_WOUND = 1e15, 1e11


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Every entity that exists at one time. One that is left out has vanished.

    Epochs and windings are running totals, so any two snapshots tell what happened between them,
    whichever packets were lost.

    Attributes:
        sequence: one more than that of the snapshot before. It may wrap.
        time: seconds on the server's clock.
        ids: (n,) distinct integers, in any order.
        positions: (n, 3) in any unit.
        rotations: (n, 4) quaternions.
        epochs: (n,) integers. Change an entity's when it teleports or respawns.
        windings: (n, 3) the sum of `angular_velocity * dt` so far, in radians, for entities that
            may turn by half a turn or more between the snapshots that arrive.

    Examples:
        >>> from versors import realtime
        >>> snapshot = realtime.Snapshot(0, 5.0, [7], [[1, 2, 3]], [[1, 0, 0, 0]])
        >>> realtime.SnapshotBuffer().receive(snapshot, now=100.0)
        'accepted'
    """

    sequence: int
    time: float
    ids: ArrayLike
    positions: ArrayLike
    rotations: ArrayLike
    epochs: ArrayLike | None = None
    windings: ArrayLike | None = None


class Entities(NamedTuple):
    """Copies of a snapshot's arrays, by rising id, with unit rotations or NaN."""

    ids: NDArray[np.int64]
    positions: Floats
    rotations: Floats
    epochs: NDArray[np.int64]
    windings: Floats | None

    @classmethod
    def of(cls, snapshot: Snapshot) -> Entities:
        ids = checks.as_integers(snapshot.ids, "ids", ("entities",))
        count = checks.whole_number(len(ids), "the number of entities", 0, MOST_ENTITIES)
        if ids.dtype == np.uint64:
            checks.require(ids < 2**63, ids, "ids", "under 2**63")
        positions = checks.as_floats(snapshot.positions, "positions", (count, 3))
        rotations = checks.as_floats(snapshot.rotations, "rotations", (count, 4))
        dtype = np.result_type(positions, rotations)
        epochs: Any = np.zeros(count, np.int64) if snapshot.epochs is None else snapshot.epochs
        windings = snapshot.windings
        with np.errstate(invalid="ignore"):  # converting a signalling NaN
            if windings is not None:
                windings = checks.as_floats(windings, "windings", (count, 3)).astype(np.float64)
            entities = cls(
                ids.astype(np.int64),
                positions.astype(dtype, order="C"),
                quat.normalize(rotations.astype(dtype, copy=False), on_invalid="nan"),
                checks.as_integers(epochs, "epochs", (count,)).astype(np.int64),
                windings,
            )
        rising = (ids[1:] > ids[:-1]).all()
        return entities if rising else entities.take(np.argsort(ids))

    def take(self, rows: NDArray[Any]) -> Entities:
        parts: Any = (None if x is None else np.take(x, rows, axis=0) for x in self)
        return Entities(*parts)

    def bad_rows(self) -> NDArray[np.intp]:
        bad = np.isnan(self.rotations[:, 0])
        for vectors, limit in ((self.positions, _FARTHEST), (self.windings, _MOST_WOUND)):
            if vectors is not None and not (near := np.abs(vectors) < limit).all():
                bad |= ~near.all(axis=1)
        return np.flatnonzero(bad)

    def find(self, ids: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """The row of each of `ids`, and whether it is there at all."""
        rows = np.minimum(np.searchsorted(self.ids, ids), len(self.ids) - 1)
        return rows, self.ids[rows] == ids if len(self.ids) else np.zeros(len(ids), bool)

    def followed_by(self, other: Entities) -> Entities:
        """The rows of both. Windings that only one of them has are NaN for the other."""
        parts: Any = [np.concatenate(pair) for pair in zip(self[:4], other[:4], strict=True)]
        windings = [
            np.full((len(x.ids), 3), np.nan) if x.windings is None else x.windings
            for x in (self, other)
        ]
        unwound = self.windings is None and other.windings is None
        return Entities._make([*parts, None if unwound else np.concatenate(windings)])
