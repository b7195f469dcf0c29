"""Stages that are incomplete, or that change more than their joints, against UsdSkel."""

import json
from pathlib import PureWindowsPath

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pxr import Usd, UsdGeom
from support import validator_errors, z
from test_usd import methods_in, positions, staged, worst  # noqa: F401
from usd_reference import base_texture, evaluate
from usd_stage import CROWD, STAGE

import versors
from versors import Channel, Character, Clip, FileError, FileWarning, Mesh, Skeleton, Skin
from versors.demo import twisting_arm
from versors.formats.appearance import appearances
from versors.formats.files import guarding
from versors.formats.usd import layers
from versors.rig.visibility import Switch, SwitchingClip

# Around the time codes 15, 20 and 25 at which samples are blocked.
TIMES = (0.5, 1.0, 1.3, 1.499, 1.5, 1.77, 1.999, 2.0, 2.3, 2.499, 2.5, 2.8, 3.0, 3.5)
API = ' (prepend apiSchemas = ["SkelBindingAPI"])'
SCALES = "half3[] scales = [(1, 1, 1), (1, 1, 1), (1, 1, 1)]"
BIND = "geomBindTransform = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (1, 0, 0, 1))"
MOVED = "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (1, 4, -2, 1))"
TURNED = "((0, 2, 0, 0), (-1, 0, 0.5, 0), (0, 0, 1, 0), (3, 0, 0, 1))"
POINTS = "[(0, 2, 0), (0, 0, 2), (9, 2, 0), (9, 0, 2), (19, 2, 0), (19, 0, 2)]"
SWOLLEN = POINTS.replace("2", "5")
DQS = (
    "rel skel:skeleton",
    'uniform token primvars:skel:skinningMethod = "dualQuaternion"\nrel skel:skeleton',
)


def bind_samples(samples):
    return BIND, f"geomBindTransform.timeSamples = {{ {samples} }}"


def point_samples():
    return f"points = {POINTS}", f"points.timeSamples = {{ 12: {POINTS}, 22: {SWOLLEN} }}"


STAGES = {
    "blocked rotations": ("30: [(0.28", "15: None, 20: None, 25: [(0.28"),
    "blocked last": ("-0.6, 0)],", "-0.6, 0)], 32: None"),
    "blocked first": ("10: [(1, 0, 0, 0)", "5: None, 10: [(1, 0, 0, 0)"),
    "blocked scales": (
        SCALES,
        "half3[] scales.timeSamples = { 10: [(1, 1, 1), (1, 1, 1), (1, 1, 1)], 20: None, "
        "25: [(1, 1, 1), (1, 1, 1), (1, 1, 1)] }",
    ),
    "empty sample": ("30: [(0.28", "20: [], 25: [(0.28"),
    "blocked weights": ("30: [0.75, 1.5]", "15: [0, 0.9], 20: None, 25: [0, 0.3], 30: [0.75, 1.5]"),
    "blocked transform": ("10: 0, 30: 720", "10: 0, 15: 40, 20: None, 25: 70, 30: 90"),
    "moving bind": bind_samples(f"10: {BIND[20:]}, 20: {MOVED}"),
    "blocked bind": bind_samples(f"5: None, 10: {MOVED}, 15: None, 25: {BIND[20:]}"),
    "turning bind": bind_samples(f"10: {MOVED}, 20: {TURNED}, 30: {BIND[20:]}"),
    "points": point_samples(),
    "points and bind": (*point_samples(), *bind_samples(f"10: {MOVED}, 28: {TURNED}")),
    "unused joints": (
        *('["upper/lower", "upper"]', '["leg", "upper/lower", "tail", "upper"]'),
        *("[1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0]", "[3, 0, 3, 2, 3, 1, 3, 1, 2, 1, 0, 1]"),
    ),
    "mesh below a prim with no type": (
        *('def Mesh "Ring"', 'def "Group" {\ndef Mesh "Ring"'),
        *('def Mesh "Floor"', '}\ndef Mesh "Floor"'),
    ),
    "skeleton bound above the root": (
        *("rel skel:skeleton = </World/Arm/Bones>", ""),
        *('Sets = "mood"', 'Sets = "mood"\napiSchemas = ["SkelBindingAPI"]'),
        *("(5, 0, 1)", "(5, 0, 1)\nrel skel:skeleton = </World/Arm/Bones>"),
    ),
}


