"""How a character stands: which way is up, and when its feet are on the floor."""

import numpy as np

from versors.arrays import Floats
from versors.motion.blocks import posed_blocks
from versors.motion.retargeting.humanoid import AXES, Humanoid
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.rig.roles import roles
from versors.viewer.archive import Json

_Y, _Z = AXES[1:3]
_SAMPLES = 16
_ON_FLOOR, _ABOVE_FLOOR = 0.05, 0.15  # of the skeleton's size
_CONTACT = 0.08  # of a leg's length: how far above its standing height a planted ankle may be
_CONTACT_FPS, _MOST_CONTACT_FRAMES = 60, 20_000


def up_axis(character: Character, clip: Clip | None) -> Floats:
    """(3,) in a clip, or at rest. BVH files do not say; meshes have y up, as in engines."""
    if character.meshes or not len(character.skeleton):
        return np.array(_Y)
    rest = character.pose().world[:, :3, 3]
    places = _places(character, clip, _SAMPLES)[1] if clip else rest[None]
    if body := Humanoid.of(roles(character.skeleton)):
        if not clip:
            return body.up(rest)
        return body.up_in_clip(_standing(body, rest, places), places[0])
    return np.array(_Z if _stands_on(places, _Z) and not _stands_on(places, _Y) else _Y)


def foot_contacts(character: Character, clip: Clip) -> list[Json]:
    """Each time that a humanoid's foot is down: its node, and the first and last seconds.

    Height alone decides, so that a foot that slides still counts.
    """
    if not (body := Humanoid.of(roles(character.skeleton))):
        return []
    count = min(int(clip.duration * _CONTACT_FPS) + 1, _MOST_CONTACT_FRAMES)
    times, places = _places(character, clip, count)
    rest = _standing(body, character.pose().world[:, :3, 3], places)
    down = body.clearance(rest, places, up_axis(character, clip)) < _CONTACT * body.leg_length(rest)
    return [
        {"node": int(foot), "start": float(times[first]), "end": float(times[after - 1])}
        for (*_, foot), flags in zip(body.legs, down.T, strict=True)
        for first, after in np.flatnonzero(np.diff(np.pad(flags, 1))).reshape(-1, 2)
    ]


def _places(character: Character, clip: Clip, count: int) -> tuple[Floats, Floats]:
    """Even times (count,), and where the nodes are then (count, nodes, 3)."""
    times = np.linspace(clip.start, clip.end, count)
    blocks = posed_blocks(clip, character.skeleton, times)
    return times, np.concatenate([pose.world[..., :3, 3].copy() for _, pose in blocks])


def _standing(body: Humanoid, rest: Floats, places: Floats) -> Floats:
    """The rest pose, or the first frame if that lays every bone along one axis."""
    return rest if body.stands(rest, body.up(rest)) else places[0]


def _stands_on(places: Floats, up: Floats) -> bool:
    """Whether the lowest joint stays near zero along `up`, with the root well above it."""
    size, heights = np.linalg.norm(np.ptp(places[0], axis=0)), places @ up
    lowest, root = np.median(abs(heights.min(axis=1))), np.median(heights[:, 0])
    return bool(lowest < _ON_FLOOR * size and root > _ABOVE_FLOOR * size)
