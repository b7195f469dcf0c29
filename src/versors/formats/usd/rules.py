"""The rules of helper bones and correctives, as JSON in the root layer. See docs/usd.md.

Nodes are named by their address, since a stage does not number them.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from versors.errors import FileError
from versors.formats import rules
from versors.formats.fields import Fields
from versors.formats.rules import KEY, Json
from versors.rig.character import Character
from versors.rig.mesh import Mesh
from versors.rig.rules.correctives import AnyCorrectives
from versors.rig.rules.helpers import AnyHelper
from versors.rig.skeleton import Skeleton


def write_rules(
    layer: Any,
    character: Character,
    addresses: Mapping[int, str],
    paths: Mapping[Mesh, str],
    turning: Mapping[int, str] | None = None,
) -> None:
    """`turning` has the joints that hold the rotations of nodes that became two joints."""
    data = {key: value for key, value in layer.customLayerData.items() if key != KEY}
    helpers, correctives = character.helpers, character.correctives
    versions = {rules.version_of(rule) for rule in (*helpers, correctives) if rule}

    def refer(rule: AnyHelper | AnyCorrectives) -> rules.Refer:
        local = turning if turning and rules.version_of(rule) > 1 else {}
        return lambda node: {"at": local.get(node) or addresses[node]}

    def older(rule: AnyHelper | AnyCorrectives) -> Json:
        version = rules.version_of(rule)
        return {"version": version} if version < max(versions) else {}

    if versions:
        stored: Json = {
            "version": max(versions),
            "helpers": {
                addresses[h.node]: older(h) | rules.helper_json(h, refer(h)) for h in helpers
            },
        }
        if correctives:
            owners = ({"at": at} for m, at in paths.items() if m.node in correctives.first_targets)
            rule = rules.correctives_json(correctives, refer(correctives), owners)
            stored["correctives"] = older(correctives) | rule
        data[KEY] = json.dumps(stored)
    if data != layer.customLayerData:
        layer.customLayerData = data


def stored_rules(layer: Any) -> Fields:
    place = f"customLayerData.{KEY}"
    try:
        return Fields(json.loads(layer.customLayerData.get(KEY, "{}")), place)
    except (TypeError, ValueError, RecursionError) as error:
        raise FileError(f"{place} must be a string of JSON: {error}") from None


def read_rules(
    stored: Fields, numbers: Mapping[str, int], skeleton: Skeleton, meshes: Iterable[Mesh]
) -> tuple[list[AnyHelper], AnyCorrectives | None]:
    if not stored.json:
        return [], None
    version = rules.read_version(stored)

    def number(address: str | None) -> int:
        if address is None or address not in numbers:
            raise stored.error(f"names {address!r}, which is no longer in the file")
        return numbers[address]

    def find(reference: Fields) -> int:
        return number(reference.text("at"))

    listed = stored.child("helpers")
    helpers = [
        rules.read_helper(rule, rules.read_version(rule, version), node, skeleton, find)
        for node, rule in sorted({number(at): listed.child(at) for at in listed.json}.items())
    ]
    if "correctives" not in stored:
        return helpers, None
    rule = stored.child("correctives")
    return helpers, rules.read_correctives(rule, rules.read_version(rule, version), meshes, find)
