"""What the page compares: its panes, its clip menu and the findings."""

from collections.abc import Sequence

import numpy as np

from versors.doctor import Report
from versors.formats.appearance import appearances
from versors.formats.playback import ever_drawn
from versors.rig.bones import twist_axes
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.viewer.archive import Archive, Json
from versors.viewer.rigs import RigPacker


def pack_scene(characters: Sequence[Character], titles: Sequence[str], report: Report) -> str:
    """The first rig is the reference, from which errors are measured."""
    character, reference = characters[0], characters[0].unfixed()
    shown = list(dict.fromkeys([reference, *characters]))
    menu = list(character.clips or report.clips)
    examined = len(menu)
    if len(characters) > 1:
        others = characters[1].clips
        matched = {_match(menu, k, others) for k in range(len(character.clips))}
        menu += [clip for k, clip in enumerate(others) if k not in matched]

    def clips_of(rig: Character) -> list[Clip | None]:
        if character.clips:
            found = [_match(menu[:examined], k, rig.clips) for k in range(examined)]
            clips = [None if k is None else rig.clips[k] for k in found]
        else:  # the report's own sweep, which suits any rig that has the same nodes
            fits = rig.names[: len(reference.names)] == reference.names
            clips = [rig.clip(clip) if fits else None for clip in menu[:examined]]
        return clips + [clip if clip in rig.clips else None for clip in menu[examined:]]

    archive = Archive()
    packer, looks = RigPacker(archive), {rig: appearances(rig) for rig in characters}
    rigs = [
        packer.pack(rig, looks.get(rig, looks[character]), clips_of(rig))
        | {
            "fromReference": _same_nodes(reference, rig),
            "comparable": _same_vertices(reference, rig),
        }
        for rig in shown
    ]
    if len(characters) == 1:
        panes = [("As engines play it", character, "lbs"), ("As it should be", reference, "dqs")]
    else:
        panes = [("Before", character, "lbs"), ("After", characters[1], "lbs")]
    return archive.finish(
        {
            "title": " and ".join(filter(None, titles)),
            "panes": [
                {"role": role, "title": title, "rig": shown.index(rig), "method": method}
                for (role, rig, method), title in zip(panes, (titles[0], titles[-1]), strict=True)
            ],
            "rigs": rigs,
            "geometries": packer.geometries,
            "textures": packer.textures,
            "clips": [
                {"name": clip.name or f"Clip {k}", "start": clip.start, "end": clip.end}
                for k, clip in enumerate(menu)
            ],
            "twistAxes": archive.add(twist_axes(reference)),
            "size": float(report.size),
            "tolerance": float(report.tolerance),
            "worst": float(report.worst),
            "findings": _findings(report, menu, len(reference.skeleton)),
        }
    )


def _findings(report: Report, menu: Sequence[Clip], nodes: int) -> list[Json]:
    return [
        {
            "kind": finding.kind,
            "summary": finding.summary,
            "node": None if finding.node is None or finding.node >= nodes else int(finding.node),
            "clip": None if finding.clip is None else _match(report.clips, finding.clip, menu),
            "time": None if finding.time is None else float(finding.time),
        }
        for finding in report.findings
    ]


def _match(clips: Sequence[Clip], index: int, candidates: Sequence[Clip]) -> int | None:
    """The candidate of the same name, or else in the same place unless a name claims that one."""
    name = clips[index].name
    named = [k for k, clip in enumerate(candidates) if name is not None and clip.name == name]
    if named:
        return int(index) if index in named else named[0]
    claimed = {clip.name for clip in clips} - {None}
    return int(index) if index < len(candidates) and candidates[index].name not in claimed else None


def _same_nodes(reference: Character, rig: Character) -> list[int]:
    """For each node of `reference`, the node of `rig` that has its name, or -1."""
    names = rig.names
    first = {name: node for node, name in reversed(list(enumerate(names)))}
    return [
        node if names[node : node + 1] == [name] else first.get(name, -1)
        for node, name in enumerate(reference.names)
    ]


def _same_vertices(reference: Character, rig: Character) -> bool:
    ours, theirs = ever_drawn(reference), ever_drawn(rig)
    return len(ours) == len(theirs) and all(
        len(a.skin) == len(b.skin) and np.array_equal(a.triangles, b.triangles)
        for a, b in zip(ours, theirs, strict=True)
    )
