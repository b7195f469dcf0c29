"""Which part of a humanoid each joint is, going by its name."""

import re
from collections import defaultdict
from collections.abc import Mapping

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
SIDES = {"l": "l", "left": "l", "r": "r", "right": "r"}
_FILLERS = {"def", "mixamorig", "bip", "j", "c", "cc", "base", "b", "skeleton", "joint", "bone"}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


def plain_name(name: str) -> str:
    """Without its namespace, letter case and punctuation."""
    return re.sub(r"[\W_]", "", re.split(r"[:|/]", name)[-1]).casefold()


def name_words(name: str) -> list[str]:
    """Its words and numbers in lower case, without its namespace."""
    return [word.lower() for word in _WORDS.findall(re.split(r"[:|/]", name)[-1])]


def side_of(name: str) -> str:
    """The side that the name tells: "l", "r" or ""."""
    return next((SIDES[word] for word in name_words(name) if word in SIDES), "")


def roles(skeleton: Skeleton, names: Mapping[int, str] | None = None) -> dict[Role, int]:
    """The nodes of a humanoid that have the usual names. Places count from the body outward.

    `names` gives the nodes to consider and what to call them, as a VRM's table of bones does.
    """
    names = dict(enumerate(skeleton.names)) if names is None else names
    found = defaultdict(list)
    for node in sorted(sorted(names), key=skeleton.depths().__getitem__):
        words = name_words(names[node])
        side = side_of(names[node])
        stem = "".join(w for w in words if w not in SIDES and w not in _FILLERS and not w.isdigit())
        for part, pattern in _PARTS.items():
            if re.fullmatch(pattern, stem) and (part in _CENTRAL) != bool(side):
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
