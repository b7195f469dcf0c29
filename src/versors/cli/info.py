from versors import jobs
from versors.cli import console
from versors.cli.options import AllowOutside, AsJson, CharacterFile, Encoding

_MESH_COLUMNS: tuple[str, ...] = (
    "node",
    "primitive",
    "vertices",
    "triangles",
    "joints",
    "influences",
    "morph_targets",
)


def info(
    file: CharacterFile,
    encoding: Encoding = None,
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """List a character's meshes and clips."""
    summary = jobs.describe_file(file, encoding=encoding, allow_outside=allow_outside)
    if as_json:
        return console.print_json(summary)
    meshes, clips = summary["meshes"], summary["clips"]
    console.say(
        f"{file}: nodes {summary['nodes']:,}, joints {summary['joints']:,}, "
        f"meshes {len(meshes):,}, vertices {summary['vertices']:,}, clips {len(clips):,}"
    )
    if meshes:
        columns = _MESH_COLUMNS + ("method",) * ("method" in meshes[0])
        console.print_table(
            ["mesh", *(column.replace("_", " ") for column in columns)],
            ([mesh["name"] or "-", *(_or_dash(mesh[key]) for key in columns)] for mesh in meshes),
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


def _or_dash(value: object) -> object:
    return "-" if value is None else value
