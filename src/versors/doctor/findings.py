"""What `check` reports."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from versors.rig.clip import Clip


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong.

    Attributes:
        kind: "blending" (painting cannot cure it; `fix` can), "weights" (repaint) or "keys".
        code: "collapse"; "weight_sum", "unweighted" or "stray_weight"; "pop", "sign_flip" or
            "non_unit".
        summary: a sentence for a rigger.
        node: the joint, or the mesh's node.
        clip: where it is worst, as an index into `Report.clips`.
        time: the seconds in that clip.
        count: of the vertices or keys that it concerns.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> versors.check(twisting_arm(120)).findings[0].kind
        'blending'
    """

    kind: Literal["blending", "weights", "keys"]
    code: str
    summary: str
    node: int | None = None
    clip: int | None = None
    time: float | None = None
    count: int = 0


@dataclass(frozen=True)
class JointReport:
    """The blending at one joint. Lengths are in the file's units, and angles in degrees.

    Attributes:
        partner: the joint that it mostly blends with, from which `twist` and `bend` are measured.
        distance: the most that a vertex, as engines play it, is from dual-quaternion skinning.
        volume_lost: the largest fraction of the volume around the joint that engines lose.
        bulge: the most that dual quaternions push a vertex away from its bones.
        helpers_needed: an estimate of the helper bones that would bring it within tolerance.
    """

    node: int
    name: str
    partner: int
    twist: float
    bend: float
    distance: float
    volume_lost: float
    bulge: float
    clip: int
    time: float
    helpers_needed: int


@dataclass(frozen=True)
class Report:
    """What `check` returns.

    Attributes:
        size: the diagonal of the character's box. `tolerance` and `worst` are fractions of it.
        clips: those examined: the character's, and a sweep of its joints if none moves them.
        tolerance: the distance that was worth a finding.
        frames: how many were examined.
        joints: the figures of each joint that blends, worst first.
        findings: what is wrong, worst first.
        helpers: how many helper bones it has already.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> report = versors.check(twisting_arm(120))
        >>> report.worst > report.tolerance, report.as_dict()["clips"]
        (True, ['Twist'])
    """

    size: float
    tolerance: float
    frames: int
    helpers: int
    clips: tuple[Clip, ...] = field(repr=False)
    joints: tuple[JointReport, ...] = field(repr=False)
    findings: tuple[Finding, ...] = field(repr=False)

    @property
    def worst(self) -> float:
        """The largest distance at any joint, as a fraction of `size`."""
        return self.joints[0].distance / self.size if self.joints else 0.0

    def as_dict(self) -> dict[str, Any]:
        """The report as plain data.

        Returns:
            Every figure and finding, ready for `json.dumps`.
        """
        return {
            **{
                name: getattr(self, name)
                for name in ("size", "tolerance", "worst", "frames", "helpers")
            },
            "clips": [clip.name for clip in self.clips],
            "joints": list(map(asdict, self.joints)),
            "findings": list(map(asdict, self.findings)),
        }


def clip_label(name: str | None, index: int) -> str:
    return f"clip {name!r}" if name else f"clip {index}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
