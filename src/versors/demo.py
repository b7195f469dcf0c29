"""A rigged arm that shows what linear blending does to a twist, and dual quaternions do not."""

import os
import timeit
from typing import Any

import numpy as np

from versors.arrays import Floats, Integers
from versors.doctor import check, fix
from versors.formats.files import as_path
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.mesh import Mesh
from versors.rig.skeleton import Skeleton
from versors.skinning.skin import Method, Skin
from versors.viewer import view


def twisting_arm(degrees: float = 180.0, rings: int = 129, sides: int = 64) -> Character:
    """A closed tube along x, whose weights ramp from one joint to the next over half its length.

    Args:
        degrees: how far its clip, "Twist", turns the second joint in one second.
        rings: of vertices along the tube.
        sides: vertices in each ring.

    Returns:
        An arm 0.6 m long and 0.1 m thick.

    Examples:
        >>> from versors.demo import twisting_arm
        >>> twisting_arm(90).names
        ['upper_arm', 'forearm', 'arm']
    """
    length, radius = 0.6, 0.05
    angle = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    outward = np.stack([np.zeros(sides), np.cos(angle), np.sin(angle)], axis=1)
    axis = np.array([1.0, 0.0, 0.0])
    # Each end cap repeats a ring, so that its normals can be flat.
    along = np.concatenate([[0], np.linspace(0, length, rings), [length]])
    positions = (along[:, None, None] * axis + radius * outward).reshape(-1, 3)
    normals = np.tile(outward, (len(along), 1))
    normals[:sides], normals[-sides:] = -axis, axis

    ring = np.arange(sides)
    a = (sides * np.arange(1, rings)[:, None] + ring).ravel()
    b = a - a % sides + (a + 1) % sides
    cap = np.stack([0 * ring[2:], ring[1:-1], ring[2:]], axis=1)
    walls = np.stack([a, b, b + sides, a, b + sides, a + sides], axis=1).reshape(-1, 3)
    triangles = np.concatenate([cap[:, ::-1], walls, cap + len(positions) - sides])

    share = np.clip(2 * positions[:, 0] / length - 0.5, 0, 1)
    joints, weights = np.tile([0, 1], (len(share), 1)), np.stack([1 - share, share], axis=1)
    skin = Skin(positions.astype(np.float32), joints, weights, normals)
    offsets = np.array([0 * axis, length / 2 * axis, 0 * axis], np.float32)
    skeleton = Skeleton([-1, 0, -1], offsets, names=["upper_arm", "forearm", "arm"])
    inverse_bind = np.tile(np.eye(4), (2, 1, 1))
    inverse_bind[:, :3, 3] = -offsets[:2]
    mesh = Mesh(skin, 2, [0, 1], inverse_bind, triangles=triangles, name="arm")

    times = np.linspace(0, 1, 9)
    half = np.radians(degrees) * times / 2
    turns = np.stack([np.cos(half), np.sin(half), 0 * half, 0 * half], axis=1)
    return Character(skeleton, [mesh], [Clip([Channel(1, "rotation", times, turns)], "Twist")])


def volume(positions: Floats, triangles: Integers) -> float:
    """The volume inside a closed surface whose triangles face outward.

    Args:
        positions: (vertices, 3).
        triangles: (triangles, 3) indices into those.

    Returns:
        The volume, in the positions' units cubed.

    Examples:
        >>> from versors.demo import twisting_arm, volume
        >>> (mesh,) = twisting_arm().meshes
        >>> round(volume(mesh.skin.positions, mesh.triangles), 4)
        0.0047
    """
    return float(np.linalg.det(positions[triangles].astype(np.float64)).sum() / 6)


def run(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Save the arm, check it, fix it, and write a page that shows it before and after.

    Args:
        path: the arm's file. The fixed arm and the page go beside it.

    Returns:
        The files, the findings, and for each way of skinning its speed and the share of the volume
        that it keeps at 180 degrees.

    Raises:
        FileError: if a file cannot be written.
    """
    arm, file = twisting_arm(), as_path(path)
    files = {
        "file": file,
        "fixed_file": file.parent / f"{file.stem}-fixed{file.suffix}",
        "page": file.parent / f"{file.stem}.html",
    }
    arm.save(file)
    report, fixed = check(arm), fix(arm, max_bones=4).character
    fixed.save(files["fixed_file"])
    view(arm, fixed, titles=(file.name, files["fixed_file"].name), report=report).save(
        files["page"]
    )
    at_rest = volume(arm.meshes[0].skin.positions, arm.meshes[0].triangles)

    def measure(character: Character, method: Method) -> dict[str, float]:
        (mesh,), pose = character.meshes, character.pose("Twist", 1.0)
        kept = volume(mesh.deform(pose, method).positions, mesh.triangles) / at_rest
        seconds = min(timeit.repeat(lambda: mesh.deform(pose, method), number=20, repeat=10)) / 20
        return {"volume_kept": kept, "vertices_per_second": len(mesh.skin) / seconds}

    return {
        **{name: str(value) for name, value in files.items()},
        "vertices": len(arm.meshes[0].skin),
        "findings": [finding.summary for finding in report.findings],
        "lbs": measure(arm, "lbs"),
        "dqs": measure(arm, "dqs"),
        "fixed": measure(fixed, "lbs"),
    }
