"""The figures of each joint, in the frame where its skin is furthest out of place."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from versors import arrays
from versors.arrays import Floats, Integers
from versors.doctor.attribution import JointTree, twist_and_bend
from versors.doctor.findings import JointReport
from versors.doctor.survey import Errors, Survey
from versors.rig.character import Character
from versors.rig.skeleton import Pose


class _Worst(NamedTuple):
    joint: int
    partner: int
    frame: int
    distance: float
    twist: float
    bend: float


class JointFigures:
    """Measures one body. Points with a stray weight are left out, since painting cures those."""

    def __init__(self, survey: Survey, index: int, strays: NDArray[np.bool_]) -> None:
        self._body, self._bones = survey.bodies[index], survey.bone_segments[index]
        self._tree, self._sound = JointTree(survey, self._body), strays.sum(axis=1) == 0
        self._radii = self._bones.distances(self._body.points, self._body.joints.T).min(axis=0)

    def reports(
        self, survey: Survey, played: Character, errors: Mapping[int, Errors], limit: float
    ) -> list[JointReport]:
        """One for each joint that is the main cause of some point's largest error."""
        body, found = self._body, []
        names = (
            survey.range_of_motion.names if survey.swept and survey.range_of_motion.roles else ()
        )
        worst, causes = self._worst(survey, errors)
        frames = np.unique([each.frame for each in worst]).astype(np.int64)
        for clip, batch in survey.batches(frames):
            pose = survey.pose(survey.original, clip, batch)
            shown = pose if played is survey.original else survey.pose(played, clip, batch)
            shapes = [_shapes(survey, played, member.mesh, pose, shown) for member in body.blending]
            for k, frame in enumerate(batch.tolist()):
                matrices, posed = body.matrices(pose.world[k]), [each[:, k] for each in shapes]
                for each in (each for each in worst if each.frame == frame):
                    region = self._sound & (
                        (causes == each.joint) | (self._tree.outer == each.joint)
                    )
                    lost, bulge = self._volume_and_bulge(survey, each, region, matrices, posed)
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

    def _worst(self, survey: Survey, errors: Mapping[int, Errors]) -> tuple[list[_Worst], Integers]:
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

        order = np.lexsort((-distances, causes.joints))
        order = order[self._sound[order]]
        if not len(order):
            return [], causes.joints
        points = order[arrays.first_of_each(causes.joints[order])]
        joints, partners, at = causes.joints[points], causes.partners[points], poses[points]
        angles = twist_and_bend(
            rotations[at, partners], rotations[at, joints], self._bones.spans[joints]
        )
        columns = joints, partners, frames[points], distances[points], *angles.T
        return list(map(_Worst, *(column.tolist() for column in columns))), causes.joints

    def _volume_and_bulge(
        self,
        survey: Survey,
        worst: _Worst,
        region: NDArray[np.bool_],
        matrices: Floats,
        shapes: Sequence[Floats],
    ) -> tuple[float, float]:
        """Volume is that between the region's triangles and two bones, so it need not be closed."""
        body, bones = self._body, np.array([worst.joint, worst.partner])
        kept = whole = bulge = 0.0
        for member, shape in zip(body.blending, shapes, strict=True):
            inside = region[member.points]
            if not inside.any():
                continue
            vertices, points = member.vertices[inside], member.points[inside]
            marked = np.zeros(shape.shape[1], bool)
            marked[vertices] = True
            triangles = survey.original.meshes[member.mesh].triangles
            touched = marked.take(triangles)
            faces = triangles[touched[:, 0] | touched[:, 1] | touched[:, 2]]
            corners = shape[:2].take(faces.T, axis=1).swapaxes(0, 1)
            full, left = self._bones.wedges(matrices, bones, *corners)
            kept, whole = kept + float(np.sign(full) @ left), whole + float(np.abs(full).sum())
            influences = body.joints[points], body.weights[points]
            own = self._bones.bulge(matrices, self._radii[points], shape[2, vertices], *influences)
            bulge = max(bulge, own)
        return (min(max(1 - kept / whole, 0.0), 1.0) if whole else 0.0), bulge


def _shapes(survey: Survey, played: Character, mesh: int, pose: Pose, shown: Pose) -> Floats:
    """(3, frames, vertices, 3) the target, what engines play, and dual-quaternion skinning."""
    dual = survey.original.meshes[mesh].deform(pose, "dqs", normals=False, tangents=False).positions
    linear = played.meshes[mesh].deform(shown, "lbs", normals=False, tangents=False).positions
    return np.stack([dual if survey.look == "dqs" else survey.target(mesh, pose), linear, dual])


def _helpers_needed(worst: _Worst, limit: float) -> int:
    """Sharing a turn evenly over n more bones shrinks the sag 1 - cos(angle / 2) accordingly."""
    if worst.distance <= limit:
        return 0
    quarter = max(np.radians(max(worst.twist, worst.bend)), 1e-3) / 4
    allowed = np.arcsin(np.sin(quarter) * np.sqrt(max(limit / worst.distance, 1e-4)))
    return max(int(np.ceil(quarter / allowed)) - 1, 1)
