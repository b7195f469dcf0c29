"""Local to world: down a skeleton once, with one pose in each lane."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from versors.engine.cpu.flow import leave, loop, when
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.rows import gather, gather_triples, scatter
from versors.formulas import conversions, matrix, quaternion, vector
from versors.formulas.primitives import Vector
from versors.tracks.kernels.sampling import PackedCurves, Sampler
from versors.tracks.kernels.search import Timelines

T = TypeVar("T")

SCRATCH_BYTES_PER_SLOT = 12 * 64


class Tree(NamedTuple, Generic[T]):
    """Nodes in depth-first order. A slot holds a world transform while children still need it."""

    steps: T  # (nodes, 3) the node, its parent's slot, its own slot; slot 0 holds the identity
    shears: T  # (nodes, 3)


class LocalTransforms(NamedTuple, Generic[T]):
    translations: T  # (poses or 1, nodes, 3)
    rotations: T  # (poses or 1, nodes, 4)
    scales: T


def _descend(
    scratch: Buffer,
    tree: Tree[Buffer],
    local: Callable[[Lanes], tuple[Vector, Vector, Vector]],
    poses: list[Buffer],
) -> None:
    model = tree.shears
    slots = scratch.carve(model.element, 0)[0].view(12, model.width)
    slots[0].store_components(tuple(map(model.constant, matrix.AFFINE_IDENTITY)))
    last_row = tuple(map(model.constant, (0.0, 0.0, 0.0, 1.0)))
    for step in loop(0, tree.steps.shape[0]):
        node, parent, own = (tree.steps.view(3)[step, k] for k in range(3))
        translation, rotation, scale = local(node)
        shear = tuple(tree.shears.view(3)[node, k] for k in range(3))
        linear = matrix.stretch(conversions.to_matrix(rotation), scale, shear)
        world = matrix.compose(
            slots[parent].load_components(12), matrix.to_affine(linear, translation)
        )
        slots[own].store_components(world)
        scatter([pose.view(16)[node] for pose in poses], world + last_row)


@trusted_kernel
def pose_from_curves(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    tree: Tree[Buffer],
    packed: PackedCurves[Buffer],
    timelines: Timelines[Buffer],
    times: Buffer,
    world: Buffer,
) -> None:
    """Curves `3 n` to `3 n + 2` are the translation, rotation and scale of node `n`."""
    sampler = Sampler(scratch, packed, timelines, times)

    def local(node: Lanes) -> tuple[Vector, Vector, Vector]:
        translation, rotation, scale = (
            sampler.sample(3 * node + k, rotation=k == 1) for k in range(3)
        )
        return translation[:3], rotation, scale[:3]

    for first in loop(start, stop, world.width):
        sampler.seek(first, stop)
        _descend(sampler.spare_scratch, tree, local, world.per_lane(first, stop, world.width))


@trusted_kernel
def pose_from_arrays(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    tree: Tree[Buffer],
    given: LocalTransforms[Buffer],
    world: Buffer,
) -> None:
    """Leaves with status 0 at a value that is not finite or not a rotation."""

    def local(node: Lanes) -> tuple[Vector, Vector, Vector]:
        translation = gather_triples([pose.view(3)[node] for pose in translations])
        rotation = gather([pose.view(4)[node] for pose in rotations], 4)
        scale = gather_triples([pose.view(3)[node] for pose in scales])
        with when(
            (~(quaternion.is_rotation(rotation) & vector.is_finite(translation + scale))).any()
        ):
            leave(0)
        return translation, vector.normalize(rotation), scale

    for first in loop(start, stop, world.width):
        translations, rotations, scales = (a.per_lane(first, stop, world.width) for a in given)
        _descend(scratch, tree, local, world.per_lane(first, stop, world.width))
