"""Choosing an avatar's helpers, greedily."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from versors.arrays import Floats
from versors.doctor.survey import Progress
from versors.doctor.vrm.linkages import Linkage, first_guesses
from versors.doctor.vrm.patch import Patch
from versors.doctor.vrm.sites import Site
from versors.doctor.vrm.tuning import tuned

_ROUNDS_TO_COMPARE, _ROUNDS_TO_FINISH = 5, 20

_LEAST_GAIN = 1e-4  # of the whole error
_REPEAT_IMPORTANCE = 0.5  # so that one densely modelled joint does not take every helper


class Choice(NamedTuple):
    site: Site
    linkage: Linkage


def choose_helpers(
    patches: Mapping[int, Patch],
    groups: Sequence[tuple[Site, ...]],
    most: int,
    limit: float,
    progress: Progress,
) -> list[Choice]:
    """Add the linkage that gains most for each of its nodes, to a site and its twin, until there
    are `most` nodes or no error is over `limit`.

    A site's gain seldom grows as others are added, so only the leading one is scored afresh.
    """
    # No site can gain more than its points' whole error, so many are never scored at all.
    errors = [sum(patches[site.body].error(site) for site in group) for group in groups]
    importance = [group[0].importance for group in groups]
    queue = [(-errors[k] * importance[k] / len(group), k) for k, group in enumerate(groups)]
    heapq.heapify(queue)
    chosen: list[Choice] = []
    scored: dict[int, tuple[float, Linkage]] = {}
    room, worst = most, {body: patch.worst_error() for body, patch in patches.items()}
    while queue and max(worst.values()) > limit:
        _, index = heapq.heappop(queue)
        group = groups[index]
        body = group[0].body
        if room < len(group):
            continue
        if index not in scored:
            guesses = (g for g in first_guesses(group[0]) if _nodes(g, group) <= room)
            found = (_best(patches[body], group, each, _ROUNDS_TO_COMPARE) for each in guesses)
            scored[index] = max(found, key=lambda entry: entry[0])
            heapq.heappush(queue, (-scored[index][0] * importance[index], index))
            continue
        gain, linkage = scored.pop(index)
        if gain <= _LEAST_GAIN * sum(errors):
            continue
        start = linkage._replace(settings=linkage.settings[None])
        _, linkage = _best(patches[body], group, start, _ROUNDS_TO_FINISH)
        for site in group:
            patches[body].add(site, linkage)
            chosen.append(Choice(site, linkage))
        room, worst[body] = room - _nodes(linkage, group), patches[body].worst_error()
        scored = {
            other: entry
            for other, entry in scored.items()
            if _nodes(entry[1], groups[other]) <= room and not _overlap(group, groups[other])
        }
        importance[index] = min(importance[index], 1) * _REPEAT_IMPORTANCE
        heapq.heappush(queue, (-gain * importance[index], index))
        progress(1 - room / most)
    return chosen


def _best(
    patch: Patch, group: tuple[Site, ...], guesses: Linkage, rounds: int
) -> tuple[float, Linkage]:
    """With its gain for each node."""

    def gains(linkages: Linkage) -> Floats:
        return np.asarray(sum(patch.gains(site, linkages) for site in group))

    gain, linkage = tuned(guesses, gains, group[0].on_middle, rounds)
    return gain / _nodes(linkage, group), linkage


def _nodes(linkage: Linkage, group: tuple[Site, ...]) -> int:
    return int(linkage.settings.shape[-2]) * len(group)


def _overlap(ours: tuple[Site, ...], theirs: tuple[Site, ...]) -> bool:
    return any(a.body == b.body and (a.reach & b.reach).any() for a in ours for b in theirs)
