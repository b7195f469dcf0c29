"""Keyed curves of up to four components, prepared for sampling many at once."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from versors import arrays, quat
from versors.arrays import Floats, Integers
from versors.checks import place
from versors.engine.cpu import threads
from versors.engine.cpu.flow import DONE
from versors.errors import InvalidInputError
from versors.formulas import interpolation, vector
from versors.tracks.kernels.keyframes import Mode
from versors.tracks.kernels.sampling import (
    SCRATCH_BYTES_PER_TIMELINE,
    PackedCurves,
    sample_curves,
)
from versors.tracks.search import Knots, pack_timelines, start_times

_MAX_GROWTH = 8
_MODES = {"step": Mode.STEP, "linear": Mode.LINEAR, "cubic": Mode.CUBIC}


class Keys(NamedTuple):
    """One curve, already checked. Tangents are per second, and only for "cubic"."""

    times: Floats
    values: Floats
    interpolation: str = "step"
    tangents: Floats | None = None  # (keys, 2, components): arriving, then leaving
    rotation: bool = False

    def components(self, chosen: slice) -> "Keys":
        """The curve of only some components."""
        tangents = None if self.tangents is None else self.tangents[..., chosen]
        return self._replace(values=self.values[:, chosen], tangents=tangents)


class _Batch(NamedTuple):
    """Curves that differ only in their values, which are prepared together."""

    members: Integers
    mode: Mode
    times: Floats
    rows: Floats  # (curves, rows, components), as `Mode` describes
    rotation: bool


class Curves:
    """Curves that are sampled together. Each holds its end values outside its keys."""

    def __init__(self, curves: Sequence[Keys], dtype: np.dtype[Any]) -> None:
        timelines: dict[tuple[str, bytes], tuple[int, Floats]] = {}
        batches = _on_common_times(list(_batches(curves)))
        table = np.zeros((len(curves), 3), np.uint32)
        values, row = np.zeros((sum(math.prod(b.rows.shape[:2]) for b in batches), 4), dtype), 0
        for members, mode, times, rows, _ in batches:
            if mode != Mode.CONSTANT:
                identity = times.dtype.char, times.tobytes()
                table[members, 1], _ = timelines.setdefault(identity, (len(timelines), times))
            count, length, size = rows.shape
            table[members, 0], table[members, 2] = mode, row + length * np.arange(count)
            values[row : row + count * length, :size] = rows.reshape(-1, size)
            row += count * length
        self.moves = table[:, 0] != Mode.CONSTANT
        self.dtype, self.count = dtype, len(curves)
        self.scratch_bytes = SCRATCH_BYTES_PER_TIMELINE * (len(timelines) + 1)
        knots = [_knots(times) for _, times in timelines.values()]
        self.packed = *PackedCurves(table, values), *pack_timelines(knots)

    def sample(self, chosen: Integers, times: Floats, *, rotation: bool = False) -> Floats:
        """The `chosen` curves at float64 `times`: (*times.shape, chosen, 4)."""
        out = np.empty((times.size, len(chosen), 4), self.dtype)
        kernel = sample_curves(self.dtype, rotation=rotation)
        arguments = *self.packed, times.ravel(), chosen.astype(np.int64), out
        status = threads.run(kernel, times.size, len(chosen), self.scratch_bytes, arguments)
        if status != DONE:
            raise not_a_time(times, status)
        return out.reshape(*times.shape, len(chosen), 4)


def not_a_time(times: Floats, flat_index: int) -> InvalidInputError:
    where = place("time", np.unravel_index(flat_index, times.shape))
    return InvalidInputError(f"{where} must be a number of seconds, got nan")


def _batches(curves: Sequence[Keys]) -> Iterator[_Batch]:
    alike, time_bytes = defaultdict(list), dict[int, bytes]()
    for index, keys in enumerate(curves):
        timeline = time_bytes.get(id(keys.times)) or time_bytes.setdefault(
            id(keys.times), keys.times.tobytes()
        )
        alike[timeline, keys.interpolation, keys.rotation, keys.values.shape].append(index)
    for indices in alike.values():
        times, _, interpolation, tangents, rotation = curves[indices[0]]
        members, mode = np.array(indices), _MODES[interpolation]
        # A linear curve has its last key twice.
        values = np.empty((len(indices), len(times) + 1, curves[indices[0]].values.shape[1]))
        for own, k in zip(values, indices, strict=True):
            own[:-1] = curves[k].values
        values[:, -1] = values[:, -2]
        moves = (values[:, 1:] != values[:, :-1]).any(axis=(1, 2))
        rows: Floats
        unit = quat.normalize(values) if rotation else values
        if tangents is not None:
            slopes = np.array([curves[k].tangents for k in indices], np.float64)
            moves |= slopes.any(axis=(1, 2, 3)) & (len(times) > 1)
            rows = _cubic_rows(times, values[:, :-1], slopes)
        elif mode == Mode.STEP:
            rows = unit[:, :-1]
        else:
            rows = _aligned(unit) if rotation else unit
        if moves.any():
            yield _Batch(
                members[moves], mode, times, rows if moves.all() else rows[moves], rotation
            )
        if not moves.all():
            yield _Batch(members[~moves], Mode.CONSTANT, times, unit[~moves, :1], rotation)


def _aligned(rows: Floats) -> Floats:
    """In place, signs that give a positive dot product with the row before."""
    flips = quat.dot(rows[:, 1:], rows[:, :-1]) < 0
    for curve in np.flatnonzero(flips.any(axis=1)):
        rows[curve, 1:][np.logical_xor.accumulate(flips[curve])] *= -1
    return rows


def _cubic_rows(times: Floats, values: Floats, slopes: Floats) -> Floats:
    seconds = np.diff(times.astype(np.float64))[:, None]
    rows = np.zeros((len(values), 3 * len(times) + 1, values.shape[2]))
    rows[:, :-1:3] = values
    rows[:, 1:-3:3], rows[:, 2:-3:3] = slopes[:, :-1, 1] * seconds, slopes[:, 1:, 0] * seconds
    return rows


def _on_common_times(batches: list[_Batch]) -> list[_Batch]:
    """Key reduction gives each curve its own subset of the frames. Put the missing keys back,
    which changes no line or arc, if that takes little memory: then one search serves them all."""
    chosen = {
        k: batch
        for k, batch in enumerate(batches)
        if batch.mode in (Mode.STEP, Mode.LINEAR) and (batch.times[1:] > batch.times[:-1]).all()
    }
    if len({batch.times.dtype for batch in chosen.values()}) == 1:
        every = np.sort(np.concatenate([batch.times for batch in chosen.values()]))
        common = every[arrays.first_of_each(every)]
        counts = np.array([(len(batch.members), len(batch.times)) for batch in chosen.values()])
        if counts[:, 0].sum() * len(common) <= _MAX_GROWTH * counts.prod(axis=1).sum():
            for k, batch in chosen.items():
                if len(batch.times) < len(common):
                    batches[k] = batch._replace(times=common, rows=_rows_at(batch, common))
    return batches


def _rows_at(batch: _Batch, times: Floats) -> Floats:
    key = np.searchsorted(batch.times[1:], times, "right")
    if batch.mode == Mode.STEP:
        return batch.rows[:, key]
    starts = batch.times.astype(np.float64)
    fraction = np.clip((times - starts[key]) / np.diff(starts, append=np.inf)[key], 0, 1)
    between = interpolation.slerp_aligned if batch.rotation else vector.lerp
    ends = (tuple(np.moveaxis(batch.rows[:, k], -1, 0)) for k in (key, key + 1))
    rows = np.stack(between(next(ends), next(ends), fraction), axis=-1)
    return np.concatenate([rows, rows[:, -1:]], axis=1)


def _knots(times: Floats) -> Knots:
    exact = times.astype(np.float64)
    seconds = np.diff(exact, append=exact[-1])
    rates = np.divide(1.0, seconds, out=np.zeros(len(exact)), where=seconds > 1e-300)
    return Knots(start_times(times), exact, rates)
