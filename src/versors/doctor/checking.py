"""`check`: where linear blending fails, apart from faults of painting and of keys."""

from collections.abc import Sequence

import numpy as np

from versors import arrays, checks, quat
from versors.arrays import Integers
from versors.doctor.body import Body, Member, order_by_depth
from versors.doctor.findings import Finding, JointReport, Report, clip_label, counted
from versors.doctor.key_faults import key_faults
from versors.doctor.limbs import Limbs
from versors.doctor.survey import DEFAULT_TOLERANCE, Errors, Progress, Survey, as_fraction
from versors.doctor.weight_faults import stray_influences, weight_faults
from versors.rig.character import Character
from versors.rig.skeleton import Pose


def check(
    character: Character,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    progress: Progress = lambda fraction: None,
) -> Report:
    """Compare linear blending, as engines play it, with dual quaternions on the original weights.

    It covers every clip at 30 frames a second or, if there is none, a sweep of each joint.

    Args:
        character: fixed or not.
        tolerance: the distance that is worth a finding, as a fraction of the character's size.
        progress: called with the fraction that is done.

    Returns:
        The figures of each joint, and the findings.

    Raises:
        InvalidInputError: if `tolerance` is not from 0 up to 1.

    Examples:
        >>> import versors
        >>> from versors.demo import twisting_arm
        >>> versors.check(twisting_arm(120)).findings[0].code
        'collapse'
    """
    character = checks.instance(character, "character", Character).detached()
    tolerance, original = as_fraction(tolerance, "tolerance"), character.unfixed()
    survey = Survey(original, character.correctives.look if character.correctives else "dqs")
    strays = [stray_influences(survey, k) for k in range(len(survey.bodies))]
    joints = [
        _Joints(survey, *each) for each in zip(survey.bodies, survey.limbs, strays, strict=True)
    ]

    def watch(frames: Integers, pose: Pose) -> None:
        for each in joints:
            each.watch(frames, pose)

    errors = survey.measure(character, progress, watch)
    limit = tolerance * survey.size
    reports = [report for each in joints for report in each.reports(character, errors, limit)]
    reports.sort(key=lambda report: -report.distance)
    collapses = [_collapse(report, survey) for report in reports if report.distance > limit]
    findings = (*collapses, *weight_faults(survey, strays), *key_faults(original))
    return Report(
        survey.size,
        tolerance,
        len(survey.times),
        len(character.helpers),
        survey.clips,
        tuple(reports),
        findings,
    )


