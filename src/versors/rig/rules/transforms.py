"""Transforms as the rules take and give them."""

import numpy as np

from versors import quat
from versors.arrays import Floats

Transform = tuple[Floats, Floats, Floats]
"""Translations (..., 3), rotations (..., 4) and scales (..., 3)."""


def as_matrices(transform: Transform) -> Floats:
    translation, rotation, scale = transform
    matrices = np.zeros((*translation.shape[:-1], 4, 4))
    matrices[..., :3, :3] = quat.to_matrix(rotation) * scale[..., None, :]
    matrices[..., :3, 3], matrices[..., 3, 3] = translation, 1
    return matrices


def inverse_bind_below(of_parent: Floats, translation: Floats, rotation: Floats) -> Floats:
    """(4, 4) for a child with this local transform to skin as its parent does."""
    rest = translation, quat.normalize(rotation.astype(np.float64)), np.ones(3)
    return np.linalg.solve(as_matrices(rest), of_parent)


def seen_from(world: Floats, parent: int, source: int) -> Floats:
    """The transform of `source` in the frame of `parent`; the identity if that is singular."""
    frames = world[..., parent, :, :].astype(np.float64)
    sizes = np.abs(frames[..., :3, :3]).max(axis=(-2, -1))
    regular = (np.abs(np.linalg.det(frames)) > 1e-12 * sizes**3)[..., None, None]
    inverse = np.linalg.inv(np.where(regular, frames, np.eye(4)))
    return np.where(regular, inverse @ world[..., source, :, :], np.eye(4))
