"""Posing and skinning on PyTorch tensors."""

import copy
import pickle
import re

import numpy as np
import pytest
import tensor_cases
from numpy.testing import assert_allclose
from support import rigid_matrices, z, z_matrix
from tensor_cases import joint_poses, leaves, mesh_arrays, parts, stepwise

import versors
from versors import Channel, Clip, InvalidInputError, MorphTargets, Skeleton, Skin
from versors.demo import twisting_arm

OPTIONS = {name: {"method": name} for name in ("lbs", "dqs", "natural")}
OPTIONS["mix"] = {"mix": np.linspace(0, 1, 12)}


def assert_same(found, expected, tolerance=1e-12):
    for ours, theirs in zip(parts(found), parts(expected), strict=True):
        assert ours.shape == theirs.shape
        assert_allclose(ours.detach(), theirs, atol=tolerance)


@pytest.mark.parametrize("gradient", [False, True])
def test_local_to_world(torch, rng, gradient):
    skeleton = tensor_cases.skeleton(rng)
    local = rng.normal(size=(7, 3)), rng.normal(size=(2, 7, 4)), rng.normal(size=(3, 1, 7, 3))
    given = [x.requires_grad_(gradient) for x in leaves(torch, local)]
    found, expected = skeleton.pose(*given), skeleton.pose(*local)
    assert found.shape == (3, 2)
    for name in ("world", "translations", "rotations", "scales"):
        assert_same(getattr(found, name), getattr(expected, name))
    assert_same(skeleton.pose(scales=given[2]).world, skeleton.pose(scales=local[2]).world)
    if gradient:
        assert torch.autograd.gradcheck(lambda *x: skeleton.pose(*x).world, given, fast_mode=True)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_skinning_gives_numpys_results(torch, rng, options):
    given, matrices = mesh_arrays(rng, 12), joint_poses(rng)
    options = options | {"morph_weights": rng.normal(size=(2, 1, 2))}
    skin = Skin(**given)
    expected = skin.deform(matrices, **options)
    assert_same(skin.deform(torch.tensor(matrices), **options), expected, 0)
    assert_same(skin.deform(*leaves(torch, [matrices]), **options), expected)
    (weights,) = leaves(torch, [given["weights"]])
    assert_same(Skin(**given | {"weights": weights}).deform(matrices, **options), expected)


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_gradients_by_everything(torch, rng, options):
    given = mesh_arrays(rng, 16)
    fixed = {name: given[name][4:] for name in ("joints", "tangents")}
    matrices = np.stack([*joint_poses(rng)[:2], [np.eye(4)] * 6, [np.eye(4), z_matrix(179.9)] * 3])

    def deform(matrices, positions, weights, normals, centres, deltas, amounts):
        learned = {"weights": weights, "normals": normals, "centres": centres}
        skin = Skin(positions, morphs=MorphTargets(deltas), **learned, **fixed)
        return tuple(parts(skin.deform(matrices, morph_weights=amounts, **options)))

    varied = [given[name][4:] for name in ("positions", "weights", "normals", "centres")]
    varied[1][0, 1] = 0
    arguments = leaves(torch, [matrices, *varied, given["morphs"].positions[:, 4:], [0.3, 0]])
    assert torch.autograd.gradcheck(deform, arguments, fast_mode=True, atol=1e-7, rtol=1e-5)


def test_a_mesh_follows_a_pose_even_with_a_hidden_joint(torch, rng):
    skeleton, mesh = tensor_cases.skeleton(rng), tensor_cases.mesh(rng, 12)
    rotations, scales = rng.normal(size=(2, 7, 4)), np.ones((2, 7, 3))
    scales[1, 4] = 0
    pose = skeleton.pose(None, rotations, scales)

    def deform(rotations, scales):
        return tuple(parts(mesh.deform(skeleton.pose(None, rotations, scales))))

    given = leaves(torch, [rotations, scales])
    compiled = torch.compile(deform, fullgraph=True, backend="aot_eager")
    for function in (deform, stepwise(torch, deform), compiled):
        assert_same(function(*given), mesh.deform(pose))
    assert_same(deform(*(x.detach() for x in given)), mesh.deform(pose), 0)
    assert_same(mesh.joint_matrices(skeleton.pose(None, *given)), mesh.joint_matrices(pose))
    assert torch.autograd.gradcheck(lambda q: deform(q, scales), given[:1], fast_mode=True)


def test_a_mesh_finds_its_centres_for_tensors(torch, rng):
    skeleton, mesh = tensor_cases.skeleton(rng), tensor_cases.mesh(rng, 12)
    (rotations,) = leaves(torch, [rng.normal(size=(2, 7, 4))])

    def deform(rotations):
        return mesh.deform(skeleton.pose(rotations=rotations), "natural", tangents=False).positions

    found = torch.compile(deform, fullgraph=True, backend="eager")(rotations)  # the first call
    expected = deform(rotations.detach().numpy())
    assert_same((found, deform(rotations)), (expected, expected))
    assert_same(deform(rotations.detach()), expected, 0)


