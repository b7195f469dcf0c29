"""Animate rotations and skin characters.

A quaternion is the last axis of a plain array, (w, x, y, z). Matrices act on column vectors.
Angles are radians and times are seconds.
"""

from versors import dualquat, frames, imu, jobs, motion, quat, realtime, tracks, typing
from versors.doctor import (
    Deviation,
    Finding,
    Fixed,
    JointReport,
    Report,
    add_helper_keys,
    check,
    fix,
)
from versors.engine.cpu.threads import get_threads, set_threads
from versors.errors import (
    FileError,
    FileWarning,
    InvalidInputError,
    InvalidRotationError,
    MissingExtraError,
    VersorsError,
)
from versors.formats import load
from versors.formats.baking import Baked, bake
from versors.formats.tables import read_table, write_table
from versors.formats.tables.options import Hints
from versors.jobs.clean import clean
from versors.jobs.convert import convert
from versors.jobs.frames import change_frames
from versors.jobs.imu import estimate_attitude
from versors.motion.recording import Recording
from versors.rig.character import Character, Vrm
from versors.rig.clip import Channel, ChannelPath, Clip, Interpolation
from versors.rig.face import Expression, Eyes, Face
from versors.rig.helper_names import Look
from versors.rig.mesh import Mesh, MeshMethod
from versors.rig.rules.constraints import Constraint
from versors.rig.rules.correctives import AnyCorrectives, Correctives
from versors.rig.rules.cubic import CubicCorrectives
from versors.rig.rules.fractional import FractionalHelper, HelperKind
from versors.rig.rules.helpers import AnyHelper, Helper
from versors.rig.rules.transforms import Transform
from versors.rig.skeleton import Pose, Skeleton
from versors.rig.summary import describe
from versors.skinning.request import Deformed
from versors.skinning.skin import Learnable, Method, MorphTargets, Skin
from versors.tracks import Move, PoseTrack, RotationTrack, ease
from versors.viewer import Page, view

__version__ = "0.3.1"

__all__ = [
    "AnyCorrectives",
    "AnyHelper",
    "Baked",
    "Channel",
    "ChannelPath",
    "Character",
    "Clip",
    "Constraint",
    "Correctives",
    "CubicCorrectives",
    "Deformed",
    "Deviation",
    "Expression",
    "Eyes",
    "Face",
    "FileError",
    "FileWarning",
    "Finding",
    "Fixed",
    "FractionalHelper",
    "Helper",
    "HelperKind",
    "Hints",
    "Interpolation",
    "InvalidInputError",
    "InvalidRotationError",
    "JointReport",
    "Learnable",
    "Look",
    "Mesh",
    "MeshMethod",
    "Method",
    "MissingExtraError",
    "MorphTargets",
    "Move",
    "Page",
    "Pose",
    "PoseTrack",
    "Recording",
    "Report",
    "RotationTrack",
    "Skeleton",
    "Skin",
    "Transform",
    "VersorsError",
    "Vrm",
    "add_helper_keys",
    "bake",
    "change_frames",
    "check",
    "clean",
    "convert",
    "describe",
    "dualquat",
    "ease",
    "estimate_attitude",
    "fix",
    "frames",
    "get_threads",
    "imu",
    "jobs",
    "load",
    "motion",
    "quat",
    "read_table",
    "realtime",
    "set_threads",
    "tracks",
    "typing",
    "view",
    "write_table",
]
