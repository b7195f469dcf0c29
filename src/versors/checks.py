"""Every check of an argument, with errors that name it."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, TypeGuard, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from versors.arrays import FLOAT32, FLOAT64, Floats, Integers, Shape, allocator
from versors.errors import InvalidInputError, InvalidRotationError
from versors.formulas.accept import LAST_ROW_TOLERANCE
from versors.formulas.quaternion import SMALLEST_NORM

T = TypeVar("T")
K = TypeVar("K")
F = TypeVar("F", bound=Callable[..., Any])
_MISSING = {"f": math.nan, "m": "NaT", "M": "NaT", "U": "", "T": ""}


def as_array(value: ArrayLike, name: str, shape: Shape, kinds: str, expected: str) -> NDArray[Any]:
    """A plain array whose dtype is of one of `kinds`. Masked entries become NaN, or its like."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidInputError(f"{name} must be an array of {expected}: {error}") from None
    if array.dtype.kind not in kinds and array.size:
        raise InvalidInputError(f"{name} must hold {expected}, got {array.dtype}")
    if not _fits(array.shape, shape):
        require_shape(array.shape, name, shape)
    if array is not value and _has_mask(value, array.ndim):
        return _with_gaps(array, _mask(value), name, kinds)
    return array


def _masked_type() -> Any:
    """For `isinstance`. NumPy imports `numpy.ma` only on demand, and that is slow."""
    return getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())


def _has_mask(value: Any, axes: int) -> bool:
    """Whether this is a masked array, or nested lists with one among their rows."""
    if not isinstance(value, list | tuple):
        return isinstance(value, np.ndarray) and isinstance(value, _masked_type())
    rows = value
    for depth in range(1, axes):
        types = set(map(type, rows))
        if not types <= {list, tuple}:
            return types != {np.ndarray} and any(_has_mask(row, axes - depth) for row in rows)
        if depth < axes - 1:
            rows = list(chain.from_iterable(rows))
    return False


def _mask(value: Any) -> NDArray[np.bool_]:
    if isinstance(value, list | tuple):
        return np.array([_mask(row) for row in value], bool)
    return np.ma.getmaskarray(value)


def _with_gaps(array: NDArray[Any], mask: NDArray[np.bool_], name: str, kinds: str) -> NDArray[Any]:
    if not mask.any():
        return array
    if array.dtype.kind not in _MISSING and "f" not in kinds:
        index = np.unravel_index(np.argmax(mask), mask.shape)
        raise InvalidInputError(f"{place(name, index)} must have a value, got a masked entry")
    filled = np.array(array, array.dtype if array.dtype.kind in _MISSING else FLOAT64)
    filled[mask] = _MISSING[filled.dtype.kind]
    return filled


def require_shape(found: tuple[int, ...], name: str, shape: Shape) -> None:
    if not _fits.__wrapped__(found, shape):  # a traced tensor's sizes cannot be hashed
        wanted = ", ".join("..." if size is ... else str(size) for size in shape)
        comma = "," if len(shape) == 1 else ""
        raise InvalidInputError(f"{name} must have shape ({wanted}{comma}), got {found}")


@lru_cache(maxsize=1024)
def _fits(found: tuple[int, ...], shape: Shape) -> bool:
    if shape[:1] == (...,):
        shape = shape[1:]
        found = found[max(len(found) - len(shape), 0) :]
    return len(found) == len(shape) and all(
        isinstance(size, str) or size == n for size, n in zip(shape, found, strict=True)
    )


def as_floats(value: ArrayLike, name: str, shape: Shape, dtype: DTypeLike | None = None) -> Floats:
    """float32 and float64 stay as they are, unless `dtype` is given; the rest become float64.

    Booleans count as 0 and 1 in an array, as in NumPy, but not where one number is wanted.
    """
    array = as_array(value, name, shape, "fiub" if shape else "fiu", "real numbers")
    if dtype is None:
        dtype = FLOAT32 if array.dtype.char in "ef" else FLOAT64
    if array.dtype == dtype:
        return array
    with np.errstate(over="ignore"):  # the infinity is reported as such
        return array.astype(dtype)


