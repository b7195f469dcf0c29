"""The clips to judge a character on: those of an animation library, and which are only stubs."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from versors import checks, quat
from versors.errors import InvalidInputError
from versors.rig.character import Character
from versors.rig.clip import Channel, Clip
from versors.rig.roles import ancestors, plain_name
from versors.rig.skeleton import Skeleton

_STUB_SECONDS = 0.09  # under four frames at 30 a second
_STILL_ANGLE = np.radians(1)
_STILL_CHANGE = 0.01  # of a translation or a scale
_SAME_DIRECTION = np.cos(np.radians(50))
_MOST_MISFITS = 0.15  # of the matched joints
_REMEDY = "retarget the clips to this character first, as `versors convert --onto` does"


def is_stub(clip: Clip, deforming: Collection[int]) -> bool:
    """Whether it is no more than a pose: a frame or two, or a clip in which no blend changes."""
    return clip.duration < _STUB_SECONDS or not any(
        _moves(channel) for channel in clip.channels if channel.node in deforming
    )


def _moves(channel: Channel) -> bool:
    keys = channel.values
    if channel.path == "weights":
        return False
    if channel.tangents is not None and np.abs(channel.tangents).max() > _STILL_CHANGE:
        return True
    if channel.path == "rotation":
        return bool(quat.angle_between(keys, keys[0]).max() > _STILL_ANGLE)
    return bool(np.ptp(keys, axis=0).max() > _STILL_CHANGE * np.abs(keys).max())


def library_clips(character: Character, library: Iterable[Character | Clip]) -> tuple[Clip, ...]:
    """The clips of other characters, bound to this one by joint name, as engines bind them.

    A `Clip` is taken to be for this character's nodes already.

    Raises:
        InvalidInputError: if a library has no clips, or is for another skeleton.
    """
    clips: list[Clip] = []
    for item in library if isinstance(library, Iterable) else [library]:
        if isinstance(item, Clip):
            item.require_nodes_of(character.skeleton)
            clips.append(item)
        else:
            clips += _rebound(character, checks.instance(item, "clips", Character).unfixed())
    return tuple(clips)


def match_library(character: Character, library: Character) -> dict[int, int]:
    """For nodes of `library`, the character's joint of the same name.

    Raises:
        InvalidInputError: if few names match, or those that do have other parents or axes.
    """
    ours, theirs = character.skeleton, library.skeleton
    joints = {n for mesh in character.meshes if mesh.is_skinned for n in mesh.joint_nodes.tolist()}
    for joint in list(joints):  # a node between two joints moves the skin too
        above = ancestors(ours, joint)
        joints.update(above[: max((k for k, n in enumerate(above) if n in joints), default=0)])
    animated = {c.node for clip in library.clips for c in clip.channels if c.path != "weights"}
    if not animated:
        raise InvalidInputError("the library has no clips that move joints")

    matches: dict[int, int] = {}
    free = sorted(joints or range(len(ours)))
    for key in str, plain_name:  # exact names first; then without namespace and punctuation
        named = {key(ours.names[node]): node for node in reversed(free)}
        for node in sorted(range(len(theirs)), key=lambda node: node not in animated):
            if node not in matches and key(theirs.names[node]) in named:
                matches[node] = named.pop(key(theirs.names[node]))
        free = sorted(set(free) - set(matches.values()))

    found = len(animated & matches.keys())
    if 2 * found < min(len(animated), len(matches) + len(free)) or not found:
        missing = [theirs.names[node] for node in sorted(animated - matches.keys())]
        raise InvalidInputError(
            f"only {found} of the {len(animated)} joints that the library's clips move are named "
            f"as in the character, which lacks {checks.listed(missing, 4)}; {_REMEDY}"
        )
    misfits = [theirs.names[n] for n in matches if not _fits(ours, theirs, matches, n)]
    if len(misfits) > max(_MOST_MISFITS * len(matches), 1):
        raise InvalidInputError(
            "the library's joints are named as the character's, but have other parents or axes, "
            f"as {checks.listed(misfits, 4)} do; {_REMEDY}"
        )
    return matches


def _fits(ours: Skeleton, theirs: Skeleton, matches: Mapping[int, int], node: int) -> bool:
    """Whether it hangs from the same joint, in about the same direction of that joint's axes."""
    own, parent = matches[node], int(theirs.parents[node])
    if parent not in matches or theirs.parents[parent] not in matches:
        return True  # a root and the hips below it are wherever the clip has taken them
    if matches[parent] not in ancestors(ours, own):
        return False
    a, b = ours.translations[own], theirs.translations[node]
    return bool(a @ b >= _SAME_DIRECTION * np.linalg.norm(a) * np.linalg.norm(b) - 1e-9)


def _rebound(character: Character, library: Character) -> list[Clip]:
    """Translations count from each skeleton's own rest, so the character keeps its proportions."""
    matches = match_library(character, library)
    ours = character.skeleton.translations[list(matches.values())]
    theirs = library.skeleton.translations[list(matches)]
    scale = np.median(np.linalg.norm(ours, axis=1)) / (
        np.median(np.linalg.norm(theirs, axis=1)) or np.inf
    )
    scale = float(scale) or 1.0
    offsets = dict(zip(matches, ours - scale * theirs, strict=True))

    def rebound(channel: Channel) -> Channel:
        if channel.path != "translation":
            return channel.replace(node=matches[channel.node])
        return channel.replace(
            node=matches[channel.node],
            values=scale * channel.values + offsets[channel.node],
            tangents=None if channel.tangents is None else scale * channel.tangents,
        )

    return [
        Clip(
            (rebound(c) for c in clip.channels if c.node in matches and c.path != "weights"),
            clip.name,
        )
        for clip in library.clips
    ]
