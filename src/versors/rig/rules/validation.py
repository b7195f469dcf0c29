"""Whether rules belong to a skeleton and its meshes."""

from collections.abc import Sequence

from versors import checks
from versors.errors import InvalidInputError
from versors.rig.mesh import Mesh
from versors.rig.rules.correctives import AnyCorrectives, Correctives
from versors.rig.rules.cubic import CubicCorrectives
from versors.rig.rules.helpers import AnyHelper, Helper
from versors.rig.skeleton import Skeleton


def for_meshes(rule: AnyCorrectives | None, meshes: Sequence[Mesh]) -> AnyCorrectives | None:
    """Without the nodes whose meshes are gone."""
    if rule is None:
        return None
    if not isinstance(rule, CubicCorrectives):
        checks.instance(rule, "correctives", Correctives)
    nodes = {mesh.node for mesh in meshes}
    kept = {node: first for node, first in rule.first_targets.items() if node in nodes}
    if not kept:
        return None
    return rule if len(kept) == len(rule.first_targets) else rule.replace(first_targets=kept)


def require_fit(
    skeleton: Skeleton,
    meshes: Sequence[Mesh],
    helpers: Sequence[AnyHelper],
    correctives: AnyCorrectives | None,
) -> None:
    nodes = range(len(skeleton))
    for helper in helpers:
        known = helper.node in nodes and helper.source in nodes
        if not known or skeleton.parents[helper.node] != helper.parent:
            raise InvalidInputError(f"the skeleton lacks the helper bone at node {helper.node}")
    sources = [helper.source for helper in helpers if isinstance(helper, Helper)]
    if correctives is not None:
        sources += _sources(correctives, meshes)
    driven = {helper.node for helper in helpers if isinstance(helper, Helper)}
    for node in sources:
        if node not in nodes or node in driven:
            raise InvalidInputError(
                f"a rule follows node {node}, which is a helper bone or is not in the skeleton"
            )


def _sources(rule: AnyCorrectives, meshes: Sequence[Mesh]) -> list[int]:
    """The nodes that it reads, once it is known to fit the meshes."""
    counts = {mesh.node: mesh.skin.morph_count for mesh in meshes}
    for node, first in rule.first_targets.items():
        if counts[node] != (wanted := first + rule.gains.shape[-1]):
            raise InvalidInputError(
                f"the correctives need {wanted} morph targets on node {node}, "
                f"which has {counts[node]}"
            )
    read = rule.pairs if isinstance(rule, CubicCorrectives) else rule.sources
    return list(map(int, read.flat))
