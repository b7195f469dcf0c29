"""`Pose` is defined beside `Skeleton`."""

from versors.rig.skeleton import Pose

__all__ = ["Pose"]
