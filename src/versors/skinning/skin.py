"""Vertices bound to joints, and their deformation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks
from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.errors import InvalidInputError
from versors.immutable import Immutable
from versors.skinning.cpu.deforming import ATTRIBUTES, Deformed, deform_arrays
from versors.skinning.cpu.kernel import PackedMesh
from versors.skinning.cpu.packing import (
    JOINT_INDEX_LIMIT,
    LEAST_WEIGHT,
    pack_binding,
    pack_mesh,
    used_joints,
)
from versors.skinning.cpu.shortcuts import Shortcuts
from versors.skinning.methods import Method as Method
from versors.skinning.palette import Binding
from versors.skinning.tensors import deforming
from versors.skinning.tensors.parts import Parts, parameters_behind, present_value, separate

Learnable = ArrayLike | Callable[[], Any]
"""An array, a tensor, or a function of no arguments that gives a tensor."""

_METHODS = get_args(Method)


class MorphTargets(NamedTuple):
    """Offsets (targets, vertices, 3) that are weighted and added before skinning."""

    positions: Any
    normals: Any = None
    tangents: Any = None
    names: Sequence[str] = ()


class _Learned:
    """Stands in for an attribute that a skin does not hold, because a tensor's values decide it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, skin: Skin | None, owner: type | None = None) -> Any:
        if skin is None:
            return self
        if self._name != "morphs":
            return present_value(skin, self._name)
        deltas = (present_value(skin, f"morph_{name}") for name in ATTRIBUTES)
        return MorphTargets._make([*deltas, skin._morph_names])


