"""Weighted sums of poses. Translations and scales stay as they lie in memory."""

from functools import reduce
from operator import mul, truediv

from versors.engine.cpu.flow import either, loop
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import transpose
from versors.formulas import vector
from versors.formulas.primitives import Vector, flip_sign, maximum, minimum, select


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
    width, length = max(out.width, 4), out.shape[1]
    step = 4 * width

    def blend(pose: Lanes, first: Lanes, shares: Vector, rows: list[Buffer], whole: bool) -> None:
        """Four registers of numbers. A rotation's components then each get one."""
        starts = [first + k * width for k in range(4)]

        def load(row: Buffer) -> Vector:
            found = tuple(
                row.load(at, width) if whole else row.view(offset=at).load_first(length - at, width)
                for at in starts
            )
            return transpose(found) if turns else found

        values = [load(row) for row in rows]
        parts = [(values[0][0].like(share),) * 4 for share in shares]
        if masked:
            parts = [tuple(map(mul, part, load(masks[k]))) for k, part in enumerate(parts)]
        totals = reduce(vector.add, parts)
        if turns:
            result = _turned(values, [part[0] for part in parts])
        else:
            terms = (tuple(map(mul, *pair)) for pair in zip(values, parts, strict=True))
            result = reduce(vector.add, terms)
            result = tuple(map(truediv, result, totals)) if masked else result
        if masked:
            result = tuple(map(select, (total > 0.0 for total in totals), result, load(rest[0])))
        for at, register in zip(starts, transpose(result) if turns else result, strict=True):
            if whole:
                out[pose, at] = register
            else:
                out[pose].view(offset=at).store_first(register, length - at)

    for pose in loop(start, stop):
        own, *rows = (array.per_lane(pose, stop, 1)[0] for array in (weights, *layers))
        shares = tuple(own[k] for k in range(count))
        # The last step goes over some numbers again, which is quicker than masking them.
        for whole in either(length >= step):
            for first in loop(0, length, step):
                blend(pose, minimum(first, length - step) if whole else first, shares, rows, whole)


def _turned(values: list[Vector], parts: list[Lanes]) -> Vector:
    """Each takes the side of the heaviest, so that their order does not matter."""
    pivot, heaviest = values[0], parts[0]
    if len(values) > 2:
        for value, part in zip(values[1:], parts[1:], strict=True):
            pivot, heaviest = vector.choose(part > heaviest, value, pivot), maximum(part, heaviest)
    signed = [
        part if value is pivot else flip_sign(part, vector.dot(value, pivot))
        for value, part in zip(values, parts, strict=True)
    ]
    total = reduce(vector.add, map(vector.scale, values, signed))
    return vector.scale(total, vector.inverse_length(total))
