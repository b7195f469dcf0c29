"""Each function's worst error against mpmath. Run this file to print the table in the docs."""

from functools import cache, reduce

import mpmath as mp
import numpy as np

from versors import dualquat, quat

mp.mp.dps = 50


def product(a, b):
    (w, x, y, z), (p, q, r, s) = a, b
    return [
        w * p - x * q - y * r - z * s,
        w * q + x * p + y * s - z * r,
        w * r - x * s + y * p + z * q,
        w * s + x * r - y * q + z * p,
    ]


def conjugate(q):
    return [q[0], *(-x for x in q[1:])]


def scaled(v, factor):
    return [x * factor for x in v]


def unit(v):
    return scaled(v, 1 / mp.norm(v))


def from_rotvec(v):
    half = mp.norm(v) / 2
    return [mp.cos(half), *scaled(v, mp.sinc(half) / 2)]


def log(q):
    sine = mp.norm(q[1:])
    return scaled(q[1:], mp.atan2(sine, q[0]) / sine if sine else 0)


def turn(a, b):
    r = product(conjugate(a), b)
    return scaled(log(scaled(r, mp.sign(r[0]) or 1)), 2)


def angle(a, b):
    return mp.norm(turn(a, b))


def slerp(a, b, t):
    return product(a, from_rotvec(scaled(turn(a, b), t[0])))


def nlerp(a, b, t):
    a, b = unit(a), scaled(unit(b), mp.sign(mp.fdot(a, b)))
    return [x + t[0] * (y - x) for x, y in zip(a, b, strict=True)]


def rotate(q, v):
    return product(product(unit(q), [0, *v]), conjugate(unit(q)))[1:]


def from_euler(angles, sequence):
    axes = np.eye(3)[["xyz".index(letter) for letter in sequence]].tolist()
    return reduce(
        product, (from_rotvec(scaled(axis, a)) for axis, a in zip(axes, angles, strict=True))
    )


def matrix_error(q, m):
    """The angle between `q` and the rotation nearest to `m`, to first order."""
    c = [rotate(conjugate(q), m[k::3]) for k in range(3)]
    return mp.norm([c[1][2] - c[2][1], c[2][0] - c[0][2], c[0][1] - c[1][0]]) / 2


def distance(a, b):
    return mp.norm([x - y for x, y in zip(a, b, strict=True)])


@cache
def inputs(dtype, count):
    """Turns of every size, many near 0 and 180 degrees, from the identity and from elsewhere."""
    rng = np.random.default_rng(7)
    small = 10 ** rng.uniform(-12, 0, count)
    small[:12] = 1e-12
    sizes = np.choose(
        np.arange(count) % 4, [rng.uniform(0, np.pi, count), small, np.pi - small, np.pi + small]
    )
    axes, starts = (
        x / np.linalg.norm(x, axis=1)[:, None]
        for x in (rng.normal(size=(count, n)) for n in (3, 4))
    )
    starts[::3] = 1, 0, 0, 0
    turns = np.column_stack([np.cos(sizes / 2), np.sin(sizes / 2)[:, None] * axes])
    ends = np.array([product(a, b) for a, b in zip(starts, turns, strict=True)])
    euler = rng.uniform(-np.pi, np.pi, (count, 3))
    euler[::2, 1] = (rng.integers(-2, 3, count) * np.pi / 2 + small * (rng.random(count) < 0.8))[
        ::2
    ]
    vectors = rng.normal(size=(count, 3))
    arrays = {
        "a": starts,
        "b": ends,
        "q": turns,
        "axis": axes,
        "angle": sizes,
        "rotvec": axes * sizes[:, None],
        "euler": euler,
    }
    arrays |= {"t": rng.random(count), "v": vectors / np.linalg.norm(vectors, axis=1)[:, None]}
    arrays["matrix"] = np.array(
        [[rotate(q, axis) for axis in np.eye(3).tolist()] for q in turns.tolist()], float
    ).mT
    for sequence in ("zyx", "zxz"):
        arrays[sequence] = np.array([from_euler(row, sequence) for row in euler.tolist()], float)
    return {name: value.astype(dtype) for name, value in arrays.items()}


def either_way(between):
    """Within a rounding step of half a turn, the inputs do not say which way is shorter."""

    def error(found, a, b, t):
        ends = [b]
        terms = mp.fdot(map(abs, a), map(abs, b))
        if abs(mp.fdot(a, b)) < terms * (
            2e-7 if all(x == np.float32(float(x)) for x in b) else 4e-16
        ):
            ends.append([y - 2 * mp.fdot(a, b) * x for x, y in zip(a, b, strict=True)])
        return min(angle(found, between(a, end, t)) for end in ends)

    return error


