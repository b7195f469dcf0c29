"""The kinds of argument that describe a rigid motion."""

from versors.engine.kinds import LEAST_NORM, Kind, rotation_kind
from versors.formulas import accept, dual, matrix

DUAL_QUATERNION = Kind((8,))
MOTION = rotation_kind(
    (8,), accept.rigid_motion, f"finite, and its real part have {LEAST_NORM}", dual.IDENTITY
)
INVERTIBLE_DUAL = rotation_kind(
    (8,), accept.invertible, "other than zero in its real part", dual.IDENTITY
)
RIGID_MATRIX = rotation_kind(
    (4, 4),
    accept.rigid_matrix,
    "finite, neither a mirror nor singular, and end in the row (0, 0, 0, 1)",
    (*matrix.AFFINE_IDENTITY, 0.0, 0.0, 0.0, 1.0),
)
