import pickle
import tracemalloc

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from pxr import Gf, UsdSkel, Vt
from scipy.spatial.transform import Rotation
from support import affine, random_mesh, rigid_matrices, stretched_matrices, unit, z, z_matrix

from versors import InvalidInputError, Mesh, MorphTargets, Skeleton, Skin

METHODS = pytest.mark.parametrize("method", ["dqs", "lbs", "natural"])
TYPES = pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
POSES = pytest.mark.parametrize("make_matrices", [rigid_matrices, stretched_matrices])


def blend(first, second, method, weights=(0.5, 0.5), point=(1.0, 0.0, 0.0)):
    skin = Skin([point], [[0, 1]], [weights], centres=[[0.0, 0, 0]])
    return skin.deform([first, second], method).positions[0]


def cross_section(first, second, weights):
    x, y = (blend(first, second, "lbs", weights, point) for point in np.eye(3)[:2])
    return np.linalg.norm(np.cross(x, y))


def test_candy_wrapper():
    assert_allclose(blend(np.eye(4), z_matrix(180), "lbs"), 0, atol=1e-15)
    assert np.linalg.norm(blend(np.eye(4), z_matrix(180), "dqs")) == pytest.approx(1)


def test_linear_cross_sections():
    assert cross_section(np.eye(4), z_matrix(90), (0.5, 0.5)) == pytest.approx(0.5)
    assert cross_section(np.eye(4), z_matrix(180), (0.7, 0.3)) == pytest.approx(0.16)


@pytest.mark.parametrize("extra_bones", [0, 1, 3])
def test_twist_shared_over_extra_bones(extra_bones):
    step = 170 / (extra_bones + 1)
    areas = [
        cross_section(z_matrix(k * step), z_matrix((k + 1) * step), (1 - share, share))
        for k in range(extra_bones + 1)
        for share in np.linspace(0, 1, 5)
    ]
    assert min(areas) == pytest.approx(np.cos(np.radians(step / 2)) ** 2)


def test_bulge():
    assert np.linalg.norm(blend(np.eye(4), z_matrix(90), "dqs")) == pytest.approx(1)
    assert np.linalg.norm(blend(np.eye(4), z_matrix(90), "lbs")) == pytest.approx(0.5**0.5)


def test_dqs_goes_the_short_way():
    assert_allclose(blend(z_matrix(170), z_matrix(-170), "dqs"), [-1, 0, 0], atol=1e-15)


@METHODS
def test_both_joints_doubled(method):
    double = affine(2 * np.eye(3))
    assert_allclose(blend(double, double, method), [2, 0, 0], atol=1e-15)


@TYPES
@POSES
@METHODS
@pytest.mark.parametrize("influences", [1, 4, 11])
def test_matches_the_literal_rules(rng, dtype, tolerance, make_matrices, method, influences):
    mesh, matrices = random_mesh(rng, influences=influences, dtype=dtype), make_matrices(rng, 21)
    result = Skin(**mesh).deform(matrices, method)
    assert result.positions.dtype == result.normals.dtype == result.tangents.dtype == dtype
    assert_allclose(result.positions, getattr(reference, method)(mesh, matrices), atol=tolerance)


@pytest.mark.parametrize(("method", "token"), [("dqs", "dualQuaternion"), ("lbs", "classicLinear")])
def test_matches_usdskel_on_rigid_poses(rng, method, token):
    mesh, matrices = random_mesh(rng, 5000, 64, dtype=np.float32), rigid_matrices(rng, 64)
    rows = np.ascontiguousarray(matrices.transpose(0, 2, 1))
    joints = Vt.IntArray.FromNumpy(mesh["joints"].astype(np.int32).ravel())
    influences = joints, Vt.FloatArray.FromNumpy(mesh["weights"].ravel()), 4
    points, normals = (Vt.Vec3fArray.FromNumpy(mesh[name]) for name in ("positions", "normals"))
    assert UsdSkel.SkinPoints(
        token, Gf.Matrix4d(1), Vt.Matrix4dArray.FromNumpy(rows), *influences, points
    )
    turns = Vt.Matrix3dArray.FromNumpy(rows[:, :3, :3].copy())
    assert UsdSkel.SkinNormals(token, Gf.Matrix3d(1), turns, *influences, normals)
    result = Skin(**mesh).deform(matrices, method)
    assert_allclose(result.positions, np.array(points), atol=1e-5)
    assert_allclose(result.normals, np.array(normals), atol=2e-5)


