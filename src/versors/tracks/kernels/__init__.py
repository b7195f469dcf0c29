"""Searching keys and evaluating curves, inside CPU kernels."""
