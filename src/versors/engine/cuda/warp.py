"""The 32 threads that run together, and their coalesced stores."""

from collections.abc import Sequence
from typing import Any

from versors.engine.cuda.source import Array, Scalar, when, writer
from versors.formulas.primitives import Real, minimum

WARP = 32
WARPS_PER_BLOCK = 4


def warps_for(items: int) -> int:
    return -(-items // WARP)


class Warp:
    """One warp's share of `total` items. Threads past the end repeat the last item.

    Attributes:
        item: this thread's.
    """

    def __init__(self, number: Scalar, total: Scalar) -> None:
        self._lane = Scalar("lane", "int64")
        self._first = number * WARP
        self._count = minimum(total - self._first, WARP)
        self.item: Scalar = self._first + minimum(self._lane, self._count - 1)

    def set_rows(self, out: Array, row: Sequence[Real], start: Any = 0, step: Any = 1) -> None:
        """Write each thread's `row` to row `start + item * step`. All threads must come here.

        Rows pass through shared memory, so that adjacent threads write adjacent bytes. Stored
        straight, a row of three floats would be three partial writes to each sector.
        """
        size, code = len(row), writer.get()
        width = out.store_size(size)
        if size == width:
            return out.store((start + self.item * step) * size, row)
        pitch = size | 1  # an odd one avoids bank conflicts
        code.shared[out.kind] = max(code.shared.get(out.kind, 0), WARP * pitch)
        tile = Array(f"tile_{out.kind}", out.kind)
        for k, value in enumerate(row):
            tile[self._lane * pitch + k] = value
        code.line("cuda.syncwarp()")
        for k in range(0, size, width):
            owner, column = divmod(self._lane * width + k * WARP, size)
            with when(owner < self._count):
                values = [tile[owner * pitch + column + n] for n in range(width)]
                out.store((start + (self._first + owner) * step) * size + column, values)
        return code.line("cuda.syncwarp()")
