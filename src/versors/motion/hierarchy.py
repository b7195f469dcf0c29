"""A skeleton's nodes: finding and ordering them, and their transforms in the world."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from versors import checks, quat
from versors.arrays import Floats, Integers
from versors.errors import InvalidInputError
from versors.rig.skeleton import Pose, Skeleton


def node_index(skeleton: Skeleton, node: object, name: str) -> int:
    """A node, given by its name or its index."""
    if isinstance(node, str):
        return skeleton.index(node)
    if (index := checks.as_index(node, name)) >= len(skeleton):
        raise InvalidInputError(f"{name} must be a node below {len(skeleton)}, got {node}")
    return index


def parents_first(skeleton: Skeleton) -> Integers:
    return np.argsort(skeleton.depths(), kind="stable")


def generations(skeleton: Skeleton) -> Iterator[Integers]:
    """The nodes at each depth, from the roots down."""
    depths = skeleton.depths()
    order = np.argsort(depths, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(depths[order])) + 1)


def world_rotations(pose: Pose) -> Floats:
    """(..., nodes, 4) the product of the rotations down to each node, whatever the scales."""
    rotations = np.array(pose.rotations, np.float64)
    for nodes in list(generations(pose.skeleton))[1:]:
        above = rotations[..., pose.skeleton.parents[nodes], :]
        rotations[..., nodes, :] = quat.multiply(above, rotations[..., nodes, :])
    return rotations


def finite_world(pose: Pose) -> Floats:
    """Large scales multiply down a chain. What is left must bear squaring."""
    world, most = pose.world, np.sqrt(np.finfo(pose.world.dtype).max) / 1e3
    if not (-most < world.min(initial=0) and world.max(initial=0) < most):
        raise InvalidInputError(f"the nodes' transforms in the world must stay under {most:.0e}")
    return world


def size_of(skeleton: Skeleton) -> float:
    """The diagonal of the box around the nodes at rest, or 1 if they are all in one place."""
    places = finite_world(skeleton.pose())[:, :3, 3].astype(np.float64)
    return (float(np.linalg.norm(np.ptp(places, axis=0))) if len(places) else 0.0) or 1.0
