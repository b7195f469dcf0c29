"""Where helper bones may go."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.doctor.fitting.samples import PoseSamples

_MOST_STEPS_APART = 2
_ON_THE_BONE = 0.1  # of its length


class Site(NamedTuple):
    """A helper hangs from the joint `host` and follows the turn of the joint `source`."""

    host: int
    source: int


Sites = tuple[Site, ...]
"""One site, or a site and its mirror image."""


def candidate_sites(
    poses: PoseSamples, origins: Floats, allowed: NDArray[np.bool_]
) -> Iterator[Sites]:
    """A host is its source, or a little above or below it, or a twist joint beside it: never on
    another limb. `allowed` is (hosts, sources)."""
    below, mirror = poses.below, poses.mirror
    depths = below.sum(axis=0)
    near = (below | below.T) & (np.abs(depths[:, None] - depths) <= _MOST_STEPS_APART)
    beside = _twist_joints(poses.parents, origins)
    near = (near | beside | beside.T) & allowed & (poses.parents >= 0)
    for host, source in np.argwhere(near).tolist():
        site = Site(host, source)
        twin = Site(*mirror.twins[[host, source]].tolist()) if mirror else site
        if min(twin) < 0 or twin == site or not near[twin]:
            yield (site,)
        elif site < twin:
            yield site, twin


def turned_against(poses: PoseSamples, sites: list[Site] | Sites) -> NDArray[np.bool_]:
    """(sites, joints) whether a turn of the source moves a joint against the host."""
    hosts, sources = np.reshape(sites, (-1, 2)).T
    moved: NDArray[np.bool_] = poses.below[sources] != poses.below[sources, hosts][:, None]
    return moved


def _twist_joints(parents: Integers, origins: Floats) -> NDArray[np.bool_]:
    """(joints, joints) whether the first lies on the bone that leads to its sibling, the second."""
    first, second = np.nonzero((parents[:, None] == parents) & (parents >= 0))
    offsets = origins - origins[parents]
    lengths = np.vecdot(offsets[second], offsets[second]) + 1e-300
    along = np.clip(np.vecdot(offsets[first], offsets[second]) / lengths, 0, 1)
    off = offsets[first] - along[:, None] * offsets[second]
    # A sibling that has children of its own starts another limb, unless it is well along the bone.
    rides = ~np.isin(first, parents) | ((along > _ON_THE_BONE) & (along < 1 - _ON_THE_BONE))
    beside = np.zeros((len(parents),) * 2, bool)
    beside[first, second] = rides & (np.vecdot(off, off) < _ON_THE_BONE**2 * lengths)
    return beside
