"""What an array function is, whichever backend runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from versors.engine.kinds import Kind
from versors.formulas.primitives import Vector

Shape = tuple[int, ...]


class ArrayFunction(ABC):
    """A formula, the kinds of its arguments and the shapes of its results.

    Args:
        formula: takes a tuple of components for each argument, and `options`. It returns the
            components of all its results in one tuple, then, if `unless` is given, a condition.
        returns: the shape of one row of the result, or a list of them for several results.
        unless: the error for a row where that condition fails.
    """

    def __init__(
        self,
        formula: Callable[..., Vector],
        returns: Shape | list[Shape],
        *,
        unless: str = "",
        options: Mapping[str, Hashable] | None = None,
        **kinds: Kind,
    ) -> None:
        self.formula, self.kinds, self.unless = formula, kinds, unless
        self.returns = returns if isinstance(returns, list) else [returns]
        self.options = tuple((options or {}).items())
        self.can_fail = bool(unless) or any(kind.accept for kind in kinds.values())

    @abstractmethod
    def __call__(self, on_invalid: str, *values: Any) -> Any:
        """Takes a policy for bad rows, then the arguments in the order of `kinds`."""

    def leading_shapes(self, values: Sequence[Any]) -> dict[str, Any]:
        """Each argument's axes before those of one row, by its name."""
        named = zip(values, self.kinds.items(), strict=True)
        return {name: x.shape[: x.ndim - len(kind.shape)] for x, (name, kind) in named}
