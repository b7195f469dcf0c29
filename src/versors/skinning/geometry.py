"""What a backend gets in place of a skin or a mesh: checked arrays, and facts about them."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from versors import arrays
from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.skinning import learning
from versors.skinning.centres import Bones, find_centres
from versors.skinning.palette import Binding
from versors.skinning.parts import ATTRIBUTES, Parts

MOST_JOINTS = 65_535
NO_JOINT = -1
"""What holds a vertex that has no weight: a joint that never moves."""


class Geometry:
    """The vertices of a skin. All the meshes that draw it share this.

    Attributes:
        parts: checked NumPy arrays. Those that are live hold their first values.
        live: any tensors, or functions that give them, which each call must read anew.
        attributes: those of `ATTRIBUTES` that it has.
        used: the joints with weight, in the order that kernels number them; any `NO_JOINT` last.
    """

    def __init__(self, parts: Parts, live: Parts | None) -> None:
        self.parts, self.live = parts, live
        self.dtype: np.dtype[Any] = parts.positions.dtype
        self.count = len(parts.positions)
        self.morph_count = 0 if parts.morph_positions is None else len(parts.morph_positions)
        self.attributes = tuple(name for name in ATTRIBUTES if getattr(parts, name) is not None)
        self.used = _used_joints(parts.joints, parts.weights)
        self.joint_count = int(self.used.max(initial=-1)) + 1
        self.parameters_behind = (
            tensors.outside_graph(learning.parameters_behind)(live) if live else ()
        )

    def present(self, name: str) -> Any:
        """One of `Parts` as it stands, in a read-only NumPy array."""
        return learning.present_value(self.parts, self.live, name)


@dataclass(frozen=True, eq=False)
class BoundGeometry:
    """Geometry, and which of a call's matrices moves each of its joints.

    Attributes:
        argument: what errors call the matrices.
        last_node: the highest index that the matrices must have.
        too_few: the error if they do not, with the fields `last_node`, `shape` and `count`.
        nodes: (joints,) each joint's matrix; None for the one at its own index.
        inverse_bind: (joints, 4, 4) to apply first, if there are `nodes`.
        one_joint: there is nothing to blend, so all methods agree.
        bones: what to find centres on, if the geometry has none.
        original_weights: the joints and weights to find them by, if not the geometry's.
    """

    geometry: Geometry
    argument: str
    last_node: int
    too_few: str
    nodes: Integers | None = None
    inverse_bind: Floats | None = None
    one_joint: bool = False
    bones: Bones | None = None
    original_weights: tuple[Integers, Floats] | None = None

    def require_nodes(self, shape: tuple[int, ...]) -> None:
        """`shape` is that of the matrices."""
        if shape[-3] <= self.last_node:
            facts = {"last_node": self.last_node, "shape": shape, "count": shape[-3]}
            raise InvalidInputError(self.too_few.format(**facts))

    def joints(self) -> tuple[Integers, Floats]:
        """`nodes` and `inverse_bind`, which a bare skin does not have."""
        assert self.nodes is not None
        assert self.inverse_bind is not None
        return self.nodes, self.inverse_bind

    def binding(self) -> Binding[NDArray[Any]]:
        moves = self.geometry.used != NO_JOINT
        joints = np.where(moves, self.geometry.used, self.geometry.used.max(initial=0))
        rows = np.zeros((len(joints), 4, 4), self.geometry.dtype)
        rows[:] = np.eye(4) if self.inverse_bind is None else self.inverse_bind[joints]
        rows[:, 3, 0] = moves
        return Binding(
            (joints if self.nodes is None else self.nodes[joints]).astype(np.int64), rows
        )

    @property
    def has_live_centres(self) -> bool:
        """Whether they are found from arrays that change."""
        live = self.geometry.live or Parts()
        return any(x is not None for x in (live.positions, live.joints, live.weights))

    def centres(self) -> Floats:
        """(vertices, 3) the geometry's own, or else those on the bones."""
        own: Floats | None = self.geometry.present("centres")
        if own is not None:
            return own
        return self._find_centres() if self.has_live_centres else self._found_centres

    @cached_property
    def _found_centres(self) -> Floats:
        return self._find_centres()

    def _find_centres(self) -> Floats:
        assert self.bones  # a request without them is refused
        present = self.geometry.present
        joints, weights = self.original_weights or (present("joints"), present("weights"))
        found = find_centres(self.bones, present("positions"), joints, weights)
        return arrays.frozen(found, self.geometry.dtype)


def _used_joints(joints: Integers, weights: Floats) -> Integers:
    held = weights > 0
    all_held = held.all()
    counts = np.bincount((joints if all_held else joints[held]).ravel().astype(np.intp, copy=False))
    used = np.flatnonzero(counts)
    if not all_held and not reduce(np.logical_or, held.T).all():
        used = np.append(used, NO_JOINT)
    if len(used) > MOST_JOINTS:
        raise InvalidInputError(f"a skin may use at most {MOST_JOINTS} joints, got {len(used)}")
    return used
