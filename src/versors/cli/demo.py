from pathlib import Path
from typing import Annotated

import typer

from versors.cli import console
from versors.cli.options import AsJson
from versors.demo import run

_METHODS = {
    "lbs": "Linear blending (LBS)",
    "dqs": "Dual quaternions (DQS)",
    "fixed": "LBS after `versors fix`",
}


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to save the arm.")] = Path(
        "versors-demo.glb"
    ),
    as_json: AsJson = False,
) -> None:
    """Build a rigged arm, twist it by 180 degrees, and then check it, fix it and show it."""
    report = run(output)
    if as_json:
        console.print_json(report)
        return
    console.say(
        f"Saved {output}: an arm of {report['vertices']:,} vertices, twisting to 180 degrees."
    )
    for summary in report["findings"]:
        console.say(summary)
    console.print_table(
        ["method", "volume kept", "speed, with normals"],
        (
            [
                title,
                f"{report[method]['volume_kept']:.1%}",
                f"{report[method]['vertices_per_second'] / 1e6:,.0f} million vertices a second",
            ]
            for method, title in _METHODS.items()
        ),
    )
    print()
    console.say(
        f"Saved {report['fixed_file']}, with four helper bones. Open {report['page']} to compare."
    )