class Skin(Immutable):
    """A mesh in its bind pose with its joint weights, prepared once for deforming many times.

    Weights are divided by their sum, and a vertex with none stays where it is. The arrays are
    copied, and the type of `positions` (float32 or float64) is the type of every result. It is
    immutable; `replace` makes a changed copy.

    To learn an array, give a tensor that needs a gradient, or a function of no arguments that
    computes one. Each `deform` reads it anew, and so does the attribute of its name.

    Args:
        positions: (vertices, 3).
        joints: (vertices, influences) indices into the matrices that `deform` is given.
        weights: (vertices, influences).
        normals: (vertices, 3).
        tangents: (vertices, 4), with the handedness last as in glTF.
        morphs: any morph targets.
        centres: (vertices, 3) the point that each vertex turns about under "natural".
    """

    _ARGUMENT = "matrices"
    _live: Parts | None = None
    _parameters_behind: Sequence[tuple[str, Any, int]] = ()
    if not TYPE_CHECKING:
        positions, normals, tangents, weights, morphs = (_Learned() for _ in range(5))

    def __init__(
        self,
        positions: Learnable,
        joints: ArrayLike,
        weights: Learnable,
        normals: Learnable | None = None,
        tangents: Learnable | None = None,
        *,
        morphs: MorphTargets | None = None,
        centres: ArrayLike | None = None,
    ) -> None:
        deltas = checks.instance(morphs, "morphs", MorphTargets)[:3] if morphs is not None else ()
        parts = Parts(positions, normals, tangents, *deltas)._replace(
            joints=joints, weights=weights
        )
        if tensors.among(*parts) or any(map(callable, parts)):
            parts, self._live = tensors.outside_graph(separate)(parts)
            morphs = morphs and MorphTargets(*parts[3:6])._replace(names=morphs.names)
        given = checks.finite_floats(parts.positions, "positions", ("vertices", 3))
        self.positions: Floats = arrays.frozen(given)
        self.dtype = given.dtype
        self._count = count = len(given)
        self.normals = self._optional(parts.normals, "normals", (count, 3))
        self.tangents = self._optional(parts.tangents, "tangents", (count, 4))
        self.centres = self._optional(centres, "centres", (count, 3))
        self.joints, self.weights = checked_influences(parts.joints, parts.weights, count)
        self.morphs = None if morphs is None else self._morph_targets(morphs)
        self.morph_count = len(self.morphs.positions) if self.morphs else 0
        self._morph_names = self.morphs.names if self.morphs else ()
        self._first = Parts._make(
            [self.positions, self.normals, self.tangents]
            + [getattr(self.morphs, name, None) for name in ATTRIBUTES]
            + [self.joints, self.weights]
        )

        self._present = [name for name in ATTRIBUTES if getattr(self, name) is not None]
        self._used = used_joints(self.joints, self.weights)
        self._kind = " ".join([self.dtype.name, *self._present])
        self.joint_count = int(self._used.max(initial=-1)) + 1
        """The fewest matrices that `deform` needs: the highest joint with weight, plus one."""
        self._binding = self._bind(None, None)
        self._shortcuts = Shortcuts()
        self._no_morphs = np.zeros((1, self.morph_count), self.dtype)
        self._nothing = np.empty(0, self.dtype)
        if self._live:
            tensors.outside_graph(self._follow)(self._live)

    def _follow(self, live: Parts) -> None:
        self._parameters_behind = parameters_behind(live)
        for name, source in live._replace(joints=None)._asdict().items():
            if source is not None:  # leaves it to `_Learned`
                vars(self).pop("morphs" if name.startswith("morph_") else name, None)

    @cached_property
    def _packed(self) -> PackedMesh[NDArray[Any]]:
        """Many jobs load a mesh and never deform it."""
        return pack_mesh(
            [getattr(self._first, name) for name in self._present],
            [getattr(self._first, f"morph_{name}") for name in self._present],
            self._first.joints,
            self._first.weights,
            self._used,
        )

    @classmethod
    def rigid(
        cls,
        positions: Learnable,
        normals: Learnable | None = None,
        tangents: Learnable | None = None,
        *,
        morphs: MorphTargets | None = None,
    ) -> Skin:
        """A mesh that follows joint 0 alone."""
        known = separate(Parts(positions))[0].positions
        shape = len(checks.as_floats(known, "positions", ("vertices", 3))), 1
        joints, weights = np.zeros(shape, np.uint8), np.ones(shape, np.float32)
        return cls(positions, joints, weights, normals, tangents, morphs=morphs)

    def replace(self, **changes: Any) -> Self:
        """A skin with some arrays changed. Others that are being learned go on being so.

        Args:
            **changes: any of the constructor's arguments, such as `weights=`.

        Examples:
            >>> from versors import Skin
            >>> Skin.rigid([[1.0, 0, 0]]).replace(positions=[[2.0, 0, 0]]).positions
            array([[2., 0., 0.]])
        """
        pairs = zip(self._live or Parts(), self._first, strict=True)
        parts = Parts(*(first if live is None else live for live, first in pairs))
        morphs = MorphTargets._make([*parts[3:6], self._morph_names])
        has_morphs = morphs.positions is not None
        return self._replaced(changes, **parts._asdict(), morphs=morphs if has_morphs else None)

    def detached(self) -> Self:
        """A skin of plain arrays, with the values that any learned tensors have at present."""
        return self._replaced({}) if self._live else self

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<Skin of {len(self)} vertices on {self.joint_count} joints>"

    def deform(
        self,
        matrices: ArrayLike,
        method: Method = "dqs",
        *,
        mix: ArrayLike | None = None,
        morph_weights: ArrayLike | None = None,
        normals: bool = True,
        tangents: bool = True,
        out: Deformed | Floats | None = None,
    ) -> Deformed:
        """Deform by `matrices` (..., joints, 4, 4), each from the bind pose to the posed one.

        Args:
            method: "dqs" (dual quaternions, which keep volume) or "lbs" (linear, as in glTF).
            mix: with "dqs", each vertex's share of it, from 0 to 1; the rest is "lbs".
            morph_weights: (..., targets); zero by default.
            normals, tangents: False leaves them out, which is faster.
            out: an earlier result to overwrite, or an array for the positions.
        """
        usual = type(matrices) is np.ndarray and mix is None and morph_weights is None
        if usual and out is None and type(method) is str:
            again = self._shortcuts.get((method, not normals, not tangents))
            if again and (parts := again(matrices)):
                return Deformed(*parts)
        if self._live or (not usual and tensors.among(matrices, mix, morph_weights)):
            request = matrices, method, mix, morph_weights, normals, tangents, None
            return self._deform_tensors(self, request, out)
        world = self._checked(matrices)
        return deform_arrays(
            self, world, self, method, mix, morph_weights, normals, tangents, out, None
        )

    def _deform_tensors(self, owner: object, request: tuple[Any, ...], out: object) -> Deformed:
        tensors.refuse_out(out)
        live = [part() if callable(part) else part for part in self._live or ()]
        return Deformed(*tensors.call(deforming.deform, owner, *request, *live))

    def _checked(self, matrices: ArrayLike) -> Floats:
        world = checks.as_floats(matrices, "matrices", (..., "joints", 4, 4), self.dtype)
        if world.shape[-3] < (self.joint_count or 1):
            self._require_nodes(world.shape)
        return world

    def _require_nodes(self, shape: tuple[int, ...]) -> None:
        if shape[-3] < max(self.joint_count, 1):
            raise InvalidInputError(
                f"the skin uses joint {max(self.joint_count - 1, 0)}, "
                f"but matrices has shape {shape}"
            )

    def _bind(self, nodes: Integers | None, inverse_bind: Floats | None) -> Binding[NDArray[Any]]:
        return pack_binding(self._used, nodes, inverse_bind, self.dtype)

    def _require_method(self, method: str, mix: object) -> None:
        checks.one_of(method, "method", _METHODS)
        if mix is not None and method != "dqs":
            raise InvalidInputError(f'mix is a share of "dqs", so it cannot go with {method!r}')

    def _require_mix_shape(self, shape: tuple[int, ...]) -> None:
        if shape not in ((), (len(self),)):
            raise InvalidInputError(
                f"mix must be a number or have shape ({len(self)},), got {shape}"
            )

    def _optional(self, value: ArrayLike | None, name: str, shape: arrays.Shape) -> Floats | None:
        return (
            None
            if value is None
            else arrays.frozen(checks.finite_floats(value, name, shape, self.dtype))
        )

    def _morph_targets(self, morphs: MorphTargets) -> MorphTargets:
        positions = checks.as_floats(
            morphs.positions, "morphs.positions", ("targets", len(self), 3)
        )
        checked = []
        for name, deltas in zip(ATTRIBUTES, morphs, strict=False):
            if deltas is not None and getattr(self, name) is None:
                raise InvalidInputError(f"morphs has {name}, but the skin has none")
            checked.append(self._optional(deltas, f"morphs.{name}", positions.shape))
        return MorphTargets(checked[0], checked[1], checked[2], tuple(morphs.names))


def checked_influences(
    joints: ArrayLike, weights: ArrayLike, count: int
) -> tuple[Integers, Floats]:
    indices = checks.as_integers(joints, "joints", (count, "influences"))
    amounts = checks.finite_floats(weights, "weights", indices.shape)
    if not indices.shape[1]:
        raise InvalidInputError(f"joints must have at least one column, got shape {indices.shape}")
    checks.require(amounts >= LEAST_WEIGHT, amounts, "weights", "zero or more")
    in_range = (indices >= 0) & (indices < JOINT_INDEX_LIMIT) | (amounts <= 0)
    checks.require(in_range, indices, "joints", f"from 0 to {JOINT_INDEX_LIMIT - 1}")
    return arrays.frozen(indices), arrays.frozen(amounts)