@POSES
@METHODS
@pytest.mark.parametrize("scale", [1, 0.01, 300, -1, -2.5])
def test_moving_the_whole_rig_moves_the_result(rng, make_matrices, method, scale):
    skin, matrices = Skin(**random_mesh(rng)), make_matrices(rng, 21)
    turn, shift = Rotation.random(rng=rng).as_matrix(), rng.normal(size=3)
    before = skin.deform(matrices, method)
    after = skin.deform(affine(scale * turn, shift) @ matrices, method)
    side = np.sign(scale)
    assert_allclose(after.positions, scale * before.positions @ turn.T + shift, atol=1e-9)
    assert_allclose(after.normals, side * before.normals @ turn.T, atol=1e-9)
    assert_allclose(after.tangents[:, :3], side * before.tangents[:, :3] @ turn.T, atol=1e-9)
    assert_array_equal(after.tangents[:, 3], side * before.tangents[:, 3])


@TYPES
@METHODS
def test_one_joint_carries_the_surface_exactly(rng, dtype, tolerance, method):
    mesh, matrices = random_mesh(rng, influences=1, dtype=dtype), stretched_matrices(rng, 21)
    linear = matrices[mesh["joints"][:, 0], :3, :3]
    result = Skin(**mesh).deform(matrices, method)
    normals = np.einsum("vji,vj->vi", np.linalg.inv(linear), mesh["normals"])
    tangents = np.einsum("vij,vj->vi", linear, mesh["tangents"][:, :3])
    assert_allclose(result.normals, unit(normals), atol=tolerance)
    assert_allclose(result.tangents[:, :3], unit(tangents), atol=tolerance)
    assert_array_equal(
        result.tangents[:, 3], mesh["tangents"][:, 3] * np.sign(np.linalg.det(linear))
    )


@TYPES
@METHODS
@pytest.mark.parametrize("scale", [(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1e-4, 1e-4), (1e-25,) * 3])
def test_flattened_joints(rng, dtype, tolerance, method, scale):
    mesh, matrices = random_mesh(rng, joints=4, influences=2, dtype=dtype), rigid_matrices(rng, 4)
    mesh["weights"][:100] = 1, 0
    matrices[:2] = matrices[:2] @ affine(np.diag(scale)) @ rigid_matrices(rng, 2)
    result = Skin(**mesh).deform(matrices, method)
    assert_allclose(result.positions[:100], reference.lbs(mesh, matrices)[:100], atol=tolerance)
    assert np.isfinite(result.positions).all()
    assert_allclose(np.linalg.norm(result.normals, axis=1), 1, atol=tolerance)
    assert_allclose(np.linalg.norm(result.tangents[:, :3], axis=1), 1, atol=tolerance)


@pytest.mark.parametrize("scale", [(1, 1e-2, 1e-2), (1, 1, 1e-4), (1e3, 1, -1e-1), (1e-20,) * 3])
def test_extreme_scales_keep_their_nearest_rotation(rng, scale):
    mesh = random_mesh(rng, dtype=np.float32)
    matrices = (
        rigid_matrices(rng, 21)
        @ affine(np.diag(scale))
        @ affine(Rotation.random(rng=rng).as_matrix())
    )
    expected = reference.dqs(mesh, matrices)
    assert_allclose(
        Skin(**mesh).deform(matrices).positions, expected, atol=2e-4 * abs(expected).max()
    )


def test_a_bare_zero_matrix_borrows_the_heaviest_regular_rotation(rng):
    mesh = {"positions": rng.normal(size=(1, 3)), "joints": np.array([[0, 1, 2]])}
    mesh["weights"] = np.array([[0.5, 0.2, 0.3]])
    matrices = rigid_matrices(rng, 3)
    rotations = [Rotation.from_matrix(matrices[joint, :3, :3]) for joint in (2, 1, 2)]
    matrices[0, :3, :3] = 0
    assert_allclose(
        Skin(**mesh).deform(matrices).positions, reference.dqs(mesh, matrices, rotations)
    )


@pytest.mark.parametrize("root_scale", [(1, 1, 1), (-1, 1, 1)])
def test_a_joint_scaled_to_zero_keeps_the_rotation_of_its_chain(rng, root_scale):
    skeleton = Skeleton([-1, 0, 1], rng.normal(size=(3, 3)), rng.normal(size=(3, 4)))
    mesh = Mesh(
        Skin(**random_mesh(rng, joints=3, influences=3)), 0, [0, 1, 2], rigid_matrices(rng, 3)
    )
    scales = [[root_scale, [size] * 3, [1, 1, 1]] for size in (0, 1e-11, 1)]
    zero, tiny, full = mesh.deform(skeleton.pose(scales=scales)).positions
    assert_allclose(zero, tiny, atol=1e-9)
    assert abs(zero - full).max() > 0.1


