"""Everything that the page shows: its panes, rigs, clip menu and results."""

from collections.abc import Sequence

from versors.errors import InvalidInputError
from versors.formats.appearance import appearances
from versors.rig.bones import twist_axes
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.rig.frame_times import frame_times
from versors.viewer.archive import Archive, Json
from versors.viewer.menu import Menu
from versors.viewer.results import result_groups
from versors.viewer.rigs import RigPacker
from versors.viewer.subjects import Subject, has_nodes_of


def pack_scene(subjects: Sequence[Subject], titles: Sequence[str]) -> list[str]:
    archive, menu = Archive(), Menu(subjects)
    (first_character, first_original, _), last = subjects[0], subjects[-1].character
    versions = has_nodes_of(last, first_original or first_character)
    # Feet tell of motion capture and of a retarget. They would only clutter a page about skin.
    packer = RigPacker(archive, with_contacts=not (versions and _has_skin(first_character)))
    rigs: list[Json] = []
    panes: list[Json] = []
    originals: list[int] = []
    for index, (character, original, report) in enumerate(subjects):
        looks, first = appearances(character), len(rigs)
        for rig in dict.fromkeys(filter(None, [character, original])):
            rigs.append(packer.pack(rig, looks, menu.clips_of(index, rig)))
        originals.append(len(rigs) - 1)
        aim = report and {
            "rig": originals[-1],
            "look": report.look,
            "size": float(report.size),
            "tolerance": float(report.tolerance),
        }
        panes.append(
            {"title": titles[index], "rig": first, "method": "lbs"}
            | {"aim": aim if _has_skin(character) else None}
        )

    if len(subjects) == 2:
        roles = ["Before", "After"] if versions else ["First", "Second"]
    elif aim := panes[0]["aim"]:
        roles = ["As engines play it", "As it should be"]
        panes.append(panes[0] | {"rig": aim["rig"], "method": aim["look"]})
    else:
        roles = [""]
    return archive.finish(
        {
            "title": " and ".join(filter(None, titles)),
            "panes": [pane | {"role": role} for pane, role in zip(panes, roles, strict=True)],
            "subjects": len(subjects),
            "versions": versions,
            "menuRig": originals[0],
            "twistAxes": archive.add(twist_axes(first_original or first_character)),
            "rigs": rigs,
            "geometries": packer.geometries,
            "textures": packer.textures,
            "channels": packer.channels,
            "clips": [
                {"name": clip.name or f"Clip {k}", "start": clip.start, "end": clip.end}
                | {"step": _frame_step(clip)}
                for k, (clip, _) in enumerate(menu.entries)
            ],
            "results": result_groups(subjects, menu, versions),
        },
    )


def _frame_step(clip: Clip) -> float:
    try:
        return float(frame_times(clip)[1])
    except InvalidInputError:  # it has too many frames to list
        return 1 / 30


def _has_skin(character: Character) -> bool:
    return any(mesh.is_skinned and len(mesh.skin) for mesh in character.meshes)
