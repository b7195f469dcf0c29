"""Attitude from a gyroscope, an accelerometer and, if there is one, a magnetometer."""

from versors.imu.bank import WorldFrame
from versors.imu.methods import Kalman, Madgwick, Mahony, Method, MethodName
from versors.imu.recording import estimate
from versors.imu.results import Estimate, Skipped
from versors.imu.stream import Filter
from versors.imu.units import AccUnit, GyrUnit

__all__ = [
    "AccUnit",
    "Estimate",
    "Filter",
    "GyrUnit",
    "Kalman",
    "Madgwick",
    "Mahony",
    "Method",
    "MethodName",
    "Skipped",
    "WorldFrame",
    "estimate",
]
