"""What a call of `deform` asks for, and what it gets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from versors import checks
from versors.arrays import Floats
from versors.errors import InvalidInputError
from versors.skinning.geometry import BoundGeometry, Geometry
from versors.skinning.methods import METHOD_NAMES, NEED_CENTRES


@dataclass(slots=True, eq=False)
class Deformed:
    """The result of `deform`. What the mesh lacks, or the call left out, is None.

    Give it as `out` to a later call, and that overwrites its arrays.

    Attributes:
        positions: (..., vertices, 3), with the leading axes of the poses.
        normals: (..., vertices, 3), at unit length.
        tangents: (..., vertices, 4): a unit direction, then the handedness, which mirroring
            reverses.

    Examples:
        >>> import numpy as np
        >>> from versors import Skin
        >>> result = Skin.rigid([[1.0, 0, 0]]).deform([np.eye(4)])
        >>> result.positions, result.normals
        (array([[1., 0., 0.]]), None)
    """

    positions: Floats
    normals: Floats | None = None
    tangents: Floats | None = None


class Request(NamedTuple):
    """The arguments of one call, as arrays or tensors."""

    world: Any
    method: str
    mix: Any
    morph_weights: Any
    normals: bool
    tangents: bool
    out: Any
    unscaled: Any
    """None, or the world transforms without scale, or a function that gives them."""

    def attributes(self, geometry: Geometry) -> list[str]:
        """Those that are wanted and that the geometry has."""
        return [name for name in geometry.attributes if name == "positions" or getattr(self, name)]

    def unscaled_world(self) -> Any:
        return self.unscaled() if callable(self.unscaled) else self.unscaled


def checked_method(method: str, mix: Any) -> str:
    """The entry of `METHODS` that a request with these asks for."""
    checks.one_of(method, "method", METHOD_NAMES)
    if mix is not None and method != "dqs":
        raise InvalidInputError(f'mix is a share of "dqs", so it cannot go with {method!r}')
    return method if mix is None else "mix"


def chosen_method(bound: BoundGeometry, request: Request) -> str:
    """The entry of `METHODS` that serves the request."""
    method = checked_method(request.method, request.mix)
    if bound.one_joint and request.mix is None:
        return "lbs"  # the quickest
    if method in NEED_CENTRES and bound.bones is None and bound.geometry.parts.centres is None:
        raise InvalidInputError(
            f"method {method!r} needs each vertex's centre: deform a Mesh, which finds them, or "
            "give the Skin `centres=mesh.centres(skeleton)`"
        )
    return method


def require_mix_shape(geometry: Geometry, shape: tuple[int, ...]) -> None:
    if shape not in ((), (geometry.count,)):
        raise InvalidInputError(
            f"mix must be a number or have shape ({geometry.count},), got {shape}"
        )
