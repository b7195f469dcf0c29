"""The formulas as CUDA kernels, with one item in each thread.

A kernel is traced, as on the CPU: its body runs once, on `Scalar`s that write Python source, and
numba-cuda compiles that. Only `compiler` imports numba-cuda.
"""