@pytest.mark.parametrize("method", ["lbs", "dqs"])
@pytest.mark.parametrize("name", STAGES)
def test_it_plays_as_in_usdskel(staged, tmp_path, name, method):  # noqa: F811
    path = staged(*STAGES[name], *(DQS if method == "dqs" else ()))
    arm = versors.load(path)
    bound = 1e-4 if "bind" in name or "transform" in name else 2e-6  # those curves are sampled
    assert worst(arm, path, method, TIMES) < bound
    arm.replace(clips=[Clip(arm.clips[0].channels, "Wave")]).save(tmp_path / "again.usda")
    assert worst(arm, tmp_path / "again.usda", method, TIMES) < bound


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SCALES, "", "Wave moves no joint: it has no scales"),
        (SCALES, "half3[] scales = None", "it has no scales"),
        ("float3[] translations = [(10", "float3[] other = [(10", "it has no translations"),
        (f'"Ring"{API}', '"Ring"', "/World/Arm/Ring.* SkelBindingAPI"),
        (f'"Arm"{API}', '"Arm"', "/World/Arm.* SkelBindingAPI"),
        ('"SkelBindingAPI", "Mat', '"Mat', "/World/Arm/Sleeve.* SkelBindingAPI"),
    ],
)
def test_an_incomplete_rig_plays_as_in_usdskel(staged, old, new, message):  # noqa: F811
    path = staged(old, new)
    with pytest.warns(FileWarning, match=message):
        arm = versors.load(path)
    assert worst(arm, path, "lbs") < 2e-6
    assert worst(arm, staged(name="whole.usda"), "lbs") > 1e-3


def test_normals_follow_a_turning_bind(staged):  # noqa: F811
    arm = versors.load(staged(*STAGES["turning bind"]))
    held = versors.load(staged(BIND, f"geomBindTransform = {TURNED}"))
    found, expected = (c.meshes[0].deform(c.pose(0, 2), "lbs").normals for c in (arm, held))
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(("name", "correctives"), [("moving bind", 2), ("points and bind", 0)])
def test_a_fix_keeps_the_samples(staged, tmp_path, name, correctives):  # noqa: F811
    arm, path = versors.load(staged(*STAGES[name])), tmp_path / "fixed.usda"
    # USD holds scales in half precision.
    options = {"max_bones": 2, "correctives": correctives, "tolerance": 1e-5, "scale": False}
    fixed = versors.fix(arm, **options).character
    assert fixed.helpers
    fixed.save(path)
    assert worst(fixed, path, "lbs") < 1e-4
    undone = versors.load(path).unfixed()
    assert_allclose(positions(undone, undone.pose(0, 2)), positions(arm, arm.pose(0, 2)), atol=1e-5)


