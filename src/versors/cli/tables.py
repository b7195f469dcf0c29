"""The options that say what a table's header does not."""

from typing import Annotated, Any

import typer

from versors.errors import InvalidInputError
from versors.formats.tables import options


def _option(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading a table", **more)


Layout = Annotated[
    options.Layout | None, _option("For a file with no header.", case_sensitive=False)
]
Order = Annotated[options.Order | None, _option("Of columns q0 to q3.", case_sensitive=False)]
Euler = Annotated[str | None, _option("Such as intrinsic-zyx; or rotvec.", metavar="CONVENTION")]
AngleUnit = Annotated[options.AngleUnit | None, _option("Of Euler angles.", case_sensitive=False)]
TimeUnit = Annotated[options.TimeUnit | None, _option("Of the times.", case_sensitive=False)]
Rate = Annotated[float | None, _option("Samples a second, if there are no times.")]
Columns = Annotated[
    list[str] | None,
    _option("Our name for a column, such as qw=Scalar.", "--column", metavar="OURS=THEIRS"),
]


def column_names(given: list[str] | None) -> dict[str, str]:
    names = {}
    for text in given or ():
        ours, equals, theirs = text.partition("=")
        if not (ours and equals and theirs):
            raise InvalidInputError(f"--column must be like qw=Scalar, got {text!r}")
        names[ours] = theirs
    return names
