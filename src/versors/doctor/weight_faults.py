"""Faults that painting can cure."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from versors.arrays import Floats, Integers
from versors.doctor.bone_segments import BoneSegments
from versors.doctor.findings import Finding, counted
from versors.doctor.survey import Survey

Flags = NDArray[np.bool_]

_SUM_TOLERANCE = 0.01  # weights stored as bytes can be off by nearly this
_FAR = 0.15  # of the character's size
_LEAST_PULL = 0.002  # of that size: a weight times its joint's distance
_TIMES_FURTHER = 3  # than the bone that a vertex seems to belong to
_BEYOND_OTHERS = 2  # times the distance of the joint's other vertices
_LEAST_STEPS = 3  # along the skeleton
_SMALL_PIECE = 0.01  # of all the vertices


def stray_influences(survey: Survey, index: int) -> Flags:
    """(points, influences) weights on a joint that is far from the point: along the skeleton, in
    space, and beyond the joint's other points. Skirts and IK feet pass one of these tests."""
    body, bones = survey.bodies[index], survey.bone_segments[index]
    distances = bones.distances(body.points[:, None], body.joints)
    size = np.linalg.norm(np.ptp(np.concatenate([body.points, bones.origins]), axis=0))
    least = distances.min(axis=1, keepdims=True)
    far: Flags = distances > np.maximum(_FAR * size, _TIMES_FURTHER * least)
    usual = np.zeros(len(body.nodes))
    held = (body.weights > 0.3) & ~far
    np.maximum.at(usual, body.joints[held], distances[held])
    far &= distances > _BEYOND_OTHERS * usual[body.joints]
    far &= body.weights * distances > _LEAST_PULL * size
    points = np.nonzero(far)[0]
    nearest = body.joints[points, distances[points].argmin(axis=1)]
    far[far.copy()] = _unrelated(survey, body.nodes[body.joints[far]], body.nodes[nearest])
    return far


class _FarVertices:
    """A mesh's vertices whose every joint is far away. Lengths are shares of the character's size.

    Attributes:
        nodes, distances: (vertices,) the heaviest joint of each, and how far its bone is.
        loose: the far ones that no edges join to the rest of their limb, as a spear's tip is.
        torn: those of them that edges join to another limb.
    """

    def __init__(self, survey: Survey, index: int, rest_scale: float) -> None:
        self._survey, self._mesh = survey, survey.original.meshes[index]
        mesh, skin = self._mesh, self._mesh.skin
        self._bones = BoneSegments(mesh.inverse_bind, survey.bone_tips[mesh.joint_nodes])
        self._unit = rest_scale / survey.size
        slots = skin.weights.argmax(axis=1)
        heaviest = skin.joints[np.arange(len(skin)), slots].clip(0, len(mesh.joint_nodes) - 1)
        self.nodes = mesh.joint_nodes[heaviest]
        self.distances = self._unit * self._bones.distances(skin.positions, heaviest)

        far = np.flatnonzero(self.distances > _FAR)
        joints = np.where(skin.weights[far] > 0, skin.joints[far], heaviest[far, None])
        least = self._unit * self._bones.distances(skin.positions[far, None], joints).min(axis=1)
        self.loose, self.torn = np.zeros((2, len(skin)), bool)
        self.loose[far[(least > _FAR) & skin.weights[far].any(axis=1)]] = True
        if self.loose.any():
            self._follow_edges()

    def _follow_edges(self) -> None:
        triangles = self._mesh.triangles[self.loose[self._mesh.triangles].any(axis=1)]
        start, end = (
            triangles[:, [0, 0, 1, 1, 2, 2]].ravel(),
            triangles[:, [1, 2, 0, 2, 0, 1]].ravel(),
        )
        unrelated = _unrelated(self._survey, self.nodes[start], self.nodes[end])
        related = start[~unrelated], end[~unrelated]
        self.loose = ~_spread(~self.loose, *related)
        tears = unrelated & (self.distances[end] > _TIMES_FURTHER * self.distances[start])
        self.torn[end[tears & self._mesh.skin.weights[start].any(axis=1)]] = True
        self.torn = _spread(self.torn & self.loose, *related) & self.loose

    def on_other_limbs(self, vertices: Integers) -> Flags:
        """Whether each lies by a bone that is unrelated to its joint."""
        points, nodes = self._mesh.skin.positions[vertices], self._mesh.joint_nodes
        to_bones = np.array([self._bones.distances(points, k) for k in range(len(nodes))])
        is_near = _TIMES_FURTHER * self._unit * to_bones.min(axis=0) < self.distances[vertices]
        nearest = nodes[to_bones.argmin(axis=0)]
        return is_near & _unrelated(self._survey, self.nodes[vertices], nearest)  # type: ignore[no-any-return]


