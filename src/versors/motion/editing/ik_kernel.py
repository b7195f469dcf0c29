"""Cyclic coordinate descent: each joint of a chain in turn points its end at the target."""

from versors.engine.cpu.flow import Variable, loop, loop_while
from versors.engine.cpu.kernel import kernel
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.formulas import quaternion, vector
from versors.formulas.primitives import Vector
from versors.motion.editing import ik_formulas

LIMIT_SIZE = 10
"""A joint's limits: its rest rotation, the axis, the least and most twist, and the swing."""


def _read(row: Buffer, count: int, first: int = 0) -> Vector:
    return tuple(row[first + k] for k in range(count))


def _write(row: Buffer, values: Vector) -> None:
    for k, value in enumerate(values):
        row[k] = value


@kernel
def descend(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    limits: Buffer,
    bones: Buffer,
    targets: Buffer,
    sweeps: Lanes,
    tolerance: Lanes,
    rotations: Buffer,
    misses: Buffer,
) -> None:
    """`bones` (poses, joints, 3) lead from each joint to the next, in its own frame, and `targets`
    (poses, 3) from the first joint. `rotations` (poses, joints, 4) change in place."""
    joints = limits.shape[0]
    wanted = scratch.carve(limits.element, 0)[0].view(3)
    for pose in loop(start, stop):
        target = _read(targets[pose], 3)
        state = Variable(0, tolerance + 1.0)
        for _ in loop_while(lambda: (state.get()[0] < sweeps) & (state.get()[1] > tolerance)):  # noqa: B023
            point = Variable(*target)
            for joint in loop(0, joints):  # the target, as each joint's parent sees it
                _write(wanted[joint], point.get())
                q, bone = _read(rotations[pose, joint], 4), _read(bones[pose, joint], 3)
                point.set(
                    *vector.subtract(quaternion.rotate(quaternion.conjugate(q), point.get()), bone)
                )
            point.set(0.0, 0.0, 0.0)
            for back in loop(0, joints):
                joint = joints - 1 - back
                end = vector.add(point.get(), _read(bones[pose, joint], 3))
                rest, axis = _read(limits[joint], 4), _read(limits[joint], 3, 4)
                least, most, cone = _read(limits[joint], 3, 7)
                q = _read(rotations[pose, joint], 4)
                q = ik_formulas.pull(q, end, _read(wanted[joint], 3), axis, cone == 0.0)
                bent = ik_formulas.limited(quaternion.relative(rest, q), axis, least, most, cone)
                q = vector.normalize(quaternion.multiply(rest, bent))
                _write(rotations[pose, joint], q)
                point.set(*quaternion.rotate(q, end))
            state.set(state.get()[0] + 1, *vector.distance(point.get(), target))
        misses[pose] = state.get()[1]
