"""Faults in rotation keys: pops, sign flips in cubic curves, and norms that are not 1."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.doctor.findings import Finding, clip_label, counted
from versors.doctor.survey import Survey
from versors.rig.character import Character
from versors.rig.clip import Channel
from versors.rig.roles import ancestors
from versors.rig.rules.driving import without_constraints

_BATCH_KEYS = 2**16
_NORM_TOLERANCE = 1e-3
_POP_ANGLE = np.radians(30)
_POP_SECONDS = 0.07  # a step between keys at 15 frames a second
_POP_CONTRAST = 5  # against the steps on either side
_WIDER_CONTRAST = 3  # against the steps beyond those, since a sprint has uneven steps too


class _Fault(NamedTuple):
    """How many keys have it, and the size, node and time of the worst."""

    code: str
    keys: int
    size: float
    node: int
    time: float


def key_faults(survey: Survey) -> Iterator[Finding]:
    """One finding for each kind of fault in each clip, at its worst key."""
    found: dict[str, list[Finding]] = {"pop": [], "sign_flip": [], "non_unit": []}
    names, visible = survey.original.skeleton.names, _moving_meshes(survey.original)
    for index, clip in enumerate(survey.clips[:-1] if survey.swept else survey.clips):
        channels = [
            channel
            for channel in without_constraints(clip).channels
            if channel.path == "rotation" and channel.node in visible
        ]
        faults = [fault for some in _batches(channels) for fault in _faults(some)]
        for code, findings in found.items():
            if own := [fault for fault in faults if fault.code == code]:
                _, _, size, node, time = max(own, key=lambda fault: fault.size)
                count, where = sum(fault.keys for fault in own), f"{names[node]} at {time:.2f} s"
                summary = f"In {clip_label(clip.name, index)}, " + _describe(
                    code, count, size, where
                )
                findings.append(Finding("keys", code, summary, node, index, time, count))
    for findings in found.values():
        yield from sorted(findings, key=lambda finding: -finding.count)


def _batches(channels: list[Channel]) -> Iterator[list[Channel]]:
    size = max(_BATCH_KEYS // max((len(channel.times) for channel in channels), default=1), 1)
    return (channels[first : first + size] for first in range(0, len(channels), size))


def _faults(channels: list[Channel]) -> Iterator[_Fault]:
    lengths = [len(channel.times) for channel in channels]
    keys = np.concatenate([channel.values for channel in channels], dtype=np.float64)
    times = np.concatenate([channel.times for channel in channels])
    owner = np.repeat(np.arange(len(channels)), lengths)
    blends = np.repeat([channel.interpolation != "step" for channel in channels], lengths)
    # Players take the short way between linear keys, but follow a cubic curve as it is.
    cubic = np.repeat([channel.tangents is not None for channel in channels], lengths)
    follows = np.append(False, owner[1:] == owner[:-1]) & blends
    before = np.roll(keys, 1, axis=0)
    off_unit = np.abs(quat.norm(keys) - 1)
    sizes = {
        "pop": np.degrees(_pops(keys, before, times, follows)),
        "sign_flip": np.maximum(-quat.dot(keys, before) - 1e-6, 0) * follows * cubic,
        "non_unit": off_unit * (off_unit > _NORM_TOLERANCE),
    }
    for code, size in sizes.items():
        if count := int(np.count_nonzero(size)):
            key = size.argmax()
            yield _Fault(code, count, size[key], channels[owner[key]].node, float(times[key]))


def _moving_meshes(character: Character) -> set[int]:
    """The nodes whose keys show. Without meshes, that is all of them."""
    skeleton = character.skeleton
    if not character.meshes:
        return set(range(len(skeleton)))
    nodes = {constraint.source for constraint in character.constraints}
    for mesh in character.meshes:
        used = np.flatnonzero(np.bincount(mesh.skin.joints[mesh.skin.weights > 0]))
        nodes.update(mesh.joint_nodes[used].tolist() if mesh.is_skinned else [mesh.node])
    return nodes.union(*(ancestors(skeleton, node) for node in nodes))


def _pops(keys: Floats, previous: Floats, times: Floats, follows: np.ndarray) -> Floats:
    """For each key, the size of a sudden jump to it, or of a spike out to it and back; else 0."""
    step = quat.angle_between(keys, previous) * follows
    sudden = (step > _POP_ANGLE) & (times - np.roll(times, 1) < _POP_SECONDS)
    if not sudden.any():
        return np.zeros(len(keys))
    earlier, later = np.roll(step, 1), np.roll(step, -1)
    before, after = np.roll(earlier * follows, 1), np.roll(later * follows, -1)
    skipped = quat.angle_between(previous, np.roll(keys, -1, axis=0))
    jump = step > _POP_CONTRAST * np.maximum(earlier, later)
    jump &= step > _WIDER_CONTRAST * np.maximum(before, after)
    spike = np.minimum(step, later) > _POP_CONTRAST / 2 * np.maximum.reduce(
        [skipped, earlier, after]
    )
    return step * (sudden & (jump | spike))  # type: ignore[no-any-return]


def _describe(code: str, count: int, size: float, where: str) -> str:
    if code == "pop":
        keys = counted(count, "key pops", "keys pop")
        return f"{keys}: by up to {size:.0f}° in one frame, on {where}. Check the animation."
    if code == "sign_flip":
        return (
            f"{counted(count, 'key flips', 'keys flip')} sign, as on {where}. "
            "The cubic curve spins the long way there."
        )
    return (
        f"{counted(count, 'key is', 'keys are')} not of unit length: by up to {size:.2g}, "
        f"on {where}. Some players scale the joint."
    )
