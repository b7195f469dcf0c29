"""How much of the error a fix leaves. Run this file to print the table in the docs."""

import tempfile
from pathlib import Path

import numpy as np
from support import SHARED

import versors

UNIVERSAL = "UniversalAnimationLibrary/AnimationLibrary_Godot_Standard.gltf"


def reloaded(character, path):
    character.save(path)
    return versors.load(path)


def dense_weights(mesh):
    """(vertices, joints), which the order of a vertex's influences does not change."""
    slots = mesh.skin.joints[..., None] == np.arange(len(mesh.joint_nodes))
    weights = np.einsum("vsj,vs->vj", slots, mesh.skin.weights)
    return weights / weights.sum(axis=1, keepdims=True)


def positions(character, pose, method):
    skinned = [mesh for mesh in character.meshes if mesh.is_skinned]
    return np.concatenate(
        [mesh.deform(pose, method, normals=False).positions for mesh in skinned], axis=-2
    )


def error_left(original, fixed, clips, look="natural"):
    """RMS and worst, as fractions of the original's, at times that the fit did not see."""
    squares, worst = np.zeros(2), np.zeros(2)
    for clip in clips:
        times = np.arange(original.clip(clip).start + 0.011, original.clip(clip).end + 0.02, 1 / 23)
        target = positions(original, original.pose(clip, times), look)
        for k, character in enumerate((original, fixed)):
            error = np.linalg.norm(
                positions(character, character.pose(clip, times), "lbs") - target, axis=-1
            )
            squares[k], worst[k] = (
                squares[k] + np.square(error, dtype=float).sum(),
                max(worst[k], error.max()),
            )
    return (squares[1] / squares[0]) ** 0.5, worst[1] / worst[0]


if __name__ == "__main__":
    print("| Character | 16 bones | On clips left out | With 16 correctives | On clips left out |")
    print("| --- " * 5 + "|")
    for name in ("mannequiny.glb", "Fox.glb", UNIVERSAL, "CesiumMan.glb"):
        character, cells = versors.load(SHARED / "gltf" / name), []
        clips = character.clips
        for correctives in (0, 16):
            for seen, judged in ((clips, range(len(clips))), (clips[::2], clips[1::2])):
                if not judged:
                    cells.append("")
                    continue
                result = versors.fix(character.replace(clips=seen), correctives=correctives)
                with tempfile.TemporaryDirectory() as folder:
                    fixed = reloaded(result.character, Path(folder) / "fixed.glb")
                cells.append("{:.2f}, {:.2f}".format(*error_left(character, fixed, judged)))
        print(f"| {Path(name).parts[0].removesuffix('.glb')} | {' | '.join(cells)} |")
