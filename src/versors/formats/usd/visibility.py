"""Hidden nodes and a clip's switches, from and to the `visibility` of meshes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from versors.arrays import Floats
from versors.formats.usd import sampling
from versors.formats.usd.library import EARLIEST, UsdGeom
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.rig.key_times import distinct
from versors.rig.mesh import Mesh
from versors.rig.visibility import Flags, Switch, switch_times, switches_of

_TOKENS = {True: "inherited", False: "invisible"}


def read_switch(node: int, attributes: Sequence[Any], rate: float) -> Switch:
    """`attributes` are those that change, of a mesh and of the prims above it."""
    codes = distinct(attribute.GetTimeSamples() for attribute in attributes)
    shown = [all(a.Get(code) != "invisible" for a in attributes) for code in codes.tolist()]
    return Switch(node, codes / rate, shown)


def is_hidden(attributes: Sequence[Any]) -> bool:
    """Where no clip says otherwise: by the default value, or else the first sample."""
    return any(
        (a.Get() if a.HasAuthoredMetadata("default") else a.Get(EARLIEST)) == "invisible"
        for a in attributes
    )


def timeline(character: Character, clip: Clip | None) -> tuple[Floats, Flags]:
    """The times at which a node may appear or vanish, and (times, nodes) which are then drawn."""
    if clip is None:
        return np.zeros(1), character.visible()[None]
    # With one sample, a mesh that this clip hides would read as one that is never shown.
    times = distinct(
        [switch_times(clip), [clip.start, clip.end if clip.duration else clip.end + 1]]
    )
    return times, character.visible(clip, times)


def always_drawn(character: Character) -> Flags:
    """(nodes,) those that are drawn at rest, and throughout every clip."""
    always = character.visible()
    for clip in filter(switches_of, character.clips):
        always = always & timeline(character, clip)[1].all(axis=0)
    return always


def write_clip(character: Character, clip: Clip | None, prims: Mapping[Mesh, Any]) -> None:
    """Each mesh gets its state at rest as the default, and its changes as samples."""
    if not prims:
        return
    (times, drawn), at_rest = timeline(character, clip), character.visible()
    for mesh, prim in prims.items():
        codes = sampling.time_codes(times, prim.GetStage().GetTimeCodesPerSecond()) if clip else []
        write_samples(prim, bool(at_rest[mesh.node]), codes, drawn[:, mesh.node])


def write_samples(prim: Any, default: bool, codes: Sequence[float], drawn: Flags) -> None:
    attribute, states = UsdGeom.Imageable(prim).CreateVisibilityAttr(), drawn.tolist()
    attribute.Clear()
    attribute.Set(_TOKENS[default])
    for k, code in enumerate(codes):
        if k in (0, len(codes) - 1) or states[k] != states[k - 1]:
            attribute.Set(_TOKENS[states[k]], code)
