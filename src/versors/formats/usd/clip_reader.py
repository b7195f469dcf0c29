"""SkelAnimations and moving transforms as clips."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from versors import arrays, quat
from versors.arrays import Floats
from versors.errors import FileError, InvalidInputError
from versors.formats.gltf.document import XYZW_TO_WXYZ
from versors.formats.usd import library, sampling
from versors.formats.usd.library import Usd, UsdGeom, blamed
from versors.formats.usd.names import name_of
from versors.formats.usd.scene import SHEAR_NOISE, Scene, local_transforms, split
from versors.formats.usd.source import Surface, Target
from versors.rig.clip import Channel, Clip, Path
from versors.rig.key_times import distinct

ATTRIBUTES: dict[Path, str] = {
    "translation": "translations",
    "rotation": "rotations",
    "scale": "scales",
}


class _Keys(NamedTuple):
    """A channel, whose `times` are None if its one value holds at all times."""

    node: int
    path: Path
    times: Floats | None
    values: Floats


class ClipReader:
    def __init__(self, scene: Scene, surfaces: dict[int, Surface]) -> None:
        self._scene, self._rate = scene, scene.stage.GetTimeCodesPerSecond()
        if not 0 < self._rate < np.inf:
            raise FileError(f"timeCodesPerSecond must be above zero, got {self._rate}")
        self._morphed: dict[str | None, dict[int, list[Target]]] = defaultdict(dict)
        for node, surface in surfaces.items():
            if surface.targets:
                self._morphed[surface.rig][node] = surface.targets

    def read_all(self) -> list[tuple[Clip, dict[str, str]]]:
        """What the stage plays, and then each SkelAnimation that nothing is bound to."""
        bound = {rig: prim for rig, prim in self._scene.bound.items() if prim}
        moves = [
            keys for node, path in self._scene.prims.items() for keys in self._moves(node, path)
        ]
        clips = [self._clip(bound, moves), *(self._clip(group, []) for group in self._spare(bound))]
        return [(clip, prims) for clip, prims in clips if clip.channels]

    def default_weights(self) -> dict[int, Floats]:
        """The morph weights at USD's default time, for the nodes that have any."""
        found = {}
        for rig, prim in self._scene.bound.items():
            value = prim.GetAttribute("blendShapeWeights").Get() if prim else None
            if value:
                with blamed(prim.GetPath()):
                    names = library.tokens(prim.GetAttribute("blendShapes"))
                    weights = arrays.finite_floats(value, "blendShapeWeights", (len(names),))
                for keys in self._morphs(rig, names, None, weights[None]):
                    found[keys.node] = keys.values[0]
        return found

    def _spare(self, bound: dict[str, Any]) -> list[dict[str, Any]]:
        """Each goes to the nearest skeletons that it can move. Namesakes play together."""
        playing = {prim.GetPath() for prim in bound.values()}
        movable = {
            path: {*rig.tokens, *(t.channel for ts in self._morphed[path].values() for t in ts)}
            for path, rig in self._scene.rigs.items()
        }
        groups: list[dict[str, Any]] = []
        latest: dict[str, dict[str, Any]] = {}
        for prim in self._scene.animations:
            path, name = prim.GetPath(), name_of(prim)
            if path in playing:
                continue
            with blamed(path):
                moved = [
                    t
                    for key in ("joints", "blendShapes")
                    for t in library.tokens(prim.GetAttribute(key))
                ]
            nearness = {
                rig: path.GetCommonPrefix(rig).pathElementCount
                for rig, tokens in movable.items()
                if not tokens.isdisjoint(moved)
            }
            rigs = [rig for rig, near in nearness.items() if near == max(nearness.values())]
            if name not in latest or latest[name].keys() & rigs:
                groups.append({})
                latest[name] = groups[-1]
            latest[name].update(dict.fromkeys(rigs, prim))
        return groups

    def _clip(self, prims: dict[str, Any], moves: list[_Keys]) -> tuple[Clip, dict[str, str]]:
        found = moves + [keys for rig, prim in prims.items() for keys in self._animation(rig, prim)]
        plays = all(self._scene.bound[rig] == prim for rig, prim in prims.items())
        if plays and all(keys.times is None and keys.path == "weights" for keys in found):
            found = []  # those are the meshes' default weights
        start = min((keys.times[0] for keys in found if keys.times is not None), default=0.0)
        channels = []
        for _, run in groupby(found, lambda keys: (keys.path, id(keys.times), keys.values.shape)):
            channels += _channels(list(run), start)
        name = next(map(name_of, prims.values()), "Stage")
        return Clip(channels, name), {rig: str(prim.GetPath()) for rig, prim in prims.items()}

    def _animation(self, path: str, prim: Any) -> list[_Keys]:
        rig, found = self._scene.rigs[path], []
        nodes = dict(zip(rig.tokens, rig.nodes, strict=True))
        with blamed(prim.GetPath()):
            joints = library.tokens(prim.GetAttribute("joints"))
            for part, name in ATTRIBUTES.items() if joints else ():
                shape = len(joints), 4 if part == "rotation" else 3
                if samples := self._samples(prim.GetAttribute(name), shape):
                    times, values = samples
                    if part == "rotation":
                        values = values[..., XYZW_TO_WXYZ]
                        arrays.require_rotations(values, name)
                    found += [
                        _Keys(nodes[token], part, times, values[:, k])
                        for k, token in enumerate(joints)
                        if token in nodes
                    ]
            names = library.tokens(prim.GetAttribute("blendShapes"))
            weights = prim.GetAttribute("blendShapeWeights")
            if names and (samples := self._samples(weights, (len(names),))):
                found += self._morphs(path, names, *samples)
        return found

    def _samples(
        self, attribute: Any, shape: tuple[int, ...]
    ) -> tuple[Floats | None, Floats] | None:
        codes, name = attribute.GetTimeSamples(), attribute.GetName()
        if not codes:
            value = library.floats(attribute, *shape)
            return None if value is None else (None, value[None])
        sampling.require_room(len(codes), int(np.prod(shape)))
        values, query = (
            np.empty((len(codes), *shape), np.float32),
            Usd.AttributeQuery(attribute),
        )
        for k, code in enumerate(codes):
            row = np.asarray(query.Get(code))
            if row.shape != shape or row.dtype.kind != "f":
                row = arrays.as_floats(row, f"{name} at time code {code:g}", shape)
            values[k] = row
        arrays.require(np.isfinite(values), values, name, "finite")
        return np.array(codes) / self._rate, values

    def _morphs(
        self, rig: str, names: list[str], times: Floats | None, weights: Floats
    ) -> Iterator[_Keys]:
        columns = dict(zip(names, weights.T, strict=True))
        for node, targets in self._morphed[rig].items():
            if any(target.channel in columns for target in targets):
                curves = [columns.get(target.channel, np.zeros(len(weights))) for target in targets]
                yield _Keys(node, "weights", *_target_weights(targets, times, curves))

    def _moves(self, node: int, path: str) -> list[_Keys]:
        xform = UsdGeom.Xformable(self._scene.stage.GetPrimAtPath(path))
        if not xform.TransformMightBeTimeVarying():
            return []
        moving = [op for op in xform.GetOrderedXformOps() if op.MightBeTimeVarying()]
        splines = [op.GetAttr().GetSpline() for op in moving if op.GetAttr().HasSpline()]
        codes = [xform.GetTimeSamples(), *(list(spline.GetKnots().keys()) for spline in splines)]
        times = distinct(codes) / self._rate

        def sample(seconds: Floats) -> tuple[Floats, ...]:
            return split(local_transforms(xform, (seconds * self._rate).tolist()))

        with blamed(path):
            *_, scales, shears = sample(times)
            if (np.abs(shears - shears[0]) > 10 * SHEAR_NOISE * np.abs(scales).max()).any():
                raise InvalidInputError("its shear is animated, which a clip cannot hold")
            # Between matrices, USD blends the entries, and the shrinking is not worth following.
            follow = all(op.GetOpType() != UsdGeom.XformOp.TypeTransform for op in moving)
            found = []
            for k, part in enumerate(ATTRIBUTES):

                def own(seconds: Floats, k: int = k) -> Floats:
                    return sample(seconds)[k][:, None]

                keys = sampling.refined(times, own, part) if follow else times
                values = own(keys)[:, 0]
                found.append(
                    _Keys(node, part, keys, quat.make_continuous(values) if k == 1 else values)
                )
        return found


