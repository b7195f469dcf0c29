import base64
import struct
from pathlib import Path

import numpy as np
import pytest
from fuzzing import fixed_model
from models import PNG, POSITIONS, Model, parse, view_bytes
from numpy.testing import assert_allclose, assert_array_equal
from support import gltf_files, random_mesh, rigid_matrices, validator_errors, z, z_matrix

import versors
from versors import Channel, Character, Clip, FileError, Mesh, MorphTargets, Skeleton, Skin


def assert_same_motion(a, b, tolerance=1e-5):
    assert a.names == b.names
    assert [clip.name for clip in a.clips] == [clip.name for clip in b.clips]
    for at in [(), *((k, np.linspace(c.start, c.end, 8)[1:-1]) for k, c in enumerate(a.clips))]:
        poses = a.pose(*at), b.pose(*at)
        assert_allclose(poses[0].world, poses[1].world, atol=tolerance)
        for first, second in zip(a.meshes, b.meshes, strict=True):
            assert_array_equal(first.triangles, second.triangles)
            x, y = first.deform(poses[0]), second.deform(poses[1])
            assert_allclose(x.positions, y.positions, atol=tolerance)
            if x.tangents is not None:
                assert_allclose(x.tangents, y.tangents, atol=10 * tolerance)


def saved(character, path):
    character.save(path)
    return versors.load(path)


