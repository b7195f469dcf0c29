"""The skinning kernel: morph, blend and store, a block of vertices at a time."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from versors.arrays import CACHE_LINE
from versors.engine.cpu.flow import Variable, either, leave, loop, loop_while, when
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import Lanes, Operand, as_lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import store_interleaved
from versors.engine.cpu.triples import store_apart
from versors.formulas import vector
from versors.formulas.primitives import Vector, maximum, minimum, select
from versors.skinning import methods
from versors.skinning.cpu.aligned import AlignedRows
from versors.skinning.cpu.influences import (
    JointList,
    Pair,
    Scattered,
    Shared,
    Single,
    held_rows,
    shared_rows,
)
from versors.skinning.cpu.palette import Palette, Posing
from versors.skinning.influences import Influences
from versors.skinning.methods import Attributes, Blending, Vertices
from versors.skinning.palette import Binding

T = TypeVar("T")


def block_size(width: int) -> int:
    """Vertices stored together: one register of `width` numbers, or several narrow ones."""
    return max(width, 8)


WINDOW = 16384
"""The consecutive vertices whose blocks may change places: few enough to stay in cache."""
APART = 2**31
"""In place of the first vertex of a block whose vertices are not consecutive."""


class BlockRow(NamedTuple, Generic[T]):
    """A row of `PackedMesh.blocks`. The last three are where its part of an array begins."""

    run_end: T  # the next block that may have another joint list
    length: T  # of that list; 0 if the block is `Scattered`
    joints: T
    weights: T
    morphs: T


class PackedMesh(NamedTuple, Generic[T]):
    """A mesh in blocks. Each block has only the influence slots and morph targets that it uses.

    The blocks are stored in runs that have one joint list, and the kernel decides how to blend once
    for each run.
    """

    rest: T  # see `packing.pack_attributes`: position, then any normal, then any tangent
    blocks: T  # (blocks + 1, 5)
    firsts: T  # (blocks,) the vertex in the first lane, or `APART`
    places: T  # (blocks, block size) the vertex in each lane; the last fills spare lanes
    joints: T  # `Shared`: one for each row of weights; `Scattered`: a row more than of weights
    weights: T  # (rows, block size)
    morph_targets: T  # (entries,)
    morph_deltas: T  # (components, entries, block size)
    links: T  # see `links.in_walking_order`
    extent: T  # (1,) the largest coordinate


class Outputs(NamedTuple, Generic[T]):
    positions: T  # (poses, vertices, 3)
    normals: T
    tangents: T  # (poses, vertices, 4)


@trusted_kernel
def deform(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    mesh: PackedMesh[Buffer],
    binding: Binding[Buffer],
    posing: Posing[Buffer],
    morph_weights: Buffer,
    morph_stride: Lanes,
    own_input: Buffer,
    vertices: Lanes,
    out: Outputs[Buffer],
    *,
    method: str,
    morphs: bool,
    layout: tuple[tuple[str, int], ...],
) -> None:
    """Deform blocks `start` to `stop`, counted through all the poses.

    `layout` names the attributes to deform, each with its first component in `mesh.rest`.
    `own_input` is what the method takes for each vertex, laid out like an attribute.
    """
    blending = methods.METHODS[method]
    blocks, width = mesh.rest.shape[1], mesh.rest.width
    size, directions = block_size(width), len(layout) > 1
    palette = Palette(scratch, binding, posing, mesh.extent[0])
    aligned = AlignedRows(palette, binding.nodes.shape[0], blending, "normals" in dict(layout))
    deltas = mesh.morph_deltas.view(mesh.morph_deltas.shape[1], size)

    def row_of(block: Lanes) -> BlockRow[Lanes]:
        count = len(BlockRow._fields)
        return BlockRow(*(mesh.blocks.view(count)[block, k] for k in range(count)))

    def read(rows: Buffer, lane: Operand, count: int) -> Vector:
        return tuple(rows[k].load(lane) for k in range(count))

    def at_rest(name: str, block: Lanes) -> Buffer:
        offset = dict(layout)[name] * blocks * size
        rows: Buffer = mesh.rest.view(4 if name == "tangents" else 3, size, offset=offset)[block]
        return rows

    def morphed(pose: Lanes, block: Lanes, lane: Operand) -> Attributes:
        values = {name: Variable(*read(at_rest(name, block), lane, 3)) for name, _ in layout}
        for entry in loop(row_of(block).morphs, row_of(block + 1).morphs) if morphs else ():
            weight = morph_weights[pose * morph_stride + mesh.morph_targets[entry]]
            with when(weight != 0.0):
                for name, first in layout:
                    delta = tuple(deltas[first + k, entry].load(lane) for k in range(3))
                    values[name].set(*vector.add(values[name].get(), vector.scale(delta, weight)))
        return {name: value.get() for name, value in values.items()}

    def deform_run(
        pose: Lanes,
        run: tuple[Lanes, Lanes],
        influences_of: Callable[[Lanes, Operand], Influences],
        rigid: bool,
        how: Blending = blending,
    ) -> None:
        for block in loop(*run):
            for lane in (0,) if size == width else loop(0, size, width):
                values, influences = morphed(pose, block, lane), influences_of(block, lane)
                own = read(own_input.view(how.input_size, size)[block], lane, how.input_size)
                given = Vertices(aligned.tables, influences, values, rigid, own, palette.scale)
                store(pose, block, lane, how, given)

    def store(pose: Lanes, block: Lanes, lane: Operand, how: Blending, given: Vertices) -> None:
        def bind_value(name: str, count: int) -> Vector:
            return read(at_rest(name, block), lane, count)

        def row_in(rows: Buffer, k: int) -> Buffer:
            return rows[mesh.places.view(size)[block, lane + k]]  # type: ignore[no-any-return]

        for name, value in methods.deformed(how, given, bind_value):
            rows, first = getattr(out, name).view(vertices, len(value))[pose], mesh.firsts[block]
            for apart in either(first >= APART):
                if apart:
                    # The next window's memory, in order: the processor cannot foresee these stores.
                    ahead = rows[block * size + lane + WINDOW]
                    for k in range(0, len(value) * width, CACHE_LINE // rows.itemsize):
                        ahead.prefetch(k)
                    store_apart(partial(row_in, rows), value)
                else:
                    store_interleaved(rows[first + lane].pinned(), value, as_lanes(width))

    def scattered(block: Lanes, lane: Operand) -> Influences:
        own = row_of(block)
        for name, _ in layout:
            for k in range(0, 3 * size, CACHE_LINE // mesh.rest.itemsize):
                at_rest(name, block).view(offset=k).prefetch()
        joints = mesh.joints.view(size, offset=own.joints + lane)
        weights = mesh.weights.view(size, offset=own.weights * size + lane)
        return Scattered(joints, weights, row_of(block + 1).weights - own.weights)

    def rigid_or_not(condition: Callable[[], Lanes]) -> Iterable[bool]:
        matters = blending.has_rigid_path and (blending.rotations or directions)
        return either(condition()) if matters else (False,)

    def deform_single(pose: Lanes, run: tuple[Lanes, Lanes], joint: Lanes) -> None:
        single = Single(held_rows(palette.tables[:2], joint))
        deform_run(pose, run, lambda *_: single, False, methods.METHODS["lbs"])  # all agree

    def deform_listed(
        pose: Lanes,
        run: tuple[Lanes, Lanes],
        length: Lanes | int,
        with_weights: Callable[[Buffer], Influences],
        rigid: bool,
    ) -> None:
        weights = mesh.weights.view(length * size, offset=row_of(run[0]).weights * size)

        def listed(block: Lanes, lane: Operand) -> Influences:
            return with_weights(weights[block - run[0]].view(size, offset=lane))

        deform_run(pose, run, listed, rigid)

    def deform_pair(pose: Lanes, run: tuple[Lanes, Lanes], joints: Buffer) -> None:
        """Its form for dual quaternions is no shorter if they are rigid."""
        are_rigid = partial(palette.are_rigid, joints, 2)
        for rigid in (False,) if blending.rotations else rigid_or_not(are_rigid):
            held = tuple(held_rows(palette.tables[:2], joints[slot]) for slot in range(2))
            deform_listed(pose, run, 2, partial(Pair, held), rigid)

    def deform_shared(pose: Lanes, run: tuple[Lanes, Lanes], joints: Buffer, count: Lanes) -> None:
        for agree in either(aligned.agree(joints, count)) if blending.rotations else (True,):
            rows_of = aligned.look_up if agree else shared_rows
            listed = JointList(count, lambda slot: rows_of(joints[slot]), agree)  # noqa: B023
            for rigid in rigid_or_not(partial(palette.are_rigid, joints, count)):
                # Without rotations there is so little to do that the loop over joints counts.
                for each in listed.unrolled(() if blending.rotations else (3, 4)):
                    deform_listed(pose, run, each.length, partial(Shared, each), rigid)

    def deform_pose(pose: Lanes, first: Lanes, last: Lanes) -> None:
        palette.fill(pose, blending, directions=directions)
        aligned.fill(mesh.links)
        place = Variable(first)
        for _ in loop_while(lambda: place.get()[0] < last):
            own = row_of(*place.get())
            run = place.get()[0], minimum(own.run_end, last)
            joints = mesh.joints.view(offset=own.joints)
            for shared in either(own.length > 0):
                if not shared:
                    for rigid in rigid_or_not(lambda: palette.all_rigid):
                        deform_run(pose, run, scattered, rigid)
                    continue
                for single in either(own.length == 1):
                    if single:
                        deform_single(pose, run, joints[0])
                        continue
                    for pair in either((own.length == 2) & palette.make_a_pair(joints, blending)):
                        if pair:
                            deform_pair(pose, run, joints)
                        else:
                            deform_shared(pose, run, joints, own.length)
            place.set(run[1])

    for target in loop(0, select(morph_stride > 0, 0, morph_weights.shape[0])) if morphs else ():
        with when(~vector.is_finite((morph_weights[target],))):  # a fast path has not looked
            leave(0)
    for pose in loop(start // blocks, (stop + blocks - 1) // blocks):
        before = pose * blocks
        deform_pose(pose, maximum(start - before, 0), minimum(stop - before, blocks))