def _wholly_stray(survey: Survey) -> Integers:
    """The node of each vertex that is wholly on far joints: torn from its neighbours, or in a
    small piece of its own, such as a button, that lies on another limb."""
    rest, meshes = survey.original.pose(), []
    for index in survey.meshes:
        volumes = np.abs(np.linalg.det(survey.original.meshes[index].joint_matrices(rest)))
        if volumes.all():
            meshes.append(_FarVertices(survey, index, float(np.cbrt(np.median(volumes)))))
    found = [np.zeros(0, np.int64)]
    if not any(mesh.loose.any() for mesh in meshes):
        return found[0]
    usual: Floats = np.zeros(len(survey.original.skeleton))
    counts = np.zeros(len(usual), np.int64)
    for mesh in meshes:
        np.maximum.at(usual, mesh.nodes[~mesh.loose], mesh.distances[~mesh.loose])
        np.add.at(counts, mesh.nodes[mesh.loose & ~mesh.torn], 1)
    small = counts <= max(_SMALL_PIECE * sum(len(mesh.nodes) for mesh in meshes), 1)
    for mesh in meshes:
        apart = mesh.distances > _BEYOND_OTHERS * usual[mesh.nodes]
        pieces = np.flatnonzero(mesh.loose & ~mesh.torn & apart & small[mesh.nodes])
        found.append(mesh.nodes[mesh.torn])
        if len(pieces):
            found.append(mesh.nodes[pieces[mesh.on_other_limbs(pieces)]])
    return np.concatenate(found)


def weight_faults(survey: Survey, strays: Sequence[Flags]) -> Iterator[Finding]:
    """One finding for each joint with stray weights, heaviest first; then those of each mesh."""
    names = survey.original.skeleton.names
    counts = np.bincount(_wholly_stray(survey), minlength=len(names))
    heaviest = (counts > 0).astype(float)
    for body, stray in zip(survey.bodies, strays, strict=True):
        nodes = body.nodes[body.joints[stray]]
        np.add.at(counts, nodes, body.copies[np.nonzero(stray)[0]].astype(np.int64))
        np.maximum.at(heaviest, nodes, body.weights[stray])
    for node in sorted(np.flatnonzero(counts).tolist(), key=lambda node: -heaviest[node]):
        count = int(counts[node])
        summary = (
            f"{names[node]} has stray weights, up to {heaviest[node]:.2g}, on "
            f"{counted(count, 'vertex', 'vertices')} far from it. Paint them out."
        )
        yield Finding("weights", "stray_weight", summary, node, count=count)
    for mesh in (survey.original.meshes[k] for k in survey.meshes):
        sums = mesh.skin.weights.sum(axis=1)
        label = f"{mesh.name or names[mesh.node]} (primitive {mesh.primitive})"
        if count := int((sums <= 0).sum()):
            vertices = counted(count, "vertex", "vertices")
            summary = f"{label} has {vertices} with no weight, left behind as it moves. Paint them."
            yield Finding("weights", "unweighted", summary, mesh.node, count=count)
        off = np.abs(sums[sums > 0] - 1)
        if count := int((off > _SUM_TOLERANCE).sum()):
            summary = (
                f"{label} has {counted(count, 'vertex', 'vertices')} whose weights miss a sum "
                f"of 1, by up to {off.max():.2f}. Engines differ on these: normalise them."
            )
            yield Finding("weights", "weight_sum", summary, mesh.node, count=count)


def _unrelated(survey: Survey, a: Integers, b: Integers) -> Flags:
    """Whether each two nodes are several steps apart along the skeleton."""
    count = len(survey.original.skeleton)
    pairs, index = np.unique(a.astype(np.int64) * count + b, return_inverse=True)
    steps = [len(survey.between(*divmod(pair, count))) for pair in pairs.tolist()]
    return (np.array(steps) >= _LEAST_STEPS)[index]


def _spread(marked: Flags, start: Integers, end: Integers) -> Flags:
    """`marked`, with all the vertices that edges from `start` to `end` lead to."""
    marked = marked.copy()
    while len(reached := end[marked[start] & ~marked[end]]):
        marked[reached] = True
        start, end = start[~marked[end]], end[~marked[end]]
    return marked
