"""Between rows in memory, one for each lane, and components in lanes.

Whole rows are loaded and then transposed in registers, which beats a processor's own gather.
"""

from collections.abc import Iterator, Sequence

from versors.arrays import CACHE_LINE
from versors.engine.cpu.flow import either
from versors.engine.cpu.lanes import Lanes, concatenate, intrinsic, shuffle
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.processor import target
from versors.formulas.primitives import Vector, precision

_ROWS_AHEAD = 128


def gather(rows: Sequence[Buffer], count: int, first: int = 0) -> Vector:
    """Components `first` to `first + count` (a multiple of 4) of each lane's row."""
    return transpose(load(rows, count, first))


def gather_triples(rows: Sequence[Buffer]) -> Vector:
    """Rows of exactly three components, with nothing read beyond them."""
    triples = [row.load(0, 3) for row in rows]
    quads = [shuffle(triple, triple, (0, 1, 2, 2)) for triple in triples]
    registers = []
    for start, run in _runs(4, len(rows)):
        pieces = [shuffle(quad, quad, range(start, start + run)) for quad in quads]
        registers += [concatenate(pieces[k::run]) for k in range(run)]
    return transpose(tuple(registers))[:3]


def scatter(rows: Sequence[Buffer], components: Vector, first: int = 0) -> None:
    """The reverse of `gather`. Where lanes share a row, the first of them wins."""
    if len(rows) == 1:
        rows[0].view(1, offset=first).store_components(components)
        return
    registers = transpose(components)
    for start, run in _runs(len(components), len(rows)):
        for lane, row in reversed(list(enumerate(rows))):
            register, place = registers[start + lane % run], lane - lane % run
            row.view()[first + start] = shuffle(register, register, range(place, place + run))


def loads_by_row(rows: Buffer, size: int) -> bool:
    """Whether `load_interleaved` loads each row by itself, so that they may lie apart."""
    return size % 8 == 0 or ((size, rows.itemsize) == (4, 8) and target.get().has_only_avx2)


def load_interleaved(rows: Buffer, size: int, step: Lanes | int | None = None) -> Vector:
    """A register of rows of `size` components. They are consecutive, or if `loads_by_row`, they
    may start `step` apart."""
    width = rows.width
    if loads_by_row(rows, size):
        step = size if step is None else step
        own = [rows.view(offset=lane * step) for lane in range(width)]
        for row in own:
            for start in range(0, size, CACHE_LINE // rows.itemsize):
                row.prefetch(_ROWS_AHEAD * step + start)
        # With AVX2, a load fills either half of a register.
        return gather(own, size) if size % 8 == 0 else gather(own, 2) + gather(own, 2, 2)
    for start in range(0, size * width, CACHE_LINE // rows.itemsize):
        rows.view(offset=start).prefetch()
    joined = concatenate([rows.load(k * width) for k in range(size)])
    return tuple(shuffle(joined, joined, range(k, size * width, size)) for k in range(size))


def store_interleaved(rows: Buffer, components: Vector, count: Lanes) -> None:
    """Write the first `count` lanes as consecutive rows."""
    size, width = len(components), rows.width
    joined = concatenate(components)
    order = [component * width + lane for lane in range(width) for component in range(size)]
    rotated = _rotated_triples(components) if size == 3 and _has_only_permutes(rows) else None

    def interleaved(start: int) -> Lanes:
        if rotated is None:
            return shuffle(joined, joined, order[start : start + width])
        return shuffle(rotated, rotated, [(start + k) % 3 * width + k for k in range(width)])

    for whole in either(count >= width):
        if whole and size > 4:  # transposing takes fewer shuffles; the last four may overlap
            targets = [rows.view(size)[lane] for lane in range(width)]
            scatter(targets, components[: size & -4])
            if size % 4:
                scatter(targets, components[-4:], size - 4)
            continue
        for start in range(0, size * width, width):
            register = interleaved(start)
            if whole:
                rows.view()[start] = register
            else:
                rows.view(offset=start).store_first(register, count * size - start)


def _has_only_permutes(rows: Buffer) -> bool:
    """AVX2 moves lanes anywhere within one register, but cannot pick them from two."""
    return rows.width * rows.itemsize == 32 and "avx2" in target.get().features


def _rotated_triples(components: Vector) -> Lanes:
    """The three joined, with each number in the lane from which it will be stored, so that only
    blends remain. The fences keep LLVM from going back to a permute for each blend."""
    width, moved = components[0].width, []
    for k, component in enumerate(components):
        picks = sorted(range(width), key=lambda lane: (3 * lane + k) % width)
        moved.append(intrinsic("arithmetic.fence", shuffle(component, component, picks)))
    return concatenate(moved)


def load(rows: Sequence[Buffer], count: int, first: int = 0) -> Vector:
    """The first half of `gather`. Sums of rows are cheaper before the transposition."""
    return tuple(
        concatenate([row.load(first + start, run) for row in rows[k::run]])
        for start, run in _runs(count, len(rows))
        for k in range(run)
    )


def per_row(value: Lanes, count: int) -> Vector:
    """Each lane's `value`, wherever `load` put the `count` components of that lane's row."""
    width, lanes = value.width, range(value.width)
    group = 128 // precision(value).bits

    def copies(run: int, k: int) -> Lanes:
        # In two steps, of which rows share the first. The fence keeps LLVM from turning them
        # back into a load for each row.
        first = [lane - lane % run + k - k % group + lane % group for lane in lanes]
        near = intrinsic("arithmetic.fence", shuffle(value, value, first))
        return shuffle(near, near, [lane - lane % group + k % group for lane in lanes])

    return tuple(copies(run, k) for _, run in _runs(count, width) for k in range(run))


def transpose(registers: Vector) -> Vector:
    """The second half of `gather`, and its own inverse."""
    if registers[0].width == 1:
        return registers
    runs = _runs(len(registers), registers[0].width)
    return tuple(x for start, run in runs for x in _squares(registers[start : start + run]))


def _runs(count: int, width: int) -> Iterator[tuple[int, int]]:
    """Cut `count` components into powers of two that fit a register."""
    start = 0
    while start < count:
        run = min(1 << ((count - start).bit_length() - 1), width)
        yield start, run
        start += run


def zip_of_low_halves(width: int, group: int) -> list[int]:
    """The picks that alternate between two registers, within each `group` of lanes."""
    return [i - i % group + i % group // 2 + i % 2 * width for i in range(width)]


def _squares(registers: Sequence[Lanes]) -> list[Lanes]:
    """Transpose each square of `len(registers)` lanes, by shuffles that are single instructions."""
    result, width = list(registers), registers[0].width
    # Within 128 bits, processors zip two registers...
    group = 128 // precision(registers[0]).bits
    zip_low = zip_of_low_halves(width, group)
    zip_high = [i + group // 2 for i in zip_low]
    for _ in range(group.bit_length() - 1):
        result = [
            shuffle(result[k], result[k + group // 2], picks)
            for k in range(len(result))
            if k % group < group // 2
            for picks in (zip_low, zip_high)
        ]
    # ...and beyond that they swap whole groups.
    while group < len(result):
        low = [i + width - group if i & group else i for i in range(width)]
        high = [i + width if i & group else i + group for i in range(width)]
        result = [
            shuffle(result[k & ~group], result[k | group], high if k & group else low)
            for k in range(len(result))
        ]
        group *= 2
    return result
