"""Skinning as array operations, for gradients and tracing."""
