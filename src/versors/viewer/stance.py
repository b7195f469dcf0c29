"""Which way is up for a skeleton with no mesh. BVH files and tables do not say."""

import numpy as np

from versors.arrays import Floats
from versors.motion.retargeting.humanoid import AXES, Humanoid
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.rig.roles import roles

_Y, _Z = AXES[1:3]
_SAMPLES = 16
_ON_FLOOR, _ABOVE_FLOOR = 0.05, 0.15  # of the skeleton's size


def up_axis(character: Character, clip: Clip | None) -> Floats:
    """(3,) in a clip, or at rest. Meshes are shown as engines show them, with y up."""
    if character.meshes or not len(character.skeleton):
        return np.array(_Y)
    rest = character.pose().world[:, :3, 3]
    places = rest[None]
    if clip:
        times = np.linspace(clip.start, clip.end, _SAMPLES)
        places = clip.pose(character.skeleton, times).world[..., :3, 3]
    if body := Humanoid.of(roles(character.skeleton)):
        if not clip:
            return body.up(rest)
        return body.up_in_clip(rest if body.stands(rest, body.up(rest)) else places[0], places[0])
    return np.array(_Z if _stands_on(places, _Z) and not _stands_on(places, _Y) else _Y)


def _stands_on(places: Floats, up: Floats) -> bool:
    """Whether the lowest joint stays near zero along `up`, with the root well above it."""
    size, heights = np.linalg.norm(np.ptp(places[0], axis=0)), places @ up
    lowest, root = np.median(abs(heights.min(axis=1))), np.median(heights[:, 0])
    return bool(lowest < _ON_FLOOR * size and root > _ABOVE_FLOOR * size)
