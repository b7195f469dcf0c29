"""Rotations for games, in two halves.

The authoritative half gives the same bits on every machine. The display half is smooth, and
depends on when packets arrive, so its results are `DisplayArray`s, which the first half refuses.
"""

from versors.realtime.arguments import DisplayArray
from versors.realtime.buffer import Counters, DisplayFrame, SnapshotBuffer, Verdict
from versors.realtime.log import Divergence, InputLog, first_divergence
from versors.realtime.packing import PACKING_VERSION, pack, packing_error, unpack
from versors.realtime.simulation import Replay, Simulation, replay
from versors.realtime.snapshot import Snapshot
from versors.realtime.state import Policy, State
from versors.realtime.stepper import Stepper
from versors.realtime.turning import advance, apply_delta
from versors.realtime.verification import Slerp, SlerpCase, SlerpReport, verify_slerp

__all__ = [
    "PACKING_VERSION",
    "Counters",
    "DisplayArray",
    "DisplayFrame",
    "Divergence",
    "InputLog",
    "Policy",
    "Replay",
    "Simulation",
    "Slerp",
    "SlerpCase",
    "SlerpReport",
    "Snapshot",
    "SnapshotBuffer",
    "State",
    "Stepper",
    "Verdict",
    "advance",
    "apply_delta",
    "first_divergence",
    "pack",
    "packing_error",
    "replay",
    "unpack",
    "verify_slerp",
]
