"""Between a character and a recording, whose objects have no hierarchy."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from versors import checks
from versors.errors import InvalidInputError
from versors.immutable import locked
from versors.motion.blocks import continuous, posed_blocks, spans
from versors.motion.hierarchy import node_index, world_rotations
from versors.motion.recording import Recording, breaks_of, is_present, parts_of
from versors.motion.timing import rising_seconds
from versors.rig.character import Character
from versors.rig.clip import Channel, ChannelPath, Clip
from versors.rig.frame_times import frame_times
from versors.rig.skeleton import Skeleton

Space = Literal["world", "local"]
"""What a node's transform is relative to: the scene, or its parent."""


def record(
    character: Character,
    clip: str | int | Clip | None = None,
    *,
    fps: float | None = None,
    space: Space = "world",
    nodes: Sequence[str | int] | None = None,
) -> Recording:
    """Sample a character's nodes, as a tracker would.

    Args:
        character: the one to sample.
        clip: a name, an index or a clip; None for one sample at rest.
        fps: frames a second; by default the clip's own rate.
        space: "world", or "local" for each node relative to its parent.
        nodes: names or indices; all by default.

    Returns:
        A recording with rotations (frames, nodes, 4) and positions (frames, nodes, 3), on the
        clip's own time axis. Scales are left out.

    Raises:
        InvalidInputError: if there is no such clip or node, or the frames are over the limit.

    Examples:
        >>> from versors import motion
        >>> from versors.demo import twisting_arm
        >>> motion.record(twisting_arm(), "Twist", fps=10, nodes=[0]).rotations.shape
        (11, 1, 4)
    """
    skeleton = checks.instance(character, "character", Character).skeleton
    checks.one_of(space, "space", get_args(Space))
    played = Clip([]) if clip is None else character.clip(clip)
    if fps is not None and clip is None:
        raise InvalidInputError("fps has no effect without a clip")
    given = range(len(skeleton)) if nodes is None else [nodes] if isinstance(nodes, str) else nodes
    chosen = [node_index(skeleton, n, "nodes") for n in checks.instances(given, "nodes", object)]
    times, _ = frame_times(played, fps, len(chosen))
    rotations, positions = (np.empty((len(times), len(chosen), size)) for size in (4, 3))
    for part, pose in posed_blocks(played, skeleton, times):
        world = space == "world"
        rotations[part] = (world_rotations(pose) if world else pose.rotations)[:, chosen]
        positions[part] = (pose.world[..., :3, 3] if world else pose.translations)[:, chosen]
    parts = list(spans(len(times), len(chosen)))
    for part, block in zip(parts, continuous(rotations[part] for part in parts), strict=True):
        rotations[part] = block
    names = [skeleton.names[node] for node in chosen]
    return Recording(times, locked(rotations), locked(positions), names=names)


def to_character(recording: Recording, name: str | None = None) -> Character:
    """A character with a root node for each object of a recording, and no mesh.

    Args:
        recording: one whose times rise, as after `merge_repeats`.
        name: of the clip.

    Returns:
        A character whose clip starts at zero, and holds still across breaks and gaps. It has no
        place for the title, comments and other columns.

    Raises:
        InvalidInputError: if the times do not rise.

    Examples:
        >>> from versors import Recording, motion, quat
        >>> motion.to_character(Recording([5, 7], quat.identity(2)), "Take").clip("Take").end
        2.0
    """
    seconds, channels = rising_seconds(recording), []
    paths: tuple[ChannelPath, ...] = ("rotation", "translation")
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
