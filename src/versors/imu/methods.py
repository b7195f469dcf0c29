"""The methods, and their parameters."""

from dataclasses import dataclass, fields
from typing import Literal, TypeAlias

from versors import arrays
from versors.errors import InvalidInputError


@dataclass(frozen=True)
class _Parameters:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = arrays.finite_floats(getattr(self, field.name), field.name, ())
            arrays.require((value >= 0) & (value <= 1e6), value, field.name, "from 0 to 1e6")


@dataclass(frozen=True)
class Madgwick(_Parameters):
    """Madgwick's gradient-descent filter.

    Args:
        gain: beta, in 1/s. The paper found 0.041 best with a magnetometer, and 0.033 without.
    """

    gain: float = 0.041


@dataclass(frozen=True)
class Mahony(_Parameters):
    """Mahony's explicit complementary filter, with equal weights on gravity and the field.

    Args:
        kp: the proportional gain, in 1/s.
        ki: the integral gain, in 1/s^2, which finds the gyroscope's bias.
    """

    kp: float = 1.0
    ki: float = 0.3


@dataclass(frozen=True, kw_only=True)
class Kalman(_Parameters):
    """DOC"""

    gyr_noise: float = 0.0005
    turn_noise: float = 0.0006
    gyr_bias: float = 0.02
    bias_drift: float = 0.00015
    gyr_scale: float = 0.007
    scale_drift: float = 1e-05
    acc_noise: float = 0.005
    acc_bias: float = 0.05
    acc_drift: float = 0.0003
    travel_time: float = 1.2
    travel_floor: float = 0.12
    travel_factor: float = 0.8
    cruise: float = 0.04
    recovery: float = 0.6
    calm_recovery: float = 0.1
    usual_lean: float = 0.03
    heading_noise: float = 0.0003
    slow: float = 1.5
    hshare: float = 0.2
    mtime: float = 3.0
    attack: float = 1.0
    mag_noise: float = 0.05
    mag_blur: float = 0.001
    iron: float = 0.01
    iron_drift: float = 0.0003
    earth_drift: float = 0.0003
    disturbance: float = 0.03
    first_disturbance: float = 0.005
    disturbance_time: float = 20.0
    disturbance_growth: float = 0.5
    jump_gate: float = 1.0
    iron_jump: float = 3.0
    field_jump: float = 0.5


Method: TypeAlias = Kalman | Madgwick | Mahony
MethodName: TypeAlias = Literal["kalman", "madgwick", "mahony"]
_BY_NAME: dict[str, Method] = {"kalman": Kalman(), "madgwick": Madgwick(), "mahony": Mahony()}


def as_method(method: object) -> Method:
    if isinstance(method, Method):
        return method
    if isinstance(method, str) and method in _BY_NAME:
        return _BY_NAME[method]
    raise InvalidInputError(
        f"method must be one of {', '.join(_BY_NAME)}, or an imu.Kalman(), imu.Madgwick() or "
        f"imu.Mahony(), got {method!r}"
    )
