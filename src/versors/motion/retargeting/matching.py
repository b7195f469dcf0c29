"""Which joint of one skeleton is which of another, going by their names."""

import re
from collections import defaultdict

from versors.motion.hierarchy import parents_first
from versors.rig.skeleton import Skeleton

Role = tuple[str, str, int]
"""A side ("l", "r" or ""), a part of the body, and a place along it."""

_PARTS = {
    "hips": "hips?|pelvis",
    "spine": "spine|lowerback|chest|upperchest|abdomen|torso",
    "neck": "neck",
    "head": "head",
    "shoulder": "shoulder|clavicle|collar",
    "arm": "arm|upperarm|uparm|shldr",
    "forearm": "forearm|lowerarm|lowarm|elbow",
    "hand": "hand|wrist",
    "thigh": "upleg|upperleg|thigh",
    "shin": "leg|lowerleg|lowleg|shin|calf|knee",
    "foot": "foot|ankle",
    "toe": "toes?|toebase|ball",
    **{
        finger: rf"(hand|f)?({names})(finger)?(proximal|intermediate|distal|metacarpal)?"
        for finger, names in (
            ("thumb", "thumb"),
            ("index", "index"),
            ("middle", "middle"),
            ("ring", "ring"),
            ("little", "little|pinky"),
        )
    },
}
FINGERS = ("thumb", "index", "middle", "ring", "little")
_CENTRAL = ("hips", "spine", "neck", "head")
_SIDES = {"l": "l", "left": "l", "r": "r", "right": "r"}
_FILLERS = {"def", "mixamorig", "bip", "j", "c", "cc", "base", "b", "skeleton", "joint", "bone"}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def plain_name(name: str) -> str:
    """Without its namespace, letter case and punctuation."""
    return re.sub(r"[\W_]", "", re.split(r"[:|/]", name)[-1]).casefold()


def roles(skeleton: Skeleton) -> dict[Role, int]:
    """The nodes of a humanoid that have the usual names. Places count from the body outward."""
    found = defaultdict(list)
    for node in parents_first(skeleton).tolist():
        words = [
            word.lower() for word in _WORDS.findall(re.split(r"[:|/]", skeleton.names[node])[-1])
        ]
        side = next((_SIDES[word] for word in words if word in _SIDES), "")
        stem = "".join(
            w for w in words if w not in _SIDES and w not in _FILLERS and not w.isdigit()
        )
        for part, names in _PARTS.items():
            if re.fullmatch(names, stem) and (part in _CENTRAL) != bool(side):
                found[side, part].append(node)
        if side and stem == "hip":  # as rigs that name joints, not bones, call the thigh
            found[side, "hip"].append(node)
    for side in "lr":
        for spare, part in (("hip", "thigh"), ("shoulder", "arm")):
            if not found[side, part] and found[side, spare]:
                found[side, part].append(found[side, spare].pop())
    if not found["", "hips"] and found["l", "thigh"] and found["r", "thigh"]:
        above = set(ancestors(skeleton, found["l", "thigh"][0]))
        shared = [node for node in ancestors(skeleton, found["r", "thigh"][0]) if node in above]
        found["", "hips"] = shared[:1]
        found["", "spine"] = [node for node in found["", "spine"] if node not in shared]
    return {(*key, k): node for key, nodes in found.items() for k, node in enumerate(nodes)}


def ancestors(skeleton: Skeleton, node: int) -> list[int]:
    """From its parent up."""
    above = []
    while (node := int(skeleton.parents[node])) >= 0:
        above.append(node)
    return above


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
