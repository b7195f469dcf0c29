"""The arrays of a skin, and their checks."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from versors import arrays, checks
from versors.arrays import Floats, Integers
from versors.errors import InvalidInputError

ATTRIBUTES = ("positions", "normals", "tangents")
JOINT_INDEX_LIMIT = 2**20
LEAST_WEIGHT = -1e-4  # exporters leave rounding errors below zero


class Parts(NamedTuple):
    """The arrays of a skin, or something for each of them."""

    positions: Any = None
    normals: Any = None
    tangents: Any = None
    morph_positions: Any = None
    morph_normals: Any = None
    morph_tangents: Any = None
    joints: Any = None
    weights: Any = None
    centres: Any = None


def label(name: str) -> str:
    """The argument of `Skin` that holds this one of `Parts`."""
    return name.replace("morph_", "morphs.")


def checked_parts(given: Parts, has_morphs: bool) -> Parts:
    """Read-only copies. All but the joints and weights take the type of the positions."""
    positions = checks.finite_floats(given.positions, "positions", ("vertices", 3))
    count = len(positions)

    def optional(name: str, *shape: int) -> Floats | None:
        if (value := getattr(given, name)) is None:
            return None
        return arrays.frozen(checks.finite_floats(value, label(name), shape, positions.dtype))

    normals, tangents = optional("normals", count, 3), optional("tangents", count, 4)
    joints, weights = checked_influences(given.joints, given.weights, count)
    deltas = {}
    if has_morphs:
        moves = checks.as_floats(given.morph_positions, "morphs.positions", ("targets", count, 3))
        for name in ATTRIBUTES:
            deltas[f"morph_{name}"] = found = optional(f"morph_{name}", *moves.shape)
            if found is not None and getattr(given, name) is None:
                raise InvalidInputError(f"morphs has {name}, but the skin has none")
    return Parts(arrays.frozen(positions), normals, tangents)._replace(
        joints=joints, weights=weights, centres=optional("centres", count, 3), **deltas
    )


def checked_influences(
    joints: ArrayLike, weights: ArrayLike, count: int
) -> tuple[Integers, Floats]:
    indices = checks.as_integers(joints, "joints", (count, "influences"))
    amounts = checks.finite_floats(weights, "weights", indices.shape)
    if not indices.shape[1]:
        raise InvalidInputError(f"joints must have at least one column, got shape {indices.shape}")
    require_weights(amounts)
    if indices.size and not 0 <= int(indices.min()) <= int(indices.max()) < JOINT_INDEX_LIMIT:
        in_range = (indices >= 0) & (indices < JOINT_INDEX_LIMIT) | (amounts <= 0)
        checks.require(in_range, indices, "joints", f"from 0 to {JOINT_INDEX_LIMIT - 1}")
    return arrays.frozen(indices), arrays.frozen(amounts)


def require_weights(weights: Floats) -> None:
    checks.require(weights >= LEAST_WEIGHT, weights, "weights", "zero or more")
