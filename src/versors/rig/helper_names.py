"""The names that mark helper bones and correctives. They outlast the rules, which exporters drop.

A mark may stand anywhere in a name, since other programs add prefixes and suffixes.
"""

import re
from typing import Literal

from versors.rig.skeleton import Skeleton

Look = Literal["dqs", "natural"]
"""The skinning method whose shape a fix aims at."""

_PREFIX = "versors_"
_PREFIXES: dict[Look, str] = {"natural": _PREFIX, "dqs": f"{_PREFIX}dqs_"}
_NODE = re.compile(rf"{_PREFIX}(?:(dqs_)?helper|(spare))_\d")
_CORRECTIVE = re.compile(rf"{_PREFIX}(dqs_)?corrective_\d")
_CONSTRAINED = re.compile(rf"{_PREFIX}(dqs_)?helper_\d+_vrm_")
_LONGEST_NAME = 63  # bytes, in Blender


def helper_name(number: int, source: str, look: Look = "natural") -> str:
    """The mark comes first, so that it survives programs that shorten names."""
    name = f"{_PREFIXES[look]}helper_{number}_{source}"
    return name.encode()[:_LONGEST_NAME].decode(errors="ignore")


def constrained_name(number: int, source: str, look: Look) -> str:
    """For a VRM's helper bone, whose weight did not come from its parent alone."""
    return helper_name(number, f"vrm_{source}", look)


def is_constrained(name: str) -> bool:
    return bool(_CONSTRAINED.search(name))


def spare_name(node: int) -> str:
    """For a former helper bone that could not be removed without renumbering other nodes."""
    return f"{_PREFIX}spare_{node}"


def corrective_name(number: int, look: Look = "natural") -> str:
    return f"{_PREFIXES[look]}corrective_{number}"


def corrective_look(name: str) -> Look | None:
    """What the morph target of this name was fitted to; None if it is no corrective."""
    mark = _CORRECTIVE.search(name)
    return None if mark is None else "dqs" if mark[1] else "natural"


def is_added(name: str) -> bool:
    """Whether it is the name of a helper bone or a spare node."""
    return _NODE.search(name) is not None


def added_nodes(skeleton: Skeleton) -> dict[int, Look | None]:
    """The nodes that a fix added, by their names: each helper bone with its look, and each spare
    node with None. A helper bone's host is its parent."""
    marks = ((n, _NODE.search(name)) for n, name in enumerate(skeleton.names) if _PREFIX in name)
    return {
        node: None if mark[2] else "dqs" if mark[1] else "natural"
        for node, mark in marks
        if mark and skeleton.parents[node] >= 0
    }
