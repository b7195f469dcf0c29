"""Rearranging a mesh, once, into the blocks that the skinning kernel reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers, aligned_copy, aligned_empty
from versors.skinning.cpu import ranking
from versors.skinning.cpu.kernel import BLOCK, PackedMesh
from versors.skinning.cpu.ranking import SHARED_PER_SLOT
from versors.skinning.geometry import NO_JOINT, Geometry
from versors.skinning.palette import Binding

_CHUNK = 256 * BLOCK  # keeps the temporary arrays small and in cache


def pack_mesh(geometry: Geometry) -> PackedMesh[NDArray[Any]]:
    dtype, used = geometry.dtype, geometry.used
    joints, weights = geometry.parts.joints, geometry.parts.weights
    attributes = [getattr(geometry.parts, name) for name in geometry.attributes]
    morphs = [getattr(geometry.parts, f"morph_{name}") for name in geometry.attributes]
    numbering = np.zeros(int(used.max(initial=0)) + 2)
    numbering[used] = np.arange(len(used))
    chunks = [slice(start, start + _CHUNK) for start in range(0, max(len(joints), 1), _CHUNK)]
    parts = [_pack_influences(joints[part], weights[part], numbering, dtype) for part in chunks]
    sizes, packed_joints, packed_weights = map(np.concatenate, zip(*parts, strict=True))

    morph_counts, targets, deltas = _pack_morphs(morphs, len(sizes), dtype)
    starts = np.zeros((len(sizes) + 1, 3), np.uint32)
    starts[1:] = np.cumsum(np.column_stack([sizes, morph_counts]), axis=0)
    arrays = starts, packed_joints, packed_weights, targets, deltas
    return PackedMesh(pack_columns(attributes), *map(aligned_copy, arrays))


def pack_columns(attributes: Sequence[Floats]) -> Floats:
    """Arrays (vertices, components) as one of the shape (components, blocks, BLOCK)."""
    columns = [column for attribute in attributes for column in attribute.T]
    blocks = -(-len(columns[0]) // BLOCK)
    packed: Floats = aligned_empty((len(columns), blocks, BLOCK), columns[0].dtype)
    packed[:, -1:] = 0
    for row, column in zip(packed, columns, strict=True):
        row.reshape(-1)[: len(column)] = column
    return packed


def pad_binding(binding: Binding[NDArray[Any]]) -> Binding[NDArray[Any]]:
    """Its joints repeated to fill whole blocks."""
    count = len(binding.nodes)
    joints = np.resize(np.arange(count), -(-count // BLOCK) * BLOCK)
    return Binding(binding.nodes[joints], binding.inverse_bind[joints])


def by_weight(joints: Integers, weights: Floats) -> tuple[Integers, Floats]:
    """Each vertex's distinct joints, heaviest first and lowest first on a tie; relative weights."""
    ranked = _ranked(joints, weights).transpose(2, 0, 3, 1).reshape(2, -1, joints.shape[1])
    return ranked[0, : len(joints)].astype(np.int64), ranked[1, : len(joints)]


def _ranked(joints: NDArray[Any], weights: Floats) -> Floats:
    ranked = np.zeros((-(-len(joints) // BLOCK), joints.shape[1], 2, BLOCK))
    given = (np.ascontiguousarray(array, np.float64) for array in (joints, weights))
    ranking.rank(None).run(*given, ranked)
    return ranked


def _pack_influences(
    joints: Integers, weights: Floats, numbering: Floats, dtype: np.dtype[Any]
) -> tuple[Integers, Integers, Floats]:
    """Each block's size in joints and in rows of weights, and those. See `cpu.influences`."""
    ranked = _ranked(numbering.take(joints, mode="clip"), weights)
    ranked[:, :, 0][ranked[:, :, 0] == NO_JOINT] = numbering[NO_JOINT]
    blocks, slots = ranked.shape[:2]
    sizes, packed_joints = (
        np.empty((blocks, 2), np.int64),
        np.empty(blocks * slots * BLOCK, np.uint16),
    )
    packed_weights = np.empty((blocks * int(SHARED_PER_SLOT * slots + 1), BLOCK), dtype)
    ranking.store(dtype).run(ranked, sizes, packed_joints, packed_weights)
    joint_count, row_count = sizes.sum(axis=0)
    return sizes, packed_joints[:joint_count].copy(), packed_weights[:row_count].copy()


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
