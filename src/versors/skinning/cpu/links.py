"""The pairs of joints whose quaternions must lie on the same side of each other."""

from collections import defaultdict

import numpy as np

from versors import arrays
from versors.arrays import Integers
from versors.skinning.cpu.ranking import JOINT_RADIX


def distinct(pairs: Integers) -> Integers:
    """Of those from `ranking.summarize`."""
    numbers = np.sort(pairs)
    return numbers[arrays.first_of_each(numbers)]


def in_walking_order(pairs: Integers) -> Integers:
    """(links, 2) each pair once, breadth first, so that a sign can spread from the second joint
    of each to the first in a single pass."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    firsts, seconds = np.divmod(pairs, JOINT_RADIX)
    for a, b in zip(firsts.tolist(), seconds.tolist(), strict=True):
        neighbours[a].add(b)
        neighbours[b].add(a)
    links = []
    for root in list(neighbours):
        reached = [root]
        for joint in reached:
            others = [other for other in neighbours.pop(joint, ()) if other in neighbours]
            links += [(other, joint) for other in others]
            reached += others
    return np.array(links, np.uint16).reshape(-1, 2)
