"""What cleaning did to a recording, or found in it."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from versors import checks

_WHOLESALE = ("smoothed", "resampled", "reduced", "unseen")


class Change(NamedTuple):
    """One thing that cleaning did or found, and the times of the samples that it concerns."""

    kind: str
    name: str  # of the object, or "" for the whole recording
    times: NDArray[Any]
    text: str

    def as_dict(self) -> dict[str, Any]:
        """What a step did to all samples alike is only counted."""
        times = self.times[:0] if self.kind in _WHOLESALE else self.times
        listed = (
            times.astype(str) if times.dtype.kind == "M" else checks.as_seconds(times, "", (...,))
        )
        return self._asdict() | {"count": len(self.times), "times": listed.tolist()}