@METHODS
def test_slot_order_and_repeats_never_matter(rng, method):
    mesh, matrices = random_mesh(rng), rigid_matrices(rng, 21)
    mesh["weights"] = rng.integers(1, 4, (203, 4)) / 8  # many ties
    expected = Skin(**mesh).deform(matrices, method).positions
    assert_allclose(expected, getattr(reference, method)(mesh, matrices), atol=1e-12)
    order = np.argsort(rng.random((203, 8)))
    joints = np.take_along_axis(np.tile(mesh["joints"], 2), order, 1)
    weights = np.take_along_axis(
        np.hstack([mesh["weights"] - 1 / 16, np.full((203, 4), 1 / 16)]), order, 1
    )
    shuffled = Skin(**mesh | {"joints": joints, "weights": 4 * weights})
    assert_array_equal(shuffled.deform(matrices, method).positions, expected)


@METHODS
@POSES
def test_a_vertex_without_weight_stays(rng, method, make_matrices):
    mesh = random_mesh(rng)
    mesh["weights"][::3], mesh["joints"][::3] = 0, -1
    result = Skin(**mesh).deform(make_matrices(rng, 21), method)
    rounding = 1e-15 if method == "natural" else 0  # by way of its centre
    assert_allclose(result.positions[::3], mesh["positions"][::3], rtol=0, atol=rounding)
    assert_allclose(result.normals[::3], mesh["normals"][::3])


@POSES
def test_mix(rng, make_matrices):
    mesh, matrices, share = random_mesh(rng), make_matrices(rng, 21), rng.random((203, 1))
    skin = Skin(**mesh)
    expected = share * reference.dqs(mesh, matrices) + (1 - share) * reference.lbs(mesh, matrices)
    assert_allclose(skin.deform(matrices, mix=share[:, 0]).positions, expected, atol=1e-12)
    for amount, method in ((0, "lbs"), (1, "dqs")):
        mixed, pure = skin.deform(matrices, mix=amount), skin.deform(matrices, method)
        assert_allclose(mixed.normals, pure.normals, atol=1e-10)
        assert_allclose(mixed.tangents, pure.tangents, atol=1e-10)


@METHODS
def test_morphs_come_before_the_skin(rng, method):
    mesh, matrices = random_mesh(rng), stretched_matrices(rng, 21)
    offsets = rng.normal(size=(3, 5, 203, 3))
    offsets[:, 1:, 40:150] = 0
    weights = rng.normal(size=(2, 5)) * [1, 0, 1, 1, 1]
    result = Skin(**mesh, morphs=MorphTargets(*offsets)).deform(
        matrices, method, morph_weights=weights
    )
    for k, row in enumerate(weights):
        moved = {name: value.copy() for name, value in mesh.items()}
        for name, deltas in zip(("positions", "normals", "tangents"), offsets, strict=True):
            moved[name][:, :3] += np.tensordot(row, deltas, 1)
        expected = Skin(**moved).deform(matrices, method)
        for name in ("positions", "normals", "tangents"):
            assert_allclose(getattr(result, name)[k], getattr(expected, name), atol=1e-10)


@pytest.mark.parametrize("vertices", [0, 1, 15, 16, 17, 40])
def test_batches_equal_single_poses_and_write_nothing_beyond_out(rng, vertices):
    skin = Skin(**random_mesh(rng, vertices, dtype=np.float32))
    poses = np.array([[rigid_matrices(rng, 21), stretched_matrices(rng, 21)] for _ in range(3)])
    memory = np.full(6 * vertices * 3 + 64, 7, np.float32)
    result = skin.deform(poses, out=memory[:-64].reshape(3, 2, vertices, 3))
    assert (memory[-64:] == 7).all()
    for index in np.ndindex(3, 2):
        assert_array_equal(result.positions[index], skin.deform(poses[index]).positions)
    assert skin.deform(poses[:0]).normals.shape == (0, 2, vertices, 3)


def test_out_reuses_an_earlier_result(rng):
    skin, (a, b) = Skin(**random_mesh(rng)), rigid_matrices(rng, 42).reshape(2, 21, 4, 4)
    first = skin.deform(a)
    second = skin.deform(b, out=first)
    assert second.positions is first.positions
    assert second.tangents is first.tangents
    assert_array_equal(first.normals, skin.deform(b).normals)
    assert skin.deform(b, normals=False).normals is None
    assert_array_equal(skin.deform(b, normals=False).tangents, first.tangents)


def test_any_layout_works_and_inputs_are_copied(rng):
    mesh, matrices = random_mesh(rng), rigid_matrices(rng, 21)
    expected = Skin(**mesh).deform(matrices).positions
    odd = {
        name: np.asfortranarray(value.astype(value.dtype.newbyteorder()))
        for name, value in mesh.items()
    }
    skin = pickle.loads(pickle.dumps(Skin(**odd)))
    strided = np.repeat(matrices, 2, axis=0)[::2]
    matrices.flags.writeable = False
    for given in (matrices, strided, matrices.tolist()):
        assert_array_equal(skin.deform(given).positions, expected)
    skin = Skin(**mesh)
    mesh["positions"][:] = 0
    assert_array_equal(skin.deform(matrices).positions, expected)
    assert skin.positions.any()


