import numpy as np
import pytest
from models import parse
from pointers import PointingModel
from support import validator_errors

import versors

VISIBILITY = "KHR_node_visibility"


@pytest.fixture
def blinking(tmp_path):
    """Node 3 is hidden above a chain of shown ones. The mesh's node is hidden from 0.1 to 3 s."""
    model = PointingModel()
    model.nodes += [{"children": [k + 1], "mesh": 0} for k in range(3, 8)] + [{}]
    model.json["scenes"][0]["nodes"].append(3)
    for node, shown in (2, True), (3, False), (5, True):
        model.nodes[node]["extensions"] = {VISIBILITY: {"visible": shown}}
    model.point(f"/nodes/2/extensions/{VISIBILITY}/visible", [0, 0.1, 3], [1, 0, 7], "STEP", "u1")
    model.json["extensionsUsed"].append(VISIBILITY)
    return versors.load(model.write(tmp_path / "blinking.glb"))


def test_a_hidden_node_hides_all_below_it(blinking):
    assert blinking.hidden_nodes == {3}
    assert blinking.visible().tolist() == [True] * 3 + [False] * 6
    assert blinking.replace(hidden_nodes=[]).visible().all()
    with pytest.raises(versors.InvalidInputError, match="node 9 is shown or hidden"):
        blinking.replace(hidden_nodes=[9])


def test_a_clip_shows_and_hides_nodes_also_once_it_is_remade(blinking):
    remade = versors.Clip(blinking.clips[0].channels, "Bend")
    for character in blinking, blinking.replace(clips=[remade]):
        shown = character.visible("Bend", [[0.09, 3 / 30], [2.9, 3]])
        assert shown[..., 2].tolist() == [[True, False], [False, True]]
        assert shown[..., :2].all()
        assert not shown[..., 3:].any()
        assert character.clips[0].end == 3
    assert np.array_equal(blinking.visible("Bend"), blinking.visible())


def test_visibility_is_written(blinking, tmp_path):
    clip = blinking.clips[0]
    afresh = versors.Character(blinking.skeleton, blinking.meshes[:1], [clip], hidden_nodes=[3])
    changed = blinking.replace(hidden_nodes=[6], clips=[versors.Clip(clip.channels, "Bend")])
    paths = tmp_path / "afresh.glb", tmp_path / "changed.glb"
    for character, path in zip((afresh, changed), paths, strict=True):
        character.save(path)
        for at in (), (0, [0, 0.1, 2, 3]):
            assert np.array_equal(versors.load(path).visible(*at), character.visible(*at))
    assert validator_errors(paths[0]) == [set()]
    assert len(parse(paths[1])[0]["animations"][0]["channels"]) == 2


@pytest.mark.parametrize(("time", "names"), [(0, ["node_2", "node_3"]), (1, ["node_3"])])
def test_a_still_has_only_what_is_drawn(blinking, tmp_path, time, names):
    versors.bake(blinking.replace(hidden_nodes=[4]), tmp_path / "still.glb", 0, time=time)
    assert versors.load(tmp_path / "still.glb").names == names
