"""Once a pose: the rows that blocks with a joint list read, with their signs settled.

Each rotation takes the sign that puts it on the side of a joint that it is blended with. Where all
of a list's pairs then agree, a plain sum gives what the search for each vertex's heaviest would.
"""

from versors.engine.cpu.flow import Variable, loop, when
from versors.engine.cpu.lanes import Lanes, Operand, as_lanes, spread
from versors.engine.cpu.memory import Buffer
from versors.formulas import vector
from versors.formulas.primitives import Vector, flip_sign, select
from versors.skinning import formulas
from versors.skinning.cpu.influences import shared_rows
from versors.skinning.cpu.palette import Palette, are_unmarked
from versors.skinning.influences import LookUp
from versors.skinning.methods import Blending
from versors.skinning.palette import is_regular

_LEAST_DOT = 1e-5  # below this, rounding could decide a sign
_CARRIER, _NORMAL_CARRIER = 20, 12


def copies(register_bytes: int, itemsize: int) -> int:
    """How often each number is stored. Only AVX-512 can spread an operand as it multiplies, and
    the others save an instruction for each number that fills a register already."""
    return 1 if register_bytes == 64 else register_bytes // itemsize


def scratch_per_joint(register_bytes: int, itemsize: int) -> int:
    """In numbers."""
    return 2 + (8 + _CARRIER + _NORMAL_CARRIER) * copies(register_bytes, itemsize)


class AlignedRows:
    """Copies of the palette's rows that a method blends, and the carriers.

    Attributes:
        tables: the palette's, with the carriers.
    """

    def __init__(self, palette: Palette, joints: Lanes, blending: Blending, normals: bool) -> None:
        self._palette, self._joints, self._blending = palette, joints, blending
        affines, scratch = palette.tables.affines, palette.spare_scratch
        self._copies = copies(affines.width * affines.itemsize, affines.itemsize)
        self._signs, scratch = scratch.carve(affines.element, joints)
        self._doubtful, scratch = scratch.carve(affines.element, joints)
        self._all_agree, self._normals = as_lanes(True), normals
        self.tables = palette.tables
        sizes = {affines: 12}
        if blending.rotations:
            self.tables = palette.tables._replace(carriers=scratch)
            sizes = {self.tables.rigid_rows: 8, scratch: _CARRIER + _NORMAL_CARRIER * normals}
        self._rows: dict[Buffer | None, Buffer] = {}
        for table, size in sizes.items():
            self._rows[table], scratch = scratch.carve(affines.element, joints, size, self._copies)

    def fill(self, links: Buffer) -> None:
        """After the palette. `links` are from `links.in_walking_order`."""
        tables, blending = self.tables, self._blending
        if not blending.rotations:
            for joint in loop(0, self._joints):
                self._store(tables.affines, joint, self._read(tables.affines, joint, 12))
            return
        self._settle(links)
        for joint in loop(0, self._joints):
            row, sign = self._read(tables.affines, joint, 16), self._signs[joint]
            turn = tuple(flip_sign(x, sign) for x in row[12:])
            if blending.rigid_part:
                shifts = self._palette.rigid_shifts
                shift = tuple(spread(shifts[k, joint], self._copies) for k in range(3))
                self._store(tables.rigid_rows, joint, turn + blending.rigid_part(shift, turn))
            with when(~self._palette.all_rigid | (not blending.has_rigid_path)):
                normal_row = self._read(tables.normal_matrices, joint, 9 * self._normals)
                self._store(tables.carriers, joint, formulas.carrier_row(turn, row, normal_row))

    def agree(self, joints: Buffer, count: Operand) -> Lanes:
        """Whether these rows serve for a list of joints. Lists of two have no links."""
        return (as_lanes(count) > 2) & are_unmarked(self._doubtful, self._all_agree, joints, count)

    def look_up(self, joint: Lanes) -> LookUp:
        own = {table: rows[joint].pinned() for table, rows in self._rows.items()}
        lanes = self.tables.affines.constant(0.0)

        def look_up(table: Buffer, count: int) -> Vector:
            if table not in own:
                return shared_rows(joint)(table, count)
            return tuple(lanes.like(own[table][k].load(0, self._copies)) for k in range(count))

        return look_up

    def _read(self, table: Buffer, joint: Lanes, count: int) -> Vector:
        return tuple(spread(table[joint, k], self._copies) for k in range(count))

    def _store(self, table: Buffer | None, joint: Lanes, row: Vector) -> None:
        self._rows[table][joint].store_components(row)

    def _settle(self, links: Buffer) -> None:
        """A sign of zero is not settled yet, and counts as positive."""
        signs, one = self._signs, self._signs.constant(1.0)[0]
        for joint in loop(0, self._joints):
            signs[joint] = self._doubtful[joint] = one.like(0.0)
        all_agree = Variable(True)
        for link in loop(0, links.shape[0]):
            joint, other = (links.view(2)[link, k] for k in range(2))
            a, b = (tuple(self.tables.affines[j, k] for k in range(12, 16)) for j in (joint, other))
            along = flip_sign(vector.dot(a, b), signs[other])
            signs[joint] = select(signs[joint] == 0.0, flip_sign(one, along), signs[joint])
            with when(~((along * signs[joint] > _LEAST_DOT) & is_regular(a) & is_regular(b))):
                self._doubtful[joint] = one
                all_agree.set(False)
        (self._all_agree,) = all_agree.get()
