"""What the arrival of packets tells: which are new or missing, and what time to show."""

import math
from collections import deque
from itertools import islice
from typing import Literal

_REMEMBERED = 1024  # packets whose repeats are recognised
_WINDOW = 128  # packets from which the delay is judged
_SETTLED = 8  # packets that it takes to accept a delay, or a slower route
_COVERED = 0.98  # of the waits for a packet
_MARGIN = 1.1
_FIRST_DELAY = 0.1
_SLEW = 0.1  # the most that display time runs fast or slow
_EASE_SECONDS = 0.5
_SNAP_SECONDS = 0.25  # an error beyond this is jumped or waited out
_LEAP_SECONDS = 1.0  # a packet this much earlier than any before is an outlier...
_CONFIRMATIONS = 3  # ...until so many in a row agree


class Sequences:
    """Finds repeats and counts losses. Times give the order, since no wrap can confuse them."""

    def __init__(self, bits: int) -> None:
        self._modulus: int = 2**bits
        self._recent: dict[float, int] = {}
        self._forgotten = self._newest_time = -math.inf
        self._newest = self._span = self._received = 0

    @property
    def lost(self) -> int:
        return max(self._span - self._received, 0)

    def note(self, number: int, time: float) -> Literal["new", "repeated", "late", "invalid"]:
        if time in self._recent:
            return "repeated" if self._recent[time] == number else "invalid"
        if time <= self._forgotten:
            return "late"
        if time > self._newest_time:
            self._span += (number - self._newest - 1) % self._modulus + 1 if self._span else 1
            self._newest, self._newest_time = number, time
        else:
            self._span = max(self._span, (self._newest - number) % self._modulus + 1)
        self._received += 1
        self._recent[time] = number
        if len(self._recent) > _REMEMBERED:
            oldest = next(iter(self._recent))
            del self._recent[oldest]
            self._forgotten = max(self._forgotten, oldest)
        return "new"


class DisplayClock:
    """The server time to show: behind the quickest packets by enough to cover nearly every wait.

    A wait runs from one snapshot's time to the arrival of a newer one, so it takes in the
    interval, jitter and loss alike. The window slides, and so follows a drifting clock.
    """

    def __init__(self, min_delay: float, max_delay: float) -> None:
        self._limits = min_delay, max_delay
        self._transits: deque[float] = deque(maxlen=_WINDOW)
        self._waits: deque[float] = deque(maxlen=_WINDOW)
        self._outliers: deque[tuple[float, float]] = deque(maxlen=_CONFIRMATIONS)
        self._quickest = -math.inf
        self._newest = self._time = self._now = -math.inf
        self.delay = min(max(_FIRST_DELAY, min_delay), max_delay)

    def is_plausible(self, time: float, now: float) -> bool:
        """One outlier must not move the display, which cannot go back, into the future."""
        if now - time >= self._quickest - _LEAP_SECONDS:
            self._outliers.clear()
            return True
        self._outliers.append((time, now - time))
        transits = dict(self._outliers).values()  # a repeated packet confirms nothing
        return len(transits) == _CONFIRMATIONS and max(transits) - min(transits) < _LEAP_SECONDS

    def note(self, time: float, now: float) -> None:
        if time <= self._newest:
            return
        min_delay, max_delay = self._limits
        if now - time < self._quickest - _LEAP_SECONDS:
            self._waits.clear()
        elif self._transits:
            self._waits.append(now - self._newest)
        self._newest = time
        self._transits.append(now - time)
        recent = list(islice(reversed(self._transits), _SETTLED))
        if min(recent) > min(self._transits) + max(max_delay, _SNAP_SECONDS):  # the server paused
            self._transits = deque(reversed(recent), _WINDOW)
            self._waits.clear()
        self._quickest = min(self._transits)
        waits = sorted(self._waits)
        needed = _MARGIN * (waits[int(_COVERED * len(waits))] - self._quickest) if waits else 0.0
        if len(waits) < _SETTLED:
            needed = max(needed, _FIRST_DELAY)
        self.delay = min(max(needed, min_delay), max_delay)

    def read(self, now: float, latest: float) -> float:
        """The time to show, which is never earlier than the last, and stops at `latest`."""
        now = max(now, self._now)
        time = target = now - self._quickest - self.delay
        if self._time > -math.inf:
            elapsed = now - self._now
            error = target - (self._time + elapsed)
            if abs(error) <= _SNAP_SECONDS:
                pace = 1 + min(max(error / max(_EASE_SECONDS, elapsed), -_SLEW), _SLEW)
                time = self._time + elapsed * pace
        self._now, self._time = now, max(self._time, min(time, latest))
        return self._time