@pytest.fixture
def textured(tmp_path):
    model = Model()
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "skin.png").write_bytes(PNG)
    model.primitive |= {"material": 0, "extras": {"keep": 1}}
    model.json["animations"][0]["extras"] = {"loop": True}
    model.json |= {
        "images": [{"uri": "skin.png"}],
        "textures": [{"source": 0}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "extensionsUsed": ["ACME_notes"],
        "extensions": {"ACME_notes": {"bufferView": model.view(b"notes"), "big": 2**70}},
        "extras": {"text": "é</script>\n", "null": None, "tenth": 0.1},
    }
    return model.write(tmp_path / "in" / "model.gltf")


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
@pytest.mark.parametrize("name", gltf_files())
def test_public_files_lose_nothing(gltf_data, tmp_path, name, suffix):
    source, target = gltf_data / name, tmp_path / f"saved{suffix}"
    versors.load(source).save(target)
    (before, old_buffers), (after, new_buffers) = parse(source), parse(target)
    for old, new in zip(old_buffers, new_buffers, strict=True):
        assert new is None if old is None else new.startswith(old)
    for old, new in zip(before.pop("images", []), after.pop("images", []), strict=True):
        file = source.parent / old.get("uri", "")[:200]
        if not file.is_file():
            assert new == old
        elif suffix == ".glb":
            assert view_bytes(after, new_buffers, new["bufferView"]) == file.read_bytes()
        else:
            assert base64.b64decode(new["uri"].split(",")[1]) == file.read_bytes()
    after["bufferViews"] = after["bufferViews"][: len(before["bufferViews"])]
    for buffer in before["buffers"] + after["buffers"]:
        buffer.pop("uri", None)
        del buffer["byteLength"]
    assert after == before


def test_the_validator_finds_nothing_new_in_public_files(gltf_data, tmp_path):
    """Saved as they are, with every part written afresh, and as one static pose."""
    groups = []
    for k, name in enumerate(gltf_files()):
        character = versors.load(gltf_data / name)
        files = [gltf_data / name, tmp_path / f"{k}.glb", tmp_path / f"{k}-afresh.glb"]
        character.save(files[1])
        afresh = Character(character.skeleton, character.meshes, character.clips[:2])
        size = max(abs(afresh.pose().world).max(), 1)
        assert_same_motion(afresh, saved(afresh, files[2]), 2e-5 * size)
        if character.meshes:
            files += versors.bake(character, tmp_path / f"{k}-still.glb").paths
        groups.append(files)
    every = [file for group in groups for file in group]
    errors = dict(zip(every, validator_errors(*every), strict=True))
    new = {
        (source.name, file.name): errors[file] - errors[source]
        for source, *ours in groups
        for file in ours
    }
    assert {files: codes for files, codes in new.items() if codes} == {}


def test_a_character_from_arrays(rng, tmp_path):
    skeleton = Skeleton(
        [2, 0, -1, -1, 1], rng.normal(size=(5, 3)), rng.normal(size=(5, 4)), names="abcde"
    )
    morphs = MorphTargets(*0.1 * rng.normal(size=(3, 2, 203, 3)), names=["smile", "frown"])
    skin = Skin(**random_mesh(rng, joints=3, influences=3), morphs=morphs)
    meshes = [
        Mesh(
            skin,
            3,
            [1, 0, 2],
            rigid_matrices(rng, 3),
            triangles=[[0, 1, 2]],
            morph_weights=[0.5, 0],
        ),
        Mesh(Skin.rigid(POSITIONS), 4),
    ]
    channels = [
        Channel(0, "rotation", [0, 1, 1, 2], 2 * z([0, 50, 90, 120])),
        Channel(1, "rotation", [0, 2], z([0, 50]), "cubic", rng.normal(size=(2, 2, 4))),
        Channel(2, "scale", [0, 0.5], rng.uniform(1, 2, (2, 3)), "step"),
        Channel(3, "weights", [0, 2], rng.random((2, 2)), "cubic", rng.normal(size=(2, 2, 2))),
    ]
    character = Character(skeleton, meshes, [Clip(channels, "All")])
    paths = [tmp_path / name for name in ("a.glb", "a.gltf")]
    for path in paths:
        assert_same_motion(character, saved(character, path))
    assert versors.load(paths[0]).meshes[0].skin.morphs.names == ("smile", "frown")
    assert validator_errors(*paths) == [set()] * 2


def test_changes_leave_the_rest_alone(textured, tmp_path):
    character = versors.load(textured)
    (mesh,), (clip,) = character.meshes, character.clips
    skin = Skin(POSITIONS, [[0, 2]] * 4, [[1, 3]] * 4)
    changed = character.replace(
        skeleton=Skeleton([-1, 0, -1, 0], np.eye(4, 3), names=[*character.names, "helper"]),
        meshes=[mesh.replace(skin=skin, joint_nodes=[0, 1, 3], inverse_bind=None)],
        clips=[Clip([*clip.channels, Channel(3, "rotation", [0, 1], z([0, 45]))], "Bend")],
    )
    assert_same_motion(changed, saved(changed, tmp_path / "changed.glb"))
    (before, _), (after, buffers) = parse(textured), parse(tmp_path / "changed.glb")
    for key in ("materials", "textures", "extensions", "extensionsUsed", "extras", "scenes"):
        assert after[key] == before[key]
    assert view_bytes(after, buffers, after["extensions"]["ACME_notes"]["bufferView"]) == b"notes"
    old, new = (document["meshes"][0]["primitives"][0] for document in (before, after))
    for primitive in (old, new):
        del primitive["attributes"]["JOINTS_0"], primitive["attributes"]["WEIGHTS_0"]
    assert new == old
    assert after["animations"][0]["extras"] == {"loop": True}
    assert after["animations"][0]["samplers"][0] == before["animations"][0]["samplers"][0]
    assert validator_errors(tmp_path / "changed.glb") == [set()]
    character.save(tmp_path / "original.gltf")
    assert parse(tmp_path / "original.gltf")[0]["nodes"] == before["nodes"]


@pytest.mark.parametrize("name", ["CesiumManDraco/CesiumMan.gltf", "mannequin_meshopt.glb"])
def test_new_weights_on_a_compressed_mesh(gltf_data, tmp_path, name):
    character = versors.load(gltf_data / name)
    skins = [mesh.skin for mesh in character.meshes]
    skins = [Skin(s.positions, s.joints, s.weights**2, s.normals) for s in skins]
    changed = character.replace(
        meshes=[m.replace(skin=s) for m, s in zip(character.meshes, skins, strict=True)]
    )
    assert_same_motion(changed, saved(changed, tmp_path / "changed.glb"))


def test_animating_a_matrix_node(tmp_path):
    model = Model()
    model.nodes[0]["matrix"] = z_matrix(30).T.ravel().tolist()
    character = versors.load(model.write(tmp_path / "model.glb"))
    changed = character.replace(clips=[Clip([Channel(0, "scale", [0, 1], [[1] * 3, [2] * 3])])])
    assert_same_motion(changed, saved(changed, tmp_path / "changed.glb"))
    assert validator_errors(tmp_path / "changed.glb") == [set()]


def test_images_stay_links_beside_their_file_and_outside_ones_are_never_copied(textured, tmp_path):
    versors.load(textured).save(textured.with_name("beside.gltf"))
    assert parse(textured.with_name("beside.gltf"))[0]["images"] == [{"uri": "skin.png"}]
    (tmp_path / "private.png").write_bytes(PNG)
    textured.write_text(textured.read_text("utf-8").replace("skin.png", "../private.png"), "utf-8")
    versors.load(textured).save(tmp_path / "out.glb")
    assert parse(tmp_path / "out.glb")[0]["images"] == [{"uri": "private.png"}]
    assert PNG not in (tmp_path / "out.glb").read_bytes()


def test_unknown_chunks_are_kept(tmp_path):
    path = Model().write(tmp_path / "model.glb")
    chunk = struct.pack("<I", 4) + b"ACMEdata"
    content = path.read_bytes() + chunk
    path.write_bytes(content[:8] + struct.pack("<I", len(content)) + content[12:])
    versors.load(path).save(tmp_path / "out.glb")
    assert (tmp_path / "out.glb").read_bytes().endswith(chunk)
    with pytest.raises(FileError, match="extra chunks"):
        versors.load(path).save(tmp_path / "out.gltf")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda c: {"skeleton": Skeleton([-1, 0]), "meshes": []}, "nodes cannot be removed"),
        (lambda c: {"meshes": [Mesh(Skin.rigid(np.eye(3)), 2)]}, "so does its TEXCOORD_0"),
        (lambda c: {"meshes": [*c.meshes, Mesh(Skin.rigid(np.eye(3)), 2)]}, "must share"),
        (lambda c: {"clips": [Clip([], "Empty")]}, "has no channels"),
        (lambda c: {"clips": [Clip([Channel(0, "scale", [-1], [[1, 1, 1]])])]}, "start at 0"),
        (lambda c: {"clips": [Clip([Channel(0, "weights", [0], [[1]])])]}, "expected 0 weights"),
    ],
)
def test_what_gltf_cannot_hold_is_refused(textured, changes, message):
    character, before = versors.load(textured), textured.read_bytes()
    with pytest.raises(FileError, match=message):
        character.replace(**changes(character)).save(textured)
    assert textured.read_bytes() == before


