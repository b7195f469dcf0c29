import versors
from versors.cli import console
from versors.cli.options import AllowOutside, AsJson, CharacterFile, Encoding
from versors.formats.usd import skinning_methods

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
    character = versors.load(file, allow_outside=allow_outside, encoding=encoding)
    summary, columns = versors.describe(character), _MESH_COLUMNS
    if any(methods := skinning_methods(character)):
        columns += ("method",)
        for mesh, method in zip(summary["meshes"], methods, strict=True):
            mesh["method"] = method
    if as_json:
        return console.print_json(summary)
    meshes, clips = summary["meshes"], summary["clips"]
    console.say(
        f"{file}: nodes {summary['nodes']:,}, joints {summary['joints']:,}, "
        f"meshes {len(meshes):,}, vertices {summary['vertices']:,}, clips {len(clips):,}"
    )
    if meshes:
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
