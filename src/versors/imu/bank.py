"""The state of a filter for each sensor, and the calls of their kernels, which check no bounds."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks, quat
from versors.arrays import FLOAT64, Floats
from versors.engine.cpu import threads
from versors.engine.cpu.flow import DONE
from versors.engine.cpu.kernel import Kernel
from versors.errors import InvalidInputError
from versors.formulas import quaternion
from versors.imu import units
from versors.imu.kernels import complementary as imu_complementary
from versors.imu.kernels import forward
from versors.imu.kernels import state as imu_state
from versors.imu.kernels.samples import Common, Settings
from versors.imu.methods import Kalman, Mahony, as_method
from versors.imu.results import Skipped

WorldFrame = Literal["ENU", "NED", "NWU"]
"""The world's x, y and z axes: east, north, up; north, east, down; or north, west, up."""
_FROM_NWU = {
    "ENU": (0.5**0.5, 0.0, 0.0, 0.5**0.5),
    "NED": (0.0, 1.0, 0.0, 0.0),
    "NWU": (1.0, 0.0, 0.0, 0.0),
}

LARGEST = 1e12  # rate or range
FIRST_STEP = 1e-3
"""The weight of the first sample, in seconds. Nothing turns before it."""
_ROWS_AT_ONCE = 16_384  # of arrays that need converting: the copies then stay in the cache
_SAMPLE_NS = 60.0
_STRONGEST_FORCE, _STRONGEST_FIELD = 1000.0, 1e12
_LEAST_SCALES = 250 * units.GYR_UNITS["deg/s"], 2 * units.ACC_UNITS["g"]
_ALL = slice(None)
NO_LOG = np.empty((0, 0, 0))


class FilterBank:
    """The arguments are those of `imu.Filter`."""

    def __init__(
        self,
        sensors: tuple[int, ...],
        method: object,
        frame: str,
        initial: ArrayLike | None,
        unit_names: tuple[str, str],
        ranges: tuple[float | None, float | None, float | None],
        check_units: bool,
    ) -> None:
        self.sensors, self.method, self.unit_names = sensors, as_method(method), unit_names
        names = imu_state.Tuning.names() if isinstance(self.method, Kalman) else vars(self.method)
        parameters = [float(getattr(self.method, name)) for name in names]
        self.settings = np.append(np.zeros(Settings.SIZE), parameters)
        self._configure(frame, ranges, check_units)
        size = (imu_state if isinstance(self.method, Kalman) else imu_complementary).State.SIZE
        self.states = arrays.aligned_empty((int(np.prod(sensors)), size), FLOAT64)
        self.states[:] = 0
        self.states[:, Common.rotation.place] = quaternion.conjugate(_FROM_NWU[frame])
        if initial is not None:
            self._start_from(initial)

    @property
    def kernel(self) -> Kernel:
        """Not kept, since compiled code cannot be pickled."""
        if isinstance(self.method, Kalman):
            return forward.run_filter(FLOAT64)
        return imu_complementary.run_filter(FLOAT64, mahony=isinstance(self.method, Mahony))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, states=arrays.aligned_copy(state["states"]))

    def _configure(self, frame: str, ranges: tuple[float | None, ...], check_units: bool) -> None:
        checks.one_of(frame, "frame", tuple(_FROM_NWU))
        gyr = units.factor(self.unit_names[0], "gyr_unit", units.GYR_UNITS)
        acc = units.factor(self.unit_names[1], "acc_unit", units.ACC_UNITS)
        widest = units.FASTEST_TURN / gyr, _STRONGEST_FORCE / acc, _STRONGEST_FIELD
        self.settings[Settings.to_frame.place] = _FROM_NWU[frame]
        self.settings[Settings.up.place] = 0, 0, -1 if frame == "NED" else 1
        self.settings[Settings.factors.place] = gyr, acc
        # Converters stop a count short of the nominal range, and calibration shifts that a little.
        self.settings[Settings.ranges.place] = [
            default if given is None else 0.995 * checks.positive(given, f"{name}_range", LARGEST)
            for name, given, default in zip(Skipped._fields, ranges, widest, strict=True)
        ]
        self.settings[Settings.least_scales.place] = [
            least if given is None else np.inf
            for least, given in zip(_LEAST_SCALES, ranges, strict=False)
        ]
        suspicious = check_units and ranges[0] is None and self.unit_names[0] == "rad/s"
        self.settings[Settings.fastest.place] = units.FASTEST_TURN if suspicious else np.inf

    def _start_from(self, initial: ArrayLike) -> None:
        given = checks.as_floats(initial, "initial", (..., 4), FLOAT64)
        checks.require_rotations(given, "initial")
        if given.shape[:-1] not in ((), self.sensors):
            raise InvalidInputError(
                f"initial must have shape {(*self.sensors, 4)}, got {given.shape}"
            )
        from_frame = self.states[:, Common.rotation.place]
        from_frame[:] = quat.multiply(from_frame, quat.normalize(given).reshape(-1, 4))
        self.states[:, [Common.levelled.place, Common.oriented.place]] = 1

    @property
    def skipped(self) -> Skipped:
        counts = self.states[:, Common.skipped.place].T.astype(np.int64)
        return Skipped(*(c.reshape(self.sensors) if self.sensors else int(c[0]) for c in counts))

    def run(
        self,
        readings: list[Floats],
        steps: Floats,
        out: Floats,
        log: NDArray[Any] = NO_LOG,
        which: slice = _ALL,
    ) -> None:
        """Filter (samples, sensors, 3) readings into `out`. `log` is (sensors, rows, size)."""
        count, sensors, _ = out.shape
        length = max(_ROWS_AT_ONCE // max(sensors, 1), 64)
        for start in range(0, count, length):
            part = slice(start, start + length)
            given = [np.require(a[part], FLOAT64, ("C", "A")) for a in (steps, *readings)]
            result = out[part] if out.dtype == FLOAT64 else np.empty(out[part].shape)
            sizes = np.array([len(result), sensors, len(readings) - 2, *log.shape[1:]], np.int64)
            arguments = sizes, self.settings, self.states[which], log, *given[:3], given[-1], result
            status = threads.run(self.kernel, sensors, _SAMPLE_NS * len(result), 0, arguments)
            if out.dtype != FLOAT64:
                out[part] = result
            if status != DONE:
                raise units.too_fast(self.unit_names[0])


def as_readings(shape: arrays.Shape, gyr: ArrayLike, **others: ArrayLike | None) -> list[Floats]:
    """`gyr`, which fits `shape`, then the others, of which only `mag` may be missing."""
    first = checks.as_floats(gyr, "gyr", shape)
    return [first] + [
        checks.as_floats(value, name, first.shape)  # type: ignore[arg-type]
        for name, value in others.items()
        if value is not None or name != "mag"
    ]
