"""Filling the palette of a pose, a register of joints at a time."""

import math
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from versors.engine.cpu.flow import Variable, leave, loop, loop_while, when
from versors.engine.cpu.lanes import Lanes, Operand, as_lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import gather, scatter
from versors.formulas import matrix, quaternion, transforms, vector
from versors.formulas.primitives import Vector, precision, select, shortcut
from versors.skinning import palette
from versors.skinning.methods import Blending
from versors.skinning.palette import Binding, Tables

T = TypeVar("T")

SCRATCH_PER_JOINT = 12 + 16 + 16 + 8 + 3 + 2
NEEDS_UNSCALED = 2**62
"""A status: a joint is scaled to zero, and `ASK` was given. Lower ones are bad poses."""

# Where a joint that is scaled to zero gets its rotation:
NEIGHBOUR = 0  # from each vertex's heaviest regular joint
ASK = 1  # stop, so that the caller can come back with the unscaled pose
UNSCALED = 2

_MOST_SCALE = 1e6  # a common scale beyond this could take squared lengths out of range
_MOST_PAIR_RATIO = 8.0  # by which the first joint of a pair may magnify the rounding errors


class Posing(NamedTuple, Generic[T]):
    world: T  # (poses or 1, nodes, 4, 4), flattened
    unscaled: T  # like `world`, with each node's scale reduced to its signs
    stride: Any  # numbers from one pose to the next
    collapsed: Any  # NEIGHBOUR, ASK or UNSCALED


