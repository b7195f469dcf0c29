"""Making a recording from another: with new values, or with some of its rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.motion.changes import Change
from versors.motion.fields import Comment, as_comments
from versors.motion.recording import Mask, Recording, with_fields


def with_changes(
    recording: Recording,
    changes: Iterable[Change],
    parts: Sequence[Floats] | None = None,
    broken: Mask | None = None,
) -> Recording:
    """With these changes noted, and any new values, laid out as by `parts_of` and `breaks_of`."""
    leading = recording.breaks.shape
    shaped = (part.reshape(*leading, -1) for part in parts or ())
    return with_fields(
        recording,
        changes=(*recording.changes, *(change for change in changes if len(change.times))),
        breaks=recording.breaks if broken is None else broken.reshape(leading),
        **dict(zip(("rotations", "positions"), shaped, strict=False)),
    )


def changes_by_object(recording: Recording, kind: str, where: Mask, text: str) -> list[Change]:
    """A change for each object, at the samples `where` (samples, objects) holds."""
    return [
        Change(kind, recording.names[k], recording.times[where[:, k]], text)
        for k in np.flatnonzero(where.any(axis=0))
    ]


def take_rows(recording: Recording, rows: Integers, times: NDArray[Any] | None = None) -> Recording:
    """These samples. The row -1 makes an empty one, whose time is in `times`."""
    new = np.flatnonzero(rows < 0)

    def taken(values: NDArray[Any]) -> NDArray[Any]:
        if len(new) and values.dtype.kind in "iu":
            values = values.astype(str)
        chosen = values.take(rows, axis=0)
        if len(new):
            chosen[new] = {"f": np.nan, "b": False}.get(values.dtype.kind, "")
        return chosen

    return with_fields(
        recording,
        times=recording.times[rows] if times is None else times,
        rotations=taken(recording.rotations),
        positions=None if recording.positions is None else taken(recording.positions),
        breaks=taken(recording.breaks),
        extras={name: taken(column) for name, column in recording.extras.items()},
        comments=_comments_among(recording.comments, rows) if recording.comments else (),
    )


def _comments_among(comments: Sequence[Comment], rows: Integers) -> tuple[Comment, ...]:
    """Each goes with its sample, or else with the next that is kept."""
    order = np.argsort(rows, kind="stable")
    places = np.searchsorted(rows[order], [comment.row for comment in comments])
    moved = np.append(order, len(rows))[places].tolist()
    return as_comments(zip(moved, (c.text for c in comments), strict=True), len(rows))
