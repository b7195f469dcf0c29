"""Queueing a kernel on the caller's stream."""

import hashlib
import logging
import os
import pickle
from collections.abc import Callable, Hashable
from functools import cache
from importlib.metadata import version
from typing import Any

from versors.engine import cache as disk
from versors.engine.cuda.device import Device
from versors.engine.cuda.source import VECTOR_BYTES

_log = logging.getLogger(__name__)


def launch(
    backend: Device, body: Callable[..., None], warps: int, *arguments: Any, **options: Hashable
) -> None:
    """Queue `body(warp_number, *arguments, **options)`.

    An argument is an integer, a tensor or None. One that the kernel writes must be newly made.
    """
    if not warps:
        return
    kinds, given, words = ["index"], [], [warps]
    for x in arguments:
        kinds.append("" if x is None else "index" if type(x) is int else _element(x.dtype))
        if type(x) is int:
            given.append(x)
            words.append(x)
        elif x is not None:
            given.append(x := _aligned(backend, x))  # a copy must live until it is queued
            words.append(backend.address(x))
    if os.environ.get("NUMBA_ENABLE_CUDASIM") == "1":
        from versors.engine.cuda import compiler

        flat = (x if type(x) is int else backend.detached(x).reshape(-1) for x in given)
        compiler.simulate(compiler.write(body, (*kinds,), options), (*kinds,), warps, *flat)
    else:
        _kernel(body, (*kinds,), (*options.items(),), backend.device_number)(
            backend.stream(), words
        )


def _aligned(backend: Device, tensor: Any) -> Any:
    dense = backend.contiguous(tensor)
    return backend.copy(dense) if backend.address(dense) % VECTOR_BYTES else dense


@cache
def _element(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


@cache
def _kernel(
    body: Any, kinds: tuple[str, ...], options: tuple[Any, ...], device: int
) -> Callable[[int, list[int]], None]:
    from versors.engine.cuda import driver

    key = disk.describe(
        (launch, body, kinds, options, driver.describe(device), version("numba-cuda"))
    )
    name = f"cuda_{body.__name__.strip('_')}_{hashlib.sha256(key.encode()).hexdigest()[:32]}"
    if not (built := disk.read(name)):
        from versors.engine.cuda import compiler  # Numba is slow to import

        _log.info("Compiling a kernel (%s) for this GPU; later runs reuse it.", body.__name__)
        with driver.current(device):
            built = compiler.build(compiler.write(body, kinds, dict(options)), kinds)
        disk.write(name, pickle.dumps(built))
    return driver.Kernel(device, *built)
