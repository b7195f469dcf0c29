"""Rotations in 32, 48 or 64 bits, by the smallest three components."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from versors import arrays, checks
from versors.arrays import OnInvalid
from versors.engine.cpu.broadcast import POLICIES
from versors.engine.kinds import NUMBER, QUATERNION
from versors.engine.rowwise import Rowwise
from versors.errors import InvalidInputError, InvalidRotationError
from versors.formulas import quaternion
from versors.realtime.arguments import DisplayArray
from versors.realtime.formulas import smallest_three
from versors.realtime.turning import EXACT_ROTATION

PACKING_VERSION = 1
"""32 bits leave no room for a version, so peers agree on it once, when they connect."""

_CODE_BITS = {32: 10, 48: 15, 64: 20}

_encode = Rowwise(smallest_three.encode, (4,), q=EXACT_ROTATION, middle=NUMBER)
_decode = Rowwise(smallest_three.decode, (4,), unless="damaged", fields=QUATERNION, middle=NUMBER)


def pack(
    q: ArrayLike, bits: int = 32, *, version: int = 1, on_invalid: OnInvalid = "raise"
) -> NDArray[np.uint8]:
    """Compress rotations for sending, by their smallest three components.

    Args:
        q: (..., 4) rotations.
        bits: 32, 48 or 64 for each. `packing_error` gives the accuracy.
        version: of the layout: `PACKING_VERSION`.
        on_invalid: for a bad rotation: "raise", pack the "identity", or with "nan" give zero
            bytes, which `unpack` finds invalid.

    Returns:
        (..., bits / 8) uint8, the same for `q` and `-q`, and on every machine.

    Raises:
        InvalidRotationError: a rotation is zero or not finite.

    Examples:
        >>> from versors import realtime
        >>> realtime.pack([1, 0, 0, 0]).tobytes().hex()
        'fffdf71f'
    """
    width, middle = _layout(bits, version)
    fields = _encode(on_invalid, checks.as_floats(q, "q", (..., 4), arrays.FLOAT64), middle)
    if on_invalid == "nan":
        fields = np.nan_to_num(fields)
    place, a, b, c = fields.reshape(-1, 4).astype(np.uint64).T
    words = (place << 3 * width | a << 2 * width | b << width | c).astype("<u8", copy=False)
    packed = words.view(np.uint8).reshape(*fields.shape[:-1], 8)
    return np.ascontiguousarray(packed[..., : bits // 8])


def unpack(
    data: ArrayLike | bytes, bits: int = 32, *, version: int = 1, on_invalid: OnInvalid = "raise"
) -> DisplayArray:
    """Read the rotations that `pack` compressed.

    Args:
        data: (..., bits / 8) uint8, or `bytes` that hold n rotations.
        bits: as given to `pack`.
        version: the sender's `PACKING_VERSION`.
        on_invalid: for bytes that `pack` cannot have made from a rotation: "raise", or give "nan"
            or the "identity".

    Returns:
        (..., 4) float64 unit quaternions, or (n, 4) from `bytes`, for display only.

    Raises:
        InvalidRotationError: some bytes are no rotation.

    Examples:
        >>> from versors import realtime
        >>> realtime.unpack(bytes.fromhex("fffdf71f")).tolist()
        [[1.0, 0.0, 0.0, 0.0]]
    """
    width, middle = _layout(bits, version)
    checks.one_of(on_invalid, "on_invalid", tuple(POLICIES))
    rows = _as_rows(data, int(bits) // 8)
    padded = np.zeros((*rows.shape[:-1], 8), np.uint8)
    padded[..., : rows.shape[-1]] = rows
    words = padded.view("<u8").reshape(-1)
    fields = np.empty((len(words), 4))
    fields[:, 0] = words >> 3 * width  # with the spare bits, which put it out of range
    for k in (1, 2, 3):
        fields[:, k] = words >> (3 - k) * width & 2**width - 1
    q = _decode("nan", fields, middle).reshape(*rows.shape[:-1], 4)
    bad = np.isnan(q[..., 0])
    if on_invalid == "raise":
        checks.require(~bad, rows, "data", f"a rotation in {bits} bits", InvalidRotationError)
    elif on_invalid == "identity":
        q[bad] = quaternion.IDENTITY
    return q.view(DisplayArray)


def packing_error(bits: int = 32) -> float:
    """Bound the error of packing.

    Args:
        bits: 32, 48 or 64.

    Returns:
        The most radians between a rotation and its unpacked self.

    Examples:
        >>> from versors import realtime
        >>> round(realtime.packing_error(32), 4)
        0.0048
    """
    _, middle = _layout(bits, PACKING_VERSION)
    # Worst at (1, 1, 1, 1) / 2, where half a step in three components moves the fourth by three.
    return math.sqrt(6) / middle * (1 + 1 / middle)


def _layout(bits: object, version: object) -> tuple[int, float]:
    """The bits in a code, and the code that stands for zero."""
    if not isinstance(version, int | np.integer) or version != PACKING_VERSION:
        raise InvalidInputError(f"version must be {PACKING_VERSION}, got {version!r}")
    if not isinstance(bits, int | np.integer) or bits not in _CODE_BITS:
        raise InvalidInputError(f"bits must be 32, 48 or 64, got {bits!r}")
    width = _CODE_BITS[int(bits)]
    return width, 2.0 ** (width - 1) - 1


def _as_rows(data: ArrayLike | bytes, size: int) -> NDArray[np.uint8]:
    if isinstance(data, bytes | bytearray | memoryview):
        flat = np.frombuffer(bytes(data), np.uint8)
        if len(flat) % size:
            raise InvalidInputError(f"data must be a multiple of {size} bytes, got {len(flat)}")
        return flat.reshape(-1, size)
    rows = checks.as_integers(data, "data", (..., size))
    if rows.dtype != np.uint8:
        checks.require((rows >= 0) & (rows <= 255), rows, "data", "a byte")
    return rows.astype(np.uint8, copy=False)
