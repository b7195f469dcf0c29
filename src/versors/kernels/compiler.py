"""From a kernel's Python body to machine code. The only module that imports Numba."""

import hashlib
import inspect
import logging
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any

import llvmlite
import numba
from llvmlite import ir
from numba.core import cgutils, serialize, types
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher, cpu_target
from numba.extending import intrinsic

from versors.kernels import cache, flow, lanes
from versors.kernels.memory import Buffer

_log = logging.getLogger(__name__)

# Kernels allocate nothing, so they can do without Numba's runtime and its reference counts.
_OPTIONS = {"nopython": True, "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}


def build(
    body: Callable[..., None], identity: str, options: dict[str, Hashable], arguments: Sequence[Any]
) -> Callable[..., int]:
    """A function that runs `body` on arguments of the same types as these."""
    context = cpu_target.target_context
    processor = context.codegen().magic_tuple()
    signature = tuple(_type_of(argument) for argument in arguments)
    versions = sys.version, numba.__version__, llvmlite.__version__
    key = repr((identity, sorted(options.items()), signature, processor, versions))
    name = f"{body.__name__}_{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    entry = _entry_point(name, len(signature), body, options, _register_bytes(processor[2]))
    dispatcher = CPUDispatcher(entry, targetoptions=dict(_OPTIONS))
    if stored := cache.read(name):
        dispatcher.add_overload(CompileResult._rebuild(context, *stored))
    else:
        _log.info("Compiling the %s kernel for this processor; later runs reuse it.", body.__name__)
        dispatcher.compile(signature)
        cache.write(name, serialize.dumps(dispatcher.overloads[signature]._reduce()))
    dispatcher.disable_compile()
    function: Callable[..., int] = dispatcher
    return function


def _type_of(argument: Any) -> Any:
    found = numba.typeof(argument)
    # Numba passes a writable array for a read-only one, so one build serves both.
    return found.copy(layout="C", readonly=True) if isinstance(found, types.Array) else found


def _register_bytes(features: str) -> int:
    present = features.split(",")
    return 64 if "+avx512f" in present else 32 if "+avx" in present else 16


def _grouped(body: Callable[..., None], arguments: Iterator[Any]) -> Iterator[Any]:
    """Put back together the named tuples that the caller unpacked."""
    for parameter in inspect.signature(body).parameters.values():
        if fields := getattr(parameter.annotation, "_fields", None):
            yield parameter.annotation(*islice(arguments, len(fields)))
        elif parameter.kind is parameter.VAR_POSITIONAL:
            yield from arguments
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            yield next(arguments)


def _entry_point(
    name: str, count: int, body: Callable[..., None], options: dict[str, Any], register_bytes: int
) -> Any:
    """A function of `count` arguments for Numba to compile, whose code `body` writes."""

    def generate(context: Any, caller: Any, signature: Any, packed: Any) -> Any:
        values = cgutils.unpack_tuple(caller, packed[0])
        shape = ir.FunctionType(lanes.INDEX, [value.type for value in values])
        function = ir.Function(caller.module, shape, f"{name}_body")
        function.linkage = "internal"
        function.attributes.add("noinline")
        function.attributes.alignstack = register_bytes
        code = ir.IRBuilder(function.append_basic_block())

        def stand_in(kind: Any, value: Any) -> Buffer | lanes.Lanes:
            if not isinstance(kind, types.Array):
                return lanes.Lanes(value)
            array = context.make_array(kind)(context, code, value)
            sizes = [lanes.Lanes(size) for size in cgutils.unpack_tuple(code, array.shape)]
            return Buffer(array.data, context.get_data_type(kind.dtype), sizes, register_bytes)

        lanes.builder.set(code)
        body(*_grouped(body, map(stand_in, signature.args[0], function.args)), **options)
        flow.leave(flow.DONE)
        return caller.call(function, values)

    # Numba matches types fastest for a fixed list of parameters, and that takes source text.
    parameters = "".join(f"a{i}, " for i in range(count))
    scope = {
        "__name__": __name__,
        "run": intrinsic(lambda typing, packed: (types.int64(packed), generate)),
    }
    exec(f"def {name}({parameters}): return run(({parameters}))", scope)
    return scope[name]
