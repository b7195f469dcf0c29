"""The skinning kernel: morph, blend and store, a block of vertices at a time."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from versors.engine.cpu.flow import Variable, either, loop, loop_while, when
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import Lanes, Operand
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import store_interleaved
from versors.formulas import vector
from versors.formulas.primitives import Vector, maximum, minimum
from versors.skinning import methods
from versors.skinning.cpu.influences import JointList, Scattered, Shared, Single, held_rows
from versors.skinning.cpu.palette import Palette, Posing
from versors.skinning.influences import Influences
from versors.skinning.methods import Attributes, Blending, Vertices
from versors.skinning.palette import Binding

T = TypeVar("T")


def block_size(width: int) -> int:
    """Vertices stored together: one register of `width` numbers, or several narrow ones."""
    return max(width, 8)


class PackedMesh(NamedTuple, Generic[T]):
    """A mesh in blocks. Each block has only the influence slots and morph targets that it uses.

    The kernel visits the blocks in runs that have one joint list, and decides how to blend once for
    each run. A visit holds its block, and the visit at which its run ends.
    """

    rest: T  # (components, blocks, block size) position, then any normal, then any tangent
    visits: T  # (blocks, 2)
    starts: T  # (blocks + 1, 3) where each block begins in `joints`, `weights` and `morph_targets`
    joints: T  # `Shared`: one for each row of weights; `Scattered`: a row more than of weights
    weights: T  # (rows, block size)
    morph_targets: T  # (entries,)
    morph_deltas: T  # (components, entries, block size)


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
    own_input: Buffer,
    vertices: Lanes,
    out: Outputs[Buffer],
    *,
    method: str,
    morphs: bool,
    layout: tuple[tuple[str, int], ...],
) -> None:
    """Make visits `start` to `stop`, counted through all the poses.

    `layout` names the attributes to deform, each with its first component in `mesh.rest`.
    `own_input` is what the method takes for each vertex, laid out like `mesh.rest`.
    """
    blending = methods.METHODS[method]
    palette = Palette(scratch, binding, posing)
    blocks, width = mesh.rest.shape[1], mesh.rest.width
    size, directions = block_size(width), len(layout) > 1
    rest, deltas = (a.view(a.shape[1], size) for a in (mesh.rest, mesh.morph_deltas))
    starts, visits = mesh.starts.view(3), mesh.visits.view(2)

    def read(source: Buffer, first: int, row: Lanes, lane: Operand, count: int = 3) -> Vector:
        for axis in range(count):
            source[first + axis, row].prefetch()
        return tuple(source[first + axis, row].load(lane) for axis in range(count))

    def morphed(pose: Lanes, block: Lanes, lane: Operand) -> Attributes:
        values = {name: Variable(*read(rest, first, block, lane)) for name, first in layout}
        for entry in loop(starts[block, 2], starts[block + 1, 2]) if morphs else ():
            weights = morph_weights[minimum(pose, morph_weights.shape[0] - 1)]
            weight = weights[mesh.morph_targets[entry]]
            with when(weight != 0.0):
                for name, first in layout:
                    delta = vector.scale(read(deltas, first, entry, lane), weight)
                    values[name].set(*vector.add(values[name].get(), delta))
        return {name: value.get() for name, value in values.items()}

    def deform_run(
        pose: Lanes,
        run: tuple[Lanes, Lanes],
        influences_of: Callable[[Lanes, Operand], Influences],
        rigid: bool,
        how: Blending = blending,
    ) -> None:
        for visit in loop(*run):
            block = visits[visit, 0]
            for lane in (0,) if size == width else loop(0, size, width):
                values = morphed(pose, block, lane)
                own = read(own_input.view(blocks, size), 0, block, lane, how.input_size)
                if rigid and how.rigid_part:  # its rows leave out the common scale
                    values["positions"] = vector.scale(values["positions"], palette.scale)
                    own = vector.scale(own, palette.scale)
                given = Vertices(palette.tables, influences_of(block, lane), values, rigid, own)
                store(pose, block, lane, how, given)

    def store(pose: Lanes, block: Lanes, lane: Operand, how: Blending, given: Vertices) -> None:
        def bind_value(name: str, count: int) -> Vector:
            return read(rest, dict(layout)[name], block, lane, count)

        vertex = block * size + lane
        for name, value in methods.deformed(how, given, bind_value):
            rows = getattr(out, name).view(vertices, len(value))
            store_interleaved(rows[pose, vertex], value, vertices - vertex)

    def weights_of(block: Lanes, lane: Operand) -> Buffer:
        return mesh.weights.view(size, offset=starts[block, 1] * size + lane)

    def scattered(block: Lanes, lane: Operand) -> Influences:
        joints = mesh.joints.view(size, offset=starts[block, 0] + lane)
        return Scattered(joints, weights_of(block, lane), starts[block + 1, 1] - starts[block, 1])

    def rigid_or_not(condition: Callable[[], Lanes]) -> Iterable[bool]:
        matters = blending.has_rigid_path and (blending.rotations or directions)
        return either(condition()) if matters else (False,)

    def deform_single(pose: Lanes, run: tuple[Lanes, Lanes], joint: Lanes) -> None:
        single = Single(held_rows(palette.tables, joint))
        deform_run(pose, run, lambda *_: single, False, methods.METHODS["lbs"])  # all agree

    def deform_listed(pose: Lanes, run: tuple[Lanes, Lanes], listed: JointList) -> None:
        def shared(listed: JointList, block: Lanes, lane: Operand) -> Influences:
            return Shared(listed, weights_of(block, lane))

        for rigid in rigid_or_not(partial(palette.are_rigid, listed.joints, listed.length)):
            each = listed.held(palette.tables) if isinstance(listed.length, int) else listed
            deform_run(pose, run, partial(shared, each), rigid)

    def deform_shared(pose: Lanes, run: tuple[Lanes, Lanes], joints: Buffer, count: Lanes) -> None:
        signs = palette.signs if blending.rotations else None
        for settled in either(palette.settle(joints, count)) if signs else (True,):
            # Two joints are the commonest blend, and worth a loop of their own.
            for pair in either(count == 2) if settled and blending.has_rigid_path else (False,):
                listed = JointList(joints, 2 if pair else count, signs if settled else None)
                deform_listed(pose, run, listed)

    def deform_pose(pose: Lanes, first: Lanes, last: Lanes) -> None:
        palette.fill(pose, blending, directions=directions)
        place = Variable(first)
        for _ in loop_while(lambda: place.get()[0] < last):
            (visit,) = place.get()
            block, run = visits[visit, 0], (visit, minimum(visits[visit, 1], last))
            joints = mesh.joints.view(offset=starts[block, 0])
            count, weight_rows = (starts[block + 1, k] - starts[block, k] for k in (0, 1))
            for shared in either(count == weight_rows):
                if not shared:
                    for rigid in rigid_or_not(lambda: palette.all_rigid):
                        deform_run(pose, run, scattered, rigid)
                    continue
                for single in either(count == 1):
                    if single:
                        deform_single(pose, run, joints[0])
                    else:
                        deform_shared(pose, run, joints, count)
            place.set(run[1])

    for pose in loop(start // blocks, (stop + blocks - 1) // blocks):
        before = pose * blocks
        deform_pose(pose, maximum(start - before, 0), minimum(stop - before, blocks))
