"""The widths of vector register that this machine can run kernels at."""

import os

from llvmlite import binding

from versors.engine.cpu.kernel import register_bytes

# The x86 extensions to turn off for each width, as prefixes of LLVM's names.
_WIDER_THAN = {
    512: (),
    256: ("avx512", "avx10", "amx", "evex512"),
    128: ("avx", "amx", "evex512", "fma", "f16c", "vaes", "vpclmulqdq", "xop"),
}


def current():
    """The bits in a register of this process's kernels."""
    return 8 * register_bytes()


def available():
    return [bits for bits in _WIDER_THAN if bits <= current()]


def environment(bits):
    """For a process that runs at this width. Numba reads it once, as it loads."""
    if bits == current():
        return dict(os.environ)
    flags = (
        f"{'+' if present and not name.startswith(_WIDER_THAN[bits]) else '-'}{name}"
        for name, present in binding.get_host_cpu_features().items()
    )
    # LLVM applies them in order, and one that is on brings back those that it builds on.
    return os.environ | {"NUMBA_CPU_FEATURES": ",".join(sorted(flags))}
