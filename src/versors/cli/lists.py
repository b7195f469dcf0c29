"""Options that take several values at once, as in `--clips walk.glb run.glb`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

_OPTION = "--clips"
Clips = Annotated[
    list[Path] | None,
    typer.Option(
        _OPTION, metavar="FILE...", help="Animation libraries, bound to it by joint name."
    ),
]


class ListingCommand(TyperCommand):
    """Typer takes one value for an option, and would read the others as more input files."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        repeated: list[str] = []
        listing = False
        for word in args:
            if word.startswith("-"):
                listing = word.partition("=")[0] == _OPTION
            elif listing and repeated[-1] != _OPTION:
                repeated.append(_OPTION)
            repeated.append(word)
        return super().parse_args(ctx, repeated)
