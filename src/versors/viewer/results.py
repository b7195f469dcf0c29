"""The side panel: each character's worst error, and the findings, as `check` groups them."""

from collections.abc import Sequence

from versors.doctor import Finding, JointReport, Report
from versors.viewer.archive import Json
from versors.viewer.menu import Menu
from versors.viewer.subjects import Subject


def result_groups(subjects: Sequence[Subject], menu: Menu, versions: bool) -> list[Json]:
    """The clips' results, and apart from them the range of motion's.

    Args:
        subjects: one or two.
        menu: of their clips.
        versions: whether the second is the first after some change, such as a fix.
    """
    main = {k: subject.report for k, subject in enumerate(subjects) if subject.report}
    swept = all(report.swept for report in main.values())
    groups = [_Group(subjects, menu, main).pack("Range of motion" if swept else "Clips", versions)]
    apart = {k: report.range_of_motion for k, report in main.items() if report.range_of_motion}
    if apart and not swept:
        groups.append(_Group(subjects, menu, apart).pack("Range of motion", versions))
    return groups


class _Group:
    """One report for each subject that has one."""

    def __init__(self, subjects: Sequence[Subject], menu: Menu, reports: dict[int, Report]) -> None:
        self._subjects, self._menu, self._reports = subjects, menu, reports

    def pack(self, title: str, versions: bool) -> Json:
        reports = self._reports
        unlike = self._unlike() if versions and len(reports) == 2 else None
        paired = versions and len(reports) == 2 and not unlike
        listed = [(k, finding) for k, report in reports.items() for finding in report.findings]
        if paired:  # what is left of a finding is told beside it
            known = {_topic(finding) for finding in reports[0].findings}
            listed = [
                (k, finding) for k, finding in listed if not k or _topic(finding) not in known
            ]
        return {
            "title": title,
            "note": unlike,
            "worst": [
                {"error": float(report.worst), **self._frame(k, report.joints[0])}
                for k, report in reports.items()
                if report.joints
            ],
            "findings": [
                {
                    "kind": finding.kind,
                    "summary": finding.summary,
                    "left": self._left(finding) if paired and not k else None,
                    **self._frame(k, finding),
                }
                for k, finding in listed
            ],
        }

    def _unlike(self) -> str | None:
        """Why the two reports' figures do not compare, if they do not."""
        before, after = self._reports.values()
        if before.look != after.look:
            return "Each is measured against its own look, so the figures do not compare."
        if not (before.swept and after.swept) and _clip_names(before) != _clip_names(after):
            return "The two have different clips, so the figures do not compare."
        return None

    def _frame(self, index: int, found: Finding | JointReport) -> Json:
        nodes = len(self._subjects[index].character.skeleton)
        return {
            "pane": index,
            "node": None if found.node is None or found.node >= nodes else int(found.node),
            "clip": self._menu.place(index, self._reports[index], found.clip),
            "time": None if found.time is None else float(found.time),
        }

    def _left(self, finding: Finding) -> Json:
        """What the second subject has left of a finding of the first."""
        before, after = self._reports.values()
        gone = _topic(finding) not in map(_topic, after.findings)
        joint = next((each for each in before.joints if each.node == finding.node), None)
        if finding.kind != "blending" or joint is None:
            return {"cured": gone}
        left = max((each.distance for each in after.joints if each.node == joint.node), default=0)
        cured = gone and left < joint.distance / 2
        return {"cured": bool(cured), "joint": joint.name, "error": float(left / after.size)}


def _topic(finding: Finding) -> tuple[str, int | None, int | None]:
    return finding.code, finding.node, finding.clip if finding.kind == "keys" else None


def _clip_names(report: Report) -> list[str]:
    return sorted(clip.name or "" for clip in report.clips)
