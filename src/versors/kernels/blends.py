"""The ways to blend a register of vertices between their joints.

Each takes the vertices' attributes (position, then any normal and tangent) and returns them
deformed, with the directions not yet at unit length.
"""

from collections.abc import Iterator
from operator import mul

from versors.formulas import matrix, quaternion, skinning, vector
from versors.formulas.primitives import Mask, Real, Vector
from versors.kernels import rows
from versors.kernels.flow import Variable, loop, when
from versors.kernels.lanes import Lanes, Operand
from versors.kernels.memory import Buffer
from versors.kernels.palette import Palette

Attributes = dict[str, Vector]


class Influences:
    """The joints of a register of vertices, heaviest first, and their weights relative to it."""

    def __init__(self, joints: Buffer, weights: Buffer, count: Lanes) -> None:
        self._joints, self._weights, self._count = joints, weights, count

    def rows(self, table: Buffer, slot: Operand = 0) -> list[Buffer]:
        """The row of `table` for each vertex's joint in `slot`."""
        return [table[joint] for joint in self._joints[slot].load_indices(table.width)]

    def lighter(self) -> Iterator[tuple[Lanes, Real]]:
        """Loop over the slots after the heaviest, with their weights."""
        for slot in loop(1, self._count):
            self._joints[slot].prefetch()
            self._weights[slot].prefetch()
            yield slot, self._weights[slot - 1].load()

    def weighted_sum(self, table: Buffer) -> tuple[Vector, Real]:
        """The first 12 components of the sum of rows, and the sum of the weights."""
        count = max(12, table.width)  # a whole register loads faster than its parts
        total = Variable(*rows.load(self.rows(table), count), table.constant(1.0))
        for slot, weight in self.lighter():
            terms = map(mul, rows.load(self.rows(table, slot), count), rows.per_row(weight, count))
            total.set(*vector.add(total.get(), (*terms, weight)))
        return rows.transpose(total.get()[:-1])[:12], total.get()[-1]


def linear(palette: Palette, influences: Influences, rest: Attributes, rigid: bool) -> Attributes:
    affine, weight = influences.weighted_sum(palette.affines)
    normal_matrix = affine
    if "normals" in rest and not rigid:
        normal_matrix = influences.weighted_sum(palette.normal_matrices)[0][:9]
    return {
        name: vector.scale(_image(name, value, affine, normal_matrix), 1.0 / weight)
        for name, value in rest.items()
    }


def rigid_dual(palette: Palette, influences: Influences, rest: Attributes) -> Attributes:
    pivot = rows.gather(influences.rows(palette.dual_quaternions), 8)
    total = Variable(*pivot)
    for slot, weight in influences.lighter():
        row = rows.gather(influences.rows(palette.dual_quaternions, slot), 8)
        aligned = skinning.aligned_weight(weight, row[:4], pivot[:4])
        total.set(*vector.add(total.get(), vector.scale(row, aligned)))
    rotation, dual = total.get()[:4], total.get()[4:]
    return {
        name: skinning.quotient(skinning.carry_rigidly(value, rotation, dual), rotation)
        if name == "positions"
        else skinning.quotient_direction(skinning.carry_rigidly(value, rotation), rotation)
        for name, value in rest.items()
    }


def general_dual(palette: Palette, influences: Influences, rest: Attributes) -> Attributes:
    pivot = _heaviest_rotation(palette, influences)

    def add(total: Vector, slot: Operand, weight: Real) -> Vector:
        """The blended rotation, then a numerator for each attribute."""
        found = influences.rows(palette.affines, slot)
        row = rows.gather(found, 8) + rows.gather(found, 8, first=8)
        rotation = _or_else(row[12:], pivot)
        weighted = vector.scale(rotation, skinning.aligned_weight(weight, rotation, pivot))
        normal_matrix = rows.gather(influences.rows(palette.normal_matrices, slot), 12)[:9]
        sums = vector.add(total[:4], weighted)
        for name, value in rest.items():
            image = _image(name, value, row[:12], normal_matrix)
            sums += skinning.carry(total[len(sums) :][:4], image, weighted)
        return sums

    total = Variable(*add((0.0,) * (4 + 4 * len(rest)), 0, pivot[0].like(1.0)))
    for slot, weight in influences.lighter():
        total.set(*add(total.get(), slot, weight))
    sums = total.get()
    return {name: skinning.quotient(sums[4 * k :][:4], sums[:4]) for k, name in enumerate(rest, 1)}


def _heaviest_rotation(palette: Palette, influences: Influences) -> Vector:
    """That of the heaviest joint that is not collapsed, or else the identity."""

    def rotation(slot: Operand) -> Vector:
        return rows.gather(influences.rows(palette.affines, slot), 8, first=8)[4:]

    found = Variable(*rotation(0))
    with when((~_is_rotation(found.get())).any()):
        for slot, _ in influences.lighter():
            found.set(*_or_else(found.get(), rotation(slot)))
        found.set(*_or_else(found.get(), quaternion.IDENTITY))
    return found.get()


def _is_rotation(q: Vector) -> Mask:
    return vector.dot(q, q) > 0.5


def _or_else(q: Vector, fallback: Vector) -> Vector:
    return vector.choose(_is_rotation(q), q, fallback)


def _image(name: str, value: Vector, affine: Vector, normal_matrix: Vector) -> Vector:
    if name == "positions":
        return matrix.transform_point(affine, value)
    return matrix.transform_direction(normal_matrix if name == "normals" else affine, value)