def test_working_memory_stays_under_twice_the_mesh(rng):
    mesh = random_mesh(rng, 200_000, 8, dtype=np.float32)
    mesh["joints"] = mesh["joints"].astype(np.int32)
    size, poses = (
        sum(a.nbytes for a in mesh.values()),
        np.tile(stretched_matrices(rng, 8), (3, 1, 1, 1)),
    )
    out = Skin(**mesh).deform(poses)
    tracemalloc.start()
    skin = Skin(**mesh)
    skin.deform(poses, out=out)  # the first call packs it
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.reset_peak()
    skin.deform(poses, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * size
    assert peak - held < size / 100


def spoiled(array, index, value):
    copy = np.array(array)
    copy[index] = value
    return copy


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("positions", lambda a: spoiled(a, (7, 1), np.nan), r"positions\[7, 1\] must be finite"),
        ("positions", lambda a: a[:, :2], r"shape \(vertices, 3\), got \(203, 2\)"),
        ("positions", lambda a: a.astype(complex), "real numbers, got complex128"),
        ("positions", lambda a: [[1, 2, 3], [1]], "positions must be an array"),
        ("joints", lambda a: spoiled(a, (5, 2), -3), r"joints\[5, 2\].*got -3"),
        ("joints", lambda a: a * 1.0, "integers, got float64"),
        ("weights", lambda a: spoiled(a, (9, 0), -0.5), r"weights\[9, 0\] must be zero or more"),
        ("weights", lambda a: a[:, :3], r"shape \(203, 4\), got \(203, 3\)"),
        ("normals", lambda a: a[1:], r"normals must have shape \(203, 3\)"),
    ],
)
def test_bad_meshes(rng, name, change, message):
    mesh = random_mesh(rng)
    with pytest.raises(InvalidInputError, match=message):
        Skin(**mesh | {name: change(mesh[name])})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s, m: s.deform(m[:20]), r"uses joint 20, but matrices has shape \(20, 4, 4\)"),
        (lambda s, m: s.deform(spoiled([m, m], (1, 4, 0, 2), np.inf)), r"matrices\[1, 4, 0, 2\]"),
        (lambda s, m: s.deform(m.transpose(0, 2, 1), "lbs"), r"matrices\[0\] must be affine"),
        (lambda s, m: s.deform(m, "linear"), "dqs, lbs, natural, got 'linear'"),
        (lambda s, m: s.deform(m, mix=1.5), "mix must be from 0 to 1"),
        (lambda s, m: s.deform(m, mix=[0.5]), r"shape \(203,\)"),
        (lambda s, m: s.deform(m, "lbs", mix=0.5), "cannot go with 'lbs'"),
        (lambda s, m: s.deform(m, morph_weights=[1]), r"shape \(..., 0\)"),
        (lambda s, m: s.deform(m, out=np.empty((202, 3))), r"\(203, 3\), got float64 of shape"),
        (lambda s, m: s.deform(m, out=np.empty((203, 6))[:, ::2]), "read-only or strided"),
        (lambda s, m: Mesh(s, 0, range(5)), r"joints\[\d+, \d\] must be below the skin's 5"),
        (
            lambda s, m: Mesh(s, 0, range(21)).deform(Skeleton([-1], rotations=[z(1)]).pose()),
            "node 20",
        ),
    ],
)
def test_bad_calls(rng, call, message):
    with pytest.raises(InvalidInputError, match=message):
        call(Skin(**random_mesh(rng)), rigid_matrices(rng, 21))


def test_mixed_normals_lie_between_the_two_as_positions_do():
    skin = Skin([[1.0, 0, 0]], [[0, 1, 2]], [[1, 1, 1]], normals=[[1.0, 0, 0]])
    mixed = skin.deform(z_matrix([[0], [20], [150]]), mix=0.5)
    assert_allclose(mixed.normals, unit(mixed.positions), atol=1e-12)


def test_repeated_calls_stay_right_when_the_matrices_change(rng):
    skin = Skin(**random_mesh(rng))
    matrices = rigid_matrices(rng, 21)
    for _ in range(3):
        skin.deform(matrices)
    for other in (
        stretched_matrices(rng, 21),
        np.asfortranarray(rigid_matrices(rng, 21)),
        rigid_matrices(rng, 21).astype(np.float32),
        rigid_matrices(rng, 30),
    ):
        found, fresh = skin.deform(other), pickle.loads(pickle.dumps(skin)).deform(other)
        for name in ("positions", "normals", "tangents"):
            np.testing.assert_array_equal(getattr(found, name), getattr(fresh, name))
    for bad, message in ((matrices[:5], "uses joint"), (matrices * np.nan, "finite")):
        with pytest.raises(InvalidInputError, match=message):
            skin.deform(bad)
