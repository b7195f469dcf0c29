"""A rotation as the place of its largest component, and the other three as whole numbers.

The codes run from 0 to `2 * middle`, and `middle` stands for zero, so that zero is exact.
"""

import math

from versors.formulas import vector
from versors.formulas.primitives import Vector, flip_sign, minimum, nearest_integer, select, sqrt
from versors.formulas.rounding import unfused

_LARGEST_SQUARES = 0.76  # three quarters, and room for rounding to the coarsest codes


def encode(q: Vector, middle: Vector) -> Vector:
    with unfused():
        q = vector.normalize(q)
        best: Vector = (abs(q[0]) * 0.0, q[0], *q[1:])
        for k in (1, 2, 3):
            candidate = (float(k), q[k], *q[:k], *q[k + 1 :])
            best = vector.choose(abs(q[k]) > abs(best[1]), candidate, best)
        place, largest, *others = best
        steps = flip_sign(middle[0] * math.sqrt(2.0), largest)
        return (place, *(nearest_integer(x * steps) + middle[0] for x in others))


def decode(fields: Vector, middle: Vector) -> Vector:
    """The rotation, then whether `encode` could have given these fields."""
    place, *codes = fields
    with unfused():
        a, b, c = ((code - middle[0]) / (middle[0] * math.sqrt(2.0)) for code in codes)
        squares = vector.dot((a, b, c), (a, b, c))
        largest = sqrt(1.0 - minimum(squares, 1.0))
        in_range = vector.largest_magnitude(tuple(codes)) <= 2.0 * middle[0]
    return (
        select(place == 0.0, largest, a),
        select(place == 1.0, largest, select(place < 1.0, a, b)),
        select(place == 2.0, largest, select(place < 2.0, b, c)),
        select(place == 3.0, largest, c),
        in_range & (squares <= _LARGEST_SQUARES) & (place <= 3.0),
    )
