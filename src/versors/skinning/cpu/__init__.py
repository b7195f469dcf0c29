"""Skinning NumPy arrays."""
