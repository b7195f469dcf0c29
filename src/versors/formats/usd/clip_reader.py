"""SkelAnimations and moving transforms as clips."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from versors import checks, quat
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.formats.files import warn
from versors.formats.usd import library, sampling
from versors.formats.usd.animation import Samples, read_together
from versors.formats.usd.library import UsdGeom, naming_prim
from versors.formats.usd.names import name_of
from versors.formats.usd.sampled_geometry import all_weights
from versors.formats.usd.scene import SHEAR_NOISE, Scene, local_transforms, split
from versors.formats.usd.source import Surface, Target
from versors.formats.usd.visibility import read_switch
from versors.formats.xyzw import WXYZ_TO_XYZW, XYZW_TO_WXYZ
from versors.rig.clip import Channel, ChannelPath, Clip
from versors.rig.key_times import distinct
from versors.rig.visibility import switches_of, with_switches

ATTRIBUTES: dict[ChannelPath, str] = {
    "translation": "translations",
    "rotation": "rotations",
    "scale": "scales",
}


class _Keys(NamedTuple):
    """A channel, whose `times` are None if its one value holds at all times."""

    node: int
    path: ChannelPath
    times: Floats | None
    values: Floats


class _JointKeys(NamedTuple):
    """`_Keys` for several nodes at once, with `values` (nodes, keys, components)."""

    nodes: list[int]
    path: ChannelPath
    times: Floats | None
    values: Floats


class ClipReader:
    def __init__(self, scene: Scene, surfaces: dict[int, Surface]) -> None:
        self._scene, self._rate, self._surfaces = scene, scene.rate, surfaces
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
        switches = [read_switch(*pair, self._rate) for pair in self._scene.blinking.items()]
        playing, prims = self._clip(bound, moves, plays=True)
        clips = [(with_switches(playing, switches), prims)]
        clips += [self._clip(group, [], plays=False) for group in self._unbound(bound)]
        return [(clip, prims) for clip, prims in clips if clip.channels or switches_of(clip)]

    def default_weights(self) -> dict[int, Floats]:
        """The morph weights at USD's default time, for the nodes that have any."""
        found = {}
        for rig, prim in self._scene.bound.items():
            value = prim.GetAttribute("blendShapeWeights").Get() if prim else None
            if value:
                with naming_prim(prim.GetPath()):
                    names = library.tokens(prim.GetAttribute("blendShapes"))
                    weights = checks.finite_floats(value, "blendShapeWeights", (len(names),))
                for keys in self._morphs(rig, names, None, weights[None]):
                    first = self._surfaces[keys.node].first_shape
                    found[keys.node] = np.pad(keys.values[0], (first, 0))
        return found

    def _unbound(self, bound: dict[str, Any]) -> list[dict[str, Any]]:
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
            with naming_prim(path):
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

    def _clip(
        self, prims: dict[str, Any], moves: list[_Keys], plays: bool
    ) -> tuple[Clip, dict[str, str]]:
        animations = [self._animation(rig, prim) for rig, prim in prims.items()]
        weights = self._with_geometry([keys for _, own in animations for keys in own], plays)
        found = [*map(_alone, moves), *(keys for joints, _ in animations for keys in joints)]
        # Weights that are alone and never change are the meshes' defaults.
        if found or not plays or any(keys.times is not None for keys in weights):
            found += map(_alone, weights)
        start = min((keys.times[0] for keys in found if keys.times is not None), default=0.0)
        channels = [channel for keys in found for channel in _channels(keys, start)]
        name = next(map(name_of, prims.values()), "Stage")
        return Clip(channels, name), {rig: str(prim.GetPath()) for rig, prim in prims.items()}

    def _animation(self, path: str, prim: Any) -> tuple[list[_JointKeys], list[_Keys]]:
        """The keys of joints, and of morph weights."""
        rig, found, morphs = self._scene.rigs[path], [], list[_Keys]()
        nodes = dict(zip(rig.tokens, rig.nodes, strict=True))
        with naming_prim(prim.GetPath()):
            joints = library.tokens(prim.GetAttribute("joints"))
            played = self._joint_samples(path, prim, joints) if joints else []
            known = [k for k, token in enumerate(joints) if token in nodes]
            moved = [nodes[joints[k]] for k in known]
            for part, (times, values) in zip(ATTRIBUTES, played, strict=False):
                if part == "rotation":
                    values = values[..., XYZW_TO_WXYZ]
                    checks.require_rotations(values, "rotations")
                if moved:
                    found.append(_JointKeys(moved, part, times, values.swapaxes(0, 1)[known]))
            if names := library.tokens(prim.GetAttribute("blendShapes")):
                weights = prim.GetAttribute("blendShapeWeights")
                for samples in read_together([weights], [np.zeros(len(names))], self._rate):
                    morphs += self._morphs(path, names, *samples)
        return found, morphs

    def _joint_samples(self, rig: str, prim: Any, joints: list[str]) -> list[Samples]:
        attributes = [prim.GetAttribute(name) for name in ATTRIBUTES.values()]
        translations, rotations, scales = self._scene.rests(rig, joints)
        rests = translations, rotations[:, WXYZ_TO_XYZW], scales
        played = read_together(attributes, rests, self._rate)
        absent = [a.GetName() for a in attributes if not played and not library.value_of(a)]
        if 0 < len(absent) < len(attributes):
            warn(f"as in UsdSkel, {prim.GetPath()} moves no joint: it has no {' or '.join(absent)}")
        return played

    def _with_geometry(self, found: list[_Keys], plays: bool) -> list[_Keys]:
        """Weights get those of their mesh's own samples, which move only when the stage plays."""
        sampled = {node: s for node, s in self._surfaces.items() if s.sampled}
        shaped = {keys.node: keys for keys in found}
        found = [keys for keys in found if keys.node not in sampled]
        for node, surface in sampled.items():
            keys = shaped.get(
                node, _Keys(node, "weights", None, np.zeros((1, len(surface.targets))))
            )
            if plays and surface.sampled:
                found.append(_Keys(node, "weights", *all_weights(surface.sampled, *keys[2:])))
            elif node in shaped:
                padded = np.pad(keys.values, ((0, 0), (surface.first_shape, 0)))
                found.append(keys._replace(values=padded))
        return found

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
        codes: list[Any] = [sampling.key_codes(op.GetAttr()) for op in moving]
        codes += [xform.GetTimeSamples(), *(list(spline.GetKnots().keys()) for spline in splines)]
        times = distinct(codes) / self._rate

        def sample(seconds: Floats) -> tuple[Floats, ...]:
            return split(local_transforms(xform, (seconds * self._rate).tolist()))

        with naming_prim(path):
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


def _alone(keys: _Keys) -> _JointKeys:
    return _JointKeys([keys.node], keys.path, keys.times, keys.values[None])


def _channels(keys: _JointKeys, start: float) -> list[Channel]:
    """In the same order. One that never changes keeps only its first and last key."""
    nodes, (_, path, given, values) = np.array(keys.nodes), keys
    times = np.array([start]) if given is None else given
    still = (values == values[:, :1]).all(axis=(1, 2)) & (len(times) > 2)
    moving = iter(Channel.many(nodes[~still].tolist(), path, times, values[~still]))
    held = iter(Channel.many(nodes[still].tolist(), path, times[[0, -1]], values[still, :2]))
    return [next(held if flag else moving) for flag in still.tolist()]
