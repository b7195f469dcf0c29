import numpy as np
import pytest
from test_cli import read_obj

import versors
from versors.demo import twisting_arm
from versors.rig.visibility import Switch, with_switches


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
