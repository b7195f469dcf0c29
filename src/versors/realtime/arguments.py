"""Checks that both halves share, and the line between them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.errors import InvalidInputError

MOST_ENTITIES = 2**24
LONGEST_TIME = 1e12


class DisplayArray(np.ndarray[Any, Any]):
    """An array that is for drawing only. Its slices, copies and arithmetic keep the type.

    The authoritative functions refuse it, since it differs from one peer to the next.

    Examples:
        >>> from versors import realtime
        >>> type(2 * realtime.unpack(realtime.pack([1, 0, 0, 0]))).__name__
        'DisplayArray'
    """


def refuse_display(value: object, name: str, depth: int = 3) -> None:
    if isinstance(value, DisplayArray):
        raise InvalidInputError(
            f"{name} must be a value that every peer agrees on, got one that is for display only"
        )
    if depth and isinstance(value, list | tuple):
        for item in value:
            if type(item) is not float:
                refuse_display(item, name, depth - 1)


def tick_length(dt: ArrayLike) -> float:
    refuse_display(dt, "dt")
    return checks.seconds(dt, "dt", 1e-9, LONGEST_TIME)
