"""What a fit is asked for."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import checks
from versors.errors import InvalidInputError
from versors.rig.character import Character


class Options(NamedTuple):
    bones: int
    influences: int
    tolerance: float  # in the file's units
    scales: bool
    symmetric: bool
    sources: NDArray[np.bool_]  # (nodes,) which a rule may follow
    hosts: NDArray[np.bool_]  # (nodes,) which may give weight to a helper


def named_joints(
    character: Character, patterns: str | Iterable[str], argument: str
) -> NDArray[np.bool_]:
    """(nodes,) the skins' joints that have one of these names. Wildcards ignore case."""
    names, found = character.names, np.zeros(len(character.skeleton), bool)
    skinned = (mesh.joint_nodes.tolist() for mesh in character.meshes if mesh.is_skinned)
    joints = sorted({node for nodes in skinned for node in nodes})
    for text in checks.instances(
        [patterns] if isinstance(patterns, str) else patterns, argument, str
    ):
        matches = [node for node in joints if names[node] == text] or [
            node for node in joints if fnmatchcase(names[node].casefold(), text.casefold())
        ]
        if not matches:
            known = checks.listed([names[node] for node in joints])
            there = f"the joints are {known}" if joints else "the character has no skin"
            raise InvalidInputError(f"{argument}: no joint is named {text!r}; {there}")
        found[matches] = True
    return found
