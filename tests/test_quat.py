from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from support import assert_same_rotation, scipy_rotation, unit, z

from versors import InvalidInputError, InvalidRotationError, quat

SEQUENCES = ["".join(s) for s in product("xyz", repeat=3) if s[0] != s[1] != s[2]]
CONVENTIONS = pytest.mark.parametrize(
    ("sequence", "intrinsic"), list(product(SEQUENCES, [True, False]))
)
ONE, I, J, K = np.eye(4)  # noqa: E741


@pytest.fixture
def q(rng):
    """Any signs and norms, with the awkward rotations among them."""
    special = [ONE, -ONE, I, J, K, ONE + 1e-12 * I, 1e-12 * ONE + J, ONE + I + J + K]
    return np.concatenate([special, rng.normal(size=(93, 4))])


def test_hamilton():
    assert_array_equal(quat.multiply([I, J, K, J], [J, K, I, I]), [K, I, J, -K])
    assert_array_equal(quat.multiply(quat.multiply(I, J), K), -ONE)


def test_algebra(rng, q):
    other = rng.normal(size=q.shape)
    assert_same_rotation(quat.multiply(q, other), scipy_rotation(q) * scipy_rotation(other))
    assert_allclose(
        quat.norm(quat.multiply(q, other)),
        np.linalg.norm(q, axis=1) * np.linalg.norm(other, axis=1),
    )
    assert_allclose(quat.dot(q, other), (q * other).sum(1), atol=1e-14)
    assert_array_equal(quat.conjugate(q), q * [1, -1, -1, -1])
    assert_allclose(quat.multiply(q, quat.inverse(q)), quat.identity(len(q)), atol=1e-15)
    assert_allclose(quat.exp(quat.log(q)), q, atol=3e-15)
    assert_allclose(quat.power(q, 3), quat.multiply(q, quat.multiply(q, q)), atol=1e-13)
    term = total = quat.identity(len(q))
    for n in range(1, 60):
        term = quat.multiply(term, q) / n
        total = total + term
    assert_allclose(quat.exp(q), total, atol=1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_algebra_at_the_ends_of_the_range(dtype):
    limits = np.finfo(dtype)
    sizes = np.array(
        [limits.tiny * 4, limits.tiny**0.5 / 9, limits.max**0.5 * 9, limits.max / 9], dtype
    )
    q, close = sizes[:, None] * np.array([0.5, 0.5, -0.5, 0.5], dtype), {"rtol": 8 * limits.eps}
    assert_allclose(quat.norm(q), sizes, **close)
    assert_allclose(quat.inverse(q)[:, 0], 0.5 / sizes, **close)
    assert_allclose(quat.log(q)[:, 0], np.log(sizes), **close)
    assert_allclose(quat.normalize(q[2:])[:, 0], 0.5, **close)
    reals = np.array([-np.inf, -1e4, -80, 0, 80, 1e4, np.nan], dtype)
    with np.errstate(over="ignore"):
        assert_allclose(
            quat.exp(np.pad(reals[:, None], [(0, 0), (0, 3)]))[:, 0], np.exp(reals), **close
        )


def test_zero_and_minus_one():
    assert_array_equal(quat.log([0 * ONE, -ONE]), [[-np.inf, 0, 0, 0], [0, np.pi, 0, 0]])
    assert_array_equal(quat.power(0 * ONE, [0, 2]), [ONE, 0 * ONE])
    with pytest.raises(InvalidRotationError, match=r"q\[1\] must be other than zero"):
        quat.inverse([ONE, 0 * ONE])


def test_conversions_match_scipy(rng, q):
    rotation, v = scipy_rotation(q), rng.normal(size=(len(q), 3)) * 9
    assert_allclose(quat.to_matrix(q), rotation.as_matrix(), atol=2e-15)
    assert_allclose(quat.rotate(q, v), rotation.apply(v), atol=3e-14)
    assert_allclose(quat.to_rotvec(q), rotation.as_rotvec(), atol=2e-15)
    assert_allclose(quat.to_mrp(q), rotation.as_mrp(), atol=2e-15)
    assert_allclose(quat.angle(q), rotation.magnitude(), atol=2e-15)
    assert_allclose(quat.canonical(q), rotation.as_quat(True, scalar_first=True), atol=1e-15)
    assert_allclose(quat.to_xyzw(unit(q)), rotation.as_quat(), atol=1e-15)
    assert_same_rotation(quat.from_matrix(rotation.as_matrix()), rotation)
    assert_same_rotation(quat.from_rotvec(v), Rotation.from_rotvec(v), 1e-14)
    assert_same_rotation(quat.from_mrp(v), Rotation.from_mrp(v))
    assert_same_rotation(quat.from_axis_angle(*quat.to_axis_angle(q)), rotation)
    assert_same_rotation(quat.from_axis_angle(v, 0.7), Rotation.from_rotvec(0.7 * unit(v)))
    assert_same_rotation(quat.from_scipy(rotation), quat.to_scipy(q))


def test_huge_angles_still_give_rotations():
    assert_allclose(
        quat.from_axis_angle([0, 0, 1], 2e6)[[0, 3]], [np.cos(1e6), np.sin(1e6)], atol=1e-15
    )
    assert_allclose(quat.norm(quat.from_rotvec([[0, 0, 1e30], [1e150, 1e150, 0]])), 1, atol=1e-9)
    with pytest.raises(InvalidRotationError, match="even when squared"):
        quat.from_rotvec([1e200, 0, 0])


@pytest.mark.parametrize("drift", [1e-12, 1e-7, 1e-6, 1e-4, 0.1])
def test_from_matrix_finds_the_nearest_rotation(rng, drift):
    matrices = Rotation.random(200, rng=rng).as_matrix() + drift * rng.normal(size=(200, 3, 3))
    left, _, right = np.linalg.svd(matrices)
    for scale in (1, 1e-30, 50):
        assert_allclose(
            quat.to_matrix(quat.from_matrix(scale * matrices)), left @ right, atol=2e-14
        )


def test_from_matrix_of_shear_mirror_and_zeros():
    assert_same_rotation(quat.from_matrix([[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]), z(-14.0362), 1e-6)
    for bad in (
        np.diag([1, 1, -1]),
        np.zeros((3, 3)),
        np.diag([1, 1, np.nan]),
        np.diag([np.inf, 1, 1]),
    ):
        with pytest.raises(
            InvalidRotationError, match=r"m\[1\] must be finite, and neither a mirror"
        ):
            quat.from_matrix([np.eye(3), bad])


@CONVENTIONS
def test_euler(rng, sequence, intrinsic):
    theirs = sequence.upper() if intrinsic else sequence
    rotation = Rotation.random(50, rng=rng)
    angles = quat.to_euler(quat.from_scipy(rotation), sequence, intrinsic=intrinsic)
    assert_allclose(angles, rotation.as_euler(theirs), atol=1e-13)
    assert_same_rotation(quat.from_euler(angles, sequence, intrinsic=intrinsic), rotation)

    poles = np.array([0, np.pi]) if sequence[0] == sequence[2] else np.array([-np.pi, np.pi]) / 2
    angles = rng.uniform(-np.pi, np.pi, (5, 40, 3))
    angles[..., 1] = rng.choice(poles, 40) + np.array([0, 1e-15, 1e-12, 1e-8, -1e-5])[:, None]
    locked = quat.from_euler(angles, sequence, intrinsic=intrinsic)
    found = quat.to_euler(locked, sequence, intrinsic=intrinsic)
    assert_same_rotation(quat.from_euler(found, sequence, intrinsic=intrinsic), locked, 3e-15)
    assert (found[0, :, 2] == 0).all()


@pytest.mark.parametrize(
    ("sequence", "intrinsic"), [("zyx", True), ("xzy", False), ("zxz", True), ("yzx", True)]
)
def test_unwrapping_through_gimbal_lock(sequence, intrinsic):
    t = np.linspace(0, 1, 201)
    curves = np.stack([10 + 700 * t, 30 + 400 * t, 0 * t - 20], axis=1)  # exactly on 90 and 180
    convention = {"sequence": sequence, "intrinsic": intrinsic}
    q = quat.from_euler(curves, **convention, degrees=True)
    wrapped = quat.to_euler(q, **convention, degrees=True)
    assert_allclose(quat.unwrap_euler(wrapped, **convention, degrees=True), curves, atol=1e-9)
    both = quat.unwrap_euler(np.radians([wrapped, wrapped]), **convention, axis=1)
    assert_allclose(both[1], np.radians(curves), atol=1e-9)
    pole = 0 if sequence[0] == sequence[2] else 90
    margin = abs((curves[:, 1] - pole + 90) % 180 - 90)
    assert_allclose(np.degrees(quat.gimbal_margin(q, **convention)), margin, atol=1e-9)


def test_short_and_bad_sequences():
    assert_same_rotation(quat.from_euler(30, "z", intrinsic=True, degrees=True), z(30))
    assert_same_rotation(
        quat.from_euler([1, 2], "ZX", intrinsic=False), Rotation.from_euler("zx", [1, 2])
    )
    for sequence in ("xxy", "abc", "xy", ""):
        with pytest.raises(InvalidInputError, match="sequence must be 3 of"):
            quat.to_euler(ONE, sequence, intrinsic=True)
    with pytest.raises(TypeError, match="intrinsic"):
        quat.to_euler(ONE, "xyz")


def test_relative_and_angle_between(rng, q):
    other = rng.normal(size=q.shape)
    expected = (scipy_rotation(q).inv() * scipy_rotation(other)).magnitude()
    assert_allclose(quat.angle_between(q, other), expected, atol=2e-15)
    assert_same_rotation(quat.multiply(q, quat.relative(q, other)), other)
    assert_same_rotation(quat.multiply(quat.relative(q, other, frame="world"), q), other)
    assert (quat.relative(q, other)[:, 0] >= 0).all()
    for same in (q, -q, 2 * q):
        assert quat.angle_between(q, same).max() < 5e-16
    assert not quat.angle_between(q, -q).any()
    assert_array_equal(quat.relative(q, -q), quat.identity(len(q)))


@pytest.mark.parametrize("gap", [1, 1e-8, 1e-15, 0])
def test_shortest_arc(rng, gap):
    a = np.concatenate([np.eye(3), rng.normal(size=(200, 3))])
    for b in (3 * a + gap * rng.normal(size=a.shape), -3 * a + gap * rng.normal(size=a.shape)):
        arc = quat.shortest_arc(a, b)
        assert_allclose(scipy_rotation(arc).apply(unit(a)), unit(b), atol=3e-15)
        assert_allclose((arc[:, 1:] * unit(a)).sum(1), 0, atol=1e-15)
    with pytest.raises(InvalidInputError, match="b must be finite and not zero"):
        quat.shortest_arc(a, [0, 0, 0])


def test_look_at(rng):
    direction, up = rng.normal(size=(2, 50, 3))
    found = quat.look_at(direction, up, local_forward=(2, 0, 0), local_up=(1, 0, 1))
    for k in range(50):
        expected, _ = Rotation.align_vectors(
            [direction[k], up[k]], [[1, 0, 0], [0, 0, 1]], [np.inf, 1]
        )
        assert_same_rotation(found[k], expected, 1e-13)
    assert_array_equal(quat.look_at(np.float32([0, 0, -1])), np.float32(ONE), strict=True)
    with pytest.raises(InvalidInputError, match=r"parallel.*index \[1\]"):
        quat.look_at([[1, 0, 0], [0, -2, 0]])


def test_swing_twist(rng, q):
    axis = np.concatenate([[[0, 0, 1]] * 8, rng.normal(size=(93, 3))])
    swing, twist = quat.swing_twist(q, axis)
    assert_allclose(quat.multiply(swing, twist), unit(q), atol=1e-15)
    assert_allclose(np.cross(twist[:, 1:], axis), 0, atol=1e-15)
    assert_allclose((swing[:, 1:] * axis).sum(1), 0, atol=1e-15)


def test_mean(rng):
    q, weights = rng.normal(size=(3, 20, 4)), rng.random((3, 20))
    for k, found in enumerate(quat.mean(q, weights, axis=1)):
        assert_same_rotation(found, scipy_rotation(q[k]).mean(weights[k]), 1e-13)
    assert_same_rotation(quat.mean([z(170), z(-170)]), z(180))
    for bad in ([0, 0], [1, -1]):
        with pytest.raises(InvalidInputError, match="weights"):
            quat.mean([ONE, I], bad)


def test_best_fit(rng):
    source, target, weights = (
        rng.normal(size=(30, 9, 3)),
        rng.normal(size=(30, 9, 3)),
        rng.random(9),
    )
    for k, found in enumerate(quat.best_fit(source, target, weights)):
        assert_same_rotation(found, Rotation.align_vectors(target[k], source[k], weights)[0], 1e-12)
    for dtype in (np.float32, np.float64):
        a, b = source[:, :1].astype(dtype), target[:, :1].astype(dtype)
        line = np.array([[1], [-3], [0.7]], dtype)
        assert_same_rotation(quat.best_fit(line * a, line * b), quat.shortest_arc(a, b)[:, 0], 1e-5)
    with pytest.raises(InvalidInputError, match="other than zero"):
        quat.best_fit([[0, 0, 0]], [[1, 0, 0]])


def test_random_is_seeded_and_uniform():
    q = quat.random((200, 500), seed=5)
    assert_array_equal(q, quat.random((200, 500), seed=5))
    angles = np.sort(quat.angle(q).ravel())
    assert_allclose((angles - np.sin(angles)) / np.pi, np.linspace(0, 1, angles.size), atol=0.006)
    assert_allclose(quat.to_matrix(q).mean((0, 1)), 0, atol=0.008)
    assert quat.random(dtype=np.float32).dtype == np.float32


def test_make_continuous(rng):
    smooth = 3 * z(np.arange(50.0)[None] * [[20], [-170]])
    signs = rng.choice([-1, 1], (2, 50, 1))
    assert_array_equal(quat.make_continuous(smooth * signs, axis=1), smooth * signs[:, :1])


@pytest.mark.parametrize("frame", ["local", "world"])
def test_angular_velocity_and_its_integral(rng, frame):
    q, times = rng.normal(size=(38, 2, 4)), np.cumsum(rng.uniform(0.1, 1, 38))
    rates = quat.angular_velocity(q, times, frame=frame)
    before, after = scipy_rotation(q[:-1, 1]), scipy_rotation(q[1:, 1])
    turns = before.inv() * after if frame == "local" else after * before.inv()
    assert_allclose(rates[:, 1], turns.as_rotvec() / np.diff(times)[:, None], atol=1e-13)
    assert_same_rotation(quat.integrate(q[0], rates, times, frame=frame), q, 2e-14)


def test_integrating_even_steps_and_sampled_rates():
    steps = quat.integrate(ONE, np.tile([0, 0, np.radians(1)], (360, 1)), 1.0)
    assert_allclose(steps[[90, 360]], [z(90), -ONE], atol=1e-14)
    times = np.datetime64("2027-01-01") + np.arange(3) * np.timedelta64(500, "ms")
    assert_same_rotation(
        quat.integrate(ONE, np.outer([0, 1, 2], [0, 0, 1]), times)[-1], z(np.degrees(1))
    )


@pytest.mark.parametrize("frame", ["local", "world"])
def test_a_million_steps_of_several_objects_gather_little_error(rng, frame):
    start, rates = quat.random(2, seed=rng), rng.normal(size=(2, 3))
    found = quat.integrate(start, np.broadcast_to(rates, (10**6, 2, 3)), 1e-5, frame=frame)
    for step in 255, 256, 257, 10**6:
        whole, first = Rotation.from_rotvec(rates * step * 1e-5), quat.to_scipy(start)
        expected = first * whole if frame == "local" else whole * first
        assert (quat.to_scipy(found[step]).inv() * expected).magnitude().max() < 1e-11