class Palette:
    """`tables` in scratch memory, for a binding that is from `packing.pack_binding`.

    Attributes:
        scale: what the pose's joints have in common. One counts as rigid if it has no other.
        all_rigid: whether all do.
        rigid_shifts: (3, joints) the translations of `rigid_rows`.
        spare_scratch: what follows the tables.
    """

    def __init__(
        self, scratch: Buffer, binding: Binding[Buffer], posing: Posing[Buffer], extent: Lanes
    ) -> None:
        self._binding, self._posing, self._extent = binding, posing, extent
        self._width = posing.world.width
        self._count = binding.nodes.shape[0]
        element = posing.world.element
        bound, scratch = scratch.carve(element, self._count, 12)
        self._bound_affines = bound.view(12, self._width)
        affines, scratch = scratch.carve(element, self._count, 16)
        normal_matrices, scratch = scratch.carve(element, self._count, 16)
        rigid_rows, scratch = scratch.carve(element, self._count, 8)
        self.tables = Tables(affines, normal_matrices, rigid_rows)
        self.rigid_shifts, scratch = scratch.carve(element, 3, self._count)
        self._reaches, scratch = scratch.carve(element, self._count)
        self._not_rigid, self.spare_scratch = scratch.carve(element, self._count)
        self._one = posing.world.constant(1.0)[0]
        self.scale, self.all_rigid = self._one, as_lanes(False)

    def fill(self, pose: Lanes, blending: Blending, *, directions: bool) -> None:
        """Fill what `blending` reads for positions, or for normals and tangents too."""
        for group in self._groups():
            bound = self._bound(self._posing.world, pose, group)
            with when((~transforms.is_usable(bound)).any()):
                leave(pose)
            self._bound_affines[group].store_components(bound[:12])
        if blending.rotations or directions:
            self._find_scale()
        for group in self._groups():
            affine = self._bound_affines[group].load_components(12)
            if directions:
                row = _padded(self._normal_row(affine))
                scatter(self._rows(self.tables.normal_matrices, group), row)
            turn = self._rotation(affine, pose, group) if blending.rotations else ()
            scatter(self._rows(self.tables.affines, group), _padded(affine + turn))
            if blending.rotations:
                self._reaches[group * self._width] = self._reach(affine, turn)
            if blending.rigid_part:
                shift = self._rigid_shift(affine, turn, group)
                self.rigid_shifts.view(self._count, offset=group * self._width).store_components(
                    shift
                )
                row = turn + blending.rigid_part(shift, turn)
                scatter(self._rows(self.tables.rigid_rows, group), row)

    def are_rigid(self, joints: Buffer, count: Operand) -> Lanes:
        return are_unmarked(self._not_rigid, self.all_rigid, joints, count)

    def make_a_pair(self, joints: Buffer, blending: Blending) -> Lanes:
        """Whether the first two of `joints` can be blended as `Influences.pair`."""
        if not blending.rotations:
            return as_lanes(True)
        return self._reaches[joints[0]] <= _MOST_PAIR_RATIO * self._reaches[joints[1]]  # type: ignore[no-any-return]

    def _rigid_shift(self, affine: Vector, turn: Vector, group: Lanes) -> Vector:
        """The one that is exact at the joint's anchor. What little stretch it leaves out then
        counts from there, and not from the origin. Points are multiplied by `scale` afterwards."""
        anchor = self._inverse_bind(group)[13:]
        image = vector.divide(matrix.transform_point(affine, anchor), self.scale)
        return vector.subtract(image, quaternion.rotate(turn, anchor))

    def _inverse_bind(self, group: Lanes) -> Vector:
        return self._binding.inverse_bind.view(16, self._width)[group].load_components(16)  # type: ignore[no-any-return]

    def _reach(self, affine: Vector, turn: Vector) -> Lanes:
        """About how far a joint sends the mesh's points. NaN if it is collapsed."""
        linear = vector.largest_magnitude(matrix.linear_part(affine)) * self._extent
        reach = linear + vector.largest_magnitude(matrix.translation_part(affine))
        return select(palette.is_regular(turn), reach, math.nan)  # type: ignore[no-any-return]

    def _find_scale(self) -> None:
        """Choose 1 or the first joint's, whichever more joints have."""
        first = palette.mean_scale(self._bound_affines[0].load_components(12))[0]
        usable = (first < _MOST_SCALE) & (first > 1.0 / _MOST_SCALE)
        usable &= abs(first - 1.0) > 4.0 * float(precision(first).eps)
        # A loop, so that the test is compiled once. A third round goes back to 1.
        state = Variable(self._one, self._one.like(math.inf), 0)
        for _ in loop_while(lambda: state.get()[2] < 3):
            scale, before, tried = state.get()
            others = self._mark_not_rigid(scale)
            done = (others == 0.0) | ~usable | (tried == 2) | (tried == 1) & (others < before)
            following = select(tried == 0, first, 1.0)
            state.set(select(done, scale, following), others, select(done, 3, tried + 1))
        self.scale, others, _ = state.get()
        self.all_rigid = others == 0.0

    def _mark_not_rigid(self, scale: Lanes) -> Lanes:
        """Count them too."""
        total = Variable(self._not_rigid.constant(0.0))
        for group in self._groups():
            affine = palette.without_scale(self._bound_affines[group].load_components(12), scale)
            marks = select(palette.is_rigid(affine), self._not_rigid.constant(0.0), 1.0)
            self._not_rigid[group * self._width] = marks
            total.set(total.get()[0] + marks)
        (counts,) = total.get()
        return sum(counts[lane] for lane in range(self._width))  # type: ignore[return-value]

    def _groups(self) -> Iterator[Lanes]:
        return loop(0, self._count // self._width)

    def _rows(self, table: Buffer, group: Lanes) -> list[Buffer]:
        return [table[group * self._width + lane] for lane in range(self._width)]

    def _bound(self, poses: Buffer, pose: Lanes, group: Lanes) -> Vector:
        matrices = poses.view(offset=pose * self._posing.stride)
        nodes = self._binding.nodes.view(self._width)[group]
        world = gather([matrices.view(16)[nodes[lane]] for lane in range(self._width)], 16)
        return palette.bind(world, self._inverse_bind(group))

    def _normal_row(self, affine: Vector) -> Vector:
        turn = matrix.linear_part(palette.without_scale(affine, self.scale))
        quick = (*turn, turn[0].like(1.0))
        return shortcut(self.all_rigid, quick, lambda: palette.normal_row(affine))

    def _rotation(self, affine: Vector, pose: Lanes, group: Lanes) -> Vector:
        def stretched() -> Vector:
            slight, turn = palette.near_rotation(affine)
            return shortcut(slight, turn, lambda: self._any_rotation(affine, pose, group))

        rigid = self._not_rigid.load(group * self._width) == 0.0
        turn = palette.rigid_rotation(palette.without_scale(affine, self.scale))
        return shortcut(rigid, turn, stretched)

    def _any_rotation(self, affine: Vector, pose: Lanes, group: Lanes) -> Vector:
        source, regular = Variable(*affine), palette.has_rotation(affine)
        with when((~regular).any() & (self._posing.collapsed != NEIGHBOUR)):
            with when(self._posing.collapsed == ASK):
                leave(NEEDS_UNSCALED)
            unscaled = self._bound(self._posing.unscaled, pose, group)
            source.set(*vector.choose(regular, affine, unscaled[:12]))
        return palette.rotation(source.get())


def are_unmarked(marks: Buffer, all_are: Lanes, joints: Buffer, count: Operand) -> Lanes:
    """Whether the first `count` of `joints` have a mark of zero."""
    total = Variable(marks.constant(0.0)[0])
    with when(~all_are):
        for slot in loop(0, count):
            total.set(total.get()[0] + marks[joints[slot]])
    return total.get()[0] == 0.0  # type: ignore[no-any-return]


def _padded(row: Vector) -> Vector:
    """Whole rows get loaded and summed, so no stale bytes may stay in them: denormals are slow."""
    return row + (row[0].like(0.0),) * (16 - len(row))
