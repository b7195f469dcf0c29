"""Which nodes are drawn: those that neither hide themselves nor lie below one that does."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks
from versors.arrays import Floats
from versors.immutable import Immutable
from versors.rig.clip import Channel, Clip
from versors.rig.key_times import key_times
from versors.rig.skeleton import Skeleton

Flags = NDArray[np.bool_]


class Switch(Immutable):
    """The keys at which one node is shown or hidden. Each holds until the next.

    Args:
        node: an index into the skeleton.
        times: (keys,) seconds, in order.
        shown: (keys,) the node's own state from each time on.
    """

    def __init__(self, node: int, times: ArrayLike, shown: ArrayLike) -> None:
        states = np.asarray(shown, bool).astype(np.float32)[..., None]
        # As a step channel, it reaches each key at the same instant as the clip's other channels.
        self._steps = Clip([Channel(0, "weights", times, states, "step")])
        self.node = checks.as_index(node, "node")
        self.times: Floats = self._steps.channels[0].times
        self.shown: Flags = arrays.frozen(states[:, 0] != 0)

    def replace(self, **changes: Any) -> "Switch":
        """A switch with some of the constructor's arguments changed."""
        return self._replaced(changes)

    def at(self, seconds: Floats) -> Flags:
        shown: Flags = self._steps.pose(Skeleton([-1]), seconds).morph_weights[0][..., 0] != 0
        return shown


class SwitchingClip(Clip):
    """A clip that also shows and hides nodes. `start` and `end` take in those keys too."""

    def __init__(
        self, channels: Iterable[Channel], name: str | None, switches: Iterable[Switch]
    ) -> None:
        super().__init__(channels, name)
        self.switches = checks.instances(switches, "switches", Switch)
        keyed: list[Channel | Switch] = [*self.channels, *self.switches]
        vars(self).update(
            start=min((float(keys.times[0]) for keys in keyed), default=0.0),
            end=max((float(keys.times[-1]) for keys in keyed), default=0.0),
        )


def switches_of(clip: Clip | None) -> tuple[Switch, ...]:
    return clip.switches if isinstance(clip, SwitchingClip) else ()


def switch_times(clip: Clip | None) -> Floats:
    """The times, in order, at which `Character.visible` may change in `clip`."""
    return key_times(switch._steps.channels[0] for switch in switches_of(clip))


def with_switches(clip: Clip, switches: Sequence[Switch]) -> Clip:
    if not switches or switches_of(clip):
        return clip
    return SwitchingClip(clip.channels, clip.name, switches)


def remade(clip: Clip, channels: Iterable[Channel]) -> Clip:
    """With other channels, and the same name and switches."""
    return with_switches(Clip(channels, clip.name), switches_of(clip))


def inheriting(clips: Sequence[Clip], before: Sequence[Clip]) -> list[Clip]:
    """`clips`, each new one with the switches of the one of its name that it replaces."""
    kept, known = set(clips), set(before)
    replaced = defaultdict[str | None, list[Clip]](list)
    for clip in reversed(before):
        if clip not in kept:
            replaced[clip.name].append(clip)
    return [
        with_switches(clip, switches_of(replaced[clip.name].pop()))
        if clip not in known and replaced[clip.name]
        else clip
        for clip in clips
    ]


def visible_nodes(
    skeleton: Skeleton, hidden: Collection[int], switches: Sequence[Switch], seconds: Floats
) -> Flags:
    """(*seconds.shape, nodes), read-only."""
    shown = np.ones((len(skeleton), *(seconds.shape if switches else ())), bool)
    shown[list(hidden)] = False
    for switch in switches:
        shown[switch.node] = switch.at(seconds)
    above = skeleton.parents
    while (hidden or switches) and (below := above >= 0).any():  # twice as far up each time
        shown[below] &= shown[above[below]]
        above = np.where(below, above[above], -1)
    return np.broadcast_to(np.moveaxis(shown, 0, -1), (*seconds.shape, len(skeleton)))
