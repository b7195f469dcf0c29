"""The motion from one snapshot toward another, prepared so that a frame is one kernel call."""

from typing import Any, Literal

import numpy as np

from versors import arrays
from versors.arrays import Floats, Frame
from versors.engine.kinds import NUMBER, QUATERNION, VECTOR, Kind
from versors.engine.rowwise import Rowwise
from versors.realtime.formulas import display
from versors.realtime.snapshot import Entities

_short_turn = Rowwise(display.short_turn, [(3,), ()], q0=QUATERNION, q1=QUATERNION)
_wound_turn = {
    frame: Rowwise(
        display.wound_turn,
        (6,),
        options={"local": frame == "local"},
        q0=QUATERNION,
        q1=QUATERNION,
        intended=VECTOR.weak(),
    )
    for frame in arrays.FRAMES
}
_POSES = {
    name: Rowwise(
        formula, [(3,), (4,)], position=VECTOR, travel=VECTOR, q=QUATERNION, arc=arc, t=NUMBER
    )
    for name, formula, arc in (
        ("slerp", display.slerp_pose, VECTOR),
        ("nlerp", display.nlerp_pose, QUATERNION),
        ("wound", display.wound_pose, Kind((6,))),
    )
}
"""A segment keeps the name, since compiled code cannot be pickled."""


class Segment:
    """The entities of `start`. Those that `end` lacks, or has in another epoch, stand still.

    It uses nlerp if no entity turns by more than `nlerp_angle`.
    """

    def __init__(self, start: Entities, end: Entities, frame: Frame, nlerp_angle: float) -> None:
        end, still = _matched(start, end)
        dtype = start.rotations.dtype
        travel = np.subtract(end.positions, start.positions, dtype=dtype)
        travel[still] = 0
        target = end.rotations.astype(dtype, copy=bool(len(still)))
        target[still] = start.rotations[still]
        turn, self.flips = _short_turn("raise", start.rotations, target)
        self.method: Literal["slerp", "nlerp"] = "slerp"
        self._pose, arc = "slerp", turn
        if (intended := _intended(start, end, still)) is not None:
            self._pose, arc = (
                "wound",
                _wound_turn[frame]("raise", start.rotations, target, intended),
            )
        elif nlerp_angle and _longest(turn) <= nlerp_angle:
            self.method, self._pose, arc = "nlerp", "nlerp", target
        self._prepared = start.positions, travel, start.rotations, arc

    def __call__(self, t: float | Floats) -> Any:
        """Positions and rotations. A negative `t` carries on away from `end`."""
        return _POSES[self._pose]("raise", *self._prepared, t)


def _matched(start: Entities, end: Entities) -> tuple[Entities, Any]:
    """`end` in the rows of `start`, and the rows that must not move."""
    if not len(end.ids):
        return start, np.arange(0)
    if np.array_equal(start.ids, end.ids):
        return end, np.flatnonzero(start.epochs != end.epochs)
    rows, found = end.find(start.ids)
    end = end.take(rows)
    return end, np.flatnonzero(~found | (start.epochs != end.epochs))


def _intended(start: Entities, end: Entities, still: Any) -> Floats | None:
    """The turns that the windings ask for, unless all are just the short way."""
    if start.windings is None or end.windings is None:
        return None
    turns = end.windings - start.windings
    turns[still] = turns[np.isnan(turns)] = 0
    return turns if _longest(turns) > display.WOUND_ANGLE else None


def _longest(vectors: Floats) -> float:
    return float(np.einsum("ij,ij->i", vectors, vectors).max(initial=0) ** 0.5)
