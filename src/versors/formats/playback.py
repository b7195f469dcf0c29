"""A character's poses at some times, and which of its meshes are drawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from versors.arrays import Floats
from versors.rig.character import Character
from versors.rig.clip import Clip
from versors.rig.mesh import Mesh
from versors.rig.skeleton import Pose
from versors.rig.visibility import Flags, switch_times, switches_of

_BATCH_FLAGS = 2**21


@dataclass(frozen=True)
class Playback:
    """A clip at some `times`, or with no clip the nodes' own transforms."""

    character: Character
    clip: Clip | None
    times: Floats

    def pose_at(self, seconds: Floats) -> Pose:
        if self.clip:
            return self.character.pose(self.clip, seconds)
        rest = self.character.skeleton.translations
        return self.character.skeleton.pose(np.broadcast_to(rest, seconds.shape + rest.shape))

    def visible_at(self, seconds: Floats) -> Flags:
        """(*seconds.shape, nodes)"""
        if self.clip:
            return self.character.visible(self.clip, seconds)
        at_rest = self.character.visible()
        return np.broadcast_to(at_rest, seconds.shape + at_rest.shape)

    def visibility(self) -> Iterator[Flags]:
        """(frames, nodes), a few frames at a time."""
        step = max(_BATCH_FLAGS // len(self.character.skeleton), 1)
        for first in range(0, len(self.times), step):
            yield self.visible_at(self.times[first : first + step])

    @cached_property
    def meshes(self) -> list[Mesh]:
        """Those that are drawn in some frame."""
        ever = self.visible_at(self.times[0])
        for part in self.visibility() if switches_of(self.clip) else ():
            ever = ever | part.any(axis=0)
        return [mesh for mesh in self.character.meshes if ever[mesh.node]]

    @property
    def has_hidden_frames(self) -> bool:
        """Whether any of `meshes` is hidden in some frame."""
        nodes = [mesh.node for mesh in self.meshes]
        parts = self.visibility() if switches_of(self.clip) else ()
        return not all(part[:, nodes].all() for part in parts)


def ever_drawn(character: Character) -> list[Mesh]:
    """The meshes that are drawn at rest, or at some time in some clip."""
    drawn = set(Playback(character, None, np.zeros(1)).meshes)
    for clip in filter(switches_of, character.clips):
        drawn.update(Playback(character, clip, np.append(clip.start, switch_times(clip))).meshes)
    return [mesh for mesh in character.meshes if mesh in drawn]
