"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from versors.errors import FileError, InvalidInputError

CharacterFile = Annotated[Path, typer.Argument(metavar="FILE", help="A .glb, .gltf or .vrm file.")]
AllowOutside = Annotated[
    bool, typer.Option("--allow-outside", help="Read buffers and images outside FILE's folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Tolerance = Annotated[
    str, typer.Option(metavar="FRACTION", help="Of the character's size, such as 0.001 or 0.1%.")
]


def fraction(text: str, option: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value < 1:
        raise InvalidInputError(f"{option} must be a fraction such as 0.005 or 0.5%, got {text!r}")
    return value


def refuse_overwriting(source: Path, output: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise FileError(f"{output}: this is the input, which would be lost; choose another output")
