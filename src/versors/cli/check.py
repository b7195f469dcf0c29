from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from versors import formats, jobs
from versors.cli import console, many
from versors.cli.options import AllowOutside, AsJson, Tolerance, fraction
from versors.doctor.findings import clip_label, counted
from versors.doctor.survey import DEFAULT_TOLERANCE
from versors.jobs.workers import Report

FAILED = 3
_SHOWN = 5
_HEADINGS = {
    "blending": "Linear blending collapses these joints. `versors fix` cures that; paint cannot.",
    "weights": "Faults that painting can cure:",
    "keys": "Faults in the keys:",
}
_JOINT_COLUMNS = (
    "joint",
    "twist",
    "bend",
    "volume lost",
    "DQS bulge",
    "distance",
    "helpers",
    "worst in",
)


def check(
    files: many.Files,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .json file for the report; or a folder."),
    ] = None,
    tolerance: Tolerance = str(DEFAULT_TOLERANCE),
    fail_above: Annotated[
        str | None,
        typer.Option(
            metavar="FRACTION", help=f"Exit with status {FAILED} if the worst is over this."
        ),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="List every joint and finding.")
    ] = False,
    *,
    batch: many.Workers,
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Find where linear blending collapses a character, and faults in its weights and keys."""
    gate = None if fail_above is None else fraction(fail_above, "--fail-above")
    job = partial(
        jobs.check_file, allow_outside=allow_outside, tolerance=fraction(tolerance, "--tolerance")
    )
    show = partial(_show, most=None if everything else _SHOWN)
    run = many.Run(job, show, formats.MESH_SUFFIXES, (".json",), "Checking", ".json")
    reports = run(files, output, batch, as_json)
    if gate is not None and any(report["worst"] > gate for report in reports):
        raise typer.Exit(FAILED)


def _show(report: Report, most: int | None) -> None:
    poses = (
        "a sweep of twists and bends" if report["swept"] else counted(len(report["clips"]), "clip")
    )
    fixed = f", with its {counted(report['helpers'], 'helper bone')}" if report["helpers"] else ""
    console.say(
        f"{report['source']}{fixed}: over {poses}, engines play it up to {report['worst']:.2%} of "
        f"its size from dual-quaternion skinning. The tolerance is {report['tolerance']:.2%}."
    )
    if report["asks_for_dqs"]:
        console.say("The file asks for dual quaternions, so only engines without them do.")
    if not report["findings"]:
        console.say("Nothing needs fixing.")
    for kind, heading in _HEADINGS.items():
        if findings := [finding for finding in report["findings"] if finding["kind"] == kind]:
            print(f"\n{heading}")
            for finding in findings[:most]:
                console.say(f"- {finding['summary']}")
            if rest := len(findings) - len(findings[:most]):
                print(f"- and {rest} more, which --all lists")
    joints = [joint for joint in report["joints"] if most is None or joint["helpers_needed"]]
    if joints:
        console.print_table(
            _JOINT_COLUMNS, (_row(joint, report) for joint in joints[: most and 3 * most])
        )


def _row(joint: dict[str, Any], report: Report) -> list[object]:
    return [
        joint["name"],
        f"{joint['twist']:.0f}°",
        f"{joint['bend']:.0f}°",
        f"{joint['volume_lost']:.0%}",
        *(f"{joint[key] / report['size']:.2%}" for key in ("bulge", "distance")),
        joint["helpers_needed"],
        f"{clip_label(report['clips'][joint['clip']], joint['clip'])} at {joint['time']:.2f} s",
    ]
