"""Attitude from a gyroscope, an accelerometer and, if there is one, a magnetometer."""

from versors.imu.methods import Kalman, Madgwick, Mahony
from versors.imu.recording import estimate
from versors.imu.results import Estimate, Skipped
from versors.imu.stream import Filter

__all__ = ["Estimate", "Filter", "Kalman", "Madgwick", "Mahony", "Skipped", "estimate"]
