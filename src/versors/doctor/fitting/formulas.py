"""A helper's motion in one pose, its distance from a wanted one, and the slopes of that.

`values` are a turn, as the x, y and z of a quaternion whose w is 1, and then a scale less 1. `axes`
and `wanted` are three vectors each: the spread of the helper's points, and where it should go.
"""

from versors.formulas import vector
from versors.formulas.primitives import Vector, maximum, minimum
from versors.rig.rules.helpers import LEAST_SCALE, MOST_SCALE

UNKNOWNS = 9
"""The turn, the scale, and a small turn of the frame that both are in."""

_UNITS = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


def misfit(values: Vector, axes: Vector, wanted: Vector) -> Vector:
    """The sum of the squared distances."""
    residuals = _residuals(_placed(values, _rows(axes)), wanted)
    return (vector.dot(residuals, residuals),)


def linearised(values: Vector, axes: Vector, wanted: Vector) -> Vector:
    """Gauss-Newton's terms: the upper triangle of J'J, then J'r, then r'r."""
    turn, spread = values[:3], _rows(axes)
    placed = _placed(values, spread)
    rate = 2.0 / (1.0 + vector.dot(turn, turn))
    spins = [vector.scale(vector.add(unit, vector.cross(turn, unit)), rate) for unit in _UNITS]
    slopes = [[vector.cross(spin, point) for point in placed] for spin in spins]
    for k, (unit, scale) in enumerate(zip(_UNITS, _scales(values), strict=True)):
        unclamped = (scale > LEAST_SCALE) & (scale < MOST_SCALE)
        along = vector.choose(unclamped, _turned(turn, unit), (0.0, 0.0, 0.0))
        slopes.append([vector.scale(along, axis[k]) for axis in spread])
    for unit in _UNITS:
        inner = _placed(values, [vector.cross(unit, axis) for axis in spread])
        pairs = zip(placed, inner, strict=True)
        slopes.append([vector.subtract(vector.cross(unit, a), b) for a, b in pairs])
    rows = [(*x, *y, *z) for x, y, z in slopes]
    residuals = _residuals(placed, wanted)
    normal = (vector.dot(a, b) for k, a in enumerate(rows) for b in rows[k:])
    return (*normal, *(vector.dot(row, residuals) for row in (*rows, residuals)))


def displacement(values: Vector, frame: Vector, pivot: Vector) -> Vector:
    """(3, 4) the motion less the identity. Here `values` start with a shift, and the columns of
    `frame` are the axes of them all."""
    rows = _rows(frame)
    placed, result = _placed(values[3:], rows), []
    for row, unit in zip(rows, _UNITS, strict=True):
        linear = vector.subtract(tuple(vector.dot(row, column) for column in placed), unit)
        result += [*linear, vector.dot(row, values[:3]) - vector.dot(linear, pivot)]
    return tuple(result)


def _rows(matrix: Vector) -> list[Vector]:
    return [matrix[:3], matrix[3:6], matrix[6:]]


def _scales(values: Vector) -> Vector:
    return tuple(minimum(maximum(1.0 + x, LEAST_SCALE), MOST_SCALE) for x in values[3:])


def _turned(turn: Vector, point: Vector) -> Vector:
    once = vector.cross(turn, point)
    rate = 2.0 / (1.0 + vector.dot(turn, turn))
    return vector.add(point, vector.scale(vector.add(once, vector.cross(turn, once)), rate))


def _placed(values: Vector, points: list[Vector]) -> list[Vector]:
    scales = _scales(values)
    stretched = (tuple(x * s for x, s in zip(point, scales, strict=True)) for point in points)
    return [_turned(values[:3], point) for point in stretched]


def _residuals(placed: list[Vector], wanted: Vector) -> Vector:
    return vector.subtract(wanted, (*placed[0], *placed[1], *placed[2]))
