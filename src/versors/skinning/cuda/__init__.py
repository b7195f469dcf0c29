"""Skinning tensors on a GPU."""
