"""The mathematics: small pure functions on tuples of components.

A component is a Python float, a NumPy array or a kernel's vector lanes. Formulas use only
operators and `primitives`, and never branch on a value, so one definition serves them all.
"""
