"""Faults that painting can cure."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from versors.doctor.findings import Finding, counted
from versors.doctor.limbs import from_segment
from versors.doctor.survey import Survey

_SUM_TOLERANCE = 0.01  # weights stored as bytes can be off by nearly this
_FAR = 0.15  # of the body's size
_LEAST_HOPS = 3


def stray_influences(survey: Survey, index: int) -> NDArray[np.bool_]:
    """(points, influences) weights on a joint that is far from the point: along the skeleton, in
    space, and beyond the joint's other points. Skirts and IK feet pass one of these tests."""
    body, limbs = survey.bodies[index], survey.limbs[index]
    away = from_segment(body.points[:, None], limbs.origins[body.joints], limbs.spans[body.joints])
    distances = np.linalg.norm(away, axis=-1)
    size = np.linalg.norm(np.ptp(np.concatenate([body.points, limbs.origins]), axis=0))
    far = distances > np.maximum(_FAR * size, 3 * distances.min(axis=1, keepdims=True))
    far &= body.weights > 0
    nearest = np.take_along_axis(body.joints, distances.argmin(axis=1)[:, None], 1)
    strays = np.zeros(far.shape, bool)
    for joint, anchor in set(
        zip(
            body.joints[far].tolist(),
            np.broadcast_to(nearest, far.shape)[far].tolist(),
            strict=True,
        )
    ):
        if _hops(survey, body.nodes[joint], body.nodes[anchor]) >= _LEAST_HOPS:
            own = (body.joints == joint) & (body.weights > 0)
            usual = distances[own & (body.weights > 0.3) & ~far].max(initial=0)
            strays |= own & far & (nearest == anchor) & (distances > 2 * usual)
    return strays


def weight_faults(survey: Survey, strays: Sequence[NDArray[np.bool_]]) -> Iterator[Finding]:
    names = survey.original.skeleton.names
    for body, stray in zip(survey.bodies, strays, strict=True):
        for joint in sorted(set(body.joints[stray].tolist())):
            own, node = stray & (body.joints == joint), int(body.nodes[joint])
            count = int(body.copies[own.any(axis=1)].sum())
            summary = (
                f"{names[node]} has stray weights, up to {body.weights[own].max():.2g}, on "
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


def _hops(survey: Survey, a: int, b: int) -> int:
    """Steps along the skeleton between two nodes, counted no further than matters."""
    parents, hops = survey.original.skeleton.parents, 0
    while a != b and hops < _LEAST_HOPS:
        a, b = (
            (parents[a], b)
            if b < 0 or (a >= 0 and survey.depths[a] >= survey.depths[b])
            else (a, parents[b])
        )
        hops += 1
    return hops
