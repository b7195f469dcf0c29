"""Rotations and poses keyed over time, timed moves along them, and easing.

The classes and `ease` are also in `versors` itself. Results have the float type of the keys.
"""

from versors.tracks.easing import ease
from versors.tracks.move import Move
from versors.tracks.timeline import Outside
from versors.tracks.track import Method, Path, PoseTrack, RotationTrack

__all__ = ["Method", "Move", "Outside", "Path", "PoseTrack", "RotationTrack", "ease"]
