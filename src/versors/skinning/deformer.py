"""The deformer behind `Skin.deform` and `Mesh.deform`, and the one place that picks a backend."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.engine.cpu.fast_path import FastPath
from versors.skinning.centres import Bones
from versors.skinning.cpu.deforming import CpuDeformer
from versors.skinning.geometry import BoundGeometry
from versors.skinning.methods import METHODS, NEED_CENTRES
from versors.skinning.parts import Parts
from versors.skinning.request import Deformed, Request, checked_method
from versors.skinning.tensors import deforming as stepwise

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend

FindBones = Callable[[Any, Integers, Floats], Bones]
"""From a skeleton, the joints' nodes and their inverse bind matrices."""


class Deformer:
    """Serves requests for one bound geometry. A copy or a pickle starts with empty caches.

    Args:
        bound: what to deform.
        find_bones: for a geometry that can find its centres on the skeleton of a pose.
    """

    def __init__(self, bound: BoundGeometry, find_bones: FindBones | None = None) -> None:
        self.bound, self._find_bones, self._cpu = bound, find_bones, CpuDeformer(bound)
        self._live, self._fast_paths = bound.geometry.live, self._cpu.fast_paths
        self._with_bones: WeakKeyDictionary[Any, Deformer] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return Deformer, (self.bound, self._find_bones)

    def with_bones(self, skeleton: Any) -> Deformer:
        """A deformer that also has the bones of `skeleton`, and is cached while that lives."""
        if self._find_bones is None:
            return self
        if (known := self._with_bones.get(skeleton)) is not None:
            return known
        self.bound.require_nodes((len(skeleton), 4, 4))
        bones = self._find_bones(skeleton, *self.bound.joints())
        return self._with_bones.setdefault(skeleton, Deformer(replace(self.bound, bones=bones)))

    def repeat(
        self, world: Any, weights: Any, skeleton: Any, method: str, normals: bool, tangents: bool
    ) -> Deformed | None:
        """The result of a small call with no other options, if it is like earlier ones. Making a
        `Request` would take a good part of its time."""
        if type(world) is np.ndarray and type(method) is str and not self._live:
            key = method, not normals, not tangents, weights is None
            if again := self._fast_paths.get(key) or self.fast_path(skeleton, key):
                if weights is None:
                    return again(world)  # type: ignore[no-any-return]
                return again(world, weights) if type(weights) is np.ndarray else None
        return None

    def fast_path(self, skeleton: Any, key: tuple[Any, ...]) -> FastPath | None:
        """One of `CpuDeformer.fast_paths`, for poses of `skeleton`."""
        chosen = self.with_bones(skeleton) if key[0] in NEED_CENTRES and not self._live else self
        return chosen._fast_paths.get(key)

    def deform(self, request: Request, skeleton: Any = None) -> Deformed:
        """`skeleton` is that of the pose, if there is one."""
        if not isinstance(request.method, str) or request.method not in NEED_CENTRES:
            skeleton = None
        if not self._live and not tensors.among(request.world, request.mix, request.morph_weights):
            return (self if skeleton is None else self.with_bones(skeleton))._cpu.deform(request)
        tensors.refuse_out(request.out)
        if tensors.is_compiling():  # a function cannot enter the graph
            needed = METHODS[checked_method(request.method, request.mix)].rotations
            request = Request(*request[:-1], request.unscaled_world() if needed else None)
        live = [part() if callable(part) else part for part in self._live or ()]
        return Deformed(*tensors.call(self, skeleton, *request, *live))

    def __call__(self, backend: Backend, skeleton: Any, *values: Any) -> tuple[Any, ...]:
        """Positions, normals and tangents as tensors. `values` are a `Request`, then any live
        `Parts`. This is the form in which `torch.compile` lets two objects enter its graph."""
        chosen = self if skeleton is None else self.with_bones(skeleton)
        count = len(Request._fields)
        bound, request, live = chosen.bound, Request(*values[:count]), Parts(*values[count:])
        on_host = partial(_on_host, backend, chosen._cpu, request)
        if backend.on_cpu and not backend.tracked and not self._live:
            return tuple(x if x is None else backend.from_numpy(x) for x in on_host())
        checked = stepwise.checked(backend, bound, request, on_host)
        if backend.all_on_gpu and not self._live:
            from versors.skinning.cuda import deforming as cuda  # slow to import

            return cuda.deform(backend, bound, checked, on_host)
        return stepwise.deform(backend, bound, checked, live, on_host)

    def joint_matrices(self, world: Any) -> Any:
        """(..., joints, 4, 4) from bind to posed, for a geometry that is bound to nodes."""
        if tensors.among(world):
            return tensors.call(stepwise.joint_matrices, self.bound, world)
        nodes, inverse_bind = self.bound.joints()
        return self._cpu.checked(world)[..., nodes, :, :] @ inverse_bind


def _on_host(backend: Backend, cpu: CpuDeformer, request: Request) -> tuple[Any, ...]:
    """The result of the CPU's kernels on the values of tensors, or their error."""
    given = Request(*map(backend.to_numpy, request))
    if request.unscaled is not None:
        given = given._replace(unscaled=lambda: backend.to_numpy(request.unscaled_world()))
    result = cpu.deform(given)
    return result.positions, result.normals, result.tangents
