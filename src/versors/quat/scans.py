"""Kernels in which each sample depends on the one before. Arrays are (samples, objects, ...)."""

import math

from versors.engine.cpu.flow import Variable, loop
from versors.engine.cpu.kernel import kernel
from versors.engine.cpu.memory import Buffer
from versors.formulas import euler, quaternion, vector
from versors.formulas.primitives import Vector, minimum, nearest_integer

_BLOCK = 256


def _read(row: Buffer, size: int) -> Vector:
    return tuple(row[k] for k in range(size))


@kernel
def running_products(factors: Buffer, *, later_on_the_right: bool) -> None:
    """In place. Each block starts its own product, so that rounding builds up over few steps."""

    def compose(earlier: Vector, later: Vector) -> Vector:
        return quaternion.multiply(*((earlier, later) if later_on_the_right else (later, earlier)))

    samples, objects, _ = factors.shape
    rows = factors.view(objects, 4)
    for first in loop(1, samples, _BLOCK):
        for each in loop(0, objects):
            before = _read(rows[first - 1, each], 4)
            within = Variable(*map(before[0].like, quaternion.IDENTITY))
            for sample in loop(first, minimum(first + _BLOCK, samples)):
                within.set(*compose(within.get(), _read(rows[sample, each], 4)))
                rows[sample, each].view(1).store_components(compose(before, within.get()))


@kernel
def unwrap(angles: Buffer, swapped: Buffer, *, pole: float) -> None:
    """Euler angles in place. Where `swapped` (samples - 1, objects) is set, a later sample takes
    the other set of angles. Then it takes the whole turns that bring it nearest to the last."""
    samples, objects, _ = angles.shape
    rows = angles.view(objects, 3)
    for sample in loop(1, samples):
        for each in loop(0, objects):
            own, last = _read(rows[sample, each], 3), _read(rows[sample - 1, each], 3)
            own = vector.choose(swapped[sample - 1, each] > 0, euler.other_set(own, pole), own)
            turns = vector.scale(vector.subtract(own, last), 0.5 / math.pi)
            whole = vector.scale(tuple(map(nearest_integer, turns)), 2.0 * math.pi)
            rows[sample, each].view(1).store_components(vector.subtract(own, whole))
