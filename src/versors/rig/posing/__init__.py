"""Sampling clips and local-to-world, on every backend."""
