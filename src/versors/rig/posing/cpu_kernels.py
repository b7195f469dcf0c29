"""Local to world: down a skeleton once, with one pose in each lane."""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from versors.arrays import CACHE_LINE
from versors.engine.cpu.flow import leave, loop, when
from versors.engine.cpu.kernel import trusted_kernel
from versors.engine.cpu.lanes import Lanes
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.processor import target
from versors.engine.cpu.rows import gather, gather_triples, scatter
from versors.formulas import matrix
from versors.formulas.primitives import minimum
from versors.rig.posing import formulas
from versors.rig.posing.formulas import Local
from versors.tracks.kernels.sampling import PackedCurves, Sampler
from versors.tracks.kernels.search import Timelines

T = TypeVar("T")

SCRATCH_BYTES_PER_SLOT = 12 * 64
SCRATCH_BYTES_PER_SAMPLED_NODE = 10 * 64


class PackedTree(NamedTuple, Generic[T]):
    """The arrays of a `prepared.Tree`."""

    steps: T  # (nodes, 3)
    shears: T  # (nodes, 3)


class LocalTransforms(NamedTuple, Generic[T]):
    translations: T  # (poses or 1, nodes, 3)
    rotations: T  # (poses or 1, nodes, 4)
    scales: T


def _rows(world: Buffer, tree: PackedTree[Buffer], first: Lanes, stop: Lanes) -> list[Buffer]:
    """Each lane's pose in a flat array. Lanes from `stop` on repeat the last."""
    poses = world.view(16 * tree.steps.shape[0])
    return [poses[minimum(first + lane, stop - 1)] for lane in range(world.width)]


def _descend(
    scratch: Buffer,
    tree: PackedTree[Buffer],
    local: Callable[[Lanes], Local],
    poses: list[Buffer],
    sheared: bool,
) -> None:
    model = tree.shears
    slots = scratch.carve(model.element, 0)[0].view(12, model.width)
    slots[0].store_components(tuple(map(model.constant, matrix.AFFINE_IDENTITY)))
    for step in loop(0, tree.steps.shape[0]):
        node, parent, own = (tree.steps.view(3)[step, k] for k in range(3))
        # The next poses' memory, in order: the processor cannot foresee stores that jump about.
        for first in range(0, 16 * model.width, CACHE_LINE // model.itemsize):
            poses[-1].prefetch(16 * (tree.steps.shape[0] + step * model.width) + first)
        own_transform = local(node)
        shear = tuple(tree.shears.view(3)[node, k] for k in range(3)) if sheared else ()
        world = formulas.to_world(own_transform, shear, partial(slots[parent].load_components, 12))
        slots[own].store_components(world[:12])
        last_row = tuple(map(model.constant, world[12:]))
        scatter([pose.view(16)[node] for pose in poses], world[:12] + last_row)


@trusted_kernel
def pose_from_curves(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    tree: PackedTree[Buffer],
    packed: PackedCurves[Buffer],
    timelines: Timelines[Buffer],
    times: Buffer,
    world: Buffer,
    *,
    single: bool,
    sheared: bool,
) -> None:
    """Leaves with the index of a time that is NaN. A `single` pose gets one lane, and the same
    bits with nothing to transpose."""
    if single:
        target.set(target.get()._replace(register_bytes=world.itemsize))
    sampler = Sampler(scratch, packed, timelines, times)
    nodes, width = tree.steps.shape[0], world.width
    sampled, scratch = sampler.spare_scratch.carve(world.element, nodes, 10, width)

    def local(node: Lanes) -> Local:
        parts = sampled[node].load_components(10)
        return Local(parts[:3], parts[3:7], parts[7:])

    for first in loop(start, stop, width):
        sampler.seek(first, stop)
        # A slerp is one long chain. In a loop of their own, the processor overlaps several.
        for node in loop(0, nodes):
            sampled[node].store_components(sum(formulas.sampled(sampler.sample, node), ()))
        _descend(scratch, tree, local, _rows(world, tree, first, stop), sheared)


@trusted_kernel
def pose_from_arrays(
    start: Lanes,
    stop: Lanes,
    scratch: Buffer,
    tree: PackedTree[Buffer],
    given: LocalTransforms[Buffer],
    world: Buffer,
    *,
    sheared: bool,
) -> None:
    """Leaves with status 0 at a value that is not finite or not a rotation."""

    def local(node: Lanes) -> Local:
        translation = gather_triples([pose.view(3)[node] for pose in translations])
        rotation = gather([pose.view(4)[node] for pose in rotations], 4)
        scale = gather_triples([pose.view(3)[node] for pose in scales])
        own = Local(translation, rotation, scale)
        with when((~formulas.is_valid(own)).any()):
            leave(0)
        return formulas.normalized(own)

    for first in loop(start, stop, world.width):
        translations, rotations, scales = (a.per_lane(first, stop, world.width) for a in given)
        _descend(scratch, tree, local, _rows(world, tree, first, stop), sheared)