def test_centres_follow_learned_positions_and_weights(torch, rng):
    skeleton, mesh = tensor_cases.skeleton(rng), tensor_cases.mesh(rng, 12)
    pose = skeleton.pose(rotations=rng.normal(size=(7, 4)))
    given = leaves(torch, [mesh.skin.positions, mesh.skin.weights])

    def changed(positions, weights):
        return mesh.replace(skin=mesh.skin.replace(positions=positions, weights=weights))

    learner = changed(*given)
    for _ in range(2):
        plain = changed(*(x.detach().numpy() for x in given))
        assert_same(learner.deform(pose, "natural"), plain.deform(pose, "natural"), 1e-11)
        assert_allclose(learner.centres(skeleton), plain.centres(skeleton))
        with torch.no_grad():
            given[0] *= 1.5
            given[1][4:, 0] += 0.5

    ties = given[1][:4].detach().clone()  # where there is no derivative

    def deform(positions, weights):
        learner = changed(positions, torch.cat([ties, weights[4:]]))
        return learner.deform(pose, "natural").positions

    assert torch.autograd.gradcheck(deform, given, fast_mode=True, atol=1e-7, rtol=1e-5)


def test_a_skin_follows_the_tensors_that_an_optimiser_changes(torch):
    (positions,) = leaves(torch, [[[1, 0, 0]]])
    skin = Skin.rigid(positions)
    with torch.no_grad():
        positions *= 2
        assert_allclose(skin.deform(z_matrix(90)[None]).positions, [[0, 2, 0]], atol=1e-15)
        positions[0, 1] = np.nan
        with pytest.raises(InvalidInputError, match=r"positions\[0, 1\] must be finite"):
            skin.deform(np.eye(4)[None])


def test_bad_input(torch, rng):
    skin, matrices = Skin(**mesh_arrays(rng, 12)), rigid_matrices(rng, 7)
    matrices[6] = np.nan  # no vertex uses it
    assert skin.deform(*leaves(torch, [matrices])).positions.isfinite().all()
    spoiled, skeleton = matrices.copy(), Skeleton([-1, 0])
    spoiled[2, 3, 0] = 1
    for function, argument in [
        (skin.deform, spoiled),
        (skin.deform, matrices[:5]),
        (skin.deform, matrices[:, :3]),
        (lambda m: skin.deform(m, "fast"), matrices),
        (lambda mix: skin.deform(matrices, mix=mix), np.array(2.0)),
        (lambda w: skin.deform(matrices, morph_weights=w), np.array([0, np.inf])),
        (lambda q: skeleton.pose(rotations=q), np.zeros((2, 4))),
        (skeleton.pose, np.full((2, 3), np.nan)),
    ]:
        with pytest.raises(InvalidInputError) as expected:
            function(argument)
        with pytest.raises(expected.type, match=re.escape(str(expected.value))):
            function(*leaves(torch, [argument]))
    with pytest.raises(InvalidInputError, match="out must be None with tensors"):
        skin.deform(torch.tensor(matrices), out=np.empty((12, 3)))
    traced = stepwise(torch, skin.deform)(torch.tensor(spoiled))[0]
    held = ((skin.joints == 2) & (skin.weights > 0)).any(axis=1)
    assert traced.isnan().all(dim=1).tolist() == held.tolist()


def test_a_clip_takes_times_that_need_no_gradient(torch):
    clip, skeleton = Clip([Channel(0, "rotation", [0, 1], z(np.array([0, 90])))]), Skeleton([-1])
    pose = clip.pose(skeleton, torch.tensor([0.5]))
    assert_same((pose.world, pose.rotations), (z_matrix(45)[None, None], z(45)[None, None]))
    with pytest.raises(InvalidInputError, match="needs a gradient"):
        clip.pose(skeleton, torch.ones(1, requires_grad=True))


def two_bones(weights, **others):
    positions = others.pop("positions", np.eye(3, dtype=np.float32))
    skin = Skin(positions, [[0, 1]] * 3, weights, **others)
    mesh = versors.Mesh(skin, 2, [0, 1], triangles=[[0, 1, 2]])
    return versors.Character(Skeleton([-1, 0, -1]), [mesh])


@pytest.mark.parametrize("suffix", [".glb", ".usda"])
@pytest.mark.parametrize("recipe", ["in place", "function"])
def test_learned_weights_are_saved_as_learned(torch, tmp_path, recipe, suffix):
    truth = np.array([[0.9, 0.1], [0.3, 0.7], [0.6, 0.4]])
    learned = torch.full((3, 2), 0.5, requires_grad=True)
    character = two_bones(learned if recipe == "in place" else lambda: learned.softmax(1))
    pose = character.skeleton.pose(translations=[[0, 0, 0], [1, 0, 0], [0, 0, 0]])
    target = torch.tensor(two_bones(truth).meshes[0].deform(pose, "lbs").positions)
    optimizer = torch.optim.SGD([learned], lr=0.3 if recipe == "in place" else 6)
    for _ in range(60):
        optimizer.zero_grad()
        (character.meshes[0].deform(pose, "lbs").positions - target).square().sum().backward()
        optimizer.step()
    character.save(tmp_path / f"a{suffix}")
    (saved,) = versors.load(tmp_path / f"a{suffix}").meshes
    on_second = (saved.skin.weights * (saved.skin.joints == 1)).sum(axis=1)
    assert_allclose(on_second, truth[:, 1], atol=1e-3)


