"""The joints whose collapse can be seen, in a sentence each."""

from collections.abc import Hashable, Iterator, Sequence

from versors.doctor.findings import Finding, JointReport, frame_label
from versors.doctor.survey import DEFAULT_TOLERANCE, Survey
from versors.rig.roles import FINGERS, SIDES, name_words, side_of

_VISIBLE_DISTANCE = 0.0075  # of the character's size: 2 cm on a person
_VISIBLE_LOSS = 0.15  # of the volume at a joint
_VISIBLE_DENT = 0.25  # of the visible distance, where it loses that much
_ALIKE = 0.5  # of the worst distance in a group
_LEAST_LOSS = 0.05
_LEAST_ANGLE, _LEAST_PINCH = 10, 70  # degrees


def collapses(survey: Survey, joints: Sequence[JointReport], tolerance: float) -> Iterator[Finding]:
    """Given `joints` worst first. Left and right share a finding, as do all the fingers."""
    visible = _VISIBLE_DISTANCE * survey.size * min(tolerance / DEFAULT_TOLERANCE, 1)
    groups: dict[Hashable, dict[int, JointReport]] = {}
    for joint in joints:
        if joint.distance > tolerance * survey.size:
            groups.setdefault(_group(survey, joint), {}).setdefault(joint.node, joint)
    found = []
    for group in groups.values():
        shows = [j for j in group.values() if _shows(j, visible)]
        if shows:
            least = _ALIKE * shows[0].distance
            alike = [j for j in group.values() if j in shows or j.distance > least]
            found.append((shows[0], [joint for joint in alike if joint is not shows[0]]))
    for worst, others in sorted(found, key=lambda each: -each[0].distance):
        summary = _describe(survey, worst)
        if len(others) == 1:
            summary += f" So does {others[0].name} ({others[0].distance / survey.size:.1%})."
        elif others:
            summary += f" So do {len(others)} related joints."
        yield Finding(
            "blending", "collapse", summary, worst.node, worst.clip, worst.time, 1 + len(others)
        )


def _shows(joint: JointReport, visible: float) -> bool:
    return joint.distance > visible * (_VISIBLE_DENT if joint.volume_lost > _VISIBLE_LOSS else 1)


def _group(survey: Survey, joint: JointReport) -> Hashable:
    parts = (part for (_, part, _), n in survey.range_of_motion.roles.items() if n == joint.node)
    if next(parts, None) in FINGERS or "finger" in name_words(joint.name):
        return FINGERS
    if not side_of(joint.name):
        return joint.node
    words = [word for word in name_words(joint.name) if word not in SIDES]
    # Some exporters end each name with a serial number, so depth tells a chain's joints apart.
    return "".join(words).rstrip("0123456789"), int(survey.depths[joint.node])


def _describe(survey: Survey, joint: JointReport) -> str:
    if joint.volume_lost < _LEAST_LOSS:
        fault, loss = "drags the skin", ""
    else:
        pinches = joint.twist > max(joint.bend, _LEAST_PINCH)
        fault = "pinches like a candy wrapper" if pinches else "collapses"
        loss = f", with {joint.volume_lost:.0%} of the volume lost"
    turns = sorted([(joint.bend, "bends"), (joint.twist, "twists")], reverse=True)
    told = turns if turns[1][0] >= _LEAST_ANGLE else turns[:1]
    how = " and ".join(f"{verb} {angle:.0f}°" for angle, verb in told)
    if turns[0][0] < 1:  # a joint that is scaled to nothing has no angles
        how = "scales"
    return (
        f"{joint.name} {fault} as it {how}, in "
        f"{frame_label(survey.clips[joint.clip].name, joint.clip, joint.time, joint.pose)}: "
        f"off by {joint.distance / survey.size:.1%} of the character's size{loss}."
    )
