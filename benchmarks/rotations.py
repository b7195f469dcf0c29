"""The array functions in float64, in time per element, each beside its fastest peer."""

from functools import partial

import numpy as np
import quaternion as npq
import quaternionic
from pytransform3d import batch_rotations as pt
from pytransform3d import trajectories as pt_poses
from scipy.spatial.transform import Rotation

from benchmarks.timing import race, row
from versors import dualquat, quat

SIZES = {"100": 100, "10k": 10_000, "1M": 1_000_000}
NPQ, QIC, PT, SCIPY = "numpy-quaternion", "quaternionic", "pytransform3d", "SciPy"


def cases(rng, count):
    """Work, its target, our call, and the peers' calls on their own types, built beforehand."""
    a, b = quat.random((2, count), seed=rng)
    t, v, free = rng.random(count), rng.normal(size=(count, 3)), rng.normal(size=(count, 4))
    rotvec, matrix, euler = (
        quat.to_rotvec(a),
        quat.to_matrix(a),
        quat.to_euler(a, "zyz", intrinsic=True),
    )
    a32, b32, t32 = (x.astype(np.float32) for x in (a, b, t))
    na, nb, nfree = map(npq.as_quat_array, (a, b, free))
    qa, qb, qfree = map(quaternionic.array, (a, b, free))
    sa, sb = map(quat.to_scipy, (a, b))
    da, db = (dualquat.from_rotation_translation(q, v) for q in (a, b))
    slerps = {
        NPQ: lambda: np.slerp_vectorized(na, nb, t),
        QIC: lambda: quaternionic.slerp(qa, qb, t),
    }
    yield "slerp", 12, lambda: quat.slerp(a, b, t), slerps
    yield "slerp, float32", 24, lambda: quat.slerp(a32, b32, t32), slerps
    yield (
        "slerp, two ends",
        12,
        lambda: quat.slerp(a[0], b[0], t),
        {
            NPQ: lambda: np.slerp_vectorized(na[0], nb[0], t),
            PT: lambda: pt.quaternion_slerp_batch(a[0], b[0], t),
        },
    )
    yield (
        "to_euler",
        5,
        lambda: quat.to_euler(a, "zyz", intrinsic=True),
        {
            SCIPY: lambda: sa.as_euler("ZYZ"),
            NPQ: lambda: npq.as_euler_angles(na),
            QIC: lambda: qa.to_euler_angles,
        },
    )
    yield (
        "from_euler",
        5,
        lambda: quat.from_euler(euler, "zyz", intrinsic=True),
        {
            SCIPY: lambda: Rotation.from_euler("ZYZ", euler),
            NPQ: lambda: npq.from_euler_angles(euler),
            QIC: lambda: quaternionic.array.from_euler_angles(euler),
        },
    )
    yield (
        "from_rotvec",
        5,
        lambda: quat.from_rotvec(rotvec),
        {
            SCIPY: lambda: Rotation.from_rotvec(rotvec),
            NPQ: lambda: npq.from_rotation_vector(rotvec),
            QIC: lambda: quaternionic.array.from_rotation_vector(rotvec),
        },
    )
    yield (
        "to_rotvec",
        5,
        lambda: quat.to_rotvec(a),
        {
            SCIPY: sa.as_rotvec,
            NPQ: lambda: npq.as_rotation_vector(na),
            QIC: lambda: qa.to_rotation_vector,
        },
    )
    yield (
        "from_matrix",
        5,
        lambda: quat.from_matrix(matrix),
        {
            SCIPY: lambda: Rotation.from_matrix(matrix, assume_valid=True),
            NPQ: lambda: npq.from_rotation_matrix(matrix, nonorthogonal=False),
            PT: lambda: pt.quaternions_from_matrices(matrix),
        },
    )
    yield "exp", 5, lambda: quat.exp(free), {NPQ: lambda: np.exp(nfree), QIC: lambda: np.exp(qfree)}
    yield "log", 5, lambda: quat.log(free), {NPQ: lambda: np.log(nfree), QIC: lambda: np.log(qfree)}
    yield (
        "sclerp",
        5,
        lambda: dualquat.sclerp(da, db, t),
        {PT: lambda: pt_poses.dual_quaternions_sclerp(da, db, t)},
    )
    yield "rotate", 5, lambda: quat.rotate(a, v), {SCIPY: lambda: sa.apply(v)}
    yield "rotate, one rotation", 1, lambda: quat.rotate(a[0], v), {SCIPY: partial(sa[0].apply, v)}
    yield (
        "angle_between",
        1,
        lambda: quat.angle_between(a, b),
        {
            NPQ: lambda: npq.rotation_intrinsic_distance(na, nb),
            SCIPY: lambda: (sa.inv() * sb).magnitude(),
        },
    )
    yield (
        "multiply",
        1,
        lambda: quat.multiply(a, b),
        {NPQ: lambda: na * nb, QIC: lambda: qa * qb, "copy": copier(count, 8, 4)},
    )
    yield (
        "to_matrix",
        1,
        lambda: quat.to_matrix(a),
        {SCIPY: sa.as_matrix, QIC: lambda: qa.to_rotation_matrix, "copy": copier(count, 4, 9)},
    )
    yield (
        "conjugate",
        1,
        lambda: quat.conjugate(a),
        {NPQ: lambda: np.conjugate(na), QIC: lambda: np.conjugate(qa), "copy": copier(count, 4, 4)},
    )
    yield (
        "inverse",
        1,
        lambda: quat.inverse(a),
        {NPQ: lambda: np.reciprocal(na), SCIPY: sa.inv, "copy": copier(count, 4, 4)},
    )
    yield (
        "normalize",
        1,
        lambda: quat.normalize(free),
        {NPQ: lambda: np.normalized(nfree), "copy": copier(count, 4, 4)},
    )
    yield (
        "norm",
        1,
        lambda: quat.norm(free),
        {NPQ: lambda: np.absolute(nfree), QIC: lambda: np.absolute(qfree)},
    )


def copier(count, read, written):
    """A copy into new memory that moves as many bytes, read and written together."""
    return np.ones(count * (read + written) // 2).copy


def rows():
    rng = np.random.default_rng(3)
    for label, count in SIZES.items():
        for work, target, ours, peers in cases(rng, count):
            seconds, *others = race(ours, *peers.values(), rounds=5)
            timings = dict(zip(peers, others, strict=True))
            copy, fastest = timings.pop("copy", None), min(timings, key=timings.get)
            judged = count >= 10_000
            yield row(
                f"{work}, {label}",
                seconds,
                fastest,
                timings[fastest],
                target if judged else None,
                per=count,
            )
            if copy and judged:
                yield row(f"{work}, {label}", seconds, "a copy", copy, 1 / 1.5, per=count)

    a, b = quat.random(2, seed=rng)
    ours, theirs = race(
        partial(quat.slerp, a, b, 0.3),
        partial(np.slerp_vectorized, npq.quaternion(*a), npq.quaternion(*b), 0.3),
    )
    yield row("slerp, one element", ours, NPQ, theirs, 1 / 4)
