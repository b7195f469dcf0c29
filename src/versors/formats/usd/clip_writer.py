"""A clip as the samples of a SkelAnimation, or of a prim's transform."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.usd import library, sampling
from versors.formats.usd.clip_reader import ATTRIBUTES
from versors.formats.usd.joints import Joints
from versors.formats.usd.library import Gf, UsdGeom, UsdSkel, Vt
from versors.formats.usd.source import Target
from versors.formats.xyzw import WXYZ_TO_XYZW
from versors.motion.blocks import BLOCK_NODES, continuous, posed_blocks
from versors.rig.clip import ChannelPath, Clip
from versors.rig.helper_names import corrective_look
from versors.rig.key_times import distinct, key_times
from versors.rig.skeleton import Pose, Skeleton

_LARGEST_HALF = float(np.finfo(np.float16).max)


class Morphed(NamedTuple):
    """The morph targets of one node, and their weights where no clip sets them.

    Attributes:
        first: how many of the node's targets come before these, and are no blend shapes.
    """

    targets: list[Target]
    defaults: Floats
    first: int = 0


class ClipWriter:
    def __init__(self, clip: Clip, skeleton: Skeleton, rate: float) -> None:
        self._clip, self._skeleton, self._rate = clip, skeleton, rate
        self._posed_times: Floats = np.zeros(0)
        self._posed: list[Pose] = []

    def write_joints(self, prim: Any, joints: Joints) -> None:
        """Only the joints that the clip moves, so the others keep their exact rest transforms."""
        moved = {channel.node for channel in self._clip.channels if channel.path != "weights"}
        nodes = [node for node in joints.of_node if node in moved]
        tokens = [joints.tokens[joints.driven.get(node, joints.of_node[node])] for node in nodes]
        library.assign(UsdSkel.Animation(prim).CreateJointsAttr(), tokens)
        split = np.array([node in joints.driven for node in nodes], bool)
        if (sheared := self._skeleton.shears[nodes].any(axis=1) & ~split).any():
            name = self._skeleton.names[nodes[sheared.argmax()]]
            raise self._error(f"USD cannot animate {name!r}, which is sheared")
        for path, name in ATTRIBUTES.items():
            attribute = prim.GetAttribute(name)
            if not nodes:
                attribute.Clear()
                continue
            codes, values = self._local(path, nodes)
            if path == "scale":
                values[:, split] = 1
                if np.abs(values).max() > _LARGEST_HALF:
                    raise self._error(
                        f"USD holds scales up to {_LARGEST_HALF:g}, got {values.max():g}"
                    )
                rows = map(Vt.Vec3hArray.FromNumpy, values.astype(np.float16))
            elif path == "rotation":
                rows = map(Vt.QuatfArray.FromNumpy, (row.take(WXYZ_TO_XYZW, 1) for row in values))
            else:
                rows = map(Vt.Vec3fArray.FromNumpy, values)
            _set_samples(attribute, codes, rows)
            del values, rows

    def write_weights(self, prim: Any, morphed: Mapping[int, Morphed]) -> None:
        """Channels that `prim` has for other meshes are kept."""
        if not morphed:
            return
        for channel in self._clip.channels:
            own = morphed.get(channel.node) if channel.path == "weights" else None
            if own and channel.values.shape[1] != own.first + len(own.targets):
                raise self._error(
                    f"node {channel.node} needs {own.first + len(own.targets)} weights, "
                    f"got {channel.values.shape[1]}"
                )

        def weights(pose: Pose) -> Floats:
            columns = [
                np.broadcast_to(
                    pose.morph_weights[n][..., m.first :]
                    if n in pose.morph_weights
                    else m.defaults,
                    (*pose.shape, len(m.targets)),
                )
                for n, m in morphed.items()
            ]
            return np.hstack(columns)[:, None]

        schema = UsdSkel.Animation(prim)
        attribute, old_names = (
            schema.CreateBlendShapeWeightsAttr(),
            library.tokens(schema.GetBlendShapesAttr()),
        )
        defaults = np.concatenate([m.defaults for m in morphed.values()])
        ours = {target.channel for m in morphed.values() for target in m.targets}
        ours.update(filter(corrective_look, old_names))  # those of an earlier fix go
        others = [
            k for k, name in enumerate(old_names) if name not in ours and attribute.HasValue()
        ]
        old_times = sampling.key_codes(attribute) / self._rate if others else np.zeros(0)
        codes, values = self._keys("weights", list(morphed), weights, len(defaults), old_times)
        columns = self._by_channel(morphed, np.vstack([defaults, values[:, 0]]))
        if others:
            given = (attribute.Get(code) for code in (library.EARLIEST, *codes))
            old = np.array([row or np.zeros(len(old_names)) for row in given])
            columns |= {old_names[k]: old[:, k] * (np.arange(len(old)) > 0) for k in others}
        first, *rows = map(library.as_float_array, np.stack(list(columns.values()), axis=1))
        library.assign(schema.CreateBlendShapesAttr(), list(columns))
        is_keyed = self._clip.channels or others
        _set_samples(attribute, codes if is_keyed else [], rows)
        attribute.Set(first)

    def write_transform(self, prim: Any, node: int) -> None:
        xform = UsdGeom.Xformable(prim)
        resets = xform.GetResetXformStack()
        xform.ClearXformOpOrder()
        if self._skeleton.shears[node].any():
            raise self._error(f"cannot change {prim.GetPath()}, which is sheared")
        operations = xform.AddTranslateOp, xform.AddOrientOp, xform.AddScaleOp
        kinds = Gf.Vec3d, Gf.Quatf, Gf.Vec3f
        for path, add, kind in zip(ATTRIBUTES, operations, kinds, strict=True):
            codes, values = self._local(path, [node])
            rows = [kind(*row) for row in values[:, 0].tolist()]
            attribute = add(opSuffix="versors").GetAttr()
            _set_samples(attribute, codes if len(codes) > 1 else [], rows)
            attribute.Set(rows[0])
        xform.SetResetXformStack(resets)

    def _by_channel(self, morphed: Mapping[int, Morphed], weights: Floats) -> dict[str, Floats]:
        """A channel's weight is the sum of its targets' weights, each times its place."""
        columns, found = iter(weights.T), dict[str, Floats]()
        for own in morphed.values():
            shapes: list[tuple[str, Floats]] = []
            for (channel, at), column in zip(own.targets, columns, strict=False):
                shapes.append((channel, column if at == 1 else shapes.pop()[1] + at * column))
            for channel, column in shapes:
                if np.abs(found.setdefault(channel, column) - column).max() > 1e-4:
                    raise self._error(
                        f"meshes that share the blend shape {channel!r} disagree on it"
                    )
        return found

    def _local(self, path: ChannelPath, nodes: list[int]) -> tuple[list[float], Floats]:
        name = ATTRIBUTES[path]
        return self._keys(
            path, nodes, lambda p: getattr(p, name)[:, nodes], 4 * len(nodes), dtype=np.float32
        )

    def _keys(
        self,
        path: ChannelPath,
        nodes: list[int],
        pick: Callable[[Pose], Floats],
        width: int,
        also: Floats | Sequence[float] = (),
        dtype: DTypeLike | None = None,
    ) -> tuple[list[float], Floats]:
        wanted = set(nodes)
        channels = [c for c in self._clip.channels if c.path == path and c.node in wanted]

        def blocks(times: Floats) -> Iterator[Floats]:
            picked = map(pick, self._poses(times))
            return continuous(picked) if path == "rotation" else picked

        times = distinct([key_times(channels, before_jumps=True), also])
        times = times if len(times) else np.array([self._clip.start])
        sampling.require_room(len(times), width)
        if any(channel.interpolation == "cubic" for channel in channels):
            times = sampling.refined(times, lambda at: np.concatenate([*blocks(at)]), path)
        values, changes = _gathered(blocks(times), len(times), dtype)
        # Inside a hold, a sample adds nothing.
        needed = np.append(True, changes) | np.append(changes, True) | bool(len(also))
        needed[[0, -1]] = True
        codes = sampling.time_codes(times[needed], self._rate)
        return codes, values if needed.all() else values[needed]

    def _poses(self, times: Floats) -> Iterable[Pose]:
        """In blocks. A short clip's are kept, since its attributes mostly have the same times."""
        blocks = (pose for _, pose in posed_blocks(self._clip, self._skeleton, times))
        if len(times) * len(self._skeleton) > BLOCK_NODES:
            return blocks
        if not np.array_equal(times, self._posed_times):
            self._posed_times, self._posed = times, list(blocks)
        return self._posed

    def _error(self, problem: str) -> FileError:
        return FileError(f"clip {self._clip.name!r}: {problem}")


def _gathered(
    blocks: Iterator[Floats], count: int, dtype: DTypeLike | None
) -> tuple[Floats, NDArray[np.bool_]]:
    """The blocks as one array, and whether each sample after the first differs from the last."""
    first = next(blocks)
    values = np.empty((count, *first.shape[1:]), dtype or first.dtype)
    changes, last, done = np.empty(count, bool), first[:1], 0
    for block in chain([first], blocks):
        rows = slice(done, done + len(block))
        values[rows] = block
        changes[rows] = (block != np.concatenate([last, block[:-1]])).any(axis=(1, 2))
        last, done = block[-1:], rows.stop
    return values, changes[1:]


def set_range(stage: Any, clip: Clip) -> None:
    start, end = sampling.time_codes(
        np.array([clip.start, clip.end]), stage.GetTimeCodesPerSecond()
    )
    stage.SetStartTimeCode(start)
    stage.SetEndTimeCode(end)


def _set_samples(attribute: Any, codes: Sequence[float], rows: Any) -> None:
    attribute.Clear()
    for code, row in zip(codes, rows, strict=False):
        attribute.Set(row, code)
