"""The rules of helper bones and correctives run as Blender's simple-expression drivers."""

import json

import numpy as np
import pytest
from consumers import farthest, run_blender
from fix_errors import positions
from ruled import away_from_bind, wild_clip, with_rules

import versors


@pytest.mark.parametrize("rules", ["fitted", "random"])
def test_drivers_agree(gltf_data, tmp_path, rng, rules):
    """Random rules have every term, reach the limits of scale, and rest away from the bind pose."""
    fox, file, result = versors.load(gltf_data / "Fox.glb"), tmp_path / "a.gltf", tmp_path / "b"
    if rules == "fitted":
        fox = fox.replace(clips=[fox.clip("Run")])
        fixed = versors.fix(fox, max_bones=8, correctives=3).character
        times = fox.clips[0].channels[0].times[2::7]  # Blender does not slerp between keys
    else:
        fox = away_from_bind(fox, rng)
        fox, times = fox.replace(clips=[wild_clip(fox, rng, paths=["rotation"])]), [0, 1, 2, 3]
        fixed = with_rules(fox, helpers=5, correctives=2, strength=4)
    fixed.save(file)
    run_blender("drive.py", file, *times, result)
    blender = json.loads(result.read_text())

    count = 9 * len(fixed.helpers) + fixed.correctives.gains[:, 0].size
    assert blender["drivers"] == [{"simple": True, "valid": True, "whole": True}] * count
    undriven = fox.clips[0].pose(fixed.skeleton, times)
    driven = fixed.drive(undriven)
    if rules == "random":
        assert {0.25, 3} <= set(driven.scales.ravel().tolist())
    ours, size = positions(fixed, driven, "lbs"), np.ptp(fox.meshes[0].skin.positions)
    assert farthest(blender["frames"], ours) < 1e-5 * size
    assert farthest(blender["frames"], positions(fixed, undriven, "lbs")) > 5e-3 * size
