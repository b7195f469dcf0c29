import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm, logm
from scipy.spatial.transform import RigidTransform
from support import affine, assert_same_rotation, rigid_matrices, z, z_matrix

from versors import InvalidInputError, InvalidRotationError, Skin, dualquat, quat


@pytest.fixture
def matrices(rng):
    special = [
        np.eye(4),
        affine(None, [1, 2, 3]),
        affine(z_matrix(1e-7)[:3, :3], [1, 2, 3]),
        z_matrix(179.9),
    ]
    return np.concatenate([special, rigid_matrices(rng, 37)])


@pytest.fixture
def dq(rng, matrices):
    """The same motions, with any signs and norms."""
    unit = RigidTransform.from_matrix(matrices).as_dual_quat(scalar_first=True)
    return unit * rng.choice([-3, -1, 1, 0.5], (len(unit), 1))


def as_matrix(dq):
    """Left multiplication by a dual quaternion, as an 8x8 matrix."""

    def left(w, x, y, z):
        return np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])

    return np.block([[left(*dq[:4]), np.zeros((4, 4))], [left(*dq[4:]), left(*dq[:4])]])


def test_algebra_matches_its_matrix_form(rng):
    a, b = rng.normal(size=(2, 30, 8))
    for k, matrix in enumerate(map(as_matrix, a)):
        assert_allclose(dualquat.multiply(a, b)[k], matrix @ b[k], atol=1e-14)
        assert_allclose(dualquat.inverse(a)[k], np.linalg.inv(matrix)[:, 0], atol=1e-13)
        assert_allclose(dualquat.exp(a)[k], expm(matrix)[:, 0], atol=1e-12)
        assert_allclose(dualquat.log(a)[k], logm(matrix)[:, 0], atol=1e-10)
        assert_allclose(dualquat.power(a, 2)[k], matrix @ a[k], atol=1e-12)


def test_the_dual_unit():
    e = np.eye(8)[4]
    assert not dualquat.multiply(e, e).any()
    with pytest.raises(InvalidRotationError, match="other than zero in its real part"):
        dualquat.inverse(e)


def test_conjugates(rng, dq, matrices):
    unit, points = dualquat.normalize(dq), rng.normal(size=(len(dq), 3))
    assert_allclose(
        dualquat.to_matrix(dualquat.conjugate(unit)), np.linalg.inv(matrices), atol=1e-14
    )
    assert_array_equal(dualquat.dual_conjugate(dq), dq * np.repeat([1, -1], 4))
    embedded = dualquat.identity(len(dq)) + np.pad(points, [(0, 0), (5, 0)])
    moved = dualquat.multiply(dualquat.multiply(unit, embedded), dualquat.combined_conjugate(unit))
    assert_allclose(moved[:, 5:], dualquat.transform(dq, points), atol=1e-14)


def test_normalize_meets_both_conditions(rng):
    dq = rng.normal(size=(30, 8))
    unit = dualquat.normalize(dq)
    assert_allclose(
        dualquat.multiply(unit, dualquat.conjugate(unit)), dualquat.identity(30), atol=2e-15
    )
    assert_allclose(dualquat.to_matrix(unit), dualquat.to_matrix(dq), atol=1e-14)


def test_conversions(rng, dq, matrices):
    transform, points = RigidTransform.from_matrix(matrices), rng.normal(size=(len(dq), 3))
    assert_allclose(dualquat.to_matrix(dq), matrices, atol=1e-14)
    assert_allclose(dualquat.transform(dq, points), transform.apply(points), atol=1e-14)
    assert_allclose(
        dualquat.transform_directions(dq, points), transform.rotation.apply(points), atol=1e-14
    )
    assert_allclose(dualquat.to_scipy(dq).as_matrix(), matrices, atol=1e-14)
    rotation, translation = dualquat.to_rotation_translation(dq)
    assert_same_rotation(rotation, transform.rotation)
    for back in (
        dualquat.from_matrix(matrices),
        dualquat.from_scipy(transform),
        dualquat.from_rotation_translation(2 * rotation, translation),
        dualquat.from_screw(*dualquat.to_screw(dq)),
        dualquat.exp(dualquat.log(dq)),
    ):
        assert_allclose(dualquat.to_matrix(back), matrices, atol=1e-6 if back[2, 0] < 0 else 1e-12)


def test_a_known_screw():
    screw = dualquat.to_screw(dualquat.from_rotation_translation(-z(90), [2, 0, 3]))
    assert_allclose(np.hstack(screw), [0, 0, 1, 1, 1, 0, np.pi / 2, 3], atol=1e-15)
    slide = dualquat.to_screw(dualquat.from_rotation_translation(z(0), [0, 2, 0]))
    assert_array_equal(np.hstack(slide), [0, 1, 0, 0, 0, 0, 0, 2])


def test_sclerp(rng, dq, matrices):
    end = dualquat.from_rotation_translation(z(90), [2, 0, 0])
    rotation, translation = dualquat.to_rotation_translation(
        dualquat.sclerp(dualquat.identity(), end, 0.5)
    )
    assert_same_rotation(rotation, z(45))
    assert_allclose(translation, [1, 1 - 2**0.5, 0], atol=1e-15)

    starts, t = rigid_matrices(rng, len(dq)), rng.uniform(-1, 2, len(dq))
    twist = RigidTransform.from_matrix(matrices).as_exp_coords()
    expected = starts @ RigidTransform.from_exp_coords(twist * t[:, None]).as_matrix()
    a = dualquat.from_matrix(starts)
    assert_allclose(
        dualquat.to_matrix(dualquat.sclerp(a, dualquat.multiply(a, dq), t)), expected, atol=1e-12
    )


def test_blend_agrees_with_skinning(rng, dq, matrices):
    joints, weights = np.argsort(rng.random((25, len(dq))))[:, :4], rng.random((25, 4))
    points = rng.normal(size=(25, 3))
    blended = dualquat.blend(dq[joints], weights)
    assert_allclose(
        dualquat.transform(blended, points),
        Skin(points, joints, weights).deform(matrices).positions,
    )
    assert_allclose(quat.norm(blended[:, :4]), 1)
    assert dualquat.blend(dq[:4], weights).shape == (25, 8)
    with pytest.raises(InvalidInputError, match="above zero"):
        dualquat.blend(dq[:2], [0, 0])


def test_bad_motions(matrices):
    with pytest.raises(InvalidRotationError, match=r"m\[1\].*\(0, 0, 0, 1\)"):
        dualquat.from_matrix(matrices.transpose(0, 2, 1))
    with pytest.raises(InvalidRotationError, match="dq must be finite"):
        dualquat.to_matrix([1, 0, 0, 0, 0, np.inf, 0, 0])
