"""A character's rules, as the page's scripts read them."""

from versors.errors import InvalidInputError
from versors.formats.rules import correctives_json, helper_json, version_of
from versors.rig.character import Character
from versors.rig.rules.constraints import in_stages
from versors.viewer.archive import Json


def pack_rules(character: Character) -> Json:
    """Helpers and correctives are in the form that files store, since engines read that too."""
    stages, rule = in_stages(character.constraints, character.skeleton), character.correctives
    return {
        "constraints": [constraint._asdict() for stage in stages for constraint in stage],
        "rulesLost": _has_lost_rules(character),
        "helperNodes": character.helper_nodes,
        "helpers": [
            {"node": int(helper.node), "version": version_of(helper)} | helper_json(helper, _refer)
            for helper in character.helpers
        ],
        "correctives": rule
        and {"version": version_of(rule)}
        | correctives_json(rule, _refer, map(_refer, rule.first_targets)),
    }


def _has_lost_rules(character: Character) -> bool:
    try:
        character.require_rules()
    except InvalidInputError:
        return True
    return False


def _refer(node: int) -> Json:
    return {"node": int(node)}
