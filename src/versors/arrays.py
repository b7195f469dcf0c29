"""Array types, and allocating and laying out arrays for kernels."""

import ctypes
import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from versors.immutable import locked

Floats: TypeAlias = NDArray[np.floating[Any]]
"""An array of float32 or float64. A function that is given tensors returns a tensor instead."""
Integers: TypeAlias = NDArray[np.integer[Any]]
"""An array of integers of any width, such as indices."""
Shape: TypeAlias = tuple[Any, ...]
"""Sizes, where a string stands for any size and a leading `...` for any leading axes."""

OnInvalid: TypeAlias = Literal["raise", "nan", "identity"]
"""What an invalid rotation gives: an error, NaN for its row, or the result for no rotation."""
Frame: TypeAlias = Literal["local", "world"]
"""The axes of a turn or an angular rate: the moving body's, as a gyroscope's are, or the fixed."""
FRAMES = ("local", "world")

CACHE_LINE = 64
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def first_of_each(ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """Where each run of equal values starts. For a sorted array it replaces `np.unique`, which
    would import a module on first use, and so hang any child that another thread forks then."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first


def frozen(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A read-only C-ordered copy, for objects that prepare things from their data."""
    return locked(np.array(array, dtype, order="C"))


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Like `np.empty`, but starting on a cache line, so that no register straddles two."""
    raw = np.empty(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % CACHE_LINE
    return np.ndarray(shape, dtype, raw, offset)


def aligned_copy(array: NDArray[Any]) -> NDArray[Any]:
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def allocator(shape: tuple[int, ...]) -> Callable[..., NDArray[Any]]:
    """Aligning takes a microsecond, which only a large array wins back."""
    return np.empty if math.prod(shape) < 32_768 else aligned_empty


def as_items(array: NDArray[Any], leading: tuple[int, ...], item_axes: int) -> NDArray[Any]:
    """A C-ordered array with one item for each element of `leading`, or a single one for all."""
    item = array.shape[array.ndim - item_axes :]
    if array.size == math.prod(item):
        return np.ascontiguousarray(array).reshape(1, *item)
    if array.shape != leading + item:
        array = np.broadcast_to(array, leading + item)
    return np.ascontiguousarray(array).reshape(math.prod(leading), *item)


def as_rows(array: NDArray[Any], leading: tuple[int, ...], item_axes: int) -> NDArray[Any]:
    """Like `as_items`, with flat items. An array that only repeats one gives just that."""
    own = array.ndim - item_axes
    if array.size and not any(array.strides[:own]):
        array = array[(0,) * own]
    items = as_items(array, leading, item_axes)
    return items.reshape(len(items), math.prod(items.shape[1:]))


def moved_axis(array: NDArray[Any], source: int, destination: int) -> NDArray[Any]:
    """`np.moveaxis`, which takes two microseconds even where nothing moves."""
    stays = (source - destination) % array.ndim == 0
    return array if stays else np.moveaxis(array, source, destination)
