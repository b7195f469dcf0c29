"""Time-optimal parameterisation of a path, within limits on speed and acceleration.

The path is cut into cells along its own time u. Within a cell, x = (du/dt)^2 changes evenly with
u, so the acceleration p' d2u/dt2 + p'' x is linear in the x at the cell's two ends. A forward
and a backward pass then find nearly the largest x that keeps every limit.
"""

import math

import numpy as np

from versors.arrays import Floats


def junction_factors(tangents: Floats, cells: int) -> Floats:
    """From each cell to the next, the factor on x that keeps the velocity; zero at a corner."""
    arriving, leaving = tangents[:, -1, cells - 1 : -1 : cells], tangents[:, 0, cells::cells]
    size = np.maximum(np.abs(tangents).max(axis=(1, 2, 3)), 1e-300)[:, None, None]
    a, b = (np.hstack(list(side / size)) for side in (arriving, leaving))
    length_a, length_b = np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1)
    smooth = np.linalg.norm(a - b, axis=1) < 1e-5
    ratio = length_a / np.maximum(length_b, 1e-300) * (length_b > 0)
    straight = np.linalg.norm(a - b * ratio[:, None], axis=1) < 1e-6 * length_a
    junctions = np.ones(tangents.shape[2] - 1)
    junctions[cells - 1 :: cells] = np.where(smooth, 1, np.where(straight, ratio, 0) ** 2)
    return junctions


def time_optimal_profile(
    speed: Floats, tangent: Floats, second_derivative: Floats, widths: Floats, junctions: Floats
) -> tuple[Floats, Floats]:
    """x at the start and end of each cell. The arrays (limits, points, cells, 3) are p' over the
    limit of speed, and p' and p'' over the limit of acceleration.

    x is first capped where it could be held steady. Each pass then needs only its upper bound.
    """
    load = np.maximum(np.vecdot(speed, speed), np.linalg.norm(second_derivative, axis=-1)).max(
        axis=(0, 1)
    )
    caps = (1 / np.maximum(load, 1e-60)).tolist()
    fraction = np.linspace(0, 1, tangent.shape[1])[:, None, None]
    gain = tangent / (2 * widths[:, None])
    by_first, by_last = (
        (1 - fraction) * second_derivative - gain,
        fraction * second_derivative + gain,
    )

    def sweep(near: Floats, far: Floats, bounds: list[float], factors: list[float]) -> Floats:
        """Each cell's far x, as large as |near x + far y| <= 1 allows, from x = 0."""
        products = np.array([np.vecdot(a, b) for a, b in ((far, far), (near, far), (near, near))])
        rows = products.reshape(3, -1, len(widths)).T
        x, reached = 0.0, []
        for row, bound, factor in zip(rows, bounds, factors, strict=True):
            y = bound
            for ff, nf, nn in row.tolist():
                if y > x and ff * y * y + 2 * nf * x * y + nn * x * x > 1 and ff > 0:
                    root = (math.sqrt(max((nf * nf - ff * nn) * x * x + ff, 0)) - nf * x) / ff
                    y = min(y, max(root, x))
            reached.append(y)
            x = y * factor
        return np.array(reached)

    with np.errstate(divide="ignore"):
        onward = np.where(junctions > 0, np.array(caps[1:]) / junctions, 0)
        back = np.where(junctions > 0, 1 / junctions, 0)
    last = sweep(
        by_first, by_last, np.minimum(caps, np.append(onward, 0)).tolist(), [*junctions, 0]
    )
    first = np.append(0, last[:-1] * junctions)
    first = sweep(
        by_last[:, :, ::-1], by_first[:, :, ::-1], first[::-1].tolist(), [*back[::-1], 0]
    )[::-1]
    return first, np.append(first[1:] * back, 0)