def test_a_failed_write_leaves_the_old_file_and_no_litter(textured, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    before = {path: path.read_bytes() for path in textured.parent.iterdir()}
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(FileError, match="No space left"):
        versors.load(textured).save(textured)
    assert {path: path.read_bytes() for path in textured.parent.iterdir()} == before


@pytest.mark.parametrize("broken", [{"scenes": "a"}, {"scenes": [{"nodes": 3}]}, {"scene": 0.5}])
def test_broken_scenes_show_when_a_node_is_added(broken, tmp_path):
    model = Model()
    model.json |= broken
    character = versors.load(model.write(tmp_path / "in.glb"))
    with pytest.raises(versors.FileError, match=r"scene.* must be"):
        character.replace(skeleton=versors.Skeleton([-1, 0, -1, -1])).save(tmp_path / "out.glb")


@pytest.mark.parametrize(("offset", "time", "key"), [(1e40, 1, 1), (1, 1e40, 1), (1, 1, 1e40)])
def test_what_float32_cannot_hold_is_refused(offset, time, key, tmp_path):
    clip = versors.Clip([versors.Channel(0, "translation", [time], [[key, 0, 0]])])
    character = versors.Character(versors.Skeleton([-1], [[offset, 0, 0]]), clips=[clip])
    with pytest.raises(versors.FileError, match=r"1e\+40 is too large"):
        character.save(tmp_path / "out.glb")


def test_renaming_keeps_a_rule_on_its_node(tmp_path):
    model = fixed_model()
    model.nodes[3]["extras"]["versors"]["helper"]["source"]["node"] = 0  # renumbered by a tool
    character = versors.load(model.write(tmp_path / "in.glb"))
    renamed = versors.Skeleton(character.skeleton.parents, names="abcd")
    character.replace(skeleton=renamed).save(tmp_path / "out.glb")
    assert versors.load(tmp_path / "out.glb").helpers[0].source == 1


@pytest.mark.parametrize("view", [{"byteLength": None}, {"byteOffset": 10**6}, {"extensions": 3}])
def test_an_unused_view_that_is_broken_stops_pruning(view, tmp_path):
    model = fixed_model()
    model.view(b"spare", **view)
    character = versors.load(model.write(tmp_path / "in.glb"))
    with pytest.raises(versors.FileError, match="bufferViews"):
        character.unfixed().replace(clips=[]).save(tmp_path / "out.glb")
