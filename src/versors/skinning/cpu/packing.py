"""Rearranging a mesh, once, into the blocks that the skinning kernel reads."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import arrays
from versors.arrays import FLOAT32, Floats, Integers, aligned_copy, aligned_empty
from versors.engine.cpu.kernel import register_bytes
from versors.skinning.cpu import links, ranking
from versors.skinning.cpu.influences import SHORTEST_ROW
from versors.skinning.cpu.kernel import APART, WINDOW, BlockRow, PackedMesh, block_size
from versors.skinning.cpu.ranking import SHARED_PER_SLOT
from versors.skinning.geometry import NO_JOINT, Geometry
from versors.skinning.palette import Binding

_REGROUPED = WINDOW // 2
"""The vertices that may change blocks. With more, even scattered ones would seem worth sorting."""
_STORING_APART = 0.75
"""Shared joints that cost as much as storing a block's vertices one by one."""
_SCATTERED_DISCOUNT = 0.8  # lists that replace scattered blocks are long, and their runs short


class _Blocks(NamedTuple):
    """Vertices in blocks, with their influences as `cpu.influences` reads them."""

    places: Integers  # (blocks, block size) the vertex in each lane
    firsts: Integers
    sizes: Integers  # (blocks, 2) how many of `joints`, and of the rows of `weights`
    joints: Integers
    weights: Floats

    @property
    def lengths(self) -> Integers:
        """Of each block's joint list; 0 if it is scattered."""
        return np.where(self.sizes[:, 0] == self.sizes[:, 1], self.sizes[:, 0], 0)

    @property
    def costs(self) -> Floats:
        """Of blending each block, in shared joints."""
        lengths, scattered = self.lengths, SHARED_PER_SLOT * (self.sizes[:, 1] + 1) + 1
        return np.where(lengths > 0, lengths, _SCATTERED_DISCOUNT * scattered)

    def only(self, kept: NDArray[np.bool_]) -> "_Blocks":
        joints, rows = (np.repeat(kept, counts) for counts in self.sizes.T)
        per_block = self.places[kept], self.firsts[kept], self.sizes[kept]
        return _Blocks(*per_block, self.joints[joints], self.weights[rows])


