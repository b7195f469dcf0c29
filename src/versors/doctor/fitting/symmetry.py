"""A rig's left-right symmetry, from where its joints are bound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from versors.arrays import Floats, Integers

_ALIKE = 0.01  # of the rig's size
_LEAST_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Mirror:
    matrix: Floats  # (4, 4) the reflection of bind space
    twins: Integers  # (joints,) each one's opposite; itself on the middle, -1 if it has none

    def turns(self, turns: Floats) -> Floats:
        """Quaternions (..., 4) in bind space, reflected."""
        return np.concatenate([turns[..., :1], -turns[..., 1:] @ self.matrix[:3, :3]], axis=-1)

    def matrices(self, matrices: Floats) -> Floats:
        """Transforms (..., 4, 4) of bind space, or their first three rows, reflected."""
        rows = matrices.shape[-2]
        both = self._on_matrices[: 4 * rows, : 4 * rows]
        return (matrices.reshape(-1, 4 * rows) @ both).reshape(matrices.shape)

    def moments(self, moments: Floats) -> Floats:
        """Sums (..., 3, 4) of a vector times a point, reflected."""
        return (moments.reshape(-1, 12) @ self._on_moments).reshape(moments.shape)

    @cached_property
    def _on_moments(self) -> Floats:
        return np.kron(self.matrix[:3, :3], self.matrix.T)

    @cached_property
    def _on_matrices(self) -> Floats:
        """(16, 16) that takes a flat `m`, as a row, to `matrix @ m @ matrix`."""
        return np.kron(self.matrix.T, self.matrix)


def find_mirror(origins: Floats, parents: Integers) -> Mirror | None:
    """The plane across x, y or z that pairs most joints, if it pairs nearly all."""
    near = _ALIKE * float(np.linalg.norm(np.ptp(origins, axis=0)))
    found = []
    for axis in range(3):
        matrix = np.eye(4)
        matrix[axis, axis], matrix[axis, 3] = -1, 2 * np.median(origins[:, axis])
        twins = _twins(origins, origins @ matrix[:3, :3] + matrix[:3, 3], parents, near)
        paired = np.count_nonzero((twins >= 0) & (twins != np.arange(len(twins))))
        if paired and np.mean(twins >= 0) >= _LEAST_SHARE:
            found.append((paired, Mirror(matrix, twins)))
    return max(found, key=lambda entry: entry[0])[1] if found else None


def _twins(origins: Floats, images: Floats, parents: Integers, near: float) -> Integers:
    """From the roots down, so that twins have twin parents."""
    twins, waiting = np.full(len(parents), -1), [(-1, -1)]
    while waiting:
        ours, theirs = (np.flatnonzero(parents == parent) for parent in waiting.pop())
        gaps = np.linalg.norm(images[ours, None] - origins[theirs], axis=-1)
        for flat in np.argsort(gaps, axis=None, kind="stable")[: np.count_nonzero(gaps <= near)]:
            a, b = int(ours[flat // len(theirs)]), int(theirs[flat % len(theirs)])
            if twins[a] < 0 and twins[b] < 0:
                twins[a], twins[b] = b, a
                waiting.append((a, b))
    return twins