@pytest.mark.parametrize("linked", [False, True])
def test_a_fix_leaves_another_level_of_detail_whole(staged, tmp_path, linked):  # noqa: F811
    start, end = STAGE.index(f"point3f[] points = {POINTS}"), STAGE.index('def Mesh "Ring"')
    high = STAGE[start:end]
    low = STAGE[STAGE.index("point3f[] points = [(20") : STAGE.index("uniform token orientation")]
    low += 'int[] primvars:skel:jointIndices = [1] (interpolation = "constant")\n'
    low += 'float[] primvars:skel:jointWeights = [1] (interpolation = "constant")\n'
    choice = 'variants = { string lod = "high" }\nprepend variantSets = "lod"'
    path = staged(
        *(high, f'variantSet "lod" = {{\n"high" {{\n{high}\n"low" {{\n{low}}}\n}}\n}}\n'),
        *('"MaterialBindingAPI"]', f'"MaterialBindingAPI"]\n{choice}'),
    )
    if linked:
        header = STAGE[: STAGE.index("def Xform")]
        (path := tmp_path / "shot.usda").write_text(
            header + 'def "World" (references = @./arm.usda@) {}'
        )
    fixed = versors.fix(versors.load(path), max_bones=1, tolerance=1e-5).character
    assert fixed.helpers
    fixed.save(tmp_path / "fixed.usda")
    assert worst(fixed, tmp_path / "fixed.usda", "lbs") < 1e-4
    before, after = (Usd.Stage.Open(str(file)) for file in (path, tmp_path / "fixed.usda"))
    for stage in (before, after):
        stage.GetPrimAtPath("/World/Arm/Sleeve").GetVariantSet("lod").SetVariantSelection("low")
    assert len(evaluate(after, 20)[0]) == 3
    assert_allclose(evaluate(after, 20)[0], evaluate(before, 20)[0], atol=1e-4)


def test_samples_that_cannot_be_written_back_are_refused(staged, tmp_path):  # noqa: F811
    arm = versors.load(staged(*point_samples()))
    slower = (Channel(c.node, c.path, 2 * c.times, c.values) for c in arm.clips[0].channels)
    with pytest.raises(FileError, match="cannot retime the points"):
        arm.replace(clips=[Clip(slower, "Wave")]).save(tmp_path / "slower.usda")
    skin = arm.meshes[0].skin
    grown = Skin(2 * skin.positions, skin.joints, skin.weights, skin.normals, morphs=skin.morphs)
    with pytest.raises(FileError, match="cannot reshape /World/Arm/Sleeve"):
        arm.replace(meshes=[arm.meshes[0].replace(skin=grown)]).save(tmp_path / "grown.usda")


def test_a_point_cache_plays_when_loaded(tmp_path):
    arm = twisting_arm(rings=5, sides=4)
    baked = versors.bake(arm, tmp_path / "cache.usdc", 0, fps=7)
    cache = versors.load(tmp_path / "cache.usdc")
    found, expected = (c.meshes[0].deform(c.pose(0, baked.times)) for c in (cache, arm))
    assert_allclose(found.positions, expected.positions, atol=1e-5)
    assert_allclose(found.normals, expected.normals, atol=1e-5)


def test_joints_that_shrink_to_nothing(tmp_path):
    arm, path = twisting_arm(rings=5, sides=4), tmp_path / "arm.usda"
    vanishing = Channel(1, "scale", [0, 1], [[1, 1, 1], [0, 0, 0]])
    arm = arm.replace(clips=[Clip([*arm.clips[0].channels, vanishing])])
    arm.save(path)
    assert methods_in(path) == {"classicLinear"}
    assert worst(arm, path, "lbs", (0.5, 1)) < 1e-5


# Looks and visibility


def meshes_of(path, choose=lambda mesh: True):
    stage = Usd.Stage.Open(str(path))
    meshes = (UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh))
    return [mesh.GetPrim().GetName() for mesh in meshes if choose(mesh)]


def double_sided(path):
    return meshes_of(path, lambda mesh: mesh.GetDoubleSidedAttr().Get())


@pytest.mark.parametrize("both", [True, False])
def test_a_gltf_material_keeps_its_sides(gltf_data, tmp_path, both):
    versors.load(gltf_data / "Fox.glb").save(tmp_path / "fox.gltf")
    document = json.loads((tmp_path / "fox.gltf").read_text())
    document["materials"][0]["doubleSided"] = both
    (tmp_path / "fox.gltf").write_text(json.dumps(document))
    fox = versors.load(tmp_path / "fox.gltf")
    fox.save(tmp_path / "rig.usdc")
    versors.bake(fox, tmp_path / "cache.usda")
    for name in ("rig.usdc", "cache.usda"):
        assert len(double_sided(tmp_path / name)) == both
        (look,) = appearances(versors.load(tmp_path / name))
        assert base_texture(look).image == base_texture(appearances(fox)[0]).image


