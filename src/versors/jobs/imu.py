"""From a table of inertial readings to a file of rotations."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from versors import formats, imu, quat
from versors.errors import FileError, InvalidInputError
from versors.formats import tables
from versors.formats.files import naming, suffix_of
from versors.formats.tables.columns import understand
from versors.formats.tables.options import Hints, TableOptions
from versors.formats.tables.sensors import read_sensors
from versors.imu import WorldFrame
from versors.imu.methods import Method, MethodName
from versors.imu.results import concatenate
from versors.imu.units import AccUnit, GyrUnit
from versors.jobs import plots
from versors.jobs.motion_io import file_to_file, write_motion
from versors.jobs.options import require_hints
from versors.motion.recording import Recording

_FOR_ROTATIONS = ("layout", "order", "euler", "angle_unit")
_AS_OPTIONS = {
    r'(gyr|acc)_unit="(.*?)"': r"--\1-unit \2",
    "check_units=False": "--no-check-units",
    "Scale them, or pass timedelta64": "Give --time-unit",
    'offline=True needs method="kalman"': "--offline needs --method kalman",
}


def estimate_attitude(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    frame: WorldFrame = "ENU",
    offline: bool = False,
    method: Method | MethodName = "kalman",
    mag: bool = True,
    gyr_unit: GyrUnit | None = None,
    acc_unit: AccUnit | None = None,
    gyr_range: float | None = None,
    acc_range: float | None = None,
    check_units: bool = True,
    plot: str | os.PathLike[str] | None = None,
    **hints: Unpack[Hints],
) -> imu.Estimate:
    """`imu.estimate` from file to file. Units come from the header, or else are rad/s and m/s^2.

    Where the clock starts again, so does the filter, and the later take follows a break.

    Args:
        source: a table of readings.
        output: a table, or a BVH, glTF or USD file.
        frame: the world's axes: "ENU", "NED" or "NWU".
        offline: let later samples improve earlier ones.
        method: "kalman", "madgwick" or "mahony", or one of their classes with other parameters.
        mag: False leaves the magnetometer unused.
        gyr_unit: "rad/s" or "deg/s", in place of the header's.
        acc_unit: "m/s^2" or "g", in place of the header's.
        gyr_range: where the gyroscope saturates, in its unit.
        acc_range: where the accelerometer saturates, in its unit.
        check_units: refuse data that is plainly in other units.
        plot: a .png, .svg or .pdf file for a picture of the angles, the bias and the uncertainty.
        hints: `time_unit`, `rate`, `columns` and `encoding`, as for `read_table`.

    Returns:
        The estimate whose rotations were written.

    Raises:
        FileError: if a file is bad, or an output would replace the input.
        InvalidInputError: if an option is bad, or has no effect.

    Examples:
        >>> import numpy as np, versors
        >>> at_rest = np.tile([0, 0, 0, 0, 0, 9.81], (50, 1))
        >>> np.savetxt("imu.csv", at_rest, delimiter=",", header="gx,gy,gz,ax,ay,az")
        >>> versors.estimate_attitude("imu.csv", "attitude.csv", rate=100).rotations.shape
        (50, 4)
    """
    require_hints(hints)
    for name in _FOR_ROTATIONS:
        if hints.get(name) is not None:
            raise formats.no_effect(source, name, "a table of rotations")
    picture = None if plot is None else plots.destination(plot)
    with file_to_file(source, output, picture) as (file, out):
        with naming(file):
            suffix_of(file, tables.SUFFIXES)
            readings = read_sensors(file, TableOptions(**hints), mag)
            edges = [0, *readings.restarts, len(readings.times)]
            try:
                takes = [
                    imu.estimate(
                        readings.gyr[take],
                        readings.acc[take],
                        None if readings.mag is None else readings.mag[take],
                        times=readings.times[take],
                        frame=frame,
                        offline=offline,
                        method=method,
                        gyr_unit=gyr_unit or readings.gyr_unit or "rad/s",
                        acc_unit=acc_unit or readings.acc_unit or "m/s^2",
                        gyr_range=gyr_range,
                        acc_range=acc_range,
                        check_units=check_units,
                    )
                    for take in map(slice, edges, edges[1:])
                ]
            except InvalidInputError as error:
                raise FileError(_in_terms_of_options(str(error))) from None
        estimate = concatenate(takes)
        recording = Recording(
            readings.times,
            estimate.rotations,
            breaks=np.isin(np.arange(edges[-1]), readings.restarts),
            extras={_apart(name): column for name, column in readings.extras.items()},
            title=readings.title,
            comments=readings.comments,
            source=readings.style,
        )
        write_motion(recording, file, out)
        if picture:
            _draw(recording, estimate, picture, out)
    return estimate


def _in_terms_of_options(message: str) -> str:
    for argument, option in _AS_OPTIONS.items():
        message = re.sub(argument, option, message)
    return message


def _apart(heading: str) -> str:
    """A sensor's own attitude is kept, under a name that will not be read as a second one."""
    return f"{heading} as recorded" if understand(0, heading).kind else heading


def _draw(recording: Recording, estimate: imu.Estimate, path: Path, output: Path) -> None:
    euler: Any = {"sequence": "zyx", "intrinsic": True, "degrees": True}
    angles = quat.to_euler(recording.rotations, **euler)
    angles[1:][np.abs(np.diff(angles, axis=0)) > 180] = np.nan  # no line across a wrap
    curves = {"degrees": (angles, ["yaw", "pitch", "roll"])}
    if estimate.bias is not None:
        curves["gyroscope bias, degrees/s"] = np.degrees(estimate.bias), list("xyz")
    if estimate.covariance is not None:
        spread = np.sqrt(np.diagonal(estimate.covariance, axis1=1, axis2=2))
        curves["uncertainty, degrees"] = np.degrees(spread).clip(max=10), list("xyz")
    with plots.panels(path, output, output.stem, list(curves)) as axes:
        for panel, (values, names) in zip(axes, curves.values(), strict=True):
            panel.plot(recording.seconds, values, label=names, lw=1)