def as_integers(value: ArrayLike, name: str, shape: Shape) -> Integers:
    array = as_array(value, name, shape, "iu", "integers")
    return array if array.size else array.astype(np.int64)


def finite_floats(
    value: ArrayLike, name: str, shape: Shape, dtype: DTypeLike | None = None
) -> Floats:
    array = as_floats(value, name, shape, dtype)
    require(np.isfinite(array), array, name, "finite")
    return array


def require(
    holds: Any,
    array: NDArray[Any],
    name: str,
    what: str,
    error: type[Exception] = InvalidInputError,
) -> None:
    """Raise for the first place where `holds`, a mask over the leading axes of `array`, fails."""
    if np.count_nonzero(holds) < holds.size:  # several times quicker than `all` for a few
        index = np.unravel_index(np.argmin(holds), holds.shape)
        found = array[index] if array.dtype.kind in "mM" else array[index].tolist()
        raise error(f"{place(name, index)} must be {what}, got {found}")


def place(name: str, index: tuple[Any, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def output(out: object, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The caller's array, once it is known to fit, or a new one."""
    if out is None:
        return allocator(shape)(shape, dtype)
    if type(out) is not np.ndarray and (
        not isinstance(out, np.ndarray) or isinstance(out, _masked_type())  # its mask would stay
    ):
        found = type(out).__name__
    elif out.shape != shape or out.dtype != dtype:
        found = f"{out.dtype} of shape {out.shape}"
    elif not out.flags.carray:
        found = "one that is read-only or strided"
    else:
        return out
    raise InvalidInputError(
        f"{name} must be a writable, contiguous {dtype} array of shape {shape}, got {found}"
    )


def broadcast_shapes(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    if len(distinct := set(shapes.values()) - {()}) < 2:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        found = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise InvalidInputError(f"the leading axes must broadcast together, got {found}") from None


def require_rotations(quaternions: Floats, name: str) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        squared = np.square(quaternions) @ np.ones(4, quaternions.dtype)
    usable = (squared >= SMALLEST_NORM**2) & (squared < np.inf)
    what = f"a finite quaternion with a norm of {SMALLEST_NORM} or more"
    require(usable, quaternions, name, what, InvalidRotationError)


def one_of(value: object, name: str, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise not_one_of(value, name, choices)


def not_one_of(value: object, name: str, choices: tuple[str, ...]) -> InvalidInputError:
    return InvalidInputError(f"{name} must be one of {', '.join(choices)}, got {value!r}")


def require_whole(value: ArrayLike, name: str) -> None:
    given = finite_floats(value, name, (...,))
    require(given == np.rint(given), given, name, "a whole number")


def require_affine(matrices: Floats, name: str) -> None:
    upright = (np.abs(matrices[..., 3, :3]) < LAST_ROW_TOLERANCE).all(axis=-1)
    what = "affine, with the translation in the last column and not the last row"
    require(upright, matrices, name, what)


def borderline_rotation(name: str) -> InvalidRotationError:
    """For a norm so near a limit that a kernel refuses it and `require_rotations` does not."""
    return InvalidRotationError(f"{name} must hold finite norms of {SMALLEST_NORM} or more")


def as_seconds(value: ArrayLike, name: str, shape: Shape) -> Floats:
    """Plain numbers are seconds, and `timedelta64` is converted to them."""
    array = as_array(value, name, shape, "fium", "seconds or timedelta64")
    return as_floats(
        array / np.timedelta64(1, "s") if array.dtype.kind == "m" else array, name, shape
    )


def as_weights(value: ArrayLike | None, shape: tuple[int, ...]) -> Floats:
    """float64 weights that broadcast with `shape`, and sum to 1 along its last axis."""
    weights = as_floats(
        np.ones(shape[-1]) if value is None else value, "weights", (..., shape[-1]), FLOAT64
    )
    if weights.ndim == 1 and 0 < len(weights) <= 16:  # Python is quicker than NumPy at so few
        listed = weights.tolist()
        if min(listed) >= 0 and 0 < (whole := sum(listed)) < math.inf:
            return weights / whole
    require(np.isfinite(weights), weights, "weights", "finite")
    broadcast_shapes(weights=weights.shape, values=shape)
    require(weights >= 0, weights, "weights", "zero or more")
    total = weights.sum(axis=-1, keepdims=True)
    require(total[..., 0] > 0, weights, "weights", "above zero for at least one")
    shares: Floats = weights / total
    return shares


def leading_axis(axis: object, count: int) -> int:
    """One of `count` leading axes. Negative ones count from the very end, as in NumPy."""
    if not _is_integer(axis) or not -count - 1 <= axis < count or axis == -1:
        raise InvalidInputError(f"axis must be one of the {count} before the last, got {axis!r}")
    return int(axis) % (count + 1)


def _is_integer(value: object) -> TypeGuard[int]:
    """Python counts booleans among its integers, and NumPy counts `timedelta64`."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64)


def whole_number(value: object, name: str, low: int = 0, high: float = math.inf) -> int:
    """An integer from `low` to `high`, both included."""
    if (type(value) is int or _is_integer(value)) and low <= int(value) <= high:
        return int(value)
    span = f"from {low} to {high}" if high < math.inf else f"of {low or 'zero'} or more"
    raise InvalidInputError(f"{name} must be a whole number {span}, got {value!r}")


def as_index(value: object, name: str) -> int:
    return value if type(value) is int and value >= 0 else whole_number(value, name)


def number(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, unit: str = ""
) -> float:
    """One finite number from `low` to `high`, both included."""
    found = value if type(value) is float else float(as_floats(value, name, ()))
    if low <= found <= high and math.isfinite(found):
        return found
    span = f"from {low:g} to {high:g}"
    if high == math.inf:
        span = "finite" if low == -math.inf else f"finite, and {low or 'zero'} or more"
    raise InvalidInputError(f"{name} must be {span}{unit and ' ' + unit}, got {found}")


def seconds(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """Like `number`, and `timedelta64` is taken too."""
    found = value if type(value) is float else float(as_seconds(value, name, ()))
    return found if low < found < high else number(found, name, low, high, "seconds")


def positive(value: Any, name: str, most: float = 1e100) -> float:
    """One number from `1 / most` to `most`, so that its square and its inverse are finite."""
    found = float(as_floats(value, name, ()))
    if not 0 < found < math.inf:
        raise InvalidInputError(f"{name} must be above zero, and finite, got {found}")
    return number(found, name, 1 / most, most)


def flag(value: object, name: str) -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise InvalidInputError(f"{name} must be True or False, got {value!r}")


def direction(value: ArrayLike, name: str) -> Floats:
    """(3,) a float64 unit vector along `value`."""
    axis = finite_floats(value, name, (3,), np.float64)
    require(np.asarray(axis.any()), axis, name, "other than zero")
    return axis / math.hypot(*axis)


def mapping(value: Mapping[K, T] | None, name: str) -> dict[K, T]:
    """A copy as a dictionary, which is empty for None."""
    try:
        return {} if value is None else dict(value)
    except (TypeError, ValueError):
        raise InvalidInputError(f"{name} must be a mapping, got {type(value).__name__}") from None


def function(value: F, name: str) -> F:
    if not callable(value):
        raise InvalidInputError(f"{name} must be a function, got {type(value).__name__}")
    return value


def as_shape(value: object) -> tuple[int, ...]:
    sizes = value if isinstance(value, tuple | list) else (value,)
    return tuple(as_index(size, "each size in shape") for size in sizes)


def instance(value: object, name: str, kind: type[T]) -> T:
    return value if isinstance(value, kind) else instances([value], name, kind)[0]


def instances(values: Iterable[object], name: str, kind: type[T]) -> tuple[T, ...]:
    found = tuple(values) if isinstance(values, (list, tuple, Iterable)) else (values,)
    for value in found:
        if not isinstance(value, kind):
            raise InvalidInputError(f"{name} takes a {kind.__name__}, got {type(value).__name__}")
    return cast(tuple[T, ...], found)


def listed(names: Sequence[str], most: int = 100) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