def vertices_per_block(dtype: np.dtype[Any]) -> int:
    return block_size(register_bytes() // dtype.itemsize)


def pack_mesh(geometry: Geometry) -> PackedMesh[NDArray[Any]]:
    attributes = [getattr(geometry.parts, name) for name in geometry.attributes]
    morphs = [getattr(geometry.parts, f"morph_{name}") for name in geometry.attributes]
    given, pairs = _pack_influences(geometry)
    joint_starts, weight_starts = (given.sizes.cumsum(axis=0) - given.sizes).T
    order, run_ends = _runs(given, joint_starts)
    places, rows = given.places.take(order, axis=0), given.sizes[order, 1]
    morph_counts, targets, deltas = _pack_morphs(morphs, places, geometry.dtype)

    table = np.zeros((len(order) + 1, len(BlockRow._fields)), np.uint32)
    columns = BlockRow(*table.T)
    columns.run_end[:-1], columns.length[:-1] = run_ends, given.lengths[order]
    columns.joints[:-1] = joint_starts[order]
    columns.weights[1:], columns.morphs[1:] = rows.cumsum(), morph_counts.cumsum()
    moves = np.repeat(weight_starts[order] - columns.weights[:-1], rows)
    weights = given.weights.take(moves + np.arange(len(moves)), axis=0)
    ordered = table, given.firsts[order], places, given.joints, weights, targets, deltas
    extent = max(attributes[0].max(initial=0), -attributes[0].min(initial=0))
    for_palette = links.in_walking_order(pairs), np.array([extent], geometry.dtype)
    copies = map(aligned_copy, (*ordered, *for_palette))
    return PackedMesh(pack_attributes(attributes, places), *copies)


def _runs(blocks: _Blocks, starts: Integers) -> tuple[Integers, Integers]:
    """An order for the blocks, and for each place in it, the end of the run with its joint list.
    Scattered blocks count as having one list, the empty one."""
    (count, size), lengths = blocks.places.shape, blocks.lengths
    if not lengths.any():
        return np.arange(count), np.full(count, count)
    slots = np.arange(lengths.max())[:, None]
    lists = (blocks.joints.take(starts + slots, mode="clip") + 1) * (slots < lengths)
    order = np.lexsort((*lists, lengths.astype(np.uint16), np.arange(count) // (WINDOW // size)))
    lists, last = lists[:, order], np.ones(count, bool)
    last[:-1] = (lists[:, 1:] != lists[:, :-1]).any(axis=0)
    return order, last.nonzero()[0][last.cumsum() - last] + 1


def pack_attributes(attributes: Sequence[Floats], places: Integers) -> Floats:
    """Arrays (vertices, components), each as (blocks, components, block size), end to end."""
    starts = list(accumulate((each.shape[1] for each in attributes), initial=0))
    packed: Floats = aligned_empty((starts[-1], *places.shape), attributes[0].dtype)
    arrange = ranking.arrange(packed.dtype, size=places.shape[1])
    for start, values in zip(starts, attributes, strict=False):
        arrange.run(np.ascontiguousarray(values), places, packed[start:])
    return packed


def pack_binding(binding: Binding[NDArray[Any]], extent: float) -> Binding[NDArray[Any]]:
    """Its joints repeated to fill whole blocks, and the matrices of each register by component.
    Their last three are the joint's anchor: about where it was bound, within `extent`."""
    rows = binding.inverse_bind.reshape(-1, 4, 4).astype(np.float64)
    linear, shift = rows[:, :3, :3], rows[:, None, :3, 3]
    with np.errstate(all="ignore"):
        places = -3 * (shift @ linear)[:, 0] / np.square(linear).sum(axis=(1, 2))[:, None]
    rows[:, 3, 1:] = np.fmin(np.fmax(places, -extent), extent)
    count, size = len(binding.nodes), vertices_per_block(binding.inverse_bind.dtype)
    joints = np.arange(-(-count // size) * size) % max(count, 1)
    width = register_bytes() // binding.inverse_bind.itemsize
    matrices = rows.astype(binding.inverse_bind.dtype).reshape(-1, 16)[joints.reshape(-1, width)]
    return Binding(binding.nodes[joints], aligned_copy(matrices.swapaxes(1, 2)))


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


def _pack_influences(geometry: Geometry) -> tuple[_Blocks, Integers]:
    """Also the pairs of joints that are blended in blocks with a list of three or more."""
    used, size = geometry.used, vertices_per_block(geometry.dtype)
    numbering = np.zeros(int(used.max(initial=0)) + 2)
    numbering[used] = np.arange(len(used))
    joint_type = np.uint16 if SHORTEST_ROW * len(used) <= 2**16 else np.uint32

    def in_blocks(vertices: Integers, rows: slice | Integers) -> tuple[_Blocks, Floats, Floats]:
        places = vertices.take(np.arange(-(-len(vertices) // size) * size), mode="clip")
        firsts = places[::size].copy()
        firsts[len(vertices) // size if isinstance(rows, slice) else 0 :] = APART
        joints = numbering.take(geometry.parts.joints[rows], mode="clip")
        ranked = _ranked(joints, geometry.parts.weights[rows], size)
        if NO_JOINT in used[-1:]:
            ranked[:, :, 0][ranked[:, :, 0] == NO_JOINT] = numbering[NO_JOINT]
        sets, pairs = np.empty((2, len(ranked), size)), np.empty_like(ranked[:, 1:, 0])
        ranking.summarize(None, size=size).run(ranked, sets, pairs)
        stored = _stored(ranked, geometry.dtype, joint_type)
        return _Blocks(places.reshape(-1, size), firsts, *stored), sets, pairs

    parts, linked = [], []
    for start in range(0, max(geometry.count, 1), _REGROUPED):
        vertices = np.arange(start, min(start + _REGROUPED, geometry.count), dtype=np.uint32)
        blocks, (counts, sets), pairs = in_blocks(vertices, slice(start, start + _REGROUPED))
        # Some exporters mix up the vertices of different joints, and all do here and there.
        costs = blocks.costs
        mixed, groups = costs > counts @ np.full(size, 1 / size) + _STORING_APART, [(blocks, pairs)]
        if np.count_nonzero(mixed) > 1 and _often_repeats(sets.compress(mixed, axis=0)):
            chosen = np.repeat(mixed, size)[: len(vertices)]
            order = np.argsort(sets.ravel()[: len(vertices)][chosen], kind="stable")
            vertices = vertices[chosen][order]
            regrouped, _, regrouped_pairs = in_blocks(vertices, vertices)
            if (regrouped.costs + _STORING_APART).sum() < costs[mixed].sum():
                groups = [(blocks.only(~mixed), pairs[~mixed]), (regrouped, regrouped_pairs)]
        for blocks, pairs in groups:
            parts.append(blocks)
            linked.append(pairs[blocks.lengths > 2].astype(np.uint32).ravel())
    joined = (
        parts[0] if len(parts) == 1 else _Blocks(*map(np.concatenate, zip(*parts, strict=True)))
    )
    return joined, links.distinct(np.concatenate(linked))


def _often_repeats(sets: Floats) -> bool:
    return bool(np.count_nonzero(arrays.first_of_each(np.sort(sets, axis=None))) <= sets.size / 4)


def _stored(
    ranked: Floats, dtype: np.dtype[Any], joint_type: type
) -> tuple[Integers, Integers, Floats]:
    blocks, slots, _, size = ranked.shape
    sizes, joints = np.empty((blocks, 2), np.int64), np.empty(blocks * slots * size, joint_type)
    weights = np.empty((blocks * int(SHARED_PER_SLOT * slots + 1), size), dtype)
    ranking.store((dtype, joint_type), size=size).run(ranked, sizes, joints, weights)
    joint_count, row_count = (column.sum() for column in sizes.T)
    return sizes, joints[:joint_count].copy(), weights[:row_count].copy()


def _pack_morphs(
    morphs: Sequence[Floats | None], places: Integers, dtype: np.dtype[Any]
) -> tuple[Integers, Integers, Floats]:
    """For each block, the targets that move it. Most targets move a small part of a mesh."""
    given = [(3 * k, deltas) for k, deltas in enumerate(morphs) if deltas is not None]
    moves = np.zeros((len(places), len(given[0][1]) if given else 0), bool)
    for _, deltas in given:
        for target, delta in enumerate(deltas):
            moves[:, target] |= delta.take(places, axis=0).any(axis=(1, 2))
    block, targets = np.nonzero(moves)
    packed = np.zeros((3 * len(morphs), len(targets), places.shape[1]), dtype)
    for first, deltas in given:
        for axis in range(3):
            packed[first + axis] = deltas[targets[:, None], places[block], axis]
    return moves.sum(axis=1), targets.astype(np.uint32), packed