def test_a_point_cache_keeps_the_sides_of_a_stage(staged, tmp_path):  # noqa: F811
    path = staged('def Mesh "Floor" {', 'def Mesh "Floor" {\nuniform bool doubleSided = 1')
    versors.bake(versors.load(path), tmp_path / "cache.usdc", 0)
    assert double_sided(tmp_path / "cache.usdc") == ["Floor"]


def blinking():
    """A prop below a hidden node, one that a clip shows for a while, and one that another hides."""
    skeleton = Skeleton([-1, 0, -1, -1], names=["hidden", "below", "flash", "body"])
    meshes = [Mesh(Skin.rigid(np.eye(3)), node, triangles=[[0, 1, 2]]) for node in (1, 2, 3)]
    turn = [Channel(3, "rotation", [0, 2], z(np.array([0, 90])))]
    clips = [
        SwitchingClip(turn, "Fire", [Switch(2, [0, 0.5, 1], [False, True, False])]),
        SwitchingClip(turn, "Vanish", [Switch(3, [0], [False])]),
    ]
    return Character(skeleton, meshes, clips, hidden_nodes=[0, 2])


def shown(path, seconds):
    code = seconds * Usd.Stage.Open(str(path)).GetTimeCodesPerSecond()
    return meshes_of(path, lambda mesh: mesh.ComputeVisibility(code) != "invisible")


@pytest.mark.parametrize("clips", [1, 2])
def test_hidden_nodes_are_not_drawn(tmp_path, clips):
    character, path = blinking(), tmp_path / "rig.usda"
    character.replace(clips=character.clips[:clips]).save(path)
    assert meshes_of(path) == ["flash", "body"]
    assert [shown(path, t) for t in (0.49, 0.5, 1)] == [["body"], ["flash", "body"], ["body"]]
    again = versors.load(path)
    nodes = [mesh.node for mesh in again.meshes]
    assert_array_equal(again.visible(0, [0.49, 0.5, 1])[:, nodes], [[0, 1], [1, 1], [0, 1]])
    assert_array_equal(again.visible()[nodes], [0, 1])
    if clips == 2:
        versors.formats.usd.save(again, tmp_path / "other.usda", clip="Vanish")
        assert shown(tmp_path / "other.usda", 0.5) == []


def test_hidden_nodes_are_not_in_a_point_cache(tmp_path):
    versors.bake(blinking(), tmp_path / "still.usda")
    assert meshes_of(tmp_path / "still.usda") == ["body"]
    versors.bake(blinking(), tmp_path / "cache.usdc", "Fire", fps=4)
    assert meshes_of(tmp_path / "cache.usdc") == ["flash", "body"]
    drawn = [shown(tmp_path / "cache.usdc", t) for t in (0.25, 0.5, 0.75, 1)]
    assert drawn == [["body"], ["flash", "body"], ["flash", "body"], ["body"]]


def test_a_fix_of_a_hidden_mesh_can_be_read(tmp_path):
    arm = twisting_arm(150, 17, 8)
    fixed = versors.fix(arm, max_bones=1, correctives=1, tolerance=1e-5).character
    assert fixed.correctives
    fixed.replace(hidden_nodes=[fixed.meshes[0].node]).save(tmp_path / "arm.usda")
    again = versors.load(tmp_path / "arm.usda")
    assert (len(again.meshes), len(again.helpers)) == (0, 1)


