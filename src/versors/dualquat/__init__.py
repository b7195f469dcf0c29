"""Dual quaternions on plain arrays: the real part `r`, then the dual part `t r / 2`.

These 8 numbers rotate by `r` and then translate by `t`. A function that treats its input as a rigid
motion gives the same motion for `dq`, `-dq` and `2 dq`. The algebra takes any dual quaternion as
it is. Broadcasting, types, tensors, errors and `on_invalid` are as in `versors.quat`.
"""

from versors.dualquat.algebra import (
    combined_conjugate,
    conjugate,
    dual_conjugate,
    exp,
    identity,
    inverse,
    log,
    multiply,
    power,
)
from versors.dualquat.conversions import (
    Screw,
    from_matrix,
    from_rotation_translation,
    from_scipy,
    from_screw,
    to_matrix,
    to_rotation_translation,
    to_scipy,
    to_screw,
)
from versors.dualquat.motions import blend, normalize, sclerp, transform, transform_directions

__all__ = [
    "Screw",
    "blend",
    "combined_conjugate",
    "conjugate",
    "dual_conjugate",
    "exp",
    "from_matrix",
    "from_rotation_translation",
    "from_scipy",
    "from_screw",
    "identity",
    "inverse",
    "log",
    "multiply",
    "normalize",
    "power",
    "sclerp",
    "to_matrix",
    "to_rotation_translation",
    "to_scipy",
    "to_screw",
    "transform",
    "transform_directions",
]
