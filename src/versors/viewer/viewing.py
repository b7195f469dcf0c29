"""`view`: from characters to the page."""

from collections.abc import Sequence

from versors import checks
from versors.doctor import Report
from versors.errors import InvalidInputError
from versors.rig.character import Character
from versors.viewer.page import Page, assemble
from versors.viewer.scene import pack_scene
from versors.viewer.subjects import examine


def view(
    character: Character,
    other: Character | None = None,
    *,
    titles: Sequence[str] | None = None,
    report: Report | None = None,
) -> Page:
    """Make a web page that plays one character or two, with the findings of `check`.

    Each character's errors are measured from its original weights under natural skinning, or under
    the look that it was fixed for.

    Args:
        character: shown on the left by linear blending, as engines play it. Without `other`, the
            right pane shows what it should look like.
        other: shown on the right by linear blending, such as `character` after `fix`.
        titles: a name for each character.
        report: from `check(character, ...)`, to choose the look, the tolerance or an animation
            library. By default the check runs here.

    Returns:
        One self-contained page, to save or to show in a notebook.

    Raises:
        InvalidInputError: if an argument has the wrong type, `titles` does not hold one name for
            each character, or the weights of `character` were changed after it was fixed.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> arm = twisting_arm(120)
        >>> fixed = versors.fix(arm, max_bones=1).character
        >>> versors.view(arm, fixed, titles=["Arm", "Arm, fixed"]).save("arm.html")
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
    if report is not None:
        checks.instance(report, "report", Report)
    return assemble(pack_scene(examine(characters, report), [str(title) for title in titles]))
