import versors
from versors.cli import console
from versors.cli.options import AllowOutside, AsJson, CharacterFile

_MESH_COLUMNS = (
    "node",
    "primitive",
    "vertices",
    "triangles",
    "joints",
    "influences",
    "morph_targets",
)


def info(file: CharacterFile, allow_outside: AllowOutside = False, as_json: AsJson = False) -> None:
    """List a character's meshes and clips."""
    summary = versors.describe(versors.load(file, allow_outside=allow_outside))
    if as_json:
        return console.print_json(summary)
    meshes, clips = summary["meshes"], summary["clips"]
    console.say(
        f"{file}: nodes {summary['nodes']:,}, joints {summary['joints']:,}, "
        f"meshes {len(meshes):,}, vertices {summary['vertices']:,}, clips {len(clips):,}"
    )
    if meshes:
        console.print_table(
            ["mesh", *(column.replace("_", " ") for column in _MESH_COLUMNS)],
            ([mesh["name"] or "-", *map(mesh.get, _MESH_COLUMNS)] for mesh in meshes),
        )
    if clips:
        console.print_table(
            ["clip", "name", "seconds", "channels", "interpolation"],
            (
                [
                    clip["index"],
                    clip["name"] or "-",
                    f"{clip['start']:.3f} to {clip['end']:.3f}",
                    clip["channels"],
                    ", ".join(clip["interpolations"]),
                ]
                for clip in clips
            ),
        )
    return None
