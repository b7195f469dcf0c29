from pathlib import Path
from typing import Annotated

import typer

import versors
from versors.cli import console
from versors.cli.options import AllowOutside, AsJson, CharacterFile, refuse_overwriting
from versors.formats.usd import skinning_methods
from versors.rig.skin import Method


def skin(
    file: CharacterFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .npz, .obj, .glb or USD file.")],
    clip: Annotated[str | None, typer.Option(help="A name or index; the first by default.")] = None,
    rest: Annotated[bool, typer.Option("--rest", help="Use no clip.")] = False,
    time: Annotated[float | None, typer.Option(help="One pose, at these seconds.")] = None,
    fps: Annotated[float | None, typer.Option(help="The whole clip, at this frame rate.")] = None,
    method: Annotated[Method, typer.Option(case_sensitive=False, help="How to blend.")] = "dqs",
    normals: Annotated[bool, typer.Option(help="Write normals too.")] = True,
    allow_outside: AllowOutside = False,
    as_json: AsJson = False,
) -> None:
    """Deform a character's meshes by a clip, and write them in world space.

    With neither --time nor --fps, .npz and USD get the whole clip at 30 fps, the others its start.
    """
    if rest and clip is not None:
        raise versors.InvalidInputError("give --clip or --rest, not both")
    refuse_overwriting(file, output)
    character = versors.load(file, allow_outside=allow_outside)
    chosen = None if rest else _choose_clip(character, clip)
    with console.progress_bar("Skinning") as progress:
        baked = versors.bake(
            character,
            output,
            chosen,
            time=time,
            fps=fps,
            method=method,
            normals=normals,
            progress=progress,
        )

    vertices, frames = sum(len(mesh.skin) for mesh in character.meshes), len(baked.times)
    index = None if chosen is None else character.clips.index(chosen)
    if as_json:
        files = [str(path) for path in baked.paths]
        console.print_json(
            {
                "files": files,
                "clip": index,
                "frames": frames,
                "vertices": vertices,
                "method": method,
            }
        )
    else:
        files = [str(path) for path in dict.fromkeys([baked.paths[0], baked.paths[-1]])]
        source = "the rest pose" if chosen is None else f"clip {chosen.name or index!r}"
        span = f"{frames:,} frames" if frames > 1 else f"one pose at {baked.times[0]:g} s"
        console.say(
            f"Wrote {' to '.join(files)}: {source}, {span}, {vertices:,} vertices, {method.upper()}"
        )
        for other in set(skinning_methods(character)) - {None, method}:
            console.say(f"{file} asks for another method, which --method {other} gives.")


def _choose_clip(character: versors.Character, text: str | None) -> versors.Clip | None:
    if text is None:
        return character.clips[0] if character.clips else None
    is_index = text.isdecimal() and all(clip.name != text for clip in character.clips)
    return character.clip(int(text) if is_index else text)
