"""Which joint of one skeleton is which of another, going by their names."""

from versors.rig.roles import FINGERS, ancestors, plain_name, roles
from versors.rig.skeleton import Skeleton


def match_nodes(source: Skeleton, target: Skeleton) -> dict[int, int]:
    """For nodes of the target, the source's node with the same role or else the same name."""
    names = {plain_name(name): node for node, name in reversed(list(enumerate(source.names)))}
    by_name = {
        node: names[plain_name(name)]
        for node, name in enumerate(target.names)
        if plain_name(name) in names
    }
    theirs, ours = roles(source), roles(target)
    if by_name.keys() >= set(ours.values()) and set(by_name.values()) >= set(theirs.values()):
        return by_name
    by_role = {}
    for (side, part, place), node in ours.items():
        counts = [sum(role[:2] == (side, part) for role in known) for known in (ours, theirs)]
        if part == "spine" and counts[1]:  # the chest is the last of however many there are
            place = max(round((place + 1) * counts[1] / counts[0]) - 1, 0)
        elif place and part not in FINGERS:
            continue
        if (side, part, place) in theirs:
            by_role[node] = theirs[side, part, place]
    has_role = set(theirs.values())
    others = {k: v for k, v in by_name.items() if k not in ours.values() and v not in has_role}
    above_hips = ancestors(target, ours["", "hips", 0]) if ("", "hips", 0) in ours else []
    return {k: v for k, v in others.items() if k not in above_hips} | by_role
