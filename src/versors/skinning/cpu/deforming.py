"""Running the skinning kernel on NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks
from versors.arrays import Floats
from versors.engine.cpu import threads
from versors.engine.cpu.flow import DONE
from versors.engine.cpu.kernel import Kernel
from versors.errors import InvalidInputError
from versors.skinning.cpu.kernel import BLOCK, deform
from versors.skinning.cpu.packing import pack_columns
from versors.skinning.cpu.shortcuts import shortcut
from versors.skinning.palette import (
    ASK,
    NEEDS_UNSCALED,
    NEIGHBOUR,
    SCRATCH_PER_JOINT,
    UNSCALED,
    Binding,
)

if TYPE_CHECKING:
    from versors.rig.mesh import Mesh
    from versors.skinning.skin import Skin

ATTRIBUTES = ("positions", "normals", "tangents")

_BLOCK_NS = 20.0


@dataclass(slots=True, eq=False)
class Deformed:
    """The result of `deform`. What the mesh lacks, or the call left out, is None."""

    positions: Floats
    """(..., vertices, 3)"""
    normals: Floats | None = None
    """(..., vertices, 3), unit length"""
    tangents: Floats | None = None
    """(..., vertices, 4): a unit direction, and the handedness, which mirroring reverses"""


_NO_OUTPUTS = Deformed(None)  # type: ignore[arg-type]


def deform_arrays(
    skin: Skin,
    world: Floats,
    owner: Skin | Mesh,
    method: str,
    mix: ArrayLike | None,
    morph_weights: ArrayLike | None,
    normals: bool,
    tangents: bool,
    out: Deformed | Floats | None,
    unscaled: Callable[[], Floats] | None,
    centres: Floats | None = None,
) -> Deformed:
    """`world` has the mesh's type, and a matrix for each node of the owner's binding."""
    binding, key = owner._binding, (method, not normals, not tangents)
    dtype, count, leading = skin.dtype, skin._count, world.shape[:-3]
    shares = nothing = skin._nothing
    weights = skin._no_morphs
    skin._require_method(method, mix)
    if mix is not None:
        shares, method = _shares(skin, mix), "mix"
    if method == "natural":
        centres = skin.centres if centres is None else centres
        if centres is None:
            raise InvalidInputError('"natural" needs centres: give them to Skin, or use a Mesh')
        shares = pack_columns([centres])
    if morph_weights is not None:
        weights, leading = _morph_weights(skin, morph_weights, leading)
    kernel, normals, tangents = _kernel(
        skin._kind, method, morph_weights is not None, bool(normals), bool(tangents)
    )

    shape = (*leading, count, 3)
    given = out if isinstance(out, Deformed) else _NO_OUTPUTS if out is None else Deformed(out)
    positions = checks.output(given.positions, "out.positions", shape, dtype)
    result = Deformed(positions)
    flat = [positions.ravel(), nothing, nothing]
    if normals:
        result.normals = checks.output(given.normals, "out.normals", shape, dtype)
        flat[1] = result.normals.ravel()
    if tangents:
        result.tangents = checks.output(given.tangents, "out.tangents", (*shape[:-1], 4), dtype)
        flat[2] = result.tangents.ravel()

    blocks = math.prod(leading) * -(-count // BLOCK)
    scratch_bytes = (len(binding.nodes) + 2) * SCRATCH_PER_JOINT * dtype.itemsize
    poses = spare = (arrays.as_items(world, leading, 3) if leading else world).ravel()
    stride = 16 * world.shape[-3] if poses.size > 16 * world.shape[-3] else 0
    collapsed = NEIGHBOUR if unscaled is None else ASK
    before, after = skin._packed + binding, (stride, collapsed, weights, shares, count)
    while blocks:
        arguments = *before, poses, spare, stride, collapsed, weights, shares, count, *flat
        status = threads.run(kernel, blocks, _BLOCK_NS, scratch_bytes, arguments)
        if status == DONE:
            break
        if status != NEEDS_UNSCALED or unscaled is None:
            raise _bad_matrix(world, binding)
        spare = arrays.as_items(unscaled().astype(dtype), leading, 3).ravel()
        collapsed = UNSCALED
    plain = shares is nothing and morph_weights is None and not leading and world.flags.c_contiguous
    if plain and 0 < blocks * _BLOCK_NS < threads.LEAST_SHARED_NS and not owner._shortcuts.get(key):
        parts = [result.positions, result.normals, result.tangents]
        again = key in owner._shortcuts
        owner._shortcuts[key] = (
            shortcut(kernel, blocks, scratch_bytes, (before, after), world, parts)
            if again
            else None
        )
    return result


def _morph_weights(
    skin: Skin, weights: ArrayLike, leading: tuple[int, ...]
) -> tuple[Floats, tuple[int, ...]]:
    given = checks.finite_floats(weights, "morph_weights", (..., skin.morph_count), skin.dtype)
    if given.shape[:-1] not in ((), leading):
        leading = checks.broadcast_shapes(matrices=leading, morph_weights=given.shape[:-1])
    return arrays.as_items(given, leading, 1), leading


def _shares(skin: Skin, mix: ArrayLike) -> Floats:
    shares = checks.as_floats(mix, "mix", (...,), skin.dtype)
    skin._require_mix_shape(shares.shape)
    checks.require((shares >= 0) & (shares <= 1), shares, "mix", "from 0 to 1")
    return pack_columns([np.broadcast_to(shares, len(skin))[:, None]])


@cache
def _kernel(
    kind: str, method: str, morphs: bool, normals: bool, tangents: bool
) -> tuple[Kernel, bool, bool]:
    """The kernel for a skin's type and attributes, and whether it makes normals and tangents."""
    dtype, *present = kind.split()
    wanted = dict(zip(ATTRIBUTES, (True, normals, tangents), strict=True))
    layout = {name: 3 * k for k, name in enumerate(present) if wanted[name]}
    kernel = deform(dtype, method=method, morphs=morphs, layout=tuple(layout.items()))
    return kernel, "normals" in layout, "tangents" in layout


def _bad_matrix(world: Floats, binding: Binding[NDArray[Any]]) -> InvalidInputError:
    """Say what the kernel stopped at. It looks only at the matrices that the mesh uses."""
    used = np.zeros(world.shape[-3], bool)
    used[binding.nodes] = True
    looked_at = np.where(used[:, None, None], world, np.eye(4))
    checks.require(np.isfinite(looked_at), looked_at, "matrices", "finite")
    checks.require_affine(looked_at, "matrices")
    return InvalidInputError(f"the joints' transforms overflow {world.dtype}")
