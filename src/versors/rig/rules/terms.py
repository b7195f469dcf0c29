"""What version 2 rules read: nine terms of a joint's turn since the bind pose."""

import numpy as np
from numpy.typing import ArrayLike

from versors import arrays, checks, quat
from versors.arrays import Floats

TERMS = 9


def terms(turns: Floats) -> Floats:
    """(..., 9) of unit quaternions: xx, xy, xz, yy, yz, zz, kx, ky, kz, with k = w |(x, y, z)|³.

    They are the same for q and -q, and bounded. Like the error of linear blending they start with
    the square of the angle, so a rule does next to nothing near the bind pose. The last three tell
    a turn from its opposite, and grow later, since small turns lose the same volume either way.
    """
    w, x, y, z = (turns[..., axis] for axis in range(4))
    k = w * (x * x + y * y + z * z) ** 1.5
    return np.stack([x * x, x * y, x * z, y * y, y * z, z * z, k * x, k * y, k * z], axis=-1)


def turns_since(binds: Floats, rotations: Floats) -> Floats:
    """Local rotations as turns from `binds`, in the joints' own axes."""
    return quat.normalize(quat.multiply(quat.conjugate(binds), rotations))


def as_stored(value: ArrayLike, name: str, shape: tuple[int | str, ...]) -> Floats:
    """Rounded to float32, as files have it, so that a rule is the same after saving and loading."""
    return arrays.frozen(checks.finite_floats(value, name, shape, np.float32), np.float64)
