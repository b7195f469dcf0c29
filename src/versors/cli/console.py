"""Printing: results to standard output, progress and notices to standard error."""

import json
import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from versors.errors import FileWarning


def plain(text: str) -> str:
    """`text` with control characters spelled out, since names come from files."""
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return printable.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str) -> None:
    print(plain(text))


def warn(text: str) -> None:
    print(f"warning: {plain(text)}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(str(cell))) for cell in row))
    print()
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the fraction done. Only a terminal shows the bar."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(description, total=1.0)
        yield lambda fraction: progress.update(task, completed=fraction)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # `sys.stderr` is looked up now, because a progress bar replaces it.
        print("Compiling kernels for this processor; later runs reuse them.", file=sys.stderr)
        self.setLevel(logging.CRITICAL)  # once is enough


@contextmanager
def notices() -> Iterator[None]:
    """Say so if the command has to compile, and print warnings as plain lines."""
    logger, handler = logging.getLogger("versors.engine.cpu.compiler"), _Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", FileWarning)
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            yield
    finally:
        logger.removeHandler(handler)
