"""Once a pose: from joint matrices to the table of rows that vertices look up."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from versors.engine.cpu.flow import Variable, leave, loop, when
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import gather, scatter
from versors.formulas import conversions, matrix, vector
from versors.formulas.accept import LAST_ROW_TOLERANCE
from versors.formulas.primitives import Vector, flip_sign, precision, select

T = TypeVar("T")
RigidRow = Callable[[Vector, Vector], Vector]
"""From a translation and a rotation, the four components that follow the rotation in a row."""

COLLAPSED = 2.0
"""In place of each component of the rotation of a joint that is scaled to zero."""
RIGID_NOISE = 48.0
"""How many rounding errors from a rotation a joint may be, and still count as rigid."""
SCRATCH_PER_JOINT = 12 + 16 + 16
NEEDS_UNSCALED = 2**62
"""A status: a joint is scaled to zero, and `ASK` was given. Lower ones are bad poses."""


# Where a joint that is scaled to zero gets its rotation:
NEIGHBOUR = 0  # from each vertex's heaviest regular joint
ASK = 1  # stop, so that the caller can come back with the unscaled pose
UNSCALED = 2


class Binding(NamedTuple, Generic[T]):
    """The joints that a mesh uses, padded to whole blocks."""

    nodes: T  # (joints,) which matrix of the pose moves each
    inverse_bind: T  # (joints, 16) an affine transform, then 0 for a joint that never moves


class Posing(NamedTuple, Generic[T]):
    world: T  # (poses or 1, nodes, 4, 4), flattened
    unscaled: T  # like `world`, with each node's scale reduced to its signs
    stride: Any  # numbers from one pose to the next
    collapsed: Any  # NEIGHBOUR, ASK or UNSCALED


class Palette:
    """The tables of one pose.

    rigid_rows: the rotation, then the method's `RigidRow`; all that it needs in a rigid pose.
    affines: 12 components, then for DQS the rotation, or `COLLAPSED`.
    normal_matrices: 9 components, then the handedness; only where the pose is not rigid.
    """

    def __init__(self, scratch: Buffer, binding: Binding[Buffer], posing: Posing[Buffer]) -> None:
        self._binding, self._posing = binding, posing
        self._width = posing.world.width
        self._count = binding.nodes.shape[0]
        element = posing.world.element
        affines, scratch = scratch.carve(element, self._count, 12)
        self._bound_affines = affines.view(12, self._width)
        self.affines, scratch = scratch.carve(element, self._count, 16)
        self.normal_matrices, _ = scratch.carve(element, self._count, 16)
        self.rigid_rows = self.affines.view(8)

    def bind(self, pose: Lanes) -> Lanes:
        """Work out each joint's transform from bind to `pose`, and whether all are rigid."""
        rigid = Variable(True)
        for group in loop(0, self._count // self._width):
            affine, last_row = self._bound(self._posing.world, pose, group)
            valid = vector.is_finite(affine + last_row) & (
                vector.largest_magnitude(last_row[:3]) < LAST_ROW_TOLERANCE
            )
            with when((~valid).any()):
                leave(pose)
            self._bound_affines[group].store_components(affine)
            noise = RIGID_NOISE * float(precision(affine[0]).eps)
            with when((~matrix.is_near_rotation(matrix.linear_part(affine), noise)).any()):
                rigid.set(False)
        return rigid.get()[0]  # type: ignore[no-any-return]

    def fill(
        self, pose: Lanes, *, rigid: bool, rotations: bool, rigid_row: RigidRow | None
    ) -> None:
        for group in loop(0, self._count // self._width):
            affine = self._bound_affines[group].load_components(12)
            linear = matrix.linear_part(affine)
            if rigid and rigid_row:
                rotation = conversions.from_matrix(linear)
                dual = rigid_row(matrix.translation_part(affine), rotation)
                scatter(self._rows(self.rigid_rows, group), rotation + dual)
                continue
            if rigid:
                scatter(self._rows(self.affines, group), _padded(affine))
                continue
            linear = matrix.rescale(linear)
            regular, volume = matrix.orientation(linear)
            handedness = flip_sign(volume.like(1.0), volume)
            carries_normals = matrix.normal_matrix(linear, handedness)
            scatter(
                self._rows(self.normal_matrices, group), _padded((*carries_normals, handedness))
            )
            if rotations:
                affine += self._rotation(linear, regular, pose, group)
            scatter(self._rows(self.affines, group), _padded(affine))

    def _rows(self, table: Buffer, group: Lanes) -> list[Buffer]:
        return [table[group * self._width + lane] for lane in range(self._width)]

    def _bound(self, poses: Buffer, pose: Lanes, group: Lanes) -> tuple[Vector, Vector]:
        matrices = poses.view(offset=pose * self._posing.stride)
        nodes = self._binding.nodes.view(self._width)[group]
        world = gather([matrices.view(16)[nodes[lane]] for lane in range(self._width)], 16)
        inverse_bind = gather(self._rows(self._binding.inverse_bind.view(16), group), 16)
        affine = matrix.compose(world[:12], inverse_bind[:12])
        return vector.choose(inverse_bind[12] > 0.0, affine, matrix.AFFINE_IDENTITY), world[12:]

    def _rotation(self, linear: Vector, regular: Lanes, pose: Lanes, group: Lanes) -> Vector:
        source, collapsed = Variable(*linear), self._posing.collapsed
        with when((~regular).any() & (collapsed != NEIGHBOUR)):
            with when(collapsed == ASK):
                leave(NEEDS_UNSCALED)
            unscaled, _ = self._bound(self._posing.unscaled, pose, group)
            source.set(
                *vector.choose(regular, linear, matrix.rescale(matrix.linear_part(unscaled)))
            )
        regular, volume = matrix.orientation(source.get())
        proper = tuple(flip_sign(x, volume) for x in source.get())
        nearest = matrix.nearest_rotation(vector.choose(regular, proper, matrix.IDENTITY))
        return tuple(select(regular, x, COLLAPSED) for x in conversions.from_matrix(nearest))


def _padded(row: Vector) -> Vector:
    """Whole rows get loaded and summed, so no stale bytes may stay in them: denormals are slow."""
    return row + (row[0].like(0.0),) * (16 - len(row))
