"""The backward pass of `imu.Kalman`, which gives each sample the benefit of later ones."""

from versors.formulas import complementary, conversions, inertial, quaternion, vector
from versors.formulas.inertial import (
    ATTITUDE,
    BIAS,
    DISTURBANCE,
    EARTH,
    HEADING,
    IRON,
    TILT,
    TRAVEL,
    VELOCITY,
    WITH_FIELD,
    WITHOUT_FIELD,
)
from versors.formulas.primitives import Vector, maximum, select
from versors.formulas.quaternion import conjugate, multiply
from versors.kernels.flow import Variable, loop, when
from versors.kernels.imu_samples import Settings
from versors.kernels.imu_state import Trace, Tuning
from versors.kernels.kalman import Adjoint
from versors.kernels.kernel import unchecked_kernel
from versors.kernels.lanes import INDEX, Lanes
from versors.kernels.memory import Buffer


@unchecked_kernel
def smooth(settings: Buffer, log: Buffer, rows: Lanes, rotations: Buffer, samples: Lanes) -> None:
    """Rewrite one sensor's `rotations`, and the biases in its `log` of `Trace`s."""
    to_frame, tuning = Settings(settings).to_frame, Tuning(settings.view(offset=Settings.SIZE))
    traces, rotations = log.view(Trace.SIZE), rotations.view(4, 1)
    tilt, full = Adjoint(log, WITHOUT_FIELD), Adjoint(log, WITH_FIELD)
    last = Trace(traces[rows - 1])
    zero = last.heading.like(0.0)
    # What the block after hands back. A fix takes the strapdown attitude to the smoothed one.
    fix, heading = Variable(*map(zero.like, quaternion.IDENTITY)), Variable(last.heading)
    bias, stop = Variable(*last.bias), Variable(samples)
    offset = Variable(zero)  # of the heading, from a later field that proved better
    ending = Variable(*last.to_world)
    inherits = Variable(True, False)  # the fix and the heading, for want of a link to the past
    for countdown in loop(0, rows):
        trace = Trace(traces[rows - 1 - countdown])
        own_fix = conversions.from_rotvec(tuple(tilt.shift(trace.attitude_rows[i]) for i in ATTITUDE))
        turned = tilt.shift(trace.attitude_rows[HEADING])
        own_heading = trace.heading + full.shift(trace.heading_row[0]) - turned
        own_heading = select(trace.with_field + trace.field_aligning > 0.0, own_heading, 0.0)
        fix.set(*vector.choose(inherits.get()[0], fix.get(), own_fix))
        offset.set(select(inherits.get()[1], heading.get()[0] - own_heading, offset.get()[0]))
        heading.set(own_heading + offset.get()[0])
        to_world = multiply(to_frame, complementary.about_z(*heading.get()))
        beginning = multiply(to_world, fix.get())

        start = trace.sample.astype(INDEX)
        undo = conjugate(trace.to_world)
        ending.set(*vector.choose(inherits.get()[0], beginning, ending.get()))
        _blend(rotations, start, *stop.get(), multiply(beginning, undo), multiply(ending.get(), undo))
        trace.bias = bias.get()

        _step_back(tilt, trace, trace.tilt_gains)
        with when(trace.field_aligning > 0.0):
            full.forget([HEADING, *EARTH, *DISTURBANCE])
        with when(trace.iron_forgotten > 0.0):
            full.forget(IRON)
        with when(trace.field_used > 0.0):
            for k, row in reversed(list(enumerate(inertial.field_rows(trace.block)))):
                full.observe(row, trace.full_gains[5 + k])
        with when(trace.with_field > 0.0):
            _step_back(full, trace, trace.full_gains)
        pull = [select(trace.with_field > 0.0, full.pull[i], tilt.pull[i]) for i in BIAS]
        bias.set(*vector.subtract(bias.get(), vector.scale(tuple(pull), trace.bias_noise)))
        tilt.predict(inertial.transition(trace.block, tuning, with_field=False))
        with when(trace.with_field > 0.0):
            full.predict(inertial.transition(trace.block, tuning, with_field=True))

        fix.set(*multiply(fix.get(), multiply(trace.after, conjugate(trace.before))))
        ending.set(*multiply(to_world, fix.get()))
        linked = trace.lost == 0.0
        brief = (trace.with_field == 0.0) | (trace.aligning > 0.0) | (2 * start < samples)
        superseded = (trace.aligning > 0.0) | ((trace.field_aligning > 0.0) & brief)
        inherits.set(linked & (trace.aligning > 0.0), linked & superseded)
        offset.set(select(linked & (trace.field_aligning == 0.0), offset.get()[0], 0.0))
        with when(~linked):
            previous = Trace(traces[maximum(rows - 2 - countdown, 0)])
            ending.set(*previous.to_world)
        stop.set(start)


def _step_back(adjoint: Adjoint, trace: Trace, gains: Buffer) -> None:
    """Undo the measurements of `imu_tilt.advance`."""
    with when(trace.resting > 0.0):
        for k in (2, 1, 0):
            adjoint.observe({BIAS[k]: 1.0}, gains[2 + k])
    with when((trace.aligning == 0.0) & (trace.block.acc_seconds > 0.0)):
        for k in (1, 0):
            adjoint.observe({TRAVEL[k]: 1.0}, gains[k])
    with when(trace.aligning > 0.0):
        adjoint.forget([*TILT, *VELOCITY, *TRAVEL])


def _blend(rotations: Buffer, start: Lanes, stop: Lanes, first: Vector, last: Vector) -> None:
    """Turn these samples by a rotation that goes evenly from `first` to `last`."""
    change = vector.subtract(quaternion.align(last, first), first)
    slope = vector.divide(change, (stop - start).astype(rotations.element))
    for index in loop(start, stop):
        turn = vector.add(first, vector.scale(slope, (index - start).astype(rotations.element)))
        q = multiply(turn, tuple(rotations[index, k, 0] for k in range(4)))
        rotations[index].store_components(vector.normalize(q))
