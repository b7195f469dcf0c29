import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from versors import Character, InvalidInputError, Mesh, MorphTargets, Skeleton, Skin, quat

NODES = 9
OPTIONS = pytest.mark.parametrize(
    "options", [{"method": "dqs"}, {"method": "lbs"}, {"method": "natural"}, {"mix": 0.3}], ids=str
)


@pytest.fixture
def avatar(rng):
    """Two meshes of each kind that differs in how it may be joined, shuffled."""
    skeleton = Skeleton(np.arange(NODES) - 1, translations=rng.normal(size=(NODES, 3)))
    binds = np.tile(np.eye(4), (2, 5, 1, 1))
    binds[..., :3, 3] = rng.normal(size=(2, 5, 3))

    def skin(joints=5, targets=0, normals=True, centres=False):
        count, influences = rng.integers(2, 40), rng.integers(1, 6)
        positions, directions = rng.normal(size=(2, count, 3))
        weights = rng.integers(0, 3, (count, influences)) / 2  # with ties, and none at all
        return Skin(
            positions,
            np.where(weights > 0, rng.integers(0, joints, weights.shape), 77),
            weights,
            directions if normals else None,
            morphs=MorphTargets(rng.normal(size=(targets, count, 3))) if targets else None,
            centres=positions / 2 if centres else None,
        )

    def fixed():
        made = skin()
        original = rng.integers(0, 5, (len(made), 2)), rng.random((len(made), 2))
        return Mesh(made, 0, range(5), binds[0], original_weights=original)

    kinds = (
        lambda: Mesh(skin(), rng.integers(NODES), range(5), binds[0]),
        lambda: Mesh(skin(), 0, range(5), binds[1]),
        lambda: Mesh(skin(), 0, [8, 6, 4, 2, 0], binds[0]),
        lambda: Mesh(skin(normals=False), 0, range(5), binds[0]),
        lambda: Mesh(skin(centres=True), 0, range(5), binds[0]),
        lambda: Mesh(skin(targets=2), 1, range(5), binds[0]),
        lambda: Mesh(skin(targets=2), 2, range(5), binds[0]),
        lambda: Mesh(skin(targets=2), 2, range(5), binds[0], morph_weights=[0.5, 1]),
        lambda: Mesh(skin(joints=1), rng.integers(NODES)),
        lambda: Mesh(skin(joints=1, targets=2), 1),
        lambda: Mesh(Skin.rigid(np.zeros((0, 3))), 0),
        fixed,
    )
    return Character(skeleton, [kinds[k]() for k in rng.permutation(2 * len(kinds)) // 2])


@pytest.fixture
def calls(monkeypatch):
    """The arguments of each call of `Mesh.deform`."""
    calls, deform = [], Mesh.deform
    monkeypatch.setattr(Mesh, "deform", lambda *a, **k: calls.append(a) or deform(*a, **k))
    return calls


def random_pose(rng, skeleton, shape=()):
    return skeleton.pose(
        rotations=quat.random((*shape, NODES), seed=rng),
        scales=rng.uniform(0.8, 1.2, (*shape, NODES, 3)),
        morph_weights={1: rng.random((*shape, 2))},
    )


def assert_like_each_mesh(results, character, pose, **options):
    for found, mesh in zip(results, character.meshes, strict=True):
        expected = mesh.deform(pose, **options)
        for name in ("positions", "normals", "tangents"):
            ours, theirs = getattr(found, name), getattr(expected, name)
            assert (ours is None) == (theirs is None)
            if theirs is not None:
                assert ours.shape == theirs.shape
                assert_allclose(ours, theirs, atol=1e-10)


@OPTIONS
def test_it_gives_what_each_mesh_gives(rng, avatar, options):
    for shape in ((), (), (), (2, 3)):  # a repeated call takes a shorter way
        pose = random_pose(rng, avatar.skeleton, shape)
        assert_like_each_mesh(avatar.deform(pose, **options), avatar, pose, **options)


def test_normals_can_be_left_out_and_a_pickle_works(rng, avatar):
    pose = random_pose(rng, avatar.skeleton)
    avatar.deform(pose, normals=False)
    results = pickle.loads(pickle.dumps(avatar)).deform(pose, normals=False)
    assert_like_each_mesh(results, avatar, pose, normals=False)


def test_meshes_of_one_skin_take_one_call(calls):
    skin = Skin([[1.0, 0, 0]], [[0, 1]], [[1, 1]])
    character = Character(Skeleton([-1, 0]), [Mesh(skin, 0, [0, 1]) for _ in range(300)])
    assert len(character.deform(character.pose())) == 300
    assert len(calls) == 1
    assert Character(character.skeleton).deform(character.pose()) == []


def bound_apart(rng, count):
    """As in an FBX file: each mesh has its own few joints, in its own order, and its own binds."""
    skeleton = Skeleton(np.arange(NODES) - 1, translations=rng.normal(size=(NODES, 3)))
    binds = np.tile(np.eye(4), (count, 3, 1, 1))
    binds[..., :3, 3] = rng.normal(size=(count, 3, 3))
    ties = np.tile([2, 0, 1], (5, 1)), np.ones((5, 3))
    meshes = [
        Mesh(Skin(rng.normal(size=(5, 3)), *ties), 0, rng.permutation(NODES)[:3], bind)
        for bind in binds
    ]
    return Character(skeleton, meshes)


@OPTIONS
def test_meshes_that_are_bound_apart_keep_their_ties_and_centres(rng, options):
    character = bound_apart(rng, 100)
    longer = character.skeleton.replace(translations=rng.normal(size=(NODES, 3)))
    for skeleton in (*[character.skeleton] * 4, longer, character.skeleton):
        pose = random_pose(rng, skeleton).replace(morph_weights={})
        assert_like_each_mesh(character.deform(pose, **options), character, pose, **options)


@OPTIONS
@pytest.mark.parametrize("count", [2, 100])
def test_repeated_calls_keep_the_order_of_meshes_whose_bindings_alternate(rng, count, options):
    character = bound_apart(rng, count)
    others = [m.replace(skin=m.skin.replace(positions=-m.skin.positions)) for m in character.meshes]
    character = character.replace(meshes=[*character.meshes, *others])
    for _ in range(4):
        pose = random_pose(rng, character.skeleton).replace(morph_weights={})
        assert_like_each_mesh(character.deform(pose, **options), character, pose, **options)


def test_meshes_that_are_bound_apart_take_few_calls(rng, calls):
    character = bound_apart(rng, 100)
    assert len(character.deform(character.pose())) == 100
    assert len(calls) == 3


def test_tensors_and_learned_skins_get_gradients(rng, avatar, torch):
    first = next(mesh for mesh in avatar.meshes if len(mesh.skin))
    learned = torch.tensor(first.skin.positions, requires_grad=True)
    extra = first.replace(skin=first.skin.replace(positions=learned))
    avatar = avatar.replace(meshes=[*avatar.meshes, extra, extra])
    rotations = torch.tensor(quat.random(NODES, seed=rng), requires_grad=True)

    def gradients(deform):
        results = deform(avatar.skeleton.pose(rotations=rotations))
        total = sum(k * (each.positions**2).sum() for k, each in enumerate(results))
        return torch.autograd.grad(total, (rotations, learned))

    expected = gradients(lambda pose: [mesh.deform(pose) for mesh in avatar.meshes])
    for ours, theirs in zip(gradients(avatar.deform), expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.deform(c.pose().world), "a Pose, got ndarray"),
        (lambda c: c.deform(c.pose(), "cubic"), "method"),
        (lambda c: c.deform(c.pose(), "lbs", mix=0.5), "mix is a share"),
        (lambda c: c.deform(c.pose(), mix=[0.5, 0.5]), "mix"),
        (lambda c: c.deform(c.pose(), mix=2), "from 0 to 1"),
        (lambda c: c.deform(Skeleton([-1]).pose()), "uses node 1"),
    ],
)
def test_bad_calls(call, message):
    skin = Skin.rigid([[1.0, 0, 0]])
    with pytest.raises(InvalidInputError, match=message):
        call(Character(Skeleton([-1, 0]), [Mesh(skin, 0), Mesh(skin, 1)]))


