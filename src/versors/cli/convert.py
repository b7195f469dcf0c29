import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import versors
from versors import formats
from versors.cli import console, many, tables
from versors.cli.options import AllowOutside, AsJson, BvhOffsets
from versors.doctor.findings import counted
from versors.formats.files import naming, read_file
from versors.formats.tables.options import Layout
from versors.jobs.planning import outputs_of
from versors.jobs.workers import Report
from versors.motion.characters import Space


def convert(
    files: many.Files,
    output: many.Output,
    clip: Annotated[str | None, typer.Option(help="The one clip to keep: a name or index.")] = None,
    node: Annotated[str | None, typer.Option(help="The one node to write to a table.")] = None,
    fps: Annotated[float | None, typer.Option(help="Frames, or keys, a second.")] = None,
    scale: Annotated[float | None, typer.Option(help="A factor for lengths, such as 0.01.")] = None,
    onto: Annotated[Path | None, typer.Option(help="Put the clips on this character.")] = None,
    joints: Annotated[
        Path | None,
        typer.Option(help="A JSON map from its joints to FILE's, if names do not tell."),
    ] = None,
    space: Annotated[Space, typer.Option(help="Of a character's nodes in a table.")] = "world",
    form: Annotated[
        str, typer.Option(help="A table's rotations: quaternion, matrix, or such as intrinsic-zyx.")
    ] = "quaternion",
    output_layout: Annotated[Layout | None, typer.Option(help="Of the table written.")] = None,
    offsets: BvhOffsets = "replace",
    *,
    table: tables.RotationHints,
    batch: many.Batch,
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Convert between BVH, glTF, USD and tables, or put a file's clips on another character."""
    job = partial(
        _convert,
        clip=clip,
        node=node,
        fps=fps,
        scale=scale,
        onto=onto and onto.absolute(),
        joints=_joint_map(joints) if joints else None,
        space=space,
        form=form,
        output_layout=output_layout,
        offsets=offsets,
        allow_outside=allow_outside,
        **table.as_keywords(),
    )
    outputs = partial(outputs_of, layout=output_layout)
    run = many.Run(job, _show, formats.SUFFIXES, formats.SUFFIXES, mixed=True, outputs=outputs)
    run(files, output, batch, as_json)


def _joint_map(path: Path) -> Any:
    with naming(path):
        try:
            return json.loads(read_file(path))
        except (ValueError, RecursionError) as error:
            raise versors.FileError(f"is not JSON: {error}") from None


def _convert(file: Path, output: Path, **options: Any) -> Report:
    return {"file": str(output), **contents(versors.convert(file, output, **options))}


def contents(written: versors.Character | versors.Recording) -> Report:
    if isinstance(written, versors.Character):
        return {"nodes": len(written.skeleton), "clips": len(written.clips)}
    counts = {"objects": len(written.names), "samples": len(written)}
    return counts | {"other_columns": list(written.extras)}


def describe(report: Report) -> str:
    keys = ("nodes", "clips") if "nodes" in report else ("objects", "samples")
    text = f"Wrote {report['file']}: " + ", ".join(counted(report[key], key[:-1]) for key in keys)
    others = report.get("other_columns")
    return f"{text}; other columns: {', '.join(others)}" if others else text


def _show(report: Report) -> None:
    console.say(describe(report))
