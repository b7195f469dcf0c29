"""How much error `fix` leaves, and how much harm it can do, against the targets.

Run `python -m benchmarks.fix_quality`, or give it files: `hero.glb`, or `hero.glb=library.glb`.
Every fixed character is saved and loaded, and then driven by its rules.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import versors
from benchmarks.timing import DATA, HUMANOIDS
from versors import motion, quat
from versors.doctor.library import library_clips
from versors.doctor.survey import Survey

CHARACTERS = {
    "Fox": (DATA / "gltf/Fox.glb", None),
    "mannequiny": (HUMANOIDS["mannequiny"], None),
    "Universal": (HUMANOIDS["Universal"], None),
    "sintel": (DATA / "characters/sintel.glb", HUMANOIDS["Universal"]),
}
MOST_HARM = 1.5
TARGETS = {
    "16 bones": 0.35,
    "clips left out": 0.45,
    "no scale": 0.5,
    "16 correctives": 0.15,
    "worst far pose": MOST_HARM,
    "with correctives": MOST_HARM,
    "growth": 1,
}
"""The first four are shares of LBS's RMS error. `harm` gives the next two. Growth is a share of
what is allowed: 35% or 150 KB, whichever is more."""
HARDEST = {("Universal", "16 bones"): 0.4}

_UNSEEN = 1e-3  # of the character's size, which is also the default tolerance of `fix`
_POSES_AT_ONCE = 32


class Errors(NamedTuple):
    """(2, poses) for the original and then the fixed character, in the file's units."""

    rms: np.ndarray
    worst: np.ndarray

    @property
    def left(self):
        """The share of the RMS error over all the poses."""
        before, after = np.linalg.norm(self.rms, axis=1)
        return after / before


def positions(character, pose, method):
    skinned = [mesh for mesh in character.meshes if mesh.is_skinned]
    parts = [mesh.deform(pose, method, normals=False, tangents=False) for mesh in skinned]
    return np.concatenate([part.positions for part in parts], axis=-2)


def reloaded(character, path):
    character.save(path)
    return versors.load(path)


def at_rest(fixed, pose):
    """A pose of the original, for the fixed character, with nothing driving its helpers."""
    skeleton, parts = fixed.skeleton, []
    for name in "translations", "rotations", "scales":
        own, rest = getattr(pose, name), getattr(skeleton, name)
        parts.append(np.tile(rest, (*pose.shape, 1, 1)).astype(own.dtype))
        parts[-1][..., : own.shape[-2], :] = own
    return skeleton.pose(*parts)


def errors(original, fixed, poses, look="natural"):
    """Of linear blending, in each of a list of poses of one axis."""
    found = []
    for whole in poses:
        for start in range(0, whole.shape[0], _POSES_AT_ONCE):
            parts = whole.translations, whole.rotations, whole.scales
            pose = original.skeleton.pose(*(x[start : start + _POSES_AT_ONCE] for x in parts))
            driven, target = fixed.drive(at_rest(fixed, pose)), positions(original, pose, look)
            gaps = (
                positions(*shown, "lbs") - target for shown in ((original, pose), (fixed, driven))
            )
            squares = np.stack([np.einsum("pvi,pvi->pv", gap, gap) for gap in gaps])
            found.append([squares.mean(axis=-1, dtype=float), squares.max(axis=-1)])
    return Errors(*np.sqrt(np.concatenate(found, axis=-1)))


def frames(character, clips, fps=11):
    """At times that the fit did not see."""
    return [
        character.pose(clip, np.arange(clip.start + 0.011, clip.end + 0.02, 1 / fps))
        for clip in clips
    ]


def far_poses(character, count=100, seed=1):
    """By kind: a plausible range of motion; every joint turned at random; and one joint at a time
    turned about any axis by up to 170 degrees."""
    survey, rng = Survey(character), np.random.default_rng(seed)
    plausible, skeleton = survey.range_of_motion, character.skeleton
    bound, joints = plausible.extremes.pose(skeleton, 0).rotations, sorted(survey.deforming)
    shaken, single = np.zeros((2, 2 * count, len(skeleton), 3))
    shaken[:, joints] = rng.normal(0, 0.6, (2 * count, len(joints), 3))
    axes = rng.normal(size=(2 * count, 3))
    axes *= rng.uniform(0.2, 3, (2 * count, 1)) / np.linalg.norm(axes, axis=1, keepdims=True)
    single[np.arange(2 * count), np.resize(joints, 2 * count)] = axes

    def turned(turns):
        return skeleton.pose(rotations=quat.multiply(bound, quat.from_rotvec(turns)))

    return {
        "extremes": plausible.extremes.pose(skeleton, np.arange(len(plausible.names)) + 1.0),
        "mixed": plausible.mixed(count, seed).pose(skeleton, np.arange(count) + 1.0),
        "shaken": turned(shaken[:count]),
        "single": turned(single),
    }


def harm(found, size):
    """The largest ratio of any one pose's RMS error to LBS's, where an error can be seen."""
    visible = found.worst[1] > _UNSEEN * size
    return float((found.rms[1] / found.rms[0].clip(1e-30))[visible].max(initial=0))


def clips_for(character, library):
    """Those of a library, retargeted if it is for another skeleton."""
    try:
        return library_clips(character, [library])
    except versors.InvalidInputError:
        return tuple(
            motion.retarget(library.skeleton, c, character.skeleton) for c in library.clips
        )


def figures(file, library, folder):
    """In the order of `TARGETS`."""
    character = versors.load(file)
    shared = clips_for(character, versors.load(library)) if library else ()
    clips, paths = character.clips + shared, [folder / name for name in ("a.glb", "b.glb")]
    size, far = Survey(character).size, far_poses(character).values()

    def fixed(character, clips, **options):
        return reloaded(versors.fix(character, clips=clips, **options).character, paths[1])

    def left(result, clips):
        return errors(character, result, frames(character, clips)).left if clips else np.nan

    character.save(paths[0])
    plain = fixed(character, shared)
    before, after = (path.stat().st_size for path in paths)
    corrected = fixed(character, shared, correctives=16)
    return (
        left(plain, clips),
        left(fixed(character.replace(clips=[]), clips[::2]), clips[1::2]),
        left(fixed(character, shared, scale=False), clips),
        left(corrected, clips),
        *(harm(errors(character, result, far), size) for result in (plain, corrected)),
        (after - before) / max(0.35 * before, 150_000),
    )


def main(arguments):
    given = (argument.partition("=") for argument in arguments)
    characters = {Path(file).stem: (file, library) for file, _, library in given} or CHARACTERS
    print(f"| Character | {' | '.join(TARGETS)} |\n{'| --- ' * (len(TARGETS) + 1)}|")
    print(f"| Target | {' | '.join(map(str, TARGETS.values()))} |")
    for name, files in characters.items():
        with tempfile.TemporaryDirectory() as folder:
            found = zip(TARGETS, figures(*files, Path(folder)), strict=True)
        cells = (
            f"{value:.2f}".replace("nan", "")
            + ", missed" * bool(round(value, 2) > HARDEST.get((name, key), TARGETS[key]))
            for key, value in found
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
