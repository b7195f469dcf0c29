import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import versors
from versors import formats
from versors.cli import console, many, tables
from versors.cli.convert import contents, describe
from versors.cli.options import AllowOutside, AsJson, BvhOffsets, Plot
from versors.jobs import plots
from versors.jobs.workers import Report

_TIMES_SHOWN = 3


def clean(
    files: many.Files,
    output: many.Output,
    fps: Annotated[float | None, typer.Option(help="Resample to this rate.")] = None,
    smooth: Annotated[
        float | None, typer.Option(metavar="HZ", help="Filter out what is faster than this.")
    ] = None,
    max_gap: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The longest gap to fill; 0.25 by default."),
    ] = None,
    spikes: Annotated[bool, typer.Option(help="Look for spikes and jumps.")] = True,
    reduce: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            help="Drop keys: within degrees for a table, a distance for a character.",
        ),
    ] = None,
    plot: Plot = False,
    offsets: BvhOffsets = "replace",
    *,
    table: tables.RotationHints,
    batch: many.Batch,
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Sort a recording, mend its repeats, signs, spikes and short gaps, and report each change."""
    job = partial(
        _clean,
        fps=fps,
        smooth=smooth,
        max_gap=max_gap,
        spikes=spikes,
        reduce=reduce,
        plot=plot,
        offsets=offsets,
        allow_outside=allow_outside,
        **table.as_keywords(),
    )
    run = many.Run(job, _show, formats.SUFFIXES, formats.SUFFIXES, mixed=True)
    run(files, output, batch, as_json)


def _clean(file: Path, output: Path, *, plot: bool, reduce: float | None, **options: Any) -> Report:
    if reduce is not None and formats.is_table(file):
        reduce = math.radians(reduce)
    picture = plots.beside(output) if plot else None
    cleaned = versors.clean(file, output, plot=picture, reduce=reduce, **options)
    report = {"file": str(output), **contents(cleaned.after)}
    report["changes"] = [change.as_dict() for change in cleaned.changes]
    return report | {"plot": str(picture)} if picture else report


def _show(report: Report) -> None:
    console.say(describe(report))
    for change in report["changes"]:
        times, more = change["times"][:_TIMES_SHOWN], len(change["times"]) > _TIMES_SHOWN
        listed = ", ".join(str(t if isinstance(t, str) else round(t, 4)) for t in times)
        owner = f"{change['name']}: " if change["name"] else ""
        at = f", at {listed}{', ...' * more}" if times else ""
        console.say(f"- {owner}{change['text']}: {change['count']:,}{at}")
    if not report["changes"]:
        console.say("Nothing needed cleaning.")
    if "plot" in report:
        console.say(f"Drew {report['plot']}")
