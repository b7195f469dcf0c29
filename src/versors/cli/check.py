from typing import Annotated

import typer

import versors
from versors.cli import console
from versors.cli.options import AllowOutside, AsJson, CharacterFile, Tolerance, fraction
from versors.doctor.findings import Report, clip_label, counted
from versors.doctor.survey import DEFAULT_TOLERANCE
from versors.formats.usd import skinning_methods

FAILED = 3
_SHOWN = 5
_HEADINGS = {
    "blending": "Linear blending collapses these joints. `versors fix` cures that; paint cannot.",
    "weights": "Faults that painting can cure:",
    "keys": "Faults in the keys:",
}


def check(
    file: CharacterFile,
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
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Find where linear blending collapses a character, and faults in its weights and keys."""
    gate = None if fail_above is None else fraction(fail_above, "--fail-above")
    character = versors.load(file, allow_outside=allow_outside)
    with console.progress_bar("Checking") as progress:
        report = versors.check(
            character, tolerance=fraction(tolerance, "--tolerance"), progress=progress
        )
    if as_json:
        console.print_json(report.as_dict())
    else:
        swept = len(report.clips) > len(character.clips)
        poses = "a sweep of twists and bends" if swept else counted(len(report.clips), "clip")
        fixed = f", with its {counted(report.helpers, 'helper bone')}" if report.helpers else ""
        console.say(
            f"{file}{fixed}: over {poses}, engines play it up to {report.worst:.2%} of its size "
            f"from dual-quaternion skinning. The tolerance is {report.tolerance:.2%}."
        )
        if "dqs" in skinning_methods(character):
            console.say("The file asks for dual quaternions, so only engines without them do.")
        _print_findings(report, None if everything else _SHOWN)
    if gate is not None and report.worst > gate:
        raise typer.Exit(FAILED)


def _print_findings(report: Report, most: int | None) -> None:
    if not report.findings:
        console.say("Nothing needs fixing.")
    for kind, heading in _HEADINGS.items():
        if findings := [finding for finding in report.findings if finding.kind == kind]:
            print(f"\n{heading}")
            for finding in findings[:most]:
                console.say(f"- {finding.summary}")
            if rest := len(findings) - len(findings[:most]):
                print(f"- and {rest} more, which --all lists")
    joints = [joint for joint in report.joints if most is None or joint.helpers_needed][
        : most and 3 * most
    ]
    if joints:
        console.print_table(
            [
                "joint",
                "twist",
                "bend",
                "volume lost",
                "DQS bulge",
                "distance",
                "helpers",
                "worst in",
            ],
            (
                [
                    joint.name,
                    f"{joint.twist:.0f}°",
                    f"{joint.bend:.0f}°",
                    f"{joint.volume_lost:.0%}",
                    f"{joint.bulge / report.size:.2%}",
                    f"{joint.distance / report.size:.2%}",
                    joint.helpers_needed,
                    f"{clip_label(report.clips, joint.clip)} at {joint.time:.2f} s",
                ]
                for joint in joints
            ),
        )
