"""Loading and launching machine code through CUDA's driver, which is quicker than Numba's call."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from cuda.bindings import driver

from versors.engine.cuda.warp import WARP, WARPS_PER_BLOCK


class Kernel:
    """Call it with a stream's handle and its 64-bit arguments, the number of warps first."""

    def __init__(self, device: int, code: bytes, name: str) -> None:
        self._device = device
        with current(self._device):
            module = _checked(driver.cuModuleLoadData(code))
            self._function = _checked(driver.cuModuleGetFunction(module, name.encode()))

    def __call__(self, stream: int, words: list[int]) -> None:
        grid, block = (-(-words[0] // WARPS_PER_BLOCK), 1, 1), (WARP, WARPS_PER_BLOCK, 1)
        arguments = tuple(words), (ctypes.c_longlong,) * len(words)
        with current(self._device):
            _checked(driver.cuLaunchKernel(self._function, *grid, *block, 0, stream, arguments, 0))


def describe(device: int) -> tuple[int, ...]:
    """What machine code depends on: the compute capability and the driver's version."""
    attributes = driver.CUdevice_attribute
    capability = (
        attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    )
    numbers = (_checked(driver.cuDeviceGetAttribute(x, _handle(device))) for x in capability)
    return (*numbers, _checked(driver.cuDriverGetVersion()))


def _handle(device: int) -> Any:
    _checked(driver.cuInit(0))
    return _checked(driver.cuDeviceGet(device))


@cache
def _primary_context(device: int) -> Any:
    """The one that PyTorch and CuPy use."""
    return _checked(driver.cuDevicePrimaryCtxRetain(_handle(device)))


@contextmanager
def current(device: int) -> Iterator[None]:
    _checked(driver.cuCtxPushCurrent(_primary_context(device)))
    try:
        yield
    finally:
        driver.cuCtxPopCurrent()


def _checked(returned: tuple[Any, ...]) -> Any:
    if returned[0] != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"the CUDA driver reported {returned[0].name}")
    return returned[-1]
