"""Skinning on a GPU: a thread for each joint of each pose, and then for each vertex."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from versors.engine.cuda.source import Array, Scalar, Variable, loop, when
from versors.engine.cuda.warp import WARP, Warp
from versors.formulas import transforms, vector
from versors.formulas.primitives import Mask, Vector, minimum
from versors.skinning import methods
from versors.skinning import palette as steps
from versors.skinning.influences import Influences, LookUp, Step

# A joint's row holds its rows of all three tables, from these places on.
_TABLES = steps.Tables(affines=0, normal_matrices=16, rigid_rows=28)
ROW = 36
POSES_PER_THREAD = 8
HELD = 4
"""How many of a vertex's influences stay in registers from pose to pose."""
BAD_MATRIX, HAS_COLLAPSED, FIRST_POSE = range(3)
"""Places among the flags. That of a pose is set if it is not rigid."""


def fill_palette(
    number: Scalar,
    rows: Scalar,
    joints: Scalar,
    node_count: Scalar,
    nodes: Array,
    inverse_binds: Array,
    world: Array,
    unscaled: Array | None,
    palette: Array,
    flags: Array,
    *,
    method: str,
) -> None:
    blending, warp = methods.METHODS[method], Warp(number, rows)
    pose, joint = divmod(warp.item, joints)
    place, inverse_bind = pose * node_count + nodes[joint], inverse_binds.row(joint, 16)
    m = steps.bind(world.row(place, 16), inverse_bind)
    with when(~transforms.is_usable(m)):
        flags[BAD_MATRIX] = 1
    found = Variable(*steps.rigid_rotation(m) if blending.rotations else (m[0].like(0.0),) * 4)
    with when(~steps.is_rigid(m)):
        flags[FIRST_POSE + pose] = 1
        if blending.rotations:
            source = Variable(*m[:12])
            with when(~steps.has_rotation(m)):
                flags[HAS_COLLAPSED] = 1
                if unscaled:
                    source.set(*steps.bind(unscaled.row(place, 16), inverse_bind)[:12])
            found.set(*steps.rotation(source.get()))
    rotation = found.get()
    rigid_row = rotation + rotation  # only fills the row, for a method that does not read it
    if blending.rigid_part:
        rigid_row = steps.rigid_row(m, rotation, blending.rigid_part)
    warp.set_rows(palette, (*m[:12], *rotation, *steps.normal_row(m), 0.0, 0.0, *rigid_row))


class _OneVertex(Influences):
    """Its joints come heaviest first, in arrays of the shape (slots, vertices)."""

    def __init__(self, slots: Scalar, read: Callable[[Any], tuple[Scalar, LookUp]]) -> None:
        self._count, self._read = slots, read

    def fold(self, size: int, step: Step) -> Vector:
        weight, look_up = self._read(0)
        total = Variable(*step((0.0,) * size, weight.like(1.0), look_up))
        for slot in chain(range(1, HELD), loop(HELD, self._count)):
            weight, look_up = self._read(slot)
            with when(weight > 0.0):
                total.set(*step(total.get(), weight, look_up))
        return total.get()

    def heaviest(
        self,
        value_of: Callable[[LookUp], Vector],
        fallback: Vector,
        usable: Callable[[Vector], Mask] | None = None,
    ) -> Vector:
        found = Variable(*value_of(self._read(0)[1]))
        if usable:
            with when(~usable(found.get())):
                found.set(*super().heaviest(value_of, fallback, usable))
        return found.get()


def deform(
    number: Scalar,
    poses: Scalar,
    vertices: Scalar,
    slots: Scalar,
    joint_count: Scalar,
    targets: Scalar,
    joints: Array,
    weights: Array,
    palette: Array,
    flags: Array,
    own_input: Array | None,
    morph_weights: Array | None,
    *attributes: Any,
    method: str,
    names: tuple[str, ...],
) -> None:
    """`attributes` has, for each of the `names`, its rest values, morph targets and output."""
    rests, deltas, outputs = (dict(zip(names, attributes[k::3], strict=True)) for k in range(3))
    group, part = divmod(number, (vertices + (WARP - 1)) // WARP)
    warp = Warp(part, vertices)
    vertex, blending = warp.item, methods.METHODS[method]
    own = own_input.row(vertex, blending.input_size) if own_input else ()
    rest = {name: rests[name].row(vertex, 4 if name == "tangents" else 3) for name in names}

    def morphed(name: str, pose: Scalar) -> Vector:
        value = Variable(*rest[name][:3])
        if morph_weights and deltas[name]:
            for target in loop(0, targets):
                weight = morph_weights[pose * targets + target]
                with when(~(weight == 0.0)):
                    delta = deltas[name].row(target * vertices + vertex, 3)
                    value.set(*vector.add(value.get(), vector.scale(delta, weight)))
        return value.get()

    def read(pose: Scalar, slot: Any) -> tuple[Scalar, LookUp]:
        place = slot * vertices + vertex

        def look_up(table: Any, count: int) -> Vector:
            return palette.row(pose * joint_count + joints[place], ROW)[table : table + count]

        return weights[place], look_up

    def deform_pose(pose: Scalar, before: methods.Attributes, rigid: bool) -> None:
        influences = _OneVertex(slots, lambda slot: read(pose, slot))
        given = methods.Vertices(_TABLES, influences, before, rigid, own)
        for name, value in methods.deformed(blending, given, lambda name, n: rest[name][:n]):
            warp.set_rows(outputs[name], value, pose * vertices)

    for slot in range(HELD):  # read here, they are known inside the loop
        _ = joints[slot * vertices + vertex], weights[slot * vertices + vertex]
    first = group * POSES_PER_THREAD
    for pose in loop(first, minimum(first + POSES_PER_THREAD, poses)):
        before = {name: morphed(name, pose) for name in names}
        if not blending.has_rigid_path:
            deform_pose(pose, before, False)
        for rigid in (True, False) if blending.has_rigid_path else ():
            with when(flags[FIRST_POSE + pose] == int(not rigid)):
                deform_pose(pose, before, rigid)
