from importlib.util import find_spec

import numpy as np
import pytest
from support import need
from test_cli import read_obj

import versors
from versors.demo import twisting_arm
from versors.formats.appearance import appearances
from versors.rig.visibility import Switch, with_switches
from versors.viewer.archive import Archive
from versors.viewer.rigs import RigPacker


@pytest.fixture
def arms():
    """Three of them: one is always drawn, one never, and one until 0.4 s."""
    arm = twisting_arm(rings=3, sides=4)
    (mesh,), offsets = arm.meshes, [*arm.skeleton.translations, [0, 0, 0], [0, 0, 0]]
    skeleton = versors.Skeleton([-1, 0, -1, -1, -1], offsets, names=[*"ab", "on", "off", "early"])
    clip = with_switches(arm.clips[0], [Switch(4, [0, 0.4], [True, False])])
    meshes = [mesh.instance(node, mesh.morph_weights) for node in (2, 3, 4)]
    return versors.Character(skeleton, meshes, [clip], hidden_nodes=[3])


def test_npz_holds_what_is_ever_drawn_and_says_when(arms, tmp_path):
    versors.bake(arms, tmp_path / "a.npz", 0, fps=2)
    with np.load(tmp_path / "a.npz") as archive:
        assert archive["mesh_names"].tolist() == ["on", "early"]
        assert archive["positions"].shape == (3, 40, 3)
        assert archive["visible"].tolist() == [[True, True], [True, False], [True, False]]
    versors.bake(arms, tmp_path / "a.npz", 0, time=1)
    with np.load(tmp_path / "a.npz") as archive:
        assert archive["mesh_names"].tolist() == ["on"]
        assert "visible" not in archive


def test_each_obj_frame_holds_what_is_drawn(arms, tmp_path):
    frames = [read_obj(path) for path in versors.bake(arms, tmp_path / "a.obj", 0, fps=2).paths]
    assert [(len(points), faces.max()) for points, faces in frames] == [(40, 39), *[(20, 19)] * 2]
    with pytest.raises(versors.InvalidInputError, match="every mesh is hidden"):
        versors.bake(arms.replace(hidden_nodes=[2, 3, 4]), tmp_path / "b.obj")


def test_a_point_cache_hides_a_mesh_when_the_clip_does(arms, tmp_path):
    need(find_spec("pxr"), "needs usd-core")
    from pxr import Usd, UsdGeom

    versors.bake(arms, tmp_path / "a.usdc", 0, fps=2)
    stage = Usd.Stage.Open(str(tmp_path / "a.usdc"))
    meshes = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
    shown = [[mesh.ComputeVisibility(code) != "invisible" for mesh in meshes] for code in range(3)]
    assert shown == [[True, True], [True, False], [True, False]]


def test_the_viewer_leaves_out_what_is_never_drawn(arms):
    packed = RigPacker(Archive()).pack(arms, appearances(arms), [])
    assert [mesh["node"] for mesh in packed["meshes"]] == [2, 4]


@pytest.mark.parametrize("through", [None, "a.glb"])
@pytest.mark.parametrize(("time", "names"), [(0, ["on", "early"]), (1, ["on"])])
def test_a_still_holds_what_is_drawn(arms, tmp_path, through, time, names):
    if through:
        arms.save(tmp_path / through)
        arms = versors.load(tmp_path / through)
    versors.bake(arms, tmp_path / "still.glb", 0, time=time)
    assert list(versors.load(tmp_path / "still.glb").names) == names
