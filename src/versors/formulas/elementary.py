"""Sine, cosine, arctangent, exponential and logarithm, from arithmetic alone."""

import math
from functools import singledispatch

from versors.formulas import series
from versors.formulas.primitives import (
    Real,
    Vector,
    mantissa_and_exponent,
    maximum,
    minimum,
    nearest_integer,
    power_of_two,
    precision,
    rounded,
    select,
    shortcut,
    sqrt,
)


def _reduce(x: Real, parts: tuple[float, ...]) -> tuple[Real, Real]:
    """The nearest whole multiple of the sum of `parts`, and what is left of `x`."""
    count = nearest_integer(x * (1.0 / sum(parts)))
    for part in parts:
        x = rounded(x) - count * part
    return count, x


@singledispatch
def cos_and_sin(x: Real) -> tuple[Real, Real]:
    half_turns, rest = _reduce(x, series.PI_PARTS[precision(x).bits])
    rest = maximum(-2.0, minimum(2.0, rest))  # for an angle so huge that its digits mean nothing
    sign = 1.0 - 2.0 * abs(half_turns - 2.0 * nearest_integer(0.5 * half_turns))
    squared = rest * rest
    return sign * series.cos_of_root(squared), sign * rest * series.sinc_of_root(squared)


def cos_and_sinc_of_root(z: Real) -> Vector:
    """cos(x) and sin(x) / x for x = sqrt(z). Smooth at zero, where the root is not."""

    def wide() -> Vector:
        x = sqrt(select(z < 1.0, 1.0, z))
        cosine, sine = cos_and_sin(x)
        return cosine, sine / x

    quick = series.cos_of_root(z), series.sinc_of_root(z)
    return shortcut(z < series.RIGHT_ANGLE_SQUARED, quick, wide)


def sinc_slope(z: Real, cosine: Real, sinc: Real) -> Real:
    """(cosine - sinc) / z, without the cancellation near zero."""

    def wide() -> Vector:
        return ((cosine - sinc) / select(z < 1.0, 1.0, z),)

    return shortcut(z < series.RIGHT_ANGLE_SQUARED, (series.sinc_slope(z),), wide)[0]


def atan2(y: Real, x: Real) -> Real:
    """Unlike libm's, it ignores the sign of a zero, which `q` and `-q` would not agree on."""
    steep = abs(y) > abs(x)
    low, high = select(steep, abs(x), abs(y)), select(steep, abs(y), abs(x))
    far = low > math.tan(math.pi / 8) * high
    divisor = select(far, low + high, high)
    tangent = select(far, low - high, low) / select(divisor == 0.0, 1.0, divisor)
    angle = tangent * series.atan_over_root(tangent * tangent)
    angle = select(far, angle + math.pi / 4, angle)
    angle = select(steep, math.pi / 2 - angle, angle)
    angle = select(x < 0.0, math.pi - angle, angle)
    return select(y < 0.0, -angle, angle)


def exp(x: Real) -> Real:
    limits = precision(x)
    reach = 1.2 * math.log(float(limits.max))  # past this, the result is zero or infinite
    count, rest = _reduce(maximum(-reach, minimum(reach, x)), series.LN2_PARTS[limits.bits])
    half = nearest_integer(0.5 * count)
    return series.exp_near_zero(rest) * power_of_two(half) * power_of_two(count - half)


def log(x: Real) -> Real:
    """For `x` of zero or more."""
    subnormal = x < float(precision(x).tiny)
    mantissa, exponent = mantissa_and_exponent(select(subnormal, x * 2.0**60, x))
    high = mantissa > math.sqrt(2.0)
    mantissa = select(high, 0.5 * mantissa, mantissa)
    exponent = select(high, exponent + 1.0, exponent)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    whole = select(subnormal, exponent - 60.0, exponent) * math.log(2.0)
    result = 2.0 * ratio * series.atanh_over_root(ratio * ratio) + whole
    return select(x == 0.0, -math.inf, select(x < math.inf, result, x))
