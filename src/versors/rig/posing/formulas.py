"""One node's steps from its source to world space, which the CPU and CUDA kernels share."""

from collections.abc import Callable
from typing import NamedTuple

from versors.formulas import quaternion, transforms, vector
from versors.formulas.primitives import Mask, Real, Vector

CURVES_PER_NODE = 3
ROTATION = 1
"""The place of the rotation among a node's curves, and among the parts of `Local`."""


class Local(NamedTuple):
    """A node's transform relative to its parent."""

    translation: Vector
    rotation: Vector
    scale: Vector


def sampled(sample: Callable[..., Vector], node: Real) -> Local:
    """From `sample(curve, rotation=...)`. The curves come node by node, in the order of `Local`."""
    translation, rotation, scale = (
        sample(CURVES_PER_NODE * node + k, rotation=k == ROTATION) for k in range(CURVES_PER_NODE)
    )
    return Local(translation[:3], rotation, scale[:3])


def is_valid(given: Local) -> Mask:
    translation, rotation, scale = given
    return quaternion.is_rotation(rotation) & vector.is_finite(translation + scale)


def normalized(given: Local) -> Local:
    return given._replace(rotation=vector.normalize(given.rotation))


def to_world(local: Local, shear: Vector, load_parent: Callable[[], Vector]) -> Vector:
    """The node's 4x4 matrix. Its parent's 12 components are loaded last, to spare registers."""
    own = transforms.local(*local, shear)
    return transforms.compose(load_parent(), own)
