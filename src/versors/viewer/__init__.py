"""A web page that plays characters side by side, skinned on the GPU."""

from collections.abc import Sequence

from versors import checks, doctor
from versors.errors import InvalidInputError
from versors.rig.character import Character
from versors.viewer.page import Page, assemble
from versors.viewer.scene import pack_scene

__all__ = ["Page", "view"]


def view(
    character: Character,
    other: Character | None = None,
    *,
    titles: Sequence[str] | None = None,
    report: doctor.Report | None = None,
) -> Page:
    """One self-contained page, with two panes under one camera.

    Args:
        character: shown by linear blending on the left. Without `other`, the right pane shows
            what it should look like: dual-quaternion skinning of `character.unfixed()`.
        other: shown by linear blending on the right, such as `character` after `fix`.
        titles: a name for each character.
        report: the findings to list; `check(character)` by default.

    Returns:
        A page to save, or to show in a notebook.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> versors.view(twisting_arm()).save("arm.html")
    """
    characters = [checks.instance(character, "character", Character).detached()]
    if other is not None:
        characters.append(checks.instance(other, "other", Character).detached())
    if titles is None:
        titles = [""] * len(characters)
    if isinstance(titles, str) or len(titles) != len(characters):
        raise InvalidInputError(
            f"titles must hold one name for each of the {len(characters)} characters, "
            f"got {titles!r}"
        )
    if report is None:
        report = doctor.check(character)
    checks.instance(report, "report", doctor.Report)
    return assemble(pack_scene(characters, [str(title) for title in titles], report))
