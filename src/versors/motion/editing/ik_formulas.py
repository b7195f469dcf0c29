"""Inverse kinematics. Points are all in one frame, and so are the turns that come out."""

from versors.formulas import aiming, elementary, quaternion, vector
from versors.formulas.primitives import Real, Vector, maximum, minimum, precision, select, sqrt


def _across(v: Vector, axis: Vector, fallback: Vector) -> Vector:
    """The unit vector along the part of `v` that is square to the unit `axis`."""
    part = vector.subtract(v, vector.scale(axis, vector.dot(v, axis)))
    squared = vector.dot(part, part)
    clear = squared > 100.0 * float(precision(squared).eps) * vector.dot(v, v)
    return vector.choose(clear, vector.normalize_or(part, fallback), fallback)


def _any_across(axis: Vector) -> Vector:
    x, y, z = axis
    return vector.normalize(vector.choose(abs(z) < 0.9, (-y, x, 0.0 * x), (0.0 * x, -z, y)))


def _about(axis: Vector, a: Vector, b: Vector) -> Vector:
    """The turn about the unit `axis` that takes `a` nearest to `b`."""
    cosine = vector.dot(a, b) - vector.dot(a, axis) * vector.dot(b, axis)
    angle = elementary.atan2(vector.dot(axis, vector.cross(a, b)), cosine)
    half_cosine, half_sine = elementary.cos_and_sin(0.5 * angle)
    return (half_cosine, *vector.scale(axis, half_sine))


def two_bones(
    root: Vector, middle: Vector, end: Vector, target: Vector, pole: Vector, *, has_pole: bool
) -> Vector:
    """The turn of the root, then that of the middle joint before the root has turned."""
    upper, a = vector.direction(vector.subtract(middle, root), quaternion.X_AXIS)
    lower, b = vector.direction(vector.subtract(end, middle), upper)
    line, _ = vector.direction(vector.subtract(end, root), upper)
    aim, distance = vector.direction(vector.subtract(target, root), line)
    toward_pole = vector.subtract(pole, root)
    bend = _across(upper, line, _across(toward_pole, line, _any_across(line)))
    hinge = _across(
        vector.cross(upper, lower),
        upper,
        vector.normalize_or(vector.cross(bend, line), _any_across(upper)),
    )

    tiny = float(precision(a).tiny)
    cosine = minimum(
        maximum((distance * distance - a * a - b * b) / (2.0 * a * b + tiny), -1.0), 1.0
    )
    sideways = vector.cross(hinge, upper)
    bent = vector.add(
        vector.scale(upper, cosine), vector.scale(sideways, sqrt(1.0 - cosine * cosine))
    )
    elbow = _about(hinge, lower, bent)
    reach, _ = vector.direction(vector.add(vector.scale(upper, a), vector.scale(bent, b)), sideways)
    swing = aiming.shortest_arc(reach, aim)
    if has_pole:
        outward = quaternion.rotate(swing, vector.cross(reach, hinge))
        swing = quaternion.multiply(_about(aim, outward, _across(toward_pole, aim, outward)), swing)
    return swing + elbow


def aim(forward: Vector, up: Vector, direction: Vector, pole: Vector, *, has_pole: bool) -> Vector:
    """The turn that takes `forward` along `direction`, and `up` as near to `pole` as it can."""
    forward, _ = vector.direction(forward, quaternion.X_AXIS)
    direction, _ = vector.direction(direction, forward)
    swing = aiming.shortest_arc(forward, direction)
    if not has_pole:
        return swing
    raised = _across(quaternion.rotate(swing, up), direction, _any_across(direction))
    return quaternion.multiply(_about(direction, raised, _across(pole, direction, raised)), swing)


def pull(q: Vector, end: Vector, target: Vector, axis: Vector, hinged: Real) -> Vector:
    """`q`, turned so that the point `end` of its own frame points to `target` in its parent's."""
    wanted = quaternion.rotate(quaternion.conjugate(q), target)
    start, _ = vector.direction(end, axis)
    free = aiming.shortest_arc(start, vector.direction(wanted, start)[0])
    return quaternion.multiply(q, vector.choose(hinged, _about(axis, end, wanted), free))


def limited(q: Vector, axis: Vector, least: Real, most: Real, cone: Real) -> Vector:
    """With its twist about `axis` from `least` to `most`, and its swing within `cone`."""
    parts = aiming.swing_twist(q, axis)
    swing, twist = quaternion.canonical(parts[:4]), parts[4:]
    middle, half = 0.5 * (least + most), 0.5 * (most - least)
    cosine, sine = elementary.cos_and_sin(0.5 * middle)
    along = vector.dot(twist[1:], axis)
    x, y = twist[0] * cosine + along * sine, along * cosine - twist[0] * sine
    off = 2.0 * elementary.atan2(select(x < 0.0, -y, y), abs(x))
    cosine, sine = elementary.cos_and_sin(0.5 * (middle + minimum(maximum(off, -half), half)))
    side, size = vector.direction(swing[1:], quaternion.X_AXIS)
    narrow = elementary.cos_and_sin(minimum(elementary.atan2(size, swing[0]), 0.5 * cone))
    return quaternion.multiply(
        (narrow[0], *vector.scale(side, narrow[1])), (cosine, *vector.scale(axis, sine))
    )
