"""The characters on a page, each with what it is measured against and its check."""

from collections.abc import Sequence
from typing import NamedTuple

from versors.doctor import Report, check
from versors.errors import InvalidInputError
from versors.rig.character import Character
from versors.rig.clip import Clip


class Subject(NamedTuple):
    """A character, that character unfixed, and its check. The last two are None together."""

    character: Character
    original: Character | None
    report: Report | None


def examine(characters: Sequence[Character], report: Report | None) -> list[Subject]:
    """An unfixed character takes the look of the one beside it, so that their figures compare."""
    first, last = characters[0], characters[-1]
    report = report or check(first, look=first.look or last.look)
    subjects = [Subject(first, first.unfixed(), report)]
    if len(characters) == 1:
        return subjects
    try:
        original = last.unfixed()
    except InvalidInputError:  # repainted since its fix: it can be played, but not measured
        return [*subjects, Subject(last, None, None)]
    library = library_of(report, first) if has_nodes_of(last, first.unfixed()) else []
    own = check(last, look=last.look or report.look, clips=library, tolerance=report.tolerance)
    return [*subjects, Subject(last, original, own)]


def library_of(report: Report, character: Character) -> list[Clip]:
    """The clips that the check played beside the character's own and its range of motion."""
    count = len(character.unfixed().skeleton)
    clips = report.clips[len(character.clips) : len(report.clips) - report.swept]
    return [clip for clip in clips if all(channel.node < count for channel in clip.channels)]


def has_nodes_of(character: Character, original: Character) -> bool:
    """Whether clips for `original` suit `character`, as they do after a fix."""
    ours, theirs = original.names, character.names
    return len(theirs) >= len(ours) and all(
        name == theirs[node] or node in original.spare_nodes for node, name in enumerate(ours)
    )
