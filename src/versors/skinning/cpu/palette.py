"""Filling the palette of a pose, a register of joints at a time."""

from typing import Any, Generic, NamedTuple, TypeVar

from versors.engine.cpu.flow import Variable, leave, loop, when
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import gather, scatter
from versors.formulas import transforms, vector
from versors.formulas.primitives import Vector
from versors.skinning import palette
from versors.skinning.methods import Blending
from versors.skinning.palette import Binding, Tables

T = TypeVar("T")

SCRATCH_PER_JOINT = 12 + 16 + 16
NEEDS_UNSCALED = 2**62
"""A status: a joint is scaled to zero, and `ASK` was given. Lower ones are bad poses."""

# Where a joint that is scaled to zero gets its rotation:
NEIGHBOUR = 0  # from each vertex's heaviest regular joint
ASK = 1  # stop, so that the caller can come back with the unscaled pose
UNSCALED = 2


class Posing(NamedTuple, Generic[T]):
    world: T  # (poses or 1, nodes, 4, 4), flattened
    unscaled: T  # like `world`, with each node's scale reduced to its signs
    stride: Any  # numbers from one pose to the next
    collapsed: Any  # NEIGHBOUR, ASK or UNSCALED


class Palette:
    """`tables` in scratch memory, for a binding that is padded to whole registers."""

    def __init__(self, scratch: Buffer, binding: Binding[Buffer], posing: Posing[Buffer]) -> None:
        self._binding, self._posing = binding, posing
        self._width = posing.world.width
        self._count = binding.nodes.shape[0]
        element = posing.world.element
        bound, scratch = scratch.carve(element, self._count, 12)
        self._bound_affines = bound.view(12, self._width)
        affines, scratch = scratch.carve(element, self._count, 16)
        normal_matrices, _ = scratch.carve(element, self._count, 16)
        self.tables = Tables(affines, normal_matrices, rigid_rows=affines.view(8))

    def bind(self, pose: Lanes) -> Lanes:
        """Work out each joint's transform from bind to `pose`, and whether all are rigid."""
        rigid = Variable(True)
        for group in loop(0, self._count // self._width):
            bound = self._bound(self._posing.world, pose, group)
            with when((~transforms.is_usable(bound)).any()):
                leave(pose)
            self._bound_affines[group].store_components(bound[:12])
            with when((~palette.is_rigid(bound)).any()):
                rigid.set(False)
        return rigid.get()[0]  # type: ignore[no-any-return]

    def fill(self, pose: Lanes, blending: Blending, *, rigid: bool) -> None:
        tables = self.tables
        for group in loop(0, self._count // self._width):
            affine = self._bound_affines[group].load_components(12)
            if rigid and blending.rigid_part:
                turn = palette.rigid_rotation(affine)
                row = palette.rigid_row(affine, turn, blending.rigid_part)
                scatter(self._rows(tables.rigid_rows, group), row)
                continue
            if not rigid:
                row = _padded(palette.normal_row(affine))
                scatter(self._rows(tables.normal_matrices, group), row)
            if blending.rotations:
                affine += self._rotation(affine, pose, group)
            scatter(self._rows(tables.affines, group), _padded(affine))

    def _rows(self, table: Buffer, group: Lanes) -> list[Buffer]:
        return [table[group * self._width + lane] for lane in range(self._width)]

    def _bound(self, poses: Buffer, pose: Lanes, group: Lanes) -> Vector:
        matrices = poses.view(offset=pose * self._posing.stride)
        nodes = self._binding.nodes.view(self._width)[group]
        world = gather([matrices.view(16)[nodes[lane]] for lane in range(self._width)], 16)
        return palette.bind(
            world, gather(self._rows(self._binding.inverse_bind.view(16), group), 16)
        )

    def _rotation(self, affine: Vector, pose: Lanes, group: Lanes) -> Vector:
        source, regular = Variable(*affine), palette.has_rotation(affine)
        with when((~regular).any() & (self._posing.collapsed != NEIGHBOUR)):
            with when(self._posing.collapsed == ASK):
                leave(NEEDS_UNSCALED)
            unscaled = self._bound(self._posing.unscaled, pose, group)
            source.set(*vector.choose(regular, affine, unscaled[:12]))
        return palette.rotation(source.get())


def _padded(row: Vector) -> Vector:
    """Whole rows get loaded and summed, so no stale bytes may stay in them: denormals are slow."""
    return row + (row[0].like(0.0),) * (16 - len(row))
