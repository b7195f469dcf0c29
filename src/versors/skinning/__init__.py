"""Deforming vertices by their joints, on every backend."""
