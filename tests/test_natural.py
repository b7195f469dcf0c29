"""What is particular to natural skinning. `test_skin.py` holds the rules that all methods share."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from support import affine, random_mesh, rigid_matrices, stretched_matrices

import versors
from versors import InvalidInputError, Mesh, Skeleton, Skin, quat
from versors.rig.helper_names import helper_name, spare_name

LIMB = Skeleton([-1, 0, 1], [[-6.0, 0, 0], [6, 0, 0], [6, 0, 0]], names=["upper", "lower", "end"])
RINGS, AROUND = 121, 64


def bound(skin, skeleton, nodes):
    return Mesh(skin, 0, nodes, np.linalg.inv(skeleton.pose().world[nodes]))


def tube():
    """Of radius 1, along x, with weights that pass from one bone to the next over a length of 6."""
    x, angle = np.meshgrid(
        np.linspace(-6, 6, RINGS), np.arange(AROUND) * 2 * np.pi / AROUND, indexing="ij"
    )
    positions = np.stack([x, np.cos(angle), np.sin(angle)], axis=-1).reshape(-1, 3)
    share = np.clip(positions[:, :1] / 6 + 0.5, 0, 1)
    skin = Skin(positions, np.tile([0, 1], (len(share), 1)), np.hstack([1 - share, share]))
    return bound(skin, LIMB, [0, 1])


def turned(axis, degrees):
    turn = quat.from_axis_angle(axis, np.radians(degrees))
    return LIMB.pose(rotations=[[1, 0, 0, 0], turn, [1, 0, 0, 0]])


def furthest_from_bones(points, pose):
    joints, distances = pose.world[:, :3, 3], []
    for start, span in zip(joints, np.diff(joints, axis=0), strict=False):
        along = np.clip((points - start) @ span / (span @ span), 0, 1)
        distances.append(np.linalg.norm(points - start - along[:, None] * span, axis=1))
    return np.min(distances, axis=0).max()


def least_area(points):
    """Of a ring, as a share of its area at bind."""
    rings = points.reshape(RINGS, AROUND, 3)
    doubled = np.linalg.norm(np.cross(rings, np.roll(rings, 1, axis=1)).sum(axis=1), axis=1)
    return doubled.min() / (AROUND * np.sin(2 * np.pi / AROUND))


@pytest.mark.parametrize(
    ("method", "bulge", "bent_area", "twisted_area"),
    [("lbs", 1.09, 0.5, 0.01), ("dqs", 1.6, 1, 1), ("natural", 1.24, 1, 1)],
)
def test_a_tube_neither_pinches_nor_bulges(method, bulge, bent_area, twisted_area):
    mesh, bend = tube(), turned([0, 0, 1], 120)
    bent = mesh.deform(bend, method).positions
    twisted = mesh.deform(turned([1, 0, 0], 170), method).positions
    found = furthest_from_bones(bent, bend), least_area(bent), least_area(twisted)
    assert found == pytest.approx((bulge, bent_area, twisted_area), abs=0.005)


def test_the_centres_of_a_tube_lie_on_its_axis_and_pass_the_joint_smoothly():
    centres = tube().centres(LIMB).reshape(RINGS, AROUND, 3)
    assert_allclose(centres[..., 1:], 0, atol=1e-12)
    steps = np.diff(centres[..., 0], axis=0)
    assert 0 < steps.min() < steps.max() < 0.2  # the rings are 0.1 apart


def branching(rng):
    """A skeleton with a fork and two roots, and a mesh whose bind pose is not its rest pose."""
    parents = [-1, 0, 1, 1, 3, 0, -1]
    skeleton = Skeleton(parents, rng.normal(size=(7, 3)), rng.normal(size=(7, 4)))
    given = random_mesh(rng, joints=7, influences=3) | {"centres": None}
    binds = skeleton.pose(rotations=rng.normal(size=(7, 4))).world
    return skeleton, given, Mesh(Skin(**given), 0, np.arange(7), np.linalg.inv(binds))


@pytest.mark.parametrize("scaled", [False, True])
def test_a_mesh_is_its_skin_with_its_centres(rng, scaled):
    skeleton, given, mesh = branching(rng)
    scales = rng.uniform(0.5, 2, (7, 3)) * [-1, 1, 1] if scaled else None
    pose = skeleton.pose(None, rng.normal(size=(7, 4)), scales)
    given["centres"], matrices = mesh.centres(skeleton), mesh.joint_matrices(pose)
    expected = reference.natural(given, matrices)
    for _ in range(3):  # the last takes the fast path
        assert_allclose(mesh.deform(pose, "natural").positions, expected, atol=1e-11)
    assert_allclose(Skin(**given).deform(matrices, "natural").positions, expected, atol=1e-11)


@pytest.mark.parametrize("make_matrices", [rigid_matrices, stretched_matrices])
def test_it_lies_between_the_other_methods(rng, make_matrices):
    given, matrices = random_mesh(rng), make_matrices(rng, 21)
    skin = Skin(**given | {"centres": given["positions"]})
    natural, dqs, lbs = (skin.deform(matrices, name) for name in ("natural", "dqs", "lbs"))
    assert_allclose(natural.positions, lbs.positions, atol=1e-12)
    assert_allclose(natural.normals, dqs.normals, atol=1e-12)
    assert_allclose(natural.tangents, dqs.tangents, atol=1e-12)


@pytest.mark.parametrize("scale", [0.01, 100, -1])
def test_centres_do_not_depend_on_the_space_of_the_mesh(rng, scale):
    skeleton, given, mesh = branching(rng)
    change = rigid_matrices(rng, 1)[0] @ affine(scale * np.eye(3))
    moved = Skin(**given | {"positions": given["positions"] @ change[:3, :3].T + change[:3, 3]})
    other = mesh.replace(skin=moved, inverse_bind=mesh.inverse_bind @ np.linalg.inv(change))
    pose = skeleton.pose(rotations=rng.normal(size=(7, 4)))
    assert_allclose(*(m.deform(pose, "natural").positions for m in (mesh, other)), atol=1e-9)


def test_coincident_vertices_stay_together_in_meshes_with_other_joint_lists(rng):
    skeleton, given, whole = branching(rng)
    pose = skeleton.pose(None, rng.normal(size=(7, 4)), rng.uniform(0.5, 2, (7, 3)))
    expected = whole.deform(pose, "natural").positions
    for vertex in range(0, 100, 4):
        nodes, weights = given["joints"][vertex, ::-1], given["weights"][vertex, ::-1]
        skin = Skin(given["positions"][[vertex]], [[0, 1, 2]], [weights])
        part = Mesh(skin, 0, nodes, whole.inverse_bind[nodes])
        assert_allclose(part.deform(pose, "natural").positions[0], expected[vertex], atol=1e-11)


@pytest.mark.parametrize(
    "name", [helper_name(1, "lower"), helper_name(1, "lower", "dqs"), spare_name(3)]
)
def test_helper_bones_do_not_move_the_centres(name):
    mesh, places = tube(), [*LIMB.translations, [0, 3, 0]]
    skeleton = Skeleton([-1, 0, 1, 1], places, names=[*LIMB.names, name])
    weights = mesh.skin.weights[:, [0, 1, 1]] * [1, 0.3, 0.7]
    skin = Skin(mesh.skin.positions, np.tile([0, 1, 2], (len(weights), 1)), weights)
    found = bound(skin, skeleton, [0, 1, 3]).centres(skeleton)
    assert_allclose(found, mesh.centres(LIMB), atol=1e-12)


def test_centres_follow_the_skeleton_of_the_pose_and_do_not_keep_it_alive():
    mesh, short = tube(), LIMB.replace(translations=[[-6.0, 0, 0], [6, 0, 0], [2, 0, 0]])
    assert [mesh.centres(x)[:, 0].max() for x in (LIMB, short)] == pytest.approx([6, 2])
    for _ in range(3):
        results = [mesh.deform(x.pose(rotations=bend()), "natural") for x in (LIMB, short)]
    assert abs(results[0].positions - results[1].positions).max() > 0.01
    for twin in (copy.deepcopy(mesh), pickle.loads(pickle.dumps(mesh))):
        found = twin.deform(short.pose(rotations=bend()), "natural")
        assert_array_equal(found.positions, results[1].positions)
    watched = weakref.ref(short)
    del short
    gc.collect()
    assert watched() is None


def bend():
    return turned([0, 0, 1], 120).rotations


def test_a_skins_own_centres_come_first():
    mesh, pose = tube(), turned([0, 0, 1], 120)
    own = mesh.replace(skin=mesh.skin.replace(centres=np.zeros((len(mesh.skin), 3))))
    assert not own.centres(LIMB).any()
    assert_allclose(own.deform(pose, "natural").positions, mesh.deform(pose).positions, atol=1e-12)


def test_bad_requests():
    mesh = tube()
    for call, message in [
        (lambda: mesh.skin.deform([np.eye(4)] * 2, "natural"), "needs each vertex's centre"),
        (lambda: mesh.deform(LIMB.pose(), "natural", mix=0.5), "cannot go with 'natural'"),
        (lambda: mesh.deform(Skeleton([-1]).pose(), "natural"), "uses node 1, but the pose has 1"),
        (lambda: mesh.deform(LIMB.pose(), ["natural"]), "method must be one of"),
        (lambda: mesh.centres(LIMB.pose()), "skeleton takes a Skeleton"),
        (lambda: mesh.skin.replace(centres=[[0, 0, 0]]), "centres must have shape"),
        (lambda: Skin([[0.0] * 3], [[0]], [[1]], centres=[[np.nan] * 3]), "must be finite"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            call()


def test_the_command_bakes_it(cli, tmp_path):
    keys = versors.Channel(1, "rotation", [0, 1], [[1, 0, 0, 0], bend()[1]])
    mesh = tube().replace(triangles=[[0, 1, 2]], node=3)
    skeleton = Skeleton([-1, 0, 1, -1], [*LIMB.translations, [0, 0, 0]])
    versors.Character(skeleton, [mesh], [versors.Clip([keys], "Bend")]).save(tmp_path / "tube.glb")
    cli("skin", "tube.glb", "-o", "tube.npz", "--time", 1, "--method", "natural")
    with np.load(tmp_path / "tube.npz") as saved:
        found = saved["positions"].reshape(-1, 3)
    assert_allclose(found, tube().deform(turned([0, 0, 1], 120), "natural").positions, atol=1e-4)
