"""From keys to the rows of `tracks.segments`. The work is in float64, whatever is stored."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks, quat
from versors.arrays import Floats
from versors.engine.kinds import NUMBER, OPTIONAL_DIRECTION, ROTATION, VECTOR
from versors.engine.rowwise import Rowwise
from versors.errors import InvalidInputError
from versors.formulas import interpolation, quaternion
from versors.tracks import segments
from versors.tracks.tangents import Tangents
from versors.tracks.timeline import Segments, Timeline

_ENDS: dict[str, Any] = {"change": VECTOR, "leaving": VECTOR, "arriving": VECTOR}
_turn_between = Rowwise(interpolation.turn_between, (3,), q0=ROTATION, q1=ROTATION)
_whole_turns = Rowwise(
    interpolation.whole_turns,
    (3,),
    unless="a segment that ends on the rotation it starts from needs an axis for its turns",
    turn=VECTOR,
    turns=NUMBER,
    axis=OPTIONAL_DIRECTION,
)
_hermite = Rowwise(segments.hermite_coefficients, (9,), **_ENDS)
_hermite_ends = Rowwise(segments.cubic_end_accelerations, (6,), **_ENDS)
_spline = Rowwise(segments.spline_coefficients, (9,), **_ENDS, whole=VECTOR)
_spline_ends = Rowwise(segments.spline_end_accelerations, (6,), **_ENDS, whole=VECTOR)
_screw = Rowwise(segments.screw_coefficients, (6,), turn=VECTOR, shift=VECTOR)

# How near a loop's last key must be to its first: in radians, or relative to the path's size.
_LOOP_TOLERANCE = 1e-5


def fit_rotations(
    timeline: Timeline,
    rotations: Floats,
    method: str,
    turns: ArrayLike | None,
    axis: ArrayLike | None,
) -> Segments:
    keys = quat.make_continuous(quat.normalize(_at_knots(timeline, rotations)))
    moving, seconds = timeline.moving[:, None, None], timeline.seconds[:, None, None]
    short = _turn_between("raise", keys[:-1], keys[1:]) * moving
    whole = np.zeros_like(short)
    if turns is not None:
        if method in ("step", "nlerp"):
            raise InvalidInputError(
                f'turns need the method "slerp", "squad" or "spline", got {method!r}'
            )
        checks.require_whole(turns, "turns")
        counts = _per_segment(timeline, turns, "turns", rotations.shape, ()) * moving[..., 0]
        about = _per_segment(
            timeline, (0, 0, 0) if axis is None else axis, "axis", rotations.shape, (3,)
        )
        whole = _whole_turns("raise", short, counts, quat.rotate(quat.conjugate(keys[:-1]), about))
        keys[1:] *= 1 - 2 * (np.cumsum(counts, axis=0) % 2)[..., None]  # a whole turn negates
    turn = short + whole

    parts: list[Floats] = [turn]
    curve = segments.arc
    if method == "nlerp":
        curve, parts = (
            segments.arc_and_chord,
            [whole, quat.from_rotvec(short) - quaternion.IDENTITY],
        )
    elif method in ("squad", "spline") and turn.any():
        closed = (quat.angle_between(keys[0], keys[-1]) < _LOOP_TOLERANCE) & (
            timeline.outside == "loop"
        )
        tangents = Tangents(timeline, turn, closed)
        curve = segments.arc_and_cubic
        if method == "squad":
            # Slerp, and a cubic correction to the end rates that vanishes at both keys.
            leaving, arriving = _slopes(tangents.limited(), seconds, moving)
            parts = [turn, _hermite("raise", np.zeros(3), leaving - turn, arriving - turn)]
        else:
            rates = tangents.continuous(_spline_ends, short, whole)
            parts = [whole, _spline("raise", short, *_slopes(rates, seconds, moving), whole)]
    return _assemble(timeline, curve, keys, parts, rotations)


def fit_positions(
    timeline: Timeline, positions: Floats, path: str, method: str, rotations: Floats
) -> Segments:
    keys = _at_knots(timeline, positions)
    moving, seconds = timeline.moving[:, None, None], timeline.seconds[:, None, None]
    shift = np.diff(keys, axis=0) * moving
    curve, part = segments.line, shift
    if path == "screw":
        orientations = _at_knots(timeline, rotations)
        turn = (
            quat.rotate(
                orientations[:-1], _turn_between("raise", orientations[:-1], orientations[1:])
            )
            * moving
        )
        curve, part = segments.screw, _screw("raise", turn, shift)
    elif path == "spline" and shift.any():
        near = np.abs(keys[-1] - keys[0]).max(axis=-1) <= _LOOP_TOLERANCE * np.ptp(
            keys, axis=0
        ).max(axis=-1)
        tangents = Tangents(timeline, shift, near & (timeline.outside == "loop"))
        rates = (
            tangents.limited() if method == "squad" else tangents.continuous(_hermite_ends, shift)
        )
        curve, part = (
            segments.polynomial,
            _hermite("raise", shift, *_slopes(rates, seconds, moving)),
        )
    return _assemble(timeline, curve, keys, [part], positions)


def _at_knots(timeline: Timeline, values: Floats) -> Floats:
    """(knots, objects, size) in float64."""
    flat = values.reshape(len(values), math.prod(values.shape[1:-1]), values.shape[-1])
    return flat.take(timeline.keys, axis=0).astype(np.float64, copy=False)


def _per_segment(
    timeline: Timeline, value: ArrayLike, name: str, keys: tuple[int, ...], item: tuple[int, ...]
) -> Floats:
    """One value for all, one for each pair of keys, or one for each pair and object."""
    given = checks.finite_floats(value, name, (..., *item), np.float64)
    leading, full = given.shape[: given.ndim - len(item)], (keys[0] - 1, *keys[1:-1])
    if leading not in ((), full[:1], full):
        raise InvalidInputError(
            f"{name} must have shape {full[:1] + item} or {full + item}, got {given.shape}"
        )
    spread = np.broadcast_to(
        given.reshape(leading + (1,) * (len(full) - len(leading)) + item), full + item
    )
    return spread.reshape(full[0], math.prod(full[1:]), *item)[timeline.keys[1:] - 1]


def _slopes(rates: Floats, seconds: Floats, moving: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    return rates[:-1] * (seconds * moving), rates[1:] * (seconds * moving)


def _assemble(
    timeline: Timeline, curve: segments.Curve, keys: Floats, parts: list[Floats], given: Floats
) -> Segments:
    """Rows for the segments, between one for all times before the keys and one for all after."""
    size = keys.shape[-1]
    columns = np.cumsum([size, *(part.shape[-1] for part in parts)])
    rows: Any = arrays.aligned_empty(
        (len(keys) + 1, keys.shape[1], -(-int(columns[-1]) // 4) * 4), given.dtype
    )
    rows[[0, -1]] = rows[..., columns[-1] :] = 0
    rows[0, :, :size], rows[1:, :, :size] = keys[0], keys
    for part, start, end in zip(parts, columns, columns[1:], strict=False):
        rows[1:-1, :, start:end] = part
    if timeline.outside == "extrapolate" and len(keys) > 1:
        ends = tuple(np.moveaxis(rows[[1, -2]], -1, 0).astype(np.float64))
        s = np.array([[0.0], [1.0]])
        rates = np.stack(segments.evaluate(ends, s, 1.0, curve=curve, order=1, frame="local"), -1)
        if curve is segments.screw:  # on along the same screw
            rates = np.concatenate([np.stack(ends[3:6], -1), rates / 2], axis=-1)
        rows[[0, -1], :, size : size + rates.shape[-1]] = rates
    return Segments(curve, rows, given.shape[1:-1], size)
