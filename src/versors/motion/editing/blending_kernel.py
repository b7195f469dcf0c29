"""Weighted sums of poses. Translations and scales stay as they lie in memory."""

from functools import reduce

from versors.engine.cpu.flow import loop, when
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import transpose
from versors.formulas import vector
from versors.formulas.primitives import Vector, flip_sign, maximum


@trusted_kernel
def weighted_pose(weights: Buffer, *rows: Buffer, count: int) -> None:
    """`weighted_sum` for whole poses, with no masks. `rows` has the three outputs, and then the
    translations, rotations and scales of each layer."""
    for part, out in enumerate(rows[:3]):
        layers, poses = rows[3 + part :: 3], out.shape[0]
        _sum(0 * poses, poses, out, weights, weights, weights, layers, count, part == 1, False)


@trusted_kernel
def weighted_sum(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    out: Buffer,
    rest: Buffer,
    weights: Buffer,
    masks: Buffer,
    *layers: Buffer,
    count: int,
    turns: bool,
    masked: bool,
) -> None:
    """`out` is (poses, numbers), `weights` (poses or 1, count) with a sum of 1, `masks` (count,
    numbers), and each layer (poses or 1, numbers). If `turns`, every four numbers are a unit
    quaternion. Where the masks leave no weight, the result is `rest`."""
    _sum(start, stop, out, rest, weights, masks, layers, count, turns, masked)


def _sum(
    start: Lanes,
    stop: Lanes,
    out: Buffer,
    rest: Buffer,
    weights: Buffer,
    masks: Buffer,
    layers: tuple[Buffer, ...],
    count: int,
    turns: bool,
    masked: bool,
) -> None:
    width, length, size = max(out.width, 4), out.shape[1], 4 if turns else 1

    def blend(pose: Lanes, first: Lanes, shares: Buffer, rows: list[Buffer], whole: bool) -> None:
        """`size` registers of numbers. A rotation's components then each get one."""
        starts = [first + k * width for k in range(size)]

        def load(row: Buffer) -> Vector:
            found = tuple(
                row.load(at, width) if whole else row.view(offset=at).load_first(length - at, width)
                for at in starts
            )
            return transpose(found) if turns else found

        values = [load(row) for row in rows]
        parts = [values[0][0].like(shares[k]) for k in range(count)]
        if masked:
            parts = [part * load(masks[k])[0] for k, part in enumerate(parts)]
        result = (_turned if turns else _moved)(values, parts, masked)
        if masked:
            result = vector.choose(sum(parts) > 0.0, result, load(rest[0]))
        for at, register in zip(starts, transpose(result) if turns else result, strict=True):
            if whole:
                out[pose, at] = register
            else:
                out[pose].view(offset=at).store_first(register, length - at)

    for pose in loop(start, stop):
        shares, *rows = (array.per_lane(pose, stop, 1)[0] for array in (weights, *layers))
        whole = length & -(size * width)
        for first in loop(0, whole, size * width):
            blend(pose, first, shares, rows, True)
        with when(whole < length):
            blend(pose, whole, shares, rows, False)


def _moved(values: list[Vector], parts: list[Lanes], masked: bool) -> Vector:
    total = reduce(vector.add, map(vector.scale, values, parts))
    return tuple(x / sum(parts) for x in total) if masked else total


def _turned(values: list[Vector], parts: list[Lanes], masked: bool) -> Vector:
    """Each takes the side of the heaviest, so that their order does not matter."""
    pivot, heaviest = values[0], parts[0]
    if len(values) > 2:
        for value, part in zip(values[1:], parts[1:], strict=True):
            pivot, heaviest = vector.choose(part > heaviest, value, pivot), maximum(part, heaviest)
    signed = [
        part if value is pivot else flip_sign(part, vector.dot(value, pivot))
        for value, part in zip(values, parts, strict=True)
    ]
    return vector.normalize(_moved(values, signed, False))
