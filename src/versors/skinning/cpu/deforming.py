"""Running the skinning kernel on NumPy arrays."""

import math
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks
from versors.arrays import Floats
from versors.engine.cpu import fast_path, threads
from versors.engine.cpu.flow import DONE
from versors.engine.cpu.kernel import Kernel, register_bytes
from versors.errors import InvalidInputError
from versors.skinning.cpu import aligned, kernel, packing
from versors.skinning.cpu.kernel import PackedMesh
from versors.skinning.cpu.palette import ASK, NEEDS_UNSCALED, NEIGHBOUR, SCRATCH_PER_JOINT, UNSCALED
from versors.skinning.geometry import BoundGeometry, Geometry
from versors.skinning.methods import NEED_CENTRES
from versors.skinning.request import Deformed, Request, chosen_method, require_mix_shape

_VERTEX_NS = 1.25
_LEAST_ALIGNED = 30_000  # vertices
_NO_OUTPUTS = Deformed(None)  # type: ignore[arg-type]
_packed: WeakKeyDictionary[Geometry, PackedMesh[NDArray[Any]]] = WeakKeyDictionary()


class _Plan(NamedTuple):
    """What all requests with the same options share."""

    kernel: Kernel
    mesh_and_binding: tuple[NDArray[Any], ...]
    scratch_bytes: int
    block: int  # its vertices
    own_input: Floats
    nothing: Floats  # for an argument that the kernel does not read
    normals: bool
    tangents: bool


