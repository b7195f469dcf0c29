from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import versors
from versors import formats
from versors.cli import console, many
from versors.cli.options import AllowOutside, AsJson
from versors.formats import baking, usd
from versors.formats.files import guarding, refuse_overwriting
from versors.formats.playback import Playback
from versors.jobs.converting import choose_clip
from versors.jobs.planning import outputs_of
from versors.jobs.workers import Report
from versors.skinning.skin import Method


def skin(
    files: many.Files,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .npz, .obj, .glb or USD file; or a folder.")
    ],
    clip: Annotated[str | None, typer.Option(help="A name or index; the first by default.")] = None,
    rest: Annotated[bool, typer.Option("--rest", help="Use no clip.")] = False,
    time: Annotated[float | None, typer.Option(help="One pose, at these seconds.")] = None,
    fps: Annotated[float | None, typer.Option(help="The whole clip, at this frame rate.")] = None,
    method: Annotated[Method, typer.Option(case_sensitive=False, help="How to blend.")] = "dqs",
    normals: Annotated[bool, typer.Option(help="Write normals too.")] = True,
    to: many.To = None,
    workers: many.Workers = None,
    scheduler: many.Scheduler = None,
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Deform a character's meshes by a clip, and write them in world space.

    With neither --time nor --fps, .npz and USD get the whole clip at 30 fps, the others its start.
    """
    if rest and clip is not None:
        raise versors.InvalidInputError("give --clip or --rest, not both")
    job = partial(
        _skin,
        clip=clip,
        rest=rest,
        allow_outside=allow_outside,
        time=time,
        fps=fps,
        method=method,
        normals=normals,
    )
    run = many.Run(job, _show, formats.MESH_SUFFIXES, baking.SUFFIXES, "Skinning", ".npz")
    if fps is not None:  # how many frames there are, and so their names, is not known yet
        run.outputs = lambda task: [out for out in outputs_of(task) if out.suffix != ".obj"]
    run(files, output, to, workers, scheduler, as_json)


def _skin(
    file: Path, output: Path, *, clip: str | None, rest: bool, allow_outside: bool, **options: Any
) -> Report:
    with guarding(file):
        character = versors.load(file, allow_outside=allow_outside)
        refuse_overwriting(output)
        chosen = None
        if clip is not None or (character.clips and not rest):
            chosen = choose_clip(character, 0 if clip is None else clip)
        baked = versors.bake(character, output, chosen, **options)
    return {
        "files": [str(path) for path in baked.paths],
        "clip": chosen and character.clips.index(chosen),
        "clip_name": chosen and chosen.name,
        "frames": len(baked.times),
        "start": float(baked.times[0]),
        "vertices": sum(len(mesh.skin) for mesh in Playback(character, chosen, baked.times).meshes),
        "method": options["method"],
        "methods_asked_for": sorted(filter(None, set(usd.skinning_methods(character)))),
    }


def _show(report: Report) -> None:
    files, frames = dict.fromkeys([report["files"][0], report["files"][-1]]), report["frames"]
    clip = report["clip_name"] or report["clip"]
    source = "the rest pose" if clip is None else f"clip {clip!r}"
    span = f"{frames:,} frames" if frames > 1 else f"one pose at {report['start']:g} s"
    what = f"{source}, {span}, {report['vertices']:,} vertices, {report['method'].upper()}"
    console.say(f"Wrote {' to '.join(files)}: {what}")
    for other in set(report["methods_asked_for"]) - {report["method"]}:
        console.say(f"Its source asks for another method, which --method {other} gives.")
