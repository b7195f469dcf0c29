"""The skinning kernel: morph, blend and store, a block of vertices at a time."""

from typing import Generic, NamedTuple, TypeVar

from versors.engine.cpu.flow import Variable, either, loop, when
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import store_interleaved
from versors.formulas import vector
from versors.formulas.primitives import Vector, maximum, minimum
from versors.skinning import methods
from versors.skinning.cpu.influences import Scattered, Shared, Stored
from versors.skinning.cpu.palette import Palette, Posing
from versors.skinning.methods import Attributes
from versors.skinning.palette import Binding

T = TypeVar("T")

BLOCK = 16
"""Vertices stored together: a whole number of registers on every processor."""


class PackedMesh(NamedTuple, Generic[T]):
    """A mesh in blocks. Each block has only the influence slots and morph targets that it uses."""

    rest: T  # (components, blocks, BLOCK) position, then any normal, then any tangent
    starts: T  # (blocks + 1, 3) where each block begins in `joints`, `weights` and `morph_targets`
    joints: T  # `Shared`: one for each row of weights; `Scattered`: a row more than of weights
    weights: T  # (rows, BLOCK)
    morph_targets: T  # (entries,)
    morph_deltas: T  # (components, entries, BLOCK)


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
    """Deform blocks `start` to `stop`, counted through all the poses.

    `layout` names the attributes to deform, each with its first component in `mesh.rest`.
    `own_input` is what the method takes for each vertex, laid out like `mesh.rest`.
    """
    blending = methods.METHODS[method]
    palette = Palette(scratch, binding, posing)
    blocks, width = mesh.rest.shape[1], mesh.rest.width
    rest, deltas = (a.view(a.shape[1], BLOCK) for a in (mesh.rest, mesh.morph_deltas))
    starts = mesh.starts.view(3)

    def read(source: Buffer, first: int, row: Lanes, lane: Lanes, count: int = 3) -> Vector:
        for axis in range(count):
            source[first + axis, row].prefetch()
        return tuple(source[first + axis, row].load(lane) for axis in range(count))

    def morphed(pose: Lanes, block: Lanes, lane: Lanes) -> Attributes:
        values = {name: Variable(*read(rest, first, block, lane)) for name, first in layout}
        for entry in loop(starts[block, 2], starts[block + 1, 2]) if morphs else ():
            weights = morph_weights[minimum(pose, morph_weights.shape[0] - 1)]
            weight = weights[mesh.morph_targets[entry]]
            with when(weight != 0.0):
                for name, first in layout:
                    delta = vector.scale(read(deltas, first, entry, lane), weight)
                    values[name].set(*vector.add(values[name].get(), delta))
        return {name: value.get() for name, value in values.items()}

    def deform_register(
        pose: Lanes, block: Lanes, lane: Lanes, rigid: bool, kind: type[Stored]
    ) -> None:
        vertex, weight_rows = block * BLOCK + lane, starts[block + 1, 1] - starts[block, 1]
        influences = kind(
            mesh.joints.view(BLOCK, offset=starts[block, 0] + (0 if kind is Shared else lane)),
            mesh.weights.view(BLOCK, offset=starts[block, 1] * BLOCK + lane),
            weight_rows,
        )

        def bind_value(name: str, count: int) -> Vector:
            return read(rest, dict(layout)[name], block, lane, count)

        own = read(own_input.view(blocks, BLOCK), 0, block, lane, blending.input_size)
        given = methods.Vertices(palette.tables, influences, morphed(pose, block, lane), rigid, own)
        for name, value in methods.deformed(blending, given, bind_value):
            rows = getattr(out, name).view(vertices, len(value))
            store_interleaved(rows[pose, vertex], value, vertices - vertex)

    for pose in loop(start // blocks, (stop + blocks - 1) // blocks):
        all_rigid = palette.bind(pose)
        for rigid in either(all_rigid) if blending.has_rigid_path else (False,):
            palette.fill(pose, blending, rigid=rigid)
            before = pose * blocks
            for block in loop(maximum(start - before, 0), minimum(stop - before, blocks)):
                joints, weight_rows = (starts[block + 1, k] - starts[block, k] for k in (0, 1))
                for shared in either(joints == weight_rows):
                    for lane in loop(0, BLOCK, width):
                        deform_register(pose, block, lane, rigid, Shared if shared else Scattered)
