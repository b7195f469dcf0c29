"""The rules of helper bones and correctives in `extras`. docs/helper-bones.md gives the format."""

from collections.abc import Callable, Iterable
from typing import Any, get_args

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.errors import FileError
from versors.formats.gltf.document import Document, Json, set_or_drop
from versors.formats.gltf.extensions import CONSTRAINT, declare
from versors.formats.gltf.fields import Fields
from versors.rig.character import Character
from versors.rig.mesh import Mesh
from versors.rig.parts import Parts
from versors.rig.rules.correctives import TERMS, Correctives, Look
from versors.rig.rules.helpers import Helper, Kind
from versors.rig.skeleton import Skeleton

VERSION = 1
KEY = "versors"
ORIGINAL = "_VERSORS_"
"""The prefix of the attributes that keep the original JOINTS_n and WEIGHTS_n."""


def read_helpers(root: Fields, skeleton: Skeleton) -> list[Helper]:
    helpers, find = [], _node_finder(skeleton)
    for index, node in enumerate(root.children("nodes")):
        if rule := _ours(node, "helper"):
            bind, offset = (_matrix(rule, key) for key in ("bind", "offset"))
            kind, source = (
                rule.choice("kind", get_args(Kind)),
                find(rule.child("source")),
            )
            parent = int(skeleton.parents[index])
            if parent < 0:
                raise rule.error("a helper bone must have a parent")
            helpers.append(
                Helper(
                    index,
                    parent,
                    source,
                    kind,
                    rule.number("fraction"),
                    rule.number("swell"),
                    bind,
                    offset,
                )
            )
    return helpers


def read_correctives(
    root: Fields, skeleton: Skeleton, meshes: Iterable[Mesh]
) -> Correctives | None:
    rule = _ours(root, "correctives")
    if not rule:
        return None
    count, drivers = rule.integer("count", least=1), rule.children("drivers")
    targets = {mesh.node: mesh.skin.morph_count for mesh in meshes}
    find = _node_finder(skeleton)
    nodes = [find(node) for node in rule.children("nodes")]
    if not drivers or any(targets.get(node, 0) < count for node in nodes):
        raise rule.error(f"needs drivers, and nodes with {count} morph targets or more")
    with rule.blamed():
        binds = quat.normalize(quat.from_xyzw([driver.numbers("bind", 4) for driver in drivers]))
    return Correctives(
        {node: targets[node] - count for node in nodes},
        np.array([[find(driver.child(key)) for key in ("parent", "source")] for driver in drivers]),
        binds.astype(np.float64),
        np.array(
            [d.numbers("gains", len(TERMS) * count).reshape(-1, count) for d in drivers], np.float64
        ),
        rule.choice("look", get_args(Look)),
    )


def write_rules(document: Document, old: Character | Parts, new: Character) -> None:
    nodes, names = document.json.get("nodes") or [], new.skeleton.names

    def reference(node: Any) -> Json:
        return {"node": int(node), "name": names[node]}

    renamed = old.skeleton.names != names  # a rule's name may have stood in for a stale index
    if old.helpers != new.helpers or renamed:
        for helper in old.helpers:
            if helper.node < len(nodes):
                put(nodes[helper.node], "extras", KEY, None)
                put(nodes[helper.node], "extensions", CONSTRAINT, None)
        for helper in new.helpers:
            rule = {"source": reference(helper.source), "kind": helper.kind}
            rule |= {"fraction": helper.fraction, "swell": helper.swell}  # type: ignore[dict-item]
            rule |= {key: getattr(helper, key).T.ravel().tolist() for key in ("bind", "offset")}
            put(nodes[helper.node], "extras", KEY, {"version": VERSION, "helper": rule})
            if new.vrm:
                put(nodes[helper.node], "extensions", CONSTRAINT, _constraint(helper))
        if new.vrm and new.helpers:
            declare(document.json, CONSTRAINT)

    if old.correctives is not new.correctives or (renamed and new.correctives):
        stored = None
        if rules := new.correctives:
            drivers = [
                {
                    "parent": reference(a),
                    "source": reference(b),
                    "bind": bind.tolist(),
                    "gains": [float(f"{x:.9g}") for x in gains.flat],
                }
                for (a, b), bind, gains in zip(
                    rules.pairs, quat.to_xyzw(rules.binds), rules.gains, strict=True
                )
            ]
            content = {
                "count": rules.gains.shape[-1],
                "look": rules.look,
                "nodes": list(map(reference, rules.first_targets)),
                "drivers": drivers,
            }
            stored = {"version": VERSION, "correctives": content}
        put(document.json, "extras", KEY, stored)


def _constraint(helper: Helper) -> Json:
    follow = {"source": helper.source, "weight": helper.fraction}
    rule = {"roll": follow | {"rollAxis": "Y"}} if helper.kind == "twist" else {"rotation": follow}
    return {"specVersion": "1.0", "constraint": rule}


def put(owner: Json, field: str, key: str, value: Json | None) -> None:
    others = owner.get(field) or {}
    if not isinstance(others, dict):
        raise FileError(f"the rules cannot be stored, because {field} is not an object")
    kept = {name: entry for name, entry in others.items() if name != key}
    set_or_drop(owner, field, kept | ({key: value} if value else {}))


def _ours(owner: Fields, key: str) -> Fields | None:
    extras = owner.json.get("extras")
    if (
        not isinstance(extras, dict)
        or not isinstance(extras.get(KEY), dict)
        or key not in extras[KEY]
    ):
        return None
    ours = owner.child("extras").child(KEY)
    if (version := ours.integer("version", least=1)) > VERSION:
        raise ours.error(
            f"is of version {version}, and this Versors reads up to {VERSION}: upgrade it"
        )
    return ours.child(key)


def _node_finder(skeleton: Skeleton) -> Callable[[Fields], int]:
    """Other tools renumber nodes, and leave extras as they are. So the name decides if it can."""
    only: dict[str | None, int | None] = {}
    for index, name in enumerate(skeleton.names):
        only[name] = None if name in only else index

    def find(reference: Fields) -> int:
        named = only.get(reference.text("name"))
        return reference.index("node", "nodes") if named is None else named

    return find


def _matrix(rule: Fields, key: str) -> Floats:
    matrix = rule.numbers(key, 16).reshape(4, 4).T.astype(np.float64)
    if not np.linalg.det(matrix[:3, :3]) or np.abs(matrix[3] - [0, 0, 0, 1]).max() > 1e-4:
        raise rule.error(f"{key} must be an affine matrix that can be inverted")
    return matrix
