"""The type aliases that several modules' signatures name. Others are beside their functions."""

from versors.arrays import Floats, Frame, Integers, OnInvalid
from versors.quat.interpolation import Outside

__all__ = ["Floats", "Frame", "Integers", "OnInvalid", "Outside"]
