"""VRM avatars made from rigged characters, and the error that a fix leaves in them.

Run this file with the paths of VRM 1.0 files, or of rigged humanoids, to print the docs' table.
"""

import json
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
from fix_errors import positions, reloaded
from models import parse

import versors
from versors import quat
from versors.doctor.range_of_motion import humanoid_roles
from versors.doctor.survey import Survey

_SEGMENTS = "Proximal", "Intermediate", "Distal"
_BONES = {
    "spine": ["spine", "chest", "upperChest"],
    "arm": ["UpperArm"],
    "forearm": ["LowerArm"],
    "thigh": ["UpperLeg"],
    "shin": ["LowerLeg"],
    "toe": ["Toes"],
    "thumb": ["ThumbMetacarpal", "ThumbProximal", "ThumbDistal"],
    **{part: [part] for part in ("hips", "neck", "head")},
    **{part: [part.title()] for part in ("shoulder", "hand", "foot")},
    **{f: [f.title() + s for s in _SEGMENTS] for f in ("index", "middle", "ring", "little")},
}


def as_avatar(source, path, springs=()):
    """A humanoid or a VRM 0.x, saved with VRM 1.0's tables. `springs` are not listed as human."""
    character = versors.load(source)
    character.replace(clips=[]).save(plain := path.with_suffix(".glb"))
    document, (binary, *_) = parse(plain)
    bones = {
        {"l": "left", "r": "right", "": ""}[side] + _BONES[part][place]: {"node": node}
        for (side, part, place), node in humanoid_roles(character).items()
        if place < len(_BONES.get(part, ()))
    }
    chains = [{"joints": [bones.pop(name)]} for name in springs]
    views = [{"node": node, "type": "auto"} for node in sorted({m.node for m in character.meshes})]
    document["extensions"] = {
        "VRMC_vrm": {
            "specVersion": "1.0",
            "meta": {"name": "a", "authors": ["b"], "licenseUrl": "https://vrm.dev/licenses/1.0/"},
            "humanoid": {"humanBones": bones},
            "firstPerson": {"meshAnnotations": views},
        },
        "VRMC_springBone": {"specVersion": "1.0", "springs": chains},
    }
    used = {*document.get("extensionsUsed", ()), *document["extensions"]} - {"VRM"}
    text = json.dumps(document | {"extensionsUsed": sorted(used)}).encode()
    chunks = b""
    for kind, data, filler in (b"JSON", text, b" "), (b"BIN\0", bytes(binary), b"\0"):
        padded = data + filler * (-len(data) % 4)
        chunks += struct.pack("<I", len(padded)) + kind + padded
    path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks)
    return versors.load(path)


def avatar_errors(original, fixed, poses, look="natural"):
    """RMS and worst, as fractions of the original's, over a clip of its range of motion."""
    times = np.arange(1.0, poses.end + 1)
    target, before, after = (
        positions(avatar, avatar.drive(poses.pose(avatar.skeleton, times)), method)
        for avatar, method in ((original, look), (original, "lbs"), (fixed, "lbs"))
    )
    old, new = (np.linalg.norm(each - target, axis=-1).astype(float) for each in (before, after))
    return np.linalg.norm(new) / np.linalg.norm(old), new.max() / old.max()


def shoulder_width(original, avatar, method):
    """With its arms straight up, which is beyond the range of motion."""
    motion, rest = Survey(original).range_of_motion, original.pose()
    bones = {name: rest.world[node, :3, 3] for node, name in original.vrm.bone_names}
    points = positions(original, rest, "lbs")
    gaps = (np.linalg.norm(points - bones[s + "UpperArm"], axis=1) for s in ("left", "right"))
    near = np.minimum(*gaps) < 0.1 * (bones["head"] - bones["leftFoot"])[1]
    times = [0, 1 + motion.names.index("arms overhead")]
    bound, raised = motion.extremes.pose(avatar.skeleton, times).rotations
    turns = quat.from_rotvec(quat.to_rotvec(quat.relative(bound, raised)) * 90 / 80)
    pose = avatar.drive(avatar.skeleton.pose(rotations=quat.multiply(bound, turns)))
    return np.ptp(positions(avatar, pose, method)[near, 0])


if __name__ == "__main__":
    print("| Avatar | Extremes | Mixed poses | Width: LBS, fixed, natural |\n" + "| --- " * 4 + "|")
    for file in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            avatar = versors.load(file)
            if not (avatar.vrm and avatar.vrm.version):
                avatar = as_avatar(file, Path(folder) / "a.vrm")
            fixed = reloaded(versors.fix(avatar).character, Path(folder) / "fixed.vrm")
        motion = Survey(avatar).range_of_motion
        errors = (avatar_errors(avatar, fixed, p) for p in (motion.extremes, motion.mixed(40, 5)))
        shapes = (avatar, "lbs"), (fixed, "lbs"), (avatar, "natural")
        widths = ", ".join(f"{100 * shoulder_width(avatar, *shape):.1f}" for shape in shapes)
        cells = file.stem, *("{:.2f}, {:.2f}".format(*pair) for pair in errors), widths
        print(f"| {' | '.join(cells)} |", flush=True)
