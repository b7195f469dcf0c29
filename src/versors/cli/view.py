from pathlib import Path
from typing import Annotated

import typer

import versors
from versors import formats
from versors.cli import console
from versors.cli.options import AllowOutside, AsJson, BvhOffsets, CharacterFile, Encoding
from versors.formats.files import guarding, refuse_overwriting
from versors.jobs.options import refuse_idle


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
    """Write a web page that plays LBS beside DQS, or FILE beside OTHER. It works offline."""
    output = output or Path(f"{file.stem}.html")
    paths = [file] if other is None else [file, other]
    refuse_idle(file, output, {"onto": other, "offsets": offsets, "encoding": encoding})
    with guarding(*paths):
        characters = [formats.load_any(path, allow_outside, offsets, encoding) for path in paths]
        refuse_overwriting(output)
        versors.view(*characters, titles=[path.name for path in paths]).save(output)
    if as_json:
        console.print_json({"file": str(output), "bytes": output.stat().st_size})
    else:
        console.say(str(output))
