"""Time samples of a mesh's `points` and `geomBindTransform`, as morph targets and their weights.

Each distinct sample of the points is a target. USD blends the entries of a geomBindTransform, so
its change is a sum of a few fixed matrices, each times a weight, and each of those moves the points
as a target does. One that turns or scales the mesh also acts on every other target, which takes a
target for each pair.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from versors import checks
from versors.arrays import Floats, Integers
from versors.errors import InvalidInputError
from versors.formats.usd import library, primvars, sampling
from versors.formats.usd.source import Curve, Sampled
from versors.rig.key_times import distinct
from versors.skinning.skin import MorphTargets

_NEGLIGIBLE = 1e-7
_WEIGHT_TOLERANCE = 1e-5  # the errors of several targets add up


class Vertices(NamedTuple):
    """A mesh as it was read, in its prim's space. The indices are those of `Surface`."""

    positions: Floats
    normals: Floats | None
    points: Integers
    corners: Integers
    sizes: Integers


def with_samples(
    schema: Any,
    bind: Any,
    mesh: Vertices,
    shapes: MorphTargets | None,
    reserve: Callable[[int], None],
) -> tuple[Sampled | None, MorphTargets | None]:
    """`shapes` after the targets for the samples, which leaves a fix's correctives the last."""
    rate = schema.GetPrim().GetStage().GetTimeCodesPerSecond()
    frames, offsets, turns = _point_samples(schema, mesh, rate, reserve)
    changes, moves, bends = _bind_samples(bind, rate)
    if not (frames or changes):
        return None, shapes
    names = [f"points_{k + 1}" for k in range(len(offsets))]
    zeros = np.zeros_like(mesh.positions)
    own = list(shapes.positions) if shapes else []
    own_turns = (
        list(shapes.normals) if shapes and shapes.normals is not None else [zeros] * len(own)
    )
    turning = bool(moves[:, :, :3].any())
    paired = list(zip([*offsets, *own], [*turns, *own_turns], strict=True)) if turning else []
    reserve(48 * len(zeros) * len(moves) * (1 + len(paired)))
    normals = zeros if mesh.normals is None else mesh.normals
    for move, bend in zip(moves, bends, strict=True):
        offsets.append(mesh.positions @ move[:, :3].T + move[:, 3])
        offsets += [offset @ move[:, :3].T for offset, _ in paired]
        turns += [turn @ bend.T for turn in (normals, *(turn for _, turn in paired))]
    names += [f"geomBindTransform_{k + 1}" for k in range(len(offsets) - len(names))]
    all_turns = np.array([*turns, *own_turns], np.float32)
    return Sampled(frames, changes, turning, len(names)), MorphTargets(
        np.array([*offsets, *own], np.float32),
        all_turns if all_turns.any() else None,
        None,
        [*names, *(shapes.names if shapes else ())],
    )


def all_weights(sampled: Sampled, times: Floats | None, shapes: Floats) -> Curve:
    """From the weights of a mesh's own targets, (keys, shapes), which hold if `times` is None."""
    curves = [curve for curve in (sampled.points, sampled.bind) if curve]
    keys = distinct([*(curve.times for curve in curves), () if times is None else times])
    own = Curve(keys[:1] if times is None else times, shapes)

    def sample(seconds: Floats) -> Floats:
        frames, changes, blends = (_at(c, seconds) for c in (sampled.points, sampled.bind, own))
        if sampled.turning:
            paired = np.hstack([np.ones((len(seconds), 1)), frames, blends])
            changes = (changes[:, :, None] * paired[:, None]).reshape(len(seconds), -1)
        return np.hstack([frames, changes, blends])[:, None]

    sampling.require_room(len(keys), sampled.targets + shapes.shape[1])
    if sampled.turning:  # a product of two weights is no straight line
        keys = sampling.refined(keys, sample, "weights", _WEIGHT_TOLERANCE)
    return Curve(keys, sample(keys)[:, 0].astype(np.float32))


def _at(curve: Curve | None, seconds: Floats) -> Floats:
    columns = [np.interp(seconds, curve.times, own) for own in curve.values.T] if curve else []
    return np.reshape(columns, (len(columns), len(seconds))).T


def _point_samples(
    schema: Any, mesh: Vertices, rate: float, reserve: Callable[[int], None]
) -> tuple[Curve | None, list[Floats], list[Floats]]:
    """The weights, and each target's offsets of positions and normals. A blocked sample holds."""
    attribute, count = schema.GetPointsAttr(), int(mesh.points.max(initial=-1)) + 1
    if not attribute.ValueMightBeTimeVarying():
        return None, [], []
    codes, chosen = sampling.key_codes(attribute), []
    offsets: list[Floats] = []
    turns: list[Floats] = []
    previous = mesh.positions
    for code in codes.tolist():
        if (value := attribute.Get(code)) is not None:
            if len(value) != count:
                raise InvalidInputError(
                    f"points must stay {count} in number, got {len(value)} at time code {code:g}"
                )
            positions = checks.finite_floats(value, "points", (count, 3))[mesh.points]
            if (positions != previous).any():
                reserve(48 * len(positions))
                offsets.append((previous := positions) - mesh.positions)
                turns.append(np.zeros_like(positions))
                normals = primvars.normals(schema, count, mesh.sizes, code)
                if normals and mesh.normals is not None:
                    turns[-1] = normals.by_vertex(mesh.points, mesh.corners) - mesh.normals
        chosen.append(len(offsets))
    sampling.require_room(len(codes), len(offsets))
    weights = np.equal.outer(chosen, np.arange(len(offsets)) + 1).astype(np.float32)
    return Curve(codes / rate, weights) if offsets else None, offsets, turns


def _bind_samples(bind: Any, rate: float) -> tuple[Curve | None, Floats, Floats]:
    """The weights, and what each adds to points, (3, 4), and to normals, (3, 3)."""
    nothing = None, np.zeros((0, 3, 4)), np.zeros((0, 3, 3))
    if not (bind and bind.ValueMightBeTimeVarying()):
        return nothing
    codes = sampling.key_codes(bind)
    given = (library.matrices(bind, at=code) for code in (None, *codes.tolist()))
    first, *samples = (np.eye(4) if matrix is None else matrix for matrix in given)
    moves = np.linalg.solve(first, np.array(samples))[:, :3]
    bends = np.linalg.pinv(moves[:, :, :3]).mT - np.eye(3)
    entries = np.hstack([(moves - np.eye(4)[:3]).reshape(-1, 12), bends.reshape(-1, 9)])
    entries[np.abs(entries) < 1e-12] = 0
    if not entries.any():
        return nothing
    sizes = np.abs(entries).max(axis=0)
    weights, strengths, basis = np.linalg.svd(
        entries / np.where(sizes > 0, sizes, 1), full_matrices=False
    )
    kept = strengths > _NEGLIGIBLE * strengths[0]
    peaks = weights[np.abs(weights).argmax(axis=0), np.arange(len(strengths))][kept]
    basis = basis[kept] * sizes * (strengths[kept] * peaks)[:, None]
    curve = Curve(codes / rate, weights[:, kept] / peaks)
    return curve, basis[:, :12].reshape(-1, 3, 4), basis[:, 12:].reshape(-1, 3, 3)
