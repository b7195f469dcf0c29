"""The rules of helper bones and correctives as JSON, for any format. See docs/helper-bones.md.

A format says where the JSON goes, and how it refers to a node.
"""

from collections.abc import Callable, Iterable
from typing import Any, get_args

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.formats.fields import Fields
from versors.rig.clip import NODE_PATHS
from versors.rig.helper_names import Look, corrective_look
from versors.rig.mesh import Mesh
from versors.rig.rules import cubic
from versors.rig.rules.correctives import AnyCorrectives, Correctives
from versors.rig.rules.cubic import CubicCorrectives
from versors.rig.rules.fractional import FractionalHelper, HelperKind
from versors.rig.rules.helpers import AnyHelper, Helper
from versors.rig.rules.terms import TERMS
from versors.rig.skeleton import Skeleton

KEY = "versors"
LATEST_VERSION = 2

Json = dict[str, Any]
Refer = Callable[[int], Json]
"""From a node to the object that stands for it in a file."""
Find = Callable[[Fields], int]
"""The way back."""


def version_of(rule: AnyHelper | AnyCorrectives) -> int:
    return 2 if isinstance(rule, Helper | Correctives) else 1


def read_version(owner: Fields, default: int | None = None) -> int:
    if (version := owner.integer("version", default, least=1)) > LATEST_VERSION:
        raise owner.error(
            f"is of version {version}, and this Versors reads up to {LATEST_VERSION}: upgrade it"
        )
    return version


def helper_json(helper: AnyHelper, refer: Refer) -> Json:
    if isinstance(helper, FractionalHelper):
        return {
            "source": refer(helper.source),
            "kind": helper.kind,
            "fraction": helper.fraction,
            "swell": helper.swell,
            "bind": helper.bind.T.ravel().tolist(),
            "offset": helper.offset.T.ravel().tolist(),
        } | ({} if helper.look == "dqs" else {"look": helper.look})
    return {
        "look": helper.look,
        "source": refer(helper.source),
        "sourceBindRotation": _shortest(np.roll(helper.bind, -1)),
        "restTranslation": _shortest(helper.translation),
        "restRotation": _shortest(np.roll(helper.rotation, -1)),
        "radius": _shortest(helper.radius),
        "gains": dict(zip(NODE_PATHS, _shortest(helper.gains.T.reshape(3, 3, TERMS)), strict=True)),
    }


def read_helper(rule: Fields, version: int, node: int, skeleton: Skeleton, find: Find) -> AnyHelper:
    parent, source = int(skeleton.parents[node]), find(rule.child("source"))
    if parent < 0:
        raise rule.error("a helper bone must have a parent")
    if version == 1:
        return FractionalHelper(
            node,
            parent,
            source,
            rule.choice("kind", get_args(HelperKind)),
            rule.number("fraction"),
            rule.number("swell"),
            _matrix(rule, "bind"),
            _matrix(rule, "offset"),
            rule.choice("look", get_args(Look), "dqs"),
        )
    gains = [rule.child("gains").rows(path, 3, TERMS) for path in NODE_PATHS]
    with rule.naming():
        return Helper(
            node,
            parent,
            source,
            bind=_rotation(rule, "sourceBindRotation"),
            translation=rule.numbers("restTranslation", 3),
            rotation=_rotation(rule, "restRotation"),
            gains=np.concatenate(gains).T,
            radius=rule.number("radius"),
            look=rule.choice("look", get_args(Look)),
        )


def correctives_json(rule: AnyCorrectives, refer: Refer, owners: Iterable[Json]) -> Json:
    """`owners` stand for the nodes that have the morph targets."""
    if isinstance(rule, CubicCorrectives):
        drivers = [
            {
                "parent": refer(parent),
                "source": refer(source),
                "bind": bind.tolist(),
                "gains": [float(f"{x:.9g}") for x in gains.flat],
            }
            for (parent, source), bind, gains in zip(
                rule.pairs.tolist(), quat.to_xyzw(rule.binds), rule.gains, strict=True
            )
        ]
    else:
        drivers = [
            {
                "source": refer(source),
                "sourceBindRotation": _shortest(np.roll(bind, -1)),
                "gains": _shortest(gains.T),
            }
            for source, bind, gains in zip(
                rule.sources.tolist(), rule.binds, rule.gains, strict=True
            )
        ]
    count = rule.gains.shape[-1]
    return {"count": count, "look": rule.look, "nodes": list(owners), "drivers": drivers}


def read_correctives(
    rule: Fields, version: int, meshes: Iterable[Mesh], find: Find
) -> AnyCorrectives | None:
    """None if another tool kept the rule, but dropped every morph target."""
    count, drivers = rule.integer("count", least=1), rule.children("drivers")
    morphs = {mesh.node: mesh.skin.morphs for mesh in meshes if mesh.skin.morphs}
    if version > 1 and not morphs:
        return None
    targets = {node: len(own.positions) for node, own in morphs.items()}
    # Optimisers move meshes to new nodes, so the targets' names decide if they can.
    named = [n for n, own in morphs.items() if own.names and corrective_look(own.names[-1])]
    nodes = named if named and version > 1 else [find(node) for node in rule.children("nodes")]
    if not drivers or any(targets.get(node, 0) < count for node in nodes):
        raise rule.error(f"needs drivers, and nodes with {count} morph targets or more")
    first_targets = {node: targets[node] - count for node in nodes}
    look = rule.choice("look", get_args(Look))
    if version == 1:
        pairs = [[find(driver.child(key)) for key in ("parent", "source")] for driver in drivers]
        gains = [d.numbers("gains", len(cubic.TERMS) * count).reshape(-1, count) for d in drivers]
        with rule.naming():
            binds = quat.normalize(quat.from_xyzw([d.numbers("bind", 4) for d in drivers]))
        return CubicCorrectives(
            first_targets, np.array(pairs), binds.astype(np.float64), np.array(gains, float), look
        )
    return Correctives(
        first_targets,
        np.array([find(driver.child("source")) for driver in drivers]),
        np.array([_rotation(driver, "sourceBindRotation") for driver in drivers]),
        np.array([driver.rows("gains", count, TERMS).T for driver in drivers]),
        look,
    )


def _shortest(values: Floats | float) -> Any:
    """As nested lists, with the fewest digits that give the same float32."""
    return np.asarray(values, np.float32).astype(str).astype(np.float64).tolist()


def _rotation(rule: Fields, key: str) -> Floats:
    xyzw = rule.numbers(key, 4)
    if abs(np.linalg.norm(xyzw.astype(np.float64)) - 1) > 0.01:
        raise rule.error(f"{key} must be a unit quaternion, got {xyzw.tolist()}")
    return np.roll(xyzw, 1)


def _matrix(rule: Fields, key: str) -> Floats:
    matrix = rule.numbers(key, 16).reshape(4, 4).T.astype(np.float64)
    if not np.linalg.det(matrix[:3, :3]) or np.abs(matrix[3] - [0, 0, 0, 1]).max() > 1e-4:
        raise rule.error(f"{key} must be an affine matrix that can be inverted")
    return matrix
