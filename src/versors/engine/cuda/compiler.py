"""From a traced body to a CUDA kernel. The only module that imports numba-cuda."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cuda

from versors.engine.cuda import source
from versors.engine.cuda.source import VECTOR_BYTES, Array, Scalar
from versors.engine.cuda.warp import WARP, WARPS_PER_BLOCK

SIMULATED = bool(cuda.config.ENABLE_CUDASIM)

# Each function in CUDA's own library for float32 and for float64, and in NumPy for the simulator.
_FUNCTIONS: dict[str, tuple[str, str, Callable[..., Any]]] = {
    "sqrt": ("sqrtf", "sqrt", np.sqrt),
    "rint": ("rintf", "rint", np.rint),
    "ldexp": ("ldexpf", "ldexp", np.ldexp),
    "copysign": ("copysignf", "copysign", np.copysign),
    "logb": ("logbf", "logb", lambda x: type(x)(np.frexp(x)[1] - 1)),
    "product": ("fmul_rn", "dmul_rn", np.multiply),  # which is never fused with a sum
}


def write(body: Callable[..., None], kinds: tuple[str, ...], options: dict[str, Any]) -> str:
    """The source of a kernel whose first argument is the number of warps."""
    source.writer.set(writer := source.Writer())
    warps, *given = (
        Scalar(f"a{k}", "int64") if kind == "index" else Array(f"a{k}", kind) if kind else None
        for k, kind in enumerate(kinds)
    )
    number = Scalar("number", "int64")
    with source.when(number < warps):
        body(number, *given, **options)
    parameters = ", ".join(f"a{k}" for k, kind in enumerate(kinds) if kind)
    tiles = (
        f"tile_{kind} = cuda.shared.array(({WARPS_PER_BLOCK}, {size}), {kind})[cuda.threadIdx.y]"
        for kind, size in writer.shared.items()
    )
    opening = [
        "lane = int64(cuda.threadIdx.x)",
        "number = int64(cuda.blockIdx.x) * cuda.blockDim.y + cuda.threadIdx.y",
        *tiles,
    ]
    return "\n    ".join([f"def kernel({parameters}):", *opening]) + "\n" + writer.text()


def build(text: str, kinds: tuple[str, ...]) -> tuple[bytes, str]:
    """Machine code for the current context's device, and the kernel's name in it."""
    function, signature = define(text, kinds)
    kernel = cuda.jit(signature)(function).overloads[signature]
    return bytes(kernel.library.get_cubin().code), kernel.entry_name


def simulate(text: str, kinds: tuple[str, ...], warps: int, *arguments: Any) -> None:
    """The simulator has no addresses, and its only barrier is for a whole block."""
    views = (x if type(x) is int else np.from_dlpack(x) for x in arguments)
    function, _ = define(text.replace("syncwarp", "syncthreads"), kinds)
    cuda.jit(function)[warps, (WARP, 1)](warps, *views)


def define(text: str, kinds: tuple[str, ...]) -> tuple[Callable[..., None], tuple[Any, ...]]:
    """The Python function, and its signature."""
    types, scope = cuda.types, dict(_scope())
    exec(text, scope)
    return scope["kernel"], tuple(
        types.int64 if kind == "index" else types.CPointer(getattr(types, kind))
        for kind in filter(None, kinds)
    )


@cache
def _scope() -> dict[str, Any]:
    scope = {"__name__": __name__, "cuda": cuda, "inf": math.inf, "nan": math.nan}
    scope |= {
        name: getattr(np, name) for name in ("float32", "float64", "int32", "int64", "uint64")
    }
    for name, (*in_cuda, in_numpy) in _FUNCTIONS.items():
        for kind, own in zip(("float32", "float64"), in_cuda, strict=True):
            scope[f"{name}_{kind}"] = in_numpy if SIMULATED else getattr(cuda.libdevice, own)
    load, store = (_simulated_load, _simulated_store) if SIMULATED else _vector_access()
    return scope | {"load": load, "store": store}


def _vector_access() -> tuple[Any, Any]:
    """Loads and stores of 16 bytes. Numba's own do not know that an array is aligned."""
    from numba.cuda.extending import intrinsic

    def vector(builder: Any, pointer: Any, index: Any, width: int) -> Any:
        kind = ir.VectorType(pointer.type.pointee, width)
        return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())

    def load(_: Any, array: Any, index: Any) -> Any:
        result = cuda.types.UniTuple(array.dtype, 8 * VECTOR_BYTES // array.dtype.bitwidth)

        def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
            loaded = builder.load(
                vector(builder, given[0], given[1], len(result)), align=VECTOR_BYTES
            )
            parts = [builder.extract_element(loaded, ir.IntType(32)(k)) for k in range(len(result))]
            return context.make_tuple(builder, result, parts)

        return result(array, cuda.types.int64), generate

    def store(_: Any, array: Any, index: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
            target = vector(builder, given[0], given[1], len(values))
            whole = target.type.pointee(ir.Undefined)
            for k in range(len(values)):
                part = builder.extract_value(given[2], k)
                whole = builder.insert_element(whole, part, ir.IntType(32)(k))
            builder.store(whole, target, align=VECTOR_BYTES)
            return context.get_dummy_value()

        return cuda.types.none(array, cuda.types.int64, values), generate

    return intrinsic(load), intrinsic(store)


def _simulated_load(array: Any, index: int) -> tuple[Any, ...]:
    width = VECTOR_BYTES // array.dtype.itemsize
    assert index % width == 0, "a GPU would fault"
    return tuple(array[index + k] for k in range(width))


def _simulated_store(array: Any, index: int, values: tuple[Any, ...]) -> None:
    assert index % len(values) == 0, "a GPU would fault"
    for k, value in enumerate(values):
        array[index + k] = value