class _Joints:
    """The joints of one body. A point belongs to the outer one of its two heaviest."""

    def __init__(self, survey: Survey, body: Body, limbs: Limbs, strays: np.ndarray) -> None:
        self._survey, self._body, self._limbs = survey, body, limbs
        inner, outer = order_by_depth(
            body.joints[:, 0], body.joints[:, 1], survey.depths[body.nodes]
        )
        self._owners = np.where(strays.any(axis=1), -1, outer)
        owned = self._owners >= 0
        count = len(body.nodes)
        pairs, pair_of = np.unique((outer * count + inner)[owned], return_inverse=True)
        joints, partners = np.divmod(pairs, count)
        order = np.lexsort((-np.bincount(pair_of, body.weights[owned, 1]), joints))
        heaviest = order[arrays.first_of_each(joints[order])]
        self._joints, self._partners = joints[heaviest], partners[heaviest]
        spans = limbs.spans[self._joints]
        self._axes = np.where(spans.any(axis=1, keepdims=True), spans, [0, 1, 0])
        self._angles = np.zeros((2, len(self._joints)))  # twist, then bend
        self._frames = np.zeros(self._angles.shape, np.int64)

    def watch(self, frames: Integers, pose: Pose) -> None:
        linear = pose.world[:, self._body.nodes, :3, :3] @ self._body.inverse_bind[:, :3, :3]
        proper = linear * np.sign(np.linalg.det(linear))[..., None, None]
        rotations = quat.from_matrix(proper, on_invalid="identity")
        turns = quat.relative(rotations[:, self._partners], rotations[:, self._joints])
        angles = quat.angle(np.stack(quat.swing_twist(turns, self._axes)[::-1], axis=1))
        larger = angles.max(axis=0) > self._angles
        self._angles[larger] = angles.max(axis=0)[larger]
        self._frames[larger] = frames[angles.argmax(axis=0)][larger]

    def reports(
        self, played: Character, errors: dict[int, Errors], limit: float
    ) -> list[JointReport]:
        survey, body = self._survey, self._body
        worst, frame = np.zeros(len(body.points)), np.zeros(len(body.points), np.int64)
        regions = []
        for member in body.blending:
            measured = errors[member.mesh]
            worst[member.points], frame[member.points] = (
                measured.worst[member.vertices],
                measured.frame[member.vertices],
            )
            owners = np.full(len(measured.worst), -1)
            owners[member.vertices] = self._owners[member.points]
            regions.append((member, owners[survey.original.meshes[member.mesh].triangles].T.copy()))

        found = []
        for k, joint in enumerate(self._joints.tolist()):
            points = np.flatnonzero(self._owners == joint)
            point = points[worst[points].argmax()]
            parts = [
                (member, (corners == joint).any(axis=0), own)
                for member, corners in regions
                if len(own := np.flatnonzero(self._owners[member.points] == joint))
            ]
            shapes = [
                self._shape(played, np.array([joint, self._partners[k]]), parts, f)
                for f in {int(frame[point]), *self._frames[:, k].tolist()}
            ]
            node, (twist, bend) = int(body.nodes[joint]), np.degrees(self._angles[:, k]).tolist()
            found.append(
                JointReport(
                    node=node,
                    name=played.skeleton.names[node],
                    partner=int(body.nodes[self._partners[k]]),
                    twist=twist,
                    bend=bend,
                    distance=float(worst[point]),
                    volume_lost=max(lost for lost, _ in shapes),
                    bulge=max(bulge for _, bulge in shapes),
                    clip=int(survey.clip_of[frame[point]]),
                    time=float(survey.times[frame[point]]),
                    helpers_needed=_helpers_needed(worst[point], limit, self._angles[:, k].max()),
                )
            )
        return found

    def _shape(
        self,
        played: Character,
        bones: Integers,
        parts: Sequence[tuple[Member, np.ndarray, Integers]],
        frame: int,
    ) -> tuple[float, float]:
        """The volume lost and the bulge in one frame. Volume is that between the joint's triangles
        and its two bones, so the mesh need not be closed."""
        survey, clip = self._survey, int(self._survey.clip_of[frame])
        pose = survey.pose(survey.original, clip, frame)
        shown = pose if played is survey.original else survey.pose(played, clip, frame)
        matrices = self._body.matrices(pose.world)
        kept = whole = bulge = 0.0
        for member, faces, own in parts:
            mesh = survey.original.meshes[member.mesh]
            dual = mesh.deform(pose, normals=False, tangents=False).positions
            linear = played.meshes[member.mesh].deform(shown, "lbs", normals=False, tangents=False)
            aim = dual if survey.look == "dqs" else survey.target(member.mesh, pose)
            corners = np.stack([aim, linear.positions]).take(mesh.triangles[faces].T, axis=1)
            full, left = self._limbs.wedges(matrices, bones, *corners.swapaxes(0, 1))
            kept, whole = kept + float(np.sign(full) @ left), whole + float(np.abs(full).sum())
            excess = self._limbs.bulge(matrices, dual[member.vertices[own]], member.points[own])
            bulge = max(bulge, float(np.linalg.norm(excess, axis=1).max()))
        return (min(max(1 - kept / whole, 0.0), 1.0) if whole else 0.0), bulge


def _helpers_needed(distance: float, limit: float, angle: float) -> int:
    """Sharing a turn evenly over n more bones shrinks the sag 1 - cos(angle / 2) accordingly."""
    if distance <= limit:
        return 0
    quarter = max(angle, 1e-3) / 4
    allowed = np.arcsin(np.sin(quarter) * np.sqrt(max(limit / distance, 1e-4)))
    return max(int(np.ceil(quarter / allowed)) - 1, 1)


def _collapse(joint: JointReport, survey: Survey) -> Finding:
    fault = "pinches like a candy wrapper" if joint.twist > joint.bend else "collapses as it bends"
    summary = (
        f"{joint.name} {fault}: it loses {joint.volume_lost:.0%} of its volume and is "
        f"{joint.distance / survey.size:.1%} of the character's size out of place, worst in "
        f"{clip_label(survey.clips[joint.clip].name, joint.clip)} at {joint.time:.2f} s. "
        f"It twists {joint.twist:.0f}° and bends {joint.bend:.0f}°; "
        f"about {counted(joint.helpers_needed, 'helper bone')} would cure it."
    )
    return Finding("blending", "collapse", summary, joint.node, joint.clip, joint.time)
