"""The helper bones worth trying between two joints."""

import numpy as np

from versors import quat
from versors.arrays import Floats
from versors.rig.rules.fractional import TWIST_AXIS, FractionalHelper, Kind
from versors.rig.rules.transforms import Transform, as_matrices

_FRACTIONS = (0.25, 0.375, 0.5, 0.625, 0.75)
_SWELLS = (0.0, 0.0625, 0.125, 0.3, 0.45, 0.6)
_PARTIAL: tuple[tuple[Kind, float, float], ...] = (
    *(("twist", fraction, 0.0) for fraction in (0.25, 0.5, 0.75, 1.0)),
    *(("bend", fraction, 0.0) for fraction in (0.5, 1.0)),
    ("twist", 0.5, 0.3),
    ("bend", 0.5, 0.3),
)


def candidates(
    parent: int, source: int, relation: Floats, axis: Floats, worlds: Floats, constrained: bool
) -> list[FractionalHelper]:
    """`relation` is the source's transform in the parent's frame where no helper moves, and `axis`
    its twist axis. `constrained` keeps to what VRMC_node_constraint can express."""
    upright = quat.to_matrix(quat.from_matrix(relation[:3, :3], on_invalid="identity"))

    def framed(frame: Floats) -> FractionalHelper:
        bind = relation.copy()
        bind[:3, :3] = upright @ frame
        return FractionalHelper(
            -1, parent, source, "blend", 0.5, 0.0, bind, np.linalg.solve(relation, bind)
        )

    whole, along = framed(np.eye(3)), framed(quat.to_matrix(quat.shortest_arc(TWIST_AXIS, axis)))
    if not constrained:
        # A scale acts along a node's own axes, so lay them along the axes of the largest turns.
        turns = whole.motion(worlds)[1][:, 1:]
        turns *= np.linalg.norm(turns, axis=1, keepdims=True)
        axes = np.linalg.eigh(turns.T @ turns)[1]
        whole = framed(axes * [np.sign(np.linalg.det(axes)), 1, 1])
    every = [whole.replace(fraction=f, swell=s) for f in _FRACTIONS for s in _SWELLS]
    every += [whole.replace(fraction=f, swell=s) for f in (0.125, 0.875) for s in _SWELLS[:2]]
    every += [along.replace(kind=kind, fraction=f, swell=s) for kind, f, s in _PARTIAL]
    return [h for h in every if not (constrained and (h.swell or h.kind == "bend"))]


def skinning_matrices(
    helpers: list[FractionalHelper], worlds: Floats, parent_inverse_bind: Floats
) -> Floats:
    """(helpers, poses, 3, 4), for helpers between the same two joints."""
    found = np.empty((len(helpers), len(worlds), 3, 4))
    frames: dict[bytes, tuple[Transform, Floats, Floats]] = {}
    for helper, out in zip(helpers, found, strict=True):
        if helper.bind.tobytes() not in frames:
            placed = worlds[:, helper.parent, :3] @ helper.bind
            frames[helper.bind.tobytes()] = (
                helper.motion(worlds),
                placed,
                inverse_bind(helper, parent_inverse_bind),
            )
        motion, frame, unbind = frames[helper.bind.tobytes()]
        out[:] = ((frame @ as_matrices(helper.share(motion))).reshape(-1, 4) @ unbind).reshape(
            out.shape
        )
    return found


def inverse_bind(helper: FractionalHelper, parent_inverse_bind: Floats) -> Floats:
    return np.linalg.solve(helper.bind, parent_inverse_bind)
