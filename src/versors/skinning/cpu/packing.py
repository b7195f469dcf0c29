"""Rearranging a mesh, once, into the blocks that the skinning kernel reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors.arrays import FLOAT32, Floats, Integers, aligned_copy, aligned_empty
from versors.engine.cpu.kernel import register_bytes
from versors.skinning.cpu import ranking
from versors.skinning.cpu.kernel import PackedMesh, block_size
from versors.skinning.cpu.ranking import SHARED_PER_SLOT
from versors.skinning.geometry import NO_JOINT, Geometry
from versors.skinning.palette import Binding

_CHUNK = 4096  # vertices; keeps the temporary arrays small and in cache
_WINDOW = 64
"""Blocks that are put in order of their joint lists: few enough to stay in cache."""


def vertices_per_block(dtype: np.dtype[Any]) -> int:
    return block_size(register_bytes() // dtype.itemsize)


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
    arrays = _visits(starts, packed_joints), starts, packed_joints, packed_weights, targets, deltas
    return PackedMesh(pack_columns(attributes), *map(aligned_copy, arrays))


def _visits(starts: Integers, joints: Integers) -> Integers:
    """See `PackedMesh`. Scattered blocks count as having one list, the empty one."""
    sizes = starts[1:] - starts[:-1]
    counts = np.where(sizes[:, 0] == sizes[:, 1], sizes[:, 0], 0)
    visits = np.empty((len(counts), 2), np.uint32)
    if not counts.any():
        visits[:, 0], visits[:, 1] = np.arange(len(counts)), len(counts)
        return visits
    slots = np.arange(counts.max())[:, None]
    lists = (joints.take(starts[:-1, 0] + slots, mode="clip") + 1) * (slots < counts)
    order = np.lexsort((*lists, counts.astype(np.uint16), np.arange(len(counts)) // _WINDOW))
    lists, last = lists[:, order], np.ones(len(order), bool)
    last[:-1] = (lists[:, 1:] != lists[:, :-1]).any(axis=0)
    visits[:, 0], visits[:, 1] = order, last.nonzero()[0][last.cumsum() - last] + 1
    return visits


def pack_columns(attributes: Sequence[Floats]) -> Floats:
    """Arrays (vertices, components) as one of the shape (components, blocks, block size)."""
    columns = [column for attribute in attributes for column in attribute.T]
    size = vertices_per_block(columns[0].dtype)
    blocks = -(-len(columns[0]) // size)
    packed: Floats = aligned_empty((len(columns), blocks, size), columns[0].dtype)
    packed[:, -1:] = 0
    for row, column in zip(packed, columns, strict=True):
        row.reshape(-1)[: len(column)] = column
    return packed


def pad_binding(binding: Binding[NDArray[Any]]) -> Binding[NDArray[Any]]:
    """Its joints repeated to fill whole blocks."""
    count, size = len(binding.nodes), vertices_per_block(binding.inverse_bind.dtype)
    joints = np.resize(np.arange(count), -(-count // size) * size)
    return Binding(binding.nodes[joints], binding.inverse_bind[joints])


def by_weight(joints: Integers, weights: Floats) -> tuple[Integers, Floats]:
    """Each vertex's distinct joints, heaviest first and lowest first on a tie; relative weights."""
    ranked = _ranked(joints, weights, vertices_per_block(FLOAT32))
    ranked = ranked.transpose(2, 0, 3, 1).reshape(2, -1, joints.shape[1])
    return ranked[0, : len(joints)].astype(np.int64), ranked[1, : len(joints)]


def _ranked(joints: NDArray[Any], weights: Floats, size: int) -> Floats:
    ranked = np.zeros((-(-len(joints) // size), joints.shape[1], 2, size))
    given = (np.ascontiguousarray(array, np.float64) for array in (joints, weights))
    ranking.rank(None, size=size).run(*given, ranked)
    return ranked


def _pack_influences(
    joints: Integers, weights: Floats, numbering: Floats, dtype: np.dtype[Any]
) -> tuple[Integers, Integers, Floats]:
    """Each block's size in joints and in rows of weights, and those. See `cpu.influences`."""
    size = vertices_per_block(dtype)
    ranked = _ranked(numbering.take(joints, mode="clip"), weights, size)
    ranked[:, :, 0][ranked[:, :, 0] == NO_JOINT] = numbering[NO_JOINT]
    blocks, slots = ranked.shape[:2]
    sizes, packed_joints = (
        np.empty((blocks, 2), np.int64),
        np.empty(blocks * slots * size, np.uint16),
    )
    packed_weights = np.empty((blocks * int(SHARED_PER_SLOT * slots + 1), size), dtype)
    ranking.store(dtype, size=size).run(ranked, sizes, packed_joints, packed_weights)
    joint_count, row_count = sizes.sum(axis=0)
    return sizes, packed_joints[:joint_count].copy(), packed_weights[:row_count].copy()


def _pack_morphs(
    morphs: Sequence[Floats | None], blocks: int, dtype: np.dtype[Any]
) -> tuple[Integers, Integers, Floats]:
    """For each block, the targets that move it. Most targets move a small part of a mesh."""
    size = vertices_per_block(dtype)
    given = [(3 * k, deltas) for k, deltas in enumerate(morphs) if deltas is not None]
    moves = np.zeros((blocks, len(given[0][1]) if given else 0), bool)
    for _, deltas in given:
        for target, delta in enumerate(deltas):
            moves[:, target] |= _in_blocks(delta, size).any(axis=(1, 2))
    block, targets = np.nonzero(moves)
    packed = np.zeros((3 * len(morphs), len(targets), size), dtype)
    for first, deltas in given:
        vertices = np.minimum(block[:, None] * size + np.arange(size), deltas.shape[1] - 1)
        for axis in range(3):
            packed[first + axis] = deltas[targets[:, None], vertices, axis]
    return moves.sum(axis=1), targets.astype(np.uint32), packed


def _in_blocks(rows: NDArray[Any], size: int) -> NDArray[Any]:
    """(vertices, n) as (blocks, n, size), with the last vertex repeated to fill its block."""
    padded = np.concatenate([rows, np.repeat(rows[-1:], -len(rows) % size, axis=0)])
    return padded.reshape(-1, size, rows.shape[1]).transpose(0, 2, 1)
