"""The `versors` command. Each of its commands is a thin call of a public function."""

import atexit
import gc
import sys

import typer

import versors
from versors.cli import console
from versors.cli.check import check
from versors.cli.clean import clean
from versors.cli.convert import convert
from versors.cli.demo import demo
from versors.cli.fix import fix
from versors.cli.imu import imu
from versors.cli.info import info
from versors.cli.skin import skin
from versors.cli.view import view

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for _command in (demo, info, skin, check, fix, view, clean, convert, imu):
    app.command()(_command)


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Animate rotations and skin characters."""
    if version:
        print(f"versors {versors.__version__}")


def main() -> None:
    # Much of a short run would go on collecting among the objects of imported modules.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with console.notices():
        try:
            app(prog_name="versors")
        except versors.VersorsError as error:
            print(f"error: {console.plain(str(error))}", file=sys.stderr)
            sys.exit(1)
