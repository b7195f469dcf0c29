"""A skeleton with its meshes and clips."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import ClassVar

from numpy.typing import ArrayLike

from versors import arrays
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.rig.clip import Clip
from versors.rig.mesh import Mesh
from versors.rig.pose import Pose
from versors.rig.skeleton import Skeleton


class Character:
    """A skeleton, the meshes that it moves and the clips that move it.

    The parts do not change; `replace` makes a character with other ones. `source` is what a file
    format keeps so that `save` loses nothing.
    """

    _writer: ClassVar[Callable[[Character, str | os.PathLike[str]], None]]  # set by `formats`

    def __init__(
        self,
        skeleton: Skeleton,
        meshes: Iterable[Mesh] = (),
        clips: Iterable[Clip] = (),
        *,
        source: object = None,
    ) -> None:
        (self.skeleton,) = arrays.instances([skeleton], "skeleton", Skeleton)
        self.meshes = arrays.instances(meshes, "meshes", Mesh)
        self.clips = arrays.instances(clips, "clips", Clip)
        self.source = source
        for mesh in self.meshes:
            if mesh.last_node >= len(skeleton):
                raise InvalidInputError(
                    f"{mesh} uses node {mesh.last_node}, but the skeleton has {len(skeleton)} nodes"
                )
        for clip in self.clips:
            clip.require_nodes_of(skeleton)
        self._by_name = {clip.name: clip for clip in reversed(self.clips) if clip.name is not None}

    @property
    def names(self) -> list[str]:
        """The nodes' names, in the order of `pose.world`."""
        return list(self.skeleton.names)

    def __repr__(self) -> str:
        counts = f"{len(self.skeleton)} nodes, {len(self.meshes)} meshes, {len(self.clips)} clips"
        return f"<Character of {counts}>"

    def clip(self, which: str | int | Clip) -> Clip:
        """A clip by name or index."""
        if isinstance(which, str):
            if which in self._by_name:
                return self._by_name[which]
        elif isinstance(which, Clip):
            return which
        elif isinstance(which, Integral) and -len(self.clips) <= which < len(self.clips):
            return self.clips[which]
        known = ", ".join(
            f"{index} {clip.name!r}" if clip.name else f"{index} (unnamed)"
            for index, clip in enumerate(self.clips)
        )
        there = f"the clips are {known}" if known else "the character has no clips"
        raise InvalidInputError(f"there is no clip {which!r}; {there}")

    def pose(
        self,
        clip: str | int | Clip | None = None,
        time: ArrayLike | None = None,
        *,
        out: Floats | None = None,
    ) -> Pose:
        """The pose of `clip` at `time` (its start by default), or else the nodes' own transforms.

        `time` is in seconds on the clip's own axis: one, or an array in any order. Outside the
        clip, its ends are held. `out` receives `pose.world`.
        """
        if clip is None:
            if time is not None:
                raise InvalidInputError("a time needs a clip")
            return self.skeleton.pose(out=out)
        chosen = self.clip(clip)
        return chosen.pose(self.skeleton, chosen.start if time is None else time, out=out)

    def replace(
        self,
        *,
        skeleton: Skeleton | None = None,
        meshes: Iterable[Mesh] | None = None,
        clips: Iterable[Clip] | None = None,
    ) -> Character:
        """A character with other parts, which still saves the rest of this one's file."""
        return Character(
            self.skeleton if skeleton is None else skeleton,
            self.meshes if meshes is None else meshes,
            self.clips if clips is None else clips,
            source=self.source,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .glb, .vrm or .gltf file, with all that the loaded file had."""
        Character._writer(self, path)
