"""How a method sees the joints and weights of its vertices, on any processor."""

from collections.abc import Callable
from typing import Any

from versors.formulas import matrix, vector
from versors.formulas.primitives import Mask, Real, Vector

LookUp = Callable[[Any, int], Vector]
"""Gives the first so many components of each vertex's row in one of the palette's `Tables`."""
Step = Callable[[Vector, Real, LookUp], Vector]
"""Adds an influence, given its weight, to a running total."""


class Influences:
    """A backend supplies `fold`, and may override the rest with quicker ways.

    Attributes:
        aligned: whether the rotations that it looks up are on the side of each vertex's heaviest
            already, and none is collapsed. Only then can it look up `Tables.carriers`.
        pair: the weights and rows of exactly two joints, if that is known when compiling. The
            weights add up to 1, and neither joint is collapsed. The second's images are found from
            the first's, so those must not be much larger.
    """

    aligned = False
    pair: tuple[Vector, tuple[LookUp, ...]] | None = None

    def fold(self, size: int, step: Step) -> Vector:
        """A total of `size` components, from zeros, after a step for each influence."""
        raise NotImplementedError

    def weighted_image(self, table: Any, point: Vector) -> tuple[Vector, Real]:
        """The sum of where the rows' affine transforms send `point`, and the sum of the weights."""
        affine, weight = self.weighted_sum(table)
        return matrix.transform_point(affine, point), weight

    def weighted_sum(self, table: Any) -> tuple[Vector, Real]:
        """The first 12 components of the sum of rows, and the sum of the weights."""

        def step(total: Vector, weight: Real, look_up: LookUp) -> Vector:
            return vector.add(total, (*vector.scale(look_up(table, 12), weight), weight))

        total = self.fold(13, step)
        return total[:12], total[12]

    def heaviest(
        self,
        value_of: Callable[[LookUp], Vector],
        fallback: Vector,
        usable: Callable[[Vector], Mask] | None = None,
    ) -> Vector:
        """The value of the heaviest usable joint: on a tie, the one with the lowest index."""

        def step(best: Vector, weight: Real, look_up: LookUp) -> Vector:
            value, better = value_of(look_up), weight > best[0]
            return vector.choose(
                better & usable(value) if usable else better, (weight, *value), best
            )

        best = self.fold(1 + len(fallback), step)
        return vector.choose(best[0] > 0.0, best[1:], fallback) if usable else best[1:]