def test_gltf_gets_negative_times_and_both_sides(staged, tmp_path):  # noqa: F811
    ring = 'token visibility.timeSamples = { -2: "invisible", 2: "inherited" }'
    path = staged(
        *("10: [(1, 0, 0, 0)", "-5: [(1, 0, 0, 0)"),
        *('def Mesh "Floor" {', 'def Mesh "Floor" {\nuniform bool doubleSided = 1'),
        *("uniform token orient", ring + "\nuniform token orient"),
    )
    arm = versors.load(path)
    with pytest.warns(FileWarning, match="'Wave' count from its first key, which was at -0.5 s"):
        arm.save(tmp_path / "arm.glb")
    again, times = versors.load(tmp_path / "arm.glb"), np.array([-0.5, 0.2, 3])
    found, expected = (
        positions(again, again.pose(0, times + 0.5)),
        positions(arm, arm.pose(0, times)),
    )
    assert_allclose(found, expected, atol=1e-5)
    assert again.visible(0, [0.69, 0.71])[:, again.meshes[1].node].tolist() == [False, True]
    assert validator_errors(tmp_path / "arm.glb") == [set()]
    again.save(tmp_path / "back.usda")
    assert double_sided(tmp_path / "back.usda") == ["Floor"]


def test_visibility_that_a_stage_inherits(staged, tmp_path):  # noqa: F811
    samples = 'token visibility.timeSamples = { 10: "inherited", 20: "invisible" }\n'
    arm = versors.load(staged("rel skel:skeleton", samples + "rel skel:skeleton"))
    nodes = [mesh.node for mesh in arm.meshes]
    assert_array_equal(arm.visible(0, [1.9, 2])[:, nodes], [[1, 1, 1], [0, 0, 1]])
    arm.replace(hidden_nodes=nodes[2:]).save(tmp_path / "edited.usda")
    assert [shown(tmp_path / "edited.usda", t) for t in (1, 2)] == [["Sleeve", "Ring"], []]


# The files that a stage uses


def test_every_linked_file_is_noted(staged, tmp_path):  # noqa: F811
    links = "(payload = @./load.usda@) {\nasset a = @absent.png@\nasset b = @./t.<UDIM>.png@\n}"
    staged('"Eye" {}', f'"Eye" {links}', name="parts/arm.usda")
    (tmp_path / "parts/load.usda").write_text('#usda 1.0\n(defaultPrim = "a")\ndef "a" {}')
    (tmp_path / "parts/t.1001.png").touch()
    (tmp_path / "crowd.usda").write_text(CROWD.replace("LINK", "./parts/arm.usda"))
    (tmp_path / "shot.usda").write_text("#usda 1.0\n(subLayers = [@crowd.usda@])")
    with guarding() as job:
        versors.load(tmp_path / "shot.usda")
    parts = "arm.usda", "load.usda", "paint.png", "absent.png", "t.1001.png"
    assert job.inputs.keys() >= {
        tmp_path / "crowd.usda",
        *(tmp_path / "parts" / name for name in parts),
    }


def test_a_job_keeps_a_sublayer(staged, tmp_path):  # noqa: F811
    before = staged().read_text()
    (tmp_path / "shot.usda").write_text("#usda 1.0\n(subLayers = [@arm.usda@])")
    with guarding(), pytest.raises(FileError, match="would be lost"):
        versors.bake(versors.load(tmp_path / "shot.usda"), tmp_path / "arm.usda")
    assert (tmp_path / "arm.usda").read_text() == before


def test_a_path_with_two_slashes_is_a_local_file(staged, tmp_path):  # noqa: F811
    link = staged().as_posix()
    (tmp_path / "crowd.usda").write_text(CROWD.replace("LINK", "/" * (link[0] == "/") + link))
    assert len(versors.load(tmp_path / "crowd.usda").meshes) == 6


@pytest.mark.parametrize(
    ("link", "origin", "foreign"),
    [
        ("//Files/art/parts/arm.usda", r"\\files\art\shot.usda", False),
        ("D:/parts/arm.usda", r"\\files\art\shot.usda", False),
        (r"\\files\other\arm.usda", r"\\files\art\shot.usda", True),
        ("//files/art/arm.usda", r"C:\shot.usda", True),
    ],
)
def test_only_another_share_needs_permission_to_be_looked_at(link, origin, foreign):
    assert layers.is_on_another_share(PureWindowsPath(link), PureWindowsPath(origin)) == foreign
