"""The figures of each joint, in the frame where its skin is furthest out of place."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import arrays
from versors.arrays import Floats, Integers
from versors.doctor.attribution import JointTree, twist_and_bend
from versors.doctor.findings import JointReport
from versors.doctor.survey import Peaks, Survey
from versors.rig.character import Character
from versors.rig.skeleton import Pose

_ROUNDING = 1e-6  # of the character's size


class _Worst(NamedTuple):
    joint: int
    partner: int
    frame: int
    distance: float
    twist: float
    bend: float


class _Index:
    """Where each number below `count` is in an array, so that finding a few needs no scan."""

    def __init__(self, numbers: Integers, count: int) -> None:
        self._places = np.argsort(numbers.astype(np.min_scalar_type(count)), kind="stable")
        self._counts = np.bincount(numbers, minlength=count)
        self._ends = np.cumsum(self._counts)

    def places(self, numbers: Integers) -> Integers:
        counts = self._counts[numbers]
        shifts = np.repeat(self._ends[numbers] - counts.cumsum(), counts)
        found: Integers = self._places.take(np.arange(len(shifts)) + shifts)
        return found


def _distinct(numbers: Integers) -> Integers:
    ordered: Integers = np.sort(numbers)
    return ordered[arrays.first_of_each(ordered)]


class JointFigures:
    """Measures one body. Points with a stray weight are left out, since painting cures those."""

    def __init__(self, survey: Survey, index: int, strays: NDArray[np.bool_]) -> None:
        self._body, self._bones = survey.bodies[index], survey.bone_segments[index]
        self._tree, self._sound = JointTree(survey, self._body), strays.sum(axis=1) == 0
        self._radii = self._bones.distances(self._body.points, self._body.joints.T).min(axis=0)
        self._by_outer = _Index(self._tree.outer, len(self._body.nodes))
        self._meshes: list[tuple[_Index, _Index, Integers]] = []
        for member in self._body.blending:
            mesh = survey.original.meshes[member.mesh]
            by_point = _Index(member.points, len(self._body.points))
            by_vertex = _Index(mesh.triangles.ravel(), len(mesh.skin))
            self._meshes.append((by_point, by_vertex, mesh.triangles))

    def reports(
        self, survey: Survey, played: Character, errors: Mapping[int, Peaks], limit: float
    ) -> list[JointReport]:
        """One for each joint that is the main cause of some point's largest error."""
        body, found = self._body, []
        names = (
            survey.range_of_motion.names if survey.swept and survey.range_of_motion.roles else ()
        )
        worst, causes = self._worst(survey, errors)
        by_cause = _Index(causes, len(body.nodes))
        frames = np.unique([each.frame for each in worst]).astype(np.int64)
        for clip, batch in survey.batches(frames):
            pose, shown = survey.poses(played, clip, batch)
            shapes = [_shapes(survey, played, member.mesh, pose, shown) for member in body.blending]
            for k, frame in enumerate(batch.tolist()):
                matrices, posed = (
                    body.matrices(pose.world[k]),
                    [[a[k] for a in each] for each in shapes],
                )
                for each in (each for each in worst if each.frame == frame):
                    near = [by.places(np.array([each.joint])) for by in (by_cause, self._by_outer)]
                    region = _distinct(np.concatenate(near))
                    region = region[self._sound[region]]
                    lost, bulge = self._volume_and_bulge(each, region, matrices, posed)
                    node, time = int(body.nodes[each.joint]), float(survey.times[frame])
                    found.append(
                        JointReport(
                            node=node,
                            name=played.skeleton.names[node],
                            partner=int(body.nodes[each.partner]),
                            twist=each.twist,
                            bend=each.bend,
                            distance=each.distance,
                            volume_lost=lost,
                            bulge=bulge,
                            clip=clip,
                            time=time,
                            helpers_needed=_helpers_needed(each, limit),
                            pose=names[frame] if names else None,
                        )
                    )
        return found

    def _worst(self, survey: Survey, errors: Mapping[int, Peaks]) -> tuple[list[_Worst], Integers]:
        """Each joint's worst point, and the joint that each point counts for."""
        body, tree = self._body, self._tree
        distances, frames = np.zeros(len(body.points)), np.zeros(len(body.points), np.int64)
        for member in body.blending:
            measured = errors[member.mesh]
            larger = measured.worst[member.vertices] >= distances[member.points]
            vertices, points = member.vertices[larger], member.points[larger]
            distances[points], frames[points] = measured.worst[vertices], measured.frame[vertices]
        used, poses = np.unique(frames, return_inverse=True)
        batches = (survey.pose(survey.original, *batch) for batch in survey.batches(used))
        rotations = np.concatenate([tree.rotations(pose.world) for pose in batches])
        causes = tree.causes(rotations, poses)
        # Where a point is never out of place, rounding picks the frame, and so the cause.
        counted = np.where(distances > _ROUNDING * survey.size, causes.joints, tree.outer)

        order = np.lexsort((-distances, causes.joints))
        order = order[self._sound[order]]
        if not len(order):
            return [], counted
        points = order[arrays.first_of_each(causes.joints[order])]
        joints, partners, at = causes.joints[points], causes.partners[points], poses[points]
        angles = twist_and_bend(
            rotations[at, partners], rotations[at, joints], self._bones.spans[joints]
        )
        columns = joints, partners, frames[points], distances[points], *angles.T
        return list(map(_Worst, *(column.tolist() for column in columns))), counted

    def _volume_and_bulge(
        self,
        worst: _Worst,
        region: Integers,
        matrices: Floats,
        shapes: Sequence[Sequence[Floats]],
    ) -> tuple[float, float]:
        """Volume is that between the region's triangles and two bones, so it need not be closed."""
        body, bones = self._body, np.array([worst.joint, worst.partner])
        kept = whole = bulge = 0.0
        for member, mesh, shape in zip(body.blending, self._meshes, shapes, strict=True):
            by_point, by_vertex, triangles = mesh
            inside = by_point.places(region)
            if not len(inside):
                continue
            vertices, points = member.vertices[inside], member.points[inside]
            faces = triangles.take(_distinct(by_vertex.places(vertices) // 3), axis=0)
            corners = np.stack([each.take(faces.T, axis=0) for each in shape[:2]], axis=1)
            full, left = self._bones.wedges(matrices, bones, *corners)
            kept, whole = kept + float(np.sign(full) @ left), whole + float(np.abs(full).sum())
            influences = body.joints[points], body.weights[points]
            own = self._bones.bulge(matrices, self._radii[points], shape[2][vertices], *influences)
            bulge = max(bulge, own)
        return (min(max(1 - kept / whole, 0.0), 1.0) if whole else 0.0), bulge


def _shapes(survey: Survey, played: Character, mesh: int, pose: Pose, shown: Pose) -> list[Floats]:
    """(frames, vertices, 3) each: the target, what engines play, and dual-quaternion skinning."""
    dual = survey.original.meshes[mesh].deform(pose, "dqs", normals=False, tangents=False).positions
    linear = played.meshes[mesh].deform(shown, "lbs", normals=False, tangents=False).positions
    return [dual if survey.look == "dqs" else survey.target(mesh, pose), linear, dual]


def _helpers_needed(worst: _Worst, limit: float) -> int:
    """Sharing a turn evenly over n more bones shrinks the sag 1 - cos(angle / 2) accordingly."""
    if worst.distance <= limit:
        return 0
    quarter = max(np.radians(max(worst.twist, worst.bend)), 1e-3) / 4
    allowed = np.arcsin(np.sin(quarter) * np.sqrt(max(limit / worst.distance, 1e-4)))
    return max(int(np.ceil(quarter / allowed)) - 1, 1)