def test_the_attributes_and_copies_of_a_learned_skin(torch):
    positions, deltas, weights = leaves(torch, [np.eye(3), np.ones((1, 3, 3)), np.ones((3, 2))])
    morphs = MorphTargets(deltas, names=["smile"])
    skin = two_bones(weights, positions=positions, morphs=morphs).meshes[0].skin
    follower, before = skin.replace(normals=np.eye(3)), skin.detached()
    own_positions, twin = copy.deepcopy((positions, skin))
    with torch.no_grad():
        positions *= 2
        deltas *= 3
        own_positions *= 5
        weights[0, 1] = -1
    assert [s.positions[0, 0] for s in (skin, follower, before, twin)] == [2, 2, 1, 5]
    assert (follower.morphs.positions.max(), follower.morphs.names) == (3, ("smile",))
    assert isinstance(before.deform([np.eye(4)] * 2).positions, np.ndarray)
    with pytest.raises(InvalidInputError, match=r"weights\[0, 1\] must be zero or more"):
        skin.detached()
    with pytest.raises(AttributeError, match="immutable"):
        skin.weights = weights


def test_weights_that_an_optimiser_has_left_behind_are_refused(torch):
    (logits,) = leaves(torch, [np.ones((3, 2))])
    stale, view = (two_bones(x).meshes[0].skin for x in (logits.softmax(1), logits[:, :2]))
    stale.deform([np.eye(4)] * 2)
    with torch.no_grad():
        logits += 1
    view.deform([np.eye(4)] * 2)
    with pytest.raises(InvalidInputError, match="give Skin a function"):
        stale.deform([np.eye(4)] * 2)
    with pytest.raises(InvalidInputError, match="only if that gives a tensor"):
        two_bones(lambda: np.ones((3, 2)))


def test_learning_through_a_compiled_function(torch):
    (logits,) = leaves(torch, [np.eye(3, 2)])
    skin = two_bones(lambda: logits.softmax(1)).meshes[0].skin
    matrices = torch.tensor(np.array([np.eye(4), z_matrix(90)]))

    def loss():
        return skin.deform(matrices, "lbs").positions.sum()

    compiled = torch.compile(loss, fullgraph=True, backend="eager")
    for _ in range(2):
        found, expected = (torch.autograd.grad(f(), logits)[0] for f in (compiled, loss))
        assert_allclose(found, expected, atol=1e-6)
        with torch.no_grad():
            logits *= 2


def test_compiled_code_reads_our_arrays(torch):
    skin = Skin.rigid(np.eye(3))
    moved = torch.compile(lambda x: x + torch.as_tensor(skin.positions), backend="eager")
    assert_allclose(moved(torch.ones(3)), 1 + np.eye(3))


def test_a_pose_of_tensors_can_be_pickled(torch):
    clip = Clip([Channel(0, "rotation", [0, 1], z(np.array([0, 90])))])
    pose = pickle.loads(pickle.dumps(clip.pose(Skeleton([-1]), torch.tensor([0.5]))))
    assert_same((pose.world, pose.rotations), (z_matrix(45)[None, None], z(45)[None, None]))


def test_compiled_code_poses_morph_targets(torch):
    mesh = versors.Mesh(Skin.rigid(np.eye(3), morphs=MorphTargets(np.ones((1, 3, 3)))), 0)
    skeleton = Skeleton([-1])

    def deform(shift, amount):
        return mesh.deform(skeleton.pose(shift, morph_weights={0: amount})).positions

    compiled = torch.compile(deform, fullgraph=True, backend="eager")
    assert_allclose(compiled(torch.ones(1, 3), torch.ones(1)), np.eye(3) + 2)


def test_jobs_take_a_learned_skin_at_its_present_values(torch, tmp_path):
    arm = twisting_arm(120, rings=17, sides=8)
    (mesh,) = arm.meshes

    def with_weights(weights):
        return arm.replace(meshes=[mesh.replace(skin=mesh.skin.replace(weights=weights))])

    def results(character):
        versors.bake(character, tmp_path / "a.glb", "Twist", time=1)
        versors.view(character).save(tmp_path / "a.html")
        versors.view(arm, character).save(tmp_path / "b.html")
        versors.fix(character, max_bones=1).character.save(tmp_path / "b.glb")
        files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
        return files, versors.check(character).as_dict()

    weights = torch.tensor(mesh.skin.weights, requires_grad=True)
    learner = with_weights(lambda: weights * 1)
    with torch.no_grad():
        weights **= 2
    assert results(learner) == results(with_weights(learner.meshes[0].skin.weights))
