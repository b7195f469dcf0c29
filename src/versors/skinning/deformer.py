"""The deformer behind `Skin.deform` and `Mesh.deform`, and the one place that picks a backend."""

from __future__ import annotations

from collections.abc import Callable, Sized
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.skinning.centres import Bones
from versors.skinning.cpu.deforming import CpuDeformer
from versors.skinning.geometry import BoundGeometry
from versors.skinning.methods import METHODS
from versors.skinning.parts import Parts
from versors.skinning.request import Deformed, Request, chosen_method
from versors.skinning.tensors import deforming as stepwise

if TYPE_CHECKING:
    from versors.engine.tensors.backend import Backend

T = TypeVar("T", bound=Sized)
FindBones = Callable[[T, Integers, Floats], Bones]
"""From a skeleton, the joints' nodes and their inverse bind matrices."""


class Deformer:
    """Serves requests for one bound geometry. A copy or a pickle starts with empty caches."""

    def __init__(self, bound: BoundGeometry) -> None:
        self.bound, self._cpu = bound, CpuDeformer(bound)
        self._live, self._fast_paths = bound.geometry.live, self._cpu.fast_paths
        self._with_bones: WeakKeyDictionary[Any, Deformer] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return Deformer, (self.bound,)

    def with_bones(self, skeleton: T, find: FindBones[T]) -> Deformer:
        """A deformer that also has the bones of `skeleton`, and is cached while that lives."""
        if tensors.is_compiling():
            from versors.skinning.tensors.compiling import constant

            return constant(Deformer.with_bones, self, skeleton, find)  # type: ignore[no-any-return]
        if (known := self._with_bones.get(skeleton)) is not None:
            return known
        bound = self.bound
        bound.require_nodes((len(skeleton), 4, 4))
        made = Deformer(replace(bound, bones=find(skeleton, *bound.joints())))
        return self._with_bones.setdefault(skeleton, made)

    def repeat(self, world: Any, method: str, normals: bool, tangents: bool) -> Deformed | None:
        """The result of a small call with no other options, if it is like earlier ones. Making a
        `Request` would take a good part of its time."""
        if type(world) is np.ndarray and type(method) is str:
            again = self._fast_paths.get((method, not normals, not tangents))
            return again and again(world)
        return None

    def deform(self, request: Request) -> Deformed:
        if not self._live and not tensors.among(request.world, request.mix, request.morph_weights):
            return self._cpu.deform(request)
        tensors.refuse_out(request.out)
        if tensors.is_compiling():  # a function cannot enter the graph
            needed = METHODS[chosen_method(self.bound, request)].rotations
            request = Request(*request[:-1], request.unscaled_world() if needed else None)
        live = [part() if callable(part) else part for part in self._live or ()]
        return Deformed(*tensors.call(_deform_tensors, self, *request, *live))

    def joint_matrices(self, world: Any) -> Any:
        """(..., joints, 4, 4) from bind to posed, for a geometry that is bound to nodes."""
        if tensors.among(world):
            return tensors.call(stepwise.joint_matrices, self.bound, world)
        nodes, inverse_bind = self.bound.joints()
        return self._cpu.checked(world)[..., nodes, :, :] @ inverse_bind

    def on_host(self, backend: Backend, request: Request) -> tuple[Any, ...]:
        """The result of the CPU's kernels on the values of tensors, or their error."""
        given = Request(*map(backend.to_numpy, request))
        if request.unscaled is not None:
            given = given._replace(unscaled=lambda: backend.to_numpy(request.unscaled_world()))
        result = self._cpu.deform(given)
        return result.positions, result.normals, result.tangents


def _deform_tensors(backend: Backend, deformer: Deformer, *values: Any) -> tuple[Any, ...]:
    """`values` are a `Request`, then any live `Parts`. Gives positions, normals and tangents."""
    count, bound = len(Request._fields), deformer.bound
    request, live = Request(*values[:count]), Parts(*values[count:])

    def on_host() -> tuple[Any, ...]:
        return deformer.on_host(backend, request)

    if backend.on_cpu and not backend.tracked and not bound.geometry.live:
        return tuple(x if x is None else backend.from_numpy(x) for x in on_host())
    checked = stepwise.checked(backend, bound, request, on_host)
    if backend.all_on_gpu and not bound.geometry.live:
        from versors.skinning.cuda import deforming as cuda  # slow to import

        return cuda.deform(backend, bound, checked, on_host)
    return stepwise.deform(backend, bound, checked, live, on_host)
