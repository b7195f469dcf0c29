"""What cleaning did to a recording, or found in it."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from versors import checks

_WHOLESALE = ("smoothed", "resampled", "reduced", "unseen")


class Change(NamedTuple):
    """One thing that cleaning did or found.

    Attributes:
        kind: "restart", "sorted", "merged", "signs", "spike", "jump", "posed", "filled", "gap",
            "missing", "unseen", "smoothed", "resampled" or "reduced".
        name: of the object, or "" for the whole recording.
        times: (count,) of the samples that it concerns.
        text: what it is, in words.

    Examples:
        >>> from versors import Recording, motion, quat
        >>> (change,) = motion.sort(Recording([1, 0], quat.identity(2))).changes
        >>> change.as_dict()["text"], change.times.tolist()
        ('samples moved into order', [0.0])
    """

    kind: str
    name: str
    times: NDArray[Any]
    text: str

    def as_dict(self) -> dict[str, Any]:
        """The change as JSON can hold it.

        Returns:
            The fields and a "count". The times are seconds or ISO dates, and are left out for a
            step that treats all samples alike.
        """
        times = self.times[:0] if self.kind in _WHOLESALE else self.times
        listed = (
            times.astype(str) if times.dtype.kind == "M" else checks.as_seconds(times, "", (...,))
        )
        return self._asdict() | {"count": len(self.times), "times": listed.tolist()}
