"""The rules of helper bones and correctives, as JSON in the root layer. See docs/usd.md.

They are glTF's, except that nodes are named by their address, since a stage does not number them.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from versors.errors import FileError
from versors.formats.gltf import rules
from versors.formats.gltf.document import Document, Json
from versors.formats.gltf.fields import Fields
from versors.rig.character import Character
from versors.rig.mesh import Mesh
from versors.rig.rules.correctives import Correctives
from versors.rig.rules.helpers import Helper
from versors.rig.skeleton import Skeleton


def write_rules(
    layer: Any, character: Character, addresses: Mapping[int, str], paths: Mapping[Mesh, str]
) -> None:
    data = {key: value for key, value in layer.customLayerData.items() if key != rules.KEY}
    if character.helpers or character.correctives:
        document = Document({"nodes": [{} for _ in range(len(character.skeleton))]})
        rules.write_rules(document, Character(Skeleton([])), character)
        nodes = document.json["nodes"]
        stored: Json = {
            "version": rules.VERSION,
            "helpers": {
                addresses[helper.node]: nodes[helper.node]["extras"][rules.KEY]["helper"]
                for helper in character.helpers
            },
        }
        if character.correctives:
            owners = character.correctives.first_targets
            stored["correctives"] = document.json["extras"][rules.KEY]["correctives"] | {
                "nodes": [{"at": path} for mesh, path in paths.items() if mesh.node in owners]
            }
        data[rules.KEY] = json.dumps(_replaced(stored, "node", lambda n: {"at": addresses[n]}))
    if data != layer.customLayerData:
        layer.customLayerData = data


def stored_rules(layer: Any) -> Fields:
    place = f"customLayerData.{rules.KEY}"
    try:
        return Fields(json.loads(layer.customLayerData.get(rules.KEY, "{}")), place)
    except (TypeError, ValueError, RecursionError) as error:
        raise FileError(f"{place} must be a string of JSON: {error}") from None


def read_rules(
    stored: Fields, numbers: Mapping[str, int], skeleton: Skeleton, meshes: Iterable[Mesh]
) -> tuple[list[Helper], Correctives | None]:
    if not stored.json:
        return [], None

    def reference(address: Any) -> Json:
        if not isinstance(address, str) or address not in numbers:
            raise stored.error(f"names {address!r}, which is no longer in the file")
        return {"node": numbers[address], "name": skeleton.names[numbers[address]]}

    def extras(**rule: Any) -> Json:
        return {"extras": {rules.KEY: {"version": stored.json.get("version"), **rule}}}

    found = Fields(_replaced(stored.json, "at", reference), stored.place)
    nodes: list[Json] = [{} for _ in range(len(skeleton))]
    for address, rule in found.child("helpers").json.items():
        nodes[reference(address)["node"]] = extras(helper=rule)
    own = extras(correctives=found.json["correctives"]) if "correctives" in found else {}
    root = Fields({"nodes": nodes, **own}, stored.place)
    return rules.read_helpers(root, skeleton), rules.read_correctives(root, skeleton, meshes)


def _replaced(value: Json, key: str, by: Callable[[Any], Json]) -> Json:
    """A copy in which each object that has `key` is replaced."""
    copy: Json = json.loads(json.dumps(value), object_hook=lambda o: by(o[key]) if key in o else o)
    return copy
