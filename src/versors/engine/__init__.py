"""How a formula runs: on vector lanes, on threads, and from a cache of compiled code.

A kernel is a Python function that runs once, when it is first needed, on symbolic
arguments. Their operators write LLVM instructions, which Numba compiles and makes callable.
So Python's own `if` and `for` decide things at compile time, and `flow` decides them at run time.
"""
