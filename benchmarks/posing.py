"""Sampling and local-to-world in time per joint, and one whole frame."""

from functools import partial
from itertools import cycle

import numpy as np

import versors
from benchmarks import ozz, usd
from benchmarks.skinning import POSES, all_of
from benchmarks.timing import HUMANOIDS, race, row


def thinned(clip, rng):
    """As after key reduction: each channel keeps its own half of the keys."""
    channels = []
    for channel in clip.channels:
        keep = rng.random(len(channel.times)) < 0.5
        keep[[0, -1]] = True
        channels.append(
            versors.Channel(channel.node, channel.path, channel.times[keep], channel.values[keep])
        )
    return versors.Clip(channels)


def frame(character, clip, times):
    return character.deform(character.pose(clip, next(times)))


def rows():
    rng = np.random.default_rng(2)
    for label, path in HUMANOIDS.items():
        character = versors.load(path)
        clip = character.clips[5]
        times = rng.uniform(clip.start, clip.end, 1000)
        for keys, played in (("", clip), (", own key times for each channel", thinned(clip, rng))):
            if ozz.LIBRARY:
                ours, theirs = race(
                    partial(character.pose, played, times),
                    ozz.player(character, played, np.sort(times)),
                )
                joints = len(times) * len(character.skeleton)
                yield row(f"1,000 poses, {label}{keys}", ours, "ozz", theirs, 2, per=joints)

        pose = character.pose(clip, times[:POSES])
        peer = all_of(usd.skinner(m.skin, m.joint_matrices(pose), "dqs") for m in character.meshes)
        ours, theirs = race(partial(frame, character, clip.name, cycle(times.tolist())), peer)
        yield row(
            f"One pose and its skin with normals, {label}", ours, "UsdSkel's DQS alone", theirs, 25
        )
