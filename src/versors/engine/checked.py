"""An array function's formula with the checks of its arguments, as one formula without branches."""

import math
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import accumulate, islice
from typing import Any, NamedTuple

from versors.engine import gradient
from versors.formulas.primitives import Vector, constant, is_differentiated, shortcut


class Checked(NamedTuple):
    """A formula and its arguments, as a value that can name a compiled kernel."""

    formula: Callable[..., Vector]
    options: tuple[tuple[str, Any], ...]
    arguments: tuple[tuple[int, Callable[[Vector], Vector] | None, Vector | None], ...]
    """For each, its number of components, its check, and its identity."""
    size: int
    """How many components the results have."""
    use_identity: bool
    """Whether an identity replaces a bad argument that has one."""

    @property
    def inputs(self) -> int:
        return sum(size for size, _, _ in self.arguments)

    def evaluate(self, components: Vector) -> Vector:
        """The results, from all the arguments in one tuple. Then whether they are valid: if not,
        they are NaN."""
        values, conditions = [], []
        given = split(components, (size for size, _, _ in self.arguments))
        for value, (size, accept, identity) in zip(given, self.arguments, strict=True):
            if accept:
                *accepted, usable = accept(value)
                replaced = self.use_identity and identity
                if replaced or is_differentiated(usable):  # no gradient may pass through a NaN
                    *accepted, _ = accept(_or_else(usable, value, identity or (1.0,) * size))
                value = tuple(accepted)
                if not replaced:
                    conditions.append(usable)
            values.append(value)
        results = self.formula(*values, **dict(self.options))
        results, conditions = results[: self.size], [*conditions, *results[self.size :]]
        if not conditions:
            return (*results, constant(components[0], 0.0) == 0.0)
        valid = reduce(operator.and_, conditions)
        return (*_or_else(valid, results, (math.nan,) * self.size), valid)


def _or_else(condition: Any, usual: Vector, otherwise: Vector) -> Vector:
    return shortcut(condition, usual, lambda: otherwise)


def split(components: Iterable[Any], sizes: Iterable[int]) -> list[Vector]:
    remaining = iter(components)
    return [tuple(islice(remaining, size)) for size in sizes]


def backward(*values: Vector, of: Checked, wanted: tuple[int, ...]) -> Vector:
    """From the arguments and the gradient by each result, the gradient by each `wanted` one."""
    components = sum(values, ())
    starts = [0, *accumulate(size for size, _, _ in of.arguments)]
    chosen = [n for k in wanted for n in range(starts[k], starts[k + 1])]
    return gradient.pull_back(of.evaluate, components[: of.inputs], components[of.inputs :], chosen)