@pytest.mark.parametrize("method", ["dqs", "lbs", "natural", "file"])
def test_repeated_calls_follow_morph_weights_that_come_and_go(rng, avatar, method):
    avatar = avatar.replace(meshes=[mesh for mesh in avatar.meshes if len(mesh.skin)])
    for morphing in (False, False, False, False, True, True, True, False):
        pose = random_pose(rng, avatar.skeleton)
        pose = pose if morphing else pose.replace(morph_weights={})
        results = avatar.deform(pose, method)
        fresh = pickle.loads(pickle.dumps(avatar))
        assert_like_each_mesh(results, fresh, pose, method=method)
    assert avatar._batches.fast_paths


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_repeated_calls_follow_the_nodes_that_have_morph_weights(rng, dtype, calls):
    def face(node, **options):
        morphs = MorphTargets(rng.normal(size=(2, 5, 3)))
        return Mesh(
            Skin.rigid(rng.normal(size=(5, 3)).astype(dtype), morphs=morphs), node, **options
        )

    skeleton = Skeleton([-1, 0, 1], translations=rng.normal(size=(3, 3)).astype(dtype))
    character = Character(skeleton, [face(0), face(1, morph_weights=[0.5, 1]), face(0), face(2)])
    for turn in range(4):
        for nodes in ([0], [1], [], [2, 0], [0, 1, 2]):
            pose = skeleton.pose(morph_weights={node: rng.random(2).tolist() for node in nodes})
            calls.clear()
            results = character.deform(pose)
            assert turn < 3 or not calls
            for found, mesh in zip(results, character.meshes, strict=True):
                weights = pose.morph_weights.get(mesh.node, mesh.morph_weights)
                morphed = mesh.skin.positions + np.tensordot(weights, mesh.skin.morphs.positions, 1)
                assert_allclose(found.positions, morphed + pose.world[mesh.node, :3, 3], atol=1e-5)
    with pytest.raises(InvalidInputError, match="morph_weights"):
        character.deform(skeleton.pose(morph_weights={0: [1, 2, 3]}))


def test_a_repeated_call_still_refuses_bad_morph_weights(rng):
    skin = Skin.rigid(rng.normal(size=(5, 3)), morphs=MorphTargets(np.zeros((2, 5, 3))))
    for _ in range(3):
        skin.deform(np.eye(4)[None], morph_weights=rng.random(2))
    with pytest.raises(InvalidInputError, match=r"morph_weights\[1\] must be finite"):
        skin.deform(np.eye(4)[None], morph_weights=np.array([0, np.nan]))