def _target_weights(
    targets: list[Target], times: Floats | None, curves: list[Floats]
) -> tuple[Floats | None, Floats]:
    """From the weight of each target's channel to its own: 1 at its place, 0 at its neighbours'."""
    if all(target.at == 1 for target in targets):
        return times, np.stack(curves, axis=1).astype(np.float32)
    shapes = np.cumsum([target.at == 1 for target in targets])
    places = [
        np.sort([0, *(t.at for t, other in zip(targets, shapes, strict=True) if other == shape)])
        for shape in shapes
    ]
    if times is not None:  # a target's weight has a corner wherever its channel passes a place
        passings = [times]
        for curve, own in zip(curves, places, strict=True):
            sides = curve[:, None].astype(np.float64) - own[1:-1]
            key, place = np.nonzero(sides[:-1] * sides[1:] < 0)
            share = sides[key, place] / (sides[key, place] - sides[key + 1, place])
            passings.append(times[key] + share * np.diff(times)[key])
        given, times = times, distinct(passings)
        curves = [np.interp(times, given, curve) for curve in curves]
    columns = []
    for target, curve, own in zip(targets, curves, places, strict=True):
        low = np.searchsorted(own, curve).clip(1, len(own) - 1) - 1
        share = (curve - own[low]) / (own[low + 1] - own[low])
        columns.append((1 - share) * (own[low] == target.at) + share * (own[low + 1] == target.at))
    return times, np.stack(columns, axis=1).astype(np.float32)


def _channels(alike: list[_Keys], start: float) -> list[Channel]:
    """In the same order. One that never changes keeps only its first and last key."""
    _, path, given, _ = alike[0]
    times = np.array([start]) if given is None else given
    nodes, values = (
        np.array([keys.node for keys in alike]),
        np.array([keys.values for keys in alike]),
    )
    still = (values == values[:, :1]).all(axis=(1, 2)) & (len(times) > 2)
    moving = iter(Channel.many(nodes[~still].tolist(), path, times, values[~still]))
    held = iter(Channel.many(nodes[still].tolist(), path, times[[0, -1]], values[still, :2]))
    return [next(held if flag else moving) for flag in still.tolist()]
