"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from versors.errors import FileError

CharacterFile = Annotated[Path, typer.Argument(metavar="FILE", help="A .glb, .gltf or .vrm file.")]
AllowOutside = Annotated[
    bool, typer.Option("--allow-outside", help="Read buffers and images outside FILE's folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def refuse_overwriting(source: Path, output: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise FileError(f"{output}: this is the input, which would be lost; choose another output")
