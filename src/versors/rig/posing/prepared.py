"""What a backend gets in place of a skeleton or a clip, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from versors import checks
from versors.arrays import Floats, Integers
from versors.engine.cpu.fast_path import FastPaths
from versors.errors import InvalidInputError
from versors.rig.posing.formulas import ROTATION
from versors.tracks.curves import Curves, Keys

PARTS = ("translations", "rotations", "scales")
"""The parts of a local transform, by the names that errors give them."""

_AT_ZERO = np.zeros(1)

LocalParts = Callable[[int], Floats]
"""Gives one of `PARTS` by its index."""
Posed = tuple[Floats, LocalParts, dict[int, Floats]]
"""World transforms, local ones, and morph weights by node."""


class Rest(NamedTuple):
    """Checked arrays of one type, with a row for each node."""

    translations: Floats
    rotations: Floats
    scales: Floats


class Tree:
    """A skeleton's nodes in depth-first order.

    Attributes:
        steps: (nodes, 3) a node, its parent's slot and its own. A slot holds a world transform
            while children still need it, and slot 0 holds the identity.
    """

    def __init__(self, parents: Integers, names: Sequence[str], rest: Rest, shears: Floats) -> None:
        self.parents, self.rest, self.shears = parents, rest, shears
        self.nodes, self.dtype = len(parents), shears.dtype
        self.sheared = bool(shears.any())
        self.steps = _depth_first(parents, names)
        self.slots = int(self.steps[:, 2].max(initial=0)) + 1


class Animation:
    """A clip's curves on one tree.

    Args:
        driven: the keys of the nodes' transforms, by node and index in `PARTS`.
        weights: the keys of morph weights, by node.

    Attributes:
        transforms: a curve for each part of each node, which is constant if nothing drives it.
        morphs: all the morph weights, in groups of four.
        columns: where each node's weights are among the components of `morphs`.
        fast_paths: the CPU backend's, by the shape of the times.
    """

    def __init__(
        self, tree: Tree, driven: Mapping[tuple[int, int], Keys], weights: Mapping[int, Keys]
    ) -> None:
        transforms = [
            driven.get((node, part))
            or Keys(_AT_ZERO, values[node : node + 1], rotation=part == ROTATION)
            for node in range(tree.nodes)
            for part, values in enumerate(tree.rest)
        ]
        morphs: list[Keys] = []
        self.columns: dict[int, slice] = {}
        for node, keys in weights.items():
            targets = keys.values.shape[1]
            self.columns[node] = slice(4 * len(morphs), 4 * len(morphs) + targets)
            morphs += [keys.components(slice(k, k + 4)) for k in range(0, targets, 4)]
        self.tree, self.fast_paths = tree, FastPaths()
        self.transforms, self.morphs = Curves(transforms, tree.dtype), Curves(morphs, tree.dtype)

    def weights_by_node(self, components: Any) -> dict[int, Any]:
        """From the sampled `morphs`, with their last two axes joined."""
        return {node: components[..., part] for node, part in self.columns.items()}


def require_transforms(translations: Floats, rotations: Floats, scales: Floats) -> None:
    checks.finite_floats(translations, "translations", (..., 3))
    checks.require_rotations(rotations, "rotations")
    checks.finite_floats(scales, "scales", (..., 3))


def _depth_first(parents: Integers, names: Sequence[str]) -> Integers:
    """The steps of a `Tree`. A last child takes over its parent's slot, so a chain needs one."""
    children: list[list[int]] = [[] for _ in range(len(parents) + 1)]  # the roots come last
    for node, parent in enumerate(parents.tolist()):
        children[parent].append(node)
    steps = []
    waiting = [(root, 0, 1) for root in reversed(children[-1])]
    while waiting:
        steps.append(waiting.pop())
        node, _, slot = steps[-1]
        waiting += [
            (child, slot, slot + (k > 0)) for k, child in enumerate(reversed(children[node]))
        ]
    if len(steps) < len(parents):
        node = min(set(range(len(parents))) - {step[0] for step in steps})
        for _ in parents:  # far enough to be on the cycle, and not just below it
            node = int(parents[node])
        raise InvalidInputError(f"node {node} ({names[node]!r}) is its own ancestor: a cycle")
    return np.array(steps, np.uint32).reshape(-1, 3)
