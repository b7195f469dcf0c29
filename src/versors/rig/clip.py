"""Animation clips: keyed channels that drive the nodes of a skeleton."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats
from versors.engine import tensors
from versors.engine.cpu.flow import DONE
from versors.errors import InvalidInputError
from versors.immutable import Immutable
from versors.rig.pose import Pose
from versors.rig.posing import tensors as tensor_pose
from versors.rig.posing.cpu_kernels import pose_from_curves
from versors.rig.skeleton import Skeleton
from versors.tracks.curves import Curves, Keys, not_a_time

Path = Literal["translation", "rotation", "scale", "weights"]
Interpolation = Literal["step", "linear", "cubic"]

NODE_PATHS: tuple[Path, ...] = ("translation", "rotation", "scale")
_COMPONENTS = {"translation": 3, "rotation": 4, "scale": 3, "weights": "targets"}
_INTERPOLATIONS = get_args(Interpolation)
_SKELETONS_KEPT = 16
_AT_ZERO = np.zeros(1)


class Channel(Immutable):
    """The keys of one property of one node.

    Args:
        node: an index into the skeleton.
        path: "translation", "rotation", "scale", or "weights" for the node's morph targets.
        times: (keys,) in order. A repeated time makes a jump.
        values: (keys, 3), or (keys, 4) quaternions (w, x, y, z), or (keys, targets).
        interpolation: "step", "linear" (slerp for rotations, the short way) or "cubic".
        tangents: for "cubic", (keys, 2, components) slopes per second: arriving, then leaving.
    """

    def __init__(
        self,
        node: int,
        path: Path,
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
        cls, nodes: Sequence[int], path: Path, times: ArrayLike, values: Floats
    ) -> list[Channel]:
        """A linear channel for each node, from `values` (nodes, keys, components). This is quicker
        than one at a time, and they share their times."""
        channels = [cls(nodes[0], path, times, values[0])] if len(nodes) else []
        if len(nodes) > 1:
            rest = checks.as_floats(
                values[1:], "values", (len(nodes) - 1, *channels[0].values.shape)
            )
            for node, own in zip(nodes[1:], _checked_values(rest, path), strict=True):
                channels.append(channel := cls.__new__(cls))
                vars(channel).update(
                    vars(channels[0]), node=checks.as_index(node, "node"), values=own
                )
        return channels

    def replace(self, **changes: Any) -> Self:
        """A channel with some of the constructor's arguments changed.

        Args:
            **changes: such as `values=`. An `interpolation` other than "cubic" has no tangents.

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

    def _keys(self, columns: slice = slice(None)) -> Keys:
        tangents = None if self.tangents is None else self.tangents[..., columns]
        rotation = self.path == "rotation"
        return Keys(self.times, self.values[:, columns], self.interpolation, tangents, rotation)


def _checked_values(values: Floats, path: Path) -> Floats:
    if path == "rotation":
        checks.require_rotations(values, "values")
    else:
        checks.require(np.isfinite(values), values, "values", "finite")
    return arrays.frozen(values)


class Clip(Immutable):
    """Channels that play together. If two drive the same property, the later one wins.

    Attributes:
        start, end: the times of the first and last key, in seconds.
    """

    def __init__(self, channels: Iterable[Channel], name: str | None = None) -> None:
        self.channels = checks.instances(channels, "channels", Channel)
        self.name = name
        self.start = min((float(channel.times[0]) for channel in self.channels), default=0.0)
        self.end = max((float(channel.times[-1]) for channel in self.channels), default=0.0)
        self._prepared: dict[Skeleton, tuple[Curves, Curves, dict[int, slice]]] = {}

    def replace(self, **changes: Any) -> Self:
        """A clip with other channels or another name.

        Args:
            **changes: `channels=` or `name=`.

        Examples:
            >>> from versors import Clip
            >>> Clip([], "Take 1").replace(name="Walk").name
            'Walk'
        """
        return self._replaced(changes)

    @property
    def duration(self) -> float:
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
        """Sample at `time`: seconds on the keys' own axis, one or an array in any order.

        Each channel holds its end values outside its keys, and what no channel drives stays at
        rest. `out` receives `pose.world`.
        """
        if type(time) is not float:
            if tensors.among(time):
                tensors.refuse_out(out)
                return tensors.outside_graph(tensor_pose.sample)(self, skeleton, time)  # type: ignore[no-any-return]
            time = checks.as_seconds(time, "time", (...,))
        transforms, morphs, columns = self._prepared.get(skeleton) or self._prepare(skeleton)
        times = np.array(time, np.float64, order="C")
        world, status = skeleton._to_world(
            pose_from_curves(skeleton.dtype),
            *(times.shape, transforms.scratch_bytes, (*transforms.packed, times.ravel()), out),
        )
        if status != DONE:
            raise not_a_time(times, status)
        weights = {}
        if columns:
            groups = morphs.count
            flat = morphs.sample(np.arange(groups), times).reshape(*times.shape, 4 * groups)
            weights = {node: flat[..., part] for node, part in columns.items()}
        return Pose(skeleton, world, partial(_sample_local, transforms, times), weights)

    def require_nodes_of(self, skeleton: Skeleton) -> None:
        """Raise if a channel drives a node that `skeleton` lacks."""
        for channel in self.channels:
            if channel.node >= len(skeleton):
                raise InvalidInputError(
                    f"clip {self.name!r} drives node {channel.node}, "
                    f"but the skeleton has {len(skeleton)} nodes"
                )

    def _prepare(self, skeleton: Skeleton) -> tuple[Curves, Curves, dict[int, slice]]:
        """Three curves for each node, and morph weights in groups of four with their columns."""
        self.require_nodes_of(skeleton)
        driven = {(channel.node, channel.path): channel for channel in self.channels}
        rest: dict[Path, Floats] = {
            "translation": skeleton.translations,
            "rotation": skeleton.rotations,
            "scale": skeleton.scales,
        }
        transforms = [
            driven[node, path]._keys()
            if (node, path) in driven
            else Keys(_AT_ZERO, values[node : node + 1], rotation=path == "rotation")
            for node in range(len(skeleton))
            for path, values in rest.items()
        ]
        morphs: list[Keys] = []
        columns = {}
        for (node, path), channel in driven.items():
            if path == "weights":
                targets = channel.values.shape[1]
                columns[node] = slice(4 * len(morphs), 4 * len(morphs) + targets)
                morphs += [channel._keys(slice(k, k + 4)) for k in range(0, targets, 4)]
        if len(self._prepared) >= _SKELETONS_KEPT:
            self._prepared.clear()
        prepared = Curves(transforms, skeleton.dtype), Curves(morphs, skeleton.dtype), columns
        self._prepared[skeleton] = prepared
        return prepared


def _sample_local(transforms: Curves, times: Floats, part: int) -> Floats:
    chosen = np.arange(part, transforms.count, 3)
    at = times if transforms.moves[chosen].any() else np.zeros(())  # then one row serves all
    return transforms.sample(chosen, at, rotation=part == 1)
