"""The attitude filters as CPU kernels."""
