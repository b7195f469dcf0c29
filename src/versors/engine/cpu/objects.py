"""Python's floats and NumPy's arrays, read by a kernel straight from their C structs.

That saves Numba's unboxing, which costs more than a small call's work. `require_known_layout`
checks the offsets here against the running interpreter before a kernel uses them.
"""

import ctypes
import platform
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

from versors.engine.cpu.lanes import INDEX, INT32, Lanes, builder
from versors.engine.cpu.memory import Buffer

# Offsets in words of 8 bytes.
_WORD = 8
_HEADER = object.__basicsize__ // _WORD
_TYPE = _HEADER - 1  # PyObject.ob_type
_BASIC_SIZE = _HEADER + 2  # PyTypeObject.tp_basicsize
_VALUE = _HEADER  # PyFloatObject.ob_fval
_DATA, _NDIM, _SHAPE, _STRIDES, _BASE, _DTYPE = range(_HEADER, _HEADER + 6)  # PyArrayObject


class ArrayObject:
    """An argument as the object that it is. Only `type` may be read before that is known."""

    def __init__(self, pointer: Any) -> None:
        self._words = Buffer(builder.get().bitcast(pointer, INDEX.as_pointer()), INDEX, [None])

    @classmethod
    def at(cls, address: Lanes) -> "ArrayObject":
        return cls(builder.get().inttoptr(address.ir, INDEX.as_pointer()))

    @property
    def address(self) -> Lanes:
        return self._words.address

    @property
    def type(self) -> Lanes:
        return self._words.load(_TYPE, 1)

    @property
    def is_float(self) -> Lanes:
        """Told from an array by its type's size, since addresses differ between runs."""
        return self._pointed_to(_TYPE, INDEX).load(_BASIC_SIZE, 1) == float.__basicsize__

    @property
    def ndim(self) -> Lanes:
        return self._words.view(offset=_NDIM).cast(INT32)[0]  # type: ignore[no-any-return]

    @property
    def shape(self) -> Buffer:
        return self._pointed_to(_SHAPE, INDEX)

    @property
    def strides(self) -> Buffer:
        return self._pointed_to(_STRIDES, INDEX)

    @property
    def dtype(self) -> Lanes:
        return self._words.load(_DTYPE, 1)

    def buffer(self, element: Any, ndim: int | None) -> Buffer:
        """Its data. Without `ndim` that is flat, and a float stands for an array of one."""
        if ndim is not None:
            return self._pointed_to(_DATA, element, [self.shape[axis] for axis in range(ndim)])
        data = self._pointed_to(_DATA, element)
        if element == ir.DoubleType():
            return self._words.view(offset=_VALUE).cast(element).or_else(self.is_float, data)
        return data

    def _pointed_to(self, field: int, element: Any, shape: Any = (None,)) -> Buffer:
        pointer = builder.get().inttoptr(self._words[field].ir, element.as_pointer())
        return Buffer(pointer, element, shape)


@cache
def require_known_layout() -> None:
    """Refuse to go on where `ArrayObject` would read the wrong memory."""
    if not _layout_is_known():
        raise RuntimeError(
            f"Versors does not know how {platform.python_implementation()} "
            f"{platform.python_version()} with NumPy {np.__version__} lays out arrays in memory. "
            "It needs 64-bit CPython, and a version of NumPy that it lists as a requirement."
        )


def _layout_is_known() -> bool:
    """A pointer is followed only once the fields around it have proved to be in place."""
    if platform.python_implementation() != "CPython" or ctypes.sizeof(ctypes.c_void_p) != _WORD:
        return False
    owner, number = np.empty((2, 5, 7)), 1.25
    array = owner[1:, ::-1, ::2]

    def read(address: int, word: int, kind: Any = ctypes.c_int64) -> Any:
        return kind.from_address(address + word * _WORD).value

    def axes(field: int) -> tuple[int, ...]:
        return tuple(read(read(id(array), field), axis) for axis in range(array.ndim))

    return bool(
        np.ndarray.__basicsize__ > max(_DTYPE * _WORD, float.__basicsize__)
        and all(read(id(x), _TYPE) == id(type(x)) for x in (array, number))
        and all(read(id(kind), _BASIC_SIZE) == kind.__basicsize__ for kind in (np.ndarray, float))
        and read(id(number), _VALUE, ctypes.c_double) == number
        and read(id(array), _DATA) == array.ctypes.data
        and read(id(array), _NDIM, ctypes.c_int32) == array.ndim
        and read(id(array), _BASE) == id(owner)
        and read(id(array), _DTYPE) == id(array.dtype)
        and axes(_SHAPE) == array.shape
        and axes(_STRIDES) == array.strides
    )
