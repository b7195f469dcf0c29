"""Animation clips: keyed channels that drive the nodes of a skeleton."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.immutable import Immutable
from versors.rig.posing import dispatch
from versors.rig.posing.prepared import Animation
from versors.rig.skeleton import Pose, Skeleton, tree_of
from versors.tracks.curves import Keys

ChannelPath = Literal["translation", "rotation", "scale", "weights"]
"""The property of a node that a `Channel` drives."""
Interpolation = Literal["step", "linear", "cubic"]
"""How a `Channel` goes from one key to the next."""

NODE_PATHS: tuple[ChannelPath, ...] = ("translation", "rotation", "scale")
_COMPONENTS = {"translation": 3, "rotation": 4, "scale": 3, "weights": "targets"}
_INTERPOLATIONS = get_args(Interpolation)
_SKELETONS_KEPT = 16


class Channel(Immutable):
    """The keys of one property of one node. It is immutable.

    Args:
        node: an index into the skeleton.
        path: "translation", "rotation", "scale", or "weights" for the node's morph targets.
        times: (keys,) seconds, in order. A repeated time makes a jump.
        values: (keys, 3), or (keys, 4) quaternions (w, x, y, z), or (keys, targets).
        interpolation: "step", "linear" (slerp for rotations, the short way) or "cubic".
        tangents: for "cubic", (keys, 2, components) slopes per second: arriving, then leaving.

    Raises:
        InvalidInputError: a shape is wrong, a number is not finite, or the times go back.
        InvalidRotationError: a rotation key is not finite, or its norm is under 1e-6.

    Examples:
        >>> from versors import Channel
        >>> Channel(2, "rotation", [0, 0.5], [[1, 0, 0, 0], [0, 0, 0, 1]])
        <Channel rotation of node 2, 2 linear keys>
    """

    def __init__(
        self,
        node: int,
        path: ChannelPath,
        times: ArrayLike,
        values: ArrayLike,
        interpolation: Interpolation = "linear",
        tangents: ArrayLike | None = None,
    ) -> None:
        checks.one_of(path, "path", tuple(_COMPONENTS))
        checks.one_of(interpolation, "interpolation", _INTERPOLATIONS)
        if (tangents is None) == (interpolation == "cubic"):
            raise InvalidInputError('tangents go with "cubic" interpolation, and only with it')
        self.node = checks.as_index(node, "node")
        self.path, self.interpolation = path, interpolation
        self.times: Floats = arrays.frozen(checks.as_seconds(times, "times", ("keys",)))
        if not len(self.times):
            raise InvalidInputError("times must hold at least one key, got none")
        in_order = np.isfinite(self.times)
        in_order[1:] &= self.times[1:] >= self.times[:-1]
        checks.require(in_order, self.times, "times", "finite, and no earlier than the key before")

        shape = len(self.times), _COMPONENTS[path]
        self.values = _checked_values(checks.as_floats(values, "values", shape), path)
        self.tangents: Floats | None = None
        if tangents is not None:
            slopes = checks.finite_floats(tangents, "tangents", (shape[0], 2, self.values.shape[1]))
            self.tangents = arrays.frozen(slopes)

    @classmethod
    def many(
        cls, nodes: Sequence[int], path: ChannelPath, times: ArrayLike, values: Floats
    ) -> list[Channel]:
        """A linear channel for each node, on shared times. This is quicker than one at a time.

        Args:
            nodes: indices into the skeleton.
            path: the property that they all drive.
            times: (keys,) seconds, in order.
            values: (nodes, keys, components).

        Returns:
            The channels, in the order of `nodes`.

        Examples:
            >>> import numpy as np
            >>> from versors import Channel
            >>> [c.node for c in Channel.many([3, 5], "scale", [0, 1], np.ones((2, 2, 3)))]
            [3, 5]
        """
        channels = [cls(nodes[0], path, times, values[0])] if len(nodes) else []
        if len(nodes) > 1:
            rest = checks.as_floats(
                values[1:], "values", (len(nodes) - 1, *channels[0].values.shape)
            )
            model = vars(channels[0])
            for node, own in zip(nodes[1:], _checked_values(rest, path), strict=True):
                channels.append(channel := cls.__new__(cls))
                (fields := channel.__dict__).update(model)
                fields["node"], fields["values"] = checks.as_index(node, "node"), own
        return channels

    def replace(self, **changes: Any) -> Self:
        """A channel with some of the constructor's arguments changed.

        Args:
            **changes: such as `values=`. An `interpolation` other than "cubic" has no tangents.

        Returns:
            The new channel.

        Examples:
            >>> from versors import Channel
            >>> slide = Channel(0, "translation", [0, 1], [[0, 0, 0], [1, 0, 0]])
            >>> slide.replace(times=2 * slide.times).times
            array([0., 2.])
        """
        cubic = changes.get("interpolation", self.interpolation) == "cubic"
        return self._replaced(changes, tangents=self.tangents if cubic else None)

    def __repr__(self) -> str:
        keys = f"{len(self.times)} {self.interpolation} keys"
        return f"<Channel {self.path} of node {self.node}, {keys}>"

    def _keys(self) -> Keys:
        rotation = self.path == "rotation"
        return Keys(self.times, self.values, self.interpolation, self.tangents, rotation)


def unchecked_channel(
    node: int,
    path: ChannelPath,
    times: Floats,
    values: Floats,
    interpolation: Interpolation,
    tangents: Floats | None,
) -> Channel:
    """For a reader that has checked the keys of many at once, and made them read-only."""
    channel = Channel.__new__(Channel)
    vars(channel).update(node=node, path=path, interpolation=interpolation, _sealed=True)
    vars(channel).update(times=times, values=values, tangents=tangents)
    return channel


def _checked_values(values: Floats, path: ChannelPath) -> Floats:
    if path == "rotation":
        checks.require_rotations(values, "values")
    else:
        checks.require(np.isfinite(values), values, "values", "finite")
    return arrays.frozen(values)


class Clip(Immutable):
    """Channels that play together. It is immutable.

    Args:
        channels: if two drive the same property of a node, the later one wins.
        name: such as the name of the animation in a file.

    Attributes:
        start: the time of the first key in seconds, or 0 if there is none.
        end: the time of the last key, likewise.

    Examples:
        >>> from versors import Channel, Clip
        >>> clip = Clip([Channel(0, "translation", [1, 3], [[0, 0, 0], [4, 0, 0]])], "Slide")
        >>> clip.start, clip.end, clip.duration, clip.moves_nodes
        (1.0, 3.0, 2.0, True)
    """

    def __init__(self, channels: Iterable[Channel], name: str | None = None) -> None:
        self.channels = checks.instances(channels, "channels", Channel)
        self.name = name
        self.start = min((float(channel.times[0]) for channel in self.channels), default=0.0)
        self.end = max((float(channel.times[-1]) for channel in self.channels), default=0.0)
        self._prepared: dict[Skeleton, Animation] = {}

    def replace(self, **changes: Any) -> Self:
        """A clip with other channels or another name.

        Args:
            **changes: `channels=` or `name=`.

        Returns:
            The new clip.

        Examples:
            >>> from versors import Clip
            >>> Clip([], "Take 1").replace(name="Walk").name
            'Walk'
        """
        return self._replaced(changes)

    @property
    def duration(self) -> float:
        """The seconds from `start` to `end`."""
        return self.end - self.start

    @property
    def moves_nodes(self) -> bool:
        """False for a clip of morph weights alone."""
        return any(channel.path != "weights" for channel in self.channels)

    def __repr__(self) -> str:
        return (
            f"<Clip {self.name!r}, {self.start:g} to {self.end:g} s, {len(self.channels)} channels>"
        )

    def pose(self, skeleton: Skeleton, time: ArrayLike, *, out: Floats | None = None) -> Pose:
        """Sample the clip.

        Each channel holds its end values outside its keys, and what no channel drives stays at
        rest. `Character.pose` also drives helper bones and constraints; this does not.

        Args:
            skeleton: the nodes that the channels index.
            time: seconds on the keys' own axis: one, or an array (...) in any order. A tensor,
                which must need no gradient, gives a pose of tensors.
            out: (..., nodes, 4, 4) an array of the skeleton's type, to receive `pose.world`.

        Returns:
            A pose with the shape of `time`.

        Raises:
            InvalidInputError: a time is NaN, or a channel drives a node that `skeleton` lacks.

        Examples:
            >>> from versors import Channel, Clip, Skeleton
            >>> clip = Clip([Channel(0, "translation", [0, 2], [[0, 0, 0], [4, 0, 0]])])
            >>> clip.pose(Skeleton([-1]), [0.5, 9]).translations[:, 0, 0]
            array([1., 4.])
        """
        if type(time) is not float and tensors.is_compiling():
            return tensors.outside_graph(Clip.pose)(self, skeleton, time, out=out)  # type: ignore[no-any-return]
        known = isinstance(skeleton, Skeleton) and self._prepared.get(skeleton)
        animation = known or self._prepare(skeleton)
        world, local, weights = dispatch.sample(animation, time, out)
        return Pose(skeleton, world, local, weights)

    def require_nodes_of(self, skeleton: Skeleton) -> None:
        """Check that the clip can play on a skeleton.

        Args:
            skeleton: the nodes that the channels index.

        Raises:
            InvalidInputError: a channel drives a node that `skeleton` lacks.

        Examples:
            >>> from versors import Channel, Clip, Skeleton
            >>> Clip([Channel(1, "scale", [0], [[2, 2, 2]])]).require_nodes_of(Skeleton([-1, 0]))
        """
        for channel in self.channels:
            if channel.node >= len(skeleton):
                raise InvalidInputError(
                    f"clip {self.name!r} drives node {channel.node}, "
                    f"but the skeleton has {len(skeleton)} nodes"
                )

    def _prepare(self, skeleton: Skeleton) -> Animation:
        self.require_nodes_of(checks.instance(skeleton, "skeleton", Skeleton))
        driven, weights = {}, {}
        for channel in self.channels:
            if channel.path == "weights":
                weights[channel.node] = channel._keys()
            else:
                driven[channel.node, NODE_PATHS.index(channel.path)] = channel._keys()
        if len(self._prepared) >= _SKELETONS_KEPT:
            self._prepared.clear()
        animation = self._prepared[skeleton] = Animation(tree_of(skeleton), driven, weights)
        return animation


def is_same(channel: Channel | None, other: Channel | None) -> bool:
    """Whether they have equal keys, on whichever nodes."""
    if channel is None or other is None or channel is other:
        return channel is other
    parts = ((each.times, each.values, each.tangents) for each in (channel, other))
    return channel.interpolation == other.interpolation and all(map(np.array_equal, *parts))