class CpuDeformer:
    """Packs its geometry at the first request, since many jobs load a mesh and never deform it."""

    def __init__(self, bound: BoundGeometry) -> None:
        self._bound, self._dtype = bound, bound.geometry.dtype
        self._plans: dict[tuple[Any, ...], _Plan] = {}
        self.fast_paths = fast_path.FastPaths()
        """Functions of the matrices and any morph weights, by method and by whether normals,
        tangents and those weights are left out."""

    def checked(self, world: Any) -> Floats:
        """The matrices in the geometry's type. The kernel checks their values."""
        usual = type(world) is np.ndarray and world.dtype is self._dtype and world.ndim > 2
        if not usual or world.shape[-2:] != (4, 4):
            world = checks.as_floats(
                world, self._bound.argument, (..., "joints", 4, 4), self._dtype
            )
        if world.shape[-3] <= self._bound.last_node:
            self._bound.require_nodes(world.shape)
        return world  # type: ignore[no-any-return]

    def deform(self, request: Request) -> Deformed:
        world, method, mix, weights, normals, tangents, out, unscaled = request
        world, dtype, count = self.checked(world), self._dtype, self._bound.geometry.count
        key = method, not normals, not tangents, weights is None, mix is None
        plan = self._plans.get(key) if type(method) is str else None
        if plan is None:
            plan = self._plans.setdefault(key, self._plan(request))
        build, fixed, scratch_bytes, block, own_input, nothing, normals, tangents = plan
        leading = world.shape[:-3]
        if mix is not None:
            own_input = self._shares(mix)
        if weights is not None:
            weights, leading = self._morph_weights(weights, leading)

        shape = (*leading, count, 3)
        given = out if isinstance(out, Deformed) else _NO_OUTPUTS if out is None else Deformed(out)
        positions = checks.output(given.positions, "out.positions", shape, dtype)
        result, flat = Deformed(positions), [positions.ravel(), nothing, nothing]
        if normals:
            result.normals = checks.output(given.normals, "out.normals", shape, dtype)
            flat[1] = result.normals.ravel()
        if tangents:
            result.tangents = checks.output(given.tangents, "out.tangents", (*shape[:-1], 4), dtype)
            flat[2] = result.tangents.ravel()

        blocks, block_ns = math.prod(leading) * -(-count // block), block * _VERTEX_NS
        poses = (arrays.as_items(world, leading, 3) if leading else world).ravel()
        stride = 16 * world.shape[-3] if poses.size > 16 * world.shape[-3] else 0
        rule = NEIGHBOUR if unscaled is None else ASK
        step = 0 if weights is None or len(weights) == 1 else weights.shape[1]
        inputs = nothing if weights is None else weights.ravel(), step, own_input, count
        arguments = *fixed, poses, poses, stride, rule, *inputs, *flat
        status = threads.run(build, blocks, block_ns, scratch_bytes, arguments) if blocks else DONE
        if status == NEEDS_UNSCALED:
            spare = arrays.as_items(request.unscaled_world().astype(dtype), leading, 3).ravel()
            arguments = *fixed, poses, spare, stride, UNSCALED, *inputs, *flat
            status = threads.run(build, blocks, block_ns, scratch_bytes, arguments)
        if status != DONE:
            raise self._bad_matrix(world)

        plain = mix is None and out is None and not leading and world.flags.c_contiguous
        small = plain and 0 < blocks * block_ns < threads.LEAST_SHARED_NS
        if small and self.fast_paths.is_due(key[:4]):
            given_inputs = (world,) if weights is None else (world, weights[0])
            self.fast_paths[key[:4]] = _fast_path(plan, blocks, given_inputs, rule, result)
        return result

    def _plan(self, request: Request) -> _Plan:
        geometry, method = self._bound.geometry, chosen_method(self._bound, request)
        wanted, morphs = request.attributes(geometry), request.morph_weights is not None
        layout = tuple((name, 3 * geometry.attributes.index(name)) for name in wanted)
        itemsize = self._dtype.itemsize
        per_joint = SCRATCH_PER_JOINT + aligned.scratch_per_joint(register_bytes(), itemsize)
        binding = packing.pack_binding(self._bound.binding(), self._mesh.extent[0])
        nothing = np.empty(0, self._dtype)
        types = self._dtype, self._mesh.joints.dtype
        return _Plan(
            kernel=kernel.deform(types, method=method, morphs=morphs, layout=layout),
            mesh_and_binding=self._mesh + binding,
            scratch_bytes=(len(binding.nodes) + 3) * per_joint * itemsize,
            block=packing.vertices_per_block(self._dtype),
            own_input=self._centres if method in NEED_CENTRES else nothing,
            nothing=nothing,
            normals="normals" in wanted,
            tangents="tangents" in wanted,
        )

    @cached_property
    def _mesh(self) -> PackedMesh[NDArray[Any]]:
        geometry = self._bound.geometry
        if geometry not in _packed:
            _packed[geometry] = packing.pack_mesh(geometry)
        return _packed[geometry]

    @cached_property
    def _centres(self) -> Floats:
        return packing.pack_attributes([self._bound.centres()], self._mesh.places)

    def _morph_weights(
        self, weights: ArrayLike, leading: tuple[int, ...]
    ) -> tuple[Floats, tuple[int, ...]]:
        shape = ..., self._bound.geometry.morph_count
        given = checks.finite_floats(weights, "morph_weights", shape, self._dtype)
        if given.shape[:-1] not in ((), leading):
            leading = checks.broadcast_shapes(matrices=leading, morph_weights=given.shape[:-1])
        return arrays.as_items(given, leading, 1), leading

    def _shares(self, mix: ArrayLike) -> Floats:
        geometry, shares = self._bound.geometry, checks.as_floats(mix, "mix", (...,), self._dtype)
        require_mix_shape(geometry, shares.shape)
        checks.require((shares >= 0) & (shares <= 1), shares, "mix", "from 0 to 1")
        places = self._mesh.places.ravel()
        return (
            shares.take(places)
            if shares.size > 1
            else np.full(len(places), shares.item(), self._dtype)
        )

    def _bad_matrix(self, world: Floats) -> InvalidInputError:
        """Say what the kernel stopped at. It looks only at the matrices that the mesh uses."""
        used = np.zeros(world.shape[-3], bool)
        used[self._bound.binding().nodes] = True
        looked_at = np.where(used[:, None, None], world, np.eye(4))
        checks.require(np.isfinite(looked_at), looked_at, "matrices", "finite")
        checks.require_affine(looked_at, "matrices")
        return InvalidInputError(f"the joints' transforms overflow {world.dtype}")


def _fast_path(
    plan: _Plan, blocks: int, given: tuple[Floats, ...], rule: int, result: Deformed
) -> fast_path.FastPath:
    """For a pose and any morph weights that are laid out as `given`, arrays like `result`'s."""
    inputs = [fast_path.Input(each) for each in given]
    poses, weights = (*inputs, plan.nothing)[:2]
    made = result.positions, result.normals, result.tangents
    # Aligning takes a microsecond. Only wide stores straddle cache lines often enough to repay it.
    wide = register_bytes() == arrays.CACHE_LINE and len(result.positions) > _LEAST_ALIGNED
    parts = [None if x is None else fast_path.Output(x.shape, x.dtype, aligned=wide) for x in made]
    start = 0, blocks, fast_path.scratch(plan.scratch_bytes), *plan.mesh_and_binding
    arguments = *start, poses, poses, 0, rule, weights, 0, plan.own_input, len(result.positions)
    arguments += tuple(part or plan.nothing for part in parts)
    ns = len(result.positions) * _VERTEX_NS
    return fast_path.prepare(plan.kernel, arguments, inputs, parts, ns=ns, combine=Deformed)
