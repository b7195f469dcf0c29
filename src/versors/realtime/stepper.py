"""From uneven frames to whole ticks."""

from __future__ import annotations

import math

from numpy.typing import ArrayLike

from versors import checks
from versors.realtime.arguments import LONGEST_TIME, tick_length

_SLACK = 1e-6  # of a tick, so that frames of just one tick never round to none and then two


class Stepper:
    """Says how many ticks are due, so that no frame time reaches the simulation.

    Args:
        dt: the seconds in a tick.
        max_catch_up: the most ticks for one frame.

    Attributes:
        dropped: the ticks given up because a frame owed more than `max_catch_up`.

    Examples:
        >>> from versors import realtime
        >>> stepper = realtime.Stepper(0.25, max_catch_up=3)
        >>> stepper.due(1.125), stepper.dropped, stepper.fraction
        (3, 1, 0.5)
    """

    def __init__(self, dt: ArrayLike, *, max_catch_up: int = 8) -> None:
        self._dt = tick_length(dt)
        self._max_catch_up = checks.whole_number(max_catch_up, "max_catch_up", 1, 2**32)
        self._owed = 0.0
        self.dropped = 0

    def due(self, elapsed: ArrayLike) -> int:
        """Count a frame's time.

        Args:
            elapsed: the seconds since the last call, zero or more.

        Returns:
            The ticks to run for this frame, at most `max_catch_up`.

        Examples:
            >>> from versors import realtime
            >>> stepper = realtime.Stepper(0.25)
            >>> [stepper.due(0.15) for _ in range(4)]
            [0, 1, 0, 1]
        """
        self._owed += checks.seconds(elapsed, "elapsed", 0.0, LONGEST_TIME) / self._dt
        owed = max(math.floor(self._owed + _SLACK), 0)
        self._owed -= owed
        self.dropped += max(owed - self._max_catch_up, 0)
        return min(owed, self._max_catch_up)

    @property
    def fraction(self) -> float:
        """How far it is to the next tick, from 0 to 1: the `t` to draw the last two ticks at."""
        return max(self._owed, 0.0)
