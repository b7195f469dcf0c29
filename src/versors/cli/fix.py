from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from versors import formats, jobs
from versors.cli import console, many
from versors.cli.options import AllowOutside, AsJson, Tolerance, fraction
from versors.doctor.findings import counted
from versors.doctor.survey import DEFAULT_TOLERANCE
from versors.jobs.workers import Report
from versors.rig.helper_names import Look

_ADVICE = {
    "vrm": "VRM runtimes drive the helpers through VRMC_node_constraint.",
    "engine": "There are no clips, so your engine must run the rules stored in the file.",
}


def fix(
    files: many.Files,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A glTF, VRM or USD file; a folder for many.")
    ],
    max_bones: Annotated[int, typer.Option(help="The most helper bones to add.")] = 16,
    tolerance: Tolerance = str(DEFAULT_TOLERANCE),
    max_influences: Annotated[int, typer.Option(help="The most joints for a vertex.")] = 4,
    correctives: Annotated[int, typer.Option(help="The most corrective morph targets to add.")] = 0,
    look: Annotated[
        Look, typer.Option(help="With correctives, natural removes the DQS bulge.")
    ] = "dqs",
    driven: Annotated[
        bool, typer.Option("--driven", help="Your engine will run the helpers' rules.")
    ] = False,
    *,
    batch: many.Batch,
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Add helper bones and refit weights, so that linear blending looks like dual quaternions."""
    job = partial(
        jobs.fix_file,
        allow_outside=allow_outside,
        max_bones=max_bones,
        tolerance=fraction(tolerance, "--tolerance"),
        max_influences=max_influences,
        correctives=correctives,
        look=look,
        driven=driven,
    )
    run = many.Run(job, _show, formats.MESH_SUFFIXES, formats.MESH_SUFFIXES, "Fixing")
    run(files, output, batch, as_json)


def _show(report: Report) -> None:
    size, before, after = report["size"], report["before"], report["after"]
    if not report["changed"]:
        within = after["worst"] <= report["tolerance"] * size
        verdict = "needs nothing" if within else "cannot be improved with these options"
        return console.say(
            f"{report['source']} {verdict}: its worst error is {after['worst'] / size:.2%} "
            f"of its size. It is left as it is in {report['file']}."
        )
    added = counted(len(report["helpers"]), "helper bone")
    if report["correctives"]:
        added += f" and {counted(report['correctives'], 'corrective morph')}"
    console.say(f"Wrote {report['file']}, with {added}.")
    console.print_table(
        ["error, as a share of size", "before", "after", "left"],
        (
            [name, f"{was / size:.3%}", f"{now / size:.3%}", f"{now / was:.0%}"]
            for name, was, now in zip(
                ("RMS", "worst"), before.values(), after.values(), strict=True
            )
        ),
    )
    if report["helpers"]:
        columns = "name", "source", "parent", "kind", "fraction", "swell"
        console.print_table(
            columns, ([helper[key] for key in columns] for helper in report["helpers"])
        )
    print()
    if advice := _ADVICE.get(report["driven_by"]):
        console.say(advice)
    return console.say(
        "Clips added in other tools do not move the helpers: run `versors fix` again after that."
    )
