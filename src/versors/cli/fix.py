from pathlib import Path
from typing import Annotated, Any

import typer

import versors
from versors.cli import console
from versors.cli.options import (
    AllowOutside,
    AsJson,
    CharacterFile,
    Tolerance,
    fraction,
    refuse_overwriting,
)
from versors.doctor.findings import counted
from versors.doctor.survey import DEFAULT_TOLERANCE
from versors.formats import copy_or_save, require_writable
from versors.rig.correctives import Look


def fix(
    file: CharacterFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A glTF, VRM or USD file.")],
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
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Add helper bones and refit weights, so that linear blending looks like dual quaternions."""
    refuse_overwriting(file, output)
    require_writable(output)
    character = versors.load(file, allow_outside=allow_outside)
    with console.progress_bar("Fixing") as progress:
        fixed = versors.fix(
            character,
            max_bones=max_bones,
            tolerance=fraction(tolerance, "--tolerance"),
            max_influences=max_influences,
            correctives=correctives,
            look=look,
            driven=driven,
            progress=progress,
        )
    copy_or_save(fixed.character, file, output)
    report = {"file": str(output), **fixed.as_dict()}
    if as_json:
        console.print_json(report)
    elif fixed.changed:
        _print_changes(fixed, report)
    else:
        within = fixed.after.worst <= fraction(tolerance, "--tolerance") * fixed.size
        verdict = "needs nothing" if within else "cannot be improved with these options"
        console.say(
            f"{file} {verdict}: its worst error is {fixed.after.worst / fixed.size:.2%} "
            f"of its size. It is left as it is in {output}."
        )


def _print_changes(fixed: versors.Fixed, report: dict[str, Any]) -> None:
    added = counted(len(report["helpers"]), "helper bone")
    if report["correctives"]:
        added += f" and {counted(report['correctives'], 'corrective morph')}"
    console.say(f"Wrote {report['file']}, with {added}.")
    console.print_table(
        ["error, as a share of size", "before", "after", "left"],
        (
            [
                name,
                f"{before / fixed.size:.3%}",
                f"{after / fixed.size:.3%}",
                f"{after / before:.0%}",
            ]
            for name, before, after in zip(("RMS", "worst"), fixed.before, fixed.after, strict=True)
        ),
    )
    if report["helpers"]:
        columns = "name", "source", "parent", "kind", "fraction", "swell"
        console.print_table(
            columns, ([helper[key] for key in columns] for helper in report["helpers"])
        )
    print()
    if fixed.character.vrm and fixed.character.vrm.version:
        console.say("VRM runtimes drive the helpers through VRMC_node_constraint.")
    elif not fixed.character.clips:
        console.say("There are no clips, so your engine must run the rules stored in the file.")
    console.say(
        "Clips added in other tools do not move the helpers: run `versors fix` again after that."
    )
