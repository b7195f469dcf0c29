"""Correctives whose weights stay from 0 to 1, since Blender and gltfpack clamp the others.

One more corrective, whose weight grows with every driver's turn, lifts the weights of the rest
above zero. Its offsets take away what that adds, so the skin is the same in every pose.
"""

import numpy as np

from versors.arrays import Floats
from versors.rig.rules.terms import TERMS

_SQUARES = [0, 3, 5]  # xx, yy and zz, whose sum no term exceeds
_ROOM = 1.1  # for poses between those of the fit
_NEGLIGIBLE = 0.01


def needs_lifting(curves: Floats) -> bool:
    """For weights (poses, correctives) that peak at 1."""
    return bool(curves.min() < -_NEGLIGIBLE)


def lifted(terms: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """For `terms` (poses, drivers x 9) and `gains` (drivers x 9, correctives): the gains of one
    more corrective than that, and the matrix that takes the old offsets to theirs."""
    count = gains.shape[1]
    parts = terms.reshape(len(terms), -1, TERMS).swapaxes(0, 1) @ gains.reshape(-1, TERMS, count)
    lift = np.zeros((len(parts), TERMS))
    squares = terms.reshape(len(terms), -1, TERMS)[..., _SQUARES].sum(axis=2)
    sizes = np.abs(parts).max(axis=(1, 2)) / (squares.max(axis=0) + 1e-30)
    lift[:, _SQUARES] = sizes[:, None]
    rise, curves = terms @ lift.ravel(), terms @ gains
    slack = _NEGLIGIBLE * rise.max()  # keeps poses near the bind pose from deciding
    mixing = np.eye(count + 1)
    mixing[-1, :-1] = _ROOM * np.maximum(-curves / (rise + slack)[:, None], 0).max(axis=0)
    mixing /= _ROOM * (np.column_stack([curves, rise]) @ mixing).max(axis=0)
    return np.column_stack([gains, lift.ravel()]) @ mixing, np.linalg.inv(mixing)[:, :-1]
