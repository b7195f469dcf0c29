"""Finding where linear blending collapses a character, and mending it for any engine."""

from versors.doctor.checking import check
from versors.doctor.findings import Finding, JointReport, Report
from versors.doctor.fixing import Deviation, Fixed, fix
from versors.doctor.library_keys import add_helper_keys

__all__ = [
    "Deviation",
    "Finding",
    "Fixed",
    "JointReport",
    "Report",
    "add_helper_keys",
    "check",
    "fix",
]
