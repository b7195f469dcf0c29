"""Rearranging a mesh, once, into the blocks that the skinning kernel reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers, aligned_copy
from versors.errors import InvalidInputError
from versors.kernels.palette import Binding
from versors.kernels.skinning import BLOCK, PackedMesh

MOST_JOINTS = 65_535
JOINT_INDEX_LIMIT = 2**20
LEAST_WEIGHT = -1e-4  # exporters leave rounding errors below zero
NO_JOINT = -1
"""What holds a vertex that has no weight: a joint that never moves."""
_SHARED_PER_SLOT = 2.5  # shared joints that cost as much as one slot of scattered ones
_CHUNK = 64 * BLOCK * 8  # keeps the sorting's temporary arrays small and in cache


def pack_mesh(
    attributes: Sequence[Floats],
    morphs: Sequence[Floats | None],
    joints: Integers,
    weights: Floats,
) -> tuple[PackedMesh[NDArray[Any]], Integers]:
    """The packed mesh, and the joints that it uses in the order that it numbers them."""
    dtype = attributes[0].dtype
    chunks = [slice(start, start + _CHUNK) for start in range(0, max(len(joints), 1), _CHUNK)]
    seen = np.zeros(int(joints.max(where=weights > 0, initial=0)) + 2, bool)  # NO_JOINT is last
    for part in chunks:
        held = weights[part] > 0
        seen[joints[part][held]] = True
        seen[NO_JOINT] |= not held.any(axis=1).all()
    used, numbering = np.flatnonzero(seen), (np.cumsum(seen) - 1).astype(np.uint16)
    used[used == len(seen) - 1] = NO_JOINT
    if len(used) > MOST_JOINTS:
        raise InvalidInputError(f"a skin may use at most {MOST_JOINTS} joints, got {len(used)}")
    parts = [_pack_influences(joints[part], weights[part], numbering, dtype) for part in chunks]
    sizes, packed_joints, packed_weights = map(np.concatenate, zip(*parts, strict=True))

    rest = np.zeros((sum(a.shape[1] for a in attributes), len(sizes), BLOCK), dtype)
    columns = [column for attribute in attributes for column in attribute.T]
    for row, column in zip(rest, columns, strict=True):
        row.reshape(-1)[: len(column)] = column
    morph_counts, targets, deltas = _pack_morphs(morphs, len(sizes), dtype)
    starts = np.zeros((len(sizes) + 1, 3), np.uint32)
    starts[1:] = np.cumsum(np.column_stack([sizes, morph_counts]), axis=0)
    arrays = rest, starts, packed_joints, packed_weights, targets, deltas
    return PackedMesh(*map(aligned_copy, arrays)), used


def pack_binding(
    used: Integers, nodes: Integers | None, inverse_bind: Floats | None, dtype: np.dtype[Any]
) -> Binding[NDArray[Any]]:
    """Without `nodes` and `inverse_bind`, each joint takes its matrix as it is given."""
    joints = np.resize(used, -(-len(used) // BLOCK) * BLOCK)
    moves = joints != NO_JOINT
    joints = np.where(moves, joints, joints.max(initial=0))
    rows = np.zeros((len(joints), 4, 4), dtype)
    rows[:] = np.eye(4) if inverse_bind is None else inverse_bind[joints]
    rows[:, 3, 0] = moves
    return Binding((joints if nodes is None else nodes[joints]).astype(np.int64), rows)


def by_weight(joints: Integers, weights: Floats) -> tuple[Integers, Floats]:
    """Each vertex's distinct joints, heaviest first and lowest first on a tie; relative weights."""
    rows = np.arange(len(joints))[:, None] * joints.shape[1]
    order = rows + np.lexsort((weights, joints))
    joints, weights = joints.take(order).astype(np.int64), weights.take(order).astype(float).clip(0)
    for slot in np.flatnonzero((joints[:, 1:] == joints[:, :-1]).any(axis=0))[::-1]:
        repeated = joints[:, slot + 1] == joints[:, slot]
        weights[repeated, slot] += weights[repeated, slot + 1]
        weights[repeated, slot + 1] = 0
    order = rows + np.argsort(-weights, axis=1, kind="stable")
    joints, weights = joints.take(order), weights.take(order)
    unweighted = weights[:, 0] == 0
    joints[unweighted, 0], weights[unweighted, 0] = NO_JOINT, 1
    return np.where(weights > 0, joints, joints[:, :1]), weights / weights[:, :1]


def _pack_influences(
    joints: Integers, weights: Floats, numbering: Integers, dtype: np.dtype[Any]
) -> tuple[Integers, Integers, Floats]:
    """Each block's size in joints and in rows of weights, and those. See `kernels.influences`."""
    joints, weights = map(_in_blocks, by_weight(joints, weights))
    numbers = numbering.take(joints)
    needed: NDArray[np.bool_] = weights.max(axis=2) > 0
    slots = needed.sum(axis=1)
    rising = np.sort(numbers.reshape(len(numbers), needed.shape[1] * BLOCK), axis=1)
    distinct = np.diff(rising.astype(np.int32), axis=1, prepend=-1) > 0
    counts = distinct.sum(axis=1)
    shared = counts <= _SHARED_PER_SLOT * slots + 1
    sizes = np.where(shared[:, None], counts[:, None], np.column_stack([slots * BLOCK, slots - 1]))
    joint_shared, row_shared = (np.repeat(shared, column) for column in sizes.T)
    packed_joints = np.empty(len(joint_shared), np.uint16)
    packed_weights = np.empty((len(row_shared), BLOCK), dtype)

    needed[shared] = False
    packed_joints[~joint_shared] = numbers[needed].ravel()
    packed_weights[~row_shared] = weights[:, 1:][needed[:, 1:]]
    distinct[~shared] = False
    block, joint = np.nonzero(distinct)[0], rising[distinct]
    packed_joints[joint_shared] = joint
    packed_weights[row_shared] = sum(
        weights[block, slot] * (numbers[block, slot] == joint[:, None])
        for slot in range(slots.max(initial=0))
    )
    return sizes, packed_joints, packed_weights


def _pack_morphs(
    morphs: Sequence[Floats | None], blocks: int, dtype: np.dtype[Any]
) -> tuple[Integers, Integers, Floats]:
    """For each block, the targets that move it. Most targets move a small part of a mesh."""
    given = [(3 * k, deltas) for k, deltas in enumerate(morphs) if deltas is not None]
    moves = np.zeros((blocks, len(given[0][1]) if given else 0), bool)
    for _, deltas in given:
        for target, delta in enumerate(deltas):
            moves[:, target] |= _in_blocks(delta).any(axis=(1, 2))
    block, targets = np.nonzero(moves)
    packed = np.zeros((3 * len(morphs), len(targets), BLOCK), dtype)
    for first, deltas in given:
        vertices = np.minimum(block[:, None] * BLOCK + np.arange(BLOCK), deltas.shape[1] - 1)
        for axis in range(3):
            packed[first + axis] = deltas[targets[:, None], vertices, axis]
    return moves.sum(axis=1), targets.astype(np.uint32), packed


def _in_blocks(rows: NDArray[Any]) -> NDArray[Any]:
    """(vertices, n) as (blocks, n, BLOCK), with the last vertex repeated to fill its block."""
    padded = np.concatenate([rows, np.repeat(rows[-1:], -len(rows) % BLOCK, axis=0)])
    return padded.reshape(-1, BLOCK, rows.shape[1]).transpose(0, 2, 1)
