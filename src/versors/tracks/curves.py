"""Keyed curves of up to four components, prepared for sampling many at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from versors import arrays
from versors.arrays import Floats, Integers, place
from versors.errors import InvalidInputError
from versors.formulas import interpolation, vector
from versors.kernels import threads
from versors.kernels.flow import DONE
from versors.kernels.sampling import (
    SCRATCH_BYTES_PER_TIMELINE,
    Mode,
    PackedCurves,
    sample_curves,
)
from versors.tracks.search import Knots, pack_timelines, takeover_times

_MOST_GROWTH = 8
_MODES = {"step": Mode.STEP, "linear": Mode.LINEAR, "cubic": Mode.CUBIC}


class Keys(NamedTuple):
    """One curve, already checked. Tangents are per second, and only for "cubic"."""

    times: Floats
    values: Floats
    interpolation: str = "step"
    tangents: Floats | None = None  # (keys, 2, components): arriving, then leaving
    rotation: bool = False


class Curves:
    """Curves that are sampled together. Each holds its end values outside its keys."""

    def __init__(self, curves: Sequence[Keys], dtype: np.dtype[Any]) -> None:
        timelines: dict[tuple[str, bytes], tuple[int, Floats]] = {}
        table, values, row = [], [np.zeros((0, 4), dtype)], 0
        for keys in _on_common_times(curves):
            mode, rows = _value_rows(keys)
            timeline = 0
            if mode != Mode.CONSTANT:
                identity = keys.times.dtype.char, keys.times.tobytes()
                timeline, _ = timelines.setdefault(identity, (len(timelines), keys.times))
            table.append((mode, timeline, row))
            values.append(np.zeros((len(rows), 4), dtype))
            values[-1][:, : rows.shape[1]] = rows
            row += len(rows)
        self.dtype = dtype
        self.scratch_bytes = SCRATCH_BYTES_PER_TIMELINE * (len(timelines) + 1)
        self.count = len(table)
        self.packed = (
            *PackedCurves(np.array(table, np.uint32).reshape(-1, 3), np.concatenate(values)),
            *pack_timelines([_knots(times) for _, times in timelines.values()]),
        )

    def sample(self, chosen: Integers, times: Floats, *, rotation: bool = False) -> Floats:
        """The `chosen` curves at float64 `times`: (*times.shape, chosen, 4)."""
        out = np.empty((times.size, len(chosen), 4), self.dtype)
        status = threads.run(
            sample_curves(self.dtype, rotation=rotation),
            times.size,
            len(chosen),
            self.scratch_bytes,
            (*self.packed, times.ravel(), chosen.astype(np.int64), out),
        )
        if status != DONE:
            raise not_a_time(times, status)
        return out.reshape(*times.shape, len(chosen), 4)


def not_a_time(times: Floats, flat_index: int) -> InvalidInputError:
    where = place("time", np.unravel_index(flat_index, times.shape))
    return InvalidInputError(f"{where} must be a number of seconds, got nan")


def _on_common_times(curves: Sequence[Keys]) -> list[Keys]:
    """Key reduction gives each curve its own subset of the frames. Put the missing keys back,
    which changes no line or arc, if that takes little memory: then one search serves them all."""
    curves = [
        keys._replace(values=keys.values[:1], interpolation="step") if _is_constant(keys) else keys
        for keys in curves
    ]
    chosen = {
        k: keys
        for k, keys in enumerate(curves)
        if len(keys.values) > 1
        and keys.interpolation != "cubic"
        and (keys.times[1:] > keys.times[:-1]).all()
    }
    if len({keys.times.dtype for keys in chosen.values()}) == 1:
        every = np.sort(np.concatenate([keys.times for keys in chosen.values()]))
        common = every[arrays.first_of_each(every)]
        if len(common) * len(chosen) <= _MOST_GROWTH * len(every):
            for k, keys in chosen.items():
                if len(keys.times) < len(common):
                    curves[k] = keys._replace(times=common, values=_values_at(keys, common))
    return curves


def _is_constant(keys: Keys) -> bool:
    has_slope = keys.tangents is not None and len(keys.values) > 1 and keys.tangents.any()
    return not has_slope and bool((keys.values == keys.values[0]).all())


def _values_at(keys: Keys, times: Floats) -> Floats:
    _, rows = _value_rows(keys)
    key = np.searchsorted(keys.times[1:], times, "right")
    if keys.interpolation == "step":
        return rows[key]
    starts = keys.times.astype(np.float64)
    fraction = np.clip((times - starts[key]) / np.diff(starts, append=np.inf)[key], 0, 1)
    between = interpolation.slerp_aligned if keys.rotation else vector.lerp
    return np.stack(between(tuple(rows[key].T), tuple(rows[key + 1].T), fraction), axis=1)


def _value_rows(keys: Keys) -> tuple[Mode, Floats]:
    values = keys.values.astype(np.float64)
    mode = _MODES[keys.interpolation] if len(values) > 1 else Mode.CONSTANT
    if mode == Mode.CUBIC:
        assert keys.tangents is not None
        seconds = np.diff(keys.times.astype(np.float64))[:, None]
        rows = np.zeros((3 * len(values) + 1, values.shape[1]))
        rows[:-1:3] = values
        rows[1:-3:3], rows[2:-3:3] = keys.tangents[:-1, 1] * seconds, keys.tangents[1:, 0] * seconds
        return mode, rows
    if keys.rotation:
        values /= np.linalg.norm(values, axis=1, keepdims=True)
    if mode != Mode.LINEAR:
        return mode, values
    if keys.rotation:
        flips = np.einsum("ki,ki->k", values[1:], values[:-1]) < 0
        values[1:] *= np.where(np.cumsum(flips) % 2, -1.0, 1.0)[:, None]
    return mode, np.concatenate([values, values[-1:]])


def _knots(times: Floats) -> Knots:
    exact = times.astype(np.float64)
    seconds = np.diff(exact, append=exact[-1])
    rates = np.divide(1.0, seconds, out=np.zeros(len(exact)), where=seconds > 1e-300)
    return Knots(takeover_times(times), exact, rates)
