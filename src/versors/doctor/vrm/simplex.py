"""Skin weights by least squares: the best mix of a few joints, with weights that sum to 1."""

from itertools import combinations

from versors.formulas import vector
from versors.formulas.primitives import Real, Vector

UNUSED = 1e30
"""The error of an empty slot. It then takes no weight to speak of."""


def best_with_newcomer(gram: Vector, *, slots: int) -> Vector:
    """The best weights, none negative, that use the last joint and drop at least one other.

    `gram` is the (slots + 1) x (slots + 1) matrix of sums of products of the joints' errors, so
    that weights w have the error w' gram w. Gives the weights, then their error.
    """
    zero = 0.0 * gram[-1]
    best: Vector = (zero,) * slots + (zero + 1.0, gram[-1])
    for size in sorted({1, slots - 2, slots - 1} & set(range(1, slots))):
        for kept in combinations(range(slots), size):
            chosen = (slots, *kept)
            solved = _solve([[gram[i * (slots + 1) + j] for j in chosen] for i in chosen])
            error = 1.0 / sum(solved)
            better = error < best[-1]
            for weight in solved:
                better = better & (weight >= 0.0)
            weights = dict(zip(chosen, vector.scale(solved, error), strict=True))
            found = (*(weights.get(k, 0.0) for k in range(slots + 1)), error)
            best = vector.choose(better, found, best)
    return best


def _solve(rows: list[list[Real]]) -> Vector:
    """The x for which a positive definite matrix times x is all ones, by elimination."""
    right: list[Real] = [1.0] * len(rows)
    inverses = []
    for k, row in enumerate(rows):
        inverses.append(1.0 / row[k])
        for i in range(k + 1, len(rows)):
            factor = row[i] * inverses[k]
            right[i] = right[i] - factor * right[k]
            for j in range(i, len(rows)):
                rows[i][j] = rows[i][j] - factor * row[j]
    for k in reversed(range(len(rows))):
        for j in range(k + 1, len(rows)):
            right[k] = right[k] - rows[k][j] * right[j]
        right[k] = right[k] * inverses[k]
    return tuple(right)
