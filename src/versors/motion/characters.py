"""Between a character and a recording, whose objects have no hierarchy."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from versors import checks, quat
from versors.errors import InvalidInputError
from versors.immutable import locked
from versors.motion.hierarchy import node_index, world_rotations
from versors.motion.recording import Recording, breaks_of, is_present, parts_of
from versors.motion.timing import rising_seconds
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip, Path
from versors.rig.frame_times import frame_times
from versors.rig.skeleton import Skeleton

Space = Literal["world", "local"]

_BATCH_NODES = 2**18


def record(
    character: Character,
    clip: str | int | Clip | None = None,
    *,
    fps: float | None = None,
    space: Space = "world",
    nodes: Sequence[str | int] | None = None,
) -> Recording:
    """The position and rotation of `nodes`, or of all, in each frame of `clip`, or at rest."""
    skeleton = checks.instance(character, "character", Character).skeleton
    checks.one_of(space, "space", get_args(Space))
    played = Clip([]) if clip is None else character.clip(clip)
    if fps is not None and clip is None:
        raise InvalidInputError("fps has no effect without a clip")
    given = range(len(skeleton)) if nodes is None else [nodes] if isinstance(nodes, str) else nodes
    chosen = [node_index(skeleton, n, "nodes") for n in checks.instances(given, "nodes", object)]
    times, _ = frame_times(played, fps, len(chosen))
    rotations, positions = (np.empty((len(times), len(chosen), size)) for size in (4, 3))
    batch = max(_BATCH_NODES // max(len(skeleton), 1), 16)
    for part in (slice(first, first + batch) for first in range(0, len(times), batch)):
        pose = played.pose(skeleton, times[part])
        world = space == "world"
        rotations[part] = (world_rotations(pose) if world else pose.rotations)[:, chosen]
        positions[part] = (pose.world[..., :3, 3] if world else pose.translations)[:, chosen]
    names = [skeleton.names[node] for node in chosen]
    return Recording(times, locked(quat.make_continuous(rotations)), locked(positions), names=names)


def to_character(recording: Recording, name: str | None = None) -> Character:
    """A root node for each object, and a clip that starts at zero and holds still across breaks."""
    seconds, channels = rising_seconds(recording), []
    paths: tuple[Path, ...] = ("rotation", "translation")
    for path, part in zip(paths, parts_of(recording), strict=False):
        for k, own in enumerate(part.swapaxes(0, 1)):
            rows = np.flatnonzero(is_present(own))
            cuts = 1 + np.flatnonzero((np.diff(rows) > 1) | breaks_of(recording)[rows[1:], k])
            times, values = np.insert(rows, cuts, rows[cuts]), np.insert(rows, cuts, rows[cuts - 1])
            if len(rows):
                channels.append(Channel(k, path, seconds[times], own[values]))
    names = [own or "object" for own in recording.names]
    skeleton = Skeleton([-1] * len(names), names=names)
    return Character(skeleton, clips=[Clip(channels, name)] if channels else [])
