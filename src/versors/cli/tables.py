"""The options that say what a table's header does not."""

from typing import Annotated, Any

import typer

from versors.cli.groups import OptionGroup
from versors.cli.options import Encoding
from versors.errors import InvalidInputError
from versors.formats.tables.options import AngleUnit, Layout, Order, TimeUnit


def _option(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading a table", **more)


def _choice(text: str) -> Any:
    return _option(text, case_sensitive=False)


class TableHints(OptionGroup):
    """For any table."""

    time_unit: Annotated[TimeUnit | None, _choice("Of the times.")] = None
    rate: Annotated[float | None, _option("Samples a second, if there are no times.")] = None
    columns: Annotated[
        list[str] | None,
        _option("Our name for a column, such as qw=Scalar.", "--column", metavar="OURS=THEIRS"),
    ] = None
    encoding: Encoding = None

    def as_keywords(self) -> dict[str, Any]:
        """As `read_table` takes them."""
        return vars(self) | {"columns": dict(map(_column_names, self.columns or ()))}


class _RotationColumns(OptionGroup):
    layout: Annotated[Layout | None, _choice("For a file with no header.")] = None
    order: Annotated[Order | None, _choice("Of columns q0 to q3.")] = None
    euler: Annotated[
        str | None, _option("Such as intrinsic-zyx; or rotvec.", metavar="CONVENTION")
    ] = None
    angle_unit: Annotated[AngleUnit | None, _choice("Of Euler angles.")] = None


class RotationHints(TableHints, _RotationColumns):
    """For a table of rotations."""


def _column_names(text: str) -> tuple[str, str]:
    ours, equals, theirs = text.partition("=")
    if not (ours and equals and theirs):
        raise InvalidInputError(f"--column must be like qw=Scalar, got {text!r}")
    return ours, theirs
