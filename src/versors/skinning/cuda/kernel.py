"""Skinning on a GPU: a thread for each joint of each pose, and then for each vertex."""

from collections.abc import Callable
from itertools import chain
from types import SimpleNamespace
from typing import Any

from versors.engine.cuda.source import Array, Scalar, Variable, loop, when
from versors.engine.cuda.warp import WARP, Warp
from versors.formulas import matrix, transforms, vector
from versors.formulas.primitives import Mask, Vector, minimum, precision, select
from versors.skinning import formulas, methods
from versors.skinning.influences import Influences, LookUp, Step
from versors.skinning.palette import COLLAPSED, RIGID_NOISE

# A joint's row holds the three tables of `skinning.palette.Palette`, from these places on.
_PALETTE: Any = SimpleNamespace(affines=0, normal_matrices=16, rigid_rows=28)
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
    rotations: bool,
) -> None:
    warp = Warp(number, rows)
    pose, joint = divmod(warp.item, joints)
    place, inverse_bind = pose * node_count + nodes[joint], inverse_binds.row(joint, 16)

    def bound(poses: Array) -> Vector:
        given = poses.row(place, 16)
        affine = matrix.compose(given[:12], inverse_bind[:12])
        return vector.choose(inverse_bind[12] > 0.0, affine, matrix.AFFINE_IDENTITY) + given[12:]

    m = bound(world)
    with when(~transforms.is_usable(m)):
        flags[BAD_MATRIX] = 1
    noise = RIGID_NOISE * float(precision(m[0]).eps)
    with when(~matrix.is_near_rotation(matrix.linear_part(m), noise)):
        flags[FIRST_POSE + pose] = 1
    rotation: Vector = (m[0].like(0.0),) * 4
    if rotations:
        found = Variable(*transforms.rotation(m))
        with when(found.get()[4] == 0.0):
            flags[HAS_COLLAPSED] = 1
            if unscaled:
                found.set(*transforms.rotation(bound(unscaled)))
        *nearest, regular = found.get()
        rotation = tuple(select(regular > 0.0, x, COLLAPSED) for x in nearest)
    *carries_normals, handedness = transforms.for_normals(m)
    normal_row = (*matrix.linear_part(tuple(carries_normals)), handedness, 0.0, 0.0)
    dual = formulas.doubled_dual(matrix.translation_part(m[:12]), rotation)
    warp.set_rows(palette, m[:12] + rotation + normal_row + rotation + dual)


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
    shares: Array,
    morph_weights: Array | None,
    *attributes: Any,
    method: str,
    names: tuple[str, ...],
) -> None:
    """`attributes` has, for each of the `names`, its rest values, morph targets and output."""
    rests, deltas, outputs = (dict(zip(names, attributes[k::3], strict=True)) for k in range(3))
    group, part = divmod(number, (vertices + (WARP - 1)) // WARP)
    warp = Warp(part, vertices)
    vertex = warp.item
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
        given = methods.Vertices(_PALETTE, influences, before, rigid, lambda _: (shares[vertex],))
        after = methods.METHODS[method].blend(given)
        for name, value in after.items():
            if name != "positions":
                value = vector.normalize_or(value, rest[name][:3])
            if name == "tangents":
                sign = rest[name][3]
                value += (sign if rigid else sign * methods.handedness(_PALETTE, influences),)
            warp.set_rows(outputs[name], value, pose * vertices)

    for slot in range(HELD):  # read here, they are known inside the loop
        _ = joints[slot * vertices + vertex], weights[slot * vertices + vertex]
    first = group * POSES_PER_THREAD
    for pose in loop(first, minimum(first + POSES_PER_THREAD, poses)):
        before = {name: morphed(name, pose) for name in names}
        if method == "mix":
            deform_pose(pose, before, False)
        for rigid in () if method == "mix" else (True, False):
            with when(flags[FIRST_POSE + pose] == int(not rigid)):
                deform_pose(pose, before, rigid)
