"""The shortest way to deform a mesh by one pose again, since a frame makes many such calls."""

from collections.abc import Callable
from typing import Any

from versors.arrays import Floats
from versors.engine.cpu import fast_path
from versors.engine.cpu.kernel import Kernel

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
    matrices, (before, after) = fast_path.Input(world), around
    parts = [None if x is None else fast_path.Output(x.shape, x.dtype) for x in results]
    outputs = [part or parts[0] for part in parts]
    arguments = 0, blocks, fast_path.scratch(scratch_bytes), *before, matrices, matrices, *after
    return fast_path.prepare(kernel, (*arguments, *outputs), [matrices], parts)
