"""`fix`: helper bones and weights with which linear blending looks like dual quaternions."""

from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from versors import checks
from versors.doctor.correcting import with_correctives
from versors.doctor.survey import DEFAULT_TOLERANCE, Errors, Progress, Survey, as_fraction
from versors.doctor.vrm import fit_avatar
from versors.errors import InvalidInputError
from versors.rig.character import Character
from versors.rig.helper_names import Look

MOST_BONES, MOST_INFLUENCES, MOST_CORRECTIVES = 256, 8, 64


class Error(NamedTuple):
    """Distances from the target, over all skinned vertices and frames, in the file's units."""

    rms: float
    worst: float


@dataclass(frozen=True)
class Fixed:
    """What `fix` returns.

    Attributes:
        character: the result, or the very character that was given if `changed` is false.
        changed: whether anything could be improved.
        before: the error of linear blending on the original weights.
        after: that of the result.
        size: the diagonal of the character's box.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> result = versors.fix(twisting_arm(120), max_bones=1)
        >>> result.after.rms < result.before.rms, result.as_dict()["changed"]
        (True, True)
    """

    character: Character
    changed: bool
    before: Error
    after: Error
    size: float

    def as_dict(self) -> dict[str, Any]:
        """The result as plain data.

        Returns:
            The errors and the helpers, ready for `json.dumps`.
        """
        names, rules = self.character.names, self.character.correctives
        return {
            "changed": self.changed,
            "size": self.size,
            "before": self.before._asdict(),
            "after": self.after._asdict(),
            "correctives": rules.gains.shape[-1] if rules else 0,
            "helpers": [
                {
                    "node": h.node,
                    "name": names[h.node],
                    "source": names[h.source],
                    "parent": names[h.parent],
                }
                | {key: getattr(h, key) for key in ("kind", "fraction", "swell") if hasattr(h, key)}
                for h in self.character.helpers
            ],
        }


def fix(
    character: Character,
    *,
    max_bones: int = 16,
    tolerance: float = DEFAULT_TOLERANCE,
    max_influences: int = 4,
    correctives: int = 0,
    look: Look = "dqs",
    driven: bool = False,
    progress: Progress = lambda fraction: None,
) -> Fixed:
    """Add helper bones where they help most, refit the weights, and bake them into the clips.

    A character that was fixed before is fixed afresh from its original weights.

    Args:
        character: the one to fix, which stays as it is.
        max_bones: the most helper bones, up to 256.
        tolerance: stop once no vertex is further than this fraction of the character's size off.
        max_influences: the most joints that a vertex may have afterwards, from 2 to 8.
        correctives: how many pose-driven morph targets to add for what bones cannot reach.
        look: "dqs", or with correctives "natural", which is that without the bulge at bent joints.
        driven: the engine will run the helpers' rules, so a character with no clips is accepted.
        progress: called with the fraction that is done.

    Returns:
        The fixed character, and its errors before and after.

    Raises:
        InvalidInputError: if an option is out of range, or nothing would drive the helpers.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> len(versors.fix(twisting_arm(120), max_bones=2).character.helpers)
        2
    """
    checks.instance(character, "character", Character)
    checks.whole_number(max_bones, "max_bones", 0, MOST_BONES)
    checks.whole_number(max_influences, "max_influences", 2, MOST_INFLUENCES)
    checks.whole_number(correctives, "correctives", 0, MOST_CORRECTIVES)
    checks.one_of(look, "look", get_args(Look))
    if look != "dqs" and not correctives:
        raise InvalidInputError(f"the look {look!r} needs correctives")

    def stage(start: float, end: float) -> Progress:
        return lambda fraction: progress(start + (end - start) * fraction)

    survey = Survey(character.unfixed(), look)
    limit = as_fraction(tolerance, "tolerance") * survey.size
    errors = survey.measure(survey.original, stage(0, 0.05))
    before = _summary(survey, errors)
    result, after = character, before
    if survey.bodies and before.worst > limit:
        if not driven:
            _require_a_driver(survey, correctives)
        result = fit_avatar(survey, max_bones, max_influences, limit, progress=stage(0.05, 0.75))
        remaining = survey.measure(result, stage(0.75, 0.8))
        after = _summary(survey, remaining)
        if correctives and after.worst > limit:
            corrected = with_correctives(survey, result, remaining, correctives)
            if _is_better(
                measured := _summary(survey, survey.measure(corrected, stage(0.9, 1))), after
            ):
                result, after = corrected, measured
    progress(1.0)
    if _is_better(after, before):
        return Fixed(result, True, before, after, survey.size)
    as_given = (
        before
        if character is survey.original
        else _summary(survey, survey.measure(character, stage(1, 1)))
    )
    return Fixed(character, False, before, as_given, survey.size)


def _summary(survey: Survey, errors: dict[int, Errors]) -> Error:
    samples = len(survey.times) * sum(len(each.worst) for each in errors.values())
    squares = sum(float(each.squares.sum()) for each in errors.values())
    return Error(
        (squares / max(samples, 1)) ** 0.5,
        max((float(e.worst.max()) for e in errors.values()), default=0.0),
    )


def _is_better(new: Error, old: Error) -> bool:
    return new.rms < 0.999 * old.rms and new.worst <= old.worst * (1 + 1e-4)


def _require_a_driver(survey: Survey, correctives: int) -> None:
    vrm = survey.original.vrm
    if vrm and vrm.version == 0:
        reason = "VRM 0.x has no node constraints to drive helper bones; convert it to VRM 1.0"
    elif vrm and correctives:
        reason = "VRM's node constraints cannot drive corrective morphs; leave those out"
    elif survey.swept and not vrm:
        reason = (
            "the character has no clips to bake helper bones into, and a helper that nothing "
            "drives is worse than none; add its clips first"
        )
    else:
        return
    raise InvalidInputError(
        f"{reason}, or pass --driven (driven=True) if your engine will run their rules"
    )
