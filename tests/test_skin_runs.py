"""Meshes whose neighbouring vertices share their joints, as real ones do."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from support import affine, random_mesh, rigid_matrices, stretched_matrices, z_matrix

import versors
from versors import Skin
from versors.skinning.cpu import kernel, packing
from versors.skinning.skin import geometry_of

JOINTS = 21
METHODS = pytest.mark.parametrize("method", ["dqs", "lbs", "natural"])


def patchy_mesh(rng, dtype, vertices=803):
    """Patches on one to four joints. Each list comes back several times."""
    mesh = random_mesh(rng, vertices, JOINTS, dtype=dtype)
    lists = np.array([rng.permutation(JOINTS)[:4] for _ in range(12)])
    chosen = np.repeat(rng.integers(0, 12, vertices), rng.integers(10, 40, vertices))[:vertices]
    mesh["joints"] = lists[chosen]
    mesh["weights"] *= np.arange(4) <= chosen[:, None] % 4
    return mesh


def poses(rng):
    rigid = rigid_matrices(rng, JOINTS)
    small = Rotation.from_rotvec(rng.normal(0, 0.3, (JOINTS, 3))).as_matrix()
    # About half a turn, where the quaternions of near rotations come with either sign.
    near = z_matrix(-90) @ affine(small, rng.normal(size=(JOINTS, 3)))

    def stretched(amount):
        return near @ affine(np.eye(3) + rng.uniform(-amount, amount, (JOINTS, 3, 3)))

    yield from (rigid, near, stretched_matrices(rng, JOINTS))
    yield from map(stretched, (1e-5, 0.01, 0.02, 0.04))
    yield from (affine(scale * np.eye(3)) @ near for scale in (0.01, -1.0, 1e-9))
    for scale, joint in ((1.0, 0), (100.0, 0), (100.0, 5)):
        one = affine(scale * np.eye(3)) @ near
        one[joint] = one[joint] @ np.diag([1.3, 1.0, 0.8, 1.0])
        yield one


@METHODS
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-6), (np.float64, 1e-13)])
def test_runs_match_the_literal_rules(rng, method, dtype, tolerance):
    mesh = patchy_mesh(rng, dtype)
    skin, some = Skin(**mesh), {name: array[::23] for name, array in mesh.items()}
    noise = 1e-15 * abs(mesh["positions"]).max()  # the reference subtracts points of this size
    for matrices in poses(rng):
        expected = getattr(reference, method)(some, matrices)
        bound = tolerance * abs(expected).max() + noise
        for directions in (True, False):
            result = skin.deform(matrices, method, normals=directions, tangents=directions)
            assert_allclose(result.positions[::23], expected, rtol=0, atol=bound)


@pytest.mark.parametrize(
    "options", [{"method": "dqs"}, {"method": "lbs"}, {"method": "natural"}, {"mix": 0.4}], ids=str
)
def test_a_vertex_does_not_depend_on_its_neighbours(rng, options):
    mesh = patchy_mesh(rng, np.float64)
    order = rng.permutation(len(mesh["joints"]))
    shuffled = Skin(**{name: array[order] for name, array in mesh.items()})
    matrices = np.array(list(poses(rng)))
    matrices[1, 3, :3, :3] = 0
    ours, theirs = Skin(**mesh).deform(matrices, **options), shuffled.deform(matrices, **options)
    for name in ("positions", "normals", "tangents"):
        assert_allclose(getattr(ours, name)[:, order], getattr(theirs, name), atol=1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("option", ["dqs", "lbs", "natural", "mix"])
def test_vertices_that_are_regrouped_come_back_in_their_own_order(rng, dtype, option):
    mesh = patchy_mesh(rng, dtype, 5003)
    deltas = rng.normal(size=(2, 5003, 3)).astype(dtype) * (np.arange(5003) < 900)[:, None]
    shares, order = rng.uniform(0, 1, 5003), rng.permutation(5003)
    matrices = np.array(list(poses(rng))[:4])

    def deformed(rows):
        parts = {name: array[rows] for name, array in mesh.items()}
        skin = Skin(**parts, morphs=versors.MorphTargets(deltas[:, rows]))
        options = {"mix": shares[rows]} if option == "mix" else {"method": option}
        apart = packing.pack_mesh(geometry_of(skin)).firsts == kernel.APART
        return skin.deform(matrices, morph_weights=[0.5, -1], **options), apart

    (ours, _), (theirs, apart) = deformed(slice(None)), deformed(order)
    assert apart.mean() > 0.9
    for name in ("positions", "normals", "tangents"):
        bound = 2000 * np.finfo(dtype).eps
        assert_allclose(getattr(ours, name)[:, order], getattr(theirs, name), atol=bound)


def test_weights_one_rounding_step_apart_still_have_a_heaviest():
    """With turns a third of a circle apart, the choice of the heaviest decides the blend."""
    light = np.linspace(0.34, 0.39, 64, dtype=np.float32)
    weights = np.column_stack([light, np.nextafter(light, np.float32(1)), np.full_like(light, 0.3)])
    mesh = {"positions": np.tile(np.float32([1, 0, 0]), (64, 1)), "weights": weights}
    mesh["joints"] = np.tile([0, 1, 2], (64, 1))
    matrices = np.array([z_matrix(degrees) for degrees in (0, 120, 240)])
    found = Skin(**mesh).deform(matrices).positions
    assert_allclose(found, reference.dqs(mesh, matrices), atol=1e-5)


def test_signs_follow_the_heaviest_joint_where_pairs_disagree():
    """Three turns a third of a circle apart have no signs that suit every pair."""
    weights = np.repeat(0.25 + 0.25 * np.eye(3), 16, axis=0)
    skin = Skin([[1.0, 0, 0]] * 48, [[0, 1, 2]] * 48, weights)
    matrices = np.array([z_matrix(degrees) for degrees in (0, 120, 240)])
    expected = np.repeat(matrices[:, :3, 0], 16, axis=0)  # the lighter two cancel
    assert_allclose(skin.deform(matrices).positions, expected, atol=1e-14)


def test_threads_that_split_a_run_give_the_same_bits(rng):
    skin, matrices = Skin(**patchy_mesh(rng, np.float32, 15_001)), np.array(list(poses(rng)))
    try:
        versors.set_threads(3)
        together = skin.deform(matrices)
    finally:
        versors.set_threads(None)
    assert_array_equal(together.positions, [skin.deform(each).positions for each in matrices])


@METHODS
@pytest.mark.parametrize("count", [8192, 8193])
def test_scattered_joints_on_either_side_of_the_narrow_index(rng, method, count):
    mesh = random_mesh(rng, count, JOINTS, dtype=np.float32)
    mesh["joints"] = (np.arange(count)[:, None] + 1000 * np.arange(4)) % count
    matrices, some = rigid_matrices(rng, count), {name: x[-9:] for name, x in mesh.items()}
    expected = getattr(reference, method)(some, matrices)
    found = Skin(**mesh).deform(matrices, method).positions[-9:]
    assert_allclose(found, expected, rtol=0, atol=2e-6 * abs(expected).max())


def two_joint_mesh(rng):
    """In each block, vertices on the first joint alone, on the second alone, and on both."""
    mesh = random_mesh(rng, 96, 2, influences=2, dtype=np.float32)
    mesh["joints"] = np.tile([0, 1], (96, 1))
    mesh["weights"][0::4], mesh["weights"][1::4] = (1, 0), (0, 1)
    return mesh


@METHODS
@pytest.mark.parametrize("far", [0, 1])
@pytest.mark.parametrize("away", [affine(translation=(1e6, 0, 0)), affine(1e5 * np.eye(3))])
def test_a_far_joint_leaves_its_neighbours_vertices_exact(rng, method, far, away):
    """Games hide a part by sending its joint far off."""
    mesh, matrices = two_joint_mesh(rng), rigid_matrices(rng, 2)
    matrices[far] = away @ matrices[far]
    found, expected = Skin(**mesh).deform(matrices, method), reference.lbs(mesh, matrices)
    near = slice(1 - far, None, 4)
    assert_allclose(found.positions[near], expected[near], atol=2e-6 * abs(expected[near]).max())


@pytest.mark.parametrize("degrees", [0, 90, 179.9, 180.1, 270])
def test_two_joints_blend_the_short_way(rng, degrees):
    mesh, first = two_joint_mesh(rng), stretched_matrices(rng, 1)[0]
    matrices = np.array([first, z_matrix(degrees) @ first])
    expected = reference.dqs(mesh, matrices)
    found = Skin(**mesh).deform(matrices).positions
    assert_allclose(found, expected, atol=2e-6 * abs(expected).max())


def test_only_mixed_blocks_are_regrouped(rng):
    joints = np.repeat(np.arange(16), 256)
    joints[:1024] = rng.permutation(joints[:1024])
    skin = Skin(rng.normal(size=(4096, 3)), joints[:, None], np.ones((4096, 1)))
    packed = packing.pack_mesh(geometry_of(skin))
    assert_array_equal(np.sort(packed.places[packed.firsts == kernel.APART], None), np.arange(1024))
    matrices = rigid_matrices(rng, 16)
    expected = reference.lbs(vars(skin), matrices)
    assert_allclose(skin.deform(matrices).positions, expected, atol=1e-12)


@pytest.mark.parametrize("method", ["dqs", "natural"])
def test_a_stretch_too_slight_to_count_is_left_out_from_the_joint_and_not_the_origin(rng, method):
    mesh, place = random_mesh(rng, 64, 3, influences=3, dtype=np.float32), (100.0, 0, 0)
    mesh["joints"] = np.tile([0, 1, 2], (64, 1))
    for name in "positions", "centres":
        mesh[name] += np.float32(place)
    scales = 1 + np.array([[0, 0, 0], [3e-6, 0, 0], [3e-6, 0, 0]])
    skeleton = versors.Skeleton([-1] * 3, translations=[place] * 3, scales=scales)
    bound = versors.Mesh(Skin(**mesh), 0, range(3), [affine(translation=np.negative(place))] * 3)
    pose = skeleton.pose()
    expected = getattr(reference, method)(mesh, pose.world @ bound.inverse_bind)
    assert_allclose(bound.deform(pose, method).positions, expected, rtol=0, atol=6e-5)
