"""What a file held when it was read, so that a writer can tell what has changed."""

from typing import NamedTuple

import numpy as np

from versors.rig.clip import Clip
from versors.rig.helper_names import added_nodes
from versors.rig.mesh import Mesh
from versors.rig.rules.constraints import Constraint
from versors.rig.rules.correctives import AnyCorrectives
from versors.rig.rules.helpers import AnyHelper
from versors.rig.skeleton import Skeleton
from versors.rig.visibility import Flags, visible_nodes


class Parts(NamedTuple):
    """Named as in `Character`. Unlike there, no helpers are baked into clips that lack them."""

    skeleton: Skeleton
    meshes: tuple[Mesh, ...] = ()
    clips: tuple[Clip, ...] = ()
    helpers: tuple[AnyHelper, ...] = ()
    correctives: AnyCorrectives | None = None
    hidden_nodes: frozenset[int] = frozenset()
    constraints: tuple[Constraint, ...] = ()

    def helper_nodes(self) -> set[int]:
        """The nodes that a fix added, by their rules or their names. Only these may be removed."""
        return {*added_nodes(self.skeleton), *(helper.node for helper in self.helpers)}

    def visible(self) -> Flags:
        """(nodes,) which are drawn at rest."""
        return visible_nodes(self.skeleton, self.hidden_nodes, (), np.zeros(()))
