"""Fit the polynomials of `versors.formulas.series` and print their coefficient tables."""

import mpmath

mpmath.mp.dps = 50


def asin_over_root(z):
    return mpmath.asin(mpmath.sqrt(z)) / mpmath.sqrt(z)


def sinc_of_root(z):
    return mpmath.sinc(mpmath.sqrt(z))


# Two aligned quaternions are at most a right angle apart. The margins cover rounding.
FITS = {
    "_ASIN_OVER_ROOT": (asin_over_root, 0.5001),
    "_SINC_OF_ROOT": (sinc_of_root, 2.468),
}
TOLERANCES = {32: 2.0**-25, 64: 2.0**-54}


def fit(function, end, tolerance):
    """The shortest 1 + z p(z) within `tolerance` on [0, end]: exact at zero by construction."""
    for terms in range(2, 40):
        tail, error = mpmath.chebyfit(
            lambda z: (function(z) - 1) / z, [1e-25, end], terms, error=True, asc=True
        )
        if error * end < tolerance:
            return (1.0, *map(float, tail))
    raise ArithmeticError(f"{function.__name__} does not converge")


if __name__ == "__main__":
    for name, (function, end) in FITS.items():
        table = {bits: fit(function, end, tolerance) for bits, tolerance in TOLERANCES.items()}
        print(f"{name} = {table}")
