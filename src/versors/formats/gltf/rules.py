"""The rules of helper bones and correctives in `extras`. docs/helper-bones.md gives the format."""

from collections.abc import Iterable

from versors.errors import FileError
from versors.formats import rules
from versors.formats.fields import Fields
from versors.formats.gltf.document import Document, Json, set_or_drop
from versors.formats.gltf.extensions import CONSTRAINT, declare
from versors.formats.rules import KEY
from versors.rig.character import Character
from versors.rig.mesh import Mesh
from versors.rig.parts import Parts
from versors.rig.rules.correctives import AnyCorrectives, Correctives
from versors.rig.rules.fractional import FractionalHelper
from versors.rig.rules.helpers import AnyHelper, Helper
from versors.rig.skeleton import Skeleton

ORIGINAL = "_VERSORS_"
"""The prefix of the attributes that keep the original JOINTS_n and WEIGHTS_n."""


def read_helpers(root: Fields, skeleton: Skeleton) -> list[AnyHelper]:
    find = _node_finder(root)
    return [
        rules.read_helper(*stored, index, skeleton, find)
        for index, node in enumerate(root.children("nodes"))
        if (stored := _stored(node, "helper"))
    ]


def read_correctives(root: Fields, meshes: Iterable[Mesh]) -> AnyCorrectives | None:
    for owner in root, *root.children("nodes"):
        if stored := _stored(owner, "correctives"):
            return rules.read_correctives(*stored, meshes, _node_finder(root))
    return None


def write_rules(document: Document, old: Parts, new: Character) -> None:
    nodes, names = document.json.get("nodes") or [], new.skeleton.names
    renamed = old.skeleton.names != names  # a rule's name may have stood in for a stale index
    if old.helpers == new.helpers and old.correctives is new.correctives and not renamed:
        return

    def refer(node: int) -> Json:
        return {"node": int(node), "name": names[node]}

    for owner in document.json, *nodes:
        if isinstance(owner.get("extras"), dict) and KEY in owner["extras"]:
            put(owner, "extras", KEY, None)
    for helper in old.helpers:
        if helper.node < len(nodes):
            put(nodes[helper.node], "extensions", CONSTRAINT, None)
    for node in _sources(new):  # only a name leads to it once another tool has renumbered it
        nodes[node]["name"] = names[node]

    for helper in new.helpers:
        own = {"version": rules.version_of(helper), "helper": rules.helper_json(helper, refer)}
        put(nodes[helper.node], "extras", KEY, own)
        if new.vrm and isinstance(helper, FractionalHelper):
            put(nodes[helper.node], "extensions", CONSTRAINT, _constraint(helper))
            declare(document.json, CONSTRAINT)
    if rule := new.correctives:
        content = rules.correctives_json(rule, refer, map(refer, rule.first_targets))
        # Importers and optimisers pass on a joint's extras, but not the document's.
        owner = nodes[rule.sources[0]] if isinstance(rule, Correctives) else document.json
        put(owner, "extras", KEY, {"version": rules.version_of(rule), "correctives": content})


def _sources(character: Character) -> list[int]:
    """The joints that version 2 rules read."""
    rule = character.correctives
    drivers = rule.sources.tolist() if isinstance(rule, Correctives) else []
    return [*(h.source for h in character.helpers if isinstance(h, Helper)), *drivers]


def _constraint(helper: FractionalHelper) -> Json:
    follow = {"source": helper.source, "weight": helper.fraction}
    rule = {"roll": follow | {"rollAxis": "Y"}} if helper.kind == "twist" else {"rotation": follow}
    return {"specVersion": "1.0", "constraint": rule}


def put(owner: Json, field: str, key: str, value: Json | None) -> None:
    others = owner.get(field) or {}
    if not isinstance(others, dict):
        raise FileError(f"the rules cannot be stored, because {field} is not an object")
    kept = {name: entry for name, entry in others.items() if name != key}
    set_or_drop(owner, field, kept | ({key: value} if value else {}))


def _stored(owner: Fields, key: str) -> tuple[Fields, int] | None:
    """The rule at `key` in our extras, and its version."""
    extras = owner.json.get("extras")
    if (
        not isinstance(extras, dict)
        or not isinstance(extras.get(KEY), dict)
        or key not in extras[KEY]
    ):
        return None
    ours = owner.child("extras").child(KEY)
    return ours.child(key), rules.read_version(ours)


def _node_finder(root: Fields) -> rules.Find:
    """Other tools renumber nodes, and leave extras as they are. So the name decides if it can."""
    only: dict[str | None, int | None] = {}
    for index, node in enumerate(root.children("nodes")):
        if name := node.text("name"):
            only[name] = None if name in only else index

    def find(reference: Fields) -> int:
        named = only.get(reference.text("name"))
        return reference.index("node", "nodes") if named is None else named

    return find
