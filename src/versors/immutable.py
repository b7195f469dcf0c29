"""The base of objects that prepare things from their data, and so must never change."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from versors.errors import InvalidInputError

K = TypeVar("K")
V = TypeVar("V")


class Immutable:
    """Public attributes cannot be set or deleted once the outermost `__init__` has returned.

    A subclass assigns them as usual, with `arrays.frozen` for arrays and `FrozenDict` for
    mappings, and has a `replace` method, which `_replaced` can implement. Private attributes stay
    free, for caches. Arrays are read-only in a deep copy and after unpickling too.

    A class that is made in a hot loop sets `_sealed = True` in its body and fills `__dict__`.
    """

    _sealed = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__init__" in vars(cls) and not cls._sealed:
            cls.__init__ = _sealing(cls.__init__)  # type: ignore[method-assign]

    if not TYPE_CHECKING:  # a type checker that saw it would accept any misspelt name

        def __setattr__(self, name: str, value: object) -> None:
            if self._sealed and name[:1] != "_":
                self._refuse(name)
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        if name[:1] != "_":
            self._refuse(name)
        object.__delattr__(self, name)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({k: v if k[:1] == "_" else _relocked(v) for k, v in state.items()})

    def _refuse(self, name: str) -> NoReturn:
        kind = type(self).__name__
        raise AttributeError(
            f"{kind} is immutable, so {name!r} cannot be changed; {self._how_to_change(name)}"
        )

    def _how_to_change(self, name: str) -> str:
        known = self._parameters()
        if name in known:
            return f"`.replace({name}=...)` makes a changed copy"
        return f"`.replace(...)` makes a copy with other {', '.join(known)}"

    def _parameters(self) -> list[str]:
        return list(inspect.signature(type(self)).parameters)

    def _replaced(self, changes: dict[str, Any], **kept: Any) -> Self:
        """Call the constructor with `changes`, then `kept`, then the attributes of those names."""
        known = self._parameters()
        if unknown := [name for name in changes if name not in known]:
            raise InvalidInputError(f"replace takes {', '.join(known)}, got {', '.join(unknown)}")
        given = kept | changes
        return type(self)(**{k: given[k] if k in given else getattr(self, k) for k in known})


def _sealing(init: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(init)
    def sealing(self: Immutable, *args: Any, **options: Any) -> None:
        init(self, *args, **options)
        if type(self).__init__ is sealing:
            self._sealed = True

    return sealing


class FrozenDict(dict[K, V]):
    """A read-only dict. Unlike a `MappingProxyType`, it can be copied and pickled."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("this mapping is read-only; `mapping | {key: value}` makes a changed copy")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


def locked(array: NDArray[Any]) -> NDArray[Any]:
    """An array that nobody else holds, made read-only in place.

    NumPy lets a caller set the flag again. Handing out a view would prevent that, but
    `torch.compile` sets it on each array that it meets, and crashes on one that refuses.
    """
    array.setflags(write=False)
    if isinstance(array.base, np.ndarray):
        array.base.setflags(write=False)
    return array


def _relocked(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return locked(value)
    if isinstance(value, FrozenDict):
        return FrozenDict({key: _relocked(item) for key, item in value.items()})
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_relocked, value))
    return value
