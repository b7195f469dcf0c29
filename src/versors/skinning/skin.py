"""Vertices bound to joints, and their deformation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from versors import checks
from versors.arrays import Floats, Integers
from versors.engine import tensors
from versors.immutable import Immutable
from versors.skinning.deformer import Deformer
from versors.skinning.geometry import BoundGeometry, Geometry
from versors.skinning.learning import separate
from versors.skinning.methods import Method
from versors.skinning.parts import ATTRIBUTES, Parts, checked_parts
from versors.skinning.request import Deformed, Request

__all__ = ["Learnable", "Method", "MorphTargets", "Skin", "geometry_of"]

Learnable = ArrayLike | Callable[[], Any]
"""An array, a tensor, or a function of no arguments that gives a tensor."""

_TOO_FEW = "the skin uses joint {last_node}, but matrices has shape {shape}"


class MorphTargets(NamedTuple):
    """Offsets that are weighted and added to a skin's vertices before skinning.

    Attributes:
        positions: (targets, vertices, 3), in the units of the skin's positions.
        normals: likewise for its normals, or None.
        tangents: likewise for the directions of its tangents, or None.
        names: one for each target, or none at all.

    Examples:
        >>> import numpy as np
        >>> from versors import MorphTargets, Skin
        >>> skin = Skin.rigid([[1.0, 0, 0]], morphs=MorphTargets([[[0, 2, 0]]], names=["raise"]))
        >>> skin.deform([np.eye(4)], morph_weights=[0.5]).positions
        array([[1., 1., 0.]])
    """

    positions: Any
    normals: Any = None
    tangents: Any = None
    names: Sequence[str] = ()


class Skin(Immutable):
    """A mesh in its bind pose with its joint weights, prepared once for deforming many times.

    Weights are divided by their sum, and a vertex with none stays where it is. The arrays are
    copied, and the type of `positions` (float32 or float64) is the type of every result. It is
    immutable, with each argument as a read-only attribute; `replace` makes a changed copy.

    To learn an array, give a tensor that needs a gradient, or a function of no arguments that
    computes one. Each `deform` reads it anew, and so does the attribute of its name.

    Args:
        positions: (vertices, 3), in any unit of length.
        joints: (vertices, influences) indices into the matrices that `deform` is given.
        weights: (vertices, influences), zero or more.
        normals: (vertices, 3).
        tangents: (vertices, 4), with the handedness last as in glTF.
        morphs: any morph targets.
        centres: (vertices, 3) the point that each vertex turns about under "natural". A `Mesh`
            finds them if there are none; see `Mesh.centres`. Files do not store them.

    Attributes:
        dtype: the type of `positions`, and of every result.
        joint_count: the fewest matrices that `deform` needs: the highest joint with weight, plus 1.
        morph_count: the number of morph targets.

    Raises:
        InvalidInputError: an array has the wrong shape or a value that is not finite, a weight is
            negative, or over 65,535 joints have weight.

    Examples:
        >>> from versors import Skin
        >>> Skin([[1.0, 0, 0], [2.0, 0, 0]], joints=[[0, 1], [1, 0]], weights=[[1, 1], [1, 0]])
        <Skin of 2 vertices on 2 joints>
    """

    def __init__(
        self,
        positions: Learnable,
        joints: ArrayLike,
        weights: Learnable,
        normals: Learnable | None = None,
        tangents: Learnable | None = None,
        *,
        morphs: MorphTargets | None = None,
        centres: Learnable | None = None,
    ) -> None:
        deltas = () if morphs is None else checks.instance(morphs, "morphs", MorphTargets)[:3]
        parts, live = Parts(positions, normals, tangents, *deltas), None
        parts = parts._replace(joints=joints, weights=weights, centres=centres)
        if tensors.among(*parts) or any(map(callable, parts)):
            parts, live = tensors.outside_graph(separate)(parts)
        parts = checked_parts(parts, has_morphs=morphs is not None)
        self._geometry = geometry = Geometry(parts, live)
        self._morph_names = tuple(morphs.names) if morphs else ()
        self.positions: Floats = parts.positions
        self.normals: Floats | None = parts.normals
        self.tangents: Floats | None = parts.tangents
        self.joints: Integers = parts.joints
        self.weights: Floats = parts.weights
        self.centres: Floats | None = parts.centres
        self.morphs = self._morphs_of(parts)
        self.dtype, self.morph_count = geometry.dtype, geometry.morph_count
        self.joint_count = geometry.joint_count
        last_joint = max(self.joint_count - 1, 0)
        self._deformer = Deformer(BoundGeometry(geometry, "matrices", last_joint, _TOO_FEW))
        if live:
            tensors.outside_graph(self._follow)(live)

    def _follow(self, live: Parts) -> None:
        for name, source in live._replace(joints=None)._asdict().items():
            if source is not None:  # leaves it to `__getattr__`
                vars(self).pop("morphs" if name.startswith("morph_") else name, None)

    if not TYPE_CHECKING:  # a type checker that saw it would accept any misspelt name

        def __getattr__(self, name: str) -> Any:
            """An array that is being learned, with its tensor's present values."""
            if name == "morphs":
                deltas = (self._geometry.present(f"morph_{each}") for each in ATTRIBUTES)
                return MorphTargets(*deltas, self._morph_names)
            if name in (*ATTRIBUTES, "weights", "centres"):
                return self._geometry.present(name)
            return object.__getattribute__(self, name)

    def _morphs_of(self, parts: Parts) -> MorphTargets | None:
        deltas = parts.morph_positions, parts.morph_normals, parts.morph_tangents
        return None if deltas[0] is None else MorphTargets(*deltas, self._morph_names)

    @classmethod
    def rigid(
        cls,
        positions: Learnable,
        normals: Learnable | None = None,
        tangents: Learnable | None = None,
        *,
        morphs: MorphTargets | None = None,
    ) -> Skin:
        """A skin that follows joint 0 alone.

        Args:
            positions: (vertices, 3).
            normals: (vertices, 3).
            tangents: (vertices, 4), with the handedness last.
            morphs: any morph targets.

        Returns:
            A skin with one influence, of weight 1, for each vertex.

        Examples:
            >>> from versors import Skin
            >>> Skin.rigid([[1.0, 0, 0]]).joint_count
            1
        """
        known = separate(Parts(positions))[0].positions
        shape = len(checks.as_floats(known, "positions", ("vertices", 3))), 1
        joints, weights = np.zeros(shape, np.uint8), np.ones(shape, np.float32)
        return cls(positions, joints, weights, normals, tangents, morphs=morphs)

    def replace(self, **changes: Any) -> Self:
        """A skin with some arrays changed. Others that are being learned go on being so.

        Args:
            **changes: any of the constructor's arguments, such as `weights=`.

        Returns:
            A new skin.

        Examples:
            >>> from versors import Skin
            >>> Skin.rigid([[1.0, 0, 0]]).replace(positions=[[2.0, 0, 0]]).positions
            array([[2., 0., 0.]])
        """
        pairs = zip(self._geometry.live or Parts(), self._geometry.parts, strict=True)
        parts = Parts(*(first if live is None else live for live, first in pairs))
        return self._replaced(changes, **parts._asdict(), morphs=self._morphs_of(parts))

    def detached(self) -> Self:
        """A skin of plain arrays, with the values that any learned tensors have at present.

        Returns:
            This very skin, if it learns nothing.

        Examples:
            >>> from versors import Skin
            >>> skin = Skin.rigid([[1.0, 0, 0]])
            >>> skin.detached() is skin
            True
        """
        return self._replaced({}) if self._geometry.live else self

    def __len__(self) -> int:
        return self._geometry.count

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
        """Morph the vertices, and then skin them.

        Args:
            matrices: (..., joints, 4, 4), each from the bind pose to the posed one, acting on
                column vectors.
            method: "dqs" (dual quaternions, which keep volume), "lbs" (linear, as in glTF), or
                "natural" (no pinch and no bulge), for which the skin needs `centres`.
            mix: with "dqs", each vertex's share of it, from 0 to 1, or one number for all. The
                rest is "lbs".
            morph_weights: (..., targets); zero by default.
            normals: False leaves them out, which is faster.
            tangents: likewise.
            out: an earlier result to overwrite, or an array for the positions. Not with tensors.

        Returns:
            Arrays of the skin's type, with the leading axes of `matrices` and `morph_weights`.
            They are tensors if any argument is one, or if the skin is being learned.

        Raises:
            InvalidInputError: there are too few matrices, one that has weight is not finite and
                affine, or an option does not fit the skin.

        Examples:
            >>> import numpy as np
            >>> from versors import Skin
            >>> skin = Skin([[1.0, 0, 0]], joints=[[0, 1]], weights=[[0.5, 0.5]])
            >>> still, half_turn = np.eye(4), np.diag([-1.0, -1, 1, 1])
            >>> skin.deform([still, half_turn], "lbs").positions  # the candy wrapper
            array([[0., 0., 0.]])
            >>> abs(skin.deform([still, half_turn]).positions)
            array([[0., 1., 0.]])
        """
        if mix is None and out is None:
            result = self._deformer.repeat(matrices, morph_weights, None, method, normals, tangents)
            if result:
                return result
        request = Request(matrices, method, mix, morph_weights, normals, tangents, out, None)
        return self._deformer.deform(request)


def geometry_of(skin: Skin) -> Geometry:
    """Its prepared data, for a mesh to bind to nodes."""
    return skin._geometry
