"""The shortest way to deform a mesh by one pose again, since a frame makes many such calls."""

from collections.abc import Callable
from typing import Any

import numpy as np

from versors import arrays
from versors.arrays import Floats
from versors.engine.cpu.flow import DONE
from versors.engine.cpu.kernel import Kernel
from versors.engine.cpu.layouts import laid_out_like

Shortcut = Callable[[Any], list[Any] | None]


class Shortcuts(dict[tuple[str, bool, bool], Shortcut | None]):
    """By method, and whether normals and tangents are left out. None stands for a call that has
    come only once. A copy starts empty, since compiled code cannot be pickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Shortcuts, ()


def shortcut(
    kernel: Kernel,
    blocks: int,
    scratch_bytes: int,
    around: tuple[tuple[Any, ...], tuple[Any, ...]],
    world: Floats,
    results: list[Floats | None],
) -> Shortcut:
    """For matrices laid out like `world`, new arrays like `results`. `around` are the kernel's
    arguments before and after the matrices. It gives None where the long way has to be taken."""
    fits, run, (before, after) = laid_out_like(world), kernel.run, around
    dtype, byte, size = world.dtype, np.dtype(np.uint8), scratch_bytes + arrays.CACHE_LINE
    positions, normals, tangents = (() if part is None else part.shape for part in results)
    empty: Any = arrays.allocator(positions)

    def deform(world: Any) -> list[Any] | None:
        if fits(world) != DONE:
            return None
        p = empty(positions, dtype)
        n = empty(normals, dtype) if normals else None
        t = empty(tangents, dtype) if tangents else None
        outputs = p, p if n is None else n, p if t is None else t
        status = run(0, blocks, np.empty(size, byte), *before, world, world, *after, *outputs)
        return [p, n, t] if status == DONE else None

    return deform
