"""Biovision hierarchies: a skeleton and one clip of evenly spaced frames."""

from versors.formats.bvh.reader import read
from versors.formats.bvh.writer import write

SUFFIXES = (".bvh",)

__all__ = ["SUFFIXES", "read", "write"]