def euler_cases(sequence):
    options = {"sequence": sequence, "intrinsic": True}
    return {
        f"from_euler {sequence}": (
            "euler",
            lambda e: quat.from_euler(e, **options),
            lambda r, e: angle(r, from_euler(e, sequence)),
        ),
        f"to_euler {sequence}": (
            sequence,
            lambda q: quat.to_euler(q, **options),
            lambda r, q: angle(from_euler(r, sequence), q),
        ),
    }


def sclerp_rotation(a, b, t):
    return dualquat.sclerp(*(dualquat.from_rotation_translation(q, q[:, 1:]) for q in (a, b)), t)[
        :, :4
    ]


# name: its inputs, our call, and the error in radians of one result, given that row's inputs
CASES = {
    "multiply": ("a b", quat.multiply, lambda r, a, b: angle(r, product(a, b))),
    "relative": ("a b", quat.relative, lambda r, a, b: angle(r, product(conjugate(a), b))),
    "rotate": ("q v", quat.rotate, lambda r, q, v: distance(r, rotate(q, v))),
    "angle_between": ("a b", quat.angle_between, lambda r, a, b: abs(r[0] - angle(a, b))),
    "slerp": ("a b t", quat.slerp, either_way(slerp)),
    "nlerp": ("a b t", quat.nlerp, either_way(nlerp)),
    "exp": (
        "rotvec",
        lambda v: quat.exp(np.pad(v / 2, [(0, 0), (1, 0)])),
        lambda r, v: angle(r, from_rotvec(v)),
    ),
    "log": ("q", quat.log, lambda r, q: 2 * distance(r[1:], log(q))),
    "power": ("q t", quat.power, lambda r, q, t: angle(r, from_rotvec(scaled(log(q), 2 * t[0])))),
    "from_matrix": ("matrix", quat.from_matrix, matrix_error),
    "to_matrix": ("q", quat.to_matrix, lambda r, q: matrix_error(q, r)),
    "from_rotvec": ("rotvec", quat.from_rotvec, lambda r, v: angle(r, from_rotvec(v))),
    "to_rotvec": ("q", quat.to_rotvec, lambda r, q: angle(from_rotvec(r), q)),
    "from_axis_angle": (
        "axis angle",
        quat.from_axis_angle,
        lambda r, n, a: angle(r, from_rotvec(scaled(unit(n), a[0]))),
    ),
    "to_axis_angle": (
        "q",
        lambda q: np.column_stack(quat.to_axis_angle(q)),
        lambda r, q: angle(from_rotvec(scaled(unit(r[:3]), r[3])), q),
    ),
    "to_mrp": ("q", quat.to_mrp, lambda r, q: angle([1 - mp.fdot(r, r), *scaled(r, 2)], q)),
    "from_mrp": ("v", quat.from_mrp, lambda r, p: angle(r, [1 - mp.fdot(p, p), *scaled(p, 2)])),
    **euler_cases("zyx"),
    **euler_cases("zxz"),
    "shortest_arc": (
        "axis v",
        quat.shortest_arc,
        lambda r, a, b: distance(rotate(r, unit(a)), unit(b)),
    ),
    "swing_twist": (
        "q v",
        lambda q, v: np.hstack(quat.swing_twist(q, v)),
        lambda r, q, v: angle(product(r[:4], r[4:]), q),
    ),
    "dualquat.sclerp": ("a b t", sclerp_rotation, either_way(slerp)),
}


def worst_error(name, dtype, count):
    names, function, error = CASES[name]
    arguments = [inputs(dtype, count)[key] for key in names.split()]
    found = function(*arguments)
    assert found.dtype == dtype
    assert np.isfinite(found).all()
    rows = zip(*(array.reshape(count, -1).tolist() for array in (found, *arguments)), strict=True)
    return max(float(error(*([mp.mpf(x) for x in part] for part in row))) for row in rows)


if __name__ == "__main__":
    print("| Function | float64 | float32 |\n| --- | --- | --- |")
    for name in CASES:
        errors = (worst_error(name, dtype, 20_000) for dtype in (np.float64, np.float32))
        print(f"| `{name}` |", " | ".join(f"{error:.1e}" for error in errors), "|", flush=True)
