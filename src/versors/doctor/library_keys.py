"""Giving an animation library the keys that play a fixed character's helper bones."""

from collections.abc import Mapping

from versors import checks
from versors.doctor.library import library_clips, match_library
from versors.errors import InvalidInputError
from versors.rig.character import Character
from versors.rig.roles import ancestors
from versors.rig.rules.attaching import Leaf, mesh_with_joints, skeleton_with_leaves
from versors.rig.visibility import remade


def add_helper_keys(library: Character, fixed: Character) -> Character:
    """Add a fixed character's helper bones to an animation library, with keys in every clip.

    An engine that binds the library's clips to the character by name then plays the helpers too.
    The library's own joints, keys and weights stay as they are. Its meshes give the helpers no
    weight, and the rules stay in the character. Correctives get no keys, since they belong to the
    character's meshes.

    Args:
        library: clips for joints that are named as the character's. Helpers that it has from an
            earlier call, or from being fixed itself, are replaced.
        fixed: a character from `versors.fix`.

    Returns:
        The library, ready to save.

    Raises:
        InvalidInputError: if `fixed` has no helper bones or has lost their rules, or the library
            has no clips or is for another skeleton.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> fixed = versors.fix(twisting_arm(120), max_bones=1).character
        >>> library = versors.add_helper_keys(twisting_arm(90).replace(meshes=[]), fixed)
        >>> library.names == fixed.names
        True
        >>> sorted({channel.node for channel in library.clip("Twist").channels})
        [1, 3]
    """
    library = checks.instance(library, "library", Character).unfixed()
    checks.instance(fixed, "fixed", Character).require_rules()
    if not fixed.helpers and fixed.helper_nodes:
        raise InvalidInputError(
            "node constraints drive this avatar's helpers, so they need no keys"
        )
    if not fixed.helpers:
        raise InvalidInputError("the character has no helper bones; run `versors fix` on it first")
    original = fixed.unfixed()
    theirs = {own: node for node, own in match_library(original, library).items()}
    leaves = [_leaf(fixed, node, theirs) for node in fixed.helper_nodes]
    skeleton, nodes = skeleton_with_leaves(library.skeleton, leaves, library.spare_nodes)
    places = dict(zip(fixed.helper_nodes, nodes, strict=True))

    clips = []
    for clip, bound in zip(library.clips, library_clips(original, [library]), strict=True):
        baked = (c for c in fixed.clip(bound).channels if c.node in places)
        added = [channel.replace(node=places[channel.node]) for channel in baked]
        clips.append(remade(clip, [*clip.channels, *added]) if added else clip)
    meshes = [mesh_with_joints(mesh, skeleton, nodes) for mesh in library.meshes]
    return library.replace(skeleton=skeleton, meshes=meshes, clips=clips)


def _leaf(fixed: Character, node: int, theirs: Mapping[int, int]) -> Leaf:
    """If the library lacks the host, the helper hangs from the nearest joint that it has."""
    own = fixed.skeleton
    above = (theirs[n] for n in ancestors(own, node) if n in theirs)
    parent = next(above, next(iter(theirs.values())))
    return Leaf(own.names[node], parent, own.translations[node], own.rotations[node])
