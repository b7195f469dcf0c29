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
import numpy as np
from llvmlite import ir
from numba.core import cgutils, serialize, types
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher, cpu_target
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from versors.engine import cache
from versors.engine.cpu import flow, lanes, primitives  # noqa: F401 (they register themselves)
from versors.engine.cpu.memory import Buffer
from versors.engine.cpu.objects import ArrayObject, require_known_layout
from versors.engine.cpu.passing import Arguments
from versors.engine.cpu.processor import Processor, target

_log = logging.getLogger(__name__)

# Kernels allocate nothing, so they can do without Numba's runtime and its reference counts.
_OPTIONS = {"nopython": True, "_nrt": False, "no_cfunc_wrapper": True}
_ANY_OBJECT = -1
_loaded: list[Any] = []  # a bare entry point does not keep its own code alive


class Pointer(types.CPointer):  # type: ignore[misc,name-defined]
    """A Python object, which Numba passes on without unboxing it."""

    def __init__(self, dtype: Any, ndim: int | None) -> None:
        super().__init__(dtype)
        self.ndim, self.name = ndim, f"object({dtype}, {ndim})"

    @property
    def key(self) -> Any:
        return self.dtype, self.ndim


register_model(Pointer)(models.PointerModel)


@unbox(Pointer)  # type: ignore[untyped-decorator]
def _unbox_pointer(kind: Any, value: Any, unboxer: Any) -> Any:
    return NativeValue(unboxer.builder.bitcast(value, unboxer.context.get_value_type(kind)))


def host() -> Processor:
    """What Numba compiles for: this machine, unless its settings name another."""
    return Processor.from_llvm(*cpu_target.target_context.codegen().magic_tuple())


def build(
    body: Callable[..., None],
    options: dict[str, Hashable],
    how: Arguments,
    arguments: Sequence[Any],
) -> tuple[Any, int]:
    """A function that runs `body` on arguments of the same types as these, and the address of its
    machine code."""
    context = cpu_target.target_context
    processor = host()
    if how is not Arguments.CHECKED:
        require_known_layout()
    signature = tuple(_type_of(argument, how) for argument in arguments)
    versions = sys.version, numba.__version__, llvmlite.__version__
    definition = body, tuple(options.items()), how.name, signature
    key = cache.describe((build, *definition, processor, versions))
    subject = getattr(options.get("formula"), "__name__", body.__name__).strip("<>")
    name = f"{subject}_{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    entry = _entry_point(name, len(signature), body, options, processor)
    dispatcher = CPUDispatcher(
        entry, targetoptions=_OPTIONS | {"nogil": how is not Arguments.BRIEF}
    )
    if stored := cache.read(name):
        dispatcher.add_overload(CompileResult._rebuild(context, *stored))
    else:
        _log.info("Compiling a kernel (%s) for this processor; later runs reuse it.", subject)
        dispatcher.compile(signature)
        cache.write(name, serialize.dumps(dispatcher.overloads[signature]._reduce()))
    dispatcher.disable_compile()
    _loaded.append(dispatcher)
    compiled = dispatcher.overloads[signature]
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return dispatcher if how is Arguments.CHECKED else compiled.entry_point, address


def _type_of(argument: Any, how: Arguments) -> Any:
    if how in (Arguments.OBJECTS, Arguments.BRIEF):
        return Pointer(types.uint8, _ANY_OBJECT)
    if not isinstance(argument, np.ndarray):
        return numba.typeof(argument)
    element = numba.from_dtype(argument.dtype)
    if how is Arguments.CHECKED:  # a writable array passes for a read-only one, so one build serves
        return types.Array(element, argument.ndim, "C", readonly=True)
    return Pointer(element, argument.ndim if how is Arguments.TRUSTED else None)


def _grouped(body: Callable[..., None], arguments: Iterator[Any]) -> Iterator[Any]:
    """Put back together the named tuples that the caller unpacked."""
    for parameter in inspect.signature(body).parameters.values():
        if fields := getattr(parameter.annotation, "_fields", None):
            yield parameter.annotation(*islice(arguments, len(fields)))
        elif parameter.kind is parameter.VAR_POSITIONAL:
            yield from arguments
        elif parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield next(arguments)


def _entry_point(
    name: str, count: int, body: Callable[..., None], options: dict[str, Any], processor: Processor
) -> Any:
    """A function of `count` arguments for Numba to compile, whose code `body` writes."""

    def generate(context: Any, caller: Any, signature: Any, packed: Any) -> Any:
        values = cgutils.unpack_tuple(caller, packed[0])
        shape = ir.FunctionType(lanes.INDEX, [value.type for value in values])
        function = ir.Function(caller.module, shape, f"{name}_body")
        function.linkage = "internal"
        function.attributes.add("noinline")
        function.attributes.alignstack = processor.register_bytes
        code = ir.IRBuilder(function.append_basic_block())

        def symbolic(kind: Any, value: Any) -> ArrayObject | Buffer | lanes.Lanes:
            if isinstance(kind, Pointer):
                given, element = ArrayObject(value), context.get_data_type(kind.dtype)
                return given if kind.ndim == _ANY_OBJECT else given.buffer(element, kind.ndim)
            if not isinstance(kind, types.Array):
                return lanes.Lanes(value)
            array = context.make_array(kind)(context, code, value)
            sizes = [lanes.Lanes(size) for size in cgutils.unpack_tuple(code, array.shape)]
            return Buffer(array.data, context.get_data_type(kind.dtype), sizes)

        lanes.builder.set(code)
        target.set(processor)
        body(*_grouped(body, map(symbolic, signature.args[0], function.args)), **options)
        if not code.block.is_terminated:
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
