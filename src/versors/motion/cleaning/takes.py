"""Takes that were joined: a clock that starts again, as opposed to rows that are out of order."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors import checks
from versors.arrays import Floats
from versors.motion.changes import Change
from versors.motion.fields import Comment
from versors.motion.recording import Recording, breaks_of, parts_of, with_fields
from versors.motion.rows import with_changes
from versors.motion.timing import add_seconds, usual_step

_LEAST_OVERLAP = 3  # samples of each take that share a span of time
_WITH_JITTER = 40  # as many more, times the share of the other steps that go back too
_SHUFFLED = 0.3  # of the steps


def restarts(times: NDArray[Any], values: Sequence[Floats]) -> list[int]:
    """The rows at which a new take begins: it goes over times that the one before has covered.

    Late rows fill a hole, a wrong stamp is alone, and rows that were sent twice have the same
    `values`, so none of these is a take.
    """
    back = 1 + np.flatnonzero(times[1:] < times[:-1])
    disorder = (len(back) - 1) / len(times)
    least = int(_LEAST_OVERLAP + _WITH_JITTER * disorder)
    room = back[(back >= least) & (back <= len(times) - least) & (disorder < _SHUFFLED)]
    lasting = (times[room + least - 1] <= times[room - 1]) & (times[room - least] >= times[room])
    afresh = back[(times[back] == times[0]) & (back > 1) & (back < len(times) - 1)]
    afresh = afresh[(times[afresh + 1] > times[afresh]) & (times[afresh + 1] <= times[afresh - 1])]
    candidates, found = np.union1d(room[lasting], afresh).tolist(), []
    edges = [0, *candidates, len(times)]
    for start, row, stop in zip(edges, candidates, edges[2:], strict=False):
        later = np.arange(row, stop)[times[row:stop] <= times[row - 1]]
        inside = (times[start:row] >= times[row]) & (times[start:row] <= times[later].max())
        earlier = start + np.flatnonzero(inside)
        sent_twice = all(np.array_equal(v[earlier], v[later], equal_nan=True) for v in values)
        # A take may have been slower, but stray stamps among many late rows make none.
        overlaps = len(earlier) >= max(least, len(later) / 20)
        if (times[row] == times[0] and len(earlier) > 1) or (overlaps and not sent_twice):
            found.append(row)
    return found


def in_sequence(recording: Recording) -> Recording:
    """Each take one usual step after the last, with a break, and a comment with its own time."""
    rows = restarts(recording.times, parts_of(recording))
    if not rows:
        return recording
    times, broken = recording.times.copy(), breaks_of(recording).copy()
    edges = [0, *rows, len(times)]
    for before, take in pairwise(map(slice, edges, edges[1:])):
        known = np.unique(recording.times[before])
        step = usual_step(checks.as_seconds(known - known[0], "times", (...,)))
        start = add_seconds(times[before].max(), np.array(step))
        times[take] = start + (times[take] - times[take].min())
    broken[rows] = True
    own = recording.times[rows]
    said = own.astype(str) if own.dtype.kind == "M" else checks.as_seconds(own, "times", (...,))
    unit = " s" * (own.dtype.kind != "M")
    comments = [
        Comment(row, f"The clock started again here, at {time}{unit}")
        for row, time in zip(rows, said.tolist(), strict=True)
    ]
    comments = sorted([*recording.comments, *comments], key=lambda comment: comment.row)
    change = Change("restart", "", times[rows], "restarts of the clock made breaks")
    return with_changes(
        with_fields(recording, times=times, comments=tuple(comments)), [change], None, broken
    )
