from pathlib import Path
from typing import Annotated

import typer

from versors import jobs
from versors.cli import console
from versors.cli.options import AllowOutside, AsJson, BvhOffsets, CharacterFile, Encoding


def view(
    file: CharacterFile,
    other: Annotated[
        Path | None, typer.Argument(metavar="[OTHER]", help="A file to show beside FILE.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The page; FILE's stem and .html by default."),
    ] = None,
    offsets: BvhOffsets = "replace",
    encoding: Encoding = None,
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Write a web page that plays FILE beside its natural shape, or beside OTHER."""
    report = jobs.view_file(
        file, output, other=other, offsets=offsets, encoding=encoding, allow_outside=allow_outside
    )
    if as_json:
        console.print_json(report)
    else:
        console.say(report["file"])
