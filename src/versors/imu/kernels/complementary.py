"""Madgwick's and Mahony's filters over a recording."""

from versors.engine.cpu.flow import loop, when
from versors.engine.cpu.kernel import flat_kernel
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.record import Field
from versors.formulas import quaternion, vector
from versors.imu.formulas import complementary
from versors.imu.formulas.complementary import ZERO
from versors.imu.kernels import samples
from versors.imu.kernels.samples import Arrays, Common, Sample, Settings


class State(Common):
    bias = Field(3)


@flat_kernel
def run_filter(start: Lanes, stop: Lanes, _: Buffer, given: Arrays, *, mahony: bool) -> None:
    """The gains follow the settings. Mahony's log has the bias at each sample."""
    settings, gains = Settings(given.settings), given.settings.view(offset=Settings.SIZE)
    for sensor in loop(start, stop):
        state = State(given.states.view(State.SIZE)[sensor])
        for sample, result in samples.samples(given, sensor, state):
            with when(state.seen > 0.0):
                _step(state, sample, gains, mahony)
            _align(state, sample, settings)
            q = quaternion.multiply(settings.to_frame, state.rotation)
            result.view(1).store_components(vector.normalize(q))
            if mahony:
                with when(given.sizes[3] > 0):
                    row = sensor * given.sizes[3] + state.seen.astype(sensor.element)
                    given.log.view(3, 1)[row].store_components(state.bias)
    samples.report_degrees(given, start, stop, State.SIZE)


def _step(state: State, sample: Sample, gains: Buffer, mahony: bool) -> None:
    up = vector.choose(sample.has_acc, vector.normalize(sample.acc), ZERO)
    field = vector.choose(sample.has_mag, vector.normalize(sample.mag), ZERO)
    measured = sample.gyr, up, field, sample.dt
    if mahony:
        state.rotation, state.bias = complementary.mahony(
            state.rotation, state.bias, *measured, gains[0], gains[1]
        )
    else:
        state.rotation = complementary.madgwick(state.rotation, *measured, gains[0])


def _align(state: State, sample: Sample, settings: Settings) -> None:
    """Start from the first usable samples."""
    with when((state.levelled == 0.0) & sample.has_acc):
        state.rotation, state.levelled = samples.first_attitude(settings, sample.acc), 1.0
    with when((state.oriented < state.levelled) & sample.has_mag):
        heading = complementary.heading_to_north(quaternion.rotate(state.rotation, sample.mag))
        state.rotation = quaternion.multiply(complementary.about_z(heading), state.rotation)
        state.oriented = 1.0
